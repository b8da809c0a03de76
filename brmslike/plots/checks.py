"""Posterior and prior predictive checks."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from brmslike.errors import BrmslikeError
from brmslike.plots import marks
from brmslike.plots.curves import bulk, finite, smooth_density
from brmslike.plots.panels import Facets
from brmslike.plots.style import BLUE, GREY, INK, PALE
from brmslike.plots.text import LabelMap, Labels, percent
from brmslike.tidy.arguments import as_fits, as_widths, check_choice, check_columns
from brmslike.tidy.intervals import point_interval
from brmslike.tidy.tables import is_numeric, levels_of, repeated

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from brmslike.results.fit import Fit

_STATISTICS: dict[str, Callable[..., Any]] = {
    "mean": np.mean,
    "median": np.median,
    "sd": lambda values: np.std(values, ddof=1),
    "var": lambda values: np.var(values, ddof=1),
    "min": np.min,
    "max": np.max,
}
_MOST_BARS = 40
_CELLS = 20_000_000  # draws x rows simulated at most, unless ndraws asks for more


@dataclass(frozen=True)
class _Check:
    """What one panel compares."""

    observed: NDArray[np.float64]
    simulated: NDArray[np.float64]  # draws x rows
    x: pd.Series | None
    response: str
    categories: list[str]
    stat: str | Callable[[NDArray[np.float64]], float]
    width: float
    names: Labels


type _Drawn = tuple[str, str, marks.Entries]  # the two axes' labels and the legend


def pp_check(
    fit: Fit | Mapping[str, Fit],
    type: str | None = None,
    *,
    ndraws: int | None = None,
    stat: str | Callable[[NDArray[np.float64]], float] = "mean",
    x: str | None = None,
    group: str | None = None,
    width: float = 0.9,
    newdata: pd.DataFrame | None = None,
    seed: int | None = None,
    xlim: tuple[float, float] | None = None,
    ncols: int | None = None,
    ax: Any = None,
    labels: LabelMap = None,
    title: str | None = None,
) -> Figure:
    """Compare the observed response with responses simulated from the fit.

    Parameters
    ----------
    fit : Fit or dict of Fit
        A fit that holds only prior draws gives a prior predictive check. Several fits get a panel each.
    type : {"dens_overlay", "bars", "stat", "intervals", "scatter_avg"}, optional
        Densities of simulated tables; the count of each value; a statistic's distribution; each row's predictive
        interval; or each row against its average prediction (also ``"scatter"``). By default bars for a discrete
        response with few values, and densities otherwise.
    ndraws : int, optional
        How many tables to simulate. By default 50 for densities; otherwise one per draw, or fewer of a large table.
    stat : {"mean", "median", "sd", "var", "min", "max"} or callable
        The statistic, a function of one table's responses.
    x : str, optional
        A numeric column along which to place the intervals. By default the rows' positions.
    group : str, optional
        A column whose levels get a panel each.
    width : float
        The probability within the intervals and the bars' whiskers.
    newdata : DataFrame, optional
        Check these rows, which must include the response.
    seed : int, optional
    xlim : (float, float), optional
    ncols : int, optional
        The number of columns of panels.
    ax : Axes or array of Axes, optional
        Where to draw: one for each panel.
    labels : dict, optional
        Text for the response, columns, levels and a dict's keys.
    title : str, optional

    Returns
    -------
    Figure
    """
    fits, names = as_fits(fit), Labels(labels)
    tables = {key: each.data if newdata is None else newdata for key, each in fits.items()}
    observed = {key: each.observed(newdata) for key, each in fits.items()}
    discrete = all(each.family.discrete for each in fits.values())
    if type is None:
        type = "bars" if discrete and all(np.ptp(y) < _MOST_BARS for y in observed.values()) else "dens_overlay"
    check_choice("type", type, _TYPES)
    if type == "bars" and not discrete:
        raise BrmslikeError('bars count the values of a discrete response. Use type="dens_overlay".')
    if not callable(stat):
        check_choice("stat", stat, _STATISTICS)
    width = as_widths(width)[-1]
    for table in tables.values():
        check_columns(table, [x, group])
        if x is not None and not is_numeric(table[x]):
            raise BrmslikeError(f"x must be numeric, and {x!r} is not. Give it as group.")
    simulated = {}
    for key, each in fits.items():
        usual = 50 if type == "dens_overlay" else max(100, _CELLS // len(observed[key]))
        count = min(usual, each.ndraws) if ndraws is None else ndraws
        simulated[key] = np.asarray(each.posterior_predict(newdata, ndraws=count, seed=seed), dtype=float)

    model = ".model" if isinstance(fit, Mapping) else None
    cells = pd.DataFrame({".model": repeated(fits, 1)} if model else {}, index=range(len(fits)))
    if group is not None:
        levels = levels_of(pd.concat([table[group] for table in tables.values()]))
        cells = cells.merge(pd.DataFrame({group: repeated(levels, 1)}), how="cross")
    panels = Facets(ax, cells, model if group else None, group or model, names, ncols, title=title)
    for axes, cell in panels:
        key = cell.get(".model")
        table = tables[key]
        rows = np.ones(len(table), bool) if group is None else table[group].isin([cell[group]]).to_numpy()
        if rows.any():
            categories = [names.level(fits[key].response_name, level) for level in fits[key].categories]
            along = None if x is None else table[x][rows]
            response = names(fits[key].response_name)
            check = _Check(
                observed[key][rows], simulated[key][:, rows], along, response, categories, stat, width, names
            )
            xlabel, ylabel, entries = _TYPES[type](axes, check)
            axes.set_xlabel(xlabel)
    panels.finish(ylabel=ylabel, xlim=xlim)
    panels.legend(entries)
    return panels.figure


def _dens_overlay(ax: Axes, check: _Check) -> _Drawn:
    curves = [curve for curve in map(smooth_density, check.simulated) if curve[0].size]
    if curves:
        grids, heights = zip(*curves, strict=True)
        marks.draw_lines(ax, grids, heights, BLUE, alpha=0.25, linewidths=0.8)
    grid, height = smooth_density(check.observed)
    ax.plot(grid, height, color=INK, linewidth=2)
    if not grid.size:
        ax.axvline(np.median(check.observed), color=INK, linewidth=2)
    low, high = bulk(finite(check.simulated))
    low, high = min(low, check.observed.min()), max(high, check.observed.max())
    if low < high:
        ax.set_xlim(low - 0.03 * (high - low), high + 0.03 * (high - low))
    ax.set_ylim(bottom=0)
    keys = [(marks.line_key(INK), "Observed"), (marks.line_key(PALE), "Simulated")]
    return check.response, check.names("Density"), keys


def _bars(ax: Axes, check: _Check) -> _Drawn:
    low, high = (1, len(check.categories)) if check.categories else bulk(finite(check.simulated))
    low, high = min(low, check.observed.min()), max(min(high, check.observed.max() + _MOST_BARS), check.observed.max())
    values = np.arange(int(low), int(high) + 1)
    # One bincount for all the tables: each has its own run of slots, with a spare at either end for values not shown.
    tables, slots = np.vstack([check.observed, check.simulated]), len(values) + 2
    index = np.clip(tables - values[0] + 1, 0, slots - 1).astype(int) + slots * np.arange(len(tables))[:, None]
    counts = np.bincount(index.ravel(), minlength=slots * len(tables)).reshape(-1, slots)[:, 1:-1]
    ax.bar(values, counts[0], color=PALE)
    summary = point_interval(counts[1:], point="median", width=check.width)
    marks.draw_intervals(ax, values, summary, ".value", INK, vertical=True)
    if check.categories:
        marks.name_ticks(ax, check.categories, vertical=True, at=values)
    else:
        ax.locator_params(axis="x", integer=True)
    keys = [(marks.patch_key(PALE, 1), "Observed"), (marks.line_key(INK), f"Simulated, {percent(check.width)}")]
    return check.response, check.names("Count"), keys


def _stat(ax: Axes, check: _Check) -> _Drawn:
    statistic = check.stat if callable(check.stat) else _STATISTICS[check.stat]
    name = getattr(check.stat, "__name__", "statistic") if callable(check.stat) else check.stat
    ax.hist(finite(np.apply_along_axis(statistic, 1, check.simulated)), bins=30, color=PALE)
    ax.axvline(statistic(check.observed), color=INK, linewidth=2)
    keys = [(marks.line_key(INK), "Observed"), (marks.patch_key(PALE, 1), "Simulated")]
    name = "statistic" if name == "<lambda>" else name
    return f"{check.names(name)} of {check.response}", check.names("Simulated tables"), keys


def _intervals(ax: Axes, check: _Check) -> _Drawn:
    at = np.arange(1, len(check.observed) + 1) if check.x is None else check.x.to_numpy(dtype=float)
    summary = point_interval(check.simulated, point="median", width=check.width)
    ax.vlines(at, summary[".lower"], summary[".upper"], color=PALE, linewidth=1.5)
    ax.plot(at, summary[".value"], "_", color=BLUE, markersize=4)
    marks.draw_points(ax, at, check.observed)
    keys = [(marks.line_key(INK, marker="o", markersize=4, linewidth=0), "Observed")]
    keys.append((marks.line_key(PALE), f"Simulated, {percent(check.width)}"))
    return check.names(".row" if check.x is None else check.x.name), check.response, keys


def _scatter(ax: Axes, check: _Check) -> _Drawn:
    average = check.simulated.mean(axis=0)
    marks.draw_points(ax, average, check.observed, BLUE)
    ax.axline((np.median(average),) * 2, slope=1, color=GREY, linestyle="--", linewidth=1)
    return check.names("Average prediction"), check.response, []


_TYPES: dict[str, Callable[[Axes, _Check], _Drawn]] = {
    "dens_overlay": _dens_overlay,
    "bars": _bars,
    "stat": _stat,
    "intervals": _intervals,
    "scatter_avg": _scatter,
    "scatter": _scatter,
}
