"""Estimates of out-of-sample fit: PSIS-LOO (Vehtari, Gelman and Gabry 2017) and WAIC; and R-squared."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from brmslike.design.table import name_rows
from brmslike.errors import BrmslikeError
from brmslike.lazy import arviz_arrays
from brmslike.specification.specification import Specification

if TYPE_CHECKING:
    from brmslike.results.prediction import Quantity

_HIGH_P_WAIC = 0.4
_LEAST_DRAWS = 25


@dataclass(frozen=True, repr=False, eq=False)
class Criterion:
    """An estimate of the expected log predictive density.

    Attributes
    ----------
    pointwise
        By row of the table: `elpd`, `p`, `lppd` and, for LOO, `pareto_k`.
    elpd, se, p
        The total, its standard error, and the effective number of parameters.
    ic, lppd
        The total on the deviance scale, and the in-sample log pointwise predictive density.
    """

    name: str
    pointwise: pd.DataFrame
    ndraws: int
    observed: pd.Series  # with `rows`, what tells whether two criteria can be compared
    rows: pd.DataFrame
    discrete: bool

    @classmethod
    def of(cls, name: str, spec: Specification, ndraws: int, **columns: np.ndarray) -> Criterion:
        table = spec.scope.table
        pointwise = pd.DataFrame(
            {"elpd": columns["elpd"], "p": columns["lppd"] - columns["elpd"], **columns}, table.index
        )
        observed = pd.Series(spec.response.y, table.index, name=str(spec.formula.response))
        return cls(name, pointwise, ndraws, observed, table, spec.family.discrete)

    @property
    def elpd(self) -> float:
        return float(self.pointwise["elpd"].to_numpy().sum())

    @property
    def se(self) -> float:
        return error_of_sum(self.pointwise["elpd"].to_numpy())

    @property
    def p(self) -> float:
        return float(self.pointwise["p"].to_numpy().sum())

    @property
    def ic(self) -> float:
        return -2 * self.elpd

    @property
    def lppd(self) -> float:
        return float(self.pointwise["lppd"].to_numpy().sum())

    @property
    def pareto_k(self) -> pd.Series:
        if "pareto_k" not in self.pointwise:
            raise AttributeError(f"{self.name} has no Pareto k; loo has.")
        return self.pointwise["pareto_k"]

    @property
    def k_threshold(self) -> float:
        """The Pareto k above which importance sampling is not to be trusted."""
        return min(0.7, 1 - 1 / np.log10(self.ndraws))

    @property
    def trouble(self) -> str:
        """Which rows make the estimate unreliable, if any."""
        index = self.pointwise.index
        if self.name == "loo" and (high := self.pareto_k.to_numpy() > self.k_threshold).any():
            return (
                f"Pareto k is above {self.k_threshold:.2g} for {name_rows(index, high)}, so LOO may be off. "
                "Use loo(reloo=True) or kfold(), and look at these rows."
            )
        if self.name == "waic" and (high := self.pointwise["p"].to_numpy() > _HIGH_P_WAIC).any():
            return f"p_waic is above {_HIGH_P_WAIC} for {name_rows(index, high)}, so WAIC may be off. Use loo()."
        return ""

    def __repr__(self) -> str:
        rows = {
            f"elpd_{self.name}": (self.elpd, self.se),
            f"p_{self.name}": (self.p, error_of_sum(self.pointwise["p"].to_numpy())),
            self.name.removesuffix("ic") + "ic": (self.ic, 2 * self.se),
        }
        table = pd.DataFrame(rows, index=["Estimate", "SE"]).T.to_string(float_format="%.1f")
        return f"Computed from {self.ndraws} draws and {len(self.pointwise)} rows.\n\n{table}\n\n{self.trouble}".strip()


def error_of_sum(values: np.ndarray) -> float:
    return float(np.sqrt(len(values) * values.var(ddof=1))) if len(values) > 1 else np.nan


def log_mean_exp(values: np.ndarray) -> np.ndarray:
    """Over the last axis."""
    top = np.nan_to_num(values.max(axis=-1), neginf=0.0)
    with np.errstate(divide="ignore"):
        return top + np.log(np.exp(values - top[..., None]).mean(axis=-1))


def waic(spec: Specification, log_lik: Quantity) -> Criterion:
    found = [(log_mean_exp(values.T), values.var(axis=0, ddof=1)) for _, values in log_lik.chunks()]
    lppd, penalty = map(np.concatenate, zip(*found, strict=True))
    return Criterion.of("waic", spec, log_lik.prediction.ndraws, elpd=lppd - penalty, lppd=lppd)


def loo(spec: Specification, log_lik: Quantity, relative_efficiency: float) -> Criterion:
    ndraws, found = log_lik.prediction.ndraws, []
    if ndraws < _LEAST_DRAWS:
        raise BrmslikeError(f"LOO needs at least {_LEAST_DRAWS} draws.")
    for _, chunk in log_lik.chunks():
        values = np.ascontiguousarray(chunk.T)
        lppd, k = log_mean_exp(values), np.zeros(len(values))
        elpd, varies = lppd.copy(), np.ptp(values, axis=1) > 1e-12  # a row of weight 0 has no tail to fit
        if varies.any():
            with np.errstate(all="ignore"):
                log_weights, k[varies] = arviz_arrays.array_stats.psislw(values[varies], r_eff=relative_efficiency)
            elpd[varies] = log_mean_exp(log_weights + values[varies]) + np.log(ndraws)
        found.append((elpd, lppd, k))
    elpd, lppd, k = map(np.concatenate, zip(*found, strict=True))
    return Criterion.of("loo", spec, ndraws, elpd=elpd, lppd=lppd, pareto_k=k)


def r_squared(epred: Quantity, y: np.ndarray) -> np.ndarray:
    """For each draw, the variance of the fit over itself plus that of the residuals (Gelman and others 2019)."""
    sums = np.zeros((2, 2, epred.prediction.ndraws))  # of fits and residuals, and of their squares
    for rows, values in epred.chunks():
        fitted = values @ np.arange(1, values.shape[-1] + 1) if epred.categories else values
        for total, part in zip(sums, (fitted - y.mean(), y[rows] - fitted), strict=True):
            total += part.sum(axis=1), np.einsum("ij,ij->i", part, part)
    explained, residual = np.maximum(sums[:, 1] - sums[:, 0] ** 2 / len(y), 0)
    return explained / (explained + residual)
