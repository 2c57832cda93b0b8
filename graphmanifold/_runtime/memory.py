"""Refuse, before it is made, what cannot fit in memory."""

import re
from pathlib import Path

import psutil

from graphmanifold.errors import TooLargeError

_ALWAYS_FITS = 2**24
"""Up to this many bytes, asking the system would cost more than the work."""

_OWN_STATUS = Path("/proc/self/status")
_OWN_CONTROL_GROUPS = Path("/proc/self/cgroup")
_CONTROL_GROUP_ROOT = Path("/sys/fs/cgroup")


def available_bytes() -> int:
    """The memory that this process can still take: the machine's, within its container's limit and `ulimit -v`.

    Pages that only cache a file count as free, those of a memory map too, since the system drops them when it must.
    """
    process = psutil.Process()
    used = process.memory_info()
    available = psutil.virtual_memory().available
    container_limits = _container_limits()
    if container_limits:
        unreclaimable = used.rss - _mapped_file_bytes()
        available = min(available, min(container_limits) - unreclaimable)
    if hasattr(psutil, "RLIMIT_AS"):
        address_space, _ = process.rlimit(psutil.RLIMIT_AS)
        if address_space != psutil.RLIM_INFINITY:
            available = min(available, address_space - used.vms)  # a memory map does take addresses
    return max(available, 0)


def _mapped_file_bytes() -> int:
    """The part of Linux's resident set that is backed by files. Shared memory is not, and cannot be dropped."""
    found = re.search(rb"RssFile:\s*(\d+) kB", _OWN_STATUS.read_bytes())
    return 1024 * int(found[1]) if found else 0


def _container_limits() -> list[int]:
    """The limits in bytes. The file of a group that has none holds the word "max"."""
    texts = [path.read_text().strip() for path in _limit_files()]
    return [int(text) for text in texts if text.isdigit()]


def _limit_files() -> list[Path]:
    """Those of this process's control group and of the groups above it, in either version of Linux's interface."""
    if not _OWN_CONTROL_GROUPS.exists():
        return []
    files = []
    for line in _OWN_CONTROL_GROUPS.read_text().splitlines():
        _, controller, path = line.split(":", 2)
        if controller == "":  # version 2
            name = "memory.max"
        elif controller == "memory":  # version 1
            name = "memory.limit_in_bytes"
        else:
            continue
        group = Path(path.lstrip("/"))
        files += [_CONTROL_GROUP_ROOT / controller / folder / name for folder in (group, *group.parents)]
    return [file for file in files if file.exists()]


def fits(size: float) -> bool:
    """Whether `size` more bytes can be taken."""
    return size <= _ALWAYS_FITS or size <= available_bytes()


def require_memory(size: float, what: str, cure: str) -> None:
    """Raise `TooLargeError` unless `size` more bytes can be taken. The message says for what, and the cure."""
    if not fits(size):
        raise TooLargeError(
            f"{what} would take {size / 1e9:,.2f} GB, and {available_bytes() / 1e9:,.2f} GB is available. {cure}"
        )
