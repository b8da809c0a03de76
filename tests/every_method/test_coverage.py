"""`models.py` has a row for everything."""

from brmslike.families import FAMILIES
from brmslike.specification.response_terms import RESPONSE_TERMS
from brmslike.terms import SPECIAL_KINDS
from tests.every_method.models import MODELS
from tests.every_method.test_every_method import fitted


def test_every_family_response_term_and_kind_of_term_has_a_row():
    specifications = [fitted(name).specification for name in MODELS]
    assert {outcome.family.name for spec in specifications for outcome in spec.outcomes} >= set(FAMILIES)
    assert {term for spec in specifications for one in spec.outcomes for term in one.formula.additions} == set(
        RESPONSE_TERMS
    )
    assert {type(term) for spec in specifications for term in spec.terms} >= set(SPECIAL_KINDS)
