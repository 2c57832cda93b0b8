"""Let a kernel call one of several functions, chosen at compile time by the class of a named tuple."""

from collections.abc import Callable, Mapping
from typing import Any

from numba.extending import overload


def compile_by_class(function: Callable[..., Any], implementations: Mapping[Any, Callable[..., Any]]) -> None:
    """In kernels, paste in place of ``function(key, a, b)`` the implementation for the class of the named tuple `key`.

    Outside kernels, `function` runs as it is written.
    This reads `instance_class` of numba's type for a named tuple, which numba does not document.
    """
    overload(function, jit_options={"forceinline": True}, strict=False)(
        lambda key, a, b: implementations[key.instance_class]
    )
