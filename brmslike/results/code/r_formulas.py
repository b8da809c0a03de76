"""A model's formulas without brmslike's own additions, as brms takes them.

index() has no one equal in R, where the coding of a factor depends on the other terms. So the formulas are rewritten
in up to three ways, from the most readable down. Each is built on the fitted table, and the first that gives the same
columns in the same order is taken. That model also says what the coefficients are called in brms.
"""

import re
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import count

import numpy as np
import pandas as pd

from brmslike.design.scope import Scope
from brmslike.design.values import Factor, label_of
from brmslike.errors import BrmslikeError
from brmslike.formula.algebra import expand
from brmslike.formula.formula import Formula
from brmslike.formula.parser import parse
from brmslike.formula.syntax import (
    Call,
    Chain,
    Name,
    Node,
    Text,
    format_number,
    is_call,
    is_chain,
    quote_name,
    with_children,
)
from brmslike.results.code.r_functions import for_r, for_stan
from brmslike.specification.sides import other_columns
from brmslike.specification.specification import Specification

_OWN = ("index", "indicator", "bspline")
# How many of a side's index() variables stay factors. The others become columns of 0 and 1.
_AS_FACTORS = (np.inf, 1, 0)


def for_brms(spec: Specification) -> tuple[list[Formula], Specification]:
    """The formula of each response, and the same model with brms's names in its slots."""
    parts = [part.alone() for part in spec.formula.responses()]
    for part in parts:
        _refuse_names(part)
    for most in _AS_FACTORS:
        rewrite = _Rewriter(spec, most)
        linear = [_rewritten(part, rewrite.left, rewrite.side, lambda node: node) for part in parts]
        if (same := _same_model(spec, parts, linear)) is not None:
            return [_rewritten(part, lambda x: x, lambda x: x, rewrite.expression) for part in linear], same
    nodes = [node for part in parts for side in part.sides() for node in side.walk() if is_call(node, *_OWN)]
    raise (nodes or [parts[0].right])[0].error(
        f"{nodes[0] if nodes else 'this formula'} cannot be written for brms here: no R formula was found that gives "
        "the same columns. Put the columns of design_matrix() in the table, and fit again."
    )


def _refuse_names(part: Formula) -> None:
    for name in (name for node in (part.left, *part.sides()) for name in node.names() if name != Name(".")):
        if quote_name(name.name) != name.name or re.search("__|_$", name.name):
            raise name.error(f"brms does not take the name {name.name!r}. Rename the column, and fit again.")
    for name, _ in part.parameters.values():
        if re.search("[._]", name.name):
            raise name.error(f"brms takes no dot or underscore in the name of a parameter, as in {name.name!r}.")


def _rewritten(
    part: Formula, left: Callable[[Node], Node], side: Callable[[Node], Node], expression: Callable[[Node], Node]
) -> Formula:
    others = tuple(
        f"{quote_name(name)} ~ {(expression if name in part.nonlinear else side)(right)}"
        for name, (_, right) in part.parameters.items()
    )
    return replace(part, main=f"{left(part.left)} ~ {(expression if part.nl else side)(part.right)}", others=others)


def _same_model(spec: Specification, parts: list[Formula], rewritten: list[Formula]) -> Specification | None:
    if all([a.left, *a.sides()] == [b.left, *b.sides()] for a, b in zip(parts, rewritten, strict=True)):
        return spec
    formula = replace(rewritten[0], also=tuple(rewritten[1:]), rescor=spec.formula.rescor, mecor=spec.formula.mecor)
    try:
        with warnings.catch_warnings(action="ignore"):
            other = Specification(replace(spec.call, formula=formula, priors=()), spec.table)
    except BrmslikeError:
        return None
    ours, theirs = (list(_numbers(model)) for model in (spec, other))
    if [slot.class_ for slot in spec.priors.slots] != [slot.class_ for slot in other.priors.slots]:
        return None
    if [np.shape(x) for x in ours] != [np.shape(x) for x in theirs]:
        return None
    return other if all(np.allclose(a, b, equal_nan=True) for a, b in zip(ours, theirs, strict=True)) else None


def _numbers(spec: Specification) -> Iterator[np.ndarray]:
    for term in spec.terms:
        yield from term.training_rows.values()
    for population in spec.populations.values():
        yield population.means


class _Rewriter:
    def __init__(self, spec: Specification, most_factors: float) -> None:
        self.scope: Scope = spec.scope.as_model_frame()
        self.most_factors = most_factors
        self.dot = other_columns(spec.formula, spec.table)
        self.parameters = {name for part in spec.formula.responses() for name in part.parameters}

    def left(self, node: Node) -> Node:
        return for_r(self._variable(node))

    def side(self, node: Node) -> Node:
        """Of a linear formula, or what varies in a group-level term."""
        expanded = expand(node, self.dot)
        indexed = dict.fromkeys(x for term in expanded.terms for x in term if is_call(x, "index"))
        as_columns = {x for x, place in zip(indexed, count(), strict=False) if place >= self.most_factors}
        rewritten = for_r(self._terms(node, as_columns))
        has_index = any(len(term) == 1 and term[0] in indexed for term in expanded.terms)
        return parse(f"0 + {rewritten}") if has_index and expanded.intercept is None else rewritten

    def expression(self, node: Node) -> Node:
        def is_whole(name: Name) -> bool | None:
            if name.name in self.parameters or name.name not in self.scope.table:
                return None if name.name in ("pi", "T", "F") and name.name not in self.parameters else False
            column = self.scope.table[name.name]
            return not pd.api.types.is_float_dtype(column) or bool((column.dropna() % 1 == 0).all())

        return for_stan(node, is_whole)

    def _terms(self, node: Node, as_columns: set[Node]) -> Node:
        if node == Name("."):  # brms would take the other responses in too
            return parse(f"({' + '.join(map(quote_name, self.dot))})")
        if isinstance(node, Chain) and is_chain(node, "|", "||"):
            varying, *shared_id, groups = node.operands
            return replace(node, operands=(self.side(varying), *shared_id, _plain_groups(groups)))
        if not isinstance(node, Call):
            return with_children(node, lambda child: self._terms(child, as_columns))
        return self._columns(node) if node in as_columns else self._variable(node)

    def _columns(self, call: Call) -> Node:
        factor = self._variable(call)
        levels = self.scope.on_training_levels(call, self.scope.factor(call)).levels
        return parse(f"({' + '.join(f'as.numeric({factor} == {Text(level)})' for level in levels)})")

    def _variable(self, node: Node) -> Node:
        if not (isinstance(node, Call) and is_call(node, *_OWN)):
            return with_children(node, self._variable)
        if node.function == "bspline":
            given = node.bind("x", "knots", "degree")
            knots, degree = self.scope.option(given, "knots", float), self.scope.option(given, "degree", float, 3.0)
            options = f"df = {format_number(knots + degree - 1)}, degree = {format_number(degree)}, intercept = TRUE"
            return parse(f"bs({self._variable(given['x'])}, {options})")
        given = node.bind("x", "reference")
        value, variable = self.scope.value(given["x"]), self._variable(given["x"])
        if isinstance(value, Factor) and value.ordered and node.function == "indicator":
            variable = parse(f"factor({variable}, ordered = FALSE)")
        elif not isinstance(value, Factor) or value.doubt or "reference" in given:
            variable = parse(f"factor({variable})")
        if "reference" not in given:
            return variable
        return parse(f"relevel({variable}, {Text(label_of(self.scope.constant(given['reference'])))})")


def _plain_groups(node: Node) -> Node:
    """brms takes any grouping column as a factor, and refuses factor() around it."""
    if isinstance(node, Call) and is_call(node, "factor", "as.factor"):
        return node.bind("x")["x"]
    return with_children(node, _plain_groups)
