"""Posterior and prior predictive checks."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from brmslike.checks import one_of
from brmslike.design.table import as_table
from brmslike.errors import BrmslikeError
from brmslike.plots.check_types import BY_ROW, CHECK_TYPES, STATISTICS, Check, Sample
from brmslike.plots.panels import Facets
from brmslike.plots.text import LabelMap, Labels
from brmslike.tidy.arguments import as_fits, as_widths, check_columns
from brmslike.tidy.tables import is_numeric, levels_of, repeated

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from brmslike.results.fit import Fit

_MOST_BARS = 40
_CELLS = 20_000_000  # draws x rows simulated at most, unless ndraws asks for more
_MOST_REPEATED = 100_000  # rows that weights may stand for


def pp_check(
    fit: Fit | Mapping[str, Fit],
    type: str | None = None,
    *,
    ndraws: int | None = None,
    stat: str | Callable[[NDArray[np.float64]], float] = "mean",
    x: str | None = None,
    group: str | None = None,
    width: float = 0.9,
    newdata: Any = None,
    resp: str | None = None,
    seed: int | None = None,
    xlim: tuple[float, float] | None = None,
    ncols: int | None = None,
    ax: Any = None,
    labels: LabelMap = None,
    title: str | None = None,
) -> Figure:
    """Compare the observed response with responses simulated from the fit.

    Simulated responses are not censored, so each censored observation is drawn from the fit within its limits.
    Where a distribution or a statistic is compared, rows count by their `weights()`.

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
    resp : str, optional
        Which of several responses to check.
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
    fits, names = {key: each.of(resp) for key, each in as_fits(fit).items()}, Labels(labels)
    for each in fits.values():
        if each.outcome.family.is_vector:
            raise BrmslikeError(f"pp_check is not supported for the family {each.family}.")
    given = None if newdata is None else as_table(newdata)
    if type is None:
        type = "bars" if all(_has_few_values(each, given) for each in fits.values()) else "dens_overlay"
    one_of("type", type, CHECK_TYPES)
    if not callable(stat):
        one_of("stat", stat, STATISTICS)
    width = as_widths(width)[-1]
    samples = {key: _sample(each, type, given, [x, group], ndraws, seed) for key, each in fits.items()}
    if x is not None and not all(is_numeric(sample.table[x]) for sample in samples.values()):
        raise BrmslikeError(f"x must be numeric, and {x!r} is not. Give it as group.")

    model = ".model" if isinstance(fit, Mapping) else None
    cells = pd.DataFrame({".model": repeated(fits, 1)} if model else {}, index=range(len(fits)))
    if group is not None:
        levels = levels_of(pd.concat([sample.table[group] for sample in samples.values()]))
        cells = cells.merge(pd.DataFrame({group: repeated(levels, 1)}), how="cross")
    panels = Facets(ax, cells, model if group else None, group or model, names, ncols, title=title)
    legend: dict[str, Any] = {}
    for axes, cell in panels:
        each, sample = fits[cell.get(".model")], samples[cell.get(".model")]
        if group is not None:
            sample = sample.rows(sample.table[group].isin([cell[group]]).to_numpy())
        if len(sample.table):
            response = each.response_name
            ticks = {code: names.level(response, label) for code, label in sample.labels.items()}
            check = Check(sample, x, names(response), ticks, stat, width, names)
            xlabel, ylabel, entries = CHECK_TYPES[type](axes, check)
            legend |= {text: key for key, text in entries}
            axes.set_xlabel(xlabel)
    panels.finish(ylabel=ylabel, xlim=xlim)
    panels.legend([(key, text) for text, key in legend.items()])
    return panels.figure


def _has_few_values(fit: Fit, newdata: pd.DataFrame | None) -> bool:
    if not fit.family.discrete or fit.categories:
        return bool(fit.categories)
    if newdata is None and not fit.outcome.response.is_observed:
        return fit.family.kind != "count"
    return bool(np.ptp(fit.observed(newdata)) < _MOST_BARS)


def _sample(
    fit: Fit, type: str, newdata: pd.DataFrame | None, columns: list[str | None], ndraws: int | None, seed: int | None
) -> Sample:
    outcome = fit.outcome
    if type == "bars" and not fit.family.discrete:
        raise BrmslikeError('bars count the values of a discrete response. Use type="dens_overlay".')
    if type != "bars" and fit.family.kind == "nominal":
        raise BrmslikeError('the categories of this response have no order. Use type="bars".')
    table = outcome.scope.table if newdata is None else outcome.on(newdata).table
    check_columns(table, columns)
    is_observed = newdata is not None or outcome.response.is_observed
    if is_observed and "weights" in outcome.response.additions and type not in BY_ROW:
        weights = outcome.response.rows(outcome.on(table))["weights"]
        table = newdata = table.take(_in_proportion(weights))
    usual = 50 if type == "dens_overlay" else max(100, _CELLS // len(table))
    prediction = fit.predicting(newdata, ndraws=min(usual, fit.ndraws) if ndraws is None else ndraws, seed=seed)
    simulated = prediction.simulated().array()
    if not is_observed and type not in ("scatter", "scatter_avg"):
        return Sample(table, simulated, None, None, np.zeros(len(table), bool), {}).labelled_as(fit, type)
    observed = (
        outcome.response.rows(prediction.scope, weighted=False)
        if newdata is not None
        else outcome.response.training_rows
    )
    if newdata is None:
        outcome.response.require_observed()
    y, is_censored = observed["y"], observed.get("censored", np.zeros(len(table))) > 0
    completed = prediction.completed().array() if is_censored.any() else y[None]
    return Sample(table, simulated, y, completed, is_censored, {}).labelled_as(fit, type)


def _in_proportion(weights: np.ndarray) -> np.ndarray:
    """Positions of rows, each as often as its weight says: exactly for counts, and evenly spaced for others."""
    if not weights.any():
        raise BrmslikeError("the weights are all 0, so there is nothing to compare.")
    are_counts = (weights == weights.round()).all() and weights.sum() <= _MOST_REPEATED
    size = int(weights.sum()) if are_counts else len(weights)
    return np.searchsorted(np.cumsum(weights), (np.arange(size) + 0.5) * weights.sum() / size)
