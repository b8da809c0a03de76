"""A response, read from a table as numbers."""

from functools import cached_property

import numpy as np
import pandas as pd

from brmslike.checks import whole_number
from brmslike.design.bases.hazard import HazardBasis
from brmslike.design.frame import pointing_at
from brmslike.design.scope import Scope
from brmslike.design.values import Factor, is_boolean, label_of
from brmslike.errors import listing
from brmslike.families.family import Family
from brmslike.formula.formula import Formula
from brmslike.formula.syntax import Call, Name, Node, is_call
from brmslike.specification.response_terms import ResponseTerms

_MOST_CATEGORIES = 100
_ROUNDING = 1e-6  # of a sum of shares


class Response:
    """The rows of a planned design, which are not observed yet, get a stand-in that only the priors ever meet."""

    def __init__(self, scope: Scope, formula: Formula, family: Family, *, is_observed: bool = True) -> None:
        self.scope, self.node, self.family, self.is_observed = scope, formula.response, family, is_observed
        if is_call(self.node, "cbind") and not family.is_vector:
            raise self.node.error(
                f"cbind() is not supported for the family {family}. For successes write y | trials(n), "
                "and for several responses mvbind(a, b)."
            )
        self.terms = ResponseTerms(scope, formula, family)
        self.additions, self.has_sigma = self.terms.additions, self.terms.has_sigma
        self.first_code = 1 if family.has_categories and not family.has_zero_category else 0
        self.categories = self._categories()
        self.is_measured = False  # as in brms, only then do default priors follow the response
        if is_observed:
            self.training_rows = self.rows(scope)
            if not self.categories:
                value = self.training_rows["y"] if "mi" in self.additions else scope.value(self.node)
                self.is_measured = not (isinstance(value, Factor) or is_boolean(value))
        else:
            stand_in = next(y for y in (1.0, 0.5) if family.support.contains(np.array(y)))
            shape = (scope.size, len(self.categories)) if family.is_vector else scope.size
            self.training_rows = {**self.conditions(scope), "y": np.full(shape, stand_in)}
            if "dec" in self.additions:
                self.training_rows["dec"] = np.ones(scope.size)
            if family.takes("bhaz"):
                self.require_observed()
        self.y = self.training_rows["y"]

    @property
    def name(self) -> str:
        return self.node.name if isinstance(self.node, Name) else str(self.node)

    def require_observed(self) -> None:
        if not self.is_observed:
            raise self.node.error(f"this needs the response, but no row has a value of {self.node}.")

    def labels(self) -> list[str]:
        """The levels that the response's codes stand for, in order; none where it is a number."""
        if self.family.kind == "binary":
            return list(self.scope.memory.get(f"levels {self.node}", []))
        return list(self.categories) if self.family.has_categories else []

    def _categories(self) -> tuple[str, ...]:
        if self.family.is_vector:
            names = [node.name if isinstance(node, Name) else str(node) for node in self._columns()]
        elif self.family.has_categories:
            names = self.scope.remember("categories", self.node, self._learn_categories)
        else:
            return ()
        least = 3 if self.family.has_zero_category else 2
        if not least <= len(set(names)) == len(names) <= _MOST_CATEGORIES:
            count = "more" if len(names) > _MOST_CATEGORIES else len(set(names))
            raise self.node.error(f"{self.family} needs from {least} to {_MOST_CATEGORIES} categories, not {count}.")
        return tuple(names)

    def _learn_categories(self) -> list[str]:
        """thres() may ask for more than the rows have. An ordered factor then keeps the levels that nobody chose."""
        scope, given = self.scope, self.additions.get("thres", {}).get("x")
        with pointing_at(given or self.node):
            thresholds = whole_number("thres()", scope.numbers(given).max(), 1, _MOST_CATEGORIES) if given else 0
        wanted = thresholds and thresholds + 2 - self.first_code
        value = self._read_raw(scope) if self.is_observed else self._declared_categories(wanted)
        if not isinstance(value, Factor):
            self._check_support(scope, value)
            highest = thresholds + 1 if given else int(min(value.max(), 10 * _MOST_CATEGORIES))
            return [str(k) for k in range(self.first_code, highest + 1)]
        levels = value.used_levels() if self.is_observed and scope.extras.drop_unused_levels else list(value.levels)
        if given and len(levels) != wanted:
            levels = list(value.levels)
            if len(levels) != wanted:
                raise given.error(
                    f"{thresholds} thresholds make {wanted} categories, but {self.node} has {len(levels)} levels."
                )
        return levels

    def _declared_categories(self, wanted: int) -> Factor:
        column = self.scope.table.get(self.node.name) if isinstance(self.node, Name) else None
        if column is not None and isinstance(column.dtype, pd.CategoricalDtype):
            return Factor(np.empty(0, dtype=int), tuple(map(label_of, column.cat.categories)))
        if wanted:
            return Factor(np.empty(0, dtype=int), tuple(str(k + self.first_code) for k in range(wanted)))
        raise self.node.error(f"with no responses, {self.family} needs their categories: use a pandas Categorical.")

    @cached_property
    def threshold_counts(self) -> dict[str, int]:
        """By level of thres(gr = ), or under "" for all rows."""
        arguments, scope = self.additions.get("thres", {}), self.scope
        if "gr" not in arguments:
            if "x" in arguments and np.ptp(scope.numbers(arguments["x"])):
                raise arguments["x"].error("the number of thresholds varies by row. Name the groups with gr = .")
            return {"": len(self.categories) - 2 + self.first_code}

        def learn() -> list[tuple[str, int]]:
            groups = scope.on_training_levels(arguments["gr"], scope.factor(arguments["gr"]))
            counts = scope.numbers(arguments["x"]) if "x" in arguments else self.observed(scope) - 1
            by_group = pd.Series(counts).groupby(groups.codes)
            if (by_group.max() < 1).any() or ("x" in arguments and (by_group.nunique() > 1).any()):
                raise arguments["gr"].error("each group needs one number of thresholds, of at least 1.")
            return [(groups.levels[code], int(count)) for code, count in by_group.max().items()]

        return dict(scope.remember("thresholds", self.node, learn))

    @cached_property
    def hazard_basis(self) -> HazardBasis:
        arguments = self.additions.get("bhaz", {})
        size = self.scope.option(arguments, "df", float, 5)
        return self.scope.basis(
            Call("bhaz", (self.node,), ("",)), HazardBasis, lambda: HazardBasis.learn(self.observed(self.scope), size)
        )

    @cached_property
    def hazard_groups(self) -> list[str]:
        """The levels of bhaz(gr = ), if it is given."""
        node = self.additions.get("bhaz", {}).get("gr")
        return list(self.scope.on_training_levels(node, self.scope.factor(node)).levels) if node else []

    def _columns(self) -> tuple[Node, ...]:
        if not (isinstance(self.node, Call) and self.node.function == "cbind") or self.node.options():
            raise self.node.error(f"{self.family} needs a column for each category, as in cbind(a, b, c).")
        return self.node.arguments

    def _read_raw(self, scope: Scope) -> np.ndarray | Factor:
        kind = self.family.kind
        if self.family.is_vector:
            return np.column_stack([scope.numbers(node) for node in self._columns()])
        if "mi" in self.additions:
            return scope.numbers_with_gaps(self.node)
        if kind == "nominal":
            return scope.factor(self.node)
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
        if kind == "ordinal" and not value.ordered:
            raise self.node.error(
                f"{self.family} needs the levels' order: use an ordered Categorical, or numbers from 1."
            )
        return scope.as_factor(self.node, value)

    def observed(self, scope: Scope) -> np.ndarray:
        """The response as numbers: 0 and 1 for two levels, 1, 2, ... for categories."""
        value = self._read_raw(scope)
        if isinstance(value, Factor) and self.categories:
            value = scope.on_levels(self.node, value, list(self.categories)).codes + float(self.first_code)
        elif isinstance(value, Factor):
            value = scope.on_training_levels(self.node, value)
            if len(value.levels) != 2:
                raise self.node.error(f"bernoulli needs two levels, but the response has {listing(value.levels)}.")
            value = value.codes.astype(float)
        self._check_support(
            scope, value, self.first_code + len(self.categories) - 1 if self.family.has_categories else np.inf
        )
        if self.family.kind == "shares":
            if (uneven := np.abs(value.sum(axis=1) - 1) > _ROUNDING).any():
                raise self.node.error(
                    f"the shares do not add up to 1 in {scope.rows(uneven)}. Divide them by their sum."
                )
            value = value / value.sum(axis=1, keepdims=True)
        return value

    def _check_support(self, scope: Scope, value: np.ndarray, highest: float = np.inf) -> None:
        support = self.family.support
        outside = (~support.contains(value) | (value > highest)) & ~np.isnan(value)  # which mi() allows
        if outside.any() and "cens" in self.additions:  # a limit may be an end of the range, which no value can be
            outside &= ~(np.isin(value, support.ends) & (self.terms.censoring_codes(scope) != 0))
        if outside.any():
            found, rows = listing(map(label_of, value[outside][:3])), outside.reshape(scope.size, -1).any(axis=1)
            raise self.node.error(
                f"{self.family} takes {support.wording}. "
                f"The response is outside that in {scope.rows(rows)} (such as {found})."
            )

    def conditions(self, scope: Scope) -> dict[str, np.ndarray]:
        """The inputs that shape the distribution of each row, whatever its response."""
        rows = self.terms.conditions(scope)
        if node := self.additions.get("thres", {}).get("gr"):
            counts = self.threshold_counts
            rows["count"] = np.array(list(counts.values()), float)[
                scope.on_levels(node, scope.factor(node), list(counts)).codes
            ]
        return rows

    def rows(self, scope: Scope, *, weighted: bool = True) -> dict[str, np.ndarray]:
        """All the inputs of the likelihood."""
        y = self.observed(scope)
        rows = self.terms.beside(scope, y, weighted=weighted)
        if "thres" in self.additions:
            rows |= self.conditions(scope)
            if (beyond := y > rows.get("count", self.threshold_counts.get("", 0)) + 1).any():
                raise self.node.error(f"the response is past the last category of thres() in {scope.rows(beyond)}.")
        if self.family.takes("bhaz"):
            with pointing_at(self.node):
                rows["hazards"], rows["exposures"] = self.hazard_basis.matrices(y)
            if groups := self.hazard_groups:  # each has columns of its own
                node = self.additions["bhaz"]["gr"]
                is_in = scope.on_levels(node, scope.factor(node), groups).codes[:, None] == np.arange(len(groups))
                for name in ("hazards", "exposures"):
                    rows[name] = (is_in[:, :, None] * rows[name][:, None, :]).reshape(scope.size, -1)
        return rows
