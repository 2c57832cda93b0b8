"""Warnings that point at the user's line, however many of our frames and scikit-learn's lie between."""

import inspect
import warnings
from types import FrameType

_SKIPPED_PACKAGES = ("graphmanifold", "sklearn")


def warn(message: str, category: type[Warning]) -> None:
    """Issue a warning from the nearest frame of the user's code."""
    frame = inspect.currentframe()
    level = 1
    while frame is not None and _package_of(frame) in _SKIPPED_PACKAGES:
        frame = frame.f_back
        level += 1
    warnings.warn(message, category, stacklevel=level)


def _package_of(frame: FrameType) -> str:
    module_name = frame.f_globals.get("__name__", "")
    return module_name.partition(".")[0]
