"""A model call with some of its parts changed."""

from dataclasses import replace
from typing import Any

from brmslike.design.table import as_table
from brmslike.errors import BrmslikeError, warn
from brmslike.formula.formula import Formula
from brmslike.formula.update import update_formula
from brmslike.priors.prior import Priors, as_priors
from brmslike.specification.call import as_extras, as_formula
from brmslike.specification.sides import other_columns
from brmslike.specification.specification import Specification


def updated_specification(
    old: Specification, formula: object, data: Any, prior: Priors, family: Any, link: str | None, extras: dict[str, Any]
) -> Specification:
    """Old priors stay, unless a new one is for the same parameters or their parameter is gone."""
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

    if family and isinstance(call.formula, Formula) and any(part.family for part in call.formula.responses()):
        if len(call.formula.responses()) > 1:
            raise BrmslikeError("these responses have their families in bf(). To change one, pass the new formula.")
        call = replace(call, formula=replace(call.formula, family=None))
    if extras:
        call = replace(call, extras=as_extras(**{**call.extras._asdict(), **extras}))
    added = as_priors(prior)
    kept = [one for one in old.call.priors if one.address() not in {new.address() for new in added}]
    call = replace(call, priors=(*kept, *added), has_table=old.call.has_table or data is not None)
    new = Specification(call, old.table if data is None else as_table(data), inherited=kept)
    terms = {slot.term for slot in new.priors.slots}
    for lost in new.dropped_priors:  # a prior goes without a word only with a term or parameter that was taken out
        old_slots = [slot for slot in old.priors.slots if slot.is_addressed_by(lost)]
        if data is not None and (lost.coef or lost.term) and any(slot.term in terms for slot in old_slots):
            warn(f"{lost!r} is dropped: in the new data, the model has no such parameter.")
    return new
