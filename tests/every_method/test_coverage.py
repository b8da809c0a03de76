"""Everything has a row in `models.py`, or else a pasted call, which also meets every method."""

import re

from brmslike.families import FAMILIES
from brmslike.specification.response_terms import RESPONSE_TERMS
from brmslike.terms import SPECIAL_KINDS
from tests.every_method.models import MODELS
from tests.every_method.test_every_method import fitted
from tests.reference.pasted import CASES

FOR_CUSTOM_FAMILIES = {"vint", "vreal"}  # in tests/families/test_custom_families.py


def test_every_family_response_term_and_kind_of_term_has_a_row():
    specifications = [fitted(name).specification for name in MODELS]
    outcomes = [outcome for spec in specifications for outcome in spec.outcomes]
    pasted = {name for case in CASES.values() for name in re.findall(r"([\w.]+)\(", case["code"])}
    assert {outcome.family.name for outcome in outcomes} | pasted >= set(FAMILIES)
    terms = {term for outcome in outcomes for term in outcome.formula.additions}
    assert terms | pasted | FOR_CUSTOM_FAMILIES >= set(RESPONSE_TERMS)
    kinds = {kind for spec in specifications for term in spec.terms for kind in type(term).__mro__}
    assert {kind.__name__ for kind in set(SPECIAL_KINDS) - kinds} <= {"CategorySpecific", "Autocorrelation"}
    assert {"cs", "ar", "ma", "arma", "cosy", "unstr", "fcor", "sar", "car"} <= pasted
