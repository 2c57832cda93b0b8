import heapq
import importlib
import sys

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from graphmanifold._runtime import heap, jit

HEAD = "from graphmanifold._runtime.jit import kernel\n"


def test_a_cached_kernel_follows_an_edit_of_its_callee_in_another_file(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (tmp_path / "caller.py").write_text(HEAD + "from callee import inner\n@kernel\ndef outer(): return inner()\n")

    def run(value):
        """The result and the cache hits, with nothing left in memory, as in a new process."""
        (tmp_path / "callee.py").write_text(HEAD + f"@kernel\ndef inner(): return {value}\n")
        jit._file_digest.cache_clear()
        importlib.invalidate_caches()
        outer = importlib.import_module("caller").outer
        result = outer(), sum(outer.stats.cache_hits.values())
        del sys.modules["caller"], sys.modules["callee"]
        return result

    assert [run(1), run(1), run(2)] == [(1, 0), (1, 1), (2, 0)]


@given(st.lists(st.none() | st.tuples(st.integers(0, 5).map(float), st.integers(0, 9)), max_size=60))
def test_the_heap_against_heapq(steps):
    keys, items, size, expected = np.empty(61), np.empty(61, np.int64), 0, []
    for entry in steps + [None] * len(steps):
        if entry:
            size = heap.push(keys, items, size, *entry)
            heapq.heappush(expected, entry)
        elif size:
            assert (keys[0], items[0]) == heapq.heappop(expected)
            size = heap.pop(keys, items, size)
    assert not expected
