"""Distances from many sources at once. Each vertex holds one distance for each source, side by side, as SIMD lanes."""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from scipy import sparse

from graphmanifold.runtime.jit import index, kernel

LANES = 32


class Adjacency(NamedTuple):
    offsets: np.ndarray
    targets: np.ndarray
    lengths: np.ndarray


def adjacency(matrix: sparse.csr_array) -> Adjacency:
    return Adjacency(
        matrix.indptr.astype(np.int64), np.require(matrix.indices, np.int32, "W"), np.require(matrix.data, None, "W")
    )


def empty_lanes(n: int) -> np.ndarray:
    """Room for n vertices, aligned so that no vector straddles two cache lines."""
    room = np.empty(n * LANES + 8)
    start = -room.ctypes.data % 64 // 8
    return room[start : start + n * LANES].reshape(n, LANES)


@intrinsic
def _relax(context: Any, mine: Any, theirs: Any, length: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector = ir.VectorType(ir.DoubleType(), LANES)
        mine, theirs = (
            builder.bitcast(context.make_array(kind)(context, builder, array).data, vector.as_pointer())
            for kind, array in zip(signature.args[:2], arguments[:2], strict=True)
        )
        step = vector(ir.Undefined)
        for lane in range(LANES):
            step = builder.insert_element(step, arguments[2], ir.IntType(32)(lane))
        old, through = builder.load(mine, align=8), builder.fadd(builder.load(theirs, align=8), step)
        builder.store(builder.select(builder.fcmp_ordered("<", through, old), through, old), mine, align=8)

    return types.void(mine, theirs, types.float64), generate


@kernel(inline=True)
def relax(mine: np.ndarray, theirs: np.ndarray, length: float) -> None:
    """``mine[:] = minimum(mine, theirs + length)``, as one vector. As a loop it is too short to vectorise well."""
    _relax(mine, theirs, length)  # type: ignore[call-arg]  # numba supplies the context


@kernel
def write_rows(lanes: np.ndarray, places: np.ndarray, rows: np.ndarray, table: np.ndarray) -> None:
    """Lane i becomes row `rows[i]` of the table. Vertex v is at `places[v]`."""
    for start in range(0, len(places), 64):
        block = places[start : start + 64]
        for lane, row in enumerate(rows):
            out = table[row, start:]
            for i in range(len(block)):
                out[i] = lanes[index(block[i]), lane]
