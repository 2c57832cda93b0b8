"""Refuse, before it is made, what cannot fit in memory."""

from pathlib import Path

import psutil

from graphmanifold.errors import TooLargeError

_ALWAYS_FITS = 2**24
_CONTAINER_LIMITS = Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes")


def available_bytes() -> int:
    """The memory that this process can still take: the machine's, within the container's limit."""
    limits = [path.read_text().strip() for path in _CONTAINER_LIMITS if path.exists()]
    left = [int(limit) - psutil.Process().memory_info().rss for limit in limits if limit.isdigit()]
    return max(min([psutil.virtual_memory().available, *left]), 0)


def fits(size: float) -> bool:
    """Whether `size` more bytes can be taken."""
    return size <= _ALWAYS_FITS or size <= available_bytes()


def require_memory(size: float, what: str, cure: str) -> None:
    """Raise `TooLargeError` unless `size` more bytes can be taken."""
    if not fits(size):
        raise TooLargeError(
            f"{what} would take {size / 1e9:,.2f} GB, and {available_bytes() / 1e9:,.2f} GB is available. {cure}"
        )
