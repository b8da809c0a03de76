"""What an expression in a formula can evaluate to, beside plain arrays of numbers or booleans."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, replace
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from brmslike.formula.syntax import Node, format_number

EXACT_FLOATS = 2**53  # from here on, floats skip whole numbers
_PUNCTUATION = " _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$"  # in the order of R's English locales
_BEFORE_DIGITS = str.maketrans({mark: chr(rank) for rank, mark in enumerate(_PUNCTUATION)})
_OTHER_SYMBOL = re.compile(r"[^\w\x00-\x7f]")
_BASE_LETTERS = str.maketrans({"ø": "o", "đ": "d", "ł": "l", "æ": "ae", "œ": "oe"})  # which Unicode does not decompose


@dataclass(frozen=True)
class Factor:
    codes: np.ndarray  # positions in `levels`; -1 where there is none
    levels: tuple[str, ...]
    ordered: bool = False
    coding: str = ""  # a kind of contrast, or "index"; empty for R's default
    doubt: str = ""  # why this text may not be meant as a factor
    unseen: str = ""  # says which of its levels the training rows lacked
    computed: bool = False  # the levels are results of arithmetic

    @classmethod
    def of(cls, values: Any) -> "Factor":
        """The distinct values as levels: numbers by size, text in dictionary order."""
        codes, distinct = pd.factorize(values)
        items = distinct.tolist()
        labels = list(map(label_of, items))
        if all(isinstance(item, Real | Decimal | np.bool_) for item in items):
            in_order = [labels[i] for i in sorted(range(len(items)), key=items.__getitem__)]
        else:
            in_order = sorted(sorted(labels, key=str.swapcase), key=_dictionary_key)
        return cls(codes, tuple(labels)).with_levels(in_order)

    def with_levels(self, levels: Iterable[str]) -> "Factor":
        """Recode on other levels, with repeats merged; a value that is not among them gets -1."""
        levels = tuple(dict.fromkeys(levels))
        if levels == self.levels:
            return self
        position = {level: i for i, level in enumerate(levels)}
        recode = np.array([position.get(level, -1) for level in self.levels] + [-1])
        return replace(self, codes=recode[self.codes], levels=levels)

    def used_levels(self) -> list[str]:
        counts = np.bincount(self.codes + 1, minlength=len(self.levels) + 1)[1:]
        return [level for level, count in zip(self.levels, counts, strict=True) if count]

    def level_names(self) -> list[str]:
        """The levels as coefficients are named after them: R writes a computed 100000 as 1e+05."""
        return [format_number(float(level)) for level in self.levels] if self.computed else list(self.levels)

    def labels(self) -> np.ndarray:
        return np.array([*self.levels, None], dtype=object)[self.codes]


@dataclass(frozen=True)
class Matrix:
    """Several columns from one call, such as poly(x, 2). They are named 1, 2, ..."""

    values: np.ndarray


@dataclass(frozen=True)
class Vector:
    """Constants listed by c(). Never recycled over rows."""

    items: tuple[float | str | bool, ...]


type Value = np.ndarray | Factor | Matrix | Vector | str  # a 0-d array is a single number


def label_of(value: object) -> str:
    """A level's text, the same for 2, 2.0 and "2"."""
    if isinstance(value, str):
        return str(value)
    if isinstance(value, bool | np.bool_):
        return str(bool(value)).upper()
    if isinstance(value, Decimal):
        return str(int(value)) if value.is_finite() and value == value.to_integral_value() else label_of(float(value))
    if isinstance(value, Integral) or not isinstance(value, Real):
        return str(value)
    number = float(value)
    return str(int(number)) if abs(number) < EXACT_FLOATS and number.is_integer() else format_number(number)


def _dictionary_key(text: str) -> str:
    """As R sorts in an English locale: punctuation first, and accents and case only to break ties."""
    key = text.casefold()
    if not key.isascii():
        letters = "".join(c for c in unicodedata.normalize("NFKD", key) if not unicodedata.combining(c))
        key = _OTHER_SYMBOL.sub(r"~\g<0>", letters.translate(_BASE_LETTERS))
    return key.translate(_BEFORE_DIGITS)


def is_boolean(value: Value) -> bool:
    return isinstance(value, np.ndarray) and value.dtype == bool


def as_floats(node: Node, value: Value) -> np.ndarray:
    """A single float or one for each row. `node` is blamed for anything else."""
    match value:
        case np.ndarray():
            return value.astype(float, copy=False)
        case Matrix() if value.values.shape[1] == 1:
            return value.values[:, 0]
        case Factor() if value.doubt:
            raise node.error(value.doubt)
    kind = {Factor: "a factor or text", Matrix: "several columns", Vector: "a list", str: "text"}[type(value)]
    raise node.error(f"expected numbers here, not {kind}.")
