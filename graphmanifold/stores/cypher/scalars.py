"""The forms of text, decimals and durations that properties and parameters share, so that equal values are equal."""

import re
from collections.abc import Iterable
from decimal import Decimal
from typing import Any

INT64_RANGE = range(-(2**63), 2**63)
MAX_DECIMAL_DIGITS = 38
_USUAL_DECIMAL_DIGITS = 18
"""A decimal gets at least so many digits: sums then have room, and a product of two still fits."""
_MICROSECONDS_PER_DAY = 86_400_000_000
_SURROGATE = re.compile("[\ud800-\udfff]")


def as_text(value: Any) -> str:
    """Return a value as text. Half of a surrogate pair, as in an undecodable file name, is replaced."""
    text = value if isinstance(value, str) else str(value)
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def decimal_type(values: Iterable[Decimal]) -> str | None:
    """Return the type that holds some decimals exactly, or None if there is none."""
    whole_digits = 1
    scale = 0
    for value in values:
        if not value.is_finite():
            return None
        whole_digits = max(whole_digits, value.adjusted() + 1)
        scale = max(scale, -int(value.as_tuple().exponent))
    digits = whole_digits + scale
    if digits > MAX_DECIMAL_DIGITS:
        return None
    precision = _USUAL_DECIMAL_DIGITS if digits <= _USUAL_DECIMAL_DIGITS else MAX_DECIMAL_DIGITS
    return f"DECIMAL({precision}, {scale})"


def interval_expression(microseconds: str) -> str:
    """Return the INTERVAL of an expression in microseconds, as whole days and a rest of the same sign.

    Ladybug compares intervals field by field, so 24 hours differ from one day. This is the form of the difference of
    two timestamps.
    """
    days = f"to_days({microseconds} / {_MICROSECONDS_PER_DAY})"
    rest = f"to_microseconds({microseconds} % {_MICROSECONDS_PER_DAY})"
    return f"({days} + {rest})"
