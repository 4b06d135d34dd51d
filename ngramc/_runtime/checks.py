"""Checks on the numbers that callers pass."""

import math
from contextlib import suppress
from numbers import Integral, Real

from .errors import Message, Option


def whole_number(name: str, value: object, least: int, most: int | None = None) -> int:
    """The value as an int, or a ValueError that says what is allowed."""
    if type(value) is int or (isinstance(value, Integral) and not isinstance(value, bool)):  # the first is quicker
        number = int(value)
        if least <= number and (most is None or number <= most):
            return number
    allowed = f"of {least} or more" if most is None else f"from {least} to {most}"
    raise ValueError(Message(Option(name), f" must be a whole number {allowed}, not {value!r}"))


def finite_number(name: str, value: object) -> float:
    with suppress(OverflowError):
        if isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value):
            return float(value)
    raise ValueError(Message(Option(name), f" must be a finite number, not {value!r}"))
