"""Correlations among the residuals of several Gaussian or Student responses."""

from collections.abc import Sequence

import numpy as np

from brmslike.errors import BrmslikeError
from brmslike.families.family import Family
from brmslike.formula.formula import Formula
from brmslike.priors.assignment import Assignment, Slot
from brmslike.specification.outcome import Outcome
from brmslike.specification.parameters import Constant
from brmslike.terms import correlation
from brmslike.terms.plan import Plan, Section

KEY, SHARED_NU = "rescor", "shared_nu"
SLOT = correlation.slot("rescor")
NU = Constant(SHARED_NU, "nu", Slot("nu", default="gamma(2, 0.1)", lb=0.0, default_lb=1.0), 10.0, None)


def is_wanted(formula: Formula, families: Sequence[Family]) -> bool:
    """As in brms, they are there by default where they can be, unless a response has missing values to impute."""
    parts = formula.responses()
    can_have = len(parts) > 1 and {family.name for family in families} in ({"gaussian"}, {"student"})
    if formula.rescor and not can_have:
        raise BrmslikeError("set_rescor(True) needs several responses that are all gaussian or all student.")
    wanted = (
        can_have and not any("mi" in part.additions for part in parts) if formula.rescor is None else formula.rescor
    )
    for part in parts if wanted else ():
        if refused := [call for name, call in part.additions.items() if name not in ("se", "weights", "mi")]:
            raise refused[0].error("this is not supported beside residual correlations. Add set_rescor(False).")
        if "nu" in (*part.parameters, *part.fixed):
            raise BrmslikeError(
                'with residual correlations all responses share nu. To fix it, use a prior "constant()".'
            )
    return wanted


def plan(outcomes: Sequence[Outcome], priors: Assignment, others: Plan) -> Plan:
    if others.dependences:
        raise BrmslikeError("autocorrelation is not supported beside residual correlations. Add set_rescor(False).")
    weights = [outcome.response.training_rows.get("weights", 1.0) for outcome in outcomes]
    if not all(np.all(each == weights[0]) for each in weights):
        raise BrmslikeError("with residual correlations, all responses need the same weights().")
    names = [outcome.resp for outcome in outcomes]
    found = correlation.plan(KEY, SLOT, priors, "rescor", names, names, Section.RESIDUAL)
    found.extend(correlation.for_predictions(KEY, len(names)))
    return found
