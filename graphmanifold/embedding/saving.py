"""Save a fitted embedder with its graph, and open it. A file names the class, and nothing is imported by that name."""

from abc import ABC
from typing import Any, Self

from sklearn.utils.validation import check_is_fitted

from graphmanifold._state import Snapshot
from graphmanifold.builders import Builder
from graphmanifold.embedding import records
from graphmanifold.embedding.fitted import Fitted
from graphmanifold.embedding.locking import locked
from graphmanifold.embedding.streaming import StreamingMixin
from graphmanifold.errors import FormatError, GraphManifoldError, InputError
from graphmanifold.graph import NeighborhoodGraph
from graphmanifold.graph.storage import read_with_attachment, save_with_attachment
from graphmanifold.stores.framing import DAMAGE
from graphmanifold.stores.names import describe
from graphmanifold.stores.records import damaged

_KIND = "embedder"
"""Tells our record from any other that is attached to a graph."""


class SavingMixin(StreamingMixin, ABC):
    """Gives an embedder `save` and `open`."""

    def save(self, path: Any, *, overwrite: bool = False) -> None:
        """Write the fitted embedder and its graph to one SQLite file, atomically, with no pickle.

        A program that is killed meanwhile leaves the old file or the new one. Tables that can be computed again, such
        as Isomap's geodesics, are left out. `NeighborhoodGraph.open` reads the graph alone from the same file.

        Parameters
        ----------
        path : str or path-like
            The file. Its folder must exist.
        overwrite : bool, default=False
            Whether to replace a graph or an embedder that the file holds. Any other file is never replaced.

        Raises
        ------
        NotFittedError
            If there is no fit yet.
        GraphExistsError
            If the file holds a graph or an embedder, and `overwrite` is False.
        InputTypeError
            If a label or a property has no stored form.

        See Also
        --------
        open : Reads the file.

        Examples
        --------
        >>> import tempfile
        >>> import graphmanifold as gm
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     gm.Isomap(1).fit([[0], [1], [5]]).save(f"{folder}/line.db")
        ...     gm.Embedder.open(f"{folder}/line.db").transform([[4]]).round(6)
        array([[2.]])
        """
        check_is_fitted(self)
        with locked(self):
            snapshot = self.graph_._snapshot_to_keep()
            save_with_attachment(snapshot, self._record(snapshot), path, overwrite)

    @classmethod
    def open(cls, path: Any, *, builder: Builder | None = None, metric: Any = None, **parameters: Any) -> Self:
        """Open an embedder that `save` wrote. It goes on with the same picture, `transform`, `novelty` and stream.

        The embedder and its `graph_` are then in memory, and the file stays as it is until the next `save`. If the
        graph in the file was changed since, through `NeighborhoodGraph.open`, the embedder follows it as in `update`.
        A file holds no code, so open an embedder of your own through its class, as ``Mine.open(path)``.

        Parameters
        ----------
        path : str or path-like
            The file.
        builder : Builder, default=None
            A builder of your own must be given again.
        metric : callable, default=None
            So must a metric function of your own.
        **parameters : dict
            So must any other parameter that has no stored form, such as a function or a random generator.

        Returns
        -------
        Embedder
            A fitted embedder of the class that was saved.

        Raises
        ------
        GraphNotFoundError
            If there is no such file.
        FormatError
            If the file is damaged, holds no embedder, or is of a newer format.
        InputError
            If the class, the builder, the metric or a parameter must be given, or is not the one that was saved.

        See Also
        --------
        save : Writes the file.

        Examples
        --------
        >>> import tempfile
        >>> import graphmanifold as gm
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     gm.Isomap(1, window=3).partial_fit([[0], [1], [5]]).save(f"{folder}/stream.db")
        ...     gm.Embedder.open(f"{folder}/stream.db").partial_fit([[6]]).ids_
        array([1, 2, 3])
        """
        snapshot, record = read_with_attachment(path, builder, metric)
        if record is None or record.get("kind") != _KIND:
            raise FormatError(f"{path} holds a graph, but no embedder. Open it with NeighborhoodGraph.open.")
        given = records.Given(snapshot, builder, parameters)
        try:
            embedder, method = cls._read_unfitted(record, given, path)
        except GraphManifoldError:  # these tell the user what to pass
            raise
        except DAMAGE as error:
            raise damaged(str(path), error) from error
        try:
            fitted = records.read_fit(record["fit"], method, given)
        except DAMAGE as error:
            raise damaged(str(path), error) from error

        with locked(embedder):
            if not records.has_its_points(record["fit"], snapshot):
                fitted = embedder._embed(snapshot, fitted, allow_few_points=True)
            embedder._resume(fitted, NeighborhoodGraph._of(snapshot, None, embedder.n_jobs), record)
        return embedder

    def _record(self, snapshot: Snapshot) -> dict[str, Any]:
        """All that is stored beside the graph."""
        is_ours = self.builder is None or records.is_built_in(describe(self.builder))
        if not is_ours and not self._has_our_builder(self.graph_):
            raise InputError("builder has changed since the fit, to one of your own. Fit or update before you save.")
        names = {kind: name for name, kind in _built_in().items()}
        return {
            "kind": _KIND,
            "name": names.get(type(self), type(self).__name__),
            "is_builtin": type(self) in names,
            "parameters": records.parameter_fields(self),
            "fitted_parameters": records.parameter_fields(self._fitted.method),
            "has_our_builder": self._has_our_builder(self.graph_),
            "output": getattr(self, "_sklearn_output_config", {}),
            "fit": records.fit_fields(self._fitted, snapshot),
        }

    @classmethod
    def _read_unfitted(cls, record: dict[str, Any], given: records.Given, path: Any) -> tuple[Self, Self]:
        """The embedder with its parameters as they were at the save, and as they were at the fit."""
        kind = cls._stored_class(record["name"], record["is_builtin"], path)
        stored = record["parameters"], record["fitted_parameters"]
        unasked = given.parameters.keys() - {name for fields in stored for name in fields["omitted"]}
        if unasked:
            raise InputError(f"open does not need {', '.join(sorted(unasked))}. To change a parameter, use set_params.")
        now, at_fit = (records.read_parameters(fields, given) for fields in stored)
        unknown = ", ".join(sorted(now.keys() - set(kind._get_param_names())))
        if unknown:
            raise FormatError(f"{path} gives {record['name']} parameters that it does not have here: {unknown}.")
        return kind(**now), kind(**at_fit)

    @classmethod
    def _stored_class(cls, name: str, is_builtin: bool, path: Any) -> Any:
        """The class that a file names. It must be this one or, if it is built in, a subclass."""
        if not is_builtin:
            if cls.__name__ != name or cls in _built_in().values():
                raise InputError(f"{path} holds an embedder of your own. Open it through its class: {name}.open(path).")
            return cls
        if name not in _built_in():
            raise FormatError(f"{path} holds the embedder {name}, which is not known here. Upgrade graphmanifold.")
        if not issubclass(_built_in()[name], cls):
            raise InputError(f"{path} holds the embedder {name}, not {cls.__name__}. Use Embedder.open(path).")
        return _built_in()[name]

    def _resume(self, fitted: Fitted, graph: NeighborhoodGraph, record: dict[str, Any]) -> None:
        """Take over a fit that was read."""
        if record["output"]:
            self.set_output(**record["output"])
        self._adopt(fitted, graph, owns_graph=True)
        if not record["has_our_builder"]:
            self._fitted_builder = {"": None}  # the description of no builder, so the next step rebuilds the graph


def _built_in() -> dict[str, Any]:
    """The registry imports the embedders, which are subclasses of the class above."""
    from graphmanifold.embedding.registry import BUILT_IN

    return BUILT_IN
