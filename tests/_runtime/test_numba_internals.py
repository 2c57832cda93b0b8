"""Each use of a private part of numba. A failure here means that numba has changed that part."""

import errno
import importlib
import os
import signal
import sys
import threading
from pathlib import Path

import numba
import numpy as np
import pytest
from numba.core import caching
from numba.core.compiler_lock import global_compiler_lock

from graphmanifold._runtime import jit, numba_internals

SOURCE = """
from typing import NamedTuple
import numpy as np
from graphmanifold._runtime.jit import kernel

class Pair(NamedTuple):
    first: object
    second: object

@kernel
def double(x):
    return 2 * x

@kernel(allocates=True)
def nested(pair):
    return Pair(pair.first[1:], pair.second), Pair(1, 2), [pair.first]
"""


@pytest.fixture
def fresh_import(tmp_path, monkeypatch):
    """Imports the kernels above with nothing left in memory, as in a new process."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    (tmp_path / "sample_kernels.py").write_text(SOURCE)

    def load():
        module = sys.modules.get("sample_kernels")
        if module is None:
            return importlib.import_module("sample_kernels")
        classes = {"Pair": module.Pair}
        vars(importlib.reload(module)).update(classes)
        return module

    yield load
    del sys.modules["sample_kernels"]


def cache_hits(kernel):
    return sum(kernel.stats.cache_hits.values())


def test_a_call_runs_no_python_code_in_which_ctrl_c_could_land(fresh_import):
    for hits in 0, 1:
        module = fresh_import()
        pair = module.Pair(np.arange(3.0), 7)
        module.nested(pair)
        assert cache_hits(module.nested) == hits
        called = []
        sys.setprofile(lambda frame, event, _, called=called: event == "call" and called.append(frame.f_code.co_name))
        try:
            views, numbers, arrays = module.nested(pair)
        finally:
            sys.setprofile(None)
        assert set(called) <= {"nested"}  # numba shows the kernel itself to a profiler
        assert type(views) is type(numbers) is module.Pair
        assert (views.first.tolist(), views.second, numbers, arrays[0].tolist()) == ([1, 2], 7, (1, 2), [0, 1, 2])
        del views, numbers, arrays
        references = sys.getrefcount(pair.first), sys.getrefcount(module.Pair)
        module.nested(pair)
        references_after = sys.getrefcount(pair.first), sys.getrefcount(module.Pair)
        assert references_after == references


def test_only_a_kernel_that_allocates_counts_references():
    with pytest.raises(Exception, match="NRT"):
        jit.kernel(lambda: np.empty(1).size)()


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_ctrl_c_ends_the_wait_for_a_compilation_and_spoils_nothing(fresh_import, monkeypatch):
    interrupted = threading.Event()

    def interrupt(self, signature, context):
        assert threading.current_thread() is not threading.main_thread()
        signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)
        interrupted.wait(30)

    double = fresh_import().double
    handler = signal.signal(signal.SIGUSR1, signal.default_int_handler)
    try:
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(numba_internals._Cache, "load_overload", interrupt)
            double(1)
    finally:
        interrupted.set()
        signal.signal(signal.SIGUSR1, handler)
    assert double(2) == 4


def test_another_numba_function_can_call_a_kernel(fresh_import):
    double = fresh_import().double
    assert numba.njit(lambda x: double(x))(2) == 4


def test_a_child_that_is_forked_during_a_compilation_can_compile(fresh_import, holds_in_a_fork):
    double = fresh_import().double
    is_compiling = threading.Event()

    def hold_the_compiler():
        with global_compiler_lock:
            is_compiling.set()
            threading.Event().wait(0.2)

    threading.Thread(target=hold_the_compiler).start()
    is_compiling.wait()
    assert holds_in_a_fork(lambda: double(2) == 4)


def flip_a_bit(data):
    middle = len(data) // 3
    return data[:middle] + bytes([data[middle] ^ 1]) + data[middle + 1 :]


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[: len(data) // 2], flip_a_bit])
def test_a_damaged_cache_file_is_written_anew(fresh_import, pattern, damage):
    double = fresh_import().double
    double(1)
    (path,) = Path(double.stats.cache_path).glob(pattern)
    path.write_bytes(damage(path.read_bytes()))
    for hits in 0, 1:
        double = fresh_import().double
        assert (double(4), cache_hits(double)) == (8, hits)


def test_the_code_of_another_signature_is_never_loaded(fresh_import):
    double = fresh_import().double
    double(1)
    double(1.0)
    for_integers, for_floats = sorted(Path(double.stats.cache_path).glob("*.nbc"))
    for_floats.write_bytes(for_integers.read_bytes())
    assert fresh_import().double(1.25) == 2.5


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS])
def test_a_failed_cache_write_does_not_fail_the_call(fresh_import, monkeypatch, code):
    attempts = []

    def refuse(self, path):
        attempts.append(path)
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(caching.IndexDataCacheFile, "_open_for_write", refuse)
    assert fresh_import().double(4) == 8
    assert attempts
