"""What a conditional-effects plot shows: the effects, their grids and panels, and the draws on them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from math import prod
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from brmslike.checks import one_of
from brmslike.design.values import label_of
from brmslike.errors import BrmslikeError, listing, suggestion
from brmslike.tidy.arguments import Names, as_list
from brmslike.tidy.grid import data_grid, is_continuous, span
from brmslike.tidy.tables import from_array, repeated, with_ordered_categories

if TYPE_CHECKING:
    from brmslike.results.fit import Fit

type Fits = Mapping[Any, Fit]


@dataclass(frozen=True)
class Effect:
    x: str
    is_continuous: bool
    values: Mapping[str, list[Any]]  # of every column that the plot sets
    color: str | None
    col: str | None
    row: str | None
    count: int  # of panels
    given: frozenset[str]  # the columns whose values the caller chose

    def is_per_trial(self, fit: Fit) -> bool:
        """Successes are shown as a share of the trials, unless the plot sets the number of those."""
        sets_trials = any(
            name in self.given or fit.predictors[name] == "addition"
            for name in fit.trials_columns
            if name in self.values
        )
        return fit.family.has_trials and not sets_trials

    def observations(self, fits: Fits) -> pd.DataFrame:
        """Each fit's rows, with the response in ``.observed``, for as many trials as the grid has."""
        tables = {}
        for key, fit in fits.items():
            observed = fit.observed()
            if fit.categories:
                observed = _as_numbers(fit, observed)
            if (trials := fit.trials()) is not None:
                counts = (
                    np.ones(1)
                    if self.is_per_trial(fit)
                    else np.unique(np.asarray(fit.trials(data_grid(fit, self.values))))
                )
                observed = observed / np.where(trials > 0, trials, np.nan) * (counts[0] if len(counts) == 1 else trials)
            table = fit.data.assign(**{".observed": observed})
            if "censored" in (rows := fit.outcome.response.training_rows):
                table[".censored"] = rows["censored"] > 0
            for name in self.values:  # a level that the plot leaves out takes its rows with it
                if not is_continuous(_owner(fits, name), name):
                    shown = {label_of(level): level for level in self.values[name]}  # 308 may be spelt "308"
                    labels = table[name].astype(object).map(label_of)
                    table = table.assign(**{name: labels.map(shown)})[labels.isin(shown)]
            tables[key] = table
        return _join(tables)


@dataclass(frozen=True)
class Prediction:
    method: str
    dpar: str | None
    nlpar: str | None
    re_formula: str | None
    ndraws: int | None
    seed: int | None

    def __post_init__(self) -> None:
        one_of("method", self.method, ["epred", "linpred", "predict"])
        if self.method == "predict" and (self.dpar or self.nlpar):
            raise BrmslikeError('method="predict" simulates the response, so it takes no dpar or nlpar.')

    def of_new_responses(self) -> Prediction:
        return replace(self, method="predict")

    def gives_categories(self, fit: Fit) -> bool:
        is_by_category = (
            self.method == "epred" or fit.family.is_vector or (self.method == "linpred" and fit.family.by_category)
        )
        return bool(fit.categories and is_by_category) and not (self.dpar or self.nlpar)

    def is_of_response(self, fit: Fit) -> bool:
        is_linked = fit.family.link != "identity" or fit.family.log_scale or fit.family.has_trials
        return not (self.method == "linpred" and is_linked) and not (
            self.dpar or self.nlpar or self.gives_categories(fit)
        )

    def axis_name(self, fit: Fit) -> str:
        if self.is_of_response(fit):
            return fit.response_name
        return (
            self.dpar
            or self.nlpar
            or ("Probability" if self.gives_categories(fit) and self.method != "linpred" else "Linear predictor")
        )

    def draws(self, fits: Fits, effect: Effect, most: int | None = None) -> pd.DataFrame:
        """Tidy draws on the effect's grid, in ``.value``."""
        tables = {}
        for key, fit in fits.items():
            grid = data_grid(fit, effect.values)
            sets_group = any(fit.predictors.get(name) == "group" for name in effect.values)
            options: dict[str, Any] = {
                "ndraws": self.ndraws if most is None else min(most, fit.ndraws),
                "seed": self.seed,
                "re_formula": None if sets_group and self.re_formula == "NA" else self.re_formula,
                "incl_autocor": sets_group,
            }
            prediction = fit.predicting(grid, allow_new_levels=True, **options)
            if self.method == "predict":
                quantity = prediction.simulated()
            else:
                quantity = getattr(prediction, self.method)(dpar=self.dpar, nlpar=self.nlpar)
            values = quantity.array()
            if self.method != "linpred" and not (self.dpar or self.nlpar) and effect.is_per_trial(fit):
                values = (values.T / np.asarray(fit.trials(grid))[:, None]).T
            if self.method == "predict" and fit.family.has_categories:
                values = _as_numbers(fit, values)
            table = from_array(values, grid[list(effect.values)], ".value", quantity.categories)
            tables[key] = with_ordered_categories(table, fit)
        return _join(tables)


def _as_numbers(fit: Fit, codes: np.ndarray) -> np.ndarray:
    values = fit.decoded(codes.ravel())
    if fit.family.kind == "nominal" or not isinstance(values, np.ndarray):
        raise BrmslikeError('categories that are not numbers have no mean or interval. Use method="epred".')
    return values.reshape(codes.shape).astype(float)


def choose_effects(fits: Fits, effects: Names) -> list[tuple[str, ...]]:
    """The effects asked for; by default the models' own, each with a numeric predictor first if it has one."""
    if effects is None:
        found = {frozenset(names): names for fit in fits.values() for names in fit.effects}
        chosen = [sorted(names, key=lambda n: not is_continuous(_owner(fits, n), n)) for names in found.values()]
    else:
        known = {name for fit in fits.values() for name in fit.predictors}
        chosen = [
            [effect] if effect in known else [name.strip().strip("`") for name in str(effect).split(":")]
            for effect in as_list(effects)
        ]
    if not chosen:
        raise BrmslikeError("there is no effect to show: the model has no predictors. Use plot_densities.")
    for names in chosen:
        if len(names) > 2 or len(set(names)) < len(names):
            raise BrmslikeError(
                f"an effect has one predictor or two different ones, not {listing(names)}. "
                "Give the values of any others in conditions=."
            )
    return [tuple(names) for names in chosen]


def lay_out(
    fits: Fits,
    names: tuple[str, ...],
    conditions: Mapping[str, Any],
    panels: bool,
    categories: bool,
    resolution: int,
    xlim: tuple[float, float] | None,
) -> Effect:
    """Choose the values of each column that the plot sets, and the columns that get colours and panels."""
    if not isinstance(conditions, Mapping):
        raise BrmslikeError("conditions is a dict from predictors to values, such as {'z': [-1, 0, 1]}.")
    owners = {name: _owner(fits, name) for name in (*names, *conditions)}
    x, second = names[0], names[1] if len(names) == 2 else None
    continuous = is_continuous(owners[x], x)
    values = {x: np.linspace(*xlim, resolution).tolist() if continuous and xlim else span(owners[x], x, resolution)}
    if second is not None:
        values[second] = _representative(owners[second], second)
    for name, given in conditions.items():
        # Holding x still is meant for the other effects of the same call, not for x's own.
        if name != x or len(as_list(given)) > 1:
            values[name] = list(dict.fromkeys(as_list(given)))
            _refuse_unknown_groups(owners[name], name, values[name])

    split = [second] if second is not None and (panels or categories) else []
    split += [name for name in values if name not in names and len(values[name]) > 1]
    count = len(fits) * prod(len(values[name]) for name in split)
    split += [] if None in fits else [".model"]
    if len(split) > 2:
        raise BrmslikeError(f"panels can differ in two ways at most, and these differ by {listing(split)}.")
    plain = second is None or (panels and is_continuous(owners[second], second))
    color = ".category" if categories else None if plain else second
    col, row = [*split, None, None][:2]
    return Effect(x, continuous, values, color, col, row, count, frozenset(conditions))


def _owner(fits: Fits, name: str) -> Fit:
    """The first fit that has this predictor."""
    for fit in fits.values():
        if name in fit.predictors:
            return fit
    known = dict.fromkeys(each for fit in fits.values() for each in fit.predictors)
    raise BrmslikeError(f"the model has no predictor {name!r}.{suggestion(name, known)}")


def _refuse_unknown_groups(fit: Fit, name: str, values: list[Any]) -> None:
    """A grouping that is left unset is a new group, but a level that is named must be one of the fit's."""
    if fit.predictors[name] == "group":
        known = list(map(label_of, fit.levels(name)))
        if unknown := [label_of(value) for value in values if not pd.isna(value) and label_of(value) not in known]:
            raise BrmslikeError(
                f"{name} has levels that the fit never saw: {listing(unknown)}. It knows {listing(known)}."
            )


def _representative(fit: Fit, name: str) -> list[Any]:
    if not is_continuous(fit, name):
        return span(fit, name, 0)
    column = fit.data[name].astype(float)
    if column.nunique() <= 3:
        return sorted(column.unique())
    values = [column.mean() + steps * column.std() for steps in (-1, 0, 1)]
    return np.unique(np.maximum(np.round(values), 1)).tolist() if name in fit.trials_columns else values


def _join(tables: Mapping[Any, pd.DataFrame]) -> pd.DataFrame:
    table = pd.concat(tables.values(), ignore_index=True)
    if None not in tables:
        table[".model"] = repeated(tables, [len(each) for each in tables.values()])
    return table
