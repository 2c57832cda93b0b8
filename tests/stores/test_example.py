import runpy
from pathlib import Path

from tests.stores.probes import read


def test_the_example_stores_reopens_extends_and_queries(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "database.py"), run_name="__main__")
    graph, printed = read("digits.db"), capsys.readouterr().out
    assert graph.properties.shape == (1797, 3)
    digit, neighbour, count = map(int, printed.splitlines()[-5].split())
    digits, arcs = graph.properties["digit"].to_numpy(), graph.neighborhoods().tocoo()
    assert count == ((digits[arcs.row] == digit) & (digits[arcs.col] == neighbour)).sum() > 0
