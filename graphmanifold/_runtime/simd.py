"""A value of 8 float64 lanes, for kernels whose loops are too short for the compiler to vectorise well.

It has +, −, * and /, and each lane is rounded exactly as a scalar would be. LLVM splits it to suit the processor.
Places count float64 items from the start of a C-contiguous array of any shape, and are not checked.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, overload, register_model

WIDTH = 8
intrinsic: Any = extending.intrinsic  # callers leave out the first parameter, which a type checker cannot know
_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)


def aligned_empty(*shape: int) -> np.ndarray:
    """An array in which no vector at a multiple of `WIDTH` straddles two cache lines."""
    room = np.empty(math.prod(shape) + WIDTH)
    start = -room.ctypes.data // 8 % WIDTH
    return room[start : start + math.prod(shape)].reshape(shape)


class _Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__(name="float64x8")


@register_model(_Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


_LANES = _Lanes()


def _operation(result: Any, code: Callable[..., Any]) -> Any:
    """The typing and the code of an operation on values alone."""
    return result, lambda context, builder, signature, arguments: code(builder, *arguments)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), _VECTOR.as_pointer())


def _shuffled(builder: Any, vector: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(ir.IntType(32), WIDTH)(lanes))


def _if_less(builder: Any, a: Any, b: Any, x: Any, y: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), x, y)


@intrinsic
def load(_: Any, array: Any, place: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=8)

    return (_LANES(array, types.intp), generate) if (array.dtype, array.layout) == (types.float64, "C") else None


@intrinsic
def store(_: Any, array: Any, place: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=8)

    is_fit = (array.dtype, array.layout, array.mutable) == (types.float64, "C", True)
    return (types.void(array, types.intp, _LANES), generate) if is_fit else None


@intrinsic
def prefetch(_: Any, array: Any, place: Any) -> Any:
    """Start to bring an item of any type into the cache. A place out of range is harmless."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = builder.bitcast(_address(context, builder, signature, arguments), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, *map(cgutils.int32_t, (0, 3, 1))])  # for reading, into all levels, as data

    return types.void(array, types.intp), generate


@intrinsic
def splat(_: Any, x: Any) -> Any:
    """The same number in every lane."""

    def code(builder: Any, x: Any) -> Any:
        return _shuffled(builder, builder.insert_element(_VECTOR(ir.Undefined), x, cgutils.int32_t(0)), [0] * WIDTH)

    return _operation(_LANES(types.float64), code)


@intrinsic
def if_less(_: Any, a: Any, b: Any, x: Any, y: Any) -> Any:
    """x in the lanes where a < b, and y in the others."""
    return _operation(_LANES(a, b, x, y), _if_less)


@intrinsic
def lower(_: Any, a: Any, b: Any) -> Any:
    """b where either is NaN."""
    return _operation(_LANES(a, b), lambda builder, a, b: _if_less(builder, a, b, a, b))


@intrinsic
def higher(_: Any, a: Any, b: Any) -> Any:
    return _operation(_LANES(a, b), lambda builder, a, b: _if_less(builder, b, a, a, b))


@intrinsic
def total(_: Any, a: Any) -> Any:
    """The sum of the lanes, always in the same order."""

    def code(builder: Any, a: Any) -> Any:
        for step in 4, 2, 1:
            a = builder.fadd(a, _shuffled(builder, a, [lane ^ step for lane in range(WIDTH)]))
        return builder.extract_element(a, cgutils.int32_t(0))

    return _operation(types.float64(a), code)


def _define(operation: Any, instruction: str) -> None:
    @intrinsic
    def compute(_: Any, a: Any, b: Any) -> Any:
        return _operation(_LANES(a, b), lambda builder, a, b: getattr(builder, instruction)(a, b))

    @overload(operation, jit_options={"forceinline": True})
    def _(a, b):  # type: ignore[no-untyped-def]  # numba wants the same annotations as the lambda's
        return (lambda a, b: compute(a, b)) if a == b == _LANES else None


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
