"""A model call with some of its parts changed."""

from dataclasses import replace

import pandas as pd

from brmslike.errors import BrmslikeError
from brmslike.formula.formula import Formula
from brmslike.formula.update import update_formula
from brmslike.priors.prior import Priors, as_priors
from brmslike.specification.sides import other_columns
from brmslike.specification.specification import ModelCall, Specification, as_formula


def updated_call(
    old: Specification, table: pd.DataFrame, formula: object, prior: Priors, family: str | None, link: str | None
) -> ModelCall:
    """Old priors stay, unless a new one has the same address or their parameter is gone."""
    call = replace(
        old.call, priors=(), family=family or old.call.family, link=link if family else link or old.call.link
    )
    if isinstance(formula, str | Formula):
        if not isinstance(old.call.formula, Formula):
            raise BrmslikeError(
                "this formula comes from a helper, with its priors. Pass a new call of the helper instead."
            )
        call = replace(call, formula=update_formula(old.formula, formula, other_columns(old.formula, old.table)))
    elif formula is not None:
        call = replace(call, formula=as_formula(formula))

    added = as_priors(prior)
    kept = [one for one in old.call.priors if one.address() not in {new.address() for new in added}]
    if kept and (formula is not None or family):
        slots = Specification(call, table, memory={}).priors.slots
        kept = [one for one in kept if any(slot.is_addressed_by(one) for slot in slots)]
    return replace(call, priors=(*kept, *added))
