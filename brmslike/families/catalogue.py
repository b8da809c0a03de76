"""Every built-in family, by name."""

from brmslike.families import categories, continuous, counts, hazard, ordinal, zeros

_MODULES = (continuous, counts, zeros, ordinal, categories, hazard)
FAMILIES = {family.name: family for module in _MODULES for family in module.FAMILIES}
# R's other names, and Bambi's.
ALIASES = {
    "normal": "gaussian",
    "t": "student",
    "negativebinomial": "negbinomial",
    "hurdle_negativebinomial": "hurdle_negbinomial",
    "zero_inflated_negativebinomial": "zero_inflated_negbinomial",
}
UNSUPPORTED = ("gen_extreme_value", "dirichlet2", "negbinomial2", "zero_inflated_asym_laplace")
