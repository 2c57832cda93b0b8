"""Text that several docstrings share is written once, and pasted in where a line holds only ``$name``."""

import inspect
import re
import textwrap
from collections.abc import Callable
from typing import TypeVar

Documented = TypeVar("Documented")


def shared_docs(**fragments: str) -> Callable[[Documented], Documented]:
    """Decorate a class or a function, and replace each line ``$name`` of its docstring by that fragment."""

    def paste(line: re.Match[str]) -> str:
        return textwrap.indent(inspect.cleandoc(fragments[line["name"]]), line["indent"])

    def decorate(documented: Documented) -> Documented:
        if documented.__doc__ is not None:  # `python -OO` drops docstrings
            documented.__doc__ = re.sub(r"(?m)^(?P<indent> *)\$(?P<name>\w+)$", paste, documented.__doc__)
        return documented

    return decorate
