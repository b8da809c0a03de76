"""Every built-in family, by name."""

from brmslike.families import (
    categories,
    circular,
    continuous,
    counts,
    diffusion,
    dispersed_counts,
    hazard,
    ordinal,
    proportions,
    skewed,
    zeros,
)

_MODULES = (
    continuous,
    skewed,
    proportions,
    circular,
    diffusion,
    counts,
    dispersed_counts,
    zeros,
    ordinal,
    categories,
    hazard,
)
FAMILIES = {family.name: family for module in _MODULES for family in module.FAMILIES}
# R's other names, and Bambi's.
ALIASES = {
    "normal": "gaussian",
    "t": "student",
    "wald": "inverse.gaussian",
    "vonmises": "von_mises",
    "negativebinomial": "negbinomial",
    "hurdle_negativebinomial": "hurdle_negbinomial",
    "zero_inflated_negativebinomial": "zero_inflated_negbinomial",
}
UNSUPPORTED = ("gen_extreme_value", "dirichlet2", "negbinomial2", "zero_inflated_asym_laplace")
