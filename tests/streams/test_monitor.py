"""The monitor of the examples is killed, and resumes with the same picture."""

import os
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import graphmanifold as gm

MONITOR = str(Path(__file__).parents[2] / "examples" / "monitor.py")


def run(path, monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", [MONITOR, str(path), "--pause", "0"])
    runpy.run_path(MONITOR, run_name="__main__")
    return capsys.readouterr().out.splitlines(), gm.Embedder.open(path)


def test_a_killed_monitor_ends_as_one_that_ran_through(tmp_path, monkeypatch, capsys):
    all_lines, whole = run(tmp_path / "whole.db", monkeypatch, capsys)
    assert [line for line in all_lines if "ALARM" in line] == ["09:10 ALARM"]

    command = [sys.executable, MONITOR, str(tmp_path / "killed.db"), "--pause", "0.2"]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as process:
        first_lines = [process.stdout.readline().strip() for _ in range(3)]
        process.kill()
    assert first_lines == all_lines[:3]

    last_lines, resumed = run(tmp_path / "killed.db", monkeypatch, capsys)
    assert 0 < len(last_lines) <= len(all_lines) - 3 and last_lines == all_lines[-len(last_lines) :]
    assert np.array_equal(resumed.ids_, whole.ids_)
    np.testing.assert_allclose(resumed.embedding_, whole.embedding_, atol=1e-6)
    pd.testing.assert_frame_equal(resumed.graph_.properties, whole.graph_.properties)
