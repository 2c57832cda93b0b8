"""AnnData, both ways, with the neighbours where scanpy looks for them."""

import copy
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from graphmanifold._core.inputs.tables import listing
from graphmanifold._search import make_metric
from graphmanifold._state import Snapshot
from graphmanifold._views.weights import Kernel
from graphmanifold.errors import InputError, InputTypeError
from graphmanifold.io.attributes import NOTE, cells, from_columns, has_labels, to_columns
from graphmanifold.io.given import arguments

_POINTS = "X_graphmanifold"
_MOST_RAW_COLUMNS = 50
"""With more columns than this, scanpy searches the principal components by default."""


def to_anndata(graph: Snapshot, adata: Any) -> Any:
    """Everything is made before the given `adata` is touched."""
    snapshot, arcs = graph, graph.arcs
    points = None if snapshot.is_precomputed else snapshot.vertices.points
    rows = slice(None) if adata is None else _rows_of(graph, _checked(adata))
    distances, weights = arcs.matrix(arcs.lengths.copy()), Kernel.fit(arcs, "heat", None).of_edges(arcs)
    if not isinstance(rows, slice):
        distances, weights = distances[rows][:, rows], weights[rows][:, rows]
    points = None if points is None else points[rows].copy()
    points = sparse.csr_matrix(points) if sparse.issparse(points) else points
    adata = _new(graph, points) if adata is None else adata
    size = round(len(arcs) / max(arcs.n_rows, 1)) + 1  # scanpy counts the point itself
    params: dict[str, Any] = {"n_neighbors": max(size, 2), "method": "gauss", "metric": "precomputed"}
    if points is not None:
        params["use_rep"] = _find_or_add(adata, points)
        if isinstance(snapshot.metric, str):
            params["metric"] = snapshot.metric
            if snapshot.metric_params:
                params["metric_kwds"] = copy.deepcopy(snapshot.metric_params)
    adata.obsp["distances"], adata.obsp["connectivities"] = sparse.csr_matrix(distances), sparse.csr_matrix(weights)
    adata.uns["neighbors"] = {"distances_key": "distances", "connectivities_key": "connectivities", "params": params}
    return adata


def from_anndata(adata: Any, key: str, options: dict[str, Any]) -> dict[str, Any]:
    neighbors = _checked(adata).uns.get(key, {})
    name = neighbors.get("distances_key", "distances" if key == "neighbors" else f"{key}_distances")
    if name not in adata.obsp:
        raise InputError(
            f"The AnnData has no obsp[{name!r}]. Run scanpy.pp.neighbors first, pass its key_added as key, or build "
            "a graph of adata.X."
        )
    u, v, lengths = _arcs(adata.obsp[name])
    properties = from_columns(dict(adata.obs.items()), adata.uns.get(NOTE), adata.obs_names)
    return arguments(u, v, lengths, properties, _searched(adata, neighbors.get("params", {})) | options)


def _anndata() -> Any:
    try:
        import anndata
    except ImportError as error:
        raise ImportError("AnnData is not installed. Install it with: pip install anndata") from error
    return anndata


def _checked(adata: Any) -> Any:
    if not isinstance(adata, _anndata().AnnData):
        raise InputTypeError(f"adata must be an AnnData, not {type(adata).__name__}.")
    return adata


def _names(index: pd.Index) -> pd.Index:
    return pd.Index([_text(label) for label in index], dtype=object)


def _text(value: Any) -> str:
    """HDF5 holds neither a NUL nor half of a surrogate pair, so they are spelled out, as in ``\\x00``."""
    return str(value).replace("\0", "\\x00").encode(errors="backslashreplace").decode()


def _rows_of(graph: Snapshot, adata: Any) -> Any:
    """The graph's row for each observation: by label where both have labels, and otherwise by position."""
    if adata.n_obs != len(graph.ids):
        raise InputError(f"adata has {adata.n_obs:,} observations, but the graph has {len(graph.ids):,} vertices.")
    ours, theirs = _names(graph.labels), _names(adata.obs_names)
    if not has_labels(graph) or ours.equals(theirs):
        return slice(None)
    if not (is_known := theirs.isin(ours)).all():
        if theirs.equals(_names(pd.RangeIndex(len(theirs)))):
            return slice(None)
        raise InputError(f"The graph has no vertex for {listing('name', theirs[~is_known])} of adata.obs_names.")
    if not theirs.is_unique:
        raise InputError("adata cannot be matched to the graph: its obs_names differ in order, and have repeats.")
    return ours.get_indexer(theirs)


def _new(graph: Snapshot, points: Any) -> Any:
    """obs_names must be text, under a name that no column has. Other labels also get a column."""
    labels, name = graph.labels, graph.labels.name
    is_free = isinstance(name, str) and _spell(name) == name and name not in graph.vertices.properties
    are_text = labels.inferred_type == "string" and not labels.hasnans and (name is None or is_free)
    columns, note = to_columns(graph, ids=not has_labels(graph), labels=not are_text, spell=_spell)
    obs = pd.DataFrame({key: _storable(column) for key, column in columns.items()}, pd.RangeIndex(len(graph.ids)))
    names = graph.columns
    var = None if points is None or names is None else pd.DataFrame(index=_names(names))
    return _anndata().AnnData(
        points, obs.set_axis(_names(labels).rename(name if are_text else None)), var, uns={NOTE: note}
    )


def _spell(name: str) -> str:
    """HDF5 reads a slash or a lone dot as a path, and AnnData keeps "_index" for itself."""
    return f"{name}_" if name in ("", ".", "_index") else _text(name).replace("/", "|")


def _storable(column: pd.Series) -> pd.Series:
    """What `write_h5ad` can write: numbers, flags and categories. All else becomes categories of text."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        old = column.cat.categories
        if old.dtype.kind in "biuf":
            return column
        if _names(old).is_unique:
            return column.cat.rename_categories(_names(old))
    elif column.dtype.kind in "biufc":
        dense = column.sparse.to_dense() if isinstance(column.dtype, pd.SparseDtype) else column
        return dense.astype(float) if dense.dtype.kind == "f" and not isinstance(dense.dtype, np.dtype) else dense
    elif (typed := column.convert_dtypes()).dtype.kind in "biuf":
        return _storable(typed)
    return pd.Series([None if value is None else _text(value) for value in cells(column)], dtype=object).astype(
        "category"
    )


def _find_or_add(adata: Any, points: Any) -> str:
    """The name of the points in `adata`, so that scanpy and `from_anndata` use the right ones."""
    for name, values in [("X", adata.X), *adata.obsm.items()]:
        is_alike = sparse.issparse(values) if sparse.issparse(points) else isinstance(values, np.ndarray)
        if is_alike and values.shape == points.shape and not (values != points).sum():
            return name
    adata.obsm[_POINTS] = points
    return _POINTS


def _arcs(distances: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A search in float32 may round the two arcs of an edge apart. Both get the longer length."""
    entries = sparse.coo_array(distances)
    u, v = entries.row.astype(np.int64), entries.col.astype(np.int64)
    pairs = np.minimum(u, v) << 32 | np.maximum(u, v)
    return u, v, pd.Series(entries.data, dtype=float).groupby(pairs).transform("max").to_numpy()


def _searched(adata: Any, params: dict[str, Any]) -> dict[str, Any]:
    """The points and the metric that scanpy searched, by its rules; nothing if they are gone, or not known here."""
    metric, metric_params = params.get("metric", "euclidean"), dict(params.get("metric_kwds", {}))
    count = params.get("n_pcs")
    name = params.get("use_rep") or ("X_pca" if adata.n_vars > _MOST_RAW_COLUMNS and count != 0 else "X")
    points = adata.X if name == "X" else adata.obsm.get(name)
    if points is None or metric == "precomputed":
        return {}
    try:
        make_metric(metric, metric_params)
    except InputError:
        return {}
    points = points.to_memory() if hasattr(points, "to_memory") else points
    points = points.to_numpy() if isinstance(points, pd.DataFrame) else points
    points = points[:, :count] if count and name != "X" else points
    return {"points": points, "metric": metric, "metric_params": metric_params}
