"""Predictions, contrasts and slopes, averaged over the rows of a table within each draw."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from brmslike.errors import BrmslikeError, suggestion
from brmslike.tidy.arguments import Names, as_list, check_columns
from brmslike.tidy.contrasts import compare_levels
from brmslike.tidy.grid import data_grid, is_continuous, span
from brmslike.tidy.tables import from_array, group_rows

if TYPE_CHECKING:
    from brmslike.results.fit import Fit

_CELLS = 2_000_000  # draws x rows x categories held at once
_STEP = 1e-6  # of a predictor's range, for slopes


def average_predictions(
    fit: Fit,
    at: Mapping[str, Any] | None = None,
    *,
    by: Names = None,
    newdata: pd.DataFrame | None = None,
    ndraws: int | None = None,
    re_formula: str | None = None,
    dpar: str | None = None,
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
    ndraws, re_formula, dpar : optional
        As in ``Fit.posterior_epred``.

    Returns
    -------
    DataFrame
        Tidy draws: the columns of `at` and `by`, ``.draw`` and ``.epred``, and ``.category`` for ordinal and
        categorical models.
    """
    at = at or {}
    _check_predictors(fit, list(at))
    rows = _rows(fit, newdata)
    groups = [name for name in as_list(by) if name not in at]
    expected = partial(fit.posterior_epred, ndraws=ndraws, re_formula=re_formula, dpar=dpar)
    settings = data_grid(fit, at)[list(at)]
    parts = []
    for position in range(len(settings)):
        setting = settings.take(np.full(len(rows), position)).set_axis(rows.index)
        parts.append(_average(fit, expected, rows.assign(**setting), [*at, *groups], ".epred"))
    return pd.concat(parts, ignore_index=True)


def average_comparisons(
    fit: Fit,
    variable: str,
    values: Sequence[Any] | None = None,
    *,
    by: Names = None,
    comparison: str = "difference",
    newdata: pd.DataFrame | None = None,
    ndraws: int | None = None,
    re_formula: str | None = None,
    dpar: str | None = None,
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
    newdata, ndraws, re_formula, dpar : optional
        As in `average_predictions`.

    Returns
    -------
    DataFrame
        Tidy draws: labels such as ``"b - a"`` in the column `variable`, the columns of `by`, ``.draw``, ``.epred``.
    """
    _check_predictors(fit, [variable])
    if values is None and is_continuous(fit, variable) and fit.data[variable].nunique() > 2:
        raise BrmslikeError(f"{variable!r} is continuous. Give the values to compare, or use average_slopes.")
    if values is None:
        values = np.unique(fit.data[variable]).tolist() if is_continuous(fit, variable) else span(fit, variable, 2)
    values = list(dict.fromkeys(as_list(values)))
    averages = average_predictions(
        fit, {variable: values}, by=by, newdata=newdata, ndraws=ndraws, re_formula=re_formula, dpar=dpar
    )
    return compare_levels(averages, variable, reference=values[0], within=as_list(by), comparison=comparison)


def average_slopes(
    fit: Fit,
    variable: str,
    *,
    by: Names = None,
    newdata: pd.DataFrame | None = None,
    ndraws: int | None = None,
    re_formula: str | None = None,
    dpar: str | None = None,
) -> pd.DataFrame:
    """The derivative of the expected response with respect to a predictor, averaged over the table's rows.

    Parameters
    ----------
    fit : Fit
    variable : str
        A numeric predictor. Every term that uses it counts, interactions and smooths included.
    by : str or list of str, optional
        Average within the groups that these columns form.
    newdata, ndraws, re_formula, dpar : optional
        As in `average_predictions`.

    Returns
    -------
    DataFrame
        Tidy draws: the columns of `by`, ``.draw`` and ``.slope``.
    """
    _check_predictors(fit, [variable])
    if not is_continuous(fit, variable):
        raise BrmslikeError(f"{variable!r} has levels, so it has no slope. Use average_comparisons.")
    rows = _rows(fit, newdata)
    check_columns(rows, [variable])
    low, high = float(fit.data[variable].min()), float(fit.data[variable].max())
    expected = partial(fit.posterior_epred, ndraws=ndraws, re_formula=re_formula, dpar=dpar)

    def slopes(chunk: pd.DataFrame) -> NDArray[np.float64]:
        x = chunk[variable].to_numpy(dtype=float)
        step = np.maximum(_STEP * (high - low or 1), 16 * np.spacing(np.abs(x)))
        # One-sided at the ends of the observed range, beyond which log(x) or a spline may not exist.
        below = np.where((x >= low) & (low < high), np.maximum(x - step, low), x - step)
        above = np.where((x <= high) & (low < high), np.minimum(x + step, high), x + step)
        rise = expected(chunk.assign(**{variable: above})) - expected(chunk.assign(**{variable: below}))
        return rise / (above - below).reshape(-1, *[1] * (rise.ndim - 2))

    return _average(fit, slopes, rows, as_list(by), ".slope")


def _check_predictors(fit: Fit, names: list[str]) -> None:
    for name in names:
        if name not in fit.predictors:
            raise BrmslikeError(f"the model has no predictor {name!r}.{suggestion(name, fit.predictors)}")


def _rows(fit: Fit, newdata: pd.DataFrame | None) -> pd.DataFrame:
    rows = fit.data if newdata is None else newdata
    if not isinstance(rows, pd.DataFrame) or not len(rows):
        raise BrmslikeError("newdata must be a pandas DataFrame with at least one row.")
    return rows.reset_index(drop=True)


def _average(
    fit: Fit, quantity: Callable[[pd.DataFrame], NDArray[Any]], rows: pd.DataFrame, by: list[str], name: str
) -> pd.DataFrame:
    """Group means of a quantity that has the shape draws x rows (x categories), a chunk of rows at a time."""
    check_columns(rows, by)
    codes, groups = group_rows(rows, by)
    order = np.argsort(codes, kind="stable")
    size = max(1, _CELLS // (fit.ndraws * max(1, len(fit.categories))))
    totals = np.empty(0)
    for start in range(0, len(rows), size):
        positions = order[start : start + size]
        values = np.moveaxis(quantity(rows.take(positions)), 1, 0)
        if start == 0:
            totals = np.zeros((len(groups), *values.shape[1:]))
        present, first = np.unique(codes[positions], return_index=True)
        totals[present] += np.add.reduceat(values, first)
    means = (totals.T / np.bincount(codes)).T
    count = means.shape[1]  # evenly spaced draws keep the numbers that they have in the fit
    numbers = np.arange(count) * fit.ndraws // count + 1
    return from_array(np.moveaxis(means, 0, 1), groups, name, fit.categories, numbers)
