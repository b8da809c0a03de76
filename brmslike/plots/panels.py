"""Laying out panels, on a new figure or on the caller's axes, and giving them titles, labels and a legend."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from math import ceil
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from brmslike.checks import one_of, whole_number
from brmslike.errors import BrmslikeError
from brmslike.plots.style import INK, LABEL_SIZE, SMALL_SIZE, TITLE_SIZE, figure_size, subplots
from brmslike.plots.text import Labels, literal
from brmslike.tidy.tables import levels_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_PANELS = 100
_CHARACTERS_PER_INCH = 11.5


def wrapped(count: int, ncols: int | None = None) -> int:
    """The number of columns for so many panels."""
    if ncols is not None:
        ncols = whole_number("ncols", ncols)
        return min(ncols, count)
    return count if count <= 3 else 2 if count == 4 else 3 if count <= 9 else 4 if count <= 16 else 5


class Panels:
    """`count` axes, row after row."""

    def __init__(
        self,
        ax: Any,
        count: int,
        ncols: int | None = None,
        *,
        title: str | None = None,
        share: str = "none",
        size: tuple[float | None, float | None] = (None, None),
    ) -> None:
        """`size` is one panel's width and height in inches, where the usual ones will not do."""
        one_of("share", share, ["both", "x", "y", "none"])
        self.ncols = wrapped(count, ncols)
        self.is_own = ax is None
        self.share_x, self.share_y = share in ("both", "x"), share in ("both", "y")
        self.title = title
        self.axes: list[Axes] = self._create(count, size) if ax is None else self._adopt(ax, count)
        self.figure: Figure = self.axes[0].get_figure(root=True)  # type: ignore[assignment]

    def _create(self, count: int, size: tuple[float | None, float | None]) -> list[Axes]:
        if count > MOST_PANELS:
            raise BrmslikeError(f"this would take {count:,} panels, and {MOST_PANELS} is the most. Choose fewer.")
        nrows = ceil(count / self.ncols)
        width, height = figure_size(nrows, self.ncols)
        figsize = (0.6 + size[0] * self.ncols if size[0] else width, 0.8 + size[1] * nrows if size[1] else height)
        _, grid = subplots(nrows, self.ncols, figsize=figsize, title=self.title, squeeze=False)
        for spare in grid.flat[count:]:
            spare.remove()
        return list(grid.flat[:count])

    def _adopt(self, ax: Any, count: int) -> list[Axes]:
        axes = list(np.ravel(ax))
        if len(axes) != count or not all(hasattr(each, "get_xlim") for each in axes):
            raise BrmslikeError(f"this plot has {count} panel(s), so ax must hold {count} axes; it holds {len(axes)}.")
        if np.ndim(ax) == 2:
            self.ncols = np.shape(ax)[1]
        return axes

    def heading(self, position: int, text: str) -> None:
        """A panel's title. On the caller's axes it includes the plot's title, as the figure is not ours to name."""
        if self.title and not self.is_own:
            text = "\n".join(filter(None, [literal(self.title), text]))
        if text:
            ax = self.axes[position]
            room = int(0.85 * self.figure.get_figwidth() / self.ncols * _CHARACTERS_PER_INCH)
            lines = [textwrap.fill(line, max(room, 20), break_long_words=False) for line in text.splitlines()]
            ax.set_title("\n".join(lines), fontsize=TITLE_SIZE, color=INK)

    def finish(self, xlabel: str = "", ylabel: str = "", xlim: Any = None, ylim: Any = None) -> Figure:
        """Give shared axes one scale, and label the outer edges."""
        for position, ax in enumerate(self.axes):
            if self.title and not ax.get_title():
                self.heading(position, "")
            if xlabel and position + self.ncols >= len(self.axes):
                ax.set_xlabel(xlabel, fontsize=LABEL_SIZE)
            if position % self.ncols == 0:
                if ylabel:
                    ax.set_ylabel(ylabel, fontsize=LABEL_SIZE)
            elif self.share_y and self.is_own:
                ax.tick_params(labelleft=False)
        for axis, shared, given in (("x", self.share_x, xlim), ("y", self.share_y, ylim)):
            if given is None and shared and len(self.axes) > 1:
                limits = [getattr(ax, f"get_{axis}lim")() for ax in self.axes if ax.has_data()]
                given = sorted([np.min(limits), np.max(limits)], reverse=bool(limits[0][0] > limits[0][1]))
            for ax in self.axes if given is not None else ():
                ax.set(**{f"{axis}lim": given})
        return self.figure

    def widen_for(self, ticks: Sequence[str]) -> None:
        """Make room for long names down the side, so that they do not squeeze the panels."""
        longest = max((len(line) for text in ticks for line in text.splitlines()), default=0)
        if self.is_own and longest > 12:
            self.figure.set_figwidth(self.figure.get_figwidth() + (longest - 12) / _CHARACTERS_PER_INCH)

    def legend(self, entries: Sequence[tuple[Any, str]], title: str = "") -> None:
        """Beside a figure of our own, which widens to make room; inside the last of the caller's axes."""
        if not entries:
            return
        handles, texts = zip(*entries, strict=True)
        look: dict[str, Any] = {"title": title or None, "fontsize": SMALL_SIZE, "title_fontsize": SMALL_SIZE}
        look |= {"alignment": "left", "labelcolor": INK}
        if not self.is_own:
            self.axes[-1].legend(handles, texts, facecolor="white", edgecolor="none", framealpha=0.8, **look)
            return
        ncols = ceil(len(entries) / max(1, int(4 * self.figure.get_figheight()) - 2))
        legend = self.figure.legend(handles, texts, loc="outside right center", ncols=ncols, frameon=False, **look)
        self.figure.set_figwidth(self.figure.get_figwidth() + legend.get_window_extent().width / self.figure.dpi)


class Facets(Panels):
    """A panel for each level of `col`, or for each combination of `row` and `col`."""

    def __init__(
        self,
        ax: Any,
        table: pd.DataFrame,
        row: str | None,
        col: str | None,
        labels: Labels,
        ncols: int | None = None,
        **options: Any,
    ) -> None:
        self.levels = {name: levels_of(table[name]) for name in (row, col) if name is not None}
        self.cells = [dict(zip(self.levels, cell, strict=True)) for cell in product(*self.levels.values())]
        if row is not None:
            ncols = 1 if col is None else len(self.levels[col])
        super().__init__(ax, len(self.cells), ncols, **options)
        for position, cell in enumerate(self.cells):
            self.heading(position, "\n".join(labels.heading(name, level) for name, level in cell.items()))

    def __iter__(self) -> Iterator[tuple[Axes, dict[str, Any]]]:
        return zip(self.axes, self.cells, strict=True)


def select(table: pd.DataFrame, cell: dict[Any, Any]) -> pd.DataFrame:
    """The rows at a cell's levels. Columns that the table lacks do not restrict it."""
    for name, level in cell.items():
        if name in table:
            table = table[table[name] == level]
    return table


def assign_roles(table: pd.DataFrame, roles: dict[str, Any], preferences: Mapping[str, Sequence[str]]) -> list[Any]:
    """Give models, variables and categories, which must never be pooled, the first free role that suits them."""
    roles = dict(roles)
    for name, suitable in preferences.items():
        if name not in table or name in roles.values() or table[name].nunique() < 2:
            continue
        free = [role for role in suitable if roles[role] is None]
        if not free:
            raise BrmslikeError(f"the draws also differ by {name!r}. Give it as one of {', '.join(suitable)}.")
        roles[free[0]] = name
    return list(roles.values())
