"""`bf()`: a model's formulas, parsed and sorted into response and parameters."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Real

from brmslike.errors import BrmslikeError
from brmslike.formula.parser import parse
from brmslike.formula.syntax import Call, Chain, Name, Node, format_number, is_chain, summands

_BRMS_OPTIONS = {
    "center": "write 0 + Intercept in the formula",
    "family": "pass it to fit()",
    **dict.fromkeys(["autocor", "cmc", "decomp", "flist", "loop", "rescor", "sparse", "unused"], "leave it out"),
}


@dataclass(frozen=True)
class Formula:
    """A model's formulas. Made by `bf()`."""

    main: str
    others: tuple[str, ...] = ()
    nl: bool = False
    fixed: Mapping[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if twice := self.parameters.keys() & self.fixed.keys():
            raise BrmslikeError(f"{twice.pop()!r} has both a formula and a fixed value. Keep one.")
        self.additions  # noqa: B018  (faults in the text surface here, not at the fit)

    @cached_property
    def _sides(self) -> tuple[Node, Node]:
        return split_sides(self.main)

    @property
    def right(self) -> Node:
        return self._sides[1]

    @property
    def left(self) -> Node:
        return self._sides[0]

    @property
    def response(self) -> Node:
        return self.left.children[0] if is_chain(self.left, "|") else self.left

    @cached_property
    def additions(self) -> dict[str, Call]:
        """The response terms, such as trials(n), by name."""
        found: dict[str, Call] = {}
        for part in self.left.children[1:] if is_chain(self.left, "|") else ():
            for node in summands(part):
                if not isinstance(node, Call):
                    raise node.error("after the response's |, expected terms such as trials(n) + weights(w).")
                name = node.function.removeprefix("resp_")
                if found.setdefault(name, node) is not node:
                    raise node.error(f"{name}() is given twice.")
        return found

    @cached_property
    def parameters(self) -> dict[str, tuple[Name, Node]]:
        """For each parameter with a formula of its own: where it is named, and its right side."""
        found: dict[str, tuple[Name, Node]] = {}
        for text in self.others:
            left, right = split_sides(text)
            for node in summands(left):
                if not isinstance(node, Name):
                    raise node.error("a further formula starts with parameter names, as in sigma ~ x or a + b ~ 1.")
                if node.name in found:
                    raise node.error(f"{node.name!r} has two formulas.")
                found[node.name] = node, right
        return found

    def lines(self) -> list[str]:
        fixed = [f"{name} = {format_number(value)}" for name, value in self.fixed.items()]
        return [" ".join(text.split()) for text in (self.main, *self.others)] + fixed

    def __str__(self) -> str:
        return "\n".join(self.lines())


def split_sides(text: str) -> tuple[Node, Node]:
    node = parse(text)
    if not (isinstance(node, Chain) and node.operators == ("~",)):
        raise node.error("a formula has a left side, a ~ and a right side, as in y ~ x.")
    return node.operands[0], node.operands[1]


def bf(formula: str, *others: str, nl: bool = False, **fixed: float) -> Formula:
    """Put a model's formulas together, as brms's `bf` does.

    Parameters
    ----------
    formula
        The response and its predictor, in R's notation.
    *others
        Formulas for distributional parameters (`"sigma ~ x"`) and non-linear ones (`"a + b ~ 1"`).
    nl
        Read the main formula's right side as arithmetic on parameters and columns.
    **fixed
        Distributional parameters held at a number, such as `nu=2`.

    Examples
    --------
    >>> print(bf("y ~ a * exp(b * x)", "a + b ~ 1", nl=True, nu=2))
    y ~ a * exp(b * x)
    a + b ~ 1
    nu = 2
    """
    for name, value in fixed.items():
        if name in _BRMS_OPTIONS:
            raise BrmslikeError(f"bf({name}=) is not supported: {_BRMS_OPTIONS[name]}.")
        if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
            raise BrmslikeError(f'bf({name}=) takes a finite number. To model it, add a formula: "{name} ~ x".')
    if not isinstance(nl, bool):
        raise BrmslikeError(f"nl must be True or False, not {nl!r}.")
    return Formula(formula, others, nl, {name: float(value) for name, value in fixed.items()})
