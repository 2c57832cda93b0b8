"""The animation of a skewed stream."""

import re
import runpy
from pathlib import Path

from PIL import Image


def test_the_nearest_neighbours_fall_apart_and_the_spanning_trees_hold(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.argv", ["skewed_stream.py", "--frames", "3"])
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "skewed_stream.py"), run_name="__main__")
    nearest, trees = re.findall(r"(\d+) piece\(s\), R² = (\S+)", capsys.readouterr().out)[-2:]
    assert int(nearest[0]) > 1 and float(nearest[1]) < 0.5
    assert int(trees[0]) == 1 and float(trees[1]) > 0.9
    with Image.open("skewed_stream.gif") as picture:
        assert picture.n_frames == 3
