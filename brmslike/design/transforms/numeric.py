"""Functions that give numbers. What they learn from the training rows is reused on new ones."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import numpy as np

from brmslike import limits
from brmslike.design.bases.polynomial import Polynomial
from brmslike.design.bases.splines import BSpline, NaturalSpline
from brmslike.design.frame import Frame
from brmslike.design.size import check_size
from brmslike.design.values import Factor, Matrix, Value, Vector, as_floats
from brmslike.formula.syntax import Call, Node, is_call

_STATISTICS: dict[str, Callable[[np.ndarray], Any]] = {
    "mean": np.mean,
    "median": np.median,
    "min": np.min,
    "max": np.max,
    "sum": np.sum,
    "sd": lambda x: np.std(x, ddof=1) if len(x) > 1 else np.nan,
    "var": lambda x: np.var(x, ddof=1) if len(x) > 1 else np.nan,
}


def _statistic(scope: Frame, call: Call) -> Value:
    call.options("na.rm")  # incomplete rows are gone already
    if len(call.positional()) != 1:
        raise call.error(f"{call.function}() takes one column. To compare row by row, use pmin() or pmax().")
    function, (x,) = _STATISTICS[call.function], call.positional()
    return np.asarray(scope.learn_from_numbers("value", call, x, lambda values: float(function(values))))


def _quantile(scope: Frame, call: Call) -> Value:
    arguments = call.bind("x", "probs", "na.rm", required=2)
    shares = np.asarray(scope.number_list(arguments, "probs"))
    if not ((shares >= 0) & (shares <= 1)).all():
        raise call.error("probs must lie between 0 and 1.")
    found = scope.learn_from_numbers("value", call, arguments["x"], lambda x: np.quantile(x, shares).tolist())
    return np.asarray(found[0]) if len(found) == 1 else Vector(tuple(found))


def _combine(scope: Frame, call: Call) -> Value:
    call.options()
    items: list[float | str | bool] = []
    for part in map(scope.constant, call.arguments):
        items += part if isinstance(part, list) else [part]
        if len(items) > limits.LISTED_VALUES:
            raise call.error(f"this list is past the limit of {limits.LISTED_VALUES:,} values.")
    return Vector(tuple(items))


def _as_numeric(scope: Frame, call: Call) -> Value:
    node = call.bind("x")["x"]
    value = scope.value(node)
    if isinstance(value, Factor) and not value.doubt:
        if is_call(node, "interaction"):
            raise call.error(f"{call.function}() of an interaction() is not supported. Compute it as a column.")
        levels = scope.learn_from_levels("all levels", node, lambda factor: list(factor.levels))
        return scope.on_levels(node, scope.as_factor(node, value), levels).codes + 1.0
    numbers = as_floats(node, value)
    return np.asarray(np.trunc(numbers)) if call.function == "as.integer" else numbers


def _round(scope: Frame, call: Call) -> Value:
    arguments = call.bind("x", "digits")
    digits = np.clip(scope.option(arguments, "digits", float, 0.0), -300, 300)
    return np.asarray(np.round(scope.operand(arguments["x"]), int(digits)))


def _scale(scope: Frame, call: Call) -> Value:
    arguments = call.bind("x", "center", "scale")

    def setting(name: str, learn: Callable[[np.ndarray], float], off: float) -> float:
        given = scope.constant(arguments[name]) if name in arguments else True
        if isinstance(given, bool):
            return scope.learn_from_numbers(name, call, arguments["x"], learn) if given else off
        if not isinstance(given, float):
            raise arguments[name].error(f"{name} must be TRUE, FALSE or a number.")
        return given

    centre = setting("center", lambda x: float(x.mean() if np.ptp(x) else x[0]), 0.0)  # no rounding if constant
    spread = setting("scale", lambda x: float(np.linalg.norm(x - centre) / np.sqrt(max(1, len(x) - 1))), 1.0)
    if spread == 0:
        raise call.error(f"{arguments['x']} is constant, so it cannot be scaled.")
    return (scope.numbers(arguments["x"]) - centre) / spread


def _basis_columns(scope: Frame, call: Call, node: Node, kind: Any, learn: Callable[[np.ndarray], Any]) -> Matrix:
    x = scope.numbers(node)
    basis = kind(**scope.learn_from_numbers("basis", call, node, lambda values: asdict(learn(values))))
    check_size(call, len(x), basis.matrix(x[:1]).shape[1])
    return Matrix(basis.matrix(x))


def _poly(scope: Frame, call: Call) -> Value:
    arguments = call.bind("x", "degree", "raw")
    degree, raw = scope.option(arguments, "degree", float, 1), scope.option(arguments, "raw", bool, False)
    return _basis_columns(scope, call, arguments["x"], Polynomial, lambda x: Polynomial.learn(x, degree, raw))


def _spline(scope: Frame, call: Call) -> Value:
    kind: Any = BSpline if call.function == "bs" else NaturalSpline
    arguments = call.bind("x", "df", "knots", *(["degree"] if kind is BSpline else []), "intercept", "Boundary.knots")
    options = {
        "df": scope.option(arguments, "df", float),
        "knots": scope.number_list(arguments, "knots"),
        "intercept": scope.option(arguments, "intercept", bool, False),
        "boundary_knots": scope.number_list(arguments, "Boundary.knots"),
    }
    if "degree" in arguments:
        options["degree"] = scope.option(arguments, "degree", float)
    return _basis_columns(scope, call, arguments["x"], kind, lambda x: kind.learn(x, **options))


def _quantile_spline(scope: Frame, call: Call) -> Value:
    arguments = call.bind("x", "knots", "degree", required=2)
    knots, degree = scope.option(arguments, "knots", float), scope.option(arguments, "degree", float, 3)
    return _basis_columns(scope, call, arguments["x"], BSpline, lambda x: BSpline.on_quantiles(x, knots, degree))


TRANSFORMS: dict[str, Callable[[Frame, Call], Value]] = {
    "I": lambda scope, call: scope.value(call.bind("x")["x"]),
    "c": _combine,
    **dict.fromkeys(_STATISTICS, _statistic),
    "quantile": _quantile,
    **dict.fromkeys(["as.numeric", "as.double", "as.integer"], _as_numeric),
    "round": _round,
    "scale": _scale,
    "poly": _poly,
    **dict.fromkeys(["bs", "ns"], _spline),
    "bspline": _quantile_spline,
}
