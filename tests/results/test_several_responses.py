"""Methods of a fit with several responses, beyond the cases that are held against brms."""

import numpy as np
import pytest
from scipy import stats

import brmslike as bl
from brmslike import bf

pytestmark = pytest.mark.filterwarnings("ignore::brmslike.BrmslikeWarning")


@pytest.fixture(scope="module")
def both(lines):
    return bl.fit("mvbind(y, grouped) ~ x", lines, iter=600, chains=2, seed=1)


def test_the_log_likelihood_is_bivariate_normal_and_predictions_correlate(both, lines):
    draw, means = both.draws().iloc[0], both.posterior_epred()
    sds, cor = draw[["sigma_y", "sigma_grouped"]].to_numpy(), draw["rescor__y__grouped"]
    known = stats.multivariate_normal(cov=np.outer(sds, sds) * [[1, cor], [cor, 1]])
    np.testing.assert_allclose(both.log_lik()[0], known.logpdf(lines[["y", "grouped"]] - means[0]))
    errors = (both.posterior_predict(seed=1) - means).reshape(-1, 2)
    assert np.corrcoef(errors.T)[0, 1] == pytest.approx(both.draws()["rescor__y__grouped"].mean(), abs=0.02)


def test_one_response_is_chosen_by_name(both):
    np.testing.assert_allclose(both.posterior_epred(resp="grouped"), both.posterior_epred()[..., 1])
    slopes = bl.average_slopes(both, "x", resp="grouped")[".slope"]
    np.testing.assert_allclose(slopes, both.draws().b_grouped_x, rtol=1e-5)
    assert list(both.model) == ["y", "grouped"]
    with pytest.raises(bl.BrmslikeError, match="Did you mean 'grouped'"):
        both.fitted(resp="groupd")


@pytest.mark.slow
def test_refitting_without_each_row_agrees_with_loo(both):
    assert both.kfold(folds=np.arange(both.nobs)).elpd == pytest.approx(both.loo().elpd, abs=1)
    assert np.isfinite(both.bayes_R2().Estimate).all()


def test_a_prior_needs_its_response(lines):
    with pytest.raises(bl.BrmslikeError, match="resp"):
        bl.fit(bf("y ~ x") + bf("grouped ~ x"), lines, prior=bl.prior("normal(0, 1)"))
