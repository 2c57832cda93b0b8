"""The examples run as a newcomer would run them."""

import runpy
from pathlib import Path

from matplotlib.image import imread

EXAMPLES = Path(__file__).parents[1] / "examples"


def test_the_quickstart_prints_a_graph_separates_the_digits_and_saves_a_picture(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(EXAMPLES / "quickstart.py"), run_name="__main__")
    printed = capsys.readouterr().out
    assert "NeighborhoodGraph(1,797 vertices" in printed
    assert [float(part.split()[0]) > 0.97 for part in printed.split("accuracy ")[1:]] == [True] * 3
    assert imread("quickstart.png")[..., :3].std(axis=2).mean() > 0.005  # there is colour in it
