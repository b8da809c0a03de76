"""What a family's record holds."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from brmslike.families.links import LINKS, POSITIVE, REAL, UNIT, Link, log_between
from brmslike.lazy import Tensor, pm, pt


@dataclass(frozen=True)
class Parameter:
    """A distributional parameter other than mu."""

    name: str
    prior: str  # when it is one number; empty for the prior that follows the response's scale
    link: str = "log"  # when it has a formula
    intercept_prior: str = "student_t(3, 0, 2.5)"  # likewise
    bounds: tuple[float, float] = POSITIVE
    typical: float | None = 2.0  # where chains start; None for the response's spread
    fixed: float | None = None  # unless the user says otherwise
    default_lb: float = -math.inf  # likewise


SIGMA = Parameter("sigma", "", intercept_prior="", typical=None)
SHAPE = Parameter("shape", "gamma(0.01, 0.01)")
PHI = Parameter("phi", "gamma(0.01, 0.01)")


def probability(name: str) -> Parameter:
    return Parameter(name, "beta(1, 1)", "logit", "logistic(0, 1)", UNIT, typical=0.3)


@dataclass(frozen=True)
class Values:
    """The symbolic parameters of each row, held on their links' scales. `trials` is among them."""

    etas: Mapping[str, Tensor]
    links: Mapping[str, str]

    def link(self, name: str) -> Link:
        return LINKS[self.links.get(name, "identity")]

    def __getitem__(self, name: str) -> Tensor:
        return self.link(name).inverse(self.etas[name])

    def log(self, name: str) -> Tensor:
        return self.link(name).log(self.etas[name])

    def log1m(self, name: str) -> Tensor:
        return self.link(name).log1m(self.etas[name])

    def with_values(self, **values: Tensor) -> "Values":
        """Some parameters replaced, each given on its own scale."""
        return Values({**self.etas, **values}, {name: x for name, x in self.links.items() if name not in values})

    def only_where(self, condition: Tensor) -> "Values":
        """Harmless constants on the other rows, so that nothing computed there reaches the gradient."""
        return Values({name: pt.where(condition, eta, 0.5) for name, eta in self.etas.items()}, self.links)


class Support(NamedTuple):
    wording: str
    contains: Callable[[np.ndarray], np.ndarray]
    ends: tuple[float, float] = REAL  # at and beyond which a bound cuts off nothing


ANY_NUMBER = Support("numbers", np.isfinite)
ABOVE_ZERO = Support("numbers above 0", lambda y: y > 0, POSITIVE)
COUNTS = Support("whole numbers from 0", lambda y: (y >= 0) & (y == np.round(y)), (-1.0, math.inf))

type OfValues = Callable[[Values], Tensor]
type OfResponse = Callable[[Tensor, Values], Tensor]
# The sum or integral of y f(y) over (lower, upper], divided by exp(log_mass). An absent end is None or infinite.
type TruncatedMean = Callable[[Values, Tensor | None, Tensor | None, Tensor], Tensor]


@dataclass(frozen=True)
class Family:
    """A response distribution in brms's parameterisation.

    `distribution` gives the PyMC variable, from which predictions are drawn. Its log density is PyMC's own unless
    `log_density` gives one that holds in the tails. `log_cdf` and `log_ccdf` allow cens() and trunc().
    """

    name: str
    links: tuple[str, ...]  # the default first
    support: Support
    distribution: OfValues | None  # None where the response is a category, drawn from its probabilities
    parameters: tuple[Parameter, ...] = ()
    mu_bounds: tuple[float, float] = REAL
    mean: OfValues = lambda p: p["mu"]
    log_density: OfResponse | None = None
    log_cdf: OfResponse | None = None
    log_ccdf: OfResponse | None = None
    truncated_mean: TruncatedMean | None = None
    sums_over_trials: bool = False  # its tails take memory in proportion to them
    response: str = "number"  # or count, trials, binary, ordinal, nominal
    ordered_thresholds: bool = False
    log_scale: bool = False  # mu is the mean of log(y)
    takes_se: bool = False

    @property
    def discrete(self) -> bool:
        return self.response != "number"

    @property
    def has_categories(self) -> bool:
        return self.response in ("ordinal", "nominal")

    def logp(self, y: Tensor, p: Values) -> Tensor:
        if self.log_density is not None or self.distribution is None:
            return self.log_density(y, p)  # type: ignore[misc]
        return pm.logp(self.distribution(p), y, warn_rvs=False)

    def log_mass(self, lower: Tensor | None, upper: Tensor | None, p: Values) -> Tensor:
        """The log probability of each row's interval (lower, upper]. An absent end is None or infinite."""

        def log_tail(tail: OfResponse | None, at: Tensor, where: Tensor) -> Tensor:
            assert tail
            harmless = 0.0 if self.discrete else 0.5
            return pt.where(where, tail(pt.where(where, at, harmless), p.only_where(where)), 0.0)

        lower_ccdf = 0.0 if lower is None else log_tail(self.log_ccdf, lower, ~pt.isinf(lower))
        upper_cdf = 0.0 if upper is None else log_tail(self.log_cdf, upper, ~pt.isinf(upper))
        if lower is None or upper is None:
            return lower_ccdf + upper_cdf
        both = ~pt.isinf(lower) & ~pt.isinf(upper)
        lower_cdf, upper_ccdf = log_tail(self.log_cdf, lower, both), log_tail(self.log_ccdf, upper, both)
        return log_between(lower_cdf, lower_ccdf, upper_cdf, upper_ccdf, both)

    def __str__(self) -> str:
        return self.name

    __repr__ = __str__
