"""What a store gives back names its builder and its metric. Here it gets the code that the user passed to `open`."""

from dataclasses import replace
from typing import Any

from graphmanifold._state import Delta, Snapshot, Version
from graphmanifold.builders import Builder
from graphmanifold.errors import FormatError
from graphmanifold.stores.checks import checked_snapshot
from graphmanifold.stores.names import restore


class Restorer:
    """Serves one graph, from its `open` through each `refresh`."""

    def __init__(self, builder: Builder | None, metric: Any) -> None:
        self._given_builder = builder
        self._given_metric = metric
        self._last_builder: tuple[Any, Any] = None, None  # as it is stored, and as it was restored

    def snapshot(self, stored: Snapshot) -> Snapshot:
        """Check what `GraphStore.load` gave, and put code in the place of names."""
        snapshot = restore(checked_snapshot(stored), self._given_builder, self._given_metric)
        self._last_builder = stored.builder, snapshot.builder
        return snapshot

    def delta(self, stored: Delta, before: Version) -> Delta:
        """Put a builder in the place of the name in a delta. It is a new one only if a parameter has settled."""
        if not isinstance(stored, Delta):
            raise FormatError(f"The store's deltas_since must return Deltas, not {type(stored).__name__}.")
        if stored.builder is not self._last_builder[0]:
            named = replace(before.base, builder=stored.builder)
            self._last_builder = stored.builder, restore(named, self._given_builder, None).builder
        return replace(stored, builder=self._last_builder[1])
