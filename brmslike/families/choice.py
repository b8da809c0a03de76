"""From what the user calls a family to its record, with the links and options that were chosen."""

from dataclasses import replace
from functools import lru_cache
from typing import Any

from brmslike.checks import whole_number
from brmslike.design.scope import Scope
from brmslike.design.values import label_of
from brmslike.errors import BrmslikeError, suggestion
from brmslike.families.catalogue import ALIASES, FAMILIES, UNSUPPORTED
from brmslike.families.custom import from_bambi, is_bambi_family
from brmslike.families.family import Family
from brmslike.families.mixture import mixture
from brmslike.formula.parser import parse
from brmslike.formula.syntax import Call, Name, Node, Text, is_call


def find_family(given: Any, link: str | None = None) -> Family:
    """By brms's name or its call in quotes, such as "student(link_sigma = 'softplus')"; or a custom family."""
    if not isinstance(link, str | None):
        raise BrmslikeError(f'link= takes a name, such as "probit", not a {type(link).__name__}.')
    if is_bambi_family(given):
        given = from_bambi(given)
    if isinstance(given, Family):
        if link not in (None, given.link):
            raise BrmslikeError(f"the family {given} has its link already. Leave out link=.")
        return given
    if not isinstance(given, str):
        raise BrmslikeError(f'family= takes a name, such as "poisson", not a {type(given).__name__}.')
    return _by_text(given, link)


@lru_cache(maxsize=1024)  # one object for one text, so that models of the same family share their structure
def _by_text(text: str, link: str | None) -> Family:
    family = _read(parse(text) if "(" in text else Name(text.strip()), link)
    return _first_of_its_kind.setdefault(_identity(family), replace(family, recipe=(_by_text, (text, link))))


_first_of_its_kind: dict[object, Family] = {}


def _identity(family: Family) -> object:
    options = family.refcat, family.equidistant, family.ordered_components
    return family.name, family.link, family.parameters, options, tuple(map(_identity, family.components))


def _read(node: Node, link: str | None = None) -> Family:
    if isinstance(node, Name | Text):
        return _with_link(_named(node.name if isinstance(node, Name) else node.value), link)
    if not isinstance(node, Call):
        raise node.error('expected a family, such as poisson or student(link = "log").')
    if node.function == "mixture":
        if link is not None:
            raise node.error("each component of a mixture has its own link. Give it there.")
        return _mixture(node)
    if is_call(node, "brmsfamily") and node.arguments:
        position = node.keywords.index("family") if "family" in node.keywords else 0
        rest = [i for i in range(len(node.arguments)) if i != position]
        arguments, keywords = tuple(node.arguments[i] for i in rest), tuple(node.keywords[i] for i in rest)
        options = replace(node, arguments=arguments, keywords=keywords)
        return _with_options(_named(_word(node.arguments[position])), options, link)
    family = _named(node.function)
    return _with_options(_with_link(family, "inverse") if node.function == "Gamma" else family, node, link)  # as in R


def _named(name: str) -> Family:
    key = ALIASES.get(name.lower(), name.lower())
    if key not in FAMILIES:
        raise BrmslikeError(
            f"the family {name!r} is not supported.{'' if key in UNSUPPORTED else suggestion(key, FAMILIES)}"
        )
    return FAMILIES[key]


def _word(node: Node) -> str:
    """R takes a link's name with or without quotes."""
    return node.value if isinstance(node, Text) else str(node)


def _chosen_first(links: tuple[str, ...], link: str, whose: str) -> tuple[str, ...]:
    if link not in links:
        raise BrmslikeError(f"the link {link!r} is not supported for {whose}. It takes {', '.join(links)}.")
    return tuple(dict.fromkeys([link, *links]))


def _with_link(family: Family, link: str | None) -> Family:
    return family if link is None else replace(family, links=_chosen_first(family.links, link, family.name))


def _with_options(family: Family, call: Call, link: str | None) -> Family:
    allowed = ["link", *(f"link_{parameter.name}" for parameter in family.parameters)]
    allowed += ["threshold"] if family.is_ordinal else ["refcat"] if family.by_category else []
    given = call.bind(*allowed, required=0)
    if "link" in given and link not in (None, _word(given["link"])):
        raise given["link"].error(f"the link is given twice: here, and as link={link!r}.")
    parameters = tuple(
        replace(p, links=_chosen_first(p.links, _word(given[f"link_{p.name}"]), p.name))
        if f"link_{p.name}" in given
        else p
        for p in family.parameters
    )
    threshold = _word(given["threshold"]) if "threshold" in given else "flexible"
    if threshold not in ("flexible", "equidistant"):
        raise given["threshold"].error(f"{threshold!r} thresholds are not supported. These are: flexible, equidistant.")
    refcat: str | None = ""
    if given.get("refcat") == Name("NA") and family.name != "logistic_normal":
        refcat = None
    elif "refcat" in given:
        refcat = label_of(Scope().constant(given["refcat"]))
    family = replace(family, parameters=parameters, equidistant=threshold == "equidistant", refcat=refcat)
    return _with_link(family, _word(given["link"]) if "link" in given else link)


def _mixture(call: Call) -> Family:
    options, scope = call.options("nmix", "order"), Scope()
    components = list(map(_read, call.positional()))
    repeats = [whole_number("nmix", count, 1, 100) for count in scope.option(options, "nmix", list, [1])]
    if len(repeats) not in (1, len(components)):
        raise call.error("nmix takes one count, or one for each family.")
    order = scope.constant(options["order"]) if "order" in options else None
    if order not in (None, True, False, "mu", "none"):
        raise options["order"].error('order takes "mu", "none", TRUE or FALSE.')
    repeated = [family for i, family in enumerate(components) for _ in range(repeats[i % len(repeats)])]
    return mixture(repeated, None if order is None else order in (True, "mu"))
