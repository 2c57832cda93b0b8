"""Calls into Ladybug run on a worker thread, so that Ctrl-C always comes out as KeyboardInterrupt.

Python raises it in the main thread, between bytecodes. If that thread were inside Ladybug, it could strike in a call
back into Python, where Ladybug swallows it or reports it as an error of its own.
"""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

_THREAD_NAME = "graphmanifold-cypher"
_POLL_SECONDS = 0.05
"""On Windows a wait without a timeout ignores Ctrl-C, and Ladybug ignores an interrupt that comes while it plans."""

Result = TypeVar("Result")


def run_in_worker(work: Callable[[], Result], interrupt: Callable[[], None] = lambda: None) -> Result:
    """Return `work()`. On Ctrl-C, call `interrupt` until the work has ended, and then raise.

    Calls inside `work` share its thread. Each outer call starts a thread, so none is idle at a fork or at exit.
    """
    if threading.current_thread().name == _THREAD_NAME:
        return work()
    future: Future[Result] = Future()

    def run() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(work())
            except BaseException as error:
                future.set_exception(error)

    running = threading.Lock()  # a wait on a plain lock is one step, which Ctrl-C cannot leave half done
    running.acquire()
    future.add_done_callback(lambda _: running.release())
    try:
        threading.Thread(target=run, name=_THREAD_NAME).start()
        while not running.acquire(timeout=_POLL_SECONDS):
            pass
    except BaseException:
        future.cancel()  # in case it has not started
        while not future.done():
            interrupt()
            running.acquire(timeout=_POLL_SECONDS)
        raise
    return future.result()
