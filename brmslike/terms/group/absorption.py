"""Which population-level coefficients a group's effects can stand in for.

A column that is, within every level, a multiple of a varying column says nothing that the level's effect could not
say: the intercept beside (1 | g), x beside (x | g), or a predictor that is constant within groups. Well-informed
effects are sampled as offsets plus that population value.
"""

import numpy as np

from brmslike.terms.population import Population

_INTERCEPT = -1
_TOLERANCE = 1e-9


def absorbing_map(
    population: Population, varying: np.ndarray, index: np.ndarray, levels: int, offered: set[int]
) -> tuple[dict[str, np.ndarray], set[int]]:
    """For each block of population-level parameters, its map to coefficients x levels; and the columns used."""
    used = set()
    has_intercept = population.is_centred and not population.predictor.thresholds
    shape = (varying.shape[1], levels)
    of_intercept, of_slopes = np.zeros((*shape, 1)), np.zeros((*shape, len(population.columns)))
    for position in sorted(offered if has_intercept else offered - {_INTERCEPT}):
        is_slope = position != _INTERCEPT
        column = population.matrix[:, position] + population.means[position] if is_slope else np.ones(len(index))
        for k, z in enumerate(varying.T):
            sizes = np.bincount(index, z * z, levels)
            multiples = np.bincount(index, column * z, levels) / np.where(sizes > 0, sizes, 1)
            if np.abs(column - multiples[index] * z).max() <= _TOLERANCE * np.abs(column).max():
                if is_slope:
                    of_slopes[k, :, position] += multiples
                else:  # group-level terms use uncentred columns, so this is the intercept at x = 0
                    of_intercept[k, :, 0] += multiples
                    of_slopes[k] -= np.outer(multiples, population.means)
                used.add(position)
                break
    maps = {population.intercept_key: of_intercept, population.b_key: of_slopes}
    return {key: part for key, part in maps.items() if part.any()}, used
