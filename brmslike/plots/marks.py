"""Marks that several plots draw."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from brmslike.errors import BrmslikeError, suggestion
from brmslike.lazy import plt
from brmslike.plots.style import BLUE, GREY, INK, SMALL_SIZE, colours
from brmslike.plots.text import Labels, literal, percent
from brmslike.tidy.arguments import as_list, check_columns
from brmslike.tidy.tables import is_numeric, levels_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

type Entries = list[tuple[Any, str]]


def colour_scale(table: pd.DataFrame, column: str | None) -> dict[Any, Any]:
    """The colour of each level; without a column, one colour under None."""
    levels = [None] if column is None else levels_of(table[column])
    is_ordered = column is not None and getattr(table[column].dtype, "ordered", False)
    return dict(zip(levels, colours(len(levels), is_ordered), strict=True))


def line_key(colour: Any, **look: Any) -> Any:
    return plt.Line2D([], [], color=colour, **{"linewidth": 2, **look})


def patch_key(colour: Any, alpha: float) -> Any:
    return plt.Rectangle((0, 0), 1, 1, facecolor=colour, alpha=alpha, linewidth=0)


def colour_keys(scale: Mapping[Any, Any], column: str | None, labels: Labels) -> Entries:
    return [] if column is None else [(line_key(colour), labels.level(column, key)) for key, colour in scale.items()]


def draw_lines(ax: Axes, x: ArrayLike, ys: ArrayLike, colour: Any, **look: Any) -> None:
    """Many lines as one artist: `ys` is lines x points."""
    from matplotlib.collections import LineCollection

    ax.add_collection(LineCollection(list(np.stack(np.broadcast_arrays(x, ys), axis=-1)), colors=colour, **look))
    ax.autoscale_view()


def draw_references(ax: Axes, values: Any, horizontal: bool) -> None:
    for value in as_list(values):
        (ax.axhline if horizontal else ax.axvline)(value, color=GREY, linestyle="--", linewidth=1, zorder=1.5)


def _thicknesses(count: int) -> Any:
    return np.linspace(1.5 * count + 0.5, 1.3, count) if count > 1 else [1.8]


def draw_intervals(
    ax: Axes, at: ArrayLike, summary: pd.DataFrame, value: str, colour: Any, vertical: bool, size: float = 1
) -> None:
    """A point, on a line for each width. `at` is the position of each row of the summary."""
    widths, positions = levels_of(summary[".width"]), np.asarray(at, dtype=float)
    for width, thickness in zip(widths, _thicknesses(len(widths)), strict=True):
        rows = (summary[".width"] == width).to_numpy()
        (ax.vlines if vertical else ax.hlines)(
            positions[rows],
            summary[".lower"][rows],
            summary[".upper"][rows],
            colour,
            linewidth=size * thickness,
            zorder=3,
        )
    rows = (summary[".width"] == widths[0]).to_numpy()
    points = (positions[rows], summary[value][rows])
    ax.plot(
        *(points if vertical else points[::-1]), "o", color=colour, markerfacecolor="white", ms=5.5 * size, zorder=4
    )


def interval_keys(widths: Sequence[float], colour: Any = BLUE) -> Entries:
    keys = zip(widths, _thicknesses(len(widths)), strict=True)
    return [(line_key(colour, linewidth=thick), f"{percent(width)} interval") for width, thick in keys if widths[1:]]


def name_ticks(ax: Axes, texts: Sequence[str], vertical: bool = False, at: ArrayLike | None = None) -> None:
    """Name the positions 0, 1, ...: down the left side, or along the bottom for vertical marks."""
    positions = np.arange(len(texts)) if at is None else np.asarray(at)
    step = 1 + len(texts) // (41 if vertical else 151)
    if not vertical:
        ax.set_yticks(positions[::step], texts[::step])
        ax.set_ylim(len(texts) - 0.4, -0.6)
        return
    inches = ax.get_position().width * ax.get_figure(root=True).get_figwidth()  # type: ignore[union-attr]
    crowded = len(texts) * (1 + max(map(len, texts))) > 13 * inches
    slant: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    ax.set_xticks(positions[::step], texts[::step], **slant)
    ax.set_xlim(positions[0] - 0.6, positions[-1] + 0.6)


def observations(
    data: pd.DataFrame | None, response: str | None, needed: Sequence[Any], levels: Mapping[Any, Sequence[Any]]
) -> pd.DataFrame | None:
    """The data points, each moved to the nearest of the levels that a numeric colour or panel shows."""
    if data is None and response is None:
        return None
    if not isinstance(data, pd.DataFrame) or response is None:
        raise BrmslikeError("to show data points, give both data= (a DataFrame) and response= (its column).")
    check_columns(data, [response, *needed])
    data = data.copy()
    for name, shown in levels.items():
        if name in data and is_numeric(data[name]) and is_numeric(pd.Series(shown)):
            distances = np.abs(data[name].to_numpy(dtype=float)[:, None] - np.asarray(shown, dtype=float))
            data[name] = np.where(data[name].isna(), np.nan, np.asarray(shown)[distances.argmin(axis=1)])
    return data


def draw_points(ax: Axes, x: ArrayLike, y: ArrayLike, colour: Any = INK) -> None:
    count = np.size(x)
    alpha, size = (0.75, 18) if count <= 300 else (0.4, 9) if count <= 1500 else (0.2, 5)
    ax.scatter(x, y, s=size, color=colour, alpha=alpha, linewidths=0, zorder=2.5, rasterized=count > 1500)


def draw_observations(ax: Axes, x: ArrayLike, y: ArrayLike, rows: pd.DataFrame, colour: Any = INK) -> None:
    """Points of the data. The limits of censored rows are crosses, so that they are not taken for values."""
    is_limit = rows[".censored"].eq(True).to_numpy() if ".censored" in rows else np.zeros(len(rows), dtype=bool)
    x, y = np.asarray(x), np.asarray(y)
    draw_points(ax, x[~is_limit], y[~is_limit], colour)
    if is_limit.any():
        ax.scatter(x[is_limit], y[is_limit], s=30, color=colour, marker="+", linewidths=0.9, zorder=2.5)


def censoring_keys(rows: pd.DataFrame | None) -> Entries:
    is_censored = rows is not None and ".censored" in rows
    return [(line_key(INK, marker="+", linewidth=0), "Censoring limit")] if is_censored else []


def point_names(data: pd.DataFrame, annotate: Mapping[str, Any]) -> pd.Series:
    """For each row, the text that `annotate` asks for, or a missing value."""
    if not isinstance(annotate, Mapping):
        raise BrmslikeError("annotate is a dict from a column to its values to name, such as {'country': ['Peru']}.")
    check_columns(data, annotate)
    names = pd.Series(None, index=data.index, dtype=object)
    for column, wanted in annotate.items():
        if absent := [value for value in as_list(wanted) if not (data[column] == value).any()]:
            value = absent[0]
            raise BrmslikeError(f"no row has {column} = {value!r}.{suggestion(value, map(str, data[column].unique()))}")
        names = names.mask(data[column].isin(as_list(wanted)), data[column].astype(str))
    return names


def name_points(ax: Axes, x: ArrayLike, y: ArrayLike, texts: Sequence[Any]) -> None:
    """Ring each point and write beside it, towards the panel's middle and clear of the other names.

    Call it once the limits are final.
    """
    ax.get_xlim(), ax.get_ylim()  # applies pending autoscaling
    points_per_pixel = 72 / ax.get_figure(root=True).dpi  # type: ignore[union-attr]
    places = ax.transData.transform(np.column_stack([x, y]).astype(float))
    middle = ax.transAxes.transform((0.5, 0.5))
    taken: list[tuple[float, float, float]] = []
    for text, point, place in zip(texts, np.column_stack([x, y]), places, strict=True):
        across, up = np.where(place < middle, 1, -1)
        half = 0.3 * SMALL_SIZE * len(str(text))
        centre, height = place * points_per_pixel + (across * (7 + half), 0)
        shift = 0
        while any(abs(centre - c) < half + h and abs(height + shift - b) < SMALL_SIZE + 2 for c, h, b in taken):
            shift += 3 * up
        taken.append((centre, half, height + shift))
        leader = {"arrowstyle": "-", "color": GREY, "linewidth": 0.6, "shrinkA": 0, "relpos": (across < 0, 0.5)}
        ax.annotate(
            literal(text),
            tuple(point),
            (across * 7, shift),
            textcoords="offset points",
            ha="left" if across > 0 else "right",
            va="center",
            fontsize=SMALL_SIZE,
            color=INK,
            bbox={"facecolor": "white", "alpha": 0.7, "linewidth": 0, "pad": 0.8},
            arrowprops=leader if shift else None,
        ).set_in_layout(False)
    ax.scatter(x, y, s=55, facecolors="none", edgecolors=INK, linewidths=0.8, zorder=3.5)
