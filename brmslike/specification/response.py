"""The response and its terms: trials(), weights(), se(), cens() and trunc()."""

import numpy as np
import pandas as pd

from brmslike.design.scope import Scope
from brmslike.design.values import Factor, is_boolean, label_of
from brmslike.errors import listing
from brmslike.families.family import Family
from brmslike.formula.formula import Formula
from brmslike.formula.syntax import Name, Node

RESPONSE_TERMS = {
    "trials": ("x",),
    "weights": ("x", "scale"),
    "se": ("x", "sigma"),
    "cens": ("x", "y2"),
    "trunc": ("lb", "ub"),
}
CONDITIONS = ("trials", "se", "trunc")  # the terms that shape a row's distribution, whatever its response
_CENSORING_WORDS = {"left": -1, "none": 0, "right": 1, "interval": 2}
_CENSORING = {
    **{word[: end + 1]: code for word, code in _CENSORING_WORDS.items() for end in range(len(word))},  # as in brms
    **{str(code): code for code in _CENSORING_WORDS.values()},
    "FALSE": 0,
    "TRUE": 1,
}
_MOST_CATEGORIES = 100


def addition_arguments(formula: Formula) -> dict[str, dict[str, Node]]:
    for name, call in formula.additions.items():
        if name not in RESPONSE_TERMS:
            raise call.error(f"the response term {name}() is not supported. These are: {', '.join(RESPONSE_TERMS)}.")
    return {
        name: call.bind(*RESPONSE_TERMS[name], required=name != "trunc") for name, call in formula.additions.items()
    }


class Response:
    """Reads the response's inputs from a table.

    Censoring and truncation both become intervals (lower, upper], with an infinity where an end is absent.
    An input that no row needs is left out, and the likelihood is built for those that are there.
    """

    def __init__(self, scope: Scope, formula: Formula, family: Family, *, is_observed: bool = True) -> None:
        """The rows of a planned design, which have no response yet, get a stand-in that only the priors ever meet."""
        self.node, self.family, self.is_observed = formula.response, family, is_observed
        self.additions = addition_arguments(formula)
        self._check_additions(formula)
        self.has_sigma = "se" not in self.additions or scope.option(self.additions["se"], "sigma", bool, False)
        self.categories: tuple[str, ...] = ()
        self.is_measured = False  # as in brms, only then do default priors follow the response
        if is_observed:
            self.training_rows = self.rows(scope)
            value = scope.value(self.node)
            self.is_measured = not (family.has_categories or isinstance(value, Factor) or is_boolean(value))
        else:
            stand_in = next(y for y in (1.0, 0.5) if family.support.contains(np.array(y)))
            self.training_rows = {**self.conditions(scope), "y": np.full(scope.size, stand_in)}
        self.y = self.training_rows["y"]
        if family.has_categories:
            self.categories = self._categories(scope)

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
            value = self._read(scope) if self.is_observed else self._declared_categories(scope)
            count = len(value.levels) if isinstance(value, Factor) else self.y.max()
            if not 2 <= count <= _MOST_CATEGORIES:
                raise self.node.error(f"{self.family} needs from 2 to {_MOST_CATEGORIES} categories, not {count:g}.")
            return list(value.levels) if isinstance(value, Factor) else [str(k + 1) for k in range(int(count))]

        return tuple(scope.remember("categories", self.node, learn))

    def require_observed(self) -> None:
        if not self.is_observed:
            raise self.node.error(f"this needs the response, but no row has a value of {self.node}.")

    def _declared_categories(self, scope: Scope) -> Factor:
        column = scope.table.get(self.node.name) if isinstance(self.node, Name) else None
        if column is None or not isinstance(column.dtype, pd.CategoricalDtype):
            raise self.node.error(f"with no responses, {self.family} needs their categories: use a pandas Categorical.")
        return Factor(np.empty(0, dtype=int), tuple(map(label_of, column.cat.categories)))

    def labels(self, scope: Scope) -> list[str]:
        """The levels that the response's codes stand for, in order; none where it is a number."""
        if self.family.response == "binary":
            return list(scope.memory.get(f"levels {self.node}", []))
        return list(self.categories)

    def _read(self, scope: Scope) -> np.ndarray | Factor:
        kind = self.family.response
        if kind == "nominal":
            return scope.on_training_levels(self.node, scope.factor(self.node))
        value = scope.value(self.node)
        if not isinstance(value, Factor):
            return scope.numbers(self.node)
        if value.doubt and not (kind == "ordinal" and value.ordered):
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
        if outside.any() and "cens" in self.additions:  # a limit may be an end of the range, which no value can be
            outside &= ~(np.isin(value, family.support.ends) & (self._censoring_codes(scope) != 0))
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

    def rows(self, scope: Scope, *, weighted: bool = True) -> dict[str, np.ndarray]:
        """All the inputs of the likelihood."""
        rows = self.conditions(scope)
        rows["y"] = y = self.observed(scope)
        lower, upper = rows.get("trunc_lower", -np.inf), rows.get("trunc_upper", np.inf)
        if (beyond := y > rows.get("trials", np.inf)).any():
            raise self.node.error(f"the response exceeds the number of trials in {scope.rows(beyond)}.")
        beyond = ((y <= lower) if self.family.discrete else (y < lower)) | (y > upper)
        if beyond.any() and "cens" in self.additions:  # an interval may reach past the bounds, and is cut to them
            beyond &= self._censoring_codes(scope) == 0
        if beyond.any():
            raise self.node.error(f"the response lies outside the bounds of trunc() in {scope.rows(beyond)}.")
        if not self.has_sigma and (exact := rows["se"] == 0).any():
            raise self.node.error(f"se() is 0 in {scope.rows(exact)}; that needs se(..., sigma = TRUE).")
        if "weights" in self.additions and weighted:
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
            kind = "whole numbers" if whole else "numbers"
            raise node.error(f"{name}() takes {kind} from 0. Not so in {scope.rows(bad)}.")
        return values

    def _censoring_codes(self, scope: Scope) -> np.ndarray:
        node = self.additions["cens"]["x"]
        value = scope.value(node)
        factor = Factor(np.zeros(scope.size, dtype=int), (value,)) if isinstance(value, str) else scope.factor(node)
        if unknown := [level for level in factor.used_levels() if level not in _CENSORING]:
            raise node.error(f"cens() takes left, none, right, interval or -1, 0, 1, 2, not {listing(unknown)}.")
        return np.array([_CENSORING.get(level, 0) for level in factor.levels])[factor.codes]

    def _censoring(self, scope: Scope, y: np.ndarray, rows: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        arguments, kind = self.additions["cens"], self._censoring_codes(scope)
        node, support = arguments["x"], self.family.support
        lower, upper = np.where(kind > 0, y, -np.inf), np.where(kind < 0, y, np.inf)
        if (is_interval := kind == 2).any():
            if "y2" not in arguments:
                raise node.error("interval censoring needs the upper ends: cens(kind, y2).")
            intervals = Scope(scope.table[is_interval], scope.memory)  # other rows need no upper end
            upper[is_interval] = intervals.numbers(arguments["y2"], allow_infinite=True)
        lower = np.where(kind != 0, np.maximum(lower, rows.get("trunc_lower", -np.inf)), -np.inf)
        upper = np.where(kind != 0, np.minimum(upper, rows.get("trunc_upper", np.inf)), np.inf)
        is_below_all = (upper <= support.ends[0]) & ~support.contains(upper)
        if (empty := (lower >= upper) | is_below_all | (lower >= rows.get("trials", support.ends[1]))).any():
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
