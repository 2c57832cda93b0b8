"""AnnData, both ways, with the neighbours where scanpy looks for them."""

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from graphmanifold._core.inputs.edges import Ends
from graphmanifold._core.inputs.tables import Matrix, listing
from graphmanifold._search import make_metric
from graphmanifold._state import Snapshot
from graphmanifold._views.given_weights import weights_of
from graphmanifold.errors import InputError, InputTypeError
from graphmanifold.io.attributes import SCHEMA_KEY, from_attributes, has_own_labels, python_values, to_attributes
from graphmanifold.io.imports import from_sparse_arguments, with_own_properties

_POINTS_KEY = "X_graphmanifold"
"""Where in `obsm` the points go if the AnnData does not hold them yet."""

_MOST_RAW_COLUMNS = 50
"""With more columns than this, scanpy searches the principal components by default."""

_PCA_KEYS = ("X_pca", "pca")
"""Where in `obsm` scanpy looks for the principal components, in this order. The second is that of its newer preset."""


def to_anndata(graph: Snapshot, adata: Any, key_added: str | None) -> Any:
    """Write the neighbours into `adata`, or into a new AnnData. All is made before a given `adata` is touched."""
    order = None if adata is None else _rows_of_observations(graph, _check_anndata(adata))
    _check_key(key_added, adata)
    prefix = "" if key_added is None else f"{key_added}_"
    arcs = graph.arcs
    distances = arcs.matrix(arcs.lengths.copy())
    weights = weights_of(graph)
    if order is not None:
        distances = distances[order][:, order]
        weights = weights[order][:, order]
    points = _copy_points(graph, order)
    if adata is None:
        adata = _new_anndata(graph, points)

    n_neighbors = round(len(arcs) / max(arcs.n_rows, 1)) + 1  # scanpy counts the point itself
    params: dict[str, Any] = {"n_neighbors": max(n_neighbors, 2), "method": "gauss", "metric": "precomputed"}
    if points is not None:
        params["use_rep"] = _find_or_add_points(adata, points, key_added)
        if isinstance(graph.metric, str):
            params["metric"] = graph.metric
            if graph.metric_params:
                params["metric_kwds"] = copy.deepcopy(graph.metric_params)
    adata.obsp[f"{prefix}distances"] = sparse.csr_matrix(distances)
    adata.obsp[f"{prefix}connectivities"] = sparse.csr_matrix(weights)
    keys = {f"{kind}_key": f"{prefix}{kind}" for kind in ("distances", "connectivities")}
    adata.uns[key_added or "neighbors"] = keys | {"params": params}
    return adata


def from_anndata(adata: Any, key: str, options: dict[str, Any]) -> dict[str, Any]:
    """The arguments of `from_sparse` for the neighbours that scanpy keeps under `key`."""
    neighbors = _check_anndata(adata).uns.get(key, {})
    usual_name = "distances" if key == "neighbors" else f"{key}_distances"
    name = neighbors.get("distances_key", usual_name)
    if name not in adata.obsp:
        raise InputError(
            f"The AnnData has no obsp[{name!r}]. Run scanpy.pp.neighbors first, pass its key_added as key, or pass "
            "use_rep or builder to build a graph."
        )
    entries = sparse.coo_array(adata.obsp[name])
    properties = _properties(adata)
    ends = Ends(entries.row, entries.col, properties.index)
    search = _search_options(adata, neighbors.get("params", {}))
    return from_sparse_arguments(ends, entries.data, properties, search | options)


def points_of_anndata(adata: Any, use_rep: str | None, options: dict[str, Any]) -> dict[str, Any]:
    """The arguments of `NeighborhoodGraph`, but the builder. By default the points are chosen as scanpy does."""
    _check_anndata(adata)
    if "points" in options:
        raise InputError("With use_rep or builder the points come from adata. Put yours into obsm, and name them.")
    if use_rep is None:
        has_many_columns = adata.X is None or adata.n_vars > _MOST_RAW_COLUMNS
        use_rep = next((key for key in _PCA_KEYS if key in adata.obsm and has_many_columns), "X")
    choices = [*(["X"] if adata.X is not None else []), *adata.obsm]
    if not isinstance(use_rep, str) or use_rep not in choices:
        raise InputError(f'use_rep must be "X" or a key of obsm. The AnnData has {choices}, and not {use_rep!r:.60}.')
    points = _in_memory(adata.X if use_rep == "X" else adata.obsm[use_rep])
    return options | {"X": points, "properties": with_own_properties(_properties(adata), options.get("properties"))}


def _properties(adata: Any) -> pd.DataFrame:
    return from_attributes(dict(adata.obs.items()), adata.uns.get(SCHEMA_KEY), adata.obs_names)


def _check_key(key_added: Any, adata: Any) -> None:
    """A key may replace earlier neighbours, and nothing else in `uns`."""
    if key_added is None:
        return
    if not isinstance(key_added, str) or _legal_name(key_added) != key_added or key_added == SCHEMA_KEY:
        raise InputError(f'key_added must be a name without "/", other than {SCHEMA_KEY!r}, not {key_added!r:.60}.')
    if adata is not None and key_added in adata.uns:
        entry = adata.uns[key_added]
        if not isinstance(entry, Mapping) or "connectivities_key" not in entry:
            raise InputError(f"adata.uns[{key_added!r}] holds something other than neighbours. Pass another key_added.")


def _import_anndata() -> Any:
    try:
        import anndata
    except ImportError as error:
        raise ImportError("AnnData is not installed. Install it with: pip install anndata") from error
    return anndata


def _check_anndata(adata: Any) -> Any:
    if not isinstance(adata, _import_anndata().AnnData):
        raise InputTypeError(f"adata must be an AnnData, not {type(adata).__name__}.")
    return adata


def _search_options(adata: Any, params: Mapping[str, Any]) -> dict[str, Any]:
    """The points and the metric that scanpy searched; nothing if the points are gone, or the metric is not ours."""
    metric = params.get("metric", "euclidean")
    metric_params = dict(params.get("metric_kwds", {}))
    if metric == "precomputed":
        return {}
    try:
        make_metric(metric, metric_params)
    except InputError:
        return {}
    points = _searched_points(adata, params)
    return {} if points is None else {"points": points, "metric": metric, "metric_params": metric_params}


def _searched_points(adata: Any, params: Mapping[str, Any]) -> Any:
    """The points that `scanpy.pp.neighbors` chose, by the rules of its `_choose_representation`."""
    name = params.get("use_rep")
    n_pcs = params.get("n_pcs")
    if params.get("layer") is not None:
        return _in_memory(adata.layers.get(params["layer"]))
    if name is None and adata.n_vars > _MOST_RAW_COLUMNS and n_pcs != 0:
        name = next((key for key in _PCA_KEYS if key in adata.obsm), _PCA_KEYS[0])
    if name in (None, "X"):
        return _in_memory(adata.X)
    points = _in_memory(adata.obsm.get(name))
    return points[:, :n_pcs] if points is not None and n_pcs else points


def _in_memory(values: Any) -> Any:
    """A matrix without labels, also for one that is backed by a file."""
    if hasattr(values, "to_memory"):
        return values.to_memory()
    return values.to_numpy() if isinstance(values, pd.DataFrame) else values


def _rows_of_observations(graph: Snapshot, adata: Any) -> np.ndarray | None:
    """The graph's row for each observation, by label. None if they are matched by position."""
    if adata.n_obs != len(graph.ids):
        raise InputError(f"adata has {adata.n_obs:,} observations, but the graph has {len(graph.ids):,} vertices.")
    labels = _legal_texts(graph.labels)
    names = _legal_texts(adata.obs_names)
    if not has_own_labels(graph) or labels.equals(names):
        return None
    unknown = names[~names.isin(labels)]
    if len(unknown):
        if names.equals(_legal_texts(pd.RangeIndex(len(names)))):  # AnnData's default names
            return None
        raise InputError(f"The graph has no vertex for {listing('name', unknown)} of adata.obs_names.")
    if not names.is_unique:
        raise InputError("adata cannot be matched to the graph: its obs_names differ in order, and have repeats.")
    return labels.get_indexer(names)


def _copy_points(graph: Snapshot, order: np.ndarray | None) -> Any:
    points = graph.vertices.points
    if points is None or graph.is_precomputed:
        return None
    points = points.copy() if order is None else points[order]
    return sparse.csr_matrix(points) if sparse.issparse(points) else points


def _find_or_add_points(adata: Any, points: Matrix, key_added: str | None) -> str:
    """The name of the points in `adata`, so that scanpy and `from_anndata` use the right ones."""
    for name, values in [("X", adata.X), *adata.obsm.items()]:
        is_alike = sparse.issparse(values) if sparse.issparse(points) else isinstance(values, np.ndarray)
        if is_alike and values.shape == points.shape and not (values != points).sum():
            return name
    name = _POINTS_KEY if key_added is None else f"{_POINTS_KEY}_{key_added}"
    adata.obsm[name] = points
    return name


def _new_anndata(graph: Snapshot, points: Any) -> Any:
    """An AnnData of the points and properties. Labels that `obs_names` cannot hold as they are also get a column."""
    labels_fit = _labels_fit_obs_names(graph)
    attributes, schema = to_attributes(
        graph, with_ids=not has_own_labels(graph), with_labels=not labels_fit, legal_name=_legal_name
    )
    obs = pd.DataFrame({key: _storable(column) for key, column in attributes.items()}, pd.RangeIndex(len(graph.ids)))
    obs.index = _legal_texts(graph.labels).rename(graph.labels.name if labels_fit else None)
    var = None
    if points is not None and graph.columns is not None:
        var = pd.DataFrame(index=_legal_texts(graph.columns))
    return _import_anndata().AnnData(points, obs, var, uns={SCHEMA_KEY: schema})


def _labels_fit_obs_names(graph: Snapshot) -> bool:
    """`obs_names` must be text, under no name or a legal one that no column has."""
    labels = graph.labels
    if labels.inferred_type != "string" or labels.hasnans:
        return False
    name = labels.name
    if name is None:
        return True
    return isinstance(name, str) and _legal_name(name) == name and name not in graph.vertices.properties


def _storable(column: pd.Series) -> pd.Series:
    """A column that `write_h5ad` can write: numbers, flags or categories. All else becomes categories of text."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        categories = column.cat.categories
        if categories.dtype.kind in "biuf":
            return column
        texts = _legal_texts(categories)
        return column.cat.rename_categories(texts) if texts.is_unique else _as_text_categories(column)
    if column.dtype.kind not in "biufc":
        inferred = column.convert_dtypes()
        return _storable(inferred) if inferred.dtype.kind in "biuf" else _as_text_categories(column)
    if isinstance(column.dtype, pd.SparseDtype):
        column = column.sparse.to_dense()
    is_nullable_float = column.dtype.kind == "f" and not isinstance(column.dtype, np.dtype)
    return column.astype(float) if is_nullable_float else column


def _as_text_categories(column: pd.Series) -> pd.Series:
    texts = [None if value is None else _legal_text(value) for value in python_values(column)]
    return pd.Series(texts, dtype=object).astype("category")


def _legal_text(value: Any) -> str:
    """HDF5 holds neither a NUL nor half of a surrogate pair, so they are spelled out, as in ``\\x00``."""
    return str(value).replace("\0", "\\x00").encode(errors="backslashreplace").decode()


def _legal_texts(index: pd.Index) -> pd.Index:
    return pd.Index([_legal_text(label) for label in index], dtype=object)


def _legal_name(name: str) -> str:
    """HDF5 reads a slash or a lone dot as a path, and AnnData keeps "_index" for itself."""
    if name in ("", ".", "_index"):
        return f"{name}_"
    return _legal_text(name).replace("/", "|")
