"""The one holder of "the graph now": its version, its open transactions, and the commits to its store.

A change reaches the disk in three steps. `NeighborhoodGraph.insert` has a `Delta` planned. `History.apply` lays that
over the present version. `GraphStore.commit` gets it at once, or when the outermost transaction ends.
"""

import contextlib
import weakref
from collections.abc import Iterator
from typing import NamedTuple

from graphmanifold._runtime.fork import fork_safe_lock
from graphmanifold._state import Delta, Snapshot, Version
from graphmanifold.errors import InputError, StoreError
from graphmanifold.stores import GraphStore
from graphmanifold.stores.checks import checked_step
from graphmanifold.stores.cypher import Backlog, Mirror
from graphmanifold.stores.restorer import Restorer


class StoreUsers:
    """The open graphs on one store object: at most one writer, and any readers. They call it under one lock."""

    def __init__(self, store: GraphStore) -> None:
        self._store = store
        self.lock = fork_safe_lock()
        self.histories: weakref.WeakSet[History] = weakref.WeakSet()
        self.in_step: weakref.ref[History] | None = None
        """The reader that took in what the store last gave out. Only that one may ask for the deltas since."""

    def release(self, read_only: bool) -> None:
        """Close the store for a graph that has ended. A reader leaves it open for the others."""
        if not read_only or not self.histories:
            self._store.close()


_USERS: weakref.WeakValueDictionary[int, StoreUsers] = weakref.WeakValueDictionary()
"""By the store's identity."""


class _State(NamedTuple):
    """It is replaced in one assignment, so an interrupt cannot leave a change half made."""

    version: Version
    before: Version
    """The version from which the last change or transaction started."""
    depth: int = 0
    """The number of open transactions."""
    n_uncommitted: int = 0
    backlog: Backlog | None = None
    """What leads to `version` from the one that the copy for Cypher showed, while that is worth keeping."""

    def after(self, delta: Delta, version: Version) -> "_State":
        """The state with the version that a delta has led to."""
        return self._replace(version=version, backlog=None if self.backlog is None else self.backlog.after(delta))


def users_of(store: GraphStore) -> StoreUsers:
    """Those of a store, which last for as long as one of them, or the caller, holds them."""
    return _USERS.setdefault(id(store), StoreUsers(store))


def check_is_unused(store: GraphStore) -> None:
    """Two writers on one store would write over each other."""
    if not all(history.read_only for history in users_of(store).histories):
        raise InputError("This store holds a graph already, which is open. Give each graph a store of its own.")


class History:
    """Versions are immutable, so a rollback only puts an earlier state back. Hold `lock` across a change."""

    def __init__(self, store: GraphStore, snapshot: Snapshot, read_only: bool) -> None:
        version = Version(snapshot)
        self.store = store
        self.read_only = read_only
        self._users = users_of(store)
        self.lock = self._users.lock
        self._state = _State(version, version)
        self._in_doubt: _State | None = None  # where a commit leads that raised, or was interrupted
        self._uncommitted: list[Delta] = []  # only the first `n_uncommitted` count; the others were rolled back
        self._highest_next_id = snapshot.next_id
        self._users.histories.add(self)
        if read_only:
            self._users.in_step = weakref.ref(self)

    @property
    def version(self) -> Version:
        """The graph now, with the changes of open transactions."""
        return self._readable().version

    @property
    def last_change(self) -> tuple[Version, Version]:
        """The versions before and after the last change or transaction."""
        state = self._readable()
        return state.before, state.version

    @property
    def next_id(self) -> int:
        """An id that an undone transaction gave out is not given again."""
        return max(self.version.next_id, self._highest_next_id)

    @property
    def is_committed(self) -> bool:
        """Whether the store has every change that `version` has."""
        return not self._readable().n_uncommitted

    def version_to_change(self) -> Version:
        """As `version`, but it raises unless a change can follow."""
        if self.read_only:
            raise StoreError("The graph was opened read-only. Open it without read_only, or change a copy.")
        return self._settled().version

    def apply(self, delta: Delta, result: Version) -> None:
        """Go from `version_to_change` to its `result` after a delta. Outside a transaction, commit it."""
        state = self._settled()
        if state.depth:
            self.store.validate(delta)
            self._highest_next_id = delta.next_id
        self._uncommitted[state.n_uncommitted :] = [delta]
        later = state.after(delta, result)
        self._advance(later._replace(before=state.version, n_uncommitted=state.n_uncommitted + 1))

    def apply_nothing(self) -> None:
        """An empty change, which is the last change all the same."""
        state = self._settled()
        self._state = state._replace(before=state.version)

    def refresh(self, restorer: Restorer) -> bool:
        """Take a reader to the store's last commit, or leave it as it was. Tell whether it had to reload."""
        users = self._users
        if self not in users.histories:
            raise StoreError("The graph is closed. Open it again to read later commits.")
        state = self._state._replace(before=self._state.version)
        was_in_step = users.in_step is not None and users.in_step() is self
        users.in_step = None
        deltas = self.store.deltas_since(state.version.revision) if was_in_step else None
        if deltas is None:
            state = state._replace(version=Version(restorer.snapshot(self.store.load(read_only=True))), backlog=None)
        for delta in deltas or ():
            restored = restorer.delta(delta, state.version)
            state = state.after(restored, checked_step(state.version, restored))
        self._state = state
        self._highest_next_id = state.version.next_id
        users.in_step = weakref.ref(self)
        return deltas is None

    def show_in(self, mirror: Mirror) -> None:
        """Bring the copy for Cypher up to date, and gather the deltas that it will lack from now on."""
        state = self._readable()
        mirror.show(state.version, state.backlog)
        self._state = state._replace(backlog=Backlog(state.version))

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        """Gather the changes inside. Whatever happens, the state goes back first, and forward only on success."""
        with self.lock:
            start = self._settled()
            try:
                self._state = start._replace(depth=start.depth + 1)
                yield
                end = self._state._replace(before=start.version, depth=start.depth)
            finally:
                self._state = start
            self._advance(end)

    def close(self) -> None:
        """Close the store. If a transaction was undone, the store first learns which ids it used up."""
        with self.lock, contextlib.ExitStack() as at_end:
            if self in self._users.histories or not self._users.histories:  # a second close leaves later graphs alone
                at_end.callback(self._users.release, self.read_only)
            self._users.histories.discard(self)
            state = self._readable()
            if state.version.next_id < self.next_id and not state.depth:
                with contextlib.suppress(StoreError):
                    delta = Delta.of_edit(None, state.version.builder, self.next_id)
                    self.apply(delta, state.version.after(delta))
                    self._state = self._state._replace(before=state.before)

    def _advance(self, state: _State) -> None:
        """Move to a state. One that is outside all transactions is committed first."""
        if state.depth or not state.n_uncommitted:
            self._state = state
            return
        deltas = self._uncommitted[: state.n_uncommitted]
        version = state.version
        self._uncommitted = []
        self._in_doubt = committed = state._replace(n_uncommitted=0)
        self.store.commit(deltas, lambda: version.snapshot)
        self._state = committed
        self._in_doubt = None

    def _settled(self) -> _State:
        """The state. An error or an interrupt can come just after the store has committed, so the store decides."""
        if self._in_doubt is not None:
            if self.store.revision() == self._in_doubt.version.revision:
                self._state = self._in_doubt
            self._in_doubt = None
        return self._state

    def _readable(self) -> _State:
        """While the store cannot say whether it has committed, readers get the state before."""
        with self.lock:
            try:
                return self._settled()
            except Exception:
                return self._state
