"""Keeps Ctrl-C away from code that would lose it.

Python raises `KeyboardInterrupt` in whatever Python code the main thread runs next. If that is a callback from C, as
LLVM and threadpoolctl use them, the exception is printed and dropped, and the callback's work is left half done.
Other threads never receive it.
"""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

from graphmanifold._runtime.progress import progress

Result = TypeVar("Result")

_POLL_SECONDS = 0.2
"""On Windows, Ctrl-C does not end a wait for a lock, so each wait is this short."""


def run_on_own_thread(work: Callable[[], Result], title: str | None = None, *, daemon: bool = False) -> Result:
    """Return `work()`, computed on a new thread. Ctrl-C ends the wait at once, and lets the work run to its end.

    Python waits for that end before it exits, unless `daemon` is true.
    """
    future: Future[Result] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=daemon).start()
    with progress(title) as advance:
        while not wait([future], timeout=_POLL_SECONDS).done:
            advance(0)
    return future.result()
