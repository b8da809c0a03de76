"""Which population-level coefficients a group's effects can stand in for.

A column that is, within every level, a multiple of a varying column says nothing that the level's effect could not
say: the intercept beside (1 | g), x beside (x | g), or a predictor that is constant within groups. Well-informed
effects are sampled as offsets plus that population value. This changes the sampler's coordinates, never the model.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from brmslike.terms.population import Population

INTERCEPT = -1  # among the positions of columns
_TOLERANCE = 1e-9


@dataclass
class Absorption:
    """Of one predictor's population-level columns by the varying columns of one grouping."""

    population: Population
    varying: np.ndarray
    index: np.ndarray
    levels: int
    taken: dict[int, int] = field(default_factory=dict)  # for a column's position, the varying column that has it

    def take(self, offered: Iterable[int]) -> None:
        population = self.population
        for position in sorted(offered):
            if position != INTERCEPT:
                column = population.matrix[:, position] + population.means[position]
            elif population.is_centred:
                column = np.ones(len(self.index))
            else:
                continue
            for k, z in enumerate(self.varying.T):
                if np.abs(column - self._multiples(column, k)[self.index] * z).max() <= _TOLERANCE * abs(column).max():
                    self.taken[position] = k
                    break

    @property
    def slopes(self) -> set[int]:
        """The columns taken by a varying slope. Group-level terms use these uncentred."""
        return {position for position, k in self.taken.items() if np.ptp(self.varying[:, k])} - {INTERCEPT}

    def maps(self, slopes: set[int]) -> dict[str, np.ndarray]:
        """For each block of population-level parameters, its map to coefficients x levels.

        `slopes` are those of all groupings. A varying intercept stands for its level's fit where these columns are 0
        and the others are at the level's means, which leaves it uncorrelated with their coefficients.
        """
        population, thresholds = self.population, self.population.predictor.thresholds
        shape, intercept = (self.varying.shape[1], self.levels), self.taken.get(INTERCEPT)
        of_intercept, of_b = np.zeros((*shape, thresholds or 1)), np.zeros((*shape, len(population.columns)))
        if intercept is not None:
            ones = self._multiples(np.ones(len(self.index)), intercept)
            of_intercept[intercept] = ones[:, None] * (-1 / thresholds if thresholds else 1)
        for position, (column, mean) in enumerate(zip(population.matrix.T, population.means, strict=True)):
            is_slope = position in slopes
            if (k := self.taken.get(position, None if is_slope else intercept)) is not None:
                of_b[k, :, position] = self._multiples(column + mean * is_slope, k)
            if is_slope and intercept is not None:
                of_b[intercept, :, position] -= ones * mean
        maps = {population.intercept_key: of_intercept, population.b_key: of_b}
        return {key: part for key, part in maps.items() if part.any()}

    def _multiples(self, column: np.ndarray, k: int) -> np.ndarray:
        """In each level, the least-squares slope of a column on varying column k."""
        z = self.varying[:, k]
        sizes = np.bincount(self.index, z * z, self.levels)
        return np.bincount(self.index, column * z, self.levels) / np.where(sizes > 0, sizes, 1)
