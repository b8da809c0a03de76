"""Functions that give factors."""

from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise

import numpy as np

from brmslike import limits
from brmslike.design import arithmetic
from brmslike.design.frame import Frame
from brmslike.design.values import Factor, Value, as_floats, is_boolean, label_of
from brmslike.errors import suggestion
from brmslike.formula.syntax import Call, Node, Text

CONTRASTS = ("treatment", "sum", "helmert", "poly")


def _declared(scope: Frame, node: Node) -> Factor:
    """The user has said that these values are levels, whatever they look like."""
    return replace(scope.factor(node), doubt="")


def _factor(scope: Frame, call: Call) -> Value:
    arguments = call.bind("x", "levels", "labels", "ordered")
    factor = _declared(scope, arguments["x"])
    ordered = scope.option(arguments, "ordered", bool, factor.ordered or call.function.endswith("ordered"))
    if (levels := scope.option(arguments, "levels", list)) is not None:
        factor = replace(factor, computed=False).with_levels(map(label_of, levels))
    elif not _is_left_as_it_is(scope, call, arguments["x"]):
        # Labels, ranks and numbers go by position, which the levels of new rows must not shift.
        present = scope.learn_from_levels("present levels", arguments["x"], Factor.used_levels)
        is_positional = "labels" in arguments or ordered
        unseen = [] if is_positional else factor.used_levels()
        factor = scope.on_levels(arguments["x"], factor, [*present, *unseen])
    return _relabelled(scope, arguments, replace(factor, ordered=ordered))


def _is_left_as_it_is(scope: Frame, call: Call, node: Node) -> bool:
    """Unlike factor(), as.factor() and as.ordered() keep the unused levels of what is one already."""
    value = scope.value(node) if call.function.startswith("as.") else None
    return isinstance(value, Factor) and (value.ordered or call.function == "as.factor")


def _relabelled(scope: Frame, arguments: dict[str, Node], factor: Factor) -> Factor:
    if (labels := scope.option(arguments, "labels", list)) is None:
        return factor
    if len(labels) != len(factor.levels):
        raise arguments["labels"].error(f"there are {len(factor.levels)} levels but {len(labels)} labels.")
    levels = tuple(map(label_of, labels))
    return replace(factor, levels=levels, computed=False).with_levels(levels)


def _with_baseline(scope: Frame, call: Call, factor: Factor, reference: Node, *, by_position: bool) -> Factor:
    def learn() -> str:
        wanted, levels = scope.constant(reference), factor.used_levels()
        if by_position and isinstance(wanted, float) and wanted in range(1, len(factor.levels) + 1):
            return factor.levels[int(wanted) - 1]
        if label_of(wanted) not in levels:
            raise reference.error(f"there is no level {label_of(wanted)!r}.{suggestion(wanted, levels)}")
        return label_of(wanted)

    return factor.with_levels([scope.remember("baseline", call, learn), *factor.levels])


def _relevel(scope: Frame, call: Call) -> Value:
    arguments = call.bind("x", "ref", required=2)
    factor = _declared(scope, arguments["x"])
    if factor.ordered:
        raise call.error("an ordered factor has no baseline to move. Use indicator(f, reference = ).")
    return _with_baseline(scope, call, factor, arguments["ref"], by_position=True)


def _indicator(scope: Frame, call: Call) -> Value:
    arguments = call.bind("x", "reference")
    factor = replace(_declared(scope, arguments["x"]), coding="treatment")
    if "reference" not in arguments:
        return factor
    return _with_baseline(scope, call, factor, arguments["reference"], by_position=False)


def _contrast(scope: Frame, call: Call) -> Value:
    arguments = call.bind("object", "contr", required=2)
    node = arguments["contr"]
    kind = (node.value if isinstance(node, Text) else str(node)).removeprefix("contr.")
    if kind not in CONTRASTS:
        raise node.error(f"these contrasts are not supported.{suggestion(node, ['contr.' + c for c in CONTRASTS])}")
    return replace(_declared(scope, arguments["object"]), coding=kind)


def crossed(factors: list[Factor], separator: str) -> Factor:
    """The combinations that occur, the first factor varying slowest."""
    cells, codes = np.unique(np.column_stack([factor.codes for factor in factors]), axis=0, return_inverse=True)
    parts = [[factor.levels[code] for factor, code in zip(factors, cell, strict=True)] for cell in cells]
    return Factor(codes.ravel(), tuple(separator.join(labels) for labels in parts))


def _interaction(scope: Frame, call: Call) -> Value:
    separator = scope.option(call.options("sep", "drop"), "sep", str, ".")
    if not call.positional():
        raise call.error("interaction() needs factors.")
    factors = [scope.on_training_levels(node, _declared(scope, node)) for node in reversed(call.positional())]
    cells = crossed(factors, "\0")  # in R the first factor varies fastest
    levels = tuple(separator.join(reversed(level.split("\0"))) for level in cells.levels)
    if len(set(levels)) < len(levels):
        raise call.error(f"different combinations get the same name. Choose another sep than {separator!r}.")
    return replace(cells, levels=levels)


def _cut(scope: Frame, call: Call) -> Value:
    arguments = call.bind("x", "breaks", "labels", "include.lowest", "right", "dig.lab", "ordered_result", required=2)
    x = scope.numbers(arguments["x"])
    learnt = scope.learn_from_numbers("breaks", call, arguments["x"], lambda all_x: _breaks(scope, arguments, all_x))
    breaks = np.array(learnt)
    right, closed = scope.option(arguments, "right", bool, True), scope.option(arguments, "include.lowest", bool, False)
    codes = np.searchsorted(breaks, x, side="left" if right else "right") - 1
    if closed:
        codes[x == breaks[0 if right else -1]] = 0 if right else len(breaks) - 2
    codes[codes > len(breaks) - 2] = -1

    if scope.option(arguments, "labels", list) == [False]:
        return np.where(codes < 0, np.nan, codes + 1.0)
    levels = _interval_labels(breaks, scope.option(arguments, "dig.lab", float, 3), right, closed)
    factor = Factor(codes, tuple(levels), scope.option(arguments, "ordered_result", bool, False))
    return _relabelled(scope, arguments, factor)


def _interval_labels(breaks: np.ndarray, least_digits: float, right: bool, closed: bool) -> list[str]:
    for digits in range(int(np.clip(least_digits, 1, 17)), 18):
        ends = [f"{edge + 0.0:.{digits}g}".replace("inf", "Inf") for edge in breaks]
        if len(set(ends)) == len(ends):
            break
    labels = [f"({a},{b}]" if right else f"[{a},{b})" for a, b in pairwise(ends)]
    if closed and right:
        labels[0] = "[" + labels[0][1:]
    elif closed:
        labels[-1] = labels[-1][:-1] + "]"
    return labels


def _breaks(scope: Frame, arguments: dict[str, Node], x: np.ndarray) -> list[float]:
    breaks = np.sort(np.asarray(scope.number_list(arguments, "breaks")))
    if len(breaks) == 1 and 2 <= breaks[0] <= limits.COLUMNS:  # a count of equal intervals, the outer two widened
        breaks = np.linspace(x.min(), x.max(), int(breaks[0]) + 1)
        breaks[[0, -1]] += np.ptp(x) * np.array([-0.001, 0.001])
    if len(breaks) < 2 or not (np.diff(breaks) > 0).all():
        raise arguments["breaks"].error("cut() needs distinct breaks, or a count of at least 2 and values that vary.")
    return breaks.tolist()


def _ifelse(scope: Frame, call: Call) -> Value:
    test, *branches = arithmetic.function_arguments(call)
    chosen, values = scope.numbers(test) != 0, [scope.value(node) for node in branches]
    if any(isinstance(value, Factor | str) for value in values):
        labels = [
            np.array(value, dtype=object) if isinstance(value, str) else scope.as_factor(node, value).labels()
            for node, value in zip(branches, values, strict=True)
        ]
        doubts = [value.doubt for value in values if isinstance(value, Factor)]
        return replace(Factor.of(np.where(chosen, *labels)), doubt=max(doubts, default=""))
    return np.where(chosen, *map(as_floats, branches, values)).astype(bool if all(map(is_boolean, values)) else float)


TRANSFORMS: dict[str, Callable[[Frame, Call], Value]] = {
    **dict.fromkeys(["factor", "as.factor", "ordered", "as.ordered"], _factor),
    "relevel": _relevel,
    "index": lambda scope, call: replace(_declared(scope, call.bind("x")["x"]), coding="index"),
    "indicator": _indicator,
    "C": _contrast,
    "interaction": _interaction,
    "cut": _cut,
    "ifelse": _ifelse,
}
