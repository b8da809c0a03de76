"""The value of an expression on a table's rows."""

import math

import numpy as np

from brmslike import limits
from brmslike.design import arithmetic, unsupported
from brmslike.design.frame import Frame
from brmslike.design.transforms import TRANSFORMS
from brmslike.design.values import Factor, Value, Vector, as_floats, label_of
from brmslike.errors import suggestion
from brmslike.formula.syntax import Brackets, Call, Chain, Logical, Name, Node, Number, Text, Unary

_MATH = arithmetic.NumPyMath()


def evaluate(scope: Frame, node: Node) -> Value:
    match node:
        case Number() | Logical():
            return np.asarray(node.value)
        case Text():
            return node.value
        case Name():
            return scope.column(node)
        case Brackets():
            return evaluate(scope, node.inner)
        case Unary() if node.operator in arithmetic.UNARY_OPERATORS:
            return _apply(scope, node, arithmetic.UNARY_OPERATORS[node.operator], scope.operand(node.operand))
        case Chain():
            result = evaluate(scope, node.operands[0])
            for operator, operand in node.steps():
                result = _operate(scope, node, operator, result, evaluate(scope, operand))
            return result
        case Call() if node.function in TRANSFORMS:
            return TRANSFORMS[node.function](scope, node)
        case Call() if node.function in arithmetic.FUNCTIONS:
            arguments = map(scope.operand, arithmetic.function_arguments(node))
            return _apply(scope, node, arithmetic.FUNCTIONS[node.function].apply, *arguments)
        case Call():
            raise unsupported.refuse_call(node, [*TRANSFORMS, *arithmetic.FUNCTIONS])
    raise node.error("this is not an expression.")


def _apply(scope: Frame, node: Node, operation: arithmetic.Operation, *arguments: np.ndarray) -> np.ndarray:
    """What is not defined stays so, even through a comparison or step(), which would hide it."""
    result = np.asarray(operation(_MATH, *arguments))
    for undefined in map(np.isnan, arguments):
        if undefined.any() and result.dtype == bool:
            raise node.error(f"{node} is not defined in {scope.rows(undefined)}.")
        if undefined.any():
            result = np.where(undefined, np.nan, result)
    return result


def _operate(scope: Frame, node: Chain, operator: str, left: Value, right: Value) -> Value:
    if operator == ":":
        return _sequence(node, _single_number(node, left), _single_number(node, right))
    if operator == "%in%":
        return _is_among(scope, node, left, right)
    if isinstance(left, Factor):
        left, right = _as_codes(scope, node, operator, left, right)
    elif isinstance(right, Factor):
        right, left = _as_codes(scope, node, operator, right, left)
    return _apply(scope, node, arithmetic.OPERATORS[operator], as_floats(node, left), as_floats(node, right))


def _single_number(node: Node, value: Value) -> float:
    if not (isinstance(value, np.ndarray) and value.ndim == 0):
        raise node.error("expected a single number here.")
    return float(value)


def _sequence(node: Node, first: float, last: float) -> Vector:
    if not abs(last - first) < limits.LISTED_VALUES:
        raise node.error(f"this sequence is past the limit of {limits.LISTED_VALUES:,} values.")
    return Vector(tuple(first + math.copysign(i, last - first) for i in range(int(abs(last - first)) + 1)))


def _is_among(scope: Frame, node: Node, left: Value, right: Value) -> np.ndarray:
    if isinstance(right, Vector):
        items = right.items
    else:
        items = (right if isinstance(right, str) else _single_number(node, right),)
    if not isinstance(left, Factor) and not any(isinstance(item, str) for item in items):
        return _apply(scope, node, lambda _, x: np.isin(x, np.array(items, dtype=float)), as_floats(node, left))
    factor = _seen(node, scope.as_factor(node, left))
    return factor.with_levels(map(label_of, items)).codes >= 0


def _seen(node: Node, factor: Factor) -> Factor:
    if factor.unseen:
        raise node.error(factor.unseen)
    return factor


def _as_codes(scope: Frame, node: Node, operator: str, factor: Factor, other: Value) -> tuple[np.ndarray, np.ndarray]:
    """A factor and what it is compared with, as positions among the same levels."""
    is_ranking = operator in ("<", ">", "<=", ">=")
    if operator not in ("==", "!=") and not (is_ranking and factor.ordered):
        raise node.error(factor.doubt or f"{operator} needs numbers, not a factor or text.")
    factor = _seen(node, scope.as_factor(node, factor))
    if isinstance(other, Factor) or (isinstance(other, np.ndarray) and other.ndim):
        codes = _seen(node, scope.as_factor(node, other)).with_levels(factor.levels).codes
        if is_ranking and (codes < 0).any():
            raise node.error(f"the two sides of {operator} need the same levels.")
        return factor.codes, codes

    level = other if isinstance(other, str) else label_of(_single_number(node, other))
    known = scope.remember(f"has {level}", node, lambda: level in factor.levels)  # new rows may lack it
    if not known or (is_ranking and level not in factor.levels):
        raise node.error(f"there is no level {level!r}.{suggestion(level, factor.levels)}")
    return factor.codes, np.asarray(factor.levels.index(level) if level in factor.levels else -1)
