"""Predictions and log-likelihoods from the sampled graph, for all draws at once and a chunk of rows at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from brmslike import limits
from brmslike.checks import one_of, whole_number
from brmslike.design.scope import Scope
from brmslike.design.table import as_table
from brmslike.errors import BrmslikeError, listing, suggestion
from brmslike.formula.algebra import expand, is_group_term
from brmslike.formula.parser import parse
from brmslike.formula.syntax import Unary
from brmslike.model import responses
from brmslike.model.functions import functions_of
from brmslike.sampling.settings import seed_sequence
from brmslike.specification.specification import Specification
from brmslike.terms.group import GroupEffects
from brmslike.terms.group.grouping import read_group_term
from brmslike.terms.plan import Arrays
from brmslike.terms.term import Request

_CHUNK = 2**18  # draws x rows: small enough to stay in the processor's cache


@dataclass(frozen=True)
class Quantity:
    """Something with a value for each draw and row."""

    prediction: "Prediction"
    compute: Callable[[dict[str, np.ndarray]], np.ndarray]
    conditions: Arrays  # the response's inputs
    categories: tuple[str, ...] = ()  # a third axis

    @property
    def step(self) -> int:
        """How many rows to take at once."""
        step = max(8, _CHUNK // self.prediction.ndraws)
        if self.prediction.spec.family.sums_over_trials and self.conditions.keys() - {"y", "trials", "weights"}:
            return max(1, int(8 * step // (1 + self.conditions["trials"].max())))
        return step

    def chunks(self, step: int | None = None) -> Iterator[tuple[slice, np.ndarray]]:
        prediction, step = self.prediction, step or self.step
        for start in range(0, prediction.scope.size, step):
            rows = slice(start, min(start + step, prediction.scope.size))
            arrays = prediction.parameters(rows) | {key: value[rows] for key, value in self.conditions.items()}
            shape = (prediction.ndraws, rows.stop - start, *[len(self.categories)] * bool(self.categories))
            yield rows, np.broadcast_to(self.compute(arrays), shape)

    def array(self) -> np.ndarray:
        prediction = self.prediction
        shape = (prediction.ndraws, prediction.scope.size, *[len(self.categories)] * bool(self.categories))
        if np.prod(shape, dtype=float) > limits.STORED_VALUES:
            raise BrmslikeError(
                f"{' x '.join(f'{n:,}' for n in shape)} values are past the limit of {limits.STORED_VALUES:,}. "
                "Use ndraws=, or fitted() and predict(), which summarise as they go."
            )
        whole = np.empty(shape)
        for rows, values in self.chunks():
            whole[:, rows] = values
        return whole


class Prediction:
    """A model's draws, set against some rows."""

    def __init__(
        self,
        spec: Specification,
        draws: Arrays,
        newdata: Any = None,
        *,
        ndraws: int | None = None,
        seed: int | None = None,
        re_formula: str | float | bool | None = None,
        allow_new_levels: bool = False,
        sample_new_levels: str = "uncertainty",
        groups: pd.DataFrame | None = None,
    ) -> None:
        """`groups` has the grouping factors' values, where `newdata` holds a nudged copy of one of them."""
        self.spec, self.form = spec, spec.likelihood
        self.scope = spec.scope if newdata is None else Scope(as_table(newdata), dict(spec.scope.memory))
        total = len(next(iter(draws.values())))
        self.ndraws = total if ndraws is None else whole_number("ndraws", ndraws, 1)
        if self.ndraws > total:
            raise BrmslikeError(f"ndraws is {self.ndraws:,}, but the fit has {total:,} draws.")
        self.draw_ids = np.arange(self.ndraws) * total // self.ndraws
        self.draws = {key: value if ndraws is None else value[self.draw_ids] for key, value in draws.items()}

        one_of("sample_new_levels", sample_new_levels, ("uncertainty", "gaussian", "old_levels"))
        for_levels, for_responses = seed_sequence(seed).spawn(2)
        self.rng = np.random.default_rng(for_responses)
        request = Request(
            _included(spec, re_formula),
            sample_new_levels if allow_new_levels else "",
            for_levels,
            None if groups is None else Scope(groups, self.scope.memory),
        )
        self.rows: dict[str, np.ndarray] = {}
        for term in spec.terms:
            self.rows |= term.rows_to_predict(self.scope, request, self.draws)
        # Loops over group-level effects want each effect's draws side by side. Lay them out once, not for each chunk.
        self.draws = {key: _draws_together(value) if value.ndim > 2 else value for key, value in self.draws.items()}
        self.functions = functions_of(spec.structure)
        self.keys = [key for key, _ in self.form.links]

    def parameters(self, rows: slice) -> dict[str, np.ndarray]:
        """On their links' scales."""
        inputs = self.spec.inputs | {key: value[rows] for key, value in self.rows.items()}
        constants = {name: self.draws[key].reshape(self.ndraws, -1) for name, key in self.form.constants}
        return self.functions.predictors(self.keys, self.draws, inputs) | constants

    def epred(self, dpar: str | None = None, nlpar: str | None = None) -> Quantity:
        if dpar or nlpar:
            return self.linpred(True, dpar, nlpar)
        categories, conditions = self.spec.response.categories, self.spec.response.conditions(self.scope)
        return Quantity(
            self, lambda arrays: responses.expected(self.form, arrays, len(categories)), conditions, categories
        )

    def linpred(self, transform: bool = False, dpar: str | None = None, nlpar: str | None = None) -> Quantity:
        predictors = [predictor for predictor, _ in self.spec.parameters.predicted]
        if dpar and nlpar:
            raise BrmslikeError("give dpar or nlpar, not both.")
        if self.spec.family.response == "nominal" and not (dpar or nlpar):
            stack = lambda arrays: np.stack(np.broadcast_arrays(*(arrays[key] for key in self.keys)), axis=-1)  # noqa: E731
            return self.epred() if transform else Quantity(self, stack, {}, self.spec.response.categories[1:])
        if nlpar:
            known = {predictor.nlpar: predictor.key for predictor in predictors if predictor.nlpar}
        else:
            known = {
                name: name for name in ("mu", *dict(self.form.constants)) if name in self.keys or name in self.draws
            }
            known |= {predictor.dpar: predictor.key for predictor in predictors if predictor.dpar}
        if (name := nlpar or dpar or "mu") not in known:
            raise BrmslikeError(f"the model has no {'nlpar' if nlpar else 'dpar'} {name!r}.{suggestion(name, known)}")
        key = known[name]
        if nlpar:
            self.keys = [key]
        link = dict(self.form.links).get(key, "identity") if transform else "identity"
        shift = self.spec.populations[key].shift_of_thresholds(self.draws) if key in self.spec.populations else 0.0
        return Quantity(self, lambda arrays: responses.inverse_link(link, arrays[key] + shift), {})

    def response(self) -> Quantity:
        count = len(self.spec.response.categories)
        conditions = self.spec.response.conditions(self.scope)

        def draw(arrays: dict[str, np.ndarray]) -> np.ndarray:
            return responses.draw(self.form, arrays, count, self.rng)

        # A row input gives the draws their number of rows even where every parameter is constant.
        return Quantity(self, draw, {**conditions, "y": np.zeros(self.scope.size)})

    def _observed_rows(self, *, weighted: bool) -> dict[str, np.ndarray]:
        response = self.spec.response
        if self.scope is not self.spec.scope:
            return response.rows(self.scope, weighted=weighted)
        response.require_observed()
        return response.training_rows

    def log_lik(self) -> Quantity:
        return Quantity(
            self, lambda arrays: responses.log_likelihood(self.form, arrays), self._observed_rows(weighted=True)
        )

    def completed(self) -> Quantity:
        """The observed response, with censored values drawn within their limits (Gelman and others 2005)."""
        return Quantity(
            self, lambda arrays: responses.completed(self.form, arrays, self.rng), self._observed_rows(weighted=False)
        )

    def residual(self, method: str) -> Quantity:
        one_of("method", method, ("posterior_predict", "posterior_epred"))
        if self.spec.family.has_categories:
            raise BrmslikeError(f"residuals are not defined for the family {self.spec.family}.")
        predicted, observed = self.response() if method == "posterior_predict" else self.epred(), self.completed()

        def difference(arrays: dict[str, np.ndarray]) -> np.ndarray:
            conditions = {
                key: x for key, x in arrays.items() if key in predicted.conditions or key not in observed.conditions
            }
            return observed.compute(arrays) - predicted.compute(conditions)

        return Quantity(self, difference, observed.conditions)


def _draws_together(values: np.ndarray) -> np.ndarray:
    return np.moveaxis(np.ascontiguousarray(np.moveaxis(values, 0, -1)), -1, 0)


def _included(spec: Specification, re_formula: object) -> dict[str, frozenset[str]] | None:
    """The varying coefficients that `re_formula` keeps, by grouping."""
    if re_formula is None:
        return None
    if re_formula is False or re_formula == "NA" or (isinstance(re_formula, float) and np.isnan(re_formula)):
        return {}
    if not isinstance(re_formula, str):
        raise BrmslikeError('re_formula takes None (all group-level terms), "NA" (none), or some, as in "~ (1 | g)".')
    node = parse(re_formula)
    fitted: dict[str, set[str]] = {}
    for term in spec.terms:
        if isinstance(term, GroupEffects):
            fitted.setdefault(term.name, set()).update(column.name for _, column in term.coefficients)
    included: dict[str, frozenset[str]] = {}
    for variable, *rest in expand(node.operand if isinstance(node, Unary) and node.operator == "~" else node).terms:
        if rest or not is_group_term(variable):
            raise variable.error("re_formula holds only group-level terms, such as (1 | g).")
        for varying in read_group_term(variable):
            group = varying.grouping.name
            names = frozenset(
                column.name for column in varying.code(Scope(spec.scope.table, dict(spec.scope.memory)))[0]
            )
            if absent := names - fitted.get(group, set()):
                raise variable.error(f"in the fit, {listing(sorted(absent))} does not vary by {group}.")
            included[group] = included.get(group, frozenset()) | names
    return included
