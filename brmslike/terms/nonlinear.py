"""A non-linear formula: arithmetic on columns, and on parameters that have formulas of their own."""

from collections.abc import Iterator, Mapping

import numpy as np

from brmslike.design import arithmetic
from brmslike.design.scope import Scope
from brmslike.formula.syntax import Node
from brmslike.priors.assignment import Assignment
from brmslike.terms.plan import Plan
from brmslike.terms.predictor import Predictor
from brmslike.terms.program import Covariates, can_pass_through_infinity, compile_program, guarded
from brmslike.terms.term import ModelTerm

type LinearSum = dict[str, np.ndarray]  # what multiplies each parameter
CONSTANT = ""  # the key of the part of a sum that has no parameter


class NonLinear(ModelTerm):
    """Parts of the expression that hold no parameter are worked out from the table, and enter as inputs."""

    def __init__(self, predictor: Predictor, expression: Node, parameters: Mapping[str, str]) -> None:
        self.scope, self.predictor, self.expression = predictor.scope, predictor, expression
        self.covariates = Covariates(self.scope, predictor.key)
        self.program = compile_program(expression, parameters, self.covariates.instruction)
        has_zeros = any((values == 0).any() for values in self.training_rows.values())
        if has_zeros and can_pass_through_infinity(self.program) and not self.linear_form():
            self.program = guarded(self.program)

    def rows(self, scope: Scope) -> dict[str, np.ndarray]:
        return self.covariates.rows(scope)

    def uses(self, resp: str) -> Iterator[dict[str, str]]:
        yield self.roles(self.covariates.keys)

    def plan(self, priors: Assignment) -> Plan:
        return Plan() if self.linear_form() else Plan(adapt_delta=0.95, has_ridge=True)

    def linear_form(self) -> LinearSum | None:
        """The expression as a sum, if it is linear in its parameters, as `a + b * x` is."""
        stack: list[LinearSum] = []
        for kind, what, count in self.program:
            if not count:
                value = what if kind == "number" else self.training_rows[str(what)] if kind == "data" else 1.0
                stack.append({CONSTANT if kind in ("number", "data") else str(what): np.asarray(value)})
                continue
            stack, (*left, right) = stack[:-count], stack[-count:]
            if (result := _combine(what, left[0] if left else {}, right)) is None:
                return None
            stack.append(result)
        return stack[0] if all(np.isfinite(multiple).all() for multiple in stack[0].values()) else None


def _combine(operator: str | float, left: LinearSum, right: LinearSum) -> LinearSum | None:
    if operator in ("+", "-"):
        sign = 1 if operator == "+" else -1
        return {key: left.get(key, 0) + sign * np.asarray(right.get(key, 0)) for key in left | right}
    if operator == "*" and left.keys() == {CONSTANT}:
        left, right = right, left
    if operator not in ("*", "/") or right.keys() != {CONSTANT}:
        return None
    with np.errstate(all="ignore"):
        return {key: arithmetic.OPERATORS[str(operator)](np, x, right[CONSTANT]) for key, x in left.items()}
