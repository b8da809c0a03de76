"""Operators and mathematical functions, written once for NumPy (columns) and PyTensor (parameters)."""

import operator
from collections.abc import Callable
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from brmslike.formula.syntax import Call, Chain, Node, is_call

_SQRT2 = 2**0.5

type Operation = Callable[..., Any]  # takes the module (NumPyMath or pytensor.tensor), then its arguments


class Function(NamedTuple):
    parameters: tuple[str, ...]
    required: int
    apply: Operation


class NumPyMath:
    """NumPy and SciPy under the names that `pytensor.tensor` uses."""

    sigmoid, erf, erfc, erfcinv, gammaln = special.expit, special.erf, special.erfc, special.erfcinv, special.gammaln
    gamma, eq, neq = special.gamma, np.equal, np.not_equal

    def __getattr__(self, name: str) -> Any:
        return getattr(np, name)

    @staticmethod
    def softplus(x: np.ndarray) -> np.ndarray:
        return np.logaddexp(0, x)


def _same(name: str) -> Operation:
    return lambda m, x: getattr(m, name)(x)


def _plain(function: Callable[[Any, Any], Any]) -> Operation:
    return lambda m, a, b: function(a, b)


def _power(m: Any, base: Any, exponent: Any) -> Any:
    """At a base of 0, as for growth at age 0, the plain power has no gradient; there it is a constant."""
    if isinstance(m, NumPyMath) or (isinstance(exponent, float) and exponent >= 1):
        return base**exponent
    exponent, at_zero = m.as_tensor(exponent), m.eq(base, 0)
    limit = m.where(exponent > 0, 0.0, m.where(exponent < 0, np.inf, 1.0))
    return m.where(at_zero, limit, m.where(at_zero, 1.0, base) ** exponent)


OPERATORS: dict[str, Operation] = {
    "+": _plain(operator.add),
    "-": _plain(operator.sub),
    "*": _plain(operator.mul),
    "/": _plain(operator.truediv),
    "%%": _plain(operator.mod),
    "%/%": _plain(operator.floordiv),
    "^": _power,
    "<": _plain(operator.lt),
    ">": _plain(operator.gt),
    "<=": _plain(operator.le),
    ">=": _plain(operator.ge),
    "==": lambda m, a, b: m.eq(a, b),
    "!=": lambda m, a, b: m.neq(a, b),
    **dict.fromkeys(["&", "&&"], lambda m, a, b: m.neq(a, 0) & m.neq(b, 0)),
    **dict.fromkeys(["|", "||"], lambda m, a, b: m.neq(a, 0) | m.neq(b, 0)),
}

UNARY_OPERATORS: dict[str, Operation] = {
    "+": lambda m, x: x,
    "-": lambda m, x: -x,
    "!": lambda m, x: m.eq(x, 0),
}

_SHARED_NAMES = "exp expm1 log2 log10 log1p square abs sign floor ceil trunc sin cos tan sinh cosh tanh erf erfc"

# Stan's and R's names.
_OF_ONE: dict[str, Operation] = {
    **{name: _same(name) for name in _SHARED_NAMES.split()},
    **{f"a{name}": _same(f"arc{name}") for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    **dict.fromkeys(["inv_logit", "plogis"], _same("sigmoid")),
    **dict.fromkeys(["logit", "qlogis"], lambda m, x: m.log(x) - m.log1p(-x)),
    **dict.fromkeys(["Phi", "pnorm"], lambda m, x: m.erfc(-x / _SQRT2) / 2),
    **dict.fromkeys(["inv_Phi", "qnorm"], lambda m, x: -_SQRT2 * m.erfcinv(2 * x)),
    **dict.fromkeys(["log1p_exp", "softplus"], _same("softplus")),
    "sqrt": lambda m, x: _power(m, x, np.float64(0.5)),
    "fabs": _same("abs"),
    "ceiling": _same("ceil"),
    "lgamma": _same("gammaln"),
    "tgamma": _same("gamma"),
    "inv": lambda m, x: 1 / x,
    "inv_sqrt": lambda m, x: 1 / m.sqrt(x),
    "log1m": lambda m, x: m.log1p(-x),
    "inv_cloglog": lambda m, x: -m.expm1(-m.exp(x)),
    "log_inv_logit": lambda m, x: -m.softplus(-x),
    "step": lambda m, x: m.where(x < 0, 0.0, 1.0),
    "int_step": lambda m, x: m.where(x > 0, 1.0, 0.0),
}

FUNCTIONS = {
    **{name: Function(("x",), 1, function) for name, function in _OF_ONE.items()},
    "log": Function(("x", "base"), 1, lambda m, x, base=None: m.log(x) if base is None else m.log(x) / m.log(base)),
    "pow": Function(("x", "y"), 2, _power),
    "atan2": Function(("y", "x"), 2, lambda m, y, x: m.arctan2(y, x)),
    "log_sum_exp": Function(("x", "y"), 2, lambda m, x, y: m.logaddexp(x, y)),
    "ifelse": Function(("test", "yes", "no"), 3, lambda m, test, yes, no: m.where(m.neq(test, 0), yes, no)),
    **dict.fromkeys(["pmin", "fmin"], Function(tuple("xyzuvw"), 2, lambda m, *xs: reduce(m.minimum, xs))),
    **dict.fromkeys(["pmax", "fmax"], Function(tuple("xyzuvw"), 2, lambda m, *xs: reduce(m.maximum, xs))),
}


def function_arguments(call: Call) -> list[Node]:
    """The arguments of a call to one of FUNCTIONS, in the function's own order."""
    parameters, required, _ = FUNCTIONS[call.function]
    bound = call.bind(*parameters, required=required)
    return [bound[name] for name in parameters if name in bound]


def is_stepwise(node: Node) -> bool:
    """Whether this operation's result can jump as its arguments move."""
    if isinstance(node, Chain):
        return not {"<", ">", "<=", ">=", "==", "!=", "%%", "%/%", "&", "&&"}.isdisjoint(node.operators)
    return is_call(
        node,
        "step",
        "int_step",
        "sign",
        "floor",
        "ceil",
        "ceiling",
        "trunc",
        "round",
        "as.integer",
        "cut",
        "ifelse",
        "atan2",
    )
