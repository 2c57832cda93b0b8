"""The one decorator that compiles kernels, and the integer casts that kernels use.

With ``NUMBA_DISABLE_JIT=1``, kernels run as plain Python, for a debugger or a coverage tool.
"""

import functools
import hashlib
import inspect
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast, overload

import numba
import numpy as np

from graphmanifold._runtime import numba_internals, simd, simd_intrinsics
from graphmanifold._runtime.progress import is_watched
from graphmanifold._runtime.simd import IS_COMPILED

Function = TypeVar("Function", bound=Callable[..., Any])

index: Any = numba.uint64 if IS_COMPILED else np.int64
"""Wraps an index in a hot loop. An unsigned index needs no test for wrap-around, so the loop can be vectorised."""

int32: Any = numba.int32 if IS_COMPILED else np.int32
int64: Any = numba.int64 if IS_COMPILED else np.int64
"""Casts inside kernels, where mixed widths would compile a callee twice or overflow a shift."""

_REORDERING = {"reassoc", "contract", "nsz"}
"""LLVM's fast-math flags that let it vectorise a sum. They leave infinity and NaN as they are."""

_SHARED_SOURCES = (__file__, numba_internals.__file__, simd.__file__, simd_intrinsics.__file__)
"""The files that shape the machine code of every kernel."""

_notice_was_given = threading.Event()


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(
    *, allocates: bool = False, inline: bool = False, reorder_sums: bool = False
) -> Callable[[Function], Function]: ...
def kernel(
    function: Function | None = None, /, *, allocates: bool = False, inline: bool = False, reorder_sums: bool = False
) -> Function | Callable[[Function], Function]:
    """Compile a function at its first call, cache it on disk, and run it without the GIL.

    As in numpy, a division by zero gives infinity or NaN. Indices are not checked.

    Parameters
    ----------
    function : callable, optional
        The function, when the decorator is used without parentheses.
    allocates : bool, default=False
        The kernel makes or returns arrays, views included. Others run with no reference counting, for which threads
        would contend.
    inline : bool, default=False
        Paste the kernel into its callers.
    reorder_sums : bool, default=False
        Let the compiler vectorise sums. Never for a length, or for anything else that decides an edge.
    """

    def decorate(function: Function) -> Function:
        if not IS_COMPILED:
            return np.errstate(all="ignore")(function)
        digest = _source_digest(function)
        function.__qualname__ += f"_{digest}"  # numba names its cache files after this
        dispatcher = numba_internals.make_dispatcher(
            function,
            counts_references=allocates,
            nogil=True,
            error_model="numpy",
            fastmath=_REORDERING if reorder_sums else False,
            forceinline=inline,
        )
        dispatcher.source_digest = digest
        return cast(Function, dispatcher)

    return decorate if function is None else decorate(function)


def _is_kernel(value: Any) -> bool:
    """Whether `kernel` compiled this value."""
    return numba.extending.is_jitted(value) and hasattr(value, "source_digest")


def _source_digest(function: Callable[..., Any]) -> str:
    """A fingerprint of the function's file and of the kernels that this file imports.

    numba watches only the kernel's own file, and would keep running the old code of a callee that was edited
    or upgraded in another.
    """
    files = [_file_digest(path) for path in (*_SHARED_SOURCES, inspect.getfile(function))]
    callees = {
        value.source_digest
        for value in function.__globals__.values()
        if _is_kernel(value) and value.__module__ != function.__module__
    }
    return hashlib.sha256("".join(files + sorted(callees)).encode()).hexdigest()[:10]


@functools.cache
def _file_digest(path: str) -> str:
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


def _give_notice(dispatcher: Any) -> None:
    """Tell a person who is watching, once, why the first run is slow."""
    if _is_kernel(dispatcher) and not _notice_was_given.is_set() and is_watched():
        _notice_was_given.set()
        print(
            "graphmanifold is compiling the kernels that this needs. They are cached for later runs.", file=sys.stderr
        )


numba_internals.before_compiling(_give_notice)
