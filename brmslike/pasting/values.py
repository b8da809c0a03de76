"""What the expressions of a script stand for.

NULL is None, NA is NaN, a single number, text or logical is Python's own, and a longer vector is a tuple. A `bf()` is
a `Formula`, and what came in `objects` stays as it is.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from brmslike import limits
from brmslike.formula.formula import Formula
from brmslike.formula.syntax import Brackets, Call, Logical, Name, Node, Number, Text, format_number
from brmslike.priors.prior import Prior

NA = math.nan


@dataclass(frozen=True)
class RList:
    names: tuple[str, ...]  # empty text where an item has none
    items: tuple[Any, ...]

    @cached_property
    def size(self) -> int:
        return 1 + sum(map(size_of, self.items))

    @cached_property
    def depth(self) -> int:
        return 1 + max((item.depth for item in self.items if isinstance(item, RList)), default=0)


@dataclass(frozen=True)
class Language:
    """R code as a value: a formula, or what is in a quote()."""

    text: str


@dataclass(frozen=True)
class FamilyCall:
    text: str


@dataclass(frozen=True)
class PriorSet:
    priors: tuple[Prior, ...]


@dataclass(frozen=True)
class Addition:
    """What lf(), set_nl() and their like make: changes to the formulas of one response."""

    changes: tuple[Callable[[Formula], Formula], ...]
    resp: str
    size: int


def size_of(value: Any) -> int:
    """Roughly the values and characters that the script has put into it."""
    match value:
        case str():
            return 1 + len(value)
        case tuple():
            return sum(map(size_of, value))
        case RList() | Addition():
            return value.size
        case Language() | FamilyCall():
            return len(value.text)
        case PriorSet():
            return 1 + len(value.priors)
        case Formula():
            own = size_of((value.main, value.others, value.autocor, value.family, tuple(value.fixed)))
            return own + size_of(value.also)
    return 1


def is_na(value: Any) -> bool:
    return isinstance(value, float) and math.isnan(value)


def is_vector(value: Any) -> bool:
    return isinstance(value, bool | float | str | tuple)


def elements(node: Node, value: Any) -> tuple[Any, ...]:
    """Of a vector or NULL."""
    if isinstance(value, pd.Series | np.ndarray) and value.ndim == 1:
        require_short(node, len(value))
        value = from_python(value.tolist())
    if not (value is None or is_vector(value)):
        raise node.error("expected numbers or text here.")
    return () if value is None else value if isinstance(value, tuple) else (value,)


def vector(node: Node, items: list[Any]) -> Any:
    """As R has it, all of one type: text if any item is, or else numbers if any is."""
    require_short(node, len(items))
    if any(isinstance(item, str) for item in items):
        items = [item if is_na(item) else as_text(item) for item in items]
    elif not all(isinstance(item, bool) for item in items):
        items = list(map(float, items))
    return None if not items else items[0] if len(items) == 1 else tuple(items)


def require_short(node: Node, length: float) -> None:
    if length > limits.LISTED_VALUES:
        raise node.error(f"this is past the limit of {limits.LISTED_VALUES:,} values. Pass them in objects.")


def as_text(value: bool | float | str) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    return value if isinstance(value, str) else "NA" if is_na(value) else format_number(value)


def from_python(value: Any) -> Any:
    """One of `objects`, as the script sees it."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, int) and not isinstance(value, bool):
        return float(value)
    if isinstance(value, Prior):
        return PriorSet((value,))
    if not isinstance(value, list | tuple | range):
        return value
    items = tuple(map(from_python, value))
    if items and all(isinstance(item, PriorSet) for item in items):
        return PriorSet(tuple(prior for item in items for prior in item.priors))
    if all(isinstance(item, bool | float | str) for item in items):
        return items[0] if len(items) == 1 else items
    return RList(("",) * len(items), items)


def to_python(node: Node, value: Any) -> Any:
    """A list with names as a dict, and any other list or vector as a list."""
    if isinstance(value, tuple):
        return list(value)
    if not isinstance(value, RList):
        return value
    items = [to_python(node, item) for item in value.items]
    if not any(value.names):
        return items
    if not all(value.names) or len(set(value.names)) < len(value.names):
        raise node.error("each item of this list needs a name of its own.")
    return dict(zip(value.names, items, strict=True))


def as_node(at: Node, value: Any) -> Node | None:
    """The R code for a constant, or None for any other value."""
    if isinstance(value, pd.Series | np.ndarray) and value.ndim == 1:
        value = elements(at, value)
    match value:
        case bool():
            return Logical(value)
        case str():
            return Text(value)
        case float() if math.isnan(value):
            return Name("NA")
        case float():
            return Brackets(Number(value)) if value < 0 else Number(value)
        case tuple():
            return Call("c", tuple(as_node(at, item) or at for item in value), ("",) * len(value))
    return None


def is_table(value: Any) -> bool:
    return isinstance(value, Mapping) or hasattr(value, "columns")


def column_names(table: Any) -> list[str]:
    """Of a dict, or of a pandas, Polars or Arrow table."""
    names = table if isinstance(table, Mapping) else getattr(table, "column_names", getattr(table, "columns", ()))
    return list(map(str, names))
