"""The response and its terms: trials(), weights(), se(), cens() and trunc()."""

import numpy as np

from brmslike.design.scope import Scope
from brmslike.design.values import Factor, label_of
from brmslike.errors import listing
from brmslike.families.family import Family
from brmslike.formula.formula import Formula
from brmslike.formula.syntax import Node

_ARGUMENTS = {
    "trials": ("x",),
    "weights": ("x", "scale"),
    "se": ("x", "sigma"),
    "cens": ("x", "y2"),
    "trunc": ("lb", "ub"),
}
_CENSORING = {
    **dict.fromkeys(["left", "-1"], -1),
    **dict.fromkeys(["none", "0", "FALSE"], 0),
    **dict.fromkeys(["right", "1", "TRUE"], 1),
    **dict.fromkeys(["interval", "2"], 2),
}
_MOST_CATEGORIES = 100


def addition_arguments(formula: Formula) -> dict[str, dict[str, Node]]:
    for name, call in formula.additions.items():
        if name not in _ARGUMENTS:
            raise call.error(f"the response term {name}() is not supported. These are: {', '.join(_ARGUMENTS)}.")
    return {name: call.bind(*_ARGUMENTS[name], required=name != "trunc") for name, call in formula.additions.items()}


class Response:
    """Reads the response's inputs from a table.

    Censoring and truncation both become intervals (lower, upper], with an infinity where an end is absent.
    An input that no row needs is left out, and the likelihood is built for those that are there.
    """

    def __init__(self, scope: Scope, formula: Formula, family: Family) -> None:
        self.node, self.family = formula.response, family
        self.additions = addition_arguments(formula)
        self._check_additions(formula)
        self.categories: tuple[str, ...] = ()
        self.y = self.observed(scope)
        if family.has_categories:
            self.categories = self._categories(scope)
        self.has_sigma = "se" not in self.additions or scope.option(self.additions["se"], "sigma", bool, False)
        self.training_rows = self.rows(scope)

    def _check_additions(self, formula: Formula) -> None:
        family = self.family
        allowed = {"weights": True, "trials": family.response == "trials", "se": family.takes_se}
        for name, call in formula.additions.items():
            if not allowed.get(name, family.log_cdf is not None):
                raise call.error(f"{name}() is not supported for the family {family}.")
        if family.response == "trials" and "trials" not in self.additions:
            raise self.node.error(
                f'{family} needs the number of trials: {self.node} | trials(n). For 0 and 1, use "bernoulli".'
            )

    def _categories(self, scope: Scope) -> tuple[str, ...]:
        def learn() -> list[str]:
            value = self._read(scope)
            count = len(value.levels) if isinstance(value, Factor) else self.y.max()
            if not 2 <= count <= _MOST_CATEGORIES:
                raise self.node.error(f"{self.family} needs from 2 to {_MOST_CATEGORIES} categories, not {count:g}.")
            return list(value.levels) if isinstance(value, Factor) else [str(k + 1) for k in range(int(count))]

        return tuple(scope.remember("categories", self.node, learn))

    def _read(self, scope: Scope) -> np.ndarray | Factor:
        kind = self.family.response
        if kind == "nominal":
            return scope.on_training_levels(self.node, scope.factor(self.node))
        value = scope.value(self.node)
        if not isinstance(value, Factor):
            return scope.numbers(self.node)
        if value.doubt:
            raise self.node.error(value.doubt)
        if kind not in ("binary", "ordinal"):
            raise self.node.error(
                f"the response holds text or levels ({listing(value.levels, 3)}), but {self.family} needs numbers. "
                'For levels, use the family "bernoulli", "cumulative" or "categorical".'
            )
        return scope.on_training_levels(self.node, value)

    def observed(self, scope: Scope) -> np.ndarray:
        """The response as numbers: 0 and 1 for two levels, 1, 2, ... for categories."""
        value, family = self._read(scope), self.family
        if isinstance(value, Factor):
            if family.response == "binary" and len(value.levels) != 2:
                raise self.node.error(f"bernoulli needs two levels, but the response has {listing(value.levels)}.")
            if family.response == "ordinal" and not value.ordered:
                raise self.node.error(
                    f"{family} needs the levels' order: use an ordered Categorical, or numbers from 1."
                )
            value = value.codes + float(family.has_categories)
        outside = ~family.support.contains(value) | (value > (len(self.categories) or np.inf))
        if outside.any():
            found = listing(map(label_of, value[outside][:3]))
            raise self.node.error(
                f"{family} takes {family.support.wording}. "
                f"The response is outside that in {scope.rows(outside)} (such as {found})."
            )
        return value

    def conditions(self, scope: Scope) -> dict[str, np.ndarray]:
        """The inputs that shape the distribution of each row, whatever its response."""
        rows = {}
        if "trials" in self.additions:
            rows["trials"] = self._not_negative(scope, "trials", whole=True)
        if "se" in self.additions:
            rows["se"] = self._not_negative(scope, "se")
        bounds = {
            name: scope.numbers(node, allow_infinite=True) for name, node in self.additions.get("trunc", {}).items()
        }
        if bounds:
            lb, ub = (bounds.get(name, np.full(scope.size, end)) for name, end in (("lb", -np.inf), ("ub", np.inf)))
            lower, upper = (np.ceil(lb) - 1, np.floor(ub)) if self.family.discrete else (lb, ub)
            if (empty := lower >= upper).any():
                raise self.node.error(f"the bounds of trunc() leave no values in {scope.rows(empty)}.")
            rows |= self._interval("trunc", lower, upper, rows)
        return rows

    def rows(self, scope: Scope) -> dict[str, np.ndarray]:
        """All the inputs of the likelihood."""
        rows = self.conditions(scope)
        rows["y"] = y = self.observed(scope)
        lower, upper = rows.get("trunc_lower", -np.inf), rows.get("trunc_upper", np.inf)
        if (beyond := y > rows.get("trials", np.inf)).any():
            raise self.node.error(f"the response exceeds the number of trials in {scope.rows(beyond)}.")
        if (beyond := ((y <= lower) if self.family.discrete else (y < lower)) | (y > upper)).any():
            raise self.node.error(f"the response lies outside the bounds of trunc() in {scope.rows(beyond)}.")
        if not self.has_sigma and (exact := rows["se"] == 0).any():
            raise self.node.error(f"se() is 0 in {scope.rows(exact)}; that needs se(..., sigma = TRUE).")
        if "weights" in self.additions:
            weights, arguments = self._not_negative(scope, "weights"), self.additions["weights"]
            if scope.option(arguments, "scale", bool, False):
                if not weights.any():
                    raise arguments["x"].error("the weights are all 0, so they cannot be scaled.")
                weights = weights / scope.remember("mean weight", arguments["x"], lambda: float(weights.mean()))
            rows["weights"] = weights
        if "cens" in self.additions:
            rows |= self._censoring(scope, y, rows)
        return rows

    def _not_negative(self, scope: Scope, name: str, *, whole: bool = False) -> np.ndarray:
        node = self.additions[name]["x"]
        values = scope.numbers(node)
        if (bad := (values < 0) | (whole & (values != np.round(values)))).any():
            raise node.error(f"{name}() takes {'whole ' * whole}numbers from 0. Not so in {scope.rows(bad)}.")
        return values

    def _censoring(self, scope: Scope, y: np.ndarray, rows: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        arguments = self.additions["cens"]
        node = arguments["x"]
        value = scope.value(node)
        factor = Factor(np.zeros(scope.size, dtype=int), (value,)) if isinstance(value, str) else scope.factor(node)
        if unknown := [level for level in factor.used_levels() if level not in _CENSORING]:
            raise node.error(f"cens() takes left, none, right, interval or -1, 0, 1, 2, not {listing(unknown)}.")
        kind = np.array([_CENSORING.get(level, 0) for level in factor.levels])[factor.codes]
        lower, upper = np.where(kind > 0, y, -np.inf), np.where(kind < 0, y, np.inf)
        if (is_interval := kind == 2).any():
            if "y2" not in arguments:
                raise node.error("interval censoring needs the upper ends: cens(kind, y2).")
            intervals = Scope(scope.table[is_interval], scope.memory)  # other rows need no upper end
            upper[is_interval] = intervals.numbers(arguments["y2"], allow_infinite=True)
        lower = np.where(kind != 0, np.maximum(lower, rows.get("trunc_lower", -np.inf)), -np.inf)
        upper = np.where(kind != 0, np.minimum(upper, rows.get("trunc_upper", np.inf)), np.inf)
        if (empty := (lower >= upper) | (lower >= rows.get("trials", self.family.support.ends[1]))).any():
            raise node.error(f"the censoring leaves no values in {scope.rows(empty)}.")
        if not kind.any():
            return {}
        return {"censored": (kind != 0).astype(float), **self._interval("cens", lower, upper, rows)}

    def _interval(
        self, name: str, lower: np.ndarray, upper: np.ndarray, rows: dict[str, np.ndarray]
    ) -> dict[str, np.ndarray]:
        least, most = self.family.support.ends
        # A continuous family with zeros has mass at 0, which "censored above 0" leaves out and lb = 0 keeps.
        has_mass_there = name == "cens" and bool(self.family.support.contains(np.array(least)))
        is_open_below = lower < least if has_mass_there else lower <= least
        ends = {
            f"{name}_lower": np.where(is_open_below, -np.inf, lower),
            f"{name}_upper": np.where(upper >= rows.get("trials", most), np.inf, upper),
        }
        return {key: end for key, end in ends.items() if np.isfinite(end).any()}
