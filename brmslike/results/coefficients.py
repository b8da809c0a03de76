"""Tables of population-level and group-level coefficients."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from brmslike.errors import BrmslikeError
from brmslike.results.draws import as_matrix, names_of
from brmslike.results.estimates import estimates
from brmslike.specification.specification import Specification
from brmslike.terms.group import GroupEffects
from brmslike.terms.plan import Arrays, Section


def _population(spec: Specification, draws: Arrays) -> dict[str, np.ndarray]:
    variables = [variable for variable in spec.variables if variable.section == Section.COEFFICIENTS]
    names = [name.partition("_")[2] for name in names_of(variables)]
    return dict(zip(names, as_matrix(variables, draws).T, strict=True)) if variables else {}


def fixef(spec: Specification, draws: Arrays, prob: float, robust: bool) -> pd.DataFrame:
    found = _population(spec, draws)
    return estimates(np.column_stack(list(found.values())) if found else np.empty((2, 0)), list(found), prob, robust)


def _group_terms(spec: Specification) -> list[GroupEffects]:
    if not (terms := [term for term in spec.terms if isinstance(term, GroupEffects)]):
        raise BrmslikeError("the model has no group-level terms.")
    return terms


def _by_group(spec: Specification, draws: Arrays) -> Iterator[tuple[str, list[str], dict[str, np.ndarray]]]:
    """Each grouping's name, its levels, and the draws x levels of each varying coefficient."""
    terms = _group_terms(spec)
    for name, grouping in {term.name: term.grouping for term in terms}.items():
        effects = {
            member.predictor.named(column.name): draws[member.effects_key][:, k]
            for term in terms
            if term.name == name
            for member in term.members
            for k, column in enumerate(member.columns)
        }
        yield name, grouping.labels(spec.scope), effects


def _table(group: str, levels: list[str], effects: dict[str, np.ndarray], prob: float, robust: bool) -> pd.DataFrame:
    tables = {(group, coef): estimates(values, pd.Index(levels), prob, robust) for coef, values in effects.items()}
    return pd.concat(tables, names=["group", "coef", "level"])


def ranef(spec: Specification, draws: Arrays, prob: float, robust: bool) -> pd.DataFrame:
    return pd.concat([_table(*found, prob, robust) for found in _by_group(spec, draws)])


def coef(spec: Specification, draws: Arrays, prob: float, robust: bool) -> pd.DataFrame:
    population, tables = _population(spec, draws), []
    for group, levels, effects in _by_group(spec, draws):
        sums = {
            name: np.broadcast_to(values[:, None], (len(values), len(levels))) for name, values in population.items()
        }
        for name, values in effects.items():
            thresholds = [key for key in population if key.startswith(f"{name}[")]  # which a group's intercept lowers
            sums |= {key: sums[key] - values for key in thresholds} or {name: sums.get(name, 0.0) + values}
        tables.append(_table(group, levels, sums, prob, robust))
    return pd.concat(tables)


def var_corr(spec: Specification, draws: Arrays, prob: float, robust: bool) -> pd.DataFrame:
    _group_terms(spec)
    variables = [variable for variable in spec.variables if variable.section == Section.GROUPS]
    rows = [(variable.group, label) for variable in variables for label in variable.labels]
    sigmas = [f"{outcome.prefix}sigma" for outcome in spec.outcomes if outcome.response.has_sigma]
    residual = [
        variable for variable in spec.variables if variable.key in sigmas or variable.section == Section.RESIDUAL
    ]
    variables += residual
    rows += [("residual", label) for variable in residual for label in variable.labels or variable.names]
    return estimates(
        as_matrix(variables, draws), pd.MultiIndex.from_tuples(rows, names=["group", "parameter"]), prob, robust
    )
