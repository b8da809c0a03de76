"""The teaching samplers against exact answers."""

import math

import numpy as np
import pytest
from scipy import stats

from brmslike.recipes.samplers import Globe, accepts, hamiltonian, leapfrog, metropolis, nudge, tour_islands

GLOBE = Globe(water=6, land=3)
EXACT = stats.beta(7, 4)


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def distance(chain, exact=EXACT):
    """The largest gap between the chain's distribution function and the exact one."""
    return stats.kstest(chain, exact.cdf).statistic


def moves_only(chain):
    return chain[1:][np.diff(chain) != 0]


@pytest.mark.parametrize(("log_ratio", "share"), [(-math.inf, 0), (math.log(0.3), 0.3), (0, 1), (1e6, 1)])
def test_the_metropolis_test_accepts_in_proportion_to_the_ratio(log_ratio, share, rng):
    assert np.mean([accepts(log_ratio, rng) for _ in range(10_000)]) == pytest.approx(share, abs=0.02)


def test_islands_are_visited_in_proportion_to_their_populations(rng):
    populations = np.array([5, 1, 9, 2, 3])
    visits = tour_islands(populations.tolist(), 100_000, rng)
    assert np.bincount(visits) / len(visits) == pytest.approx(populations / populations.sum(), abs=0.015)
    assert set(np.diff(visits)) == {-4, -1, 0, 1, 4}  # neighbours only, round the ring both ways


def test_metropolis_finds_the_beta_posterior(rng):
    assert distance(metropolis(GLOBE.log_density, nudge, 0.5, 100_000, rng)) < 0.025


@pytest.mark.parametrize(("water", "land"), [(0, 20), (20, 0)])
def test_reflection_is_right_where_the_posterior_meets_a_bound(water, land, rng):
    chain = metropolis(Globe(water, land).log_density, nudge, 0.5, 30_000, rng)
    assert distance(chain, stats.beta(water + 1, land + 1)) < 0.03


def test_hamiltonian_finds_the_beta_posterior(rng):
    assert distance(hamiltonian(GLOBE.log_density, GLOBE.gradient, 0.2, 10_000, rng, step=0.03, leaps=10)) < 0.02


def test_a_rejection_repeats_the_current_state(rng):
    assert metropolis(GLOBE.log_density, lambda p, rng: p + 1, 0.4, 5, rng).tolist() == [0.4] * 5
    assert hamiltonian(GLOBE.log_density, GLOBE.gradient, 0.4, 5, rng, step=50, leaps=1).tolist() == [0.4] * 5


def test_coarse_steps_stay_exact_only_if_the_repeats_are_kept(rng):
    chain = hamiltonian(GLOBE.log_density, GLOBE.gradient, 0.5, 50_000, rng, step=0.2, leaps=2)
    assert distance(chain) < 0.02 < distance(moves_only(chain))


@pytest.mark.parametrize("p", [0.05, 0.5, 0.9])
def test_the_globe_has_the_density_and_gradient_of_the_beta(p):
    assert GLOBE.log_density(p) - GLOBE.log_density(0.3) == pytest.approx(EXACT.logpdf(p) - EXACT.logpdf(0.3))
    assert GLOBE.gradient(p) == pytest.approx((EXACT.logpdf(p + 1e-6) - EXACT.logpdf(p - 1e-6)) / 2e-6)


def test_leapfrog_retraces_its_path():
    position, momentum = leapfrog(GLOBE.gradient, 0.4, 1.3, 0.03, 10)
    assert leapfrog(GLOBE.gradient, position, -momentum, 0.03, 10) == pytest.approx((0.4, -1.3))
