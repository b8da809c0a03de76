"""The kinds of term that a predictor can hold, one module each.

A kind says which terms of a formula are its own, which columns it makes from the table, which priors it takes,
and how its parameters enter the model. To add one, write its module and list it here.
"""

from brmslike.terms import autocorrelation
from brmslike.terms.category_specific import CategorySpecific
from brmslike.terms.gaussian_process import GaussianProcess
from brmslike.terms.group import GroupEffects
from brmslike.terms.products import Products
from brmslike.terms.smooth import SmoothTerm
from brmslike.terms.special import SpecialTerm

# What none of these claims is a population-level term.
SPECIAL_KINDS: tuple[type[SpecialTerm], ...] = (
    Products,
    GroupEffects,
    CategorySpecific,
    SmoothTerm,
    GaussianProcess,  # type: ignore[type-abstract]  # it builds its exact and approximate kinds
    *autocorrelation.KINDS,
)
