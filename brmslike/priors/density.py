"""One parameter's prior as numbers: a distribution, its arguments and its bounds."""

import math
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from brmslike import limits
from brmslike.design.scope import Scope, columns_of
from brmslike.errors import suggestion
from brmslike.formula.parser import parse
from brmslike.formula.syntax import Call
from brmslike.priors.distributions import DISTRIBUTIONS

FLAT = "(flat)"
HORSESHOE_DEFAULTS = {
    "df": 1.0,
    "scale_global": 1.0,
    "df_global": 1.0,
    "scale_slab": 2.0,
    "df_slab": 4.0,
    "par_ratio": 0.0,  # unused
    "autoscale": True,
}
_UNSUPPORTED = ("R2D2", "lasso", "multi_normal", "weibull", "chi_square", "skew_normal", "gumbel", "pareto")


@dataclass(frozen=True)
class Density:
    """`name` is one of DISTRIBUTIONS, or flat, constant, lkj, dirichlet or horseshoe."""

    name: str
    arguments: tuple[float, ...] = ()
    lb: float = -math.inf
    ub: float = math.inf

    def __str__(self) -> str:
        bounds = f" in [{self.lb:g}, {self.ub:g}]" if math.isfinite(self.lb) or math.isfinite(self.ub) else ""
        return f"{self.name}({', '.join(f'{x:g}' for x in self.arguments)})".removesuffix("()") + bounds

    def bounded(self, lb: float, ub: float) -> "Density":
        return replace(self, lb=max(self.lb, lb), ub=min(self.ub, ub))

    @property
    def is_proper(self) -> bool:
        return self.name != "flat" or math.isfinite(self.ub - self.lb)

    def _scipy(self, method: str, x: Any) -> np.ndarray:
        name, arguments = ("uniform", (self.lb, self.ub)) if self.name == "flat" else (self.name, self.arguments)
        with np.errstate(all="ignore"):
            distribution, *rest = DISTRIBUTIONS[name].scipy(*arguments)
            return getattr(distribution, method)(x, *rest)

    def log_density(self, x: np.ndarray) -> np.ndarray:
        """Up to the constant that truncation adds; -inf outside the bounds."""
        inside = np.zeros_like(x) if self.name in ("flat", "constant") else self._scipy("logpdf", x)
        return np.where((x >= self.lb) & (x <= self.ub), inside, -np.inf)

    def log_peak(self) -> float:
        """The highest log density within the bounds; infinite where there is none."""
        mode = 0.0 if self.name == "flat" else DISTRIBUTIONS[self.name].mode(*self.arguments)
        candidates = np.clip([mode, self.lb, self.ub], self.lb, self.ub)
        return float(np.nanmax(self.log_density(candidates[np.isfinite(candidates)])))

    def quantile(self, share: np.ndarray) -> np.ndarray:
        """Of the truncated distribution, worked out from the nearer tail."""
        if self.name == "constant":
            return np.full(np.shape(share), self.arguments[0])
        bounds = np.array([self.lb, self.ub])
        below = self._scipy("cdf", bounds)
        ends, inverse = (below, "ppf") if below[0] < 0.5 else (self._scipy("sf", bounds), "isf")
        return np.clip(self._scipy(inverse, ends[0] + share * (ends[1] - ends[0])), self.lb, self.ub)


@lru_cache(maxsize=2 * limits.COLUMNS)
def read_density(text: str) -> Density:
    """Parse Stan's notation, such as "normal(0, 0.5)"."""
    if text in (FLAT, "flat"):
        return Density("flat")
    call = parse(text)
    if not isinstance(call, Call):
        raise call.error('a prior names a distribution and its numbers, as in "normal(0, 1)".')
    if names := columns_of(call, Scope().table):
        raise names[0].error("a prior's arguments must be numbers. For a value from Python, use an f-string.")
    match call.function:
        case "std_normal":
            _numbers(call, ())
            return Density("normal", (0.0, 1.0))
        case "constant":
            return Density("constant", _numbers(call, ("value",)))
        case "lkj" | "lkj_corr" | "lkj_corr_cholesky":
            return Density("lkj", _numbers(call, ("eta",), positive=("eta",)))
        case "dirichlet":
            return _dirichlet(call)
        case "horseshoe":
            return _horseshoe(call)
    if call.function not in DISTRIBUTIONS:
        known = [*DISTRIBUTIONS, "constant", "horseshoe", "lkj", "dirichlet"]
        offer = (
            f" These are: {', '.join(known)}." if call.function in _UNSUPPORTED else suggestion(call.function, known)
        )
        raise call.error(f"the prior {call.function}() is not supported.{offer}")
    distribution = DISTRIBUTIONS[call.function]
    arguments = _numbers(call, distribution.parameters, distribution.positive)
    lb, ub = distribution.support(*arguments)
    if lb >= ub:
        raise call.error("the lower end must lie below the upper end.")
    return Density(call.function, arguments, lb, ub)


def _numbers(call: Call, names: tuple[str, ...], positive: tuple[str, ...] = ()) -> tuple[float, ...]:
    if any(call.keywords) or len(call.arguments) != len(names):
        raise call.error(f"{call.function}() takes {len(names)} numbers, by position: {', '.join(names)}.")
    nodes = dict(zip(names, call.arguments, strict=True))
    values = {name: Scope().option(nodes, name, float) for name in names}
    for name, value in values.items():
        if not math.isfinite(value) or (name in positive and value <= 0):
            raise nodes[name].error(f"this number must be {'positive and ' if name in positive else ''}finite.")
    return tuple(values.values())


def _dirichlet(call: Call) -> Density:
    """As in brms, the numbers may come one by one or inside c()."""
    call.options()
    concentration = Scope().constant(replace(call, function="c"))
    if not (concentration and all(isinstance(x, float) and 0 < x < math.inf for x in concentration)):
        raise call.error("dirichlet() takes positive numbers, as in dirichlet(c(2, 1, 1)).")
    return Density("dirichlet", tuple(concentration))


def _horseshoe(call: Call) -> Density:
    given = call.bind(*HORSESHOE_DEFAULTS, required=0)
    values = {name: Scope().option(given, name, type(default), default) for name, default in HORSESHOE_DEFAULTS.items()}
    for name in given:
        if name != "autoscale" and not 0 < values[name] < math.inf:
            raise given[name].error(f"{name} must be positive and finite.")
    return Density("horseshoe", tuple(map(float, values.values())))
