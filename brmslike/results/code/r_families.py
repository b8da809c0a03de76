"""A family as its call in R."""

from brmslike.errors import BrmslikeError
from brmslike.families.catalogue import FAMILIES
from brmslike.families.family import Family
from brmslike.formula.parser import parse
from brmslike.formula.syntax import Call, Logical, Text

_OF_BASE_R = ("gaussian", "binomial", "poisson", "gamma", "inverse.gaussian")  # their functions take only a link
_LINKS_OF_BASE_R = ("identity", "log", "inverse", "sqrt", "1/mu^2", "logit", "probit", "cloglog", "cauchit")
_WITHOUT_FUNCTION = ("com_poisson", "discrete_weibull", "zero_inflated_asym_laplace")
_FUNCTIONS = {"gamma": "Gamma", "beta": "Beta"}


def family_code(family: Family) -> str:
    if family.is_custom:
        raise BrmslikeError(f"the custom family {family.name!r} cannot be written for brms, which needs its Stan code.")
    if family.components:
        components = [parse(family_code(component)) for component in family.components]
        order = Logical(family.ordered_components)
        return str(Call("mixture", (*components, order), ("",) * len(components) + ("order",)))

    usual = FAMILIES[family.name]
    options = {
        f"link_{chosen.name}": chosen.link
        for chosen, default in zip(family.parameters, usual.parameters, strict=True)
        if chosen.link != default.link
    }
    if family.equidistant:
        options["threshold"] = "equidistant"
    if family.refcat:
        options["refcat"] = family.refcat
    if family.refcat is None:
        return f"{family.name}(refcat = NA)"
    is_beyond_base_r = family.name in _OF_BASE_R and (bool(options) or family.link not in _LINKS_OF_BASE_R)
    if family.link != usual.link or family.name == "gamma":  # R's Gamma() has another default
        options = {"link": family.link, **options}
    if is_beyond_base_r or family.name in _WITHOUT_FUNCTION:
        return str(Call("brmsfamily", tuple(map(Text, [family.name, *options.values()])), ("", *options)))
    return str(Call(_FUNCTIONS.get(family.name, family.name), tuple(map(Text, options.values())), tuple(options)))
