"""Responses that are only partly known: censored ones, and those of a design that is yet to be run."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from brmslike import BrmslikeError, conditional_effects, fit, get_prior, load, pp_check, prior

rng = np.random.default_rng(3)
TIMES = rng.exponential(10, 600)
CENSORED = pd.DataFrame({"y": np.minimum(TIMES, 8), "c": TIMES > 8, "x": rng.normal(size=600)})


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def known(formula, table, family, intercept, *priors):
    """A fit whose parameters are all but known."""
    priors = [prior(f"normal({intercept}, 0.03)", "Intercept"), *priors]
    return fit(formula, table, family, priors, sample_prior="only", iter=400, seed=1)


@pytest.mark.parametrize(("mean", "is_true"), [(10, True), (20, False)])
def test_a_check_of_censored_times_condemns_only_a_wrong_model(mean, is_true):
    figure = pp_check(known("y | cens(c) ~ 1", CENSORED, "exponential", np.log(mean)), "stat", stat="median", seed=1)
    (axes,), text = figure.axes, figure.legends[0].get_texts()[0].get_text()
    observed, edges = axes.lines[0].get_xdata()[0], [bar.get_x() for bar in axes.patches]
    assert (min(edges) < observed < max(edges)) == is_true
    assert "censored" in text


@pytest.mark.parametrize(
    "type", ["dens_overlay", "ecdf_overlay", "km_overlay", "hist", "intervals", "scatter_avg", "error_scatter_avg"]
)
def test_every_check_says_how_it_shows_censored_rows(type):
    figure = pp_check(known("y | cens(c) ~ 1", CENSORED, "exponential", np.log(10)), type)
    assert any("ensor" in text.get_text() for text in figure.legends[0].get_texts())


def test_limits_are_marked_among_the_points():
    model = known("y | cens(c) ~ x", CENSORED, "exponential", np.log(10), prior("normal(0, 0.1)"))
    figure = conditional_effects(model, points=True)
    assert [text.get_text() for text in figure.legends[0].get_texts()] == ["Censoring limit"]


def test_residuals_do_not_take_limits_for_values():
    residuals = known("y | cens(c) ~ 1", CENSORED, "exponential", np.log(10)).residuals(
        method="posterior_epred", seed=1
    )
    assert residuals.Estimate[CENSORED.c].mean() == pytest.approx(8, abs=0.3)  # the exponential has no memory
    np.testing.assert_allclose(residuals.Estimate[~CENSORED.c], CENSORED.y[~CENSORED.c] - 10, atol=0.1)


def test_r_squared_is_that_of_the_uncensored_response():
    y = CENSORED.x + np.random.default_rng(4).normal(size=600)
    table = CENSORED.assign(y=y.clip(-0.5, 0.5), c=np.sign(y) * (y.abs() > 0.5))
    model = known("y | cens(c) ~ x", table, "gaussian", 0, prior("constant(1)"), prior("constant(1)", "sigma"))
    assert model.bayes_R2().Estimate.item() == pytest.approx(0.5, abs=0.04)
    assert model.bayes_R2().equals(model.bayes_R2())


def test_a_check_counts_rows_by_their_weights():
    table = {"y": [0, 1], "n": [90, 10]}
    (axes,) = pp_check(known("y | weights(n) ~ 1", table, "bernoulli", np.log(1 / 9)), seed=1).axes
    assert [bar.get_height() for bar in axes.patches] == [90, 10]
    np.testing.assert_allclose(axes.lines[0].get_ydata(), [90, 10], atol=1)


@pytest.mark.parametrize("family", ["gamma", "weibull", "lognormal", "exponential"])
def test_an_interval_from_the_end_of_the_range_is_left_censoring(family):
    table = pd.DataFrame({"y": [0, 15, 4, 9, 0], "upper": 15, "c": ["i", "l", "n", "r", "right"]})
    shape = [prior("gamma(20, 10)", "shape")] if family in ("gamma", "weibull") else []
    log_lik = known("y | cens(c, upper) ~ 1", table, family, 2, *shape).log_lik()
    np.testing.assert_allclose(log_lik[:, 0], log_lik[:, 1])
    assert np.isfinite(log_lik).all() and (log_lik[:, 4] == 0).all()


def test_abbreviations_of_censoring_and_limits_that_leave_nothing():
    table = pd.DataFrame({"y": [1.0, 2, 3, 4], "upper": 9, "c": ["r", "no", "lef", "int"]})
    log_lik = known("y | cens(c, upper) ~ 1", table, "exponential", 1).log_lik().mean(axis=0)
    truth = stats.expon(scale=np.e)
    np.testing.assert_allclose(
        np.exp(log_lik), [truth.sf(1), truth.pdf(2), truth.cdf(3), truth.sf(4) - truth.sf(9)], rtol=0.02
    )
    for code, words in (("left", "leaves no values"), ("none", "above 0")):
        with pytest.raises(BrmslikeError, match=words):
            get_prior("y | cens(c) ~ 1", {"y": [0, 1], "c": [code, "right"]}, "gamma")


@pytest.mark.parametrize(
    ("formula", "family", "empty"),
    [
        ("y ~ x + (1 | g)", "gaussian", np.nan),
        ("log(y) ~ x", "student", None),
        ("y | trials(n) ~ x", "binomial", pd.NA),
        ("y | cens(c) ~ x", "exponential", np.nan),
        ("y ~ x", "cumulative", pd.Categorical([None] * 6, ["low", "mid", "high"], ordered=True)),
    ],
)
def test_a_planned_design_gives_prior_predictions(formula, family, empty, tmp_path):
    table = pd.DataFrame({"x": range(6), "g": list("aabbcc"), "n": 5, "c": np.nan}, index=list("uvwxyz")).assign(
        y=empty
    )
    model = fit(formula, table, family, prior("normal(0, 0.1)"), sample_prior="only", iter=200, seed=1)
    assert model.posterior_predict().shape == (400, 6)
    assert "student_t(3, 0, 2.5)" in set(model.prior_summary().prior)
    assert pp_check(model).axes[0].has_data() and conditional_effects(model).axes[0].has_data()
    assert "observed_data" not in model.idata
    model.save(tmp_path / "fit")
    np.testing.assert_allclose(load(tmp_path / "fit").posterior_linpred(), model.posterior_linpred())
    for needs_the_response in (model.log_lik, model.observed, lambda: model.update(sample_prior="no")):
        with pytest.raises(BrmslikeError, match="response"):
            needs_the_response()
