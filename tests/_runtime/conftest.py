import contextlib
import os
import signal
import threading
import warnings

import pytest


@pytest.fixture
def held_by_another_thread():
    """Makes a context manager, inside which another thread is inside the given one."""

    @contextlib.contextmanager
    def hold(make_context):
        has_entered = threading.Event()
        may_leave = threading.Event()

        def stay_inside():
            with make_context():
                has_entered.set()
                may_leave.wait(60)

        thread = threading.Thread(target=stay_inside)
        thread.start()
        try:
            assert has_entered.wait(60)
            yield
        finally:
            may_leave.set()
            thread.join()

    return hold


@pytest.fixture
def holds_in_a_fork():
    """Tells whether a function returns a true value in a forked child, without hanging."""
    if not hasattr(os, "fork"):
        pytest.skip("needs fork")

    def run(check):
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # about other threads
            child = os.fork()
        if child == 0:
            try:
                signal.signal(signal.SIGALRM, signal.SIG_DFL)
                signal.alarm(60)
                os._exit(0 if check() else 1)
            finally:
                os._exit(2)
        return os.waitpid(child, 0)[1] == 0

    return run
