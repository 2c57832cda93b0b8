"""The one decorator that compiles kernels."""

import contextlib
import functools
import hashlib
import inspect
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast, overload

import numba
from numba.core import event

from graphmanifold._runtime import simd
from graphmanifold._runtime.progress import is_watched

F = TypeVar("F", bound=Callable[..., Any])

index: Any = numba.uint64
"""Wraps an index in a hot loop. An unsigned index needs no test for wrap-around, so the loop can be vectorised."""

int32: Any = numba.int32
int64: Any = numba.int64
"""Casts inside kernels, where mixed widths would compile a callee twice or overflow a shift."""


@overload
def kernel(function: F, /) -> F: ...
@overload
def kernel(*, allocates: bool = False, inline: bool = False, reorder_sums: bool = False) -> Callable[[F], F]: ...
def kernel(
    function: F | None = None, /, *, allocates: bool = False, inline: bool = False, reorder_sums: bool = False
) -> F | Callable[[F], F]:
    """Compile a function at its first call, cache it on disk, and run it without the GIL.

    Parameters
    ----------
    allocates
        The kernel makes or returns arrays, views included. Others run with no reference counting, for which threads
        would contend.
    inline
        Paste the kernel into its callers.
    reorder_sums
        Let the compiler vectorise sums. Never for a length, or for anything else that decides an edge.
    """

    def decorate(function: F) -> F:
        digest = _digest(function)
        function.__qualname__ += f"_{digest}"  # numba names its cache files after this
        compiled = numba.njit(  # type: ignore[call-overload]  # numba's stubs list only some of its options
            nogil=True,
            error_model="numpy",
            fastmath={"reassoc", "contract", "nsz"} if reorder_sums else False,
            forceinline=inline,
            no_cfunc_wrapper=True,
            _nrt=allocates,
        )(function)
        compiled.source_digest = digest
        with contextlib.suppress(RuntimeError):  # no folder is writable: compile in each process
            compiled.enable_caching()
        return cast(F, compiled)

    return decorate if function is None else decorate(function)


class _Notice(event.Listener):
    """Tell a person who is watching, once, why the first run is slow."""

    is_given = False

    def on_start(self, started: Any) -> None:
        if not self.is_given and hasattr(started.data["dispatcher"], "source_digest") and is_watched():
            self.is_given = True
            print(
                "graphmanifold is compiling the kernels that this needs. They are cached for later runs.",
                file=sys.stderr,
            )

    def on_end(self, ended: Any) -> None:
        pass


_NOTICE = _Notice()
event.register("numba:compile", _NOTICE)


def _digest(function: Callable[..., Any]) -> str:
    """A fingerprint of the function's file and of the kernels that this file imports.

    numba watches only the kernel's own file, and would keep running the old code of a callee that was edited
    or upgraded in another.
    """
    callees = {
        cast(Any, value).source_digest
        for value in function.__globals__.values()
        if numba.extending.is_jitted(value) and value.__module__ != function.__module__
    }
    files = _file_digest(__file__) + _file_digest(simd.__file__) + _file_digest(inspect.getfile(function))
    return hashlib.sha256((files + "".join(sorted(callees))).encode()).hexdigest()[:10]


@functools.cache
def _file_digest(path: str) -> str:
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()
