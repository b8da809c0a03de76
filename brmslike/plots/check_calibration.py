"""Checks that predicted probabilities come true as often as they should. ArviZ computes them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from brmslike.lazy import arviz_arrays
from brmslike.plots import marks
from brmslike.plots.check_panel import Check, Drawn
from brmslike.plots.check_samples import Sample
from brmslike.plots.style import BLUE, GREY, INK, PALE, RED, SMALL_SIZE
from brmslike.plots.text import percent

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_UNIFORM_CURVES = 50


def _draw_with_arviz(ax: Axes, plot: str, groups: dict[str, Any], visuals: dict[str, Any], **options: Any) -> None:
    """Have a function of arviz-plots draw on our axes. `groups` has arrays whose last axis is the rows."""
    import arviz_plots
    import xarray as xr

    dimensions = ("chain", "draw", "row")
    tree = xr.DataTree.from_dict({name: xr.Dataset({"y": (dimensions[-y.ndim :], y)}) for name, y in groups.items()})
    places: dict[str, dict[str, Any]] = {"/": {"figure": ax.get_figure(root=True)}, "plot": {"y": ax}}
    canvas = xr.DataTree.from_dict(
        {path: xr.Dataset({key: np.array(x, dtype=object) for key, x in held.items()}) for path, held in places.items()}
    )
    group = next(iter(groups))
    collection = arviz_plots.PlotCollection(tree[group].to_dataset(), canvas, backend="matplotlib")
    unlabelled = dict.fromkeys(["title", "xlabel", "ylabel"], False)
    getattr(arviz_plots, plot)(tree, group=group, plot_collection=collection, visuals=unlabelled | visuals, **options)


def loo_pit(sample: Sample) -> np.ndarray:
    """Each row's chance of a lower response, as predicted from the other rows. A right model makes these uniform.

    Ties are split at random. A censored row takes one of its completed values: that is a draw from its prediction
    given the other rows and its own limits, so the result is uniform between the chances at those limits.
    """
    assert sample.completed is not None and sample.log_weights is not None
    size = len(sample.table)
    observed = sample.completed[sample.rng.integers(len(sample.completed), size=size), np.arange(size)]
    simulated, log_weights = sample.simulated.T[:, None], sample.log_weights.T[:, None]
    shares = arviz_arrays.array_stats.loo_pit(simulated, observed, log_weights, random_state=sample.rng)
    # The observation takes a place among the draws, so that one beyond them all is not at exactly 0 or 1.
    effective_draws = 1 / np.exp(2 * sample.log_weights).sum(axis=0)
    return (effective_draws * np.clip(shares, 0, 1) + sample.rng.random(size)) / (effective_draws + 1)


def loo_pit_overlay(ax: Axes, check: Check) -> Drawn:
    size = len(check.sample.table)
    values = np.vstack([loo_pit(check.sample), check.sample.rng.random((_UNIFORM_CURVES, size))])
    bandwidth = min(0.2 * size**-0.2, 0.08)  # one for all the curves, and within what the reflection at the ends covers
    grid, heights, _ = arviz_arrays.array_stats.kde(values, grid_len=256, bw=bandwidth, custom_lims=(0, 1))
    marks.draw_lines(ax, grid[1:], heights[1:], BLUE, alpha=0.25, linewidths=0.8)
    ax.plot(grid[0], heights[0], color=INK, linewidth=2)
    ax.set(xlim=(0, 1), ylim=(0, None))
    keys = [*check.observed_keys(marks.line_key(INK)), (marks.line_key(PALE), "Uniform")]
    return f"{check.names('LOO-PIT')} of {check.response}", check.names("Density"), keys


def loo_pit_ecdf(ax: Axes, check: Check) -> Drawn:
    """With ArviZ's test of uniformity, which allows for the dependence between the rows' values."""
    visuals = {
        "ecdf_lines": {"color": INK},
        "suspicious_points": {"color": RED, "marker": "o", "size": 10},
        "p_value_text": False,
    }
    values = loo_pit(check.sample)
    options = {"sample_dims": ["row"], "method": "pot_c", "envelope_prob": 0.99}
    _draw_with_arviz(ax, "plot_ecdf_pit", {"loo_pit": values}, visuals, **options)
    ax.set_ylim(1.25 * np.array(ax.get_ylim()))
    p = float(arviz_arrays.array_stats.uniformity_test(values, method="pot_c")[0])
    text = "p < 0.001" if p < 0.001 else f"p = {p:.2g}"
    ax.text(0.03, 0.97, text, transform=ax.transAxes, va="top", color=INK, fontsize=SMALL_SIZE)
    suspicious = (marks.line_key(RED, marker="o", markersize=4, linewidth=0), "Not uniform, at 1%")
    keys = [*check.observed_keys(marks.line_key(INK)), *([suspicious] if p < 0.01 else [])]
    return f"{check.names('LOO-PIT')} of {check.response}", check.names("Cumulative share less uniform"), keys


def calibration(ax: Axes, check: Check) -> Drawn:
    """An isotonic regression of the events on their predicted probabilities (Dimitriadis, Gneiting and Jordan 2021)."""
    sample = check.sample
    assert sample.observed is not None
    groups = {"posterior_predictive": sample.simulated[None].astype(int), "observed_data": sample.observed.astype(int)}
    visuals = {
        "reference_line": {"color": GREY, "width": 1},
        "lines": {"color": INK, "width": 2},
        "credible_interval": {"color": PALE, "alpha": 0.7, "linewidth": 0},
    }
    _draw_with_arviz(ax, "plot_ppc_pava", groups, visuals, ci_prob=check.width)
    keys = [
        *check.observed_keys(marks.line_key(INK)),
        (marks.patch_key(PALE, 0.7), f"Simulated, {percent(check.width)}"),
    ]
    return check.names("Predicted probability"), check.names("Observed share"), keys
