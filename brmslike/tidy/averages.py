"""Predictions, contrasts and slopes, averaged over the rows of a table within each draw."""

from __future__ import annotations

import secrets
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from brmslike.design.arithmetic import is_stepwise
from brmslike.design.table import as_table
from brmslike.errors import BrmslikeError, suggestion
from brmslike.formula.syntax import Name
from brmslike.results.posterior import Options
from brmslike.results.quantity import Batch, Quantity
from brmslike.tidy.arguments import Names, as_list, check_columns
from brmslike.tidy.contrasts import compare_levels
from brmslike.tidy.grid import data_grid, is_continuous, span
from brmslike.tidy.tables import from_array, group_rows

if TYPE_CHECKING:
    from brmslike.results.fit import Fit


_STEP = 1e-6  # of a predictor's range, for slopes


def average_predictions(
    fit: Fit,
    at: Mapping[str, Any] | None = None,
    *,
    by: Names = None,
    newdata: Any = None,
    dpar: str | None = None,
    nlpar: str | None = None,
    **options: Unpack[Options],
) -> pd.DataFrame:
    """The expected response, averaged over the table's rows.

    Parameters
    ----------
    fit : Fit
    at : dict, optional
        Values to give to every row in turn: ``{"treated": [0, 1]}`` averages over the whole table as if nobody
        were treated, and as if everybody were.
    by : str or list of str, optional
        Average within the groups that these columns form.
    newdata : DataFrame, optional
        The rows to average over. By default those that the model was fitted to.
    dpar, nlpar, **options : optional
        As in ``Fit.posterior_epred``: `resp`, `ndraws`, `re_formula`, `allow_new_levels`, `sample_new_levels` and `seed`.

    Returns
    -------
    DataFrame
        Tidy draws: the columns of `at` and `by`, ``.draw`` and ``.epred``, and ``.category`` for ordinal and
        categorical models. For binomial models, ``.unit`` says whether these are successes or probabilities.
    """
    fit, at = fit.of(options.get("resp")), at or {}
    _check_predictors(fit, list(at))
    rows = _rows(fit, newdata)
    groups = [name for name in as_list(by) if name not in at]
    options, settings = _with_seed(options), data_grid(fit, at)[list(at)]

    def tables() -> Iterator[pd.DataFrame]:
        for position in range(len(settings)):
            yield rows.assign(**settings.take(np.full(len(rows), position)).set_axis(rows.index))

    parts = []
    for table in tables():
        check_columns(table, groups)
        expected = fit.predicting(table, None, tables, **options).epred(dpar, nlpar)
        parts.append(_average(expected, expected.chunks(), table, [*at, *groups], ".epred", _unit(fit, dpar, nlpar)))
    return pd.concat(parts, ignore_index=True)


def average_comparisons(
    fit: Fit,
    variable: str,
    values: Sequence[Any] | None = None,
    *,
    by: Names = None,
    comparison: str = "difference",
    newdata: Any = None,
    dpar: str | None = None,
    nlpar: str | None = None,
    **options: Unpack[Options],
) -> pd.DataFrame:
    """How the average prediction changes when every row is moved from one value of a predictor to another.

    Parameters
    ----------
    fit : Fit
    variable : str
        The predictor to set.
    values : list, optional
        Its values; each of the others is compared with the first. By default a factor's levels, or the two
        values of a numeric column that has only two.
    by : str or list of str, optional
        Average within the groups that these columns form.
    comparison : {"difference", "ratio"}
        Of the two averages.
    newdata, dpar, nlpar, **options : optional
        As in `average_predictions`.

    Returns
    -------
    DataFrame
        Tidy draws: labels such as ``"b - a"`` in the column `variable`, the columns of `by`, ``.draw``, ``.epred``.
    """
    fit = fit.of(options.get("resp"))
    _check_predictors(fit, [variable])
    if values is None and is_continuous(fit, variable) and fit.data[variable].nunique() > 2:
        raise BrmslikeError(f"{variable!r} is continuous. Give the values to compare, or use average_slopes.")
    if values is None:
        values = np.unique(fit.data[variable]).tolist() if is_continuous(fit, variable) else span(fit, variable, 2)
    values = list(dict.fromkeys(as_list(values)))
    averages = average_predictions(fit, {variable: values}, by=by, newdata=newdata, dpar=dpar, nlpar=nlpar, **options)
    return compare_levels(averages, variable, reference=values[0], within=as_list(by), comparison=comparison)


def average_slopes(
    fit: Fit,
    variable: str,
    *,
    by: Names = None,
    newdata: Any = None,
    dpar: str | None = None,
    nlpar: str | None = None,
    **options: Unpack[Options],
) -> pd.DataFrame:
    """The derivative of the expected response with respect to a predictor, averaged over the table's rows.

    Parameters
    ----------
    fit : Fit
    variable : str
        A numeric predictor. Every term that uses it counts, interactions and smooths included. A jump, as of
        ``I(x >= 5)``, has no slope and is left out: `average_comparisons` measures it.
    by : str or list of str, optional
        Average within the groups that these columns form.
    newdata, dpar, nlpar, **options : optional
        As in `average_predictions`.

    Returns
    -------
    DataFrame
        Tidy draws: the columns of `by`, ``.draw`` and ``.slope``.
    """
    fit = fit.of(options.get("resp"))
    _check_predictors(fit, [variable])
    if not is_continuous(fit, variable):
        raise BrmslikeError(f"{variable!r} has levels, so it has no slope. Use average_comparisons.")
    rows = _rows(fit, newdata)
    check_columns(rows, [variable, *as_list(by)])
    options, fitted = _with_seed(options), fit.data[variable].dropna().to_numpy(float)
    x = fit.outcomes[0].scope.on(rows).numbers(Name(variable))
    points = _points_around(x, fitted.min(), fitted.max(), 4 if _may_jump(fit) else 2)
    nudged = [rows.assign(**{variable: at}) for at in points]
    expected = [fit.predicting(table, rows, lambda: nudged, **options).epred(dpar, nlpar) for table in nudged]

    def slopes() -> Iterator[tuple[Batch, NDArray[np.float64]]]:
        for where in expected[0].layout.batches:
            heights = [each.at(where) for each in expected]
            runs = np.diff(points[:, where], axis=0).reshape(len(points) - 1, -1, *[1] * (heights[0].ndim - 2))
            found = [(high - low) / run for (low, high), run in zip(pairwise(heights), runs, strict=True)]
            # Of three neighbouring stretches, at most one holds a jump.
            yield where, found[0] if len(found) == 1 else np.median(found, axis=0)

    return _average(expected[0], slopes(), rows, as_list(by), ".slope", _unit(fit, dpar, nlpar))


def _points_around(x: NDArray[np.float64], low: float, high: float, count: int) -> NDArray[np.float64]:
    """Evenly spaced values on both sides of each x, but within the fitted range: beyond, log(x) may not exist."""
    step = np.maximum(_STEP * (high - low or 1), 16 * np.spacing(np.abs(x)))
    first = x - step * (count - 1) / 2
    if low < high:
        is_inside = (x >= low) & (x <= high)
        first = np.where(is_inside, np.clip(first, low, high - step * (count - 1)), first)
        return np.where(
            is_inside,
            np.clip(first + step * np.arange(count)[:, None], low, high),
            first + step * np.arange(count)[:, None],
        )
    return first + step * np.arange(count)[:, None]


def _may_jump(fit: Fit) -> bool:
    sides = [side for outcome in fit.outcomes for side in outcome.formula.sides()]
    return any(is_stepwise(node) for side in sides for node in side.walk())


def _with_seed(options: Options) -> Options:
    """One seed for all the predictions of a call, so that a new group has the same effects in each."""
    return options if options.get("seed") is not None else {**options, "seed": secrets.randbits(63)}


def _unit(fit: Fit, dpar: str | None, nlpar: str | None) -> str:
    """Only where there could be doubt of it."""
    if not any(outcome.family.has_trials for outcome in fit.outcomes) or nlpar or dpar not in (None, "mu"):
        return ""
    return "probability" if dpar else "successes in a row's trials"


def _check_predictors(fit: Fit, names: list[str]) -> None:
    for name in names:
        if name not in fit.predictors:
            raise BrmslikeError(f"the model has no predictor {name!r}.{suggestion(name, fit.predictors)}")


def _rows(fit: Fit, newdata: Any) -> pd.DataFrame:
    """Without a lagged response: it would stay as observed while the predictors change, and so mute their effects."""
    rows = (fit.data if newdata is None else fit.outcomes[0].on(as_table(newdata)).table).reset_index(drop=True)
    lagged = {name for term in fit.specification.terms for name in term.lagged_columns()} - fit.predictors.keys()
    return rows.drop(columns=list(lagged), errors="ignore")


def _average(
    quantity: Quantity,
    chunks: Iterator[tuple[Batch, NDArray[np.float64]]],
    rows: pd.DataFrame,
    by: list[str],
    name: str,
    unit: str,
) -> pd.DataFrame:
    """Group means of values that have the quantity's shape, draws x rows (x categories)."""
    codes, groups = group_rows(rows, by)
    totals = np.empty(0)
    for where, values in chunks:
        if not totals.size:
            totals = np.zeros((len(groups), len(values), *values.shape[2:]))
        present, position = np.unique(codes[where], return_inverse=True)
        totals[present] += np.tensordot(np.eye(len(present))[position], values, axes=(0, 1))
    means = (totals.T / np.bincount(codes)).T
    table = from_array(np.moveaxis(means, 0, 1), groups, name, quantity.categories, quantity.layout.draw_ids + 1)
    return table.assign(**{".unit": unit}) if unit else table
