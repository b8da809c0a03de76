"""Checks of plain arguments, shared by every part of the package."""

import math
from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any

from brmslike.errors import BrmslikeError, suggestion


def whole_number(name: str, value: Any, least: int = 1, most: float = math.inf) -> int:
    """`value` as an int. Whole floats pass, as a formula's numbers and R's are floats."""
    is_whole = isinstance(value, Integral) or (isinstance(value, Real) and float(value).is_integer())
    if isinstance(value, bool) or not is_whole or not least <= value <= most:
        allowed = f"of at least {least}" if most == math.inf else f"from {least} to {most}"
        shown = f"{value:.15g}" if isinstance(value, float) else repr(value)
        raise BrmslikeError(f"{name} must be a whole number {allowed}, not {shown}.")
    return int(value)


def one_of(name: str, value: object, choices: Iterable[str]) -> None:
    choices = list(choices)
    if not isinstance(value, str) or value not in choices:
        raise BrmslikeError(f"{name}={value!r} is not supported.{suggestion(value, choices)}")
