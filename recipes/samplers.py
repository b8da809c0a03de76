"""Metropolis and Hamiltonian Monte Carlo in one dimension, written to be read, and the book's two toy targets."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

type Function = Callable[[float], float]


def accepts(log_ratio: float, rng: Generator) -> bool:
    """The Metropolis test: true with probability min(1, ratio)."""
    return log_ratio >= 0 or rng.random() < math.exp(log_ratio)


def metropolis[State](
    log_density: Callable[[State], float],
    propose: Callable[[State, Generator], State],
    start: State,
    size: int,
    rng: Generator,
) -> np.ndarray:
    """A chain of `size` states. `propose` must be symmetric: as likely to offer b from a as a from b."""
    current, chain = start, []
    for _ in range(size):
        proposal = propose(current, rng)
        if accepts(log_density(proposal) - log_density(current), rng):
            current = proposal
        chain.append(current)  # a rejection counts the current state again
    return np.array(chain)


def leapfrog(gradient: Function, position: float, momentum: float, step: float, leaps: int) -> tuple[float, float]:
    """Where a particle ends up, and its momentum, when the gradient of the log density is the force on it."""
    for _ in range(leaps):
        momentum += step / 2 * gradient(position)
        position += step * momentum
        momentum += step / 2 * gradient(position)
    return position, momentum


def hamiltonian(
    log_density: Function, gradient: Function, start: float, size: int, rng: Generator, *, step: float, leaps: int
) -> np.ndarray:
    """A chain of `size` states, each proposed by a random push and `leaps` leapfrog steps of length `step`."""

    def energy(position: float, momentum: float) -> float:
        return momentum**2 / 2 - log_density(position)

    current, chain = start, []
    for _ in range(size):
        push = rng.normal()
        proposal, momentum = leapfrog(gradient, current, push, step, leaps)
        # An exact path would conserve energy. The test makes up for what the finite steps gain or lose.
        if accepts(energy(current, push) - energy(proposal, momentum), rng):
            current = proposal
        chain.append(current)  # a rejection counts the current state again
    return np.array(chain)


def tour_islands(populations: Sequence[float], weeks: int, rng: Generator) -> np.ndarray:
    """The island, counted from 0, on which each week is spent, when the islands form a ring."""

    def neighbour(island: int, rng: Generator) -> int:
        return (island + (1 if rng.random() < 0.5 else -1)) % len(populations)

    return metropolis(lambda island: math.log(populations[island]), neighbour, 0, weeks, rng)


def nudge(p: float, rng: Generator) -> float:
    """A proportion within 0.1 of `p`. Reflecting at 0 and 1 keeps the proposal symmetric."""
    moved = abs(p + rng.uniform(-0.1, 0.1))
    return min(moved, 2 - moved)


@dataclass(frozen=True)
class Globe:
    """The posterior of the proportion of water, under a flat prior, after tosses that showed water or land."""

    water: int
    land: int

    def log_density(self, p: float) -> float:
        """Up to a constant."""
        return self.water * math.log(p) + self.land * math.log1p(-p) if 0 < p < 1 else -math.inf

    def gradient(self, p: float) -> float:
        """Of the log density."""
        return self.water / p - self.land / (1 - p)
