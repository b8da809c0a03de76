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


def offsets_by_group(spec: Specification, draws: Arrays) -> Iterator[tuple[str, list[str], dict[str, np.ndarray]]]:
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
    return pd.concat([_table(*found, prob, robust) for found in offsets_by_group(spec, draws)])


def coef(spec: Specification, draws: Arrays, prob: float, robust: bool) -> pd.DataFrame:
    return pd.concat([_table(*found, prob, robust) for found in totals_by_group(spec, draws)])


def totals_by_group(spec: Specification, draws: Arrays) -> Iterator[tuple[str, list[str], dict[str, np.ndarray]]]:
    """As `offsets_by_group`, with the population-level coefficients added."""
    population = _population(spec, draws)
    ordinal = [one.predictor for one in spec.populations.values() if one.predictor.thresholds]
    # A group's intercept lowers its thresholds. brms reports them with the sign that they have in the family's formula.
    signs = {
        predictor.named(f"Intercept[{k + 1}]"): -1 if predictor.family.name in ("acat", "cratio") else 1
        for predictor in ordinal
        for k in range(predictor.thresholds)
    }
    intercepts = {predictor.named("Intercept") for predictor in ordinal}
    for group, levels, effects in offsets_by_group(spec, draws):
        sums = {
            name: np.broadcast_to(values[:, None], (len(values), len(levels))) for name, values in population.items()
        }
        _split_by_threshold(sums, effects)
        for name, values in effects.items():
            change = -values if name.partition("[")[0] in intercepts else values
            for key in [key for key in sums if key.startswith(f"{name}[")] or [name]:
                sums[key] = sums.get(key, 0.0) + change
        yield group, levels, {key: signs.get(key, 1) * x for key, x in sums.items()}


def _split_by_threshold(sums: dict[str, np.ndarray], effects: dict[str, np.ndarray]) -> None:
    """Where x[1], x[2], ... vary around one coefficient of x, each gets a copy in its place."""
    stems = {name: name.partition("[")[0] for name in effects if "[" in name}
    sums |= {name: sums[stem] if stem in sums else sums.get(name, np.zeros(1)) for name, stem in stems.items()}
    for stem in stems.values():
        sums.pop(stem, None)


def var_corr(spec: Specification, draws: Arrays, prob: float, robust: bool) -> pd.DataFrame:
    _group_terms(spec)
    variables = [one for one in spec.variables if one.section == Section.GROUPS and list(one.labels) != ["df"]]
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
