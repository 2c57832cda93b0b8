import io
import sys
import types

import pytest

from graphmanifold._runtime import progress
from graphmanifold._runtime.threads import run_each


class Terminal(io.StringIO):
    def isatty(self):
        return True


def output(monkeypatch, stream, delay=0, title="Counting"):
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setattr(progress, "DELAY", delay)
    assert run_each(abs, range(5), title) == list(range(5))
    return stream.getvalue()


def test_long_work_shows_a_bar_in_a_terminal_and_clears_it(monkeypatch):
    text = output(monkeypatch, Terminal())
    assert "Counting" in text and "1/5" in text
    assert text.endswith(" \r")


def test_long_work_shows_a_bar_in_a_notebook(monkeypatch):
    monkeypatch.setitem(sys.modules, "ipykernel", types.ModuleType("ipykernel"))
    assert "Counting" in output(monkeypatch, io.StringIO())


@pytest.mark.parametrize("stream, delay, title", [(io.StringIO, 0, "a"), (Terminal, 999, "a"), (Terminal, 0, None)])
def test_no_bar_in_a_log_or_for_short_or_untitled_work(monkeypatch, stream, delay, title):
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    assert output(monkeypatch, stream(), delay, title) == ""
