"""Residuals with a known covariance matrix, `fcor(M)`. It is factored once."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular

from brmslike.design.matrices import cholesky_factor, from_data2, require_symmetric
from brmslike.design.size import check_size
from brmslike.formula.syntax import Call
from brmslike.lazy import Tensor, pt
from brmslike.priors.assignment import Assignment
from brmslike.terms.autocorrelation.covariance import Covariance, Solution
from brmslike.terms.autocorrelation.residuals import CorrelatedResiduals
from brmslike.terms.autocorrelation.row_matrix import RowMatrixTerm, matrix_of_rows, places_of_rows
from brmslike.terms.plan import Arrays, Graph, Plan
from brmslike.terms.population import Population
from brmslike.terms.predictor import Predictor


class KnownCovariance(RowMatrixTerm):
    dimension, takes_residuals = "fcor", True

    def __init__(self, predictor: Predictor, call: Call, population: Population | None) -> None:
        super().__init__(predictor, call, population)
        self.require_plain_likelihood(formulas=("sigma",))
        scope, node = self.scope, self.arguments["M"]
        if (given := from_data2(scope, node)).ndim == 1:  # the diagonal
            check_size(call, scope.size, scope.size)
            matrix = np.diag(np.asarray(given)[places_of_rows(scope, node, len(given), None)])
        else:
            matrix = matrix_of_rows(scope, node)
        require_symmetric(node, matrix)
        self.whitener = solve_triangular(cholesky_factor(node, matrix), np.eye(scope.size), lower=True)

    def plan(self, priors: Assignment) -> Plan:
        key, size = self.key, self.scope.size
        return Plan(
            inputs={
                f"{key}_whitener": np.ascontiguousarray(self.whitener),
                f"{key}_log_determinant": np.asarray(-2 * np.log(np.diag(self.whitener)).sum()),
                f"{key}_order": np.arange(size),
                f"{key}_bounds": np.array([0, size]),
            },
            dependences={self.predictor.resp: CorrelatedResiduals(Fixed(key), self.is_student)},
        )


@dataclass(frozen=True)
class Fixed(Covariance):
    """The whitener is the inverse of the matrix's Cholesky factor. There is no noise, since se() is refused."""

    def squares(self, graph: Graph, x: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
        return pt.dot(graph.data(f"{self.key}_whitener"), x) ** 2, graph.data(f"{self.key}_log_determinant")

    def solve(self, inputs: Arrays, draws: Arrays, x: np.ndarray, is_known: np.ndarray, noise: np.ndarray) -> Solution:
        whitener = inputs[f"{self.key}_whitener"][:, inputs[f"{self.key}_when"]]
        of_others, expected = whitener[:, ~is_known], np.zeros(x.shape)
        if not is_known.all():  # their expected values make the whitened vector shortest
            expected[~is_known] = -np.linalg.pinv(of_others) @ (whitener @ x)
            whitener = whitener - of_others @ (np.linalg.pinv(of_others) @ whitener)
        precisions = np.broadcast_to((whitener**2).sum(axis=0)[:, None], x.shape)
        return Solution(whitener.T @ (whitener @ x), precisions, expected)

    def simulate(self, inputs: Arrays, draws: Arrays, noise: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        x = solve_triangular(inputs[f"{self.key}_whitener"], rng.standard_normal(noise.shape), lower=True)
        return x[inputs[f"{self.key}_when"]]
