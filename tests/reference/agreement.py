"""When two sets of draws agree within Monte Carlo error."""

import numpy as np
from arviz_stats.base import array_stats

SHARES = {"q5": 0.05, "q50": 0.5, "q95": 0.95}
STANDARD_ERRORS = 4.5  # the suite compares about 10,000 quantiles


def effective_size(draws, chains=4):
    return len(draws) if np.ptp(draws) == 0 else min(len(draws), float(array_stats.ess(draws.reshape(chains, -1))))


def assert_quantiles(name, draws, quantiles, their_size=np.inf, least_size=300, rounded=0.0):
    """Each quantile must have its share of the draws below it. Tails mix about half as fast as the bulk."""
    draws = np.asarray(draws, dtype=float)
    assert np.isfinite(draws).all(), name
    size = effective_size(draws)
    assert size >= least_size, f"{name} has {size:.0f} effective draws"
    for key, share in SHARES.items():
        margin = STANDARD_ERRORS * np.sqrt(share * (1 - share) * (2 / size + 2 / their_size))
        value, rounding = quantiles[key], rounded * abs(quantiles[key])
        below, up_to = np.mean(draws < value - rounding), np.mean(draws <= value + rounding)
        assert below - margin <= share <= up_to + margin, (
            f"{name}: {key} is {np.quantile(draws, share):.5g}, not {value:.5g}"
        )


def assert_distribution(name, draws, quantile_function):
    assert_quantiles(name, draws, {key: quantile_function(share) for key, share in SHARES.items()})


def assert_same_posterior(first, second, names=None):
    """`names` maps the first fit's variables to the second's."""
    ours, theirs = first.draws(), second.draws()
    for name, other in (names or {name: name for name in first.main_variables}).items():
        reference = theirs[other].to_numpy()
        quantiles = {key: np.quantile(reference, share) for key, share in SHARES.items()}
        assert_quantiles(name, ours[name], quantiles, effective_size(reference))
