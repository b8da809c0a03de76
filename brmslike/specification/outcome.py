"""One response with its family, its parameters, its response terms and its rows."""

import numpy as np
import pandas as pd

from brmslike.address import Address
from brmslike.design.columns import missing_in
from brmslike.design.frame import columns_of
from brmslike.design.scope import Scope
from brmslike.errors import BrmslikeError
from brmslike.formula.syntax import Node
from brmslike.specification.parameters import Parameters
from brmslike.specification.response import Response
from brmslike.specification.response_terms import term_arguments
from brmslike.specification.sides import Side, Sides
from brmslike.terms.family_parts import BaselineHazards, CategoryCorrelations, FixedShares, Shares, order_intercepts
from brmslike.terms.nonlinear import NonLinear
from brmslike.terms.plan import Plan
from brmslike.terms.population import Population
from brmslike.terms.predictor import Predictor
from brmslike.terms.term import ModelTerm
from brmslike.terms.thresholds import Thresholds


class Outcome:
    """`resp` is its name among several, and `prefix` starts its keys in the graph. Both are empty if it is alone."""

    def __init__(
        self, sides: Sides, scope: Scope, resp: str, prefix: str, shared: dict[str, str], *, is_observed: bool
    ) -> None:
        self.formula, self.family, self.resp, self.prefix = sides.formula, sides.family, resp, prefix
        self.subset = term_arguments(self.formula).get("subset", {}).get("x")
        self.positions = np.flatnonzero(subset_of(scope, self.subset))  # among the model's rows
        if self.subset:
            whole = scope.whole[subset_of(scope.on(scope.whole), self.subset, if_missing=False)]
            memory = scope.memory.setdefault(f"subset {prefix}", {})
            scope = Scope(scope.table.iloc[self.positions], memory, whole, scope.extras)
        self.scope = scope
        self.response = Response(scope, self.formula, self.family, is_observed=is_observed)
        self.parameters = parameters = Parameters(sides, self.response, resp, prefix, shared)
        self.populations = {predictor.key: Population(predictor, side.layout) for predictor, side in parameters.linear}
        self.expressions = {
            predictor.key: NonLinear(predictor, node, parameters.nonlinear_keys)
            for predictor, node in parameters.expressions
        }
        self.terms: list[ModelTerm] = [*self.expressions.values(), *self.populations.values(), *self._family_parts()]
        self.sides: list[tuple[Predictor, Side]] = list(parameters.linear)  # whose special terms are yet to be built
        if sides.autocor:
            self.sides.append((parameters.means[0], sides.autocor))

    def _family_parts(self) -> list[ModelTerm]:
        family, response, parameters = self.family, self.response, self.parameters
        if not parameters.means:
            raise BrmslikeError(f"at least one mean of {family} needs a formula.")
        mean, suffixed = parameters.means[0], Address(self.resp).suffixed
        if family.is_ordinal:
            groups = response.additions.get("thres", {}).get("gr")
            return [Thresholds(mean, self.populations.get(mean.key), response.threshold_counts, groups)]
        if parameters.fixed_weights:
            return [FixedShares(mean, self.prefix, parameters.fixed_weights)]
        if family.components and not any(name.startswith("theta") for name in parameters.supplies):
            names = [suffixed(f"theta{k + 1}") for k in range(len(family.components))]
            return [Shares(mean, self.prefix, names)]
        if "sbhaz" in family.vectors:
            return [
                BaselineHazards(mean, self.prefix, response.hazard_groups, response.training_rows["hazards"].shape[1])
            ]
        if "lncor" in family.vectors:
            return [
                CategoryCorrelations(
                    mean, self.prefix, [each.address.dpar.removeprefix("mu") for each in parameters.means]
                )
            ]
        return []

    def order_components(self, plan: Plan) -> None:
        """As in brms, those with a linear formula; a non-linear one has no intercept to order by."""
        linear = [self.populations[mean.key] for mean in self.parameters.means if mean.key in self.populations]
        if not self.family.ordered_components or len(linear) < 2:
            return
        if not all(population.has_intercept for population in linear):
            raise BrmslikeError("a mixture is ordered by its intercepts, so each needs one. Or give it order = FALSE.")
        locations = np.sort([population.predictor.location for population in linear])
        order_intercepts(plan, f"{self.prefix}ordered", linear, locations + 1e-3 * np.arange(len(linear)))

    def on(self, table: pd.DataFrame) -> Scope:
        """New rows; those of them that are in this response's subset, if they have the columns to say."""
        scope = self.scope.on(table)
        if self.subset and all(name.name in table for name in columns_of(self.subset, table)):
            return self.scope.on(table[subset_of(scope, self.subset)])
        return scope


def subset_of(scope: Scope, node: Node | None, *, if_missing: bool | None = None) -> np.ndarray:
    """Which rows subset() keeps."""
    if node is None:
        return np.ones(scope.size, dtype=bool)
    is_known = np.ones(scope.size, dtype=bool)
    if if_missing is not None:
        for name in columns_of(node, scope.table):
            is_known &= ~missing_in(scope.table[name.name])
    values = (scope if is_known.all() else scope.on(scope.table[is_known])).numbers(node)
    if not np.isin(values, (0, 1)).all():
        raise node.error("subset() takes TRUE and FALSE, or 1 and 0.")
    if not values.any():
        raise node.error("subset() keeps none of these rows.")
    kept = np.full(scope.size, bool(if_missing))
    kept[is_known] = values > 0
    return kept
