"""Intraclass correlations on the link's scale (Nakagawa, Johnson and Schielzeth 2017).

A grouping's variance is that of its effects on a row, averaged over the rows, which covers varying slopes. The residual
variance is that of the latent variable for categories, and the log-normal approximation for counts.
"""

import math
from itertools import combinations

import numpy as np
import pandas as pd

from brmslike.errors import BrmslikeError
from brmslike.results.posterior import Posterior
from brmslike.terms.group import GroupEffects

_LATENT_VARIANCES = {"logit": math.pi**2 / 3, "probit": 1.0, "probit_approx": 1.0, "cloglog": math.pi**2 / 6}


def intraclass_correlations(fit: Posterior, values: pd.DataFrame) -> pd.DataFrame:
    """Draws x groupings. `values` are the fit's draws by name."""
    outcome = fit.outcome
    residual = _residual_variance(fit)
    if outcome.expressions:
        raise BrmslikeError("icc is not supported for a non-linear formula.")
    variances: dict[str, np.ndarray] = {}
    for term in fit.specification.terms:
        if not isinstance(term, GroupEffects):
            continue
        if members := [one for one in term.members if one.predictor is outcome.parameters.means[0]]:
            if not term.is_plain or term.strata:
                raise members[0].term.node.error("icc is not supported for this kind of group-level term.")
            names = [one.predictor.named(column.name) for one in members for column in one.columns]
            matrix = np.hstack([one.training_matrices[0] for one in members])
            variances[term.name] = variances.get(term.name, 0.0) + _mean_variance(values, term.name, names, matrix)
    if not variances:
        raise BrmslikeError("icc needs group-level terms in the formula of the mean.")
    total = sum(variances.values())
    if len(variances) > 1:
        variances["(all groups)"] = np.asarray(total)
    return pd.DataFrame({name: variance / (total + residual) for name, variance in variances.items()})


def _mean_variance(values: pd.DataFrame, group: str, names: list[str], matrix: np.ndarray) -> np.ndarray:
    moments, sds = matrix.T @ matrix / len(matrix), values[[f"sd_{group}__{name}" for name in names]].to_numpy()
    variance = sds**2 @ np.diag(moments)
    for i, j in combinations(range(len(names)), 2):
        if (name := f"cor_{group}__{names[i]}__{names[j]}") in values:
            variance += 2 * moments[i, j] * sds[:, i] * sds[:, j] * values[name].to_numpy()
    return variance


def _residual_variance(fit: Posterior) -> np.ndarray | float:
    outcome, prediction = fit.outcome, fit.predicting()
    name, link = "" if outcome.family.is_custom else outcome.family.name, outcome.family.link
    if refused := outcome.response.additions.keys() & {"se", "trunc", "rate"}:
        raise BrmslikeError(f"icc is not supported beside {min(refused)}().")
    if fit.specification.plan.dependences.get(outcome.resp):
        raise BrmslikeError("icc is not supported beside autocorrelation terms.")

    def mean_of(dpar: str, power: float = 1.0) -> np.ndarray:
        totals = sum((values**power).sum(axis=1) for _, values in prediction.epred(dpar).chunks())
        return np.asarray(totals) / outcome.scope.size

    match name, link:
        case "gaussian" | "lognormal", "identity":
            return mean_of("sigma", 2)
        case "student", "identity" if "nu" not in outcome.parameters.links:
            with np.errstate(divide="ignore"):  # it is infinite up to nu = 2
                return mean_of("sigma", 2) * mean_of("nu") / np.maximum(mean_of("nu") - 2, 0)
        case "bernoulli" | "binomial", _ if link in _LATENT_VARIANCES:
            return _LATENT_VARIANCES[link]
        case "cumulative", _ if link in _LATENT_VARIANCES:
            return _LATENT_VARIANCES[link] * mean_of("disc", -2)
        case "poisson", "log":
            return np.log1p(1 / mean_of("mu"))
        case "negbinomial", "log":
            return np.log1p(1 / mean_of("mu") + mean_of("shape", -1))
        case "gamma", "log":
            return np.log1p(mean_of("shape", -1))
    raise BrmslikeError(f"icc is not supported for the family {outcome.family} with the link {link}.")
