"""Functions that give numbers. What they learn from the training rows is reused on new ones."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from brmslike import limits
from brmslike.design.bases.polynomial import Polynomial
from brmslike.design.bases.splines import BSpline, NaturalSpline
from brmslike.design.size import check_size
from brmslike.design.values import Factor, Matrix, Value, Vector, as_floats
from brmslike.formula.syntax import Call

if TYPE_CHECKING:
    from brmslike.design.scope import Scope

_STATISTICS: dict[str, Callable[[np.ndarray], Any]] = {
    "mean": np.mean,
    "median": np.median,
    "min": np.min,
    "max": np.max,
    "sum": np.sum,
    "sd": lambda x: np.std(x, ddof=1) if len(x) > 1 else np.nan,
    "var": lambda x: np.var(x, ddof=1) if len(x) > 1 else np.nan,
}


def _statistic(scope: Scope, call: Call) -> Value:
    call.options("na.rm")  # incomplete rows are gone already
    if len(call.positional()) != 1:
        raise call.error(f"{call.function}() takes one column. To compare row by row, use pmin() or pmax().")
    function = _STATISTICS[call.function]
    return np.asarray(scope.remember("value", call, lambda: float(function(scope.numbers(call.positional()[0])))))


def _quantile(scope: Scope, call: Call) -> Value:
    arguments = call.bind("x", "probs", "na.rm", required=2)
    shares = np.asarray(scope.number_list(arguments, "probs"))
    if not ((shares >= 0) & (shares <= 1)).all():
        raise call.error("probs must lie between 0 and 1.")
    found = scope.remember("value", call, lambda: np.quantile(scope.numbers(arguments["x"]), shares).tolist())
    return np.asarray(found[0]) if len(found) == 1 else Vector(tuple(found))


def _combine(scope: Scope, call: Call) -> Value:
    call.options()
    items: list[float | str | bool] = []
    for part in map(scope.constant, call.arguments):
        items += part if isinstance(part, list) else [part]
        if len(items) > limits.LISTED_VALUES:
            raise call.error(f"this list is past the limit of {limits.LISTED_VALUES:,} values.")
    return Vector(tuple(items))


def _as_numeric(scope: Scope, call: Call) -> Value:
    node = call.bind("x")["x"]
    value = scope.value(node)
    if isinstance(value, Factor) and not value.doubt:
        return scope.on_training_levels(node, value).codes + 1.0
    numbers = as_floats(node, value)
    return np.asarray(np.trunc(numbers)) if call.function == "as.integer" else numbers


def _round(scope: Scope, call: Call) -> Value:
    arguments = call.bind("x", "digits")
    digits = np.clip(scope.option(arguments, "digits", float, 0.0), -300, 300)
    return np.asarray(np.round(scope.operand(arguments["x"]), int(digits)))


def _scale(scope: Scope, call: Call) -> Value:
    arguments = call.bind("x", "center", "scale")
    x = scope.numbers(arguments["x"])

    def setting(name: str, learnt: Callable[[], float], off: float) -> float:
        given = scope.constant(arguments[name]) if name in arguments else True
        if isinstance(given, bool):
            return scope.remember(name, call, learnt) if given else off
        if not isinstance(given, float):
            raise arguments[name].error(f"{name} must be TRUE, FALSE or a number.")
        return given

    centred = x - setting("center", lambda: float(x.mean() if np.ptp(x) else x[0]), 0.0)  # no rounding if constant
    spread = setting("scale", lambda: float(np.sqrt(centred @ centred / max(1, len(x) - 1))), 1.0)
    if spread == 0:
        raise call.error(f"{arguments['x']} is constant, so it cannot be scaled.")
    return centred / spread


def _columns(call: Call, basis: Polynomial | BSpline | NaturalSpline, x: np.ndarray) -> Matrix:
    check_size(call, len(x), basis.matrix(x[:1]).shape[1])
    return Matrix(basis.matrix(x))


def _poly(scope: Scope, call: Call) -> Value:
    arguments = call.bind("x", "degree", "raw")
    x = scope.numbers(arguments["x"])
    degree, raw = scope.option(arguments, "degree", float, 1), scope.option(arguments, "raw", bool, False)
    return _columns(call, scope.basis(call, Polynomial, lambda: Polynomial.learn(x, degree, raw)), x)


def _spline(scope: Scope, call: Call) -> Value:
    kind: Any = BSpline if call.function == "bs" else NaturalSpline
    arguments = call.bind("x", "df", "knots", *(["degree"] if kind is BSpline else []), "intercept", "Boundary.knots")
    x = scope.numbers(arguments["x"])
    options = {
        "df": scope.option(arguments, "df", float),
        "knots": scope.number_list(arguments, "knots"),
        "intercept": scope.option(arguments, "intercept", bool, False),
        "boundary_knots": scope.number_list(arguments, "Boundary.knots"),
    }
    if "degree" in arguments:
        options["degree"] = scope.option(arguments, "degree", float)
    return _columns(call, scope.basis(call, kind, lambda: kind.learn(x, **options)), x)


def _quantile_spline(scope: Scope, call: Call) -> Value:
    arguments = call.bind("x", "knots", "degree", required=2)
    x = scope.numbers(arguments["x"])
    knots, degree = scope.option(arguments, "knots", float), scope.option(arguments, "degree", float, 3)
    return _columns(call, scope.basis(call, BSpline, lambda: BSpline.on_quantiles(x, knots, degree)), x)


TRANSFORMS: dict[str, Callable[[Scope, Call], Value]] = {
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
