"""The names of the repairs that an embedder may make to its graph. docs/methods.md says what each does."""

from typing import Any

from graphmanifold.errors import InputError

REPAIRS = "near_copies", "outliers", "small_neighborhoods", "hubs", "closed_classes"


def read_repairs(given: Any) -> frozenset[str]:
    """The names that an embedder's parameter `repairs` allows."""
    if isinstance(given, str) and given == "all":
        return frozenset(REPAIRS)
    is_collection = isinstance(given, tuple | list | set | frozenset)
    if not is_collection or not all(isinstance(name, str) and name in REPAIRS for name in given):
        raise InputError(f"repairs must be 'all' or a tuple of some of {REPAIRS}, not {given!r}.")
    return frozenset(given)
