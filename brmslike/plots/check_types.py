"""The kinds of predictive check, each drawn on one panel."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from brmslike.plots import marks
from brmslike.plots.curves import bulk, finite, smooth_density
from brmslike.plots.style import BLUE, GREY, INK, PALE
from brmslike.plots.text import Labels, percent
from brmslike.tidy.intervals import point_interval

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from brmslike.results.fit import Fit

STATISTICS: dict[str, Callable[..., Any]] = {
    "mean": np.mean,
    "median": np.median,
    "sd": lambda values: np.std(values, ddof=1),
    "var": lambda values: np.var(values, ddof=1),
    "min": np.min,
    "max": np.max,
}
BY_ROW = ("intervals", "scatter_avg", "scatter")
_MOST_EMPTY_BARS = 40
_COMPLETED_CURVES = 5

type Drawn = tuple[str, str, marks.Entries]  # the two axes' labels and the legend


@dataclass(frozen=True)
class Sample:
    """Some rows, with their simulated responses and their observed ones, if there are any."""

    table: pd.DataFrame
    simulated: np.ndarray  # draws x rows
    observed: np.ndarray | None  # a censored row has its limit here
    completed: np.ndarray | None  # draws x rows, with censored values drawn; one row where none is censored
    is_censored: np.ndarray
    labels: Mapping[float, str]  # where the values are codes, what each stands for

    def rows(self, chosen: np.ndarray) -> Sample:
        return replace(
            self._with_values(lambda y: y[..., chosen]), table=self.table[chosen], is_censored=self.is_censored[chosen]
        )

    def labelled_as(self, fit: Fit, type: str) -> Sample:
        """Ratings that are numbers are compared as those numbers. Other categories keep their codes."""
        labels, first = fit.outcome.response.labels(), fit.outcome.response.first_code
        numbers = fit.decoded(np.arange(len(labels)) + first)
        if labels and type != "bars" and isinstance(numbers, np.ndarray):
            return self._with_values(lambda y: numbers[y.astype(int) - first].astype(float))
        return replace(self, labels=dict(enumerate(labels, first)))

    def _with_values(self, change: Callable[[np.ndarray], np.ndarray]) -> Sample:
        observed, completed = (None if y is None else change(y) for y in (self.observed, self.completed))
        return replace(self, simulated=change(self.simulated), observed=observed, completed=completed)


@dataclass(frozen=True)
class Check:
    """What one panel compares, and how."""

    sample: Sample
    x: str | None
    response: str
    ticks: Mapping[float, str]
    stat: str | Callable[[np.ndarray], float]
    width: float
    names: Labels

    def observed_keys(self, key: Any) -> marks.Entries:
        if self.sample.observed is None:
            return []
        how = ", with censored\nvalues drawn within their limits" if self.sample.is_censored.any() else ""
        return [(key, f"Observed{how}")]

    @property
    def scale(self) -> str:
        """The response's name, for an axis along which its values are numbers."""
        first = min(self.ticks, default=None)
        return self.response if first is None else f"{self.response} (levels numbered from {first})"

    def range_shown(self) -> tuple[float, float]:
        low, high = bulk(finite(self.sample.simulated))
        observed = self.sample.observed
        return (low, high) if observed is None else (min(low, observed.min()), max(high, observed.max()))


def _dens_overlay(ax: Axes, check: Check) -> Drawn:
    sample = check.sample
    curves = [curve for curve in map(smooth_density, sample.simulated) if curve[0].size]
    if curves:
        grids, heights = zip(*curves, strict=True)
        marks.draw_lines(ax, grids, heights, BLUE, alpha=0.25, linewidths=0.8)
    for values in () if sample.completed is None else sample.completed[:_COMPLETED_CURVES]:
        grid, height = smooth_density(values)
        ax.plot(grid, height, color=INK, linewidth=1 if sample.is_censored.any() else 2)
        if not grid.size:
            ax.axvline(np.median(values), color=INK, linewidth=2)
    low, high = check.range_shown()
    if low < high:
        ax.set_xlim(low - 0.03 * (high - low), high + 0.03 * (high - low))
    ax.set_ylim(bottom=0)
    keys = [*check.observed_keys(marks.line_key(INK)), (marks.line_key(PALE), "Simulated")]
    return check.scale, check.names("Density"), keys


def _counts(tables: np.ndarray, values: np.ndarray) -> np.ndarray:
    """One bincount for all the tables: each has its own run of slots, with a spare at either end for other values."""
    slots = len(values) + 2
    index = np.clip(tables - values[0] + 1, 0, slots - 1).astype(int) + slots * np.arange(len(tables))[:, None]
    return np.bincount(index.ravel(), minlength=slots * len(tables)).reshape(-1, slots)[:, 1:-1]


def _bars(ax: Axes, check: Check) -> Drawn:
    sample = check.sample
    low, high = (min(check.ticks), max(check.ticks)) if check.ticks else check.range_shown()
    if not check.ticks:
        high = min(high, (low if sample.observed is None else sample.observed.max()) + _MOST_EMPTY_BARS)
    values = np.arange(int(low), int(high) + 1)
    if sample.completed is not None:
        ax.bar(values, _counts(sample.completed, values).mean(axis=0), color=PALE)
    summary = point_interval(_counts(sample.simulated, values), point="median", width=check.width)
    marks.draw_intervals(ax, values, summary, ".value", INK, vertical=True)
    if check.ticks:
        marks.name_ticks(ax, list(check.ticks.values()), vertical=True, at=values)
    else:
        ax.locator_params(axis="x", integer=True)
    keys = [*check.observed_keys(marks.patch_key(PALE, 1)), (marks.line_key(INK), f"Simulated, {percent(check.width)}")]
    return check.response, check.names("Count"), keys


def _stat(ax: Axes, check: Check) -> Drawn:
    sample, statistic = check.sample, check.stat if callable(check.stat) else STATISTICS[check.stat]
    name = getattr(check.stat, "__name__", "statistic") if callable(check.stat) else check.stat
    ax.hist(finite(np.apply_along_axis(statistic, 1, sample.simulated)), bins=30, color=PALE)
    if sample.completed is not None:
        ax.axvline(np.median(np.apply_along_axis(statistic, 1, sample.completed)), color=INK, linewidth=2)
    keys = [*check.observed_keys(marks.line_key(INK)), (marks.patch_key(PALE, 1), "Simulated")]
    name = "statistic" if name == "<lambda>" else name
    return f"{check.names(name)} of {check.scale}", check.names("Simulated tables"), keys


def _draw_observed(ax: Axes, at: np.ndarray, sample: Sample, colour: Any) -> marks.Entries:
    rows = pd.DataFrame({".censored": sample.is_censored} if sample.is_censored.any() else {}, index=range(len(at)))
    if sample.observed is None:
        return []
    marks.draw_observations(ax, at, sample.observed, rows, colour)
    return [(marks.line_key(colour, marker="o", markersize=4, linewidth=0), "Observed"), *marks.censoring_keys(rows)]


def _intervals(ax: Axes, check: Check) -> Drawn:
    sample = check.sample
    at = np.arange(1, len(sample.table) + 1) if check.x is None else sample.table[check.x].to_numpy(dtype=float)
    summary = point_interval(sample.simulated, point="median", width=check.width)
    ax.vlines(at, summary[".lower"], summary[".upper"], color=PALE, linewidth=1.5)
    ax.plot(at, summary[".value"], "_", color=BLUE, markersize=4)
    keys = [*_draw_observed(ax, at, sample, INK), (marks.line_key(PALE), f"Simulated, {percent(check.width)}")]
    return check.names(check.x or ".row"), check.scale, keys


def _scatter(ax: Axes, check: Check) -> Drawn:
    average = check.sample.simulated.mean(axis=0)
    keys = _draw_observed(ax, average, check.sample, BLUE)
    ax.axline((np.median(average),) * 2, slope=1, color=GREY, linestyle="--", linewidth=1)
    return check.names("Average prediction"), check.scale, keys if len(keys) > 1 else []


CHECK_TYPES: dict[str, Callable[[Axes, Check], Drawn]] = {
    "dens_overlay": _dens_overlay,
    "bars": _bars,
    "stat": _stat,
    "intervals": _intervals,
    "scatter_avg": _scatter,
    "scatter": _scatter,
}
