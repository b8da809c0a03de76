"""What a recipe is, and how one is found and run by name."""

from __future__ import annotations

import html
import textwrap
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from importlib import import_module, resources
from typing import TYPE_CHECKING

import pandas as pd

from brmslike.datasets import load_data
from brmslike.errors import BrmslikeError, suggestion

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from brmslike import Fit

SEED = 2020
CHAPTERS = ("chapter7", "chapter8", "chapter8_text", "chapter9", "homework")
STAND_IN_NOTE = "Run on simulated stand-in tables. The numbers say nothing of the world; the words may not fit them."


@dataclass(frozen=True)
class Printed:
    """A figure printed in the source text, beside ours.

    `tolerance` allows for Monte Carlo error and rounding. It is None where the two need not agree.
    """

    what: str
    text: float
    ours: float
    tolerance: float | None

    @property
    def agrees(self) -> bool:
        return self.tolerance is None or abs(self.ours - self.text) <= self.tolerance


@dataclass(frozen=True, repr=False)
class Result:
    """A recipe's answer, with its tables, figures and fits by name. `run` fills in the last three fields."""

    answer: str
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    figures: dict[str, Figure] = field(default_factory=dict)
    fits: dict[str, Fit] = field(default_factory=dict)
    printed: list[Printed] = field(default_factory=list)
    name: str = ""
    question: str = ""
    simulated: bool = False

    def __repr__(self) -> str:
        parts = [
            "\n".join(textwrap.fill(line, 100) for line in paragraph.splitlines()) for paragraph in self._paragraphs()
        ]
        parts += [f"{title}\n{rounded(frame).to_string()}" for title, frame in self.tables.items()]
        if self.figures:
            parts.append("Figures: " + "; ".join(self.figures))
        return "\n\n".join(parts)

    def _repr_html_(self) -> str:
        parts = [f'<p style="white-space: pre-line">{html.escape(text)}</p>' for text in self._paragraphs()]
        parts += [f"<h4>{html.escape(title)}</h4>{rounded(frame).to_html()}" for title, frame in self.tables.items()]
        if self.figures:
            parts.append(f"<p>In <code>.figures</code>: {html.escape('; '.join(self.figures))}</p>")
        return "\n".join(parts)

    def _paragraphs(self) -> list[str]:
        heading = [f"{self.name}. {self.question}"] if self.name else []
        return [*heading, *([STAND_IN_NOTE] if self.simulated else []), *self.answer.split("\n\n")]


def rounded(frame: pd.DataFrame) -> pd.DataFrame:
    """The table with its floats as text: each column's largest shows three digits, and few need more decimals."""
    shown = frame.astype(object)
    for position, (_, column) in enumerate(frame.items()):
        if pd.api.types.is_float_dtype(column):
            largest = column.abs().max()
            is_whole = bool((column.dropna() % 1 == 0).all())
            decimals = 0 if is_whole or largest >= 1000 else 1 if largest >= 100 else 2 if largest >= 1 else 3
            style = ".2g" if 0 < largest < 0.01 else f"z,.{decimals}f"
            shown.isetitem(position, ["" if pd.isna(value) else format(value, style) for value in column])
    return shown


@dataclass(frozen=True)
class Recipe:
    name: str
    question: str
    function: Callable[[], Result]


_RECIPES: dict[str, Recipe] = {}
# During a simulated run, the stand-ins that have been loaded so far. Otherwise None.
_STAND_INS: ContextVar[set[str] | None] = ContextVar("stand_ins", default=None)


def recipe(name: str, question: str) -> Callable[[Callable[[], Result]], Callable[[], Result]]:
    """Register a function under the name of the exercise that it solves."""

    def register(function: Callable[[], Result]) -> Callable[[], Result]:
        _RECIPES[name] = Recipe(name, question, function)
        return function

    return register


def table(name: str) -> pd.DataFrame:
    """``load_data(name)``, or the table's stand-in during ``run(..., simulated=True)``."""
    stand_ins = _STAND_INS.get()
    if stand_ins is None or not resources.files("brmslike.data").joinpath(f"simulated/{name}.csv").is_file():
        return load_data(name)
    stand_ins.add(name)
    return load_data(name, simulated=True)


def chapter_of(name: str) -> str:
    """The module that holds a recipe: 8H1 is an exercise of chapter 8, and 8.1 a section of its text."""
    return "homework" if name.startswith("HW") else f"chapter{name[:1]}{'_text' if '.' in name else ''}"


def names(chapter: str | None = None) -> list[str]:
    """The names of all recipes, or of one module's, in the book's order."""
    if chapter is None:
        return [name for each in CHAPTERS for name in names(each)]
    if chapter not in CHAPTERS:
        raise BrmslikeError(f"there is no chapter {chapter!r}.{suggestion(chapter, CHAPTERS)}")
    import_module(f"brmslike.recipes.{chapter}")
    easy_medium_hard = str.maketrans("EMH", "abc")
    found = [name for name in _RECIPES if chapter_of(name) == chapter]
    return sorted(found, key=lambda name: name.translate(easy_medium_hard))


def find(name: str) -> Recipe:
    """The recipe of that name, in either case."""
    key = str(name).upper()
    if chapter_of(key) in CHAPTERS and key in names(chapter_of(key)):
        return _RECIPES[key]
    spans = ", ".join(f"{each[0]} to {each[-1]}" for each in map(names, CHAPTERS))
    raise BrmslikeError(f"there is no recipe {name!r}. They run from {spans}; names() lists them.")


def run(name: str, simulated: bool = False) -> Result:
    """Run a recipe.

    Parameters
    ----------
    name
        One of `names`, such as ``"7H5"``.
    simulated
        Use simulated stand-ins for the tables that would have to be downloaded. The result's `simulated`
        says whether the recipe needed one.

    Examples
    --------
    >>> run("7E2").question
    'What is the entropy of a coin that lands heads 70% of the time?'
    """
    import matplotlib.pyplot as plt

    found = find(name)
    stand_ins: set[str] = set()
    already_open = set(plt.get_fignums())
    token = _STAND_INS.set(stand_ins if simulated else None)
    try:
        result = found.function()
    finally:
        _STAND_INS.reset(token)
        # A closed figure can still be saved and displayed, and it is freed along with its result.
        for number in set(plt.get_fignums()) - already_open:
            plt.close(number)
    return replace(result, name=found.name, question=found.question, simulated=bool(stand_ins))
