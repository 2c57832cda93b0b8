"""Checks of parameters. Each error names the parameter, what it may be, and what it was."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np

from graphmanifold.errors import InputError


def check_integer(name: str, value: Any, least: int = 1) -> int:
    """An integer of at least `least`."""
    if not _is_integer(value) or value < least:
        raise InputError(f"{name} must be an integer of at least {least}, not {value!r}.")
    return int(value)


def check_number(name: str, value: Any, least: float = 0.0, most: float = math.inf, *, strict: bool = False) -> float:
    """A finite number from `least` to `most`; with `strict`, above `least`."""
    if isinstance(value, Real) and not isinstance(value, bool):
        number = float(value)
        is_high_enough = number > least if strict else number >= least
        if math.isfinite(number) and is_high_enough and number <= most:
            return number
    bounds = f"above {least:g}" if strict else f"of at least {least:g}"
    if most < math.inf:
        bounds += f" and at most {most:g}"
    raise InputError(f"{name} must be a finite number {bounds}, not {value!r}.")


def check_flag(name: str, value: Any) -> bool:
    """True or False, and nothing else that has a truth value."""
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def check_choice(name: str, value: Any, choices: Collection[str]) -> str:
    """One of some names."""
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")
    return value


def check_n_jobs(value: Any) -> int | None:
    """None, or a number of threads as scikit-learn counts them, where −1 is all cores."""
    if value is None:
        return None
    if not _is_integer(value) or value == 0:
        raise InputError(f"n_jobs must be None or an integer other than 0, not {value!r}.")
    return int(value)


def _is_integer(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)
