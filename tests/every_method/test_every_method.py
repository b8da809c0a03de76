"""Every row of `models.py` through every method of a fit. Draws from tight priors stand in for a posterior."""

import pickle
from dataclasses import replace
from functools import cache

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy import special

import brmslike as bl
from tests.every_method.models import MODELS

TIGHT = {
    "b": "normal(0, 0.15)",
    "Intercept": "normal(0, 0.5)",
    **dict.fromkeys(["sd", "sds", "sdgp"], "normal(0, 0.15)"),
    **dict.fromkeys(["sigma", "beta"], "gamma(30, 40)"),
    **dict.fromkeys(["shape", "phi", "nu"], "gamma(40, 5)"),
    **dict.fromkeys(["zi", "hu"], "beta(8, 20)"),
}

pytestmark = [
    pytest.mark.parametrize("name", MODELS),
    pytest.mark.filterwarnings("ignore::brmslike.BrmslikeWarning"),
]


class Columns:
    """A table's columns as arrays, of the shape that broadcasts to draws x rows."""

    def __init__(self, table, shape):
        self._table, self._shape = table, shape

    def __getitem__(self, name):
        return self._table[name].to_numpy().reshape(self._shape)

    __getattr__ = __getitem__


@cache
def fitted(name):
    row = MODELS[name]
    classes = bl.get_prior(row.formula, row.table, row.family, **row.options).query("coef == '' and group == ''")
    priors = [
        bl.prior(TIGHT[kind], kind, dpar=dpar, nlpar=nlpar)
        for kind, dpar, nlpar in classes[["class", "dpar", "nlpar"]].to_numpy()
        if kind in TIGHT and kind not in [own.class_ for own in row.priors]
    ]
    return bl.fit(
        row.formula, row.table, row.family, priors + row.priors, sample_prior="only", iter=400, seed=1, **row.options
    )


def new_rows(name):
    return MODELS[name].table.iloc[[17, 2, 9, 2]].assign(x=[2.5, 3.1, 4.4, 3.7])


def as_posterior(model):
    return bl.Fit(model.specification, replace(model.settings, sample_prior="no"), model.samples)


def by_hand(name, table):
    """The linear predictor and the response's distribution."""
    row, model = MODELS[name], fitted(name)
    draws, columns = Columns(model.draws(), (-1, 1)), Columns(table, (-1,))
    eta = row.predictor(draws, columns) if row.predictor else model.posterior_linpred(table)
    return eta, row.distribution(eta, draws, columns)


def refused(name, what, call):
    if what in MODELS[name].refuses:
        with pytest.raises(bl.BrmslikeError, match="not (defined|supported)"):
            call()
    return what in MODELS[name].refuses


def as_numbers(expected):
    """Of categories, the expected code."""
    return expected @ np.arange(1, expected.shape[-1] + 1) if expected.ndim == 3 else expected


def test_predictions_follow_from_the_draws(name):
    new = new_rows(name)
    model = fitted(name)
    for given, table in ((None, MODELS[name].table), (new, new)):
        eta, distribution = by_hand(name, table)
        np.testing.assert_allclose(model.posterior_linpred(given), eta, rtol=1e-8, atol=1e-10)
        np.testing.assert_allclose(model.posterior_epred(given), distribution.mean(), rtol=1e-7, atol=1e-10)
        log_lik = distribution.log_likelihood(model.observed(given))
        np.testing.assert_allclose(model.log_lik(given), log_lik, rtol=1e-6, atol=1e-9)
    np.testing.assert_allclose(
        model.posterior_epred(MODELS[name].table.iloc[[9, 2]], ndraws=8), model.posterior_epred()[::100, [9, 2]]
    )


def test_the_predictive_mean_approaches_the_expected_value(name):
    model = fitted(name)
    errors = model.posterior_predict(seed=1) - as_numbers(model.posterior_epred())
    assert (np.abs(errors.mean(axis=0)) < 4.5 * errors.std(axis=0) / np.sqrt(len(errors))).all()
    assert abs(errors.mean()) < 4.5 * errors.mean(axis=1).std() / np.sqrt(len(errors))


def test_tables_hold_the_same_numbers_as_arrays(name):
    new = new_rows(name)
    model = fitted(name)
    expected = model.posterior_epred(new)
    np.testing.assert_allclose(model.fitted(new).Estimate, expected.mean(axis=0).ravel())
    np.testing.assert_allclose(bl.point_interval(model.epred_draws(new))[".epred"], expected.mean(axis=0).ravel())
    np.testing.assert_allclose(
        model.linpred_draws(new)[".linpred"], model.posterior_linpred(new).swapaxes(0, 1).ravel()
    )
    drawn, labelled = model.posterior_predict(new, seed=1), model.predicted_draws(new, seed=1)[".prediction"]
    if isinstance(labelled.dtype, pd.CategoricalDtype):
        assert set(labelled) == set(MODELS[name].table[model.response_name])
        labelled = labelled.cat.codes + (1 if model.categories else 0)
    np.testing.assert_array_equal(labelled, drawn.T.ravel())
    first = (drawn == 1).mean(axis=0) if model.categories else drawn.mean(axis=0)
    np.testing.assert_allclose(model.predict(new, seed=1).iloc[:, 0], first)
    if not refused(name, "residuals", model.residuals):
        is_exact = (new.c == 0) | ("cens" not in name)
        residuals = model.residuals(new, method="posterior_epred").Estimate
        np.testing.assert_allclose(residuals[is_exact], (model.observed(new) - expected.mean(axis=0))[is_exact])


def test_averages_are_those_of_the_rows(name):
    new = new_rows(name)
    model = fitted(name)

    def average(x):
        return by_hand(name, new.assign(x=x))[1].mean().mean(axis=1).T.ravel()

    np.testing.assert_allclose(bl.average_predictions(model, {"x": 3}, newdata=new)[".epred"], average(3), atol=1e-7)
    change = bl.average_comparisons(model, "x", [3, 4], newdata=new)[".epred"]
    np.testing.assert_allclose(change, average(4) - average(3), atol=1e-7)
    slopes = bl.average_slopes(model, "x", newdata=new)[".slope"]
    np.testing.assert_allclose(slopes, (average(new.x + 1e-4) - average(new.x - 1e-4)) / 2e-4, rtol=1e-4, atol=1e-5)


def test_criteria_follow_from_the_log_likelihood(name):
    model = as_posterior(fitted(name))
    log_lik = model.log_lik()
    lppd = special.logsumexp(log_lik, axis=0, b=1 / len(log_lik))
    assert model.waic().elpd == pytest.approx(lppd.sum() - log_lik.var(axis=0, ddof=1).sum())
    loo = model.loo().pointwise
    plain = -special.logsumexp(-log_lik, axis=0, b=1 / len(log_lik))  # importance sampling with no smoothing
    np.testing.assert_allclose(loo.elpd[loo.pareto_k < 0.3], plain[loo.pareto_k < 0.3], atol=0.1)
    np.testing.assert_allclose(loo.lppd, lppd)
    if not refused(name, "r_squared", model.bayes_R2) and "cens" not in name:
        fit = as_numbers(model.posterior_epred())
        explained, rest = fit.var(axis=1), (model.observed() - fit).var(axis=1)
        np.testing.assert_allclose(model.bayes_R2(summary=False), explained / (explained + rest), atol=1e-9)
    assert np.isfinite(model.prior_sensitivity()[["prior", "likelihood"]].to_numpy(float)).all()


def test_summaries_and_idata_hold_every_draw(name):
    model = fitted(name)
    draws = model.draws().iloc[:, :-3]
    printed = pd.concat(model.summary().tables.values())
    assert sorted(printed.Estimate) == pytest.approx(sorted(draws[model.main_variables].mean()))
    in_arviz = np.hstack([array.to_numpy().reshape(len(draws), -1) for array in model.idata["posterior"].values()])
    np.testing.assert_allclose(np.sort(in_arviz, axis=1), np.sort(draws, axis=1))
    first = model.main_variables[0]
    assert model.hypothesis(f"`{first}` > 0")["Post.Prob"].item() == (draws[first] > 0).mean()


def test_plots_show_the_predictions(name):
    model = fitted(name)
    axes = bl.conditional_effects(model, "x", resolution=3, points=not model.categories).axes[0]
    x, y = axes.lines[0].get_data()
    grid = bl.data_grid(model, x=x)
    expected = model.posterior_epred(grid, re_formula="NA")
    if (trials := model.trials(grid)) is not None:
        expected = expected / trials
    np.testing.assert_allclose(y, np.median(expected.reshape(len(expected), 3, -1)[..., 0], axis=0))
    assert bl.pp_check(model, ndraws=5).axes[0].has_data()
    plt.close("all")


def test_a_loaded_or_updated_fit_gives_the_same_numbers(name, tmp_path):
    new = new_rows(name)
    model = fitted(name)
    model.save(tmp_path / "fit")
    for other in (bl.load(tmp_path / "fit"), pickle.loads(pickle.dumps(model)), bl.load(tmp_path / "fit").update()):
        pd.testing.assert_frame_equal(other.draws(), model.draws())
        pd.testing.assert_frame_equal(other.prior_summary(), model.prior_summary())
        np.testing.assert_allclose(other.log_lik(new), model.log_lik(new))
        np.testing.assert_allclose(other.posterior_predict(seed=1), model.posterior_predict(seed=1))
