"""The words on a figure."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from brmslike.errors import BrmslikeError

type LabelMap = Mapping[Any, str] | None

_BUILT_IN = {
    ".epred": "Expected value",
    ".linpred": "Linear predictor",
    ".prediction": "Predicted value",
    ".slope": "Slope",
    ".value": "Value",
    ".row": "Row",
    ".category": "Category",
    ".model": "",
    ".variable": "",
}


def literal(text: object) -> str:
    """Text that Matplotlib will not take for mathematics."""
    return str(text).replace("$", r"\$")


def percent(width: float) -> str:
    return f"{100 * width:g}%"


class Labels:
    """Names as they are shown: the caller's wording, else the fit's, else the name itself."""

    def __init__(self, given: LabelMap, readable: Mapping[str, str] | None = None) -> None:
        if not isinstance(given, Mapping | None):
            raise BrmslikeError("labels must be a dict from names to text, such as {'x': 'Age (years)'}.")
        self._given = dict(given or {})
        self._readable = {**_BUILT_IN, **(readable or {})}

    def __call__(self, name: Any) -> str:
        if name is None:
            return ""
        readable = self._readable.get(name, name)
        return literal(self._given.get(name, self._given.get(readable, readable)))

    def level(self, column: str | None, level: Any) -> str:
        if column == ".variable":
            return self(level)
        renamed = self._renamed(column, level)
        return literal(_short(level) if renamed is None else renamed)

    def heading(self, column: str | None, level: Any) -> str:
        """A level above its panel, where a bare number would say nothing."""
        text = self.level(column, level)
        bare = isinstance(level, Real | np.bool_) and self._renamed(column, level) is None
        return f"{self(column)} = {text}" if bare and self(column) else text

    def event(self, column: str, sign: str, level: Any) -> str:
        """A level of our own making, such as "rating ≤ 2". Like any level, it is made literal when it is shown."""
        return f"{self._given.get(column, column)} {sign} {self._renamed(column, level) or level}"

    def as_dict(self) -> dict[Any, str]:
        """The same wording, to hand on to another plot."""
        return {name: self._given.get(text, text) for name, text in self._readable.items()} | self._given

    def _renamed(self, column: str | None, level: Any) -> str | None:
        keys = [(column, level), level, str(level)]
        return next((self._given[key] for key in keys if key in self._given), None)


def _short(level: Any) -> str:
    if not isinstance(level, float | np.floating):
        return str(level)
    number = round(float(level), 12) + 0.0  # the mean of a centred column is 0, not -1e-17
    whole_digits = len(f"{abs(number):.0f}")
    return f"{number:.{max(3, whole_digits + 1)}g}"
