"""Refuse, before it is made, what cannot fit in memory."""

from pathlib import Path

import psutil

from graphmanifold.errors import TooLargeError

_ALWAYS_FITS = 2**24
_GROUPS, _MOUNT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def available_bytes() -> int:
    """The memory that this process can still take: the machine's, within its container's limit and `ulimit -v`."""
    process = psutil.Process()
    used, limits = process.memory_info(), [path.read_text().strip() for path in _limit_files()]
    left = [psutil.virtual_memory().available, *(int(limit) - used.rss for limit in limits if limit.isdigit())]
    if hasattr(psutil, "RLIMIT_AS") and (space := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
        left.append(space - used.vms)
    return max(min(left), 0)


def _limit_files() -> list[Path]:
    """Those of this process's control group and of the groups above it, in either version of Linux's interface."""
    files = []
    for line in _GROUPS.read_text().splitlines() if _GROUPS.exists() else []:
        _, controllers, path = line.split(":", 2)
        group, name = Path(path.lstrip("/")), "memory.limit_in_bytes" if controllers else "memory.max"
        files += [
            _MOUNT / controllers / folder / name for folder in (group, *group.parents) if controllers in ("", "memory")
        ]
    return [file for file in files if file.exists()]


def fits(size: float) -> bool:
    """Whether `size` more bytes can be taken."""
    return size <= _ALWAYS_FITS or size <= available_bytes()


def require_memory(size: float, what: str, cure: str) -> None:
    """Raise `TooLargeError` unless `size` more bytes can be taken."""
    if not fits(size):
        raise TooLargeError(
            f"{what} would take {size / 1e9:,.2f} GB, and {available_bytes() / 1e9:,.2f} GB is available. {cure}"
        )
