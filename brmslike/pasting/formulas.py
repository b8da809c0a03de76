"""brms's functions for formulas, and what + does to them."""

from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial, reduce
from typing import Any

from brmslike.errors import listing
from brmslike.families.custom import is_bambi_family
from brmslike.families.family import Family
from brmslike.formula.formula import Formula, Further, bf, response_name
from brmslike.formula.parser import parse
from brmslike.formula.syntax import Call, Chain, Node, quote_name, with_children
from brmslike.pasting.families import as_family
from brmslike.pasting.matching import Arguments, match
from brmslike.pasting.priors import combine_priors
from brmslike.pasting.values import Addition, FamilyCall, Language, PriorSet, RList, size_of
from brmslike.pasting.workspace import Function, Workspace, blaming

type _Change = Callable[[Formula], Formula]
type _Item = tuple[str, Node, Any]  # an argument's keyword, place and value


def as_formula(node: Node, value: Any) -> Formula:
    if isinstance(value, Formula):
        return value
    with blaming(node):
        return Formula(_formula_text(node, value))


def _formula_text(node: Node, value: Any) -> str:
    if not isinstance(value, Language | str):
        raise node.error("expected a formula here, such as y ~ x.")
    return value if isinstance(value, str) else value.text


def _joined(model: Formula, parts: list[Formula]) -> Formula:
    return replace(parts[0], also=tuple(parts[1:]), rescor=model.rescor, mecor=model.mecor)


def for_each_response(model: Formula, change: _Change) -> Formula:
    return _joined(model, [change(part) for part in (model.alone(), *model.also)])


def add(node: Node, left: Any, right: Any) -> Any:
    if isinstance(left, PriorSet) or (left is None and isinstance(right, PriorSet)):
        return combine_priors(node, RList(("", ""), (left, right)))
    if not isinstance(left, Formula):
        raise node.error("+ adds to a number, a prior or a bf(). Put a plain formula inside bf() first.")
    if right is None:
        return left
    if isinstance(right, Formula | Further):
        return left + right
    if isinstance(right, FamilyCall | Family) or is_bambi_family(right):
        return for_each_response(left, partial(replace, family=as_family(node, right)))
    if isinstance(right, Language):
        right = Addition(tuple(_changes([("", node, right)], Further())), "", 0)
    if not isinstance(right, Addition):
        raise node.error("this cannot be added to a bf().")
    parts, names = left.responses(), left.response_names()
    if len(parts) == 1:
        return _changed(left, right.changes)
    if response_name(right.resp) not in names:
        raise node.error(f"say which response this is for, with resp=. Choose from {listing(names)}.")
    position = names.index(response_name(right.resp))
    parts[position] = _changed(parts[position], right.changes)
    return _joined(left, parts)


def _changed(model: Formula, changes: Collection[_Change]) -> Formula:
    return reduce(lambda found, change: change(found), changes, model)


def _items(space: Workspace, arguments: Arguments) -> list[_Item]:
    """Those of `...` and `flist`, with lists unpacked."""
    nodes = arguments.dots + ([("", arguments.named["flist"])] if "flist" in arguments.named else [])
    found: list[_Item] = []
    for keyword, node in nodes:
        value = space.value(node)
        if isinstance(value, RList):
            found += [(name, node, item) for name, item in zip(value.names, value.items, strict=True)]
        elif value is not None:
            found.append((keyword, node, value))
    return found


def _changes(items: list[_Item], options: Further) -> list[_Change]:
    """Formulas for parameters, such as `sigma ~ x` and `sigma = ~x`, and fixed values, such as `nu = 4`."""
    changes: list[_Change] = []
    texts = []
    fixed: dict[str, float | str] = {}
    for keyword, node, value in items:
        if isinstance(value, Addition):
            changes += value.changes
        elif isinstance(value, Language) or (isinstance(value, str) and "~" in value):
            text = _formula_text(node, value).strip()
            if text.startswith("~") and not keyword:
                raise node.error("this formula needs a parameter on its left, as in sigma ~ x.")
            texts.append(f"{quote_name(keyword)} ~ {text[1:].strip()}" if text.startswith("~") else text)
        elif keyword and isinstance(value, float | str):
            with blaming(node):
                if keyword in ("formula", "nl", "family", "center", "cmc", "autocor"):
                    raise node.error(f"{keyword!r} is no parameter.")
                fixed |= bf("y ~ 1", **{keyword: value}).fixed  # type: ignore[arg-type]
        else:
            raise node.error("expected a parameter's formula, such as sigma ~ x, or its value, such as nu = 4.")
    further = replace(options, others=tuple(texts))
    return [*changes, lambda part: replace(part + further, fixed={**part.fixed, **fixed})]


def _refuse_decomposition(space: Workspace, named: dict[str, Node]) -> None:
    if (decomp := space.option(named, "decomp", str, "none")) != "none":
        with blaming(named["decomp"]):
            bf("y ~ 1", decomp=decomp)


def _bf(space: Workspace, call: Call) -> Formula:
    arguments = match(call, "formula ... flist family autocor nl loop center cmc sparse decomp unused", required=1)
    named = arguments.named
    _refuse_decomposition(space, named)
    model = as_formula(named["formula"], space.value(named["formula"]))
    if model.also:
        raise named["formula"].error("bf() takes the formulas of one response. Add to several with +.")
    options: dict[str, Any] = {"nl": space.option(named, "nl", bool, model.nl)}
    if (center := space.option(named, "center", bool)) is not None:
        options["center"] = {**model.center, "": center}
    if (cmc := space.option(named, "cmc", bool)) is not None:
        options["without_cmc"] = tuple(name for name in model.without_cmc if name) + (() if cmc else ("",))
    if "family" in named and (family := space.value(named["family"])) is not None:
        options["family"] = as_family(named["family"], family)
    if "autocor" in named and (autocor := space.value(named["autocor"])) is not None:
        options["autocor"] = _formula_text(named["autocor"], autocor)
    changes = _changes(_items(space, arguments), Further())
    space.spend(call, len(changes) * size_of(model))
    return _changed(replace(model, **options), changes)


def _mvbf(space: Workspace, call: Call) -> Formula:
    arguments = match(call, "... flist rescor")
    models = [as_formula(node, value) for _, node, value in _items(space, arguments)]
    if not models:
        raise call.error(f"{call.function}() needs a formula for each response.")
    model = reduce(lambda left, right: space.counted(call, left + right), models)
    return replace(model, rescor=space.option(arguments.named, "rescor", bool, model.rescor))


def _addition(space: Workspace, named: dict[str, Node], changes: list[_Change], items: list[_Item]) -> Addition:
    size = len(changes) + size_of(tuple(value for _, _, value in items))
    return Addition(tuple(changes), space.option(named, "resp", str, ""), size)


def _lf(space: Workspace, call: Call) -> Addition:
    arguments = match(call, "... flist dpar resp center cmc sparse decomp")
    named, items = arguments.named, _items(space, arguments)
    _refuse_decomposition(space, named)
    options = Further(center=space.option(named, "center", bool), cmc=space.option(named, "cmc", bool, True))
    return _addition(space, named, _changes(items, options), items)


def _nlf(space: Workspace, call: Call) -> Addition:
    """Only its first formula is non-linear."""
    arguments = match(call, "formula ... flist dpar resp loop", required=1)
    node = arguments.named["formula"]
    first: _Item = ("", node, Language(_formula_text(node, space.value(node))))
    rest = _items(space, arguments)
    changes = _changes([first], Further(nonlinear=True)) + _changes(rest, Further())
    return _addition(space, arguments.named, changes, [first, *rest])


def _set_nl(space: Workspace, call: Call) -> Addition:
    named = match(call, "nl dpar resp").named
    is_nonlinear, dpar = space.option(named, "nl", bool, True), space.option(named, "dpar", str)

    def change(part: Formula) -> Formula:
        if dpar is None:
            return replace(part, nl=is_nonlinear)
        if dpar not in part.parameters:
            raise named["dpar"].error(f"the parameter {dpar!r} has no formula.")
        others = tuple(name for name in part.nonlinear if name != dpar)
        return replace(part, nonlinear=(*others, dpar) if is_nonlinear else others)

    return _addition(space, named, [change], [])


def _acformula(space: Workspace, call: Call) -> Addition:
    named = match(call, "autocor resp", required=1).named
    text = _formula_text(named["autocor"], space.value(named["autocor"]))
    return _addition(space, named, [partial(replace, autocor=text)], [("", call, text)])


def _set_correlation(space: Workspace, call: Call) -> Further:
    name = call.function.removeprefix("set_")
    return Further(**{name: space.option(match(call, name).named, name, bool, True)})


def _formula(space: Workspace, call: Call) -> Language:
    node = match(call, "x" if call.function == "formula" else "object", required=1).named.popitem()[1]
    text = _formula_text(node, space.value(node))
    parsed = parse(text)
    if not ((isinstance(parsed, Chain) and parsed.operators == ("~",)) or str(parsed).startswith("~")):
        raise node.error("a formula needs a ~, as in y ~ x.")
    return Language(text)


def with_constants(space: Workspace, model: Formula, taken: Collection[str]) -> Formula:
    """Inside the calls of a formula, as in `s(x, k = knots)`, a name can stand for a constant of the script.

    The model's parameters and the names in `taken`, which are the table's and data2's, keep their own meaning.
    """

    def change(part: Formula) -> Formula:
        reserved = {*taken, *part.parameters, *part.fixed}

        def inside_calls(node: Node) -> Node:
            return space.filled_in(node, reserved) if isinstance(node, Call) else with_children(node, inside_calls)

        def filled(text: str) -> str:
            if not text or (node := inside_calls(parse(text))) == parse(text):
                return text
            return str(node)

        others = tuple(map(filled, part.others))
        return replace(part, main=filled(part.main), others=others, autocor=filled(part.autocor))

    return for_each_response(model, change)


FUNCTIONS: dict[str, Function] = {
    **dict.fromkeys(["bf", "brmsformula"], _bf),
    **dict.fromkeys(["mvbf", "mvbrmsformula"], _mvbf),
    **dict.fromkeys(["set_rescor", "set_mecor"], _set_correlation),
    **dict.fromkeys(["formula", "as.formula"], _formula),
    "lf": _lf,
    "nlf": _nlf,
    "set_nl": _set_nl,
    "acformula": _acformula,
}
