"""One parameter's prior as numbers: a distribution, its arguments and its bounds."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

import numpy as np

from brmslike import limits
from brmslike.design.frame import columns_of
from brmslike.design.scope import Scope
from brmslike.errors import suggestion
from brmslike.formula.parser import parse
from brmslike.formula.syntax import Call, Node, format_number
from brmslike.priors.distributions import DISTRIBUTIONS

FLAT = "(flat)"
JOINT_PRIORS: dict[str, dict[str, float | bool]] = {  # the arguments of each, with their defaults
    "horseshoe": {
        "df": 1.0,
        "scale_global": 1.0,
        "df_global": 1.0,
        "scale_slab": 2.0,
        "df_slab": 4.0,
        "par_ratio": 0.0,  # unused
        "autoscale": True,
        "main": False,
    },
    "R2D2": {"mean_R2": 0.5, "prec_R2": 2.0, "cons_D2": 0.5, "autoscale": True, "main": False},
}
_UNSUPPORTED = ("lasso", "multi_normal", "multi_student_t")


@dataclass(frozen=True)
class NumericPrior:
    """`name` is one of DISTRIBUTIONS or JOINT_PRIORS, or flat, constant, lkj or dirichlet.

    An argument that is written in terms of other parameters is NaN, and has its expression in `references`.
    """

    name: str
    arguments: tuple[Any, ...] = ()
    lb: float = -math.inf
    ub: float = math.inf
    references: tuple[tuple[int, Node], ...] = ()
    tag: str = field(default="", compare=False)
    owner: tuple[str, ...] = ()  # of a joint prior: the resp, dpar, nlpar and class that it was given for

    def with_arguments(self, values: Mapping[int, Any]) -> "NumericPrior":
        """With numbers, or arrays of draws, for some of the arguments that were expressions."""
        arguments = tuple(values.get(i, argument) for i, argument in enumerate(self.arguments))
        found = replace(self, arguments=arguments, references=tuple(r for r in self.references if r[0] not in values))
        return found.bounded(*DISTRIBUTIONS[self.name].support(*arguments)) if self.name in DISTRIBUTIONS else found

    def __str__(self) -> str:
        bounds = f" in [{self.lb:g}, {self.ub:g}]" if math.isfinite(self.lb) or math.isfinite(self.ub) else ""
        return f"{self.name}({', '.join(f'{x:g}' for x in self.arguments)})".removesuffix("()") + bounds

    def bounded(self, lb: float, ub: float) -> "NumericPrior":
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
        """Before truncation, whose share of the distribution is `log_mass`; -inf outside the bounds."""
        inside = np.zeros_like(x) if self.name in ("flat", "constant") else self._scipy("logpdf", x)
        return np.where((x >= self.lb) & (x <= self.ub), inside, -np.inf)

    def log_mass(self) -> Any:
        """Of `log_density` within the bounds; 0 for an improper prior."""
        if self.name in ("flat", "constant"):
            return math.log(self.ub - self.lb) if self.name == "flat" and self.is_proper else 0.0
        low, high, _ = self._shares_at_bounds()
        with np.errstate(divide="ignore"):
            return np.log(np.abs(high - low))

    def _shares_at_bounds(self) -> tuple[Any, Any, str]:
        """From the nearer tail, with the name of the function that turns such a share into a value."""
        tail, inverse = ("cdf", "ppf") if np.median(self._scipy("cdf", self.lb)) < 0.5 else ("sf", "isf")
        return self._scipy(tail, self.lb), self._scipy(tail, self.ub), inverse

    def cdf(self, x: np.ndarray) -> np.ndarray:
        return self._scipy("cdf", x)

    def log_peak(self) -> float:
        """The highest log density within the bounds; infinite where there is none."""
        mode = 0.0 if self.name == "flat" else DISTRIBUTIONS[self.name].mode(*self.arguments)
        candidates = np.clip([mode, self.lb, self.ub], self.lb, self.ub)
        return float(np.nanmax(self.log_density(candidates[np.isfinite(candidates)])))

    def quantile(self, share: np.ndarray) -> np.ndarray:
        """Of the truncated distribution."""
        if self.name == "constant":
            return np.full(np.shape(share), self.arguments[0])
        low, high, inverse = self._shares_at_bounds()
        return np.clip(self._scipy(inverse, low + share * (high - low)), self.lb, self.ub)


@lru_cache(maxsize=2 * limits.COLUMNS)
def read_prior(text: str) -> NumericPrior:
    """Parse Stan's notation, such as "normal(0, 0.5)"."""
    if text in (FLAT, "flat"):
        return NumericPrior("flat")
    call = parse(text)
    if not isinstance(call, Call):
        raise call.error('a prior names a distribution and its numbers, as in "normal(0, 1)".')
    if call.function not in DISTRIBUTIONS and (names := columns_of(call, Scope().table)):
        raise names[0].error(
            f"the arguments of {call.function}() must be numbers. For a value from Python, use an f-string."
        )
    match call.function:
        case "std_normal":
            _numbers(call, ())
            return NumericPrior("normal", (0.0, 1.0))
        case "constant":
            return NumericPrior("constant", _numbers(call, ("value",)))
        case "lkj" | "lkj_corr" | "lkj_corr_cholesky":
            return NumericPrior("lkj", _numbers(call, ("eta",), positive=("eta",)))
        case "dirichlet":
            return _dirichlet(call)
        case "horseshoe" | "R2D2":
            return _joint(call)
    if call.function not in DISTRIBUTIONS:
        known = [*DISTRIBUTIONS, "constant", *JOINT_PRIORS, "lkj", "dirichlet"]
        offer = (
            f" These are: {', '.join(known)}." if call.function in _UNSUPPORTED else suggestion(call.function, known)
        )
        raise call.error(f"the prior {call.function}() is not supported.{offer}")
    distribution = DISTRIBUTIONS[call.function]
    arguments = _numbers(call, distribution.parameters, distribution.positive)
    for name, value, node in zip(distribution.parameters, arguments, call.arguments, strict=True):
        if name in distribution.below_one and value >= 1:
            raise node.error("this number must lie between 0 and 1.")
    references = tuple((i, node) for i, node in enumerate(call.arguments) if math.isnan(arguments[i]))
    lb, ub = distribution.support(*arguments)
    if lb >= ub:
        raise call.error("the lower end must lie below the upper end.")
    return NumericPrior(
        call.function, arguments, -math.inf if math.isnan(lb) else lb, math.inf if math.isnan(ub) else ub, references
    )


def _numbers(call: Call, names: tuple[str, ...], positive: tuple[str, ...] = ()) -> tuple[float, ...]:
    if any(call.keywords) or len(call.arguments) != len(names):
        raise call.error(f"{call.function}() takes {len(names)} numbers, by position: {', '.join(names)}.")
    nodes = dict(zip(names, call.arguments, strict=True))
    known = [name for name in names if not columns_of(nodes[name], Scope().table)]
    values = {name: Scope().option(nodes, name, float) for name in known}
    for name, value in values.items():
        if not math.isfinite(value) or (name in positive and value <= 0):
            raise nodes[name].error(f"this number must be {'positive and ' if name in positive else ''}finite.")
    return tuple(values.get(name, math.nan) for name in names)


def _dirichlet(call: Call) -> NumericPrior:
    """As in brms, the numbers may come one by one or inside c()."""
    call.options()
    concentration = Scope().constant(replace(call, function="c"))
    if not (concentration and all(isinstance(x, float) and 0 < x < math.inf for x in concentration)):
        raise call.error("dirichlet() takes positive numbers, as in dirichlet(c(2, 1, 1)).")
    return NumericPrior("dirichlet", tuple(concentration))


def _joint(call: Call) -> NumericPrior:
    defaults = JOINT_PRIORS[call.function]
    given = call.bind(*defaults, required=0)
    values = {name: Scope().option(given, name, type(default), default) for name, default in defaults.items()}
    for name in given:
        highest = 1 if name == "mean_R2" else math.inf
        if isinstance(defaults[name], float) and not 0 < values[name] < highest:
            raise given[name].error(f"{name} must lie between 0 and {format_number(highest)}.")
    return NumericPrior(call.function, tuple(map(float, values.values())))
