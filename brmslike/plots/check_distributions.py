"""Predictive checks of the response's distribution over all the rows, each drawn on one panel."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from brmslike.errors import BrmslikeError
from brmslike.lazy import stats
from brmslike.plots import marks
from brmslike.plots.check_panel import Check, Drawn
from brmslike.plots.curves import finite, smooth_density
from brmslike.plots.scales import MOST_WHOLE_BINS, Scale
from brmslike.plots.style import BLUE, INK, PALE
from brmslike.tidy.intervals import point_interval

if TYPE_CHECKING:
    from matplotlib.axes import Axes

STATISTICS: dict[str, Callable[..., Any]] = {
    "mean": np.mean,
    "median": np.median,
    "sd": lambda values: np.std(values, ddof=1),
    "var": lambda values: np.var(values, ddof=1),
    "min": np.min,
    "max": np.max,
}
_MOST_EMPTY_BARS = 40
_MOST_BARS = 1000
_BINS = 30
_COMPLETED_CURVES = 5
_STEPS = 512
_SIMULATED = {"alpha": 0.25, "linewidths": 0.8}


def _observed_tables(check: Check) -> tuple[Any, float]:
    """The observed response, or a few completions of a censored one, and the thickness of their lines."""
    sample = check.sample
    return () if sample.completed is None else sample.completed[
        :_COMPLETED_CURVES
    ], 1 if sample.is_censored.any() else 2


def dens_overlay(ax: Axes, check: Check) -> Drawn:
    """On a logarithmic axis the density is that of the logarithm, so that areas are still probabilities."""
    scale, top, peaks = check.scale, 1.0, []
    curves = [curve for curve in map(smooth_density, scale.forward(check.sample.simulated)) if curve[0].size]
    if curves:
        grids, heights = zip(*curves, strict=True)
        marks.draw_lines(ax, scale.inverse(grids), heights, BLUE, **_SIMULATED)
        highest = np.max(heights, axis=1)
        top = min(highest.max(), 3 * np.median(highest))  # a few spikes would flatten the rest
    tables, thickness = _observed_tables(check)
    for values in tables:
        grid, height = smooth_density(scale.forward(values))
        ax.plot(scale.inverse(grid), height, color=INK, linewidth=thickness)
        if grid.size:
            peaks.append(height.max())
        else:
            ax.axvline(np.median(values), color=INK, linewidth=2)
    scale.apply(ax, "x", *check.range_shown())
    ax.set_ylim(0, 1.05 * (np.clip(top, max(peaks), 5 * max(peaks)) if peaks else top))
    return check.axis_name, check.names("Density"), check.overlay_keys()


def _shares_up_to(tables: np.ndarray, grid: np.ndarray) -> np.ndarray:
    return np.array([np.searchsorted(row, grid, side="right") for row in np.sort(tables)]) / tables.shape[1]


def _steps(check: Check, low: float, high: float) -> np.ndarray:
    grid = check.scale.spaced(low, high, _STEPS)
    return np.unique(grid.round()) if check.is_discrete else grid


def _draw_simulated_steps(ax: Axes, grid: np.ndarray, heights: np.ndarray) -> None:
    marks.draw_lines(ax, np.repeat(grid, 2)[1:], np.repeat(heights, 2, axis=1)[:, :-1], BLUE, **_SIMULATED)
    ax.set_ylim(-0.02, 1.02)


def ecdf_overlay(ax: Axes, check: Check) -> Drawn:
    low, high = check.range_shown()
    grid = _steps(check, low, high)
    _draw_simulated_steps(ax, grid, _shares_up_to(check.sample.simulated, grid))
    tables, thickness = _observed_tables(check)
    for values in tables:
        ax.ecdf(values, color=INK, linewidth=thickness)
    check.scale.apply(ax, "x", low, high)
    return check.axis_name, check.names("Cumulative share"), check.overlay_keys()


def km_overlay(ax: Axes, check: Check) -> Drawn:
    """Kaplan and Meier's estimate is of the times without censoring, which is what the fit simulates."""
    sample, keys = check.sample, []
    if (sample.is_censored & ~sample.is_right_censored).any():
        raise BrmslikeError('a Kaplan-Meier curve allows only right-censoring. Use type="ecdf_overlay".')
    low, high = check.range_shown()
    if sample.observed is not None:
        high, limits = sample.observed.max(), np.unique(sample.observed[sample.is_censored])
        survival = stats.ecdf(stats.CensoredData.right_censored(sample.observed, sample.is_censored)).sf
        ax.step(
            [low, *survival.quantiles], [1, *survival.probabilities], where="post", color=INK, linewidth=1.6, zorder=3
        )
        keys = [(marks.line_key(INK), "Observed (Kaplan-Meier)")]
        if limits.size:
            ax.plot(limits, survival.evaluate(limits), "+", color=INK, markersize=7)
            keys.append((marks.line_key(INK, marker="+", linewidth=0), "Censoring limit"))
    grid = _steps(check, low, high)
    _draw_simulated_steps(ax, grid, 1 - _shares_up_to(sample.simulated, grid))
    check.scale.apply(ax, "x", low, high)
    return check.axis_name, check.names("Share surviving"), [*keys, (marks.line_key(PALE), "Simulated")]


def _counts(tables: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Tables x bins. As in a histogram, the last bin includes its upper edge."""
    edges = np.append(edges[:-1], np.nextafter(edges[-1], np.inf))
    return np.diff([np.searchsorted(row, edges) for row in np.sort(tables)])


def _edges(check: Check) -> np.ndarray:
    """Whole numbers get a bin each if they are few, and are never split between bins."""
    low, high = check.range_shown()
    if not check.is_discrete:
        return check.scale.spaced(low, high, _BINS + 1) if low < high else low + np.array([-0.5, 0.5])
    if check.scale.kind != "linear":
        growth, edges = np.expm1(np.ptp(check.scale.forward([low, high + 1])) / (0.8 * _BINS)), [low]
        while edges[-1] <= high:
            edges.append(edges[-1] + max(1, np.round(growth * abs(edges[-1]))))
        return np.array(edges) - 0.5
    step = 1 if high - low < MOST_WHOLE_BINS else np.ceil((high - low + 1) / _BINS)
    return low - 0.5 + step * np.arange((high - low) // step + 2)


def _draw_counts(ax: Axes, check: Check, edges: np.ndarray, scale: Scale, *, gap: float, size: float) -> None:
    """The observed count in each bin as a bar, and the simulated counts as a point and an interval."""
    sample, positions = check.sample, scale.forward(edges)
    left, middle, right = (scale.inverse(positions[:-1] + part * np.diff(positions)) for part in (gap, 0.5, 1 - gap))
    if sample.completed is not None:
        ax.bar(left, _counts(sample.completed, edges).mean(axis=0), right - left, align="edge", color=PALE)
    summary = point_interval(_counts(sample.simulated, edges), point="median", width=check.width)
    marks.draw_intervals(ax, middle, summary, ".value", INK, vertical=True, size=size)


def bars(ax: Axes, check: Check) -> Drawn:
    sample = check.sample
    low, high = (min(check.ticks), max(check.ticks)) if check.ticks else check.range_shown()
    if not check.ticks:
        high = min(high, (low if sample.observed is None else sample.observed.max()) + _MOST_EMPTY_BARS)
    if high - low > _MOST_BARS:
        raise BrmslikeError(f'this would take {high - low + 1:,.0f} bars. Use type="rootogram", which bins the values.')
    values = np.arange(int(low), int(high) + 1)
    _draw_counts(ax, check, np.append(values, values[-1] + 1) - 0.5, Scale(), gap=0.1, size=1)
    if check.ticks:
        marks.name_ticks(ax, list(check.ticks.values()), vertical=True, at=values)
    else:
        ax.locator_params(axis="x", integer=True)
    return check.response, check.names("Count"), check.bar_keys()


def hist(ax: Axes, check: Check) -> Drawn:
    edges = _edges(check)
    _draw_counts(ax, check, edges, check.scale, gap=0.05, size=0.65 if len(edges) > 16 else 1)
    if check.is_discrete and check.scale.kind == "linear":
        ax.locator_params(axis="x", integer=True)
    check.scale.apply(ax, "x", edges[0], edges[-1])
    return check.axis_name, check.names("Count"), check.bar_keys()


def rootogram(ax: Axes, check: Check) -> Drawn:
    """On a square-root axis, counts of any size vary about equally, so the tails show (Kleiber and Zeileis 2016)."""
    xlabel, ylabel, keys = hist(ax, check)
    top = max(ax.dataLim.ymax, 1) * 1.08
    ax.set_yscale("function", functions=(lambda y: np.sign(y) * np.sqrt(np.abs(y)), lambda root: root * np.abs(root)))
    ticks = [tick for tick in np.outer(10 ** np.arange(9), [1, 2, 5]).ravel() if top / 60 <= tick <= 4 * top]
    ax.set_yticks(np.append(0, ticks))
    ax.set_ylim(0, top)
    return xlabel, f"{ylabel} (square-root scale)", keys


def stat(ax: Axes, check: Check) -> Drawn:
    sample, statistic = check.sample, check.stat if callable(check.stat) else STATISTICS[check.stat]
    name = getattr(check.stat, "__name__", "statistic") if callable(check.stat) else check.stat
    values = finite(np.apply_along_axis(statistic, 1, sample.simulated))
    observed = np.empty(0)
    if sample.completed is not None:
        observed = finite(np.median(np.apply_along_axis(statistic, 1, sample.completed)))
    scale = Scale.suiting([np.append(observed, values)], check.wanted_scale)
    counts, edges = np.histogram(scale.forward(values), _BINS)
    edges = scale.inverse(edges)
    ax.bar(edges[:-1], counts, np.diff(edges), align="edge", color=PALE)
    for value in observed:
        ax.axvline(value, color=INK, linewidth=2)
    scale.apply(ax, "x", min(edges[0], *observed, edges[-1]), max(edges[0], *observed, edges[-1]))
    keys = [*check.observed_keys(marks.line_key(INK)), (marks.patch_key(PALE, 1), "Simulated")]
    name = "statistic" if name == "<lambda>" else name
    return scale.name(f"{check.names(name)} of {check.quantity}"), check.names("Simulated tables"), keys
