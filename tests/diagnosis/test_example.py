import re
import runpy
from pathlib import Path

from matplotlib.image import imread


def test_the_example_goes_from_a_bad_embedding_to_a_good_one(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "diagnosis.py"), run_name="__main__")
    printed = capsys.readouterr().out
    before, after = map(float, re.findall(r"R\^2 = (\S+)", printed))
    assert "PROBLEM  Short circuits" in printed
    assert before < 0.5
    assert after > 0.95
    assert imread("diagnosis.png")[..., :3].std(axis=2).mean() > 0.005  # there is colour in it
