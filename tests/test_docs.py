"""The README and the pages under docs/ are true to the code."""

import re
from pathlib import Path

import pytest

import graphmanifold as gm

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
HEAVY = re.compile(r"^(?:import|from) (?:anndata|scanpy|umap)\b", re.MULTILINE)


def runs():
    """Each page without the blocks that import a heavy peer; and one that has such blocks, whole, under the marker."""
    for page in PAGES:
        if blocks := BLOCK.findall(page.read_text("utf-8")):
            yield pytest.param(page, False, id=page.name)
        if any(map(HEAVY.search, blocks)):
            yield pytest.param(page, True, id=f"{page.name}, whole", marks=pytest.mark.heavy)


@pytest.mark.parametrize(("page", "is_whole"), list(runs()))
def test_the_code_of_a_page_runs_from_top_to_bottom(page, is_whole, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, names = page.read_text("utf-8"), {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        if HEAVY.search(block[1]) and not is_whole:
            continue
        lines_before = "\n" * text.count("\n", 0, block.start(1))  # so that a traceback shows the page's own line
        exec(compile(lines_before + block[1], page, "exec"), names)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_no_block_escapes_the_tests(page):
    text = page.read_text("utf-8")
    assert set(re.findall(r"^```(.*)", text, re.MULTILINE)[::2]) <= {"python", "sh", "text"}
    for target in re.findall(r"\]\(([^):#]+)[#)]", BLOCK.sub("", text)):
        assert (page.parent / target).exists(), target


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_the_reference_lists_every_public_name():
    members = [name for name in dir(gm.NeighborhoodGraph) if not name.startswith("_")]
    listed = set(re.findall(r"`(\w+)`", (ROOT / "docs" / "api.md").read_text("utf-8")))
    assert {*gm.__all__, *gm.plot.__all__, *members} - listed == set()
