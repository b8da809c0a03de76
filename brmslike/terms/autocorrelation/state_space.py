"""The covariances of ar, ma and arma of order one, and of cosy, at a cost that is linear in the rows.

In each, a residual is a hidden state plus a shock of variance `own`. The next state is `decay` times this one plus
`carry` times the shock, and the first has the variance `start`. For cosy the state is a constant of the series.
The Kalman filter then gives the density, and a pass backwards gives each row's distribution given all the others
(de Jong 1989).
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from brmslike.lazy import Tensor, pt
from brmslike.terms.autocorrelation.covariance import Covariance, Solution
from brmslike.terms.autocorrelation.loops import RECURRENCE, STATE_VARIANCES
from brmslike.terms.autocorrelation.series import Series
from brmslike.terms.plan import Arrays, Graph


class Law(NamedTuple):
    decay: Any
    carry: Any
    start: Any
    own: Any


@dataclass(frozen=True)
class StateSpace(Covariance):
    classes: tuple[str, ...]  # ar, ma or both, or cosy

    def _law(self, read: Callable[[str], Any]) -> Law:
        if self.classes == ("cosy",):
            cosy = read(f"{self.key}_cosy")
            return Law(1.0, 0.0, cosy, 1 - cosy)
        ar, ma = (read(f"{self.key}_{name}")[..., 0] if name in self.classes else 0.0 for name in ("ar", "ma"))
        return Law(ar, ar + ma, (ar + ma) ** 2 / (1 - ar**2), 1.0)

    def filter(self, graph: Graph, noise: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The decay; each row's variance given those before; and the share of its surprise that moves the state."""
        law = self._law(graph.__getitem__)
        stacked = pt.stack([pt.as_tensor(x, dtype="float64") for x in law[:3]])
        (of_states,) = graph.loop(STATE_VARIANCES, noise + law.own, stacked, *self._layout(graph))
        variances = of_states + noise + law.own
        return law.decay, variances, (law.decay * of_states + law.carry) / variances

    def states(self, graph: Graph, factors: Tensor, terms: Tensor) -> Tensor:
        return graph.loop(RECURRENCE, factors, terms, *self._layout(graph))[0]

    def _layout(self, graph: Graph) -> tuple[Tensor, Tensor]:
        return graph.data(f"{self.key}_order"), graph.data(f"{self.key}_previous")

    def squares(self, graph: Graph, x: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
        decay, variances, gains = self.filter(graph, noise)
        surprises = x - self.states(graph, decay - gains, gains * x)
        return surprises**2 / variances, pt.log(variances).sum()

    def solve(self, inputs: Arrays, draws: Arrays, x: np.ndarray, is_known: np.ndarray, noise: np.ndarray) -> Solution:
        decay, carry, start, own = self._law(draws.__getitem__)
        solved, precisions, expected, gains = (np.zeros(x.shape) for _ in range(4))
        for rows in Series.of_rows(self.key, inputs):
            state, variance, unknown_variances = 0.0, start, {}
            for row in rows:
                shared = decay * variance + carry
                if is_known[row]:
                    precisions[row] = 1 / (variance + own + noise[row])
                    solved[row], gains[row] = (x[row] - state) * precisions[row], shared * precisions[row]
                else:
                    expected[row], unknown_variances[row] = state, variance
                state = decay * state + shared * solved[row]
                variance = decay**2 * variance + carry**2 - shared * gains[row]
            pull, information = 0.0, 0.0  # what the later rows say of the next state, and how precisely
            for row in rows[::-1]:
                if not is_known[row]:
                    expected[row] += (decay * unknown_variances[row] + carry) * pull
                gain = gains[row]
                solved[row] -= gain * pull
                pull = solved[row] + decay * pull
                later, information = information, precisions[row] + (decay - gain) ** 2 * information
                precisions[row] += gain**2 * later
        return Solution(solved, precisions, expected)

    def simulate(self, inputs: Arrays, draws: Arrays, noise: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        decay, carry, start, own = self._law(draws.__getitem__)
        x = np.sqrt(own) * rng.standard_normal(noise.shape)
        for rows in Series.of_rows(self.key, inputs):
            state = np.sqrt(start) * rng.standard_normal(noise.shape[1])
            for row in rows:
                x[row], state = state + x[row], decay * state + carry * x[row]
        return x + np.sqrt(noise) * rng.standard_normal(noise.shape) if noise.any() else x
