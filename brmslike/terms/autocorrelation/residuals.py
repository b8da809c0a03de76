"""How the residuals of a Gaussian or Student response depend on each other.

A prediction has the inputs `{key}_group` and `{key}_when` of its series, and `{key}_y`, which is NaN on the rows to
forecast. Without the first, autocorrelation is left out.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from brmslike.lazy import Tensor, pt
from brmslike.terms.autocorrelation.covariance import Covariance
from brmslike.terms.autocorrelation.loops import ARMA_SHIFTS, SUMS_BY_SERIES, arma_shifts
from brmslike.terms.autocorrelation.series import Series
from brmslike.terms.dependence import Dependence, PredictedRows, SampledRows
from brmslike.terms.plan import Arrays, Graph

_LOG_2PI = math.log(2 * math.pi)


def by_row(rows: PredictedRows, values: np.ndarray | float) -> np.ndarray:
    """As rows x draws, since recursions go a row at a time."""
    return np.broadcast_to(values, rows.shape).T


@dataclass(frozen=True)
class Lags:
    """brms's ARMA terms without `cov`: earlier errors are added to the mean, and a series starts with none."""

    key: str
    classes: tuple[str, ...]

    def in_graph(self, graph: Graph, residuals: Tensor) -> Tensor:
        key = self.key
        ar, ma = (graph[f"{key}_{x}"] if x in self.classes else graph.data(f"{key}_no_lags") for x in ("ar", "ma"))
        layout = (graph.data(f"{key}_{name}") for name in ("order", "previous", "no_forecasts"))
        return graph.loop(ARMA_SHIFTS, residuals, ar, ma, *layout)[0]

    def inputs(self, size: int) -> dict[str, np.ndarray]:
        return {f"{self.key}_no_lags": np.zeros(0), f"{self.key}_no_forecasts": np.zeros(size, dtype=np.int64)}

    def shifts(self, series: Series, draws: Arrays, residuals: np.ndarray, is_forecast: np.ndarray) -> np.ndarray:
        ar, ma = (draws[f"{self.key}_{x}"].T if x in self.classes else np.zeros(0) for x in ("ar", "ma"))
        with np.errstate(all="ignore"):  # coefficients have no bounds, so a series may explode
            return arma_shifts(residuals.shape[1:], residuals, ar, ma, series.order, series.previous, is_forecast)[0]


@dataclass(frozen=True)
class LaggedErrors(Dependence):
    """Each row has the family's own distribution, given the rows before it."""

    lags: Lags

    def log_density(self, graph: Graph, rows: SampledRows) -> Tensor:
        mu = rows.values["mu"]
        return rows.with_mean(mu + self.lags.in_graph(graph, rows.rows["y"] - mu)).log_likelihood()

    def conditional(self, rows: PredictedRows) -> PredictedRows:
        return self._given(rows, rows.inputs[f"{self.lags.key}_y"]) if f"{self.lags.key}_y" in rows.inputs else rows

    def _given(self, rows: PredictedRows, y: np.ndarray) -> PredictedRows:
        """Missing responses are drawn on the way, and become the rows' own."""
        mu, is_missing = rows.arrays["mu"], np.isnan(y)
        residuals = np.array(by_row(rows, y - mu), order="C")
        if is_missing.any():
            residuals[is_missing] = rows.changed(mu=np.zeros((1, 1))).of_rows(np.flatnonzero(is_missing)).draw().T
        series = Series.of_rows(self.lags.key, rows.inputs)
        mean = mu + self.lags.shifts(series, rows.draws, residuals, is_missing).T
        if is_missing.any() and "y" not in rows.arrays:
            return rows.changed(mu=mean, y=np.where(is_missing, mean + residuals.T, y))
        return rows.changed(mu=mean)

    def draw(self, rows: PredictedRows) -> np.ndarray:
        key = self.lags.key
        if f"{key}_group" not in rows.inputs:
            return rows.draw()
        if f"{key}_y" not in rows.inputs:
            return self._given(rows, np.full(rows.shape[1], np.nan)).arrays["y"]
        is_missing = np.isnan(rows.inputs[f"{key}_y"])
        return np.where(is_missing, rows.arrays["y"], rows.draw()) if is_missing.any() else rows.draw()


def joint_log_density(squares: Tensor, sizes: Tensor, nu: Tensor | None) -> Tensor:
    """Of normal or Student vectors with these squared lengths and sizes, before their determinants."""
    if nu is None:
        return -pt.sum(squares + sizes * _LOG_2PI) / 2
    half = (nu + sizes) / 2
    constants = pt.gammaln(half) - pt.gammaln(nu / 2) - sizes / 2 * pt.log(nu * math.pi)
    return pt.sum(constants - half * pt.log1p(squares / nu))


def log_density_given_the_others(
    solved: np.ndarray,
    precisions: np.ndarray,
    squares: np.ndarray | float,
    sizes: np.ndarray | int,
    nu: np.ndarray | None,
) -> np.ndarray:
    """Of each row of a normal or Student vector (Bürkner, Gabry and Vehtari 2021), in the terms of a `Solution`."""
    own = solved**2 / precisions  # the row's share of its vector's squared length
    if nu is None:
        return (np.log(precisions) - own - _LOG_2PI) / 2
    half, rest = (nu + sizes) / 2, nu + squares - own
    constants = special.gammaln(half) - special.gammaln(half - 0.5)
    return constants + np.log(precisions / (np.pi * rest)) / 2 - half * np.log1p(own / rest)


@dataclass(frozen=True)
class CorrelatedResiduals(Dependence):
    """Each series is one multivariate normal or Student vector."""

    covariance: Covariance
    is_student: bool

    def log_density(self, graph: Graph, rows: SampledRows) -> Tensor:
        key, y, has_se = self.covariance.key, rows.rows["y"], "se" in rows.rows
        sigma = rows.values["own_sigma" if has_se else "sigma"]
        noise = (rows.rows["se"] / sigma) ** 2 if has_se else pt.zeros_like(y)
        squares, log_determinant = self.covariance.squares(graph, (y - rows.values["mu"]) / sigma, noise)
        scales = log_determinant / 2 + pt.mean(pt.log(sigma)) * y.shape[0]
        if not self.is_student:
            return joint_log_density(squares, 1, None) - scales
        order, bounds = graph.data(f"{key}_order"), graph.data(f"{key}_bounds")
        (by_series,) = graph.loop(SUMS_BY_SERIES, squares, order, bounds)
        return joint_log_density(by_series, bounds[1:] - bounds[:-1], rows.values["nu"]) - scales

    def _is_left_out(self, rows: PredictedRows) -> bool:
        return f"{self.covariance.key}_group" not in rows.inputs

    def _is_known(self, rows: PredictedRows) -> np.ndarray:
        y = rows.inputs.get(f"{self.covariance.key}_y")
        return np.zeros(rows.shape[1], dtype=bool) if y is None else ~np.isnan(y)

    def _scales(self, rows: PredictedRows) -> tuple[np.ndarray, np.ndarray]:
        """Sigma, and the noise."""
        if "se" not in rows.arrays:
            return rows.value("sigma"), by_row(rows, 0.0)
        sigma = rows.value("own_sigma")
        return sigma, by_row(rows, (rows.arrays["se"] / sigma) ** 2)

    def _standardised(self, rows: PredictedRows, sigma: np.ndarray) -> np.ndarray:
        y = rows.inputs[f"{self.covariance.key}_y"]
        return np.ascontiguousarray(by_row(rows, np.where(np.isnan(y), 0.0, (y - rows.value("mu")) / sigma)))

    def _nu(self, rows: PredictedRows) -> np.ndarray:
        return by_row(rows, rows.value("nu"))[0]

    def log_likelihood(self, rows: PredictedRows) -> np.ndarray:
        if self._is_left_out(rows):
            return rows.log_likelihood()
        (sigma, noise), is_known = self._scales(rows), self._is_known(rows)
        x, series = self._standardised(rows, sigma), Series.of_rows(self.covariance.key, rows.inputs)
        solved, precisions, _ = self.covariance.solve(rows.inputs, rows.draws, x, is_known, noise)
        if not self.is_student:
            return log_density_given_the_others(solved, precisions, 0.0, 1, None).T - np.log(sigma)
        squares, sizes = series.totals(x * solved)[series.numbers], np.diff(series.bounds)[series.numbers, None]
        return log_density_given_the_others(solved, precisions, squares, sizes, self._nu(rows)).T - np.log(sigma)

    def expected(self, rows: PredictedRows) -> np.ndarray:
        """As in brms, that of the regression. Only a row to forecast has its mean given the observed ones."""
        is_known = self._is_known(rows)
        if is_known.all() or not is_known.any():
            return rows.expected()
        sigma, noise = self._scales(rows)
        solution = self.covariance.solve(rows.inputs, rows.draws, self._standardised(rows, sigma), is_known, noise)
        return rows.expected() + sigma * solution.expected.T

    def draw(self, rows: PredictedRows) -> np.ndarray:
        """Observed rows are replicated afresh, and the others are drawn given the observed ones."""
        if self._is_left_out(rows):
            return rows.draw()
        covariance, (sigma, noise), is_known = self.covariance, self._scales(rows), self._is_known(rows)
        drawn = covariance.simulate(rows.inputs, rows.draws, noise, rows.rng)
        drawn *= self._stretch(rows, np.zeros((len(is_known), 1)), np.zeros_like(is_known))
        if is_known.any() and not is_known.all():
            x = self._standardised(rows, sigma)
            solution = covariance.solve(rows.inputs, rows.draws, x, is_known, noise)
            rest = covariance.simulate_rest(rows.inputs, rows.draws, is_known, noise, rows.rng)
            rest *= self._stretch(rows, x * solution.solved, is_known)
            drawn = np.where(is_known[:, None], drawn, solution.expected + rest)
        return rows.value("mu") + sigma * drawn.T

    def _stretch(self, rows: PredictedRows, squares: np.ndarray, is_known: np.ndarray) -> np.ndarray | float:
        """A Student vector is a normal one times one random factor, of which its known rows tell something."""
        if not self.is_student:
            return 1.0
        series, nu = Series.of_rows(self.covariance.key, rows.inputs), self._nu(rows)
        chi_squares = rows.rng.chisquare(nu + series.totals(1 * is_known[:, None]))
        return np.sqrt((nu + series.totals(squares)) / chi_squares)[series.numbers]
