"""Draw the pictures of docs/images again: ``python docs/make_pictures.py [page or example ...]``.

A picture is the file that the code of a page, or an example, saves under the name by which the manual links to it.
Drawing all of them needs the extras ``cypher`` and ``heavy``.
"""

import contextlib
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image

DOCS = Path(__file__).resolve().parent
EXAMPLES = [DOCS.parent / "examples" / name for name in ("quickstart.py", "choosing.py")]
N_COLORS = 256
"""A palette keeps the files small."""


def draw(source: Path) -> None:
    """Run an example, or the code of a page, and keep the pictures that it saves."""
    code = source.read_text("utf-8")
    if source.suffix == ".md":
        code = "\n".join(re.findall(r"(?ms)^```python\n(.*?)^```", code))
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        subprocess.run([sys.executable, "-c", code], check=True)
        for saved in Path().glob("*.png"):
            picture = Image.open(saved).convert("RGB").quantize(N_COLORS, Image.Quantize.FASTOCTREE)
            picture.save(DOCS / "images" / saved.name, optimize=True)


if __name__ == "__main__":
    for source in [Path(name) for name in sys.argv[1:]] or [*DOCS.glob("tutorial-*.md"), *EXAMPLES]:
        draw(source)
