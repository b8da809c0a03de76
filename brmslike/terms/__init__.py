"""The kinds of term that a predictor can hold, one module each.

A kind says which terms of a formula are its own, which columns it makes from the table, which priors it takes,
and how its parameters enter the model. To add one, write its module and list it here.
"""

from brmslike.terms.gaussian_process import GaussianProcess
from brmslike.terms.group import GroupEffects
from brmslike.terms.monotonic import Monotonic
from brmslike.terms.smooth import SmoothTerm
from brmslike.terms.term import SpecialTerm

# What none of these claims is a population-level term.
SPECIAL_KINDS: tuple[type[SpecialTerm], ...] = (GroupEffects, SmoothTerm, GaussianProcess, Monotonic)
