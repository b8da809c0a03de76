"""Distributions of draws x rows, from SciPy's. Each has a `mean()` and the `log_likelihood(y)` of its rows."""

import numpy as np
from scipy import stats


def skew_normal(mean, sd, alpha):
    standard = stats.skewnorm(alpha)
    scale = sd / standard.std()
    return stats.skewnorm(alpha, mean - scale * standard.mean(), scale)


class Known:
    def __init__(self, frozen):
        self.frozen, self.mean = frozen, frozen.mean
        self.is_discrete = hasattr(frozen, "logpmf")
        self.log_likelihood = frozen.logpmf if self.is_discrete else frozen.logpdf


class Categories:
    def __init__(self, chances):
        self.chances = chances

    def mean(self):
        return self.chances

    def log_likelihood(self, y):
        return np.log(self.chances[:, np.arange(len(y)), y.astype(int) - 1])


class WithZeros:
    def __init__(self, chance, base, is_hurdle):
        self.chance, self.base = chance, base
        self.zeros = base.frozen.pmf(0) if base.is_discrete else 0.0
        self.rest = (1 - chance) / (1 - self.zeros if is_hurdle else 1)
        self.at_zero = chance if is_hurdle else chance + (1 - chance) * self.zeros

    def mean(self):
        return self.rest * self.base.mean()

    def log_likelihood(self, y):
        return np.where(y == 0, np.log(self.at_zero), np.log(self.rest) + self.base.log_likelihood(y))


class Weighted:
    def __init__(self, base, weights):
        self.mean, self.log_likelihood = base.mean, lambda y: weights * base.log_likelihood(y)


class Censored:
    def __init__(self, base, kind, upper):
        self.mean, self.frozen, self.kind, self.upper = base.mean, base.frozen, kind, upper

    def log_likelihood(self, y):
        f = self.frozen
        chances = [f.cdf(y), f.pdf(y), f.sf(y), f.sf(y) - f.sf(self.upper)]
        return np.log(np.choose(self.kind + 1, chances))


class Truncated:
    """Of counts, by summing."""

    def __init__(self, base, lb, ub):
        self.base, self.counts = base, np.arange(np.max(ub) + 1)[:, None, None]
        self.chances = base.frozen.pmf(self.counts) * ((self.counts >= lb) & (self.counts <= ub))

    def mean(self):
        return (self.counts * self.chances).sum(axis=0) / self.chances.sum(axis=0)

    def log_likelihood(self, y):
        return self.base.log_likelihood(y) - np.log(self.chances.sum(axis=0))
