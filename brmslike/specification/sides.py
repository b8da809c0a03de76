"""A model's right sides, expanded and sorted by kind of term, and the columns that they need."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import pandas as pd

from brmslike.design.scope import columns_of
from brmslike.design.unsupported import refuse_features
from brmslike.errors import BrmslikeError, suggestion
from brmslike.families.family import Family
from brmslike.formula.algebra import Term, expand
from brmslike.formula.formula import Formula
from brmslike.formula.syntax import Name, Node, is_call
from brmslike.specification.response import CONDITIONS, addition_arguments
from brmslike.terms import SPECIAL_KINDS
from brmslike.terms.population import Layout
from brmslike.terms.term import SpecialTerm


class Side(NamedTuple):
    """A linear formula's right side, with its terms sorted by kind."""

    node: Node
    layout: Layout
    special: dict[type[SpecialTerm], list[Term]]
    removed: list[Name]  # these must be columns too: `. - typo` would keep what was meant to go

    def expressions(self) -> Iterator[Node]:
        yield from (node for term in self.layout.terms for node in term)
        yield from self.layout.offsets
        for kind, terms in self.special.items():
            for node in (node for term in terms for node in term):
                yield from kind.expressions(node) if kind.claims(node) else [node]


def other_columns(formula: Formula, table: pd.DataFrame) -> list[str]:
    """What `.` stands for."""
    on_the_left = {name.name for name in formula.left.names()}
    return [column for column in table.columns if column not in on_the_left]


def read_side(node: Node, dot: Sequence[str], *, centre: bool) -> Side:
    refuse_features(node)
    expanded = expand(node, dot)
    for variable in expanded.only_removed:
        if is_call(variable, "offset"):
            raise variable.error("a minus removes a term; it does not subtract. Write + offset(-x).")
    plain: list[Term] = []
    special: dict[type[SpecialTerm], list[Term]] = {kind: [] for kind in SPECIAL_KINDS}
    for term in expanded.terms:
        kind = next((kind for kind in SPECIAL_KINDS if any(map(kind.claims, term))), None)
        (special[kind] if kind else plain).append(term)
    removed = [variable for variable in expanded.only_removed if isinstance(variable, Name)]
    return Side(node, Layout.of(plain, expanded.intercept, centre=centre), special, removed)


class Sides:
    """A model's formulas, expanded, before any row is read."""

    def __init__(self, formula: Formula, table: pd.DataFrame, family: Family) -> None:
        self.formula, self.table = formula, table
        dpars = {parameter.name for parameter in family.parameters}
        self.nonlinear = [name for name in formula.parameters if formula.nl and name not in dpars]
        refuse_features(formula.response)
        if formula.nl:
            refuse_features(formula.right)
            self._check_nonlinear(family, dpars)
        dot = other_columns(formula, table)
        self.main = None if formula.nl else read_side(formula.right, dot, centre=True)
        self.others = {
            name: read_side(right, dot, centre=name not in self.nonlinear)
            for name, (_, right) in formula.parameters.items()
        }

    def _check_nonlinear(self, family: Family, dpars: set[str]) -> None:
        formula, table = self.formula, self.table
        if family.has_categories:
            raise BrmslikeError(f"non-linear formulas are not supported for the family {family}.")
        used = {name.name: name for name in columns_of(formula.right, table)}
        unknown = [name for name in used if name not in self.nonlinear and name not in table]
        for name in self.nonlinear:
            node = formula.parameters[name][0]
            if name not in used:
                offer = suggestion(name, unknown) if unknown else ""
                raise node.error(f"{name!r} has a formula, but is not in the non-linear expression.{offer}")
            if name in table:
                raise node.error(f"{name!r} is both a non-linear parameter and a column of the table. Rename one.")
            if name == "mu":
                raise node.error("'mu' names the whole expression, so it cannot be a parameter in it. Rename it.")
        for name in unknown:
            if name in dpars:
                raise used[name].error(f"{name!r} is a parameter of the family {family}. Give yours another name.")
            raise used[name].error(
                f'{name!r} is neither a column nor a parameter with a formula. If it is a parameter, add "{name} ~ 1".'
                + suggestion(name, [*self.nonlinear, *table.columns])
            )
        if not self.nonlinear:
            raise formula.right.error('a non-linear formula needs parameters with formulas, such as "a + b ~ 1".')

    def columns(self, *, is_observed: bool = True) -> list[Name]:
        """The columns that must be complete. With no response, that is only those that a prediction needs."""
        formula, additions = self.formula, addition_arguments(self.formula)
        additions.get("cens", {}).pop("y2", None)
        nodes = [formula.response] if is_observed else []
        for name, arguments in additions.items():
            if is_observed or name in CONDITIONS:
                nodes += arguments.values()
        nodes += [node for side in self._linear() for node in side.expressions()]
        names = [name for node in nodes for name in columns_of(node, self.table)]
        if formula.nl:
            names += [name for name in columns_of(formula.right, self.table) if name.name not in self.nonlinear]
        return list(dict.fromkeys(names))

    def removed(self) -> list[Name]:
        return [name for side in self._linear() for name in side.removed]

    def _linear(self) -> list[Side]:
        return [side for side in (self.main, *self.others.values()) if side]
