"""The integral of a density, from draws of it, by bridge sampling (Meng and Wong 1996).

The first half of each chain fits a normal distribution. The other half, and as many draws of that normal, give the
ratio of the two normalising constants by the optimal bridge, which is found by iteration. The density is averaged with
its mirror image about the normal's mean, which keeps its integral and removes its skew (Meng and Schilling 2002). The
error is the approximation of Frühwirth-Schnatter (2004), with the chains' autocorrelation.
"""

from collections.abc import Callable

import numpy as np
from scipy import linalg, special

from brmslike.errors import BrmslikeError
from brmslike.sampling.importance import relative_efficiency

_LEAST_DRAWS, _DRAWS_FOR_A_PARAMETER = 100, 4
_MOST_STEPS, _TOLERANCE = 1000, 1e-9


def log_integral(
    chains: np.ndarray, log_density: Callable[[np.ndarray], np.ndarray], rng: np.random.Generator
) -> tuple[float, float]:
    """With its Monte Carlo error. `chains` is chains x draws x parameters."""
    count, length, size = chains.shape
    if count * length < (needed := max(_LEAST_DRAWS, _DRAWS_FOR_A_PARAMETER * size)):
        raise BrmslikeError(f"bridge sampling needs at least {needed:,} draws for {size} parameters. Raise iter.")
    fitting, kept = (part.reshape(-1, size) for part in np.split(chains, [length // 2], axis=1))
    centre = fitting.mean(axis=0)
    try:
        factor = np.linalg.cholesky(np.atleast_2d(np.cov(fitting.T)))
    except np.linalg.LinAlgError:
        raise BrmslikeError("the chains have hardly moved, so bridge sampling cannot use their draws.") from None

    def log_ratios(z: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            mirrored = np.logaddexp(log_density(centre + z @ factor.T), log_density(centre - z @ factor.T)) - np.log(2)
        return mirrored + (z**2).sum(axis=1) / 2 + size * np.log(2 * np.pi) / 2 + np.log(np.diag(factor)).sum()

    of_draws = log_ratios(linalg.solve_triangular(factor, (kept - centre).T, lower=True).T)
    of_normal = log_ratios(rng.standard_normal(kept.shape))
    estimate = float(np.median(of_draws))
    log_odds = np.log(min(_efficiency(of_draws, count), 1.0))  # the effective draws of the density to the normal's
    for _ in range(_MOST_STEPS):
        above = special.expit(of_normal - estimate + log_odds)
        below = special.expit(estimate - of_draws - log_odds)
        with np.errstate(all="ignore"):
            step = np.log(above.mean() / below.mean()) - log_odds
        if not np.isfinite(step):
            break
        estimate += step
        if abs(step) < _TOLERANCE:
            spread = above.var() / above.mean() ** 2 + below.var() / below.mean() ** 2 / _efficiency(below, count)
            return float(estimate), float(np.sqrt(spread / len(kept)))
    raise BrmslikeError("bridge sampling did not converge. Raise iter, and check that the chains mix.")


def _efficiency(values: np.ndarray, chains: int) -> float:
    return float(relative_efficiency(values[None], chains)[0])
