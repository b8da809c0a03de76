"""Arithmetic for brms. brmslike takes R's and Stan's functions anywhere; brms leaves the terms of a linear formula to
R, and non-linear formulas and priors to Stan.
"""

import math
from collections.abc import Callable

from brmslike.design.arithmetic import FUNCTIONS, function_arguments
from brmslike.formula.parser import parse
from brmslike.formula.syntax import (
    Brackets,
    Call,
    Chain,
    Logical,
    Name,
    Node,
    Number,
    Text,
    Unary,
    is_chain,
    with_children,
)

# In terms of the arguments x and y. None where the language has nothing equal.
_IN_R = {
    "inv_logit": "plogis(x)",
    "logit": "qlogis(x)",
    "Phi": "pnorm(x)",
    "inv_Phi": "qnorm(x)",
    "fabs": "abs(x)",
    "ceil": "ceiling(x)",
    "fmin": "pmin(x, y)",
    "fmax": "pmax(x, y)",
    "square": "I(x^2)",
    "pow": "I(x^y)",
    "inv": "I(1/x)",
    "inv_sqrt": "I(1/sqrt(x))",
    "log1m": "log1p(-x)",
    "softplus": "log1p(exp(x))",
    "log1p_exp": "log1p(exp(x))",
    "log_inv_logit": "log(plogis(x))",
    "inv_cloglog": "I(-expm1(-exp(x)))",
    "log_sum_exp": "log(exp(x) + exp(y))",
    "step": "as.numeric(x >= 0)",
    "int_step": "as.numeric(x > 0)",
    "erf": "I(2 * pnorm(x * sqrt(2)) - 1)",
    "erfc": "I(2 * pnorm(-x * sqrt(2)))",
    "tgamma": None,
}
_IN_STAN = {
    "plogis": "inv_logit(x)",
    "qlogis": "logit(x)",
    "pnorm": "Phi(x)",
    "qnorm": "inv_Phi(x)",
    "fabs": "abs(x)",
    "ceiling": "ceil(x)",
    "pmin": "fmin(x, y)",
    "pmax": "fmax(x, y)",
    "softplus": "log1p_exp(x)",
    "sign": "((x > 0) - (x < 0))",
    "ifelse": None,
}
_STANS_OPERATORS = ("+", "-", "*", "/", "^", "<", ">", "<=", ">=", "==", "!=", "&&", "||")
_ADVICE = "Compute it as a column, and fit again."


def _filled(call: Call, template: str | None, arguments: list[Node], where: str) -> Node:
    if template is None or len(arguments) > 2:
        raise call.error(f"this use of {call.function}() cannot be written for brms, {where}. {_ADVICE}")
    values = dict(zip("xy", arguments, strict=False))

    def fill(node: Node, is_operand: bool = False) -> Node:
        if not isinstance(node, Name):
            return with_children(node, lambda child: fill(child, isinstance(node, Chain | Unary)))
        value = values[node.name]
        return Brackets(value) if is_operand and isinstance(value, Chain | Unary) else value

    return fill(parse(template))


def for_r(node: Node) -> Node:
    node = with_children(node, for_r)
    if isinstance(node, Call) and node.function in _IN_R:
        return _filled(node, _IN_R[node.function], function_arguments(node), "as R lacks it")
    return node


def for_stan(node: Node, is_whole: Callable[[Name], bool | None]) -> Node:
    """`is_whole` says whether Stan may hold a name as an integer. It gives None for the constants pi, T and F."""
    where = "which passes it to Stan"
    match node:
        case Name() if is_whole(node) is None:
            return Number({"pi": math.pi, "T": 1.0, "F": 0.0}[node.name])
        case Logical():
            return Number(float(node.value))
        case Text():
            raise node.error(f"a comparison with text cannot be written for brms, {where}. {_ADVICE}")
        case Chain() if other := [operator for operator in node.operators if operator not in _STANS_OPERATORS]:
            raise node.error(f"the operator {other[0]} cannot be written for brms, {where}. {_ADVICE}")
        case Call(function="I"):
            return Brackets(for_stan(node.bind("x")["x"], is_whole))
        case Call() if node.function not in FUNCTIONS:
            return _filled(node, None, [], where)
        case Call():
            arguments = [for_stan(argument, is_whole) for argument in function_arguments(node)]
            if node.function == "log" and len(arguments) == 2:
                return _filled(node, "(log(x)/log(y))", arguments, where)
            if node.function in _IN_STAN or len(arguments) > 2:
                return _filled(node, _IN_STAN.get(node.function), arguments, where)
            return Call(node.function, tuple(arguments), ("",) * len(arguments))
    node = with_children(node, lambda child: for_stan(child, is_whole))
    return _real_division(node, is_whole) if isinstance(node, Chain) and is_chain(node, "*", "/") else node


def _real_division(node: Chain, is_whole: Callable[[Name], bool | None]) -> Chain:
    """Stan rounds the quotient of two integers down, so 1/3 is 0 there. It is written as 1 * inv(3)."""

    def may_be_integer(part: Node) -> bool:
        match part:
            case Name():
                return bool(is_whole(part))
            case Number():
                return part.value.is_integer()
            case Call():
                return part.function == "int_step" or (part.function == "abs" and may_be_integer(part.arguments[0]))
            case Chain() if not is_chain(part, "+", "-", "*", "/"):
                return not is_chain(part, "^")
        return all(map(may_be_integer, part.children))

    operands, operators = [node.operands[0]], []
    for operator, operand in node.steps():
        if operator == "/" and all(map(may_be_integer, [*operands, operand])):
            operator, operand = "*", Call("inv", (operand,), ("",))
        operators.append(operator)
        operands.append(operand)
    return Chain(tuple(operands), tuple(operators))
