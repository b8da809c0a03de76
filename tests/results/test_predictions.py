import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

from brmslike import BrmslikeError, bf, fit, prior
from brmslike.results import prediction

NORMAL = prior("normal(0, 0.3)")


@pytest.fixture(scope="module")
def model(lines):
    return fit("y ~ x + f", lines.set_axis(range(100, 180)), seed=1)


def from_priors(formula, table, family="gaussian", priors=(), **options):
    """Prior draws need no compiler, and go through the same predicting code."""
    return fit(formula, table, family, list(priors), sample_prior="only", iter=100, seed=1, **options)


def test_expected_values_and_log_likelihood_follow_the_draws(model, lines):
    draws = model.draws()
    mu = draws[["b_Intercept", "b_x", "b_fb", "b_fc"]].to_numpy() @ np.array(
        [np.ones(80), lines.x, lines.f == "b", lines.f == "c"]
    )
    np.testing.assert_allclose(model.posterior_epred(), mu)
    np.testing.assert_allclose(model.log_lik(), stats.norm.logpdf(lines.y, mu, draws[["sigma"]]))
    np.testing.assert_allclose(model.log_lik(lines.iloc[[5]]), model.log_lik()[:, [5]])
    standardised = (model.posterior_predict(seed=1) - mu) / draws[["sigma"]].to_numpy()
    assert stats.kstest(standardised.ravel(), stats.norm.cdf).pvalue > 1e-4


def test_chunks_change_nothing(model, monkeypatch):
    whole, r_squared = model.fitted(), model.bayes_R2(summary=False)
    monkeypatch.setattr(prediction, "_CHUNK", 1)
    pd.testing.assert_frame_equal(model.fitted(), whole)
    np.testing.assert_allclose(model.bayes_R2(summary=False), r_squared)


def test_summaries_are_indexed_like_the_table(model, lines):
    epred, fitted = model.posterior_epred(), model.fitted(prob=0.5)
    assert fitted.index.tolist() == list(range(100, 180))
    expected = np.column_stack(
        [epred.mean(axis=0), epred.std(axis=0, ddof=1), *np.quantile(epred, [0.25, 0.75], axis=0)]
    )
    np.testing.assert_allclose(fitted[["Estimate", "Est.Error", "Q25", "Q75"]], expected)
    np.testing.assert_allclose(model.residuals(method="posterior_epred").Estimate, lines.y - epred.mean(axis=0))
    np.testing.assert_allclose(model.residuals(seed=1).Estimate, lines.y.to_numpy() - model.predict(seed=1).Estimate)


def test_tidy_draws_say_which_row_and_draw_they_are(model):
    new = pd.DataFrame({"x": [1.0, 2.0], "f": ["c", "a"], "note": ["p", "q"]})
    tidy = model.epred_draws(new, ndraws=7)
    assert tidy.columns.tolist() == ["x", "f", "note", ".row", ".draw", ".epred"]
    np.testing.assert_allclose(tidy[".epred"], model.posterior_epred(new)[tidy[".draw"] - 1, tidy[".row"] - 1])
    assert (tidy.note == np.array(["p", "q"])[tidy[".row"] - 1]).all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"newdata": {"x": [1.0]}}, "no column 'f'"),
        ({"newdata": {"x": [1.0, None], "f": ["a", "b"]}}, "'x' has no value in row 1"),
        ({"newdata": {"x": [1.0], "f": ["q"]}}, "f has levels that the fit never saw: 'q'"),
        ({"ndraws": 5000}, "has 4,000 draws"),
        ({"nsamples": 5}, "'nsamples' is not supported"),
        ({"dpar": "nu"}, "no dpar 'nu'"),
    ],
)
def test_bad_requests_are_named(model, arguments, message):
    with pytest.raises(BrmslikeError, match=message):
        model.posterior_epred(**arguments)


def test_doubling_an_exposure_doubles_the_mean(lines):
    model = from_priors("count ~ z + offset(log(t))", lines, "poisson", [NORMAL])
    np.testing.assert_allclose(model.posterior_epred(lines.assign(t=2 * lines.t)), 2 * model.posterior_epred())


def test_a_models_own_parameters(lines):
    model = from_priors(
        bf("y ~ x", "sigma + nu ~ z"),
        lines,
        "student",
        [NORMAL, *(prior("normal(0, 1)", dpar=p) for p in ("sigma", "nu"))],
    )
    draws = model.draws()
    eta = draws[["b_nu_Intercept"]].to_numpy() + np.outer(draws["b_nu_z"], lines.z)
    np.testing.assert_allclose(model.posterior_linpred(dpar="nu"), eta)
    np.testing.assert_allclose(model.posterior_epred(dpar="nu"), 1 + np.exp(eta))  # the link keeps nu above 1


def test_the_second_level_of_a_text_response_is_the_success(lines):
    table = lines.assign(answer=np.where(lines.z > 0, "yes", "no"))
    model = from_priors("answer ~ x", table, "bernoulli", [NORMAL, prior("normal(0, 1)", "Intercept")])
    chance = model.posterior_epred()
    np.testing.assert_allclose(np.exp(model.log_lik()), np.where(table.answer == "yes", chance, 1 - chance))
    np.testing.assert_allclose(chance, special.expit(model.posterior_linpred()))


def test_reported_thresholds_give_the_sampled_probabilities(lines):
    table = lines.assign(rating=np.resize([1, 2, 3, 4], 80), x=lines.x + 50)
    own = [prior("normal(1, 1)", "Intercept", coef="1"), prior("normal(-1, 1)", "Intercept", coef="3")]
    model = from_priors("rating ~ x", table, "cumulative", [NORMAL, *own])
    thresholds, slope = model.draws("b_Intercept").iloc[:, :3].to_numpy(), model.draws()["b_x"].to_numpy()
    assert (np.diff(thresholds) > 0).all()  # although the priors pull the other way
    below = special.expit(thresholds[:, None, :] - np.outer(slope, table.x)[..., None])
    np.testing.assert_allclose(model.posterior_epred().cumsum(axis=-1)[..., :3], below, atol=1e-10)
    assert model.predict().columns.tolist() == [f"P(Y = {k})" for k in range(1, 5)]
    assert model.fitted().index.names == [None, ".category"]


def test_truncated_counts_include_both_bounds():
    table = pd.DataFrame({"k": [2, 3, 4, 5, 6]})
    model = from_priors("k | trunc(lb = 2, ub = 6) ~ 1", table, "poisson", [prior("normal(1, 1)", "Intercept")])
    np.testing.assert_allclose(np.exp(model.log_lik()).sum(axis=1), 1)
    assert set(np.unique(model.posterior_predict(seed=1))) == {2, 3, 4, 5, 6}


def test_a_weight_of_two_gives_the_density_twice(lines):
    table, priors = (
        lines.assign(w=2, y=lines.y.abs()),
        [prior("normal(1, 1)", "Intercept"), prior("exponential(1)", "sigma")],
    )
    model = from_priors("y | weights(w) + trunc(lb = 0) ~ 1", table, priors=priors)
    mu, sigma = model.draws()[["b_Intercept"]].to_numpy(), model.draws()[["sigma"]].to_numpy()
    np.testing.assert_allclose(
        model.log_lik(), 2 * stats.truncnorm.logpdf(table.y.to_numpy(), -mu / sigma, np.inf, mu, sigma)
    )
