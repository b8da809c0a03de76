"""The true values of a response with `mi()`: those that are missing, or all of them if each has a known error."""

from collections.abc import Iterator, Sequence

import numpy as np

from brmslike.address import Address
from brmslike.design.scope import Scope
from brmslike.formula.syntax import Node
from brmslike.lazy import Tensor, pt, stats
from brmslike.priors.assignment import Assignment
from brmslike.priors.numeric import NumericPrior
from brmslike.terms.measurement_error import measurement_density
from brmslike.terms.plan import Arrays, Block, Graph, Guess, Plan, Section, Step, Supply
from brmslike.terms.predictor import Predictor
from brmslike.terms.term import ModelTerm, Request


class Imputation(ModelTerm):
    """`given` has the inputs of the response's likelihood, and `users` the predictors that hold it as mi(x)."""

    def __init__(
        self, mean: Predictor, prefix: str, error: Node | None, given: Arrays, users: Sequence[Predictor]
    ) -> None:
        self.predictor, self.scope, self.error, self.given, self.users = mean, mean.scope, error, given, users
        self.node, self.key, self.complete_key = mean.formula.response, f"{prefix}imputed", f"{prefix}complete"
        self.is_missing = np.isnan(given["y"])
        self.is_unknown = self.is_missing | (error is not None)
        self.training_rows = self._rows(np.nan_to_num(given["y"]), self.is_unknown)

    def _rows(self, values: np.ndarray, is_unknown: np.ndarray) -> dict[str, np.ndarray]:
        return {
            f"{self.key}_known": np.where(is_unknown, 0.0, values),
            f"{self.key}_is_unknown": is_unknown.astype(float),
            f"{self.key}_place": np.maximum(np.cumsum(is_unknown) - 1, 0),
        }

    def _errors(self, scope: Scope, is_missing: np.ndarray) -> np.ndarray:
        assert self.error
        errors = np.where(is_missing, np.inf, scope.numbers_with_gaps(self.error))
        if (bad := ~(errors >= 0) | ((errors == 0) & (scope is self.scope))).any():
            raise self.error.error(f"the measurement error is negative, 0 or missing in {scope.rows(bad)}.")
        return errors

    def serves(self, resp: str) -> bool:
        return any(user.resp == resp for user in self.users)

    def rows(self, scope: Scope) -> dict[str, np.ndarray]:
        return self._rows(scope.numbers(self.node), np.full(scope.size, self.error is not None))

    def rows_to_predict(self, scope: Scope, request: Request, draws: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        """As in brms, the true values of new rows are drawn around their measurements."""
        if scope is self.scope:
            return self.training_rows
        if self.error:
            values, errors = scope.numbers(self.node), self._errors(scope, np.zeros(scope.size, dtype=bool))
            with np.errstate(divide="ignore", invalid="ignore"):
                lower, upper = ((end - values) / errors for end in self.predictor.family.support.ends)
            shares = request.generator(self.key).random((len(draws[self.key]), scope.size))
            draws[self.key] = values + errors * np.nan_to_num(stats.truncnorm.ppf(shares, lower, upper))
        return self.rows(scope)

    def uses(self, resp: str) -> Iterator[dict[str, str]]:
        yield self.roles([self.error] if self.error else [], "addition")

    def plan(self, priors: Assignment) -> Plan:
        key, y, address = self.key, self.given["y"], Address(self.predictor.resp)
        plan = Plan(definitions={self.complete_key: Step(_complete, (key, bool(self.is_unknown.any())))})
        if not self.is_unknown.any():
            return plan
        least, most = self.predictor.family.support.ends
        lower, upper = (
            np.broadcast_to(bound(self.given.get(f"trunc_{name}", end), end), len(y))[self.is_unknown].tolist()
            for name, end, bound in (("lower", least, np.maximum), ("upper", most, np.minimum))
        )
        centre, spread = np.where(self.is_missing, np.nanmedian(y), y), np.full(len(y), np.nanstd(y) / 2 or 1.0)
        if self.error:
            errors = self._errors(self.scope, self.is_missing)
            spread = np.minimum(spread, errors)
            plan.inputs |= {f"{key}_measured": np.nan_to_num(y), f"{key}_error": errors}
            plan.measurements.append(Step(measurement_density, (key, f"{key}_measured", f"{key}_error")))
            plan.has_funnel = True
        flat = [NumericPrior("flat", (), *bounds) for bounds in zip(lower, upper, strict=True)]
        stem = address.suffixed("Yl" if self.error else "Ymi")
        names = [f"{stem}[{row + 1}]" for row in np.flatnonzero(self.is_unknown)]
        plan.add(Block(key, flat, Guess(centre[self.is_unknown], spread[self.is_unknown])), names, Section.HIDDEN)
        plan.supplies.append(Supply(address.resp, "y", self.complete_key, by_row=True))
        return plan


def _complete(graph: Graph, key: str, has_unknown: bool) -> Tensor:
    known = graph.data(f"{key}_known")
    if not has_unknown:
        return pt.as_tensor(known)
    return known + graph.data(f"{key}_is_unknown") * graph[key][graph.data(f"{key}_place")]
