"""A progress bar that appears only for long work, and only where a person is watching."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator

DELAY = 1.0
"""Seconds of work before a bar appears."""


@contextlib.contextmanager
def progress(title: str | None, total: int | None = None) -> Iterator[Callable[[int], int]]:
    """Yield a function that advances the bar by some steps and returns their sum. No title, no bar."""
    started = time.monotonic()
    done = 0
    bar = None

    def advance(steps: int) -> int:
        nonlocal done, bar
        done += steps
        if bar is not None:
            bar.update(steps)
        elif title and time.monotonic() - started >= DELAY and is_watched():
            from tqdm import tqdm

            bar = tqdm(desc=title, total=total, initial=done, leave=False, unit="", miniters=0)
        return done

    try:
        yield advance
    finally:
        if bar is not None:
            bar.close()


def is_watched() -> bool:
    """Whether a person is likely to see standard error: in a notebook, or on a terminal."""
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
