"""The kinds of predictive check: what each needs, and which one suits a response."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from brmslike.checks import one_of
from brmslike.errors import BrmslikeError
from brmslike.plots import check_calibration, check_distributions, check_rows
from brmslike.plots.check_panel import Check, Drawn
from brmslike.plots.check_samples import censoring

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from brmslike.results.fit import Fit

_FEW_VALUES = 40


@dataclass(frozen=True)
class CheckType:
    draw: Callable[[Axes, Check], Drawn]
    ndraws: int | None = None  # by default; None for as many as memory allows
    shows_rows: bool = False  # each once, whatever its weight
    needs_observed: bool = False
    leaves_one_out: bool = False
    has_scale: bool = True  # which may be logarithmic


CHECK_TYPES = {
    "dens_overlay": CheckType(check_distributions.dens_overlay, ndraws=50),
    "ecdf_overlay": CheckType(check_distributions.ecdf_overlay, ndraws=50),
    "km_overlay": CheckType(check_distributions.km_overlay, ndraws=50),
    "hist": CheckType(check_distributions.hist, ndraws=1000),
    "rootogram": CheckType(check_distributions.rootogram, ndraws=1000),
    "bars": CheckType(check_distributions.bars, has_scale=False),
    "stat": CheckType(check_distributions.stat),
    "intervals": CheckType(check_rows.intervals, shows_rows=True),
    "scatter_avg": CheckType(check_rows.scatter_avg, shows_rows=True, needs_observed=True),
    "scatter": CheckType(check_rows.scatter_avg, shows_rows=True, needs_observed=True),
    "error_scatter_avg": CheckType(check_rows.error_scatter_avg, shows_rows=True, needs_observed=True),
    "loo_intervals": CheckType(check_rows.intervals, shows_rows=True, leaves_one_out=True),
    "loo_pit_overlay": CheckType(check_calibration.loo_pit_overlay, leaves_one_out=True, has_scale=False),
    "loo_pit_ecdf": CheckType(check_calibration.loo_pit_ecdf, leaves_one_out=True, has_scale=False),
    "calibration": CheckType(check_calibration.calibration, ndraws=2000, needs_observed=True, has_scale=False),
}


def plain_name(type: str, group: str | None, x: str | None) -> str:
    """brms has further names for the checks by group and along a column, which here are arguments."""
    name = type
    for suffix, argument, value in (("_grouped", "group", group), ("_vs_x", "x", x)):
        if isinstance(name, str) and name.endswith(suffix):
            if value is None:
                raise BrmslikeError(f"type={type!r} needs a column in {argument}=.")
            name = name.removesuffix(suffix)
    one_of("type", name, CHECK_TYPES)
    return name


def default_type(fit: Fit, newdata: pd.DataFrame | None) -> str:
    """A smooth density is only for a continuous response with no censoring and no mass on the edge of its range."""
    family, response = fit.family, fit.outcome.response
    if family.has_categories or family.kind == "binary":
        return "bars"
    if family.kind == "count":  # tables from a prior differ too much for the interval of a count to say anything
        return "ecdf_overlay" if fit.prior_only else "rootogram"
    if newdata is None and not response.is_observed:
        rows = response.training_rows
        values = np.append(rows.get("trials", []), 0)
    else:
        rows = response.training_rows if newdata is None else response.rows(fit.outcome.on(newdata), weighted=False)
        values = rows["y"]
    if family.discrete:
        return "bars" if np.ptp(values) < _FEW_VALUES else "rootogram"
    is_censored, is_right_censored = censoring(rows)
    if is_censored.any():
        return "km_overlay" if (is_censored == is_right_censored).all() else "ecdf_overlay"
    ends = np.array(family.support.ends)
    return "ecdf_overlay" if family.support.contains(ends[np.isfinite(ends)]).any() else "dens_overlay"


def refuse_unsuited(type: str, fit: Fit, newdata: pd.DataFrame | None) -> None:
    family, kind = fit.family, CHECK_TYPES[type]
    if type in ("bars", "rootogram") and not family.discrete:
        raise BrmslikeError(f'type="{type}" counts the values of a discrete response. Use type="hist".')
    if type == "calibration" and not (family.has_categories or family.kind == "binary"):
        raise BrmslikeError('calibration is for binary and categorical responses. Use type="loo_pit_overlay".')
    if type not in ("bars", "calibration") and family.kind == "nominal":
        raise BrmslikeError('the categories of this response have no order. Use type="bars" or "calibration".')
    if kind.needs_observed and newdata is None:
        fit.outcome.response.require_observed()
    if kind.leaves_one_out:
        fit._require_posterior(type)
        if newdata is not None:
            raise BrmslikeError(f"{type} leaves out each of the fitted rows in turn, so it takes no newdata.")
        if np.isnan(fit.observed()).any():
            raise BrmslikeError(f"{type} is not supported for a response with missing values.")
        if fit.specification.forms[fit.outcome.resp].dependence is not None:
            raise BrmslikeError(f"{type} is not supported where the residuals of rows depend on each other.")
