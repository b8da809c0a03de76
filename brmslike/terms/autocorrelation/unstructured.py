"""The covariance of unstr(): each series has the rows and columns of one correlation matrix that its times pick."""

from dataclasses import dataclass

import numpy as np

from brmslike.lazy import Tensor, pt
from brmslike.terms.autocorrelation.covariance import Covariance, Solution
from brmslike.terms.autocorrelation.loops import Array, Draws
from brmslike.terms.autocorrelation.series import Series
from brmslike.terms.plan import Arrays, Graph, Loop


@dataclass(frozen=True)
class Unstructured(Covariance):
    """The times of the rows are positions in the matrix."""

    def inputs(self, series: Series, *, has_noise: bool) -> dict[str, np.ndarray]:
        """Series with the same times have the same pattern, which is inverted once. Noise makes them all differ."""
        seen: dict[object, int] = {}
        patterns = [
            seen.setdefault(i if has_noise else series.times[rows].tobytes(), len(seen))
            for i, rows in enumerate(series)
        ]
        return {f"{self.key}_times": series.times.astype(np.int64), f"{self.key}_patterns": np.array(patterns)}

    def squares(self, graph: Graph, x: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
        cholesky = graph[f"{self.key}_cholesky"]
        correlations = pt.sum(cholesky[:, None, :] * cholesky[None, :, :], axis=-1)
        layout = (graph.data(f"{self.key}_{name}") for name in ("order", "bounds", "times", "patterns"))
        solved, log_determinant, _ = graph.loop(SOLVE_SERIES, x, noise, correlations, *layout)
        return x * solved, log_determinant.sum()

    def solve(self, inputs: Arrays, draws: Arrays, x: np.ndarray, is_known: np.ndarray, noise: np.ndarray) -> Solution:
        series, cholesky = Series.of_rows(self.key, inputs), draws[f"{self.key}_cholesky"]
        correlations, times = cholesky @ cholesky.swapaxes(1, 2), series.times.astype(int)
        solved, precisions, expected = (np.zeros(x.shape) for _ in range(3))
        inverses: dict[bytes, np.ndarray] = {}
        for rows in series:
            known, others = rows[is_known[rows]], rows[~is_known[rows]]
            pattern = times[known].tobytes()
            if pattern not in inverses or noise[known].any():
                own = correlations[:, times[known, None], times[known]]
                inverse = np.linalg.inv(own + noise[known].T[:, None] * np.eye(len(known)))
                if not noise[known].any():
                    inverses[pattern] = inverse
            else:
                inverse = inverses[pattern]
            solved[known], precisions[known] = np.einsum("sij,js->is", inverse, x[known]), np.einsum("sii->is", inverse)
            expected[others] = np.einsum(
                "sij,js->is", correlations[:, times[others, None], times[known]], solved[known]
            )
        return Solution(solved, precisions, expected)

    def simulate(self, inputs: Arrays, draws: Arrays, noise: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        series, cholesky = Series.of_rows(self.key, inputs), draws[f"{self.key}_cholesky"]
        x = np.sqrt(noise) * rng.standard_normal(noise.shape)
        for rows in series:
            own = cholesky[:, series.times[rows].astype(int)]
            x[rows] += np.einsum("sij,sj->is", own, rng.standard_normal(cholesky.shape[:2]))
        return x


def _solve_series(
    draws: Draws,
    x: Array,
    noise: Array,
    correlations: Array,
    order: Array,
    bounds: Array,
    times: Array,
    patterns: Array,
) -> tuple[Array, ...]:
    """Each pattern is inverted where it first appears, by Gauss-Jordan steps, whose pivots give the determinant."""
    count, most = patterns.max() + 1, len(correlations)
    solved, total = np.zeros(order.shape + draws), np.zeros((1,) + draws)  # noqa: RUF005  (Numba has no starred tuples)
    inverses, log_determinants = np.zeros((count, most, most) + draws), np.zeros((count,) + draws)  # noqa: RUF005
    done = 0
    for series, pattern in enumerate(patterns):
        rows, inverse = order[bounds[series] : bounds[series + 1]], inverses[pattern]
        size = len(rows)
        if pattern == done:
            done += 1
            for i in range(size):
                for j in range(size):
                    inverse[i, j] = correlations[times[rows[i]], times[rows[j]]]
                inverse[i, i] += noise[rows[i]]
            for k in range(size):
                log_determinants[pattern] += np.log(inverse[k, k])
                reciprocal, inverse[k, k] = 1 / inverse[k, k], 1.0
                for j in range(size):
                    inverse[k, j] *= reciprocal
                for i in range(size):
                    if i != k:
                        multiple, inverse[i, k] = -inverse[i, k], 0.0
                        for j in range(size):
                            inverse[i, j] += multiple * inverse[k, j]
        total[0] += log_determinants[pattern]
        for i in range(size):
            for j in range(size):
                solved[rows[i]] += inverse[i, j] * x[rows[j]]
    return solved, total, inverses


def _solve_series_gradient(
    draws: Draws, x: Array, noise: Array, correlations: Array, order: Array, bounds: Array, times: Array,
    patterns: Array, solved: Array, total: Array, inverses: Array, by_solved: Array, by_total: Array,
) -> tuple[Array, ...]:  # fmt: skip
    by_x, by_noise, by_correlations = np.zeros(x.shape), np.zeros(x.shape), np.zeros(correlations.shape)
    for series, pattern in enumerate(patterns):
        rows, inverse = order[bounds[series] : bounds[series + 1]], inverses[pattern]
        for i, row in enumerate(rows):
            for j, other in enumerate(rows):
                by_x[row] += inverse[j, i] * by_solved[other]
            for j, other in enumerate(rows):
                by_entry = by_total[0] * inverse[j, i] - by_x[row] * solved[other]
                by_correlations[times[row], times[other]] += by_entry
                if i == j:
                    by_noise[row] = by_entry
    return by_x, by_noise, by_correlations


SOLVE_SERIES = Loop(_solve_series, _solve_series_gradient, (1, 1, 3), free_inputs=3, used_outputs=2)
