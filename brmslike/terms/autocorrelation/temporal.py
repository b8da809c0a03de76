"""The terms in time: ar, ma, arma, cosy and unstr."""

import math
from collections.abc import Sequence

import numpy as np

from brmslike import limits
from brmslike.checks import whole_number
from brmslike.design.frame import pointing_at
from brmslike.design.scope import Scope
from brmslike.formula.syntax import Call
from brmslike.priors.assignment import Assignment
from brmslike.terms import correlation
from brmslike.terms.autocorrelation.base import SIGNATURES, AutocorrelationTerm, columns_named, is_set
from brmslike.terms.autocorrelation.residuals import CorrelatedResiduals, LaggedErrors, Lags
from brmslike.terms.autocorrelation.series import Series, read_times
from brmslike.terms.autocorrelation.state_space import StateSpace
from brmslike.terms.autocorrelation.unstructured import Unstructured
from brmslike.terms.plan import Block, Guess, Plan, Section
from brmslike.terms.population import Population
from brmslike.terms.predictor import Predictor
from brmslike.terms.term import Request


class TimeTerm(AutocorrelationTerm):
    dimension = "time"

    def __init__(self, predictor: Predictor, call: Call, population: Population | None) -> None:
        super().__init__(predictor, call, population)
        self.time_columns, self.orders = columns_named(call, "time"), self._orders()
        has_covariance = self.scope.option(self.arguments, "cov", bool, not self.orders)
        if has_covariance and max(self.orders.values(), default=1) > 1:
            raise call.error("cov = TRUE is not supported for orders above 1, as in brms.")
        self.structure: Lags | StateSpace | Unstructured
        if call.function == "unstr":
            self.structure, self.time_levels = Unstructured(self.key), self._time_levels()
            self.slots = [correlation.slot("cortime", resp=predictor.resp)]
        elif call.function == "cosy":
            self.structure, self.slots = StateSpace(self.key, ("cosy",)), [predictor.slot("cosy", lb=0.0, ub=1.0)]
        else:
            self.structure = (StateSpace if has_covariance else Lags)(self.key, tuple(self.orders))
            bound = 1.0 if has_covariance or not self.takes_residuals else math.inf
            self.slots = [predictor.slot(name, lb=-bound, ub=bound) for name in self.orders]
        self.series = self.read(self.scope)
        self.refuse_repeats(self.scope, self.series)
        longest, lags = np.diff(self.series.bounds).max(), max(self.orders.values(), default=1)
        if longest <= lags:
            raise call.error(f"{call} needs a series of more than {lags} row{'s' * (lags > 1)}, but none has that.")

    def _orders(self) -> dict[str, int]:
        """Those above 0, by the class of their coefficients."""
        orders = {}
        for name, argument in (("ar", "p"), ("ma", "q")):
            if argument in SIGNATURES[self.call.function][0]:
                with pointing_at(self.arguments.get(argument, self.call)):
                    given = self.scope.option(self.arguments, argument, float, 1)
                    orders[name] = whole_number(argument, given, 0, limits.COLUMNS)
        if orders and not any(orders.values()):
            raise self.call.error(f"{self.call.function}() needs an order above 0.")
        return {name: order for name, order in orders.items() if order}

    def _time_levels(self) -> list[str]:
        (column,) = self.time_columns
        levels = self.scope.remember("times", column, lambda: self.scope.factor(column).used_levels())
        if not 2 <= len(levels) <= limits.CORRELATED_EFFECTS:
            raise column.error(f"unstr() takes from 2 to {limits.CORRELATED_EFFECTS} times, not {len(levels):,}.")
        return levels

    def read(self, scope: Scope) -> Series:
        """With no column of times, the rows are in order."""
        times = np.arange(scope.size, dtype=float)
        for column in self.time_columns:
            if isinstance(self.structure, Unstructured):
                times = scope.on_levels(column, scope.factor(column), self.time_levels).codes.astype(float)
            else:
                times = read_times(scope, column)
        return Series(self.groups(scope).codes, times)

    def refuse_repeats(self, scope: Scope, series: Series) -> None:
        if not (is_repeat := series.repeats()).any():
            return
        row, (column,) = np.flatnonzero(is_repeat)[0], self.time_columns
        same = scope.rows((series.groups == series.groups[row]) & (series.times == series.times[row]))
        where = f" within the group {self.groups(scope).labels()[row]!r}" if self.group_columns else ""
        mend = (
            "Each group can have one row at a time." if where else "If there are several series, name them with gr = ."
        )
        raise column.error(f"the time {scope.table[column.name].iloc[row]} is repeated{where}, in {same}. {mend}")

    def is_left_out(self, scope: Scope, request: Request) -> bool:
        """By request, or on a grid: rows with no response that do not say where they are in a series."""
        has_places = is_set(scope, [*self.time_columns, *self.group_columns])
        return not request.incl_autocor or not (has_places or is_set(scope, self.response_columns))

    def check_held_out(self, rows: np.ndarray) -> None:
        if np.isin(self.series.groups, self.series.groups[rows]).sum() > len(rows):
            names = [column.name for column in self.group_columns]
            mend = f"Hold out whole series, as with kfold(group={names[0]!r})." if names else "Use loo()."
            self.refuse_refit(f"they depend on the other rows of their series. {mend}")

    def plan_parameters(self, priors: Assignment) -> Plan:
        """Those of the correlation, and the layout of the series."""
        key, series, suffixed = self.key, self.series, self.predictor.address.suffixed
        plan = Plan(inputs={f"{key}_order": series.order, f"{key}_previous": series.previous})
        plan.inputs[f"{key}_bounds"] = series.bounds
        if isinstance(self.structure, Lags):
            plan.inputs |= self.structure.inputs(self.scope.size)
        if isinstance(self.structure, Unstructured):
            levels, section = self.time_levels, Section.AUTOCORRELATION
            plan.extend(correlation.plan(key, self.slots[0], priors, suffixed("cortime"), levels, levels, section))
            plan.extend(correlation.for_predictions(key, len(levels)))
        elif not self.orders:
            self.add_scalar(plan, priors, self.slots[0], Guess(0.4, 0.2))
        for (name, order), slot in zip(self.orders.items(), self.slots, strict=False):
            block = Block(f"{key}_{name}", [priors[slot]] * order, Guess(0.0, 0.3 / order))
            plan.add(block, [f"{suffixed(name)}[{lag + 1}]" for lag in range(order)], Section.AUTOCORRELATION)
        return plan


class ResidualSeries(TimeTerm):
    """For families that have residuals of their own."""

    takes_residuals = True

    def __init__(self, predictor: Predictor, call: Call, population: Population | None) -> None:
        super().__init__(predictor, call, population)
        se = predictor.formula.additions.get("se")
        if isinstance(self.structure, Lags):
            if se or predictor.family.link != "identity":
                what = "se()" if se else f"the {predictor.family.link} link"
                raise call.error(f"{call.function}() is not supported with {what} unless it has cov = TRUE.")
            return
        self.require_plain_likelihood(additions=("se", "mi"), formulas=("sigma",))
        if se and not self.scope.option(se.bind("x", "sigma"), "sigma", bool, False):
            raise se.error(f"se() leaves {call.function}() no residuals to correlate. Write se(..., sigma = TRUE).")

    def plan(self, priors: Assignment) -> Plan:
        plan, structure = self.plan_parameters(priors), self.structure
        if isinstance(structure, Unstructured):
            plan.inputs |= structure.inputs(self.series, has_noise="se" in self.predictor.formula.additions)
        if "ma" in self.orders:  # the likelihood falls steeply where the errors' recursion starts to explode
            plan.adapt_delta = 0.95
        plan.dependences[self.predictor.resp] = (
            LaggedErrors(structure) if isinstance(structure, Lags) else CorrelatedResiduals(structure, self.is_student)
        )
        return plan

    def lagged_columns(self) -> Sequence[str]:
        return [column.name for column in self.response_columns]

    def together(self, scope: Scope) -> np.ndarray | None:
        return self.groups(scope).codes if is_set(scope, self.group_columns) else None

    def rows_to_predict(self, scope: Scope, request: Request, draws: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        if self.is_left_out(scope, request):
            return {}
        series = self.series if scope is self.scope else self.read(scope)
        has_response = is_set(scope, self.response_columns)
        if not has_response and series.repeats().any():  # a grid, on which the time is held at one value
            return {}
        self.refuse_repeats(scope, series)
        y = self.responses(scope)
        if "trunc" in self.predictor.formula.additions and np.isnan(y).any():
            if has_response:
                raise self.call.error("forecasts are not supported under trunc(). Give every row its response.")
            return {}
        return series.row_inputs(self.key) | ({f"{self.key}_y": y} if has_response else {})
