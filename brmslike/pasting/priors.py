"""brms's functions for priors."""

from collections.abc import Callable
from typing import Any

from brmslike.design.scope import Scope
from brmslike.formula.parser import parse
from brmslike.formula.syntax import Call, Name, Node, Text, is_call
from brmslike.pasting.matching import match
from brmslike.pasting.values import NA, Language, PriorSet, RList, as_text, elements, is_na, require_short
from brmslike.pasting.workspace import Function, Workspace, blaming, plain_text
from brmslike.priors.distributions import DISTRIBUTIONS
from brmslike.priors.prior import Prior, prior

_SIGNATURE = "prior class coef group resp dpar nlpar lb ub tag check"
_BOUNDS = ("lb", "ub")

type _Reader = Callable[[Workspace, str, Node], tuple[Any, ...]]


def _as_written(space: Workspace, name: str, node: Node) -> tuple[Any, ...]:
    """prior() takes its arguments as they are written, so that `class = sd` is the text "sd"."""
    if isinstance(node, Call) and node.function == "c":
        return tuple(item for argument in node.arguments for item in _as_written(space, name, argument))
    if isinstance(node, Text):
        return (node.value,)
    if name in _BOUNDS:
        return space.elements(node) or (NA,)
    if is_call(node, "paste", "paste0"):
        raise node.error("prior() takes its arguments as they are written. To compute one, use set_prior().")
    return (node.name if isinstance(node, Name) else plain_text(node),)


def _evaluated(space: Workspace, name: str, node: Node) -> tuple[Any, ...]:
    """set_prior() takes values, and prior_() also code, as in `~normal(0, 1)` and `quote(sd)`."""
    if is_call(node, *DISTRIBUTIONS, "lkj", "dirichlet"):
        raise node.error("put this distribution in quotes, or use prior(), which takes it as it is written.")
    value = space.value(node)
    return (value.text.removeprefix("~"),) if isinstance(value, Language) else elements(node, value)


def _bound(node: Node, value: Any) -> float | None:
    if is_na(value) or value in ("", "NA"):
        return None
    if isinstance(value, str):
        bound = parse(value)
        if bound.names() not in ([], [Name("pi")]):
            raise node.error(f"a bound must be a number, not the Stan code {value!r}.")
        return float(Scope().option({"bound": bound}, "bound", float))
    return float(value)


def _priors(read: _Reader) -> Function:
    def make(space: Workspace, call: Call) -> PriorSet:
        given = match(call, _SIGNATURE, required=1).named
        if not space.option(given, "check", bool, True):
            raise given["check"].error("check = FALSE passes the prior on as Stan code, which is not supported.")
        columns = {name: read(space, name, node) for name, node in given.items() if name != "check"}
        count = max(map(len, columns.values()))
        for name, values in columns.items():
            if not values or count % len(values):
                raise given[name].error(f"{name} has {len(values)} values, which do not divide into {count} priors.")
        rows = ({name: values[i % len(values)] for name, values in columns.items()} for i in range(count))
        return PriorSet(tuple(_one(space, given, row) for row in rows))

    return make


def _one(space: Workspace, given: dict[str, Node], row: dict[str, Any]) -> Prior:
    bounds = {name: _bound(given[name], row[name]) for name in _BOUNDS if name in row}
    texts = {name: as_text(value) for name, value in row.items() if name not in _BOUNDS}
    space.spend(given["prior"], sum(len(as_text(value)) for value in row.values()))
    if not (texts["prior"].strip() or texts.get("coef") or texts.get("group")):
        texts["prior"] = "flat"  # in brms, empty text for a whole class takes the place of its default
    with blaming(given["prior"]):
        return prior(texts.pop("prior"), texts.pop("class", "b"), **texts, **bounds)  # type: ignore[arg-type]


def _as_prior_text(space: Workspace, call: Call) -> str:
    """horseshoe() and its like are functions in R too, as in set_prior(horseshoe(df = 3))."""
    return plain_text(space.filled_in(call))


def combine_priors(node: Node, given: RList) -> PriorSet:
    """c() or + of priors. With `replace = TRUE`, the last for an address wins."""
    priors: list[Prior] = []
    for name, item in zip(given.names, given.items, strict=True):
        if isinstance(item, PriorSet):
            priors += item.priors
        elif item is not None and name != "replace":
            raise node.error("priors can be combined only with other priors.")
    require_short(node, len(priors))
    if dict(zip(given.names, given.items, strict=True)).get("replace") is True:
        priors = list({one.address(): one for one in priors}.values())
    return PriorSet(tuple(priors))


FUNCTIONS: dict[str, Function] = {
    "prior": _priors(_as_written),
    **dict.fromkeys(["set_prior", "prior_", "prior_string"], _priors(_evaluated)),
    **dict.fromkeys(["horseshoe", "R2D2", "lasso", "constant"], _as_prior_text),
    "empty_prior": lambda space, call: PriorSet(()),
}
