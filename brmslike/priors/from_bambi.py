"""A `bambi.Prior` in Stan's notation."""

import sys
from typing import Any

import numpy as np

from brmslike.errors import BrmslikeError, listing
from brmslike.lazy import pm
from brmslike.priors.distributions import DISTRIBUTIONS

# PyMC's distributions that are another one within bounds: its name, and the arguments that they imply.
_CUT_AT_ZERO = {"HalfNormal": ("Normal", "mu"), "HalfCauchy": ("Cauchy", "alpha"), "HalfStudentT": ("StudentT", "mu")}
_BY_PYMC = {each.pymc: name for name, each in DISTRIBUTIONS.items() if each.pymc and not each.keywords}


def is_bambi_prior(given: object) -> bool:
    return "bambi" in sys.modules and isinstance(given, sys.modules["bambi"].Prior)


def from_bambi_prior(prior: Any) -> tuple[str, dict[str, float]]:
    """Its text, and the bounds that it implies."""
    if prior.dist is not None:
        raise BrmslikeError("a bambi.Prior with its own dist= is not supported. Name a distribution of PyMC.")
    for key, value in prior.args.items():
        if is_bambi_prior(value):
            raise BrmslikeError(f'a prior on {key} inside a bambi.Prior is not supported. For groups, use class_="sd".')
        if np.size(value) != 1:
            raise BrmslikeError(f"{key} of a bambi.Prior must be one number. Give one prior() for each coefficient.")
    name, arguments, bounds = prior.name, {key: float(np.ravel(x)[0]) for key, x in prior.args.items()}, {}
    if name in ("Flat", "HalfFlat"):
        return "flat", {"lb": 0.0} if name == "HalfFlat" else {}
    if name in _CUT_AT_ZERO:
        name, location = _CUT_AT_ZERO[name]
        arguments[location], bounds["lb"] = 0.0, 0.0
    elif name == "TruncatedNormal":
        name = "Normal"
        bounds = {
            ours: arguments.pop(theirs) for theirs, ours in (("lower", "lb"), ("upper", "ub")) if theirs in arguments
        }
    if name not in _BY_PYMC:
        raise BrmslikeError(f"the prior {name} is not supported. These are: {listing(sorted(_BY_PYMC), 40)}.")
    numbers = _in_stans_order(name, arguments)
    return f"{_BY_PYMC[name]}({', '.join(f'{x:.15g}' for x in numbers)})", bounds


def _in_stans_order(name: str, arguments: dict[str, float]) -> list[float]:
    """PyMC fills in its defaults, and converts arguments such as tau, or a gamma's mu and sigma."""
    wanted = DISTRIBUTIONS[_BY_PYMC[name]].parameters
    if set(arguments) == set(wanted):
        return [arguments[key] for key in wanted]
    if name not in (
        "Normal",
        "LogNormal",
        "StudentT",
        "Logistic",
        "Uniform",
        "Beta",
        "InverseGamma",
        "Gamma",
        "Exponential",
    ):
        raise BrmslikeError(f"the prior {name} takes the arguments {listing(wanted)}.")
    try:
        node = getattr(pm, name).dist(**{key: np.float64(x) for key, x in arguments.items()}).owner
    except (TypeError, ValueError) as error:
        raise BrmslikeError(f"PyMC refuses the prior {name}: {error}") from error
    numbers = [float(x.eval(mode="FAST_COMPILE")) for x in node.op.dist_params(node)]
    if name in ("Gamma", "Exponential"):  # which PyMC holds by their scale
        numbers[-1] = 1 / numbers[-1]
    return numbers
