"""Fits whose rows depend on each other, through the methods that do not need an oracle for the density."""

import pickle
from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy import special

import brmslike as bl
from tests.terms.test_autocorrelation import MODELS, SIZE, VISITS, from_priors

pytestmark = pytest.mark.filterwarnings("ignore::brmslike.BrmslikeWarning")
CASES = {name: MODELS[name] for name in ("ma with se", "unstr", "fcor", "lag")} | {"lags": ("y ~ x + arma(time, id)",)}


@pytest.fixture(scope="module", params=CASES)
def model(request):
    drawn = from_priors(*CASES[request.param], draws=200)
    return bl.Fit(drawn.specification, replace(drawn.settings, sample_prior="no"), drawn.samples)


def test_tables_and_criteria_keep_the_order_of_the_rows(model):
    expected, log_lik = model.posterior_epred(), model.log_lik()
    np.testing.assert_allclose(model.fitted().Estimate, expected.mean(axis=0))
    np.testing.assert_allclose(model.epred_draws()[".epred"], expected.T.ravel())
    np.testing.assert_allclose(model.predicted_draws(seed=1)[".prediction"], model.posterior_predict(seed=1).T.ravel())
    np.testing.assert_allclose(model.residuals(method="posterior_epred").Estimate, VISITS.y - expected.mean(axis=0))
    np.testing.assert_allclose(model.loo().pointwise.lppd, special.logsumexp(log_lik, axis=0, b=1 / len(log_lik)))
    assert model.loo().pointwise.index.equals(VISITS.index)
    explained, rest = expected.var(axis=1), (VISITS.y.to_numpy() - expected).var(axis=1)
    np.testing.assert_allclose(model.bayes_R2(summary=False), explained / (explained + rest))
    (in_arviz,) = model.to_arviz()["log_likelihood"].values()
    np.testing.assert_allclose(in_arviz.to_numpy().reshape(-1, SIZE), log_lik)
    assert len(pd.concat(model.summary().tables.values())) == len(model.main_variables)
    assert "Formula" in str(model.model)


def test_slopes_are_the_regressions_but_for_what_spreads_to_the_neighbours(model):
    d = model.draws()
    np.testing.assert_allclose(bl.average_slopes(model, "x")[".slope"], d.b_x / (1 - d.get("lagsar", 0)), rtol=1e-4)


def test_plots_show_the_regression(model):
    x, y = bl.conditional_effects(model, "x", resolution=SIZE).axes[0].lines[0].get_data()
    d = model.draws()
    np.testing.assert_allclose(y, np.median(d[["b_Intercept"]].to_numpy() + np.outer(d.b_x, x), axis=0))
    assert bl.pp_check(model, ndraws=5).axes[0].has_data()
    plt.close("all")


def test_a_loaded_fit_gives_the_same_numbers(model, tmp_path):
    model.save(tmp_path / "fit")
    for other in (bl.load(tmp_path / "fit"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_allclose(other.log_lik(VISITS), model.log_lik())
        np.testing.assert_allclose(other.posterior_predict(seed=1), model.posterior_predict(seed=1))


def test_folds_may_not_split_what_belongs_together(model):
    with pytest.raises(bl.BrmslikeError, match="as kfold and reloo do, is not supported"):
        model.kfold(folds=np.arange(SIZE) % 2)


@pytest.mark.slow
def test_kfold_by_whole_series_is_that_of_refits_by_hand():
    priors = [bl.prior("normal(0, 0.5)", kind) for kind in ("ar", "Intercept")] + [bl.prior("gamma(9, 9)", "sigma")]
    model = bl.fit("y ~ ar(time, id)", VISITS, prior=priors, seed=1, progress=False)
    is_held = (VISITS.id == "a").to_numpy()
    log_lik = model.update(data=VISITS[~is_held]).log_lik(VISITS[is_held])
    found = model.kfold(folds=is_held).pointwise.elpd[is_held]
    np.testing.assert_allclose(found, special.logsumexp(log_lik, axis=0, b=1 / len(log_lik)), atol=0.1)
