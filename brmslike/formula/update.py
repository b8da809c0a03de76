"""R's `update` of a formula: `. ~ . + z`."""

from collections.abc import Sequence
from dataclasses import replace

from brmslike.formula.algebra import expand
from brmslike.formula.formula import Formula, split_sides
from brmslike.formula.parser import parse
from brmslike.formula.syntax import Name, Node, Unary, is_chain


def update_formula(old: Formula, change: str | Formula, dot: Sequence[str]) -> Formula:
    """Apply a change in which `.` stands for the old side. `dot` is what a `.` in the old formula stood for.

    Formulas and fixed values that the change does not mention are kept.
    """
    if isinstance(change, str):
        change = Formula(f". {change}" if isinstance(parse(change), Unary) else change, nl=old.nl)
    left, right = split_sides(change.main)
    nl = change.nl or (old.nl and Name(".") in right.names())
    old_left = old.response if is_chain(left, "|") or left != Name(".") else old.left
    main = f"{_substitute(left, str(old_left))} ~ {_updated_side(right, old.right, nl, dot)}"

    sides = {name: str(side) for name, (_, side) in old.parameters.items() if name not in change.fixed}
    if old.nl:  # parameters that the new expression no longer uses go with it
        unused = set(old.right.names()) - set(split_sides(main)[1].names() if nl else ())
        sides = {name: side for name, side in sides.items() if Name(name) not in unused}
    for name, (_, side) in change.parameters.items():
        sides[name] = _updated_side(side, parse(sides.get(name, "1")), False, dot)
    fixed = {name: value for name, value in {**old.fixed, **change.fixed}.items() if name not in sides}
    others = tuple(f"{Name(name)} ~ {side}" for name, side in sides.items())
    return replace(old, main=main, others=others, nl=nl, fixed=fixed)


def _updated_side(side: Node, old: Node, nl: bool, dot: Sequence[str]) -> str:
    if Name(".") not in side.names():
        return str(side)
    if side == Name("."):
        return str(old)
    text = _substitute(side, f"({old})")
    return text if nl else str(expand(parse(text), dot))


def _substitute(side: Node, replacement: str) -> str:
    text, start, pieces = side.place.text, side.place.start, []
    for node in side.walk():
        if node == Name("."):
            pieces += [text[start : node.place.start], replacement]
            start = node.place.end
    return "".join(pieces) + text[start : side.place.end]
