"""Predictive checks that show each row, each drawn on one panel."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from brmslike.lazy import arviz_arrays
from brmslike.plots import marks
from brmslike.plots.check_panel import Check, Drawn
from brmslike.plots.check_samples import Sample
from brmslike.plots.curves import finite
from brmslike.plots.style import BLUE, GREY, INK, PALE
from brmslike.plots.text import percent

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def _draw_observed(ax: Axes, x: Any, y: Any, sample: Sample, colour: Any) -> marks.Entries:
    if sample.observed is None:
        return []
    rows = pd.DataFrame({".censored": sample.is_censored} if sample.is_censored.any() else {}, index=range(len(x)))
    marks.draw_observations(ax, x, y, rows, colour)
    return [(marks.line_key(colour, marker="o", markersize=4, linewidth=0), "Observed"), *marks.censoring_keys(rows)]


def _fit_scale(ax: Axes, check: Check, axis: str) -> None:
    """Put the response's scale on an axis, round all that has been drawn."""
    if check.scale.kind != "linear" and (ends := finite(getattr(ax.dataLim, f"interval{axis}"))).size:
        check.scale.apply(ax, axis, ends.min(), ends.max())


def intervals(ax: Axes, check: Check) -> Drawn:
    """From the posterior or, if the sample has weights for it, from the posterior without each row."""
    sample, chances = check.sample, [(1 - check.width) / 2, 0.5, (1 + check.width) / 2]
    at = np.arange(1, len(sample.table) + 1) if check.x is None else sample.table[check.x].to_numpy(dtype=float)
    if sample.log_weights is None:
        name, (lower, median, upper) = "Simulated", np.quantile(sample.simulated, chances, axis=0)
    else:
        name, by_row = "Left out", (sample.simulated.T[:, None], sample.log_weights.T[:, None])
        lower, median, upper = (arviz_arrays.array_stats.loo_quantile(*by_row, chance) for chance in chances)
    ax.vlines(at, lower, upper, color=PALE, linewidth=1.5)
    ax.plot(at, median, "_", color=BLUE, markersize=4)
    keys = _draw_observed(ax, at, sample.observed, sample, INK)
    _fit_scale(ax, check, "y")
    keys.append((marks.line_key(PALE), f"{name}, {percent(check.width)}"))
    return check.names(check.x or ".row"), check.axis_name, keys


def scatter_avg(ax: Axes, check: Check) -> Drawn:
    sample, average = check.sample, check.sample.simulated.mean(axis=0)
    keys = _draw_observed(ax, average, sample.observed, sample, BLUE)
    _fit_scale(ax, check, "x")
    _fit_scale(ax, check, "y")
    ends = [min(ax.get_xlim()[0], ax.get_ylim()[0]), max(ax.get_xlim()[1], ax.get_ylim()[1])]
    ax.plot(ends, ends, color=GREY, linestyle="--", linewidth=1, scalex=False, scaley=False)
    return check.scale.name(check.names("Average prediction")), check.axis_name, keys if len(keys) > 1 else []


def error_scatter_avg(ax: Axes, check: Check) -> Drawn:
    """The response against its error, as in brms; or the error against the column x."""
    sample, name = check.sample, check.names("Average error")
    errors = sample.observed - sample.simulated.mean(axis=0)
    marks.draw_references(ax, 0, horizontal=check.x is not None)
    if check.x is None:
        keys, names = _draw_observed(ax, errors, sample.observed, sample, BLUE), (name, check.axis_name)
        _fit_scale(ax, check, "y")
    else:
        at = sample.table[check.x].to_numpy(dtype=float)
        keys, names = _draw_observed(ax, at, errors, sample, BLUE), (check.names(check.x), name)
    return *names, keys if len(keys) > 1 else []
