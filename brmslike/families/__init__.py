"""One declarative record for each response family."""

from brmslike.errors import BrmslikeError, suggestion
from brmslike.families import categories, continuous, counts, zeros
from brmslike.families.family import Family

FAMILIES = {family.name: family for module in (continuous, counts, zeros, categories) for family in module.FAMILIES}

_ALIASES = {"normal": "gaussian"}
_UNSUPPORTED = """acat asym_laplace com_poisson cox cratio dirichlet dirichlet_multinomial discrete_weibull frechet
gen_extreme_value geometric hurdle_cumulative logistic_normal mixture multinomial shifted_lognormal von_mises wiener
xbeta zero_one_inflated_beta zero_inflated_beta_binomial inverse.gaussian custom_family""".split()  # noqa: SIM905


def find_family(name: str, link: str | None = None) -> tuple[Family, str]:
    """A family by brms's name, with its link checked or defaulted."""
    if not isinstance(name, str):
        raise BrmslikeError(f'family= takes a name, such as "poisson", not a {type(name).__name__}.')
    key = _ALIASES.get(name.lower(), name.lower())
    if key not in FAMILIES:
        stem = key.partition("(")[0]
        offer = " Give the bare name, and the link as link=." if stem in FAMILIES else suggestion(stem, FAMILIES)
        raise BrmslikeError(f"the family {name!r} is not supported.{'' if stem in _UNSUPPORTED else offer}")
    family = FAMILIES[key]
    if link is not None and link not in family.links:
        raise BrmslikeError(f"the link {link!r} is not supported for {key}. It takes {', '.join(family.links)}.")
    return family, link or family.links[0]
