"""Kernels as plain Python, and the SIMD value in both of its forms."""

import os
import pickle
import subprocess
import sys

import numpy as np

import graphmanifold as gm
from graphmanifold._runtime.jit import kernel
from graphmanifold._runtime.simd import (
    WIDTH,
    aligned_empty,
    higher,
    if_less,
    load,
    lower,
    prefetch,
    splat,
    store,
    total,
)


@kernel
def _use_every_operation(numbers, out):
    prefetch(numbers, 10**9)
    a = load(numbers, 0)
    b = load(numbers, WIDTH)
    store(out, 0, (a + b) * a / (b - splat(2.0)))
    store(out, WIDTH, lower(a, b))
    store(out, 2 * WIDTH, higher(a, b))
    store(out, 3 * WIDTH, if_less(a, b, splat(1.0), b))
    store(out, 4 * WIDTH, splat(total(load(numbers, 3))))


def vector_results():
    numbers = np.random.default_rng(0).normal(size=(2, WIDTH)) * 10.0 ** np.arange(WIDTH)
    numbers[0, 0] = numbers[1, -1] = np.nan
    numbers[1, 1] = 2
    out = aligned_empty(5, WIDTH)
    _use_every_operation(numbers, out)
    return out


def graph_results():
    graph = gm.NeighborhoodGraph(gm.datasets.s_curve(60)[0], gm.KNN(6))
    return [*graph.edges(), graph.geodesics.matrix().round(9)]


def test_plain_python_gives_the_results_of_compiled_kernels():
    code = f"""
import inspect, pickle, runpy, sys
test = runpy.run_path({__file__!r})
assert inspect.isfunction(test["_use_every_operation"])
pickle.dump([test["vector_results"](), *test["graph_results"]()], sys.stdout.buffer)
"""
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    output = subprocess.check_output([sys.executable, "-W", "error::RuntimeWarning", "-c", code], env=environment)
    for plain, compiled in zip(pickle.loads(output), [vector_results(), *graph_results()], strict=True):
        np.testing.assert_array_equal(plain, compiled)


def test_an_aligned_array_starts_on_a_cache_line():
    assert all(aligned_empty(n, 3).ctypes.data % 64 == 0 for n in range(1, 20))
