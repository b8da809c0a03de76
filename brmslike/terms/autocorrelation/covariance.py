"""What a covariance of residuals provides. In predictions, arrays are rows x draws."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from brmslike.lazy import Tensor
from brmslike.terms.plan import Arrays, Graph


class Solution(NamedTuple):
    """With C the covariance of the known rows and x their values. All but `expected` are 0 on the other rows."""

    solved: np.ndarray  # the inverse of C, times x
    precisions: np.ndarray  # the diagonal of that inverse
    expected: np.ndarray  # of the other rows, given the known ones


@dataclass(frozen=True)
class Covariance(ABC):
    """Of residuals in units of sigma. `noise` is a further variance of each row alone, from se().

    `inputs` describe the rows of a prediction, and `draws` have the parameters.
    """

    key: str

    @abstractmethod
    def squares(self, graph: Graph, x: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
        """Terms by row that add up to each series' squared Mahalanobis length, and the log determinant of all."""

    @abstractmethod
    def solve(self, inputs: Arrays, draws: Arrays, x: np.ndarray, is_known: np.ndarray, noise: np.ndarray) -> Solution:
        """`x` is 0 where it is not known."""

    @abstractmethod
    def simulate(self, inputs: Arrays, draws: Arrays, noise: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Normal residuals, in the shape of `noise`."""

    def simulate_rest(
        self, inputs: Arrays, draws: Arrays, is_known: np.ndarray, noise: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """How the other rows vary around what the known ones imply: a simulation, less what its known rows imply."""
        x = self.simulate(inputs, draws, noise, rng)
        return x - self.solve(inputs, draws, x * is_known[:, None], is_known, noise).expected
