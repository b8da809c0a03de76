"""Simultaneous autoregression, `sar(M, type)`. With A = I - rho M, the innovations are A y - mu or A (y - mu).

The determinant of A comes from M's eigenvalues, which are found once. A gradient then costs as M has entries.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from brmslike.formula.syntax import Call
from brmslike.lazy import Tensor, pt, sparse
from brmslike.priors.assignment import Assignment
from brmslike.terms.autocorrelation.loops import Array, Draws
from brmslike.terms.autocorrelation.residuals import by_row, joint_log_density, log_density_given_the_others
from brmslike.terms.autocorrelation.row_matrix import RowMatrixTerm, matrix_of_rows
from brmslike.terms.dependence import Dependence, PredictedRows, SampledRows
from brmslike.terms.plan import Graph, Guess, Loop, Plan
from brmslike.terms.population import Population
from brmslike.terms.predictor import Predictor

_ENTRIES = ("weights", "targets", "sources")


class SimultaneousAutoregression(RowMatrixTerm):
    dimension, takes_residuals = "space", True

    def __init__(self, predictor: Predictor, call: Call, population: Population | None) -> None:
        super().__init__(predictor, call, population)
        self.require_plain_likelihood()
        self.type, node = self.choice("lag", "error"), self.arguments["M"]
        matrix = matrix_of_rows(self.scope, node)
        self.entries = sparse.coo_array(matrix)
        is_symmetric = np.array_equal(matrix, matrix.T)
        self.eigenvalues = np.linalg.eigvalsh(matrix) if is_symmetric else np.linalg.eigvals(matrix)
        lowest, highest = (float(f"{x:.12g}") for x in (self.eigenvalues.real.min(), self.eigenvalues.real.max()))
        if not lowest < 0 < highest:
            raise node.error(f"{node} is no matrix of neighbours' weights: those have eigenvalues on both sides of 0.")
        # brms's bounds are the extreme eigenvalues, and beyond their reciprocals its density is not defined.
        self.slots = [predictor.slot(f"{self.type}sar", default_lb=lowest, lb=1 / lowest, ub=min(highest, 1 / highest))]

    def plan(self, priors: Assignment) -> Plan:
        key, (slot,), entries = self.key, self.slots, self.entries
        arrays = entries.data, entries.row.astype(np.int64), entries.col.astype(np.int64)
        plan = Plan(inputs={f"{key}_{name}": array for name, array in zip(_ENTRIES, arrays, strict=True)})
        plan.inputs |= {f"{key}_real": self.eigenvalues.real.copy(), f"{key}_imaginary": self.eigenvalues.imag.copy()}
        plan.dependences[self.predictor.resp] = Simultaneous(key, self.type, self.is_student)
        self.add_scalar(plan, priors, slot, Guess(slot.ub / 4, slot.ub / 4))
        return plan


@dataclass(frozen=True)
class Simultaneous(Dependence):
    key: str
    type: str
    is_student: bool

    @property
    def _rho(self) -> str:
        return f"{self.key}_{self.type}sar"

    def log_density(self, graph: Graph, rows: SampledRows) -> Tensor:
        y, mu, rho = rows.rows["y"], rows.values["mu"], graph[self._rho]
        entries = (graph.data(f"{self.key}_{name}") for name in _ENTRIES)
        (lagged,) = graph.loop(SPARSE_PRODUCT, y if self.type == "lag" else y - mu, *entries)
        squares = pt.sum((y - mu - rho * lagged) ** 2) / rows.values["sigma"] ** 2
        real, imaginary = graph.data(f"{self.key}_real"), graph.data(f"{self.key}_imaginary")
        log_determinant = pt.log((1 - rho * real) ** 2 + (rho * imaginary) ** 2).sum() / 2
        joint = joint_log_density(squares, y.shape[0], rows.values["nu"] if self.is_student else None)
        return joint + log_determinant - y.shape[0] * rows.values.log("sigma")

    def _is_left_out(self, rows: PredictedRows) -> bool:
        return f"{self.key}_when" not in rows.inputs

    def _matrix(self, rows: PredictedRows) -> Any:
        weights, targets, sources = (rows.inputs[f"{self.key}_{name}"] for name in _ENTRIES)
        row_at = np.argsort(rows.inputs[f"{self.key}_when"])
        return sparse.csc_array((weights, (row_at[targets], row_at[sources])), shape=(len(row_at),) * 2)

    def _spread(self, rows: PredictedRows, values: np.ndarray) -> np.ndarray:
        """The inverse of A times each draw's values."""
        matrix, values = self._matrix(rows), np.broadcast_to(values, rows.shape)
        identity = sparse.eye_array(rows.shape[1], format="csc")
        pairs = zip(rows.draws[self._rho], values, strict=True)
        return np.array([sparse.linalg.splu(identity - rho * matrix).solve(np.array(x)) for rho, x in pairs])

    def expected(self, rows: PredictedRows) -> np.ndarray:
        return (
            rows.expected() if self.type == "error" or self._is_left_out(rows) else self._spread(rows, rows.expected())
        )

    def draw(self, rows: PredictedRows) -> np.ndarray:
        if self._is_left_out(rows):
            return rows.draw()
        mu, innovations = rows.value("mu"), rows.value("sigma") * rows.rng.standard_normal(rows.shape)
        if self.is_student:
            nu = np.broadcast_to(rows.value("nu"), (rows.shape[0], 1))
            innovations *= np.sqrt(nu / rows.rng.chisquare(nu))
        return self._spread(rows, mu + innovations) if self.type == "lag" else mu + self._spread(rows, innovations)

    def log_likelihood(self, rows: PredictedRows) -> np.ndarray:
        if self._is_left_out(rows):
            return rows.log_likelihood()
        matrix, rho = self._matrix(rows), rows.draws[self._rho]
        y, mu, sigma = (by_row(rows, x) for x in (rows.arrays["y"], rows.value("mu"), rows.value("sigma")))
        innovations = (y - mu - rho * (matrix @ (y if self.type == "lag" else y - mu))) / sigma
        solved = innovations - rho * (matrix.T @ innovations)
        precisions = 1 - 2 * np.outer(matrix.diagonal(), rho) + np.outer(matrix.power(2).sum(axis=0), rho**2)
        nu = by_row(rows, rows.value("nu"))[0] if self.is_student else None
        found = log_density_given_the_others(solved, precisions, (innovations**2).sum(axis=0), len(y), nu)
        return (found - np.log(sigma)).T


def _sparse_product(draws: Draws, x: Array, weights: Array, targets: Array, sources: Array) -> tuple[Array, ...]:
    product = np.zeros((len(x),) + draws)  # noqa: RUF005  (Numba has no starred tuples)
    for k in range(len(weights)):
        product[targets[k]] += weights[k] * x[sources[k]]
    return (product,)


def _sparse_product_gradient(
    draws: Draws, x: Array, weights: Array, targets: Array, sources: Array, product: Array, by_product: Array
) -> tuple[Array, ...]:
    by_x = np.zeros(x.shape)
    for k in range(len(weights)):
        by_x[sources[k]] += weights[k] * by_product[targets[k]]
    return (by_x,)


SPARSE_PRODUCT = Loop(_sparse_product, _sparse_product_gradient, (1,))
