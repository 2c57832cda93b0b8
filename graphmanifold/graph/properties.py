"""The part of `NeighborhoodGraph` that edits the properties of vertices and edges. The arcs stay as they are."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from graphmanifold._core.inputs.edge_properties import pair_index, pairs_named_by, read_edge_edit, read_pairs
from graphmanifold._core.inputs.ids import find_rows
from graphmanifold._core.inputs.labels import is_one_label
from graphmanifold._core.inputs.properties import collect_properties, has_labels, read_edit
from graphmanifold._core.inputs.tables import listing
from graphmanifold._state import Delta, EdgeValues, Snapshot, Version
from graphmanifold._state.edge_properties import values_at
from graphmanifold._state.pairs import as_pairs, number_pairs
from graphmanifold._state.properties import Part
from graphmanifold.errors import InputError
from graphmanifold.graph.base import GraphBase, require_edges


class GraphProperties(GraphBase):
    """An edit is a change like any other: it is made whole or not at all, and joins the open transaction."""

    def set_properties(self, properties: Any, ids: Any = None) -> None:
        """Add or change properties.

        Parameters
        ----------
        properties : DataFrame or dict of columns
            A DataFrame or Series is matched by label, and other columns follow the order of `ids`. A single value
            stands for all rows. A 2-d array under "name", such as an embedding, becomes name_0, name_1 and so on.
        ids : int or array-like of int, optional
            The vertices to change. By default whole columns are replaced, and take the type of the new values.

        Raises
        ------
        InputError
            If the values do not match the vertices.

        Examples
        --------
        >>> import numpy as np
        >>> import graphmanifold as gm
        >>> graph = gm.NeighborhoodGraph.from_edges([0, 1], [1, 2])
        >>> graph.set_properties({"y": np.eye(3, 2)})
        >>> graph.set_properties({"seen": True}, ids=[1])
        >>> graph.properties
           y_0  y_1  seen
        0  1.0  0.0  <NA>
        1  0.0  1.0  True
        2  0.0  0.0  <NA>
        """
        with self._history.lock:
            version = self._history.version_to_change()
            chosen = version.ids if ids is None else version.ids[find_rows(version.ids, ids).ravel()]
            if ids is not None and np.unique(chosen).size < chosen.size:
                raise InputError("ids has repeats. Give each vertex one value.")
            labels = version.overlay.labels_of(chosen) if has_labels(properties) else pd.Index(chosen)
            edit = Part(chosen, read_edit(properties, labels), "whole" if ids is None else "some")
            self._edit(version, Delta.of_edit(edit, version.builder, self._history.next_id))

    def drop_properties(self, names: Any) -> None:
        """Remove properties from all vertices.

        Parameters
        ----------
        names : str or list of str
            The properties.

        Raises
        ------
        InputError
            If the vertices have no such property.

        Examples
        --------
        >>> import graphmanifold as gm
        >>> graph = gm.NeighborhoodGraph.from_edges([0], [1], properties={"age": [30, 40], "town": "Bern"})
        >>> graph.drop_properties("age")
        >>> list(graph.properties)
        ['town']
        """
        with self._history.lock:
            version = self._history.version_to_change()
            dropped = _known_names(names, version.snapshot.vertices.properties.columns, "vertices")
            self._edit(version, replace(self._no_change(version), dropped=dropped))

    @property
    def edge_properties(self) -> pd.DataFrame:
        """A copy of the edges' properties, in the order of `edges`, with the ids (u, v) as its index."""
        snapshot = self.frozen()
        pairs = _all_pairs(snapshot)
        return values_at(snapshot.edge_properties, pairs).set_axis(pair_index(pairs))

    def set_edge_properties(self, properties: Any, u: Any = None, v: Any = None) -> None:
        """Add or change properties of edges.

        The values live as long as the edge. A new edge has none, even if its ends were joined once before. So integers
        and booleans get pandas' types that can be missing.

        Parameters
        ----------
        properties : DataFrame or dict of columns
            A DataFrame or Series that is indexed by (u, v) is matched by that. Other columns follow the order of `u`
            and `v`, or else that of `edges`. A single value stands for all rows.
        u, v : int or array-like of int, optional
            The ids at the two ends of each edge, in either order. By default the edges in the index of `properties`,
            or else all. Where that is all edges, whole columns are replaced, and take the type of the new values.

        Raises
        ------
        UnknownIdError
            If an id names no living vertex.
        InputError
            If a pair is no edge or repeats, or if the values do not match the edges.

        Examples
        --------
        >>> import graphmanifold as gm
        >>> graph = gm.NeighborhoodGraph.from_edges([0, 1], [1, 2])
        >>> graph.set_edge_properties({"lanes": 4}, [2], [1])
        >>> graph.edge_properties["lanes"].to_dict()
        {(0, 1): None, (1, 2): 4}
        """
        if (u is None) != (v is None):
            raise InputError("Give both u and v, or neither.")
        properties = collect_properties(properties)
        with self._history.lock:
            version = self._history.version_to_change()
            pairs = pairs_named_by(properties) if u is None else read_pairs(u, v)
            if pairs is None:
                pairs = _all_pairs(version.snapshot)
            else:
                require_edges(version, pairs)
                _refuse_repeats(pairs)
            is_whole = u is None and len(pairs) == version.snapshot.arcs.undirected.nnz // 2
            edit = EdgeValues(pairs, read_edge_edit(properties, pairs), "whole" if is_whole else "some")
            self._edit(version, replace(self._no_change(version), edge_edit=edit))

    def drop_edge_properties(self, names: Any) -> None:
        """Remove properties from all edges.

        Parameters
        ----------
        names : str or list of str
            The properties.

        Raises
        ------
        InputError
            If the edges have no such property.

        Examples
        --------
        >>> import graphmanifold as gm
        >>> graph = gm.NeighborhoodGraph.from_edges([0], [1])
        >>> graph.set_edge_properties({"kind": "road", "lanes": 4})
        >>> graph.drop_edge_properties("kind")
        >>> list(graph.edge_properties)
        ['lanes']
        """
        with self._history.lock:
            version = self._history.version_to_change()
            table = version.snapshot.edge_properties
            dropped = _known_names(names, pd.Index([]) if table is None else table.frame.columns, "edges")
            self._edit(version, replace(self._no_change(version), dropped_from_edges=dropped))

    def _no_change(self, version: Version) -> Delta:
        return Delta.of_edit(None, version.builder, self._history.next_id)

    def _edit(self, version: Version, delta: Delta) -> None:
        result = version.after(delta)
        self._planner.skip(version, result)
        self._history.apply(delta, result)


def _all_pairs(snapshot: Snapshot) -> np.ndarray:
    u, v, _ = snapshot.edges()
    return as_pairs(u, v)


def _refuse_repeats(pairs: np.ndarray) -> None:
    distinct, (numbers,) = number_pairs([pairs])
    if len(distinct) < len(pairs):
        u, v = distinct[np.bincount(numbers).argmax()]
        raise InputError(f"The edge between the ids {u} and {v} is given more than once. Give each edge one value.")


def _known_names(names: Any, columns: pd.Index, owners: str) -> tuple[Any, ...]:
    """One name or several, as the columns spell them."""
    wanted = [names] if is_one_label(names) else list(names)
    known = columns.tolist()
    unknown = [name for name in wanted if name not in known]
    if unknown:
        raise InputError(f"The {owners} have no property with {listing('name', unknown)}. They have {known}.")
    return tuple(name for name in known if name in wanted)
