"""Draw the manual's pictures again, by running the code of its pages: ``python docs/make_pictures.py [page ...]``.

A page's picture is the file that its code saves under the name by which the page links to it.
"""

import contextlib
import re
import sys
import tempfile
from pathlib import Path

import matplotlib
from PIL import Image

DOCS = Path(__file__).resolve().parent


def draw(page: Path) -> None:
    text = page.read_text("utf-8")
    code = "\n".join(re.findall(r"(?ms)^```python\n(.*?)^```", text))
    names = [name for name in re.findall(r"images/([\w-]+\.png)", text) if name in code]
    if not names:
        return
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        exec(compile(code, page, "exec"), {"__name__": "__main__"})
        for name in names:
            Image.open(name).convert("RGB").quantize(128).save(DOCS / "images" / name, optimize=True)


if __name__ == "__main__":
    matplotlib.use("agg")
    for page in [Path(name).resolve() for name in sys.argv[1:]] or [DOCS.parent / "README.md", *DOCS.glob("*.md")]:
        draw(page)
