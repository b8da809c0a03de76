"""Arithmetic on parameters, as a list of steps that holds no data and so can be part of a model's structure."""

from collections.abc import Callable, Iterator, Mapping

import numpy as np

from brmslike import limits
from brmslike.design import arithmetic, unsupported
from brmslike.design.scope import Scope
from brmslike.design.transforms import TRANSFORMS
from brmslike.formula.syntax import Brackets, Call, Chain, Name, Node, Unary
from brmslike.lazy import Tensor, pt
from brmslike.terms.plan import Graph, Loop

type Instruction = tuple[str, str | float, int]  # its kind, what it is, and its number of arguments
type Program = tuple[Instruction, ...]  # in postfix order

_TABLES = {
    "operator": arithmetic.OPERATORS,
    "sign": arithmetic.UNARY_OPERATORS,
    "function": {name: entry[2] for name, entry in arithmetic.FUNCTIONS.items()},
}
_SINGULAR = ("/", "inv", "inv_sqrt", "log", "log2", "log10", "logit", "qlogis", "inv_Phi", "qnorm", "ifelse")


class Covariates:
    """The parts of expressions that hold no parameter. Each is a number, or else an input that goes by row."""

    def __init__(self, scope: Scope, key: str) -> None:
        self.scope, self.key = scope, key
        self.keys: dict[Node, str] = {}

    def instruction(self, node: Node) -> Instruction:
        value = self.scope.operand(node)
        if value.ndim == 0:
            return "number", float(value), 0
        return "data", self.keys.setdefault(node, f"{self.key}_covariate{len(self.keys)}"), 0

    def rows(self, scope: Scope) -> dict[str, np.ndarray]:
        return {key: scope.numbers(node) for node, key in self.keys.items()}


def compile_program(
    expression: Node,
    parameters: Mapping[str, str],
    rest: Callable[[Node], Instruction],
    calls: Mapping[Call, str] = {},
) -> Program:
    """`parameters` has the key of each by its name, and `calls` of those that are written as calls, such as mi(x).

    `rest` turns a part that holds none into a number or an input.
    """

    def instructions(node: Node) -> Iterator[Instruction]:
        if not any(name.name in parameters for name in node.names()) and not (calls and calls.keys() & node.walk()):
            yield rest(node)
            return
        match node:
            case Name():
                yield "parameter", parameters[node.name], 0
            case Call() if node in calls:
                yield "parameter", calls[node], 0
            case Brackets() | Call(function="I", arguments=(_,)):
                yield from instructions(node.children[0])
            case Unary() if node.operator in arithmetic.UNARY_OPERATORS:
                yield from instructions(node.operand)
                yield "sign", node.operator, 1
            case Chain() if set(node.operators) <= arithmetic.OPERATORS.keys():
                yield from instructions(node.operands[0])
                for operator, operand in node.steps():
                    yield from instructions(operand)
                    yield "operator", operator, 2
            case Call() if node.function in arithmetic.FUNCTIONS:
                arguments = arithmetic.function_arguments(node)
                for argument in arguments:
                    yield from instructions(argument)
                yield "function", node.function, len(arguments)
            case Call() if node.function not in TRANSFORMS:
                raise unsupported.refuse_call(node, arithmetic.FUNCTIONS)
            case _:
                raise node.error("this is not supported on a parameter, only on columns.")

    program = tuple(instructions(expression))
    if sum(count > 0 for _, _, count in program) > limits.NONLINEAR_OPERATIONS:
        raise expression.error(f"the expression is past the limit of {limits.NONLINEAR_OPERATIONS} operations.")
    return program


def can_pass_through_infinity(program: Program) -> bool:
    """As 1 / (1 + ed50 / dose) does at a dose of 0, where its value is finite but its gradient 0 times infinity."""
    return any(what in _SINGULAR for kind, what, _ in program if kind in _TABLES)


def guarded(program: Program) -> Program:
    return tuple(("guarded" if kind == "parameter" else kind, what, count) for kind, what, count in program)


def run_program(graph: Graph, program: Program, parameter: Callable[[str], Tensor]) -> Tensor:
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
            column = next(graph.data(str(key)) for source, key, _ in program if source == "data")
            stack.append(graph.loop(_GUARD, parameter(str(what)) + pt.zeros_like(column))[0])
        else:
            stack.append(parameter(str(what)))
    return pt.as_tensor(stack[0])


def _unchanged(draws: tuple[int, ...], values: np.ndarray) -> tuple[np.ndarray]:
    return ((values.T + np.zeros(draws + (1,))).T,)  # noqa: RUF005


def _defined_gradient(
    draws: tuple[int, ...], values: np.ndarray, same: np.ndarray, by_same: np.ndarray
) -> tuple[np.ndarray]:
    """A row whose gradient is undefined, though its density is finite, does not depend on the parameter."""
    return (np.where(np.isnan(by_same), 0.0, by_same),)


_GUARD = Loop(_unchanged, _defined_gradient, (1,))
