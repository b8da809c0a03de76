"""What an expression in a formula can evaluate to, beside plain arrays of numbers or booleans."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from brmslike.formula.syntax import format_number


@dataclass(frozen=True)
class Factor:
    codes: np.ndarray  # positions in `levels`; -1 where there is none
    levels: tuple[str, ...]
    ordered: bool = False
    coding: str = ""  # a kind of contrast, or "index"; empty for R's default
    doubt: str = ""  # why this text may not be meant as a factor

    @classmethod
    def of(cls, values: Any) -> "Factor":
        """The distinct values as levels: numbers by size, text in dictionary order."""
        codes, distinct = pd.factorize(values)
        items = list(distinct)
        is_text = any(not isinstance(item, Real | np.bool_) for item in items)
        order = sorted(items, key=lambda item: _dictionary_order(label_of(item)) if is_text else item)
        found = cls(codes, tuple(map(label_of, items)))
        return found.with_levels(list(dict.fromkeys(map(label_of, order))))

    def with_levels(self, levels: Sequence[str]) -> "Factor":
        """Recode on other levels; a value that is not among them gets -1."""
        position = {level: i for i, level in enumerate(levels)}
        recode = np.array([position.get(level, -1) for level in self.levels] + [-1])
        return replace(self, codes=recode[self.codes], levels=tuple(levels))

    def used_levels(self) -> list[str]:
        counts = np.bincount(self.codes + 1, minlength=len(self.levels) + 1)[1:]
        return [level for level, count in zip(self.levels, counts, strict=True) if count]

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
    if isinstance(value, bool | np.bool_):
        return str(bool(value)).upper()
    if isinstance(value, Integral) or not isinstance(value, Real):
        return str(value)
    number = float(value)
    return str(int(number)) if abs(number) < 2**53 and number.is_integer() else format_number(number)


def _dictionary_order(text: str) -> tuple[list[tuple[bool, str]], str]:
    """As R sorts in an English locale: punctuation first, and accents and case only to break ties."""
    letters = (c for c in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(c))
    return [(c.isalnum(), c) for c in letters], text.swapcase()
