"""All that we take from the private parts of numba. `tests/_runtime/test_numba_internals.py` tests each use.

Our kernels differ from plain ``numba.njit`` functions in these ways, and no other numba function is affected:

- A kernel that makes no array counts no references.
- Returning a result runs no Python code, and compiling happens off the main thread, so Ctrl-C cannot land in either.
- A cache that cannot be written, or that is damaged, costs a compilation and nothing else.

`simd_intrinsics` and `_linalg/lapack.py` use the extension interfaces of numba and llvmlite, and have their own tests.
"""

import contextlib
import functools
import hashlib
import os
import pickle
import threading
from collections.abc import Callable, Mapping
from typing import Any

import numba
from numba.core import caching, compiler, cpu, event, pythonapi, serialize, types
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import overload

from graphmanifold._runtime.interrupts import run_on_own_thread


def make_dispatcher(function: Callable[..., Any], *, counts_references: bool, **options: Any) -> Any:
    """Return ``numba.njit(function, cache=True, **options)``, with the differences that this module lists."""
    njit: Any = numba.njit  # its stubs list only some of its options
    dispatcher = njit(_nrt=counts_references, no_cfunc_wrapper=True, pipeline_class=_Compiler, **options)(function)
    dispatcher.compile = functools.partial(_compile_off_main_thread, dispatcher.compile)
    with contextlib.suppress(RuntimeError):  # no folder is writable, so each process compiles for itself
        dispatcher._cache = _Cache(function)
    return dispatcher


def compile_by_class(function: Callable[..., Any], implementations: Mapping[Any, Callable[..., Any]]) -> None:
    """In kernels, paste in place of ``function(key, a, b)`` the implementation for the class of the named tuple `key`.

    Outside kernels, `function` runs as it is written.
    This reads `instance_class` of numba's type for a named tuple, which numba does not document.
    """
    overload(function, jit_options={"forceinline": True}, strict=False)(
        lambda key, a, b: implementations[key.instance_class]
    )


def before_compiling(callback: Callable[[Any], None]) -> None:
    """Have `callback(dispatcher)` called whenever numba compiles a function that it did not find in the cache."""

    class Listener(event.Listener):
        def on_start(self, started: Any) -> None:
            callback(started.data["dispatcher"])

        def on_end(self, ended: Any) -> None:
            pass

    event.register("numba:compile", Listener())


def _compile_off_main_thread(compile_signature: Callable[[Any], Any], signature: Any) -> Any:
    """Compile, or load from the cache, where Ctrl-C cannot land in one of LLVM's callbacks."""
    is_main_thread = threading.current_thread() is threading.main_thread()
    if is_main_thread and not global_compiler_lock.is_locked():  # if this thread holds the lock, no other can compile
        return run_on_own_thread(lambda: compile_signature(signature))
    return compile_signature(signature)


if hasattr(os, "register_at_fork"):
    # A child that was forked in the middle of another thread's compilation could never compile.
    os.register_at_fork(
        before=global_compiler_lock.acquire,
        after_in_parent=global_compiler_lock.release,
        after_in_child=global_compiler_lock.release,
    )


class _ResultBoxer(pythonapi.PythonAPI):
    """Emits the code that turns a kernel's result into Python objects.

    numba gets the class of an array or a named tuple by a call to a Python function that unpickles it, and does not
    check for an error. A Ctrl-C that came while the kernel ran is raised in just that call, and ends as a `SystemError`
    or a crash. Here the class is a constant of the kernel instead, as the dtype of an array is already.
    """

    def __init__(self, context: Any, builder: Any, constants: Any) -> None:
        super().__init__(context, builder)
        self.constants = constants

    def serialize_object(self, value: Any) -> Any:
        return self.constants.add_const(value)

    def unserialize(self, position: Any) -> Any:
        value = self.constants.read_const(position)
        self.incref(value)
        return value

    def from_native_value(self, kind: Any, value: Any, env_manager: Any = None) -> Any:
        if not issubclass(type(kind), types.BaseNamedTuple):
            return super().from_native_value(kind, value, env_manager)
        # The constructor of a named tuple is Python code too. That of `tuple` is not.
        constructor = functools.partial(tuple.__new__, kind.instance_class)
        items = super().from_native_value(types.Tuple(tuple(kind)), value, env_manager)
        named = self.call_function_objargs(self.constants.read_const(self.constants.add_const(constructor)), [items])
        self.decref(items)
        return named


class _PythonAPI(pythonapi.PythonAPI):
    """Hands results to `_ResultBoxer`."""

    def from_native_return(self, kind: Any, value: Any, env_manager: Any) -> Any:
        return _ResultBoxer(self.context, self.builder, env_manager).from_native_return(kind, value, env_manager)


class _Context(cpu.CPUContext):
    """Generates code with `_PythonAPI`."""

    def get_python_api(self, builder: Any) -> Any:
        return _PythonAPI(self, builder)


class _Compiler(compiler.Compiler):
    """numba's own pipeline, on a copy of its context that is a `_Context`."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.state.targetctx = self.state.targetctx.subtarget(__class__=_Context)


class _CacheFiles(caching.IndexDataCacheFile):
    """The index and the data files of one kernel. Whatever is damaged counts as missing, and is written anew.

    Each data file holds a checksum, because damaged machine code would crash. It also holds its own key, because after
    a failed or a concurrent write the index can name the file of another signature.
    """

    def save(self, key: Any, data: Any) -> None:
        pickled = serialize.dumps((key, data))
        super().save(key, (hashlib.sha256(pickled).digest(), pickled))

    def load(self, key: Any) -> Any:
        try:
            checksum, pickled = super().load(key)
            is_intact = hashlib.sha256(pickled).digest() == checksum
        except Exception:  # there is no entry, or a damaged pickle, which can raise anything
            return None
        if not is_intact:
            return None
        saved_key, data = pickle.loads(pickled)
        return data if saved_key == key else None

    def _load_index(self) -> dict[Any, str]:
        try:
            return dict(super()._load_index())
        except Exception:
            return {}


class _Cache(caching.FunctionCache):
    """The cache of one kernel, on `_CacheFiles`."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file.__class__ = _CacheFiles

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with contextlib.suppress(OSError, ValueError):  # a full or read-only disk, or a damaged name in the index
            super().save_overload(signature, compiled)
