import gc
import mmap
import sys

import numpy as np
import pytest

from graphmanifold._runtime import memory
from graphmanifold.errors import TooLargeError

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="control groups are Linux's")


@pytest.fixture
def leave_room(tmp_path, monkeypatch):
    """Sets a container's limit so that some bytes are left."""
    limit = tmp_path / "memory.max"
    monkeypatch.setattr(memory, "_limit_files", lambda: [limit])
    limit.write_text("max\n")

    def leave(size):
        status = dict(line.split(":") for line in memory._OWN_STATUS.read_text().splitlines())
        used = sum(1024 * int(status[name].split()[0]) for name in ("RssAnon", "RssShmem"))
        limit.write_text(f"{used + size}\n")

    return leave


def test_the_limit_of_a_container_counts(leave_room):
    assert memory.fits(10**8)
    leave_room(10**7)
    with pytest.raises(TooLargeError, match=r"A table would take 0\.10 GB.*Use less"):
        memory.require_memory(10**8, "A table", "Use less.")


def test_the_pages_of_a_memory_map_are_free_and_those_of_an_array_are_not(leave_room):
    gc.collect()  # so that nothing is freed between the measurements
    leave_room(10**8)
    mapped = [np.memmap(np._core._multiarray_umath.__file__, mode="r") for _ in range(20)]
    assert sum(len(pages) for pages in mapped) > 5 * 10**7
    assert all(pages[::4096].any() for pages in mapped)
    assert memory.fits(8 * 10**7)
    array = np.frombuffer(mmap.mmap(-1, 5 * 10**7), np.uint8)  # new pages: the allocator could reuse resident ones
    array[:] = 1
    assert not memory.fits(8 * 10**7)


@pytest.mark.parametrize(
    ("line", "file"), [("0::/a/b", "a/memory.max"), ("4:memory:/a/b", "memory/a/memory.limit_in_bytes")]
)
def test_the_limit_of_a_group_above_ours_is_found(tmp_path, monkeypatch, line, file):
    (tmp_path / "groups").write_text(f"3:cpu:/a\n{line}\n")
    (tmp_path / file).parent.mkdir(parents=True)
    (tmp_path / file).write_text("1000\n")
    monkeypatch.setattr(memory, "_OWN_CONTROL_GROUPS", tmp_path / "groups")
    monkeypatch.setattr(memory, "_CONTROL_GROUP_ROOT", tmp_path)
    assert memory.available_bytes() == 0
