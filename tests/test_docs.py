"""The README and the pages under docs/ are true to the code."""

import re
from operator import attrgetter
from pathlib import Path

import pytest

import graphmanifold as gm

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
HEAVY = re.compile(r"^(?:import|from) (?:anndata|scanpy|umap)\b", re.MULTILINE)


def runs():
    """Each page without the blocks that import a heavy peer; and one that has such blocks, whole, under the marker.

    A page whose first block imports such a peer depends on it throughout, and runs only under the marker.
    """
    for page in PAGES:
        blocks = BLOCK.findall(page.read_text("utf-8"))
        if blocks and not HEAVY.search(blocks[0]):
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


def entries(name):
    """What the toctrees or the autosummary tables of a reStructuredText page list."""
    return re.findall(r"^   ([\w.-]+)$", (DOCS / name).read_text("utf-8"), re.MULTILINE)


def test_the_site_lists_every_page_once():
    assert sorted(entries("index.rst")) == sorted(["reference", *(page.stem for page in PAGES[1:])])


def test_the_reference_lists_every_public_name():
    listed = [attrgetter(name)(gm) for name in entries("reference.rst")]
    modules = [gm.datasets, gm.embedding, gm.plot, gm.stores]
    assert ".. automodule:: graphmanifold.errors" in (DOCS / "reference.rst").read_text("utf-8")
    covered = [*listed, *modules, gm.errors]
    missing = [name for module in [gm, *modules] for name in module.__all__ if getattr(module, name) not in covered]
    assert missing == []


def test_every_picture_is_shown():
    shown = {name for page in PAGES for name in re.findall(r"images/([\w-]+\.png)", page.read_text("utf-8"))}
    assert {picture.name for picture in (DOCS / "images").iterdir()} == shown
