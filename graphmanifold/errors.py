"""The errors and warnings that the library raises. Each extends the built-in one that a caller would expect."""


class GraphManifoldError(Exception):
    """The base of all errors of this library."""


class InputError(GraphManifoldError, ValueError):
    """Data or a parameter is not valid. The message names the row, column or parameter."""


class InputTypeError(InputError, TypeError):
    """Data or a parameter is of the wrong type."""


class OutOfRangeError(InputError, IndexError):
    """A row, or the target of an arc, is out of range."""


class UnknownIdError(InputError, KeyError):
    """An id names no vertex of the graph: it was never given out, or its vertex was removed."""

    __str__ = Exception.__str__  # KeyError would print the message in quotes


class UnsupportedError(GraphManifoldError, ValueError):
    """The graph lacks what the operation needs: points, or a builder."""


class DisconnectedError(GraphManifoldError, ValueError):
    """The graph has several connected components, and they may not or cannot be joined."""


class TooLargeError(GraphManifoldError, MemoryError):
    """The result would not fit in memory. Nothing has been made or changed."""


class ConvergenceError(GraphManifoldError, ArithmeticError):
    """An eigenproblem could not be solved to its tolerance."""


class StoreError(GraphManifoldError, OSError):
    """A database cannot be read or written. A change that raises this has been undone."""


class GraphExistsError(StoreError, FileExistsError):
    """The database holds a graph already, and overwriting it was not asked for."""


class GraphNotFoundError(StoreError, FileNotFoundError):
    """There is no graph to open."""


class FormatError(StoreError, ValueError):
    """A file is damaged, is not a graph, or is of a newer format."""


class QueryError(InputError):
    """A Cypher query is not valid, or would write."""


class GraphWarning(UserWarning):
    """The base of all warnings of this library."""


class DisconnectedWarning(GraphWarning):
    """The graph has several connected components, which an embedder has joined by the shortest edges between them."""


class FlatAxisWarning(GraphWarning):
    """The data has fewer dimensions than were asked for, so some axes of the embedding are zero."""
