"""The LLVM instructions behind `simd`, which says what each operation means.

Each function is the definition of a numba intrinsic. It takes the typing context and the types of its arguments, and
returns a signature with a function that emits the code, or None if it does not take those types.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model

WIDTH = 8
"""The lanes of a vector. Eight float64 values fill one cache line."""

_LLVM_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)
_LLVM_INT32 = ir.IntType(32)
_LLVM_BYTE_POINTER = ir.IntType(8).as_pointer()
_ALIGNMENT = 8  # bytes: a vector may start at any item


class _VectorType(types.Type):
    """numba's type for a vector."""

    def __init__(self) -> None:
        super().__init__(name="float64x8")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    """Tells numba that a vector is one LLVM value."""

    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _LLVM_VECTOR)


_VECTOR = _VectorType()


def _on_values(signature: Any, emit: Callable[..., Any]) -> Any:
    """The definition of an operation that touches no memory. It calls ``emit(builder, *arguments)``."""
    return signature, lambda context, builder, signature, arguments: emit(builder, *arguments)


def _item_pointer(context: Any, builder: Any, signature: Any, arguments: Any, pointer_type: Any) -> Any:
    """The address of an item, where the first two arguments are an array and a position."""
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.bitcast(builder.gep(array.data, [arguments[1]]), pointer_type)


def _shuffle(builder: Any, vector: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_LLVM_INT32, WIDTH)(lanes))


def _select_if_less(builder: Any, a: Any, b: Any, x: Any, y: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), x, y)


def _holds_vectors(array: Any) -> bool:
    return array.dtype == types.float64 and array.layout == "C"


def load(typing: Any, array: Any, position: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = _item_pointer(context, builder, signature, arguments, _LLVM_VECTOR.as_pointer())
        return builder.load(pointer, align=_ALIGNMENT)

    if not _holds_vectors(array):
        return None
    return _VECTOR(array, types.intp), emit


def store(typing: Any, array: Any, position: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer = _item_pointer(context, builder, signature, arguments, _LLVM_VECTOR.as_pointer())
        builder.store(arguments[2], pointer, align=_ALIGNMENT)

    if not (_holds_vectors(array) and array.mutable):
        return None
    return types.void(array, types.intp, _VECTOR), emit


def prefetch(typing: Any, array: Any, position: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer = _item_pointer(context, builder, signature, arguments, _LLVM_BYTE_POINTER)
        function_type = ir.FunctionType(ir.VoidType(), [_LLVM_BYTE_POINTER, _LLVM_INT32, _LLVM_INT32, _LLVM_INT32])
        function = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=function_type)
        for_reading = _LLVM_INT32(0)
        into_all_levels = _LLVM_INT32(3)
        as_data = _LLVM_INT32(1)
        builder.call(function, [pointer, for_reading, into_all_levels, as_data])

    return types.void(array, types.intp), emit


def splat(typing: Any, number: Any) -> Any:
    def emit(builder: Any, number: Any) -> Any:
        in_first_lane = builder.insert_element(_LLVM_VECTOR(ir.Undefined), number, _LLVM_INT32(0))
        return _shuffle(builder, in_first_lane, [0] * WIDTH)

    return _on_values(_VECTOR(types.float64), emit)


def if_less(typing: Any, a: Any, b: Any, x: Any, y: Any) -> Any:
    return _on_values(_VECTOR(a, b, x, y), _select_if_less)


def lower(typing: Any, a: Any, b: Any) -> Any:
    return _on_values(_VECTOR(a, b), lambda builder, a, b: _select_if_less(builder, a, b, a, b))


def higher(typing: Any, a: Any, b: Any) -> Any:
    return _on_values(_VECTOR(a, b), lambda builder, a, b: _select_if_less(builder, b, a, a, b))


def total(typing: Any, vector: Any) -> Any:
    def emit(builder: Any, vector: Any) -> Any:
        for half in 4, 2, 1:
            swapped_halves = _shuffle(builder, vector, [lane ^ half for lane in range(WIDTH)])
            vector = builder.fadd(vector, swapped_halves)
        return builder.extract_element(vector, _LLVM_INT32(0))

    return _on_values(types.float64(vector), emit)


def _define_operator(operation: Any, instruction: str) -> None:
    """Make a Python operator on two vectors compile to one LLVM instruction."""

    def definition(typing: Any, a: Any, b: Any) -> Any:
        return _on_values(_VECTOR(a, b), lambda builder, a, b: getattr(builder, instruction)(a, b))

    compute: Any = intrinsic(definition)

    @overload(operation, jit_options={"forceinline": True})
    def implement(a, b):  # type: ignore[no-untyped-def]  # numba wants the same annotations as the lambda's
        if a == b == _VECTOR:
            return lambda a, b: compute(a, b)
        return None


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")
