import psutil
import pytest

from graphmanifold._runtime import memory
from graphmanifold.errors import TooLargeError


def test_the_limit_of_a_container_counts(tmp_path, monkeypatch):
    limit = tmp_path / "memory.max"
    monkeypatch.setattr(memory, "_limit_files", lambda: [limit])
    limit.write_text("max\n")
    assert memory.fits(10**8)
    limit.write_text(f"{psutil.Process().memory_info().rss + 10**7}\n")
    with pytest.raises(TooLargeError, match=r"A table would take 0\.10 GB.*Use less"):
        memory.require_memory(10**8, "A table", "Use less.")
