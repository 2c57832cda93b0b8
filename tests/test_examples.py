"""The examples run as a newcomer would run them."""

import runpy
from pathlib import Path

from matplotlib.image import imread

EXAMPLES = Path(__file__).parents[1] / "examples"


def test_the_quickstart_prints_a_graph_unrolls_the_roll_and_saves_a_picture(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(EXAMPLES / "quickstart.py"), run_name="__main__")
    printed = capsys.readouterr().out
    assert "NeighborhoodGraph(1,797 vertices" in printed
    assert float(printed.split("R^2 = ")[1].split()[0]) > 0.99
    assert imread("quickstart.png")[..., :3].std(axis=2).mean() > 0.005  # there is colour in it
