"""Directed arcs with their lengths, row by row."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from graphmanifold._core.arc_checks import (
    check_count,
    check_lengths,
    check_offsets,
    check_range,
    check_rows,
    check_same_size,
)
from graphmanifold._core.csr import CSR, index_dtype, positions_among, read_only
from graphmanifold._core.order import NO_NEIGHBOR, sort_lists
from graphmanifold._runtime.fork import cached_property
from graphmanifold._runtime.jit import kernel
from graphmanifold._runtime.threads import run_chunks, side_by_side
from graphmanifold.errors import InputError, InputTypeError

# Each of these is enough work to repay the start of a thread.
_ROWS_PER_SORT = 2**15
_PAIRS_PER_LOOKUP = 2**17
_ARCS_FOR_TWO_THREADS = 2**20

_FEW_ARCS = 2**10
"""numpy filters so few, as those of a single change are, before the kernels' tasks are set up."""


@dataclass(frozen=True, eq=False)
class Arcs:
    """The arcs out of each row of a graph, in compressed sparse row form. A builder returns them.

    Row i has the targets ``targets[offsets[i]:offsets[i + 1]]``, nearest first; ties go to the smaller target. An arc
    of length zero is an arc like any other. The rows may be queries and the targets points, so a target can exceed the
    number of rows. Arcs are immutable, and ``len(arcs)`` counts them.

    Parameters
    ----------
    offsets : array-like of shape (n_rows + 1,)
        Where each row starts. They run from 0 to the number of arcs, and never fall. Kept as int64.
    targets : array-like of shape (n_arcs,)
        The row that each arc points to. Kept as int32, without a copy if possible.
    lengths : array-like of shape (n_arcs,)
        The length of each arc. Kept as float64, without a copy if possible.

    Raises
    ------
    InputError
        If the arrays do not fit together, or a target is not an integer from 0 to 2³¹ − 1.

    See Also
    --------
    Arcs.from_lists : Arcs from the result of a search for neighbours.
    Arcs.from_pairs : Arcs from pairs in any order.

    Examples
    --------
    >>> arcs = Arcs([0, 2, 2, 3], [2, 1, 1], [0.0, 5.0, 1.0])
    >>> arcs.sources.tolist(), arcs.targets.tolist(), arcs.lengths.tolist()
    ([0, 0, 2], [2, 1, 1], [0.0, 5.0, 1.0])
    """

    offsets: np.ndarray
    targets: np.ndarray
    lengths: np.ndarray

    def __post_init__(self) -> None:
        targets = check_rows("targets", self.targets)
        lengths = check_lengths(self.lengths)
        check_same_size(targets=targets, lengths=lengths)
        self._adopt(check_offsets(self.offsets, len(targets)), targets, lengths)

    def _adopt(self, offsets: np.ndarray, targets: np.ndarray, lengths: np.ndarray) -> None:
        vars(self).update(offsets=read_only(offsets), targets=read_only(targets), lengths=read_only(lengths))

    @classmethod
    def _unchecked(cls, offsets: np.ndarray, targets: np.ndarray, lengths: np.ndarray) -> Self:
        """Adopt arrays that were made from checked ones, and have the right dtypes."""
        arcs = cls.__new__(cls)
        arcs._adopt(offsets, targets, lengths)
        return arcs

    @classmethod
    def from_lists(cls, targets: ArrayLike, lengths: ArrayLike) -> Self:
        """Adopt sorted lists of one width, as `Points.nearest` gives them, without a copy.

        Parameters
        ----------
        targets : array-like of shape (n_rows, width)
            The neighbours of each row, nearest first. The entries 2³¹ − 1 that pad a short list are dropped.
        lengths : array-like of shape (n_rows, width)
            Their distances.

        Returns
        -------
        Arcs
            An arc from each row to each of its neighbours.

        Raises
        ------
        InputError
            If the two are not tables of one shape, or a target is negative or no integer.

        Examples
        --------
        >>> Arcs.from_lists([[1], [0], [1]], [[1.0], [1.0], [2.0]]).targets.tolist()
        [1, 0, 1]
        """
        targets = np.asarray(targets)
        lengths = np.asarray(lengths)
        if targets.ndim != 2 or targets.shape != lengths.shape:
            raise InputError(
                f"targets and lengths must be tables of one shape, not {targets.shape} and {lengths.shape}."
            )
        checked = check_rows("targets", targets.ravel()), check_lengths(lengths.ravel())
        return cls._from_found(*(column.reshape(targets.shape) for column in checked))

    @classmethod
    def _from_found(cls, targets: np.ndarray, lengths: np.ndarray) -> Self:
        """As `from_lists`, for the lists of a search, which need no check."""
        n, width = targets.shape
        offsets = np.arange(n + 1, dtype=np.int64) * width
        arcs = cls._unchecked(offsets, targets.ravel(), lengths.ravel())
        is_padded = width > 0 and (targets[:, -1] == NO_NEIGHBOR).any()
        return arcs.where(arcs.targets != NO_NEIGHBOR) if is_padded else arcs

    @classmethod
    def from_pairs(cls, n: int, sources: ArrayLike, targets: ArrayLike, lengths: ArrayLike) -> Self:
        """Make arcs from distinct pairs in any order.

        Parameters
        ----------
        n : int
            The number of rows.
        sources : array-like of shape (n_arcs,)
            The row that each arc leaves, from 0 to n − 1.
        targets : array-like of shape (n_arcs,)
            The row that each arc points to.
        lengths : array-like of shape (n_arcs,)
            The length of each arc.

        Returns
        -------
        Arcs
            The arcs, with each row sorted.

        Raises
        ------
        InputError
            If the arrays differ in size, or a source or a target is out of range or no integer.

        Examples
        --------
        >>> Arcs.from_pairs(3, [0, 2, 0], [1, 1, 2], [5.0, 1.0, 0.0]).targets.tolist()
        [2, 1, 1]
        """
        n = check_count("n", n)
        sources, targets, lengths = map(read_only, _check_pairs(n, sources, targets, lengths))
        offsets = np.zeros(n + 1, np.int64)
        new_targets = np.empty_like(targets)
        new_lengths = np.empty_like(lengths)
        _group_by_source(sources, targets, lengths, offsets, new_targets, new_lengths)

        def sort(start: int, stop: int) -> None:
            sort_lists(offsets[start : stop + 1], new_targets, new_lengths)

        run_chunks(sort, n, _ROWS_PER_SORT)
        return cls._unchecked(offsets, new_targets, new_lengths)

    @classmethod
    def from_edges(cls, n: int, u: ArrayLike, v: ArrayLike, lengths: ArrayLike) -> Self:
        """Make both arcs of each of some distinct edges.

        Parameters
        ----------
        n : int
            The number of rows.
        u, v : array-like of shape (n_edges,)
            The two ends of each edge, from 0 to n − 1.
        lengths : array-like of shape (n_edges,)
            The length of each edge.

        Returns
        -------
        Arcs
            The arcs from u to v and from v to u, with each row sorted.

        Raises
        ------
        InputError
            If the arrays differ in size, or an end is out of range or no integer.

        Examples
        --------
        >>> Arcs.from_edges(3, [0, 1], [1, 2], [2.0, 1.0]).targets.tolist()
        [1, 2, 0, 1]
        """
        n = check_count("n", n)
        u = check_rows("u", u, n)
        v = check_rows("v", v, n)
        lengths = check_lengths(lengths)
        check_same_size(u=u, v=v, lengths=lengths)
        return cls.from_pairs(n, np.concatenate([u, v]), np.concatenate([v, u]), np.concatenate([lengths, lengths]))

    @classmethod
    def empty(cls, n: int) -> Self:
        """Make rows with no arcs.

        Parameters
        ----------
        n : int
            The number of rows.

        Returns
        -------
        Arcs
            No arcs, in n rows.

        Examples
        --------
        >>> Arcs.empty(3).sizes.tolist()
        [0, 0, 0]
        """
        return cls._unchecked(np.zeros(check_count("n", n) + 1, np.int64), np.empty(0, np.int32), np.empty(0))

    def __len__(self) -> int:
        return len(self.targets)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Arcs)
            and np.array_equal(self.offsets, other.offsets)
            and np.array_equal(self.targets, other.targets)
            and np.array_equal(self.lengths, other.lengths)
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.offsets, self.targets, self.lengths)

    @property
    def n_rows(self) -> int:
        """The number of rows, with or without arcs."""
        return len(self.offsets) - 1

    @property
    def sizes(self) -> np.ndarray:
        """The number of arcs out of each row."""
        return self.offsets[1:] - self.offsets[:-1]

    @property
    def sources(self) -> np.ndarray:
        """The row that each arc leaves."""
        return np.arange(self.n_rows, dtype=np.int32).repeat(self.sizes)

    @property
    def ranks(self) -> np.ndarray:
        """The position of each arc in its row. The shortest has 0."""
        return np.arange(len(self)) - self.offsets[:-1].repeat(self.sizes)

    @property
    def _csr(self) -> CSR:
        return CSR(self.offsets[:-1], self.offsets[1:], self.targets, self.lengths)

    def where(self, keep: ArrayLike, then: Self | None = None) -> Self:
        """Keep some of the arcs.

        Parameters
        ----------
        keep : array-like of bool, of shape (n_arcs,)
            Whether to keep each arc.
        then : Arcs, default=None
            More arcs, in as many rows. Each row is appended to the kept arcs of that row, and must sort after them.

        Returns
        -------
        Arcs
            The kept arcs, in the same rows.

        Raises
        ------
        InputError
            If `keep` or `then` has another size.

        Examples
        --------
        >>> arcs = Arcs.from_edges(3, [0, 1], [1, 2], [2.0, 1.0])
        >>> arcs.where(arcs.ranks == 0).targets.tolist()
        [1, 2, 1]
        """
        keep = np.require(keep, bool, ["C", "W", "E"])
        if keep.shape != self.targets.shape:
            raise InputError(f"keep must have one entry for each of {len(self):,} arcs, not the shape {keep.shape}.")
        if then is None and len(keep) <= _FEW_ARCS:
            n_kept_before = np.zeros(len(keep) + 1, np.int64)
            n_kept_before[1:] = keep.cumsum()
            return self._unchecked(n_kept_before[self.offsets], self.targets[keep], self.lengths[keep])
        if then is None:
            kept = self._csr.where(keep, np.zeros(self.n_rows, np.int64))
            return self._unchecked(kept.offsets, kept.targets, kept.lengths)
        if not isinstance(then, Arcs):
            raise InputTypeError(f"then must be Arcs or None, not {type(then).__name__}.")
        if then.n_rows != self.n_rows:
            raise InputError(f"then must have {self.n_rows:,} rows, not {then.n_rows:,}.")
        spare = then.sizes
        kept = self._csr.where(keep, spare)
        appended = np.arange(len(then)) + np.repeat(kept.stops - then.offsets[1:], spare)
        kept.targets[appended] = then.targets
        kept.lengths[appended] = then.lengths
        return self._unchecked(kept.offsets, kept.targets, kept.lengths)

    def take(self, rows: ArrayLike) -> Self:
        """Take some of the rows. Targets keep their numbers.

        Parameters
        ----------
        rows : array-like of int
            The rows, in any order and with any repeats. As in numpy, a negative one counts from the end.

        Returns
        -------
        Arcs
            Row i of these is row ``rows[i]`` of the old ones.

        Raises
        ------
        InputError
            If a row is out of range or no integer.

        Examples
        --------
        >>> Arcs.from_edges(3, [0, 1], [1, 2], [2.0, 1.0]).take([1]).targets.tolist()
        [2, 0]
        """
        taken = self._csr.take(check_rows("rows", rows, self.n_rows, start=-self.n_rows))
        return self._unchecked(taken.offsets, taken.targets, taken.lengths)

    def among(self, rows: ArrayLike) -> Self:
        """Take the subgraph that some rows induce.

        Parameters
        ----------
        rows : array-like of int
            Distinct rows, in rising order.

        Returns
        -------
        Arcs
            The arcs between those rows. Row ``rows[i]`` is now row i, as a source and as a target.

        Raises
        ------
        InputError
            If one of `rows`, or the target of an arc, is not a row.

        Examples
        --------
        >>> Arcs.from_edges(3, [0, 1], [1, 2], [2.0, 1.0]).among([1, 2]).targets.tolist()
        [1, 0]
        """
        rows = check_rows("rows", rows, self.n_rows)
        check_range("targets", self.targets, self.n_rows)
        taken = self._csr.take(rows, positions_among(rows, self.n_rows))
        arcs = self._unchecked(taken.offsets, taken.targets, taken.lengths)
        is_inside = arcs.targets >= 0
        return arcs if is_inside.all() else arcs.where(is_inside)

    def adding(self, sources: ArrayLike, targets: ArrayLike, lengths: ArrayLike) -> Self:
        """Add some arcs. A pair that is an arc already, or that repeats, keeps its first length.

        Parameters
        ----------
        sources : array-like of shape (n_new,)
            The row that each new arc leaves.
        targets : array-like of shape (n_new,)
            The row that each new arc points to.
        lengths : array-like of shape (n_new,)
            The length of each new arc.

        Returns
        -------
        Arcs
            The old arcs and the new ones.

        Raises
        ------
        InputError
            If the arrays differ in size, or a source or a target is out of range or no integer.

        Examples
        --------
        >>> Arcs.empty(2).adding([0, 0], [1, 1], [3.0, 4.0]).lengths.tolist()
        [3.0]
        """
        sources, targets, lengths = _check_pairs(self.n_rows, sources, targets, lengths)
        pair_keys = sources.astype(np.int64) << 32 | targets
        _, distinct = np.unique(pair_keys, return_index=True)
        new = distinct[~self.has(sources[distinct], targets[distinct])]
        if len(new) == 0:
            return self
        return self.from_pairs(
            self.n_rows,
            np.concatenate([self.sources, sources[new]]),
            np.concatenate([self.targets, targets[new]]),
            np.concatenate([self.lengths, lengths[new]]),
        )

    def has(self, sources: ArrayLike, targets: ArrayLike) -> np.ndarray:
        """Test whether some pairs are arcs.

        Parameters
        ----------
        sources : array-like of shape (n_pairs,)
            The first row of each pair.
        targets : array-like of shape (n_pairs,)
            The second row of each pair.

        Returns
        -------
        ndarray of bool, of shape (n_pairs,)
            Whether there is an arc from the first to the second.

        Raises
        ------
        InputError
            If the arrays differ in size, or a source or a target is out of range or no integer.

        Examples
        --------
        >>> Arcs.from_pairs(2, [0], [1], [1.0]).has([0, 1], [1, 0]).tolist()
        [True, False]
        """
        u = np.require(check_rows("sources", sources, self.n_rows), requirements="W")  # one signature for the kernel
        v = np.require(check_rows("targets", targets), requirements="W")
        check_same_size(sources=u, targets=v)
        is_arc = np.zeros(len(u), bool)

        def look_up(start: int, stop: int) -> None:
            _find_pairs(self.offsets, self.targets, u[start:stop], v[start:stop], is_arc[start:stop])

        run_chunks(look_up, len(u), _PAIRS_PER_LOOKUP)
        return is_arc

    def matrix(self, values: ArrayLike, width: int | None = None) -> sparse.csr_array:
        """Make a sparse matrix with one entry for each arc.

        Parameters
        ----------
        values : array-like of shape (n_arcs,)
            The entry of each arc. The matrix adopts this array.
        width : int, default=None
            The number of columns. None gives a square matrix.

        Returns
        -------
        scipy.sparse.csr_array of shape (n_rows, width)
            The entries of a row are in the order of its arcs, and zeros are explicit.

        Raises
        ------
        InputError
            If `values` has another shape, or a target is not a column.

        Examples
        --------
        >>> Arcs.from_pairs(2, [0], [2], [1.0]).matrix([7], width=3).toarray().tolist()
        [[0, 0, 7], [0, 0, 0]]
        """
        width = self.n_rows if width is None else check_count("width", width)
        if np.shape(values) != self.targets.shape:
            raise InputError(f"values must have one entry for each of {len(self):,} arcs, not {np.shape(values)}.")
        columns = self.targets.copy()
        check_range("targets", columns, width)  # scipy does not check them, and would write out of bounds
        offsets = self.offsets.astype(index_dtype(len(self)))
        return sparse.csr_array((values, columns, offsets), shape=(self.n_rows, width))

    @cached_property
    def undirected(self) -> sparse.csr_array:
        """The symmetric matrix of edge lengths, with sorted indices and explicit zeros.

        An edge whose two arcs differ has the longer length. The matrix is shared, so do not change it.
        """
        # scipy drops zeros. The bits of a length, as an integer plus one, sort as it does and are never zero.
        forward = self.matrix(self.lengths.view(np.int64) + 1)
        if len(self) > _ARCS_FOR_TWO_THREADS:
            backward, forward = side_by_side(forward.T.tocsr, forward.sorted_indices)
        else:  # a second transposition is quicker than sorting, but must wait for the first
            backward = forward.T.tocsr()
            forward = backward.T.tocsr()
        union = backward.maximum(forward)
        union.data = (union.data - 1).view(np.float64)
        return union

    def both_ways(self) -> Self:
        """Add the reverse of every arc.

        Returns
        -------
        Arcs
            Both arcs of every edge. Here each row is in the order of its targets, not of their lengths.

        Raises
        ------
        InputError
            If the target of an arc is not a row.

        Examples
        --------
        >>> Arcs.from_pairs(2, [0], [1], [1.0]).both_ways().targets.tolist()
        [1, 0]
        """
        matrix = self.undirected
        return self._unchecked(matrix.indptr.astype(np.int64), np.asarray(matrix.indices, np.int32), matrix.data)

    def edges(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """List the edges: the pairs of rows with an arc in either direction.

        Returns
        -------
        u, v : ndarray of shape (n_edges,)
            The ends of each edge, with u < v, sorted by (u, v).
        lengths : ndarray of shape (n_edges,)
            The length of each edge.

        Raises
        ------
        InputError
            If the target of an arc is not a row.

        Examples
        --------
        >>> [column.tolist() for column in Arcs.from_pairs(2, [1], [0], [3.0]).edges()]
        [[0], [1], [3.0]]
        """
        entries = self.undirected.tocoo(copy=False)
        upper = np.flatnonzero(entries.row < entries.col)
        return entries.row[upper], entries.col[upper], entries.data[upper]


def _check_pairs(
    n: int, sources: ArrayLike, targets: ArrayLike, lengths: ArrayLike
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The three columns of some arcs that leave n rows, in the dtypes that kernels take."""
    sources = check_rows("sources", sources, n)
    targets = check_rows("targets", targets)
    lengths = check_lengths(lengths)
    check_same_size(sources=sources, targets=targets, lengths=lengths)
    return sources, targets, lengths


@kernel
def _group_by_source(
    sources: np.ndarray,
    targets: np.ndarray,
    lengths: np.ndarray,
    offsets: np.ndarray,
    new_targets: np.ndarray,
    new_lengths: np.ndarray,
) -> None:
    """A stable counting sort by source. Each row is filled from its end, which leaves its offset at its start."""
    for source in sources:
        offsets[source] += 1
    for row in range(1, len(offsets)):
        offsets[row] += offsets[row - 1]
    for arc in range(len(sources) - 1, -1, -1):
        source = sources[arc]
        position = offsets[source] - 1
        offsets[source] = position
        new_targets[position] = targets[arc]
        new_lengths[position] = lengths[arc]


@kernel
def _find_pairs(offsets: np.ndarray, targets: np.ndarray, u: np.ndarray, v: np.ndarray, is_arc: np.ndarray) -> None:
    """Scan the whole row of each u for its v. Rows are short, and a scan with no early exit is vectorised."""
    for pair in range(len(u)):
        is_found = False
        for target in targets[offsets[u[pair]] : offsets[u[pair] + 1]]:
            is_found |= target == v[pair]
        is_arc[pair] = is_found
