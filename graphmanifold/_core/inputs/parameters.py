"""Checks of parameters. Each error names the parameter, what it may be, and what it was."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np

from graphmanifold.errors import InputError


def check_integer(name: str, value: Any, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be an integer of at least {least}, not {value!r}.")
    return int(value)


def check_number(name: str, value: Any, least: float = 0.0, most: float = math.inf, *, strict: bool = False) -> float:
    """A finite number from `least` to `most`; with `strict`, above `least`."""
    number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan
    if not (math.isfinite(number) and least <= number <= most) or (strict and number == least):
        bounds = f"{'above' if strict else 'of at least'} {least:g}" + (f" and at most {most:g}" * (most < math.inf))
        raise InputError(f"{name} must be a finite number {bounds}, not {value!r}.")
    return number


def check_flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def check_choice(name: str, value: Any, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")
    return value


def check_n_jobs(value: Any) -> int | None:
    if value is not None and (isinstance(value, bool) or not isinstance(value, Integral) or value == 0):
        raise InputError(f"n_jobs must be None or an integer other than 0, not {value!r}.")
    return None if value is None else int(value)
