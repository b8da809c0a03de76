"""R's `update` of a formula: `. ~ . + z`."""

from collections.abc import Sequence
from dataclasses import replace

from brmslike import limits
from brmslike.errors import BrmslikeError, suggestion
from brmslike.formula.algebra import expand
from brmslike.formula.formula import Formula, split_sides
from brmslike.formula.parser import parse
from brmslike.formula.syntax import Chain, Name, Node, Unary

_DOT = Name(".")


def update_formula(old: Formula, change: str | Formula, dot: Sequence[str]) -> Formula:
    """Apply a change in which `.` stands for the old side. `dot` is what a `.` in the old formula stood for.

    Formulas and fixed values that the change does not mention are kept.
    """
    if len(old.responses()) > 1 or (isinstance(change, Formula) and len(change.responses()) > 1):
        new = Formula(change) if isinstance(change, str) and not isinstance(parse(change), Unary) else change
        if isinstance(new, str) or any(
            _DOT in side.names() for part in new.responses() for side in (part.left, *part.sides())
        ):
            raise BrmslikeError("a formula of several responses cannot be updated with a dot. Pass the new one whole.")
        return new
    if isinstance(change, str):
        change = Formula(f". {change}" if isinstance(parse(change), Unary) else change, nl=old.nl)
    nl = change.nl or (old.nl and _DOT in change.right.names())
    main = f"{_updated_left(change, old)} ~ {_updated_side(change.right, old.right, nl, dot)}"

    sides = {name: str(side) for name, (_, side) in old.parameters.items() if name not in change.fixed}
    if old.nl:  # parameters that the new expression no longer uses go with it
        unused = set(old.right.names()) - set(split_sides(main)[1].names() if nl else ())
        unused -= {used for name in old.nonlinear for used in old.parameters[name][1].names()}
        sides = {name: side for name, side in sides.items() if Name(name) not in unused}
    for name, (_, side) in change.parameters.items():
        sides[name] = _updated_side(side, parse(sides.get(name, "1")), name in change.nonlinear, dot)
    fixed = {name: value for name, value in {**old.fixed, **change.fixed}.items() if name not in sides}
    others = tuple(f"{Name(name)} ~ {side}" for name, side in sides.items())
    kept = [name for name in old.nonlinear if name in sides and name not in change.parameters]
    return replace(
        old,
        main=main,
        others=others,
        nl=nl,
        fixed=fixed,
        nonlinear=(*kept, *change.nonlinear),
        center={**old.center, **change.center},
        without_cmc=tuple(dict.fromkeys(old.without_cmc + change.without_cmc)),
        autocor=change.autocor or old.autocor,
        family=change.family or old.family,
    )


def _updated_left(change: Formula, old: Formula) -> str:
    """A response that is made from the old one keeps its terms, such as weights(), unless they are given anew."""
    if _DOT not in change.response.names():
        return str(change.left)
    needs_brackets = isinstance(old.response, Chain | Unary) and change.response != _DOT
    response = _substitute(change.response, f"({old.response})" if needs_brackets else str(old.response))
    additions = " + ".join(map(str, (old.additions | change.additions).values()))
    return f"{response} | {additions}" if additions else response


def _updated_side(side: Node, old: Node, nl: bool, dot: Sequence[str]) -> str:
    if _DOT not in side.names():
        return str(side)
    if side == _DOT:
        return str(old)
    text = _substitute(side, f"({old})")
    if nl:
        return text
    expanded = expand(parse(text), dot)
    for variable in expanded.only_removed:
        if variable not in old.walk():
            offer = suggestion(variable, map(str, dict.fromkeys(part for term in expanded.terms for part in term)))
            raise variable.error(f"{variable} cannot be removed: it is not in the formula.{offer}")
    return str(expanded)


def _substitute(side: Node, replacement: str) -> str:
    dots = [node for node in side.walk() if node == _DOT]
    if len(dots) * len(replacement) > limits.TEXT_LENGTH:
        raise side.error(f"the new formula would be past the limit of {limits.TEXT_LENGTH:,} characters.")
    text, start, pieces = side.place.text, side.place.start, []
    for node in dots:
        pieces += [text[start : node.place.start], replacement]
        start = node.place.end
    return "".join(pieces) + text[start : side.place.end]
