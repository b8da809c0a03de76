"""A non-linear formula: arithmetic on parameters, each with a linear formula of its own, and on columns."""

from collections.abc import Iterator, Mapping

import numpy as np

from brmslike import limits
from brmslike.design import arithmetic, unsupported
from brmslike.design.scope import Scope
from brmslike.design.transforms import TRANSFORMS
from brmslike.formula.syntax import Brackets, Call, Chain, Name, Node, Unary
from brmslike.lazy import Tensor, pt
from brmslike.priors.assignment import Assignment
from brmslike.terms.plan import Graph, Loop, Plan
from brmslike.terms.term import ModelTerm

type Program = tuple[tuple[str, str | float, int], ...]  # in postfix order: kind, what, number of arguments
type LinearSum = dict[str, np.ndarray]  # what multiplies each parameter

CONSTANT = ""  # the key of the part of a sum that has no parameter
_SINGULAR = ("/", "inv", "inv_sqrt", "log", "log2", "log10", "logit", "qlogis", "inv_Phi", "qnorm", "ifelse")
_TABLES = {
    "operator": arithmetic.OPERATORS,
    "sign": arithmetic.UNARY_OPERATORS,
    "function": {name: entry[2] for name, entry in arithmetic.FUNCTIONS.items()},
}


class NonLinear(ModelTerm):
    """Parts of the expression that hold no parameter are worked out from the table, and enter as inputs."""

    def __init__(self, scope: Scope, expression: Node, parameters: Mapping[str, str]) -> None:
        self.scope, self.parameters = scope, parameters
        self.covariates: dict[Node, str] = {}
        self.program: Program = tuple(self._compile(expression))
        if self._may_pass_through_infinity():
            self.program = tuple(("guarded" if step[0] == "parameter" else step[0], *step[1:]) for step in self.program)
        if sum(count > 0 for _, _, count in self.program) > limits.NONLINEAR_OPERATIONS:
            raise expression.error(f"the expression is past the limit of {limits.NONLINEAR_OPERATIONS} operations.")

    def _may_pass_through_infinity(self) -> bool:
        """As 1 / (1 + ed50 / dose) does at a dose of 0, where its value is finite but its gradient 0 times infinity."""
        is_singular = any(what in _SINGULAR for kind, what, _ in self.program if kind in _TABLES)
        return (
            is_singular
            and any((values == 0).any() for values in self.training_rows.values())
            and not self.linear_form()
        )

    def _compile(self, node: Node) -> Iterator[tuple[str, str | float, int]]:
        if not any(name.name in self.parameters for name in node.names()):
            value = self.scope.operand(node)
            if value.ndim == 0:
                yield "number", float(value), 0
            else:
                yield "data", self.covariates.setdefault(node, f"covariate{len(self.covariates)}"), 0
            return
        match node:
            case Name():
                yield "parameter", self.parameters[node.name], 0
            case Brackets() | Call(function="I", arguments=(_,)):
                yield from self._compile(node.children[0])
            case Unary() if node.operator in arithmetic.UNARY_OPERATORS:
                yield from self._compile(node.operand)
                yield "sign", node.operator, 1
            case Chain() if set(node.operators) <= arithmetic.OPERATORS.keys():
                yield from self._compile(node.operands[0])
                for operator, operand in node.steps():
                    yield from self._compile(operand)
                    yield "operator", operator, 2
            case Call() if node.function in arithmetic.FUNCTIONS:
                arguments = arithmetic.function_arguments(node)
                for argument in arguments:
                    yield from self._compile(argument)
                yield "function", node.function, len(arguments)
            case Call() if node.function not in TRANSFORMS:
                raise unsupported.refuse_call(node, arithmetic.FUNCTIONS)
            case _:
                raise node.error("this is not supported on a non-linear parameter, only on columns.")

    def rows(self, scope: Scope) -> dict[str, np.ndarray]:
        return {key: scope.numbers(node) for node, key in self.covariates.items()}

    def uses(self) -> Iterator[dict[str, str]]:
        yield self.roles(self.covariates)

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


def run_program(graph: Graph, program: Program, parameters: Mapping[str, Tensor]) -> Tensor:
    stack: list[Tensor] = []
    for kind, what, count in program:
        if kind in _TABLES:
            stack, arguments = stack[:-count], stack[-count:]
            stack.append(_TABLES[kind][str(what)](pt, *arguments).astype("float64"))
        elif kind == "number":
            stack.append(np.float64(what))  # or PyTensor would take the logarithm of 2 in single precision
        elif kind == "data":
            stack.append(graph.data(str(what)))
        elif kind == "guarded":
            by_row = parameters[str(what)] + pt.zeros_like(graph.data("covariate0"))
            stack.append(graph.loop(_GUARD, by_row)[0])
        else:
            stack.append(parameters[str(what)])
    return stack[0]


def _unchanged(draws: tuple[int, ...], values: np.ndarray) -> tuple[np.ndarray]:
    return ((values.T + np.zeros(draws + (1,))).T,)  # noqa: RUF005


def _defined_gradient(
    draws: tuple[int, ...], values: np.ndarray, same: np.ndarray, by_same: np.ndarray
) -> tuple[np.ndarray]:
    """A row whose gradient is undefined, though its density is finite, does not depend on the parameter."""
    return (np.where(np.isnan(by_same), 0.0, by_same),)


_GUARD = Loop(_unchanged, _defined_gradient, (1,))
