"""LOO's diagnostics, moment matching and predictions against closed forms; vcov, icc and hypotheses by group."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from brmslike import BrmslikeError, BrmslikeWarning, fit, prior
from brmslike.results.criteria import pointwise_loo

QUIET = {"seed": 1, "progress": False}
JEFFREYS = prior("inv_gamma(0.0001, 0.0001)", class_="sigma")


def left_out(table, columns):
    """Each row's predictive distribution given the others, under flat coefficients and a flat log sigma."""
    x, y = np.column_stack([np.ones(len(table)), table[columns]]), table.y.to_numpy()
    hat = x @ np.linalg.pinv(x)
    residuals, free, df = y - hat @ y, 1 - np.diag(hat), len(y) - x.shape[1] - 1
    variances = (residuals @ residuals - residuals**2 / free) / df
    return stats.t(df, y - residuals / free, np.sqrt(variances / free))


@pytest.fixture(scope="module")
def plain(lines):
    return fit("y ~ 0 + Intercept + x + z", lines, prior=JEFFREYS, **QUIET)


def test_moment_matching_finds_the_exact_score_of_an_outlier(lines):
    table = lines[:30].copy()
    table.loc[3, ["x", "y"]] = 9.0, -2.0
    model = fit("y ~ 0 + Intercept + x + z", table, prior=JEFFREYS, **QUIET)
    exact = left_out(table, ["x", "z"]).logpdf(table.y)[3]
    with pytest.warns(BrmslikeWarning, match="moment_match"):
        before = model.loo()
    assert before.pointwise.elpd[3] - exact > 2
    assert list(before.pareto_k_table.Count) == [29, 0, 1]
    assert np.isnan(before.mcse)
    assert "(very bad)" in repr(before)
    after = model.loo(moment_match=True)
    assert after.pareto_k.max() < 0.7
    assert abs(after.pointwise.elpd[3] - exact) < 4 * after.pointwise.mcse[3] < 0.6
    assert "All Pareto k estimates are good" in repr(after)
    pd.testing.assert_frame_equal(after.pointwise.drop(3), before.pointwise.drop(3))


def test_the_monte_carlo_error_is_the_spread_over_repeats():
    log_lik = stats.norm.logpdf(1.5, np.random.default_rng(0).normal(0, 0.3, (500, 1000)))
    elpd, _, _, mcse, _ = pointwise_loo(log_lik, None).T
    assert elpd.std() == pytest.approx(mcse.mean(), rel=0.1)


def test_predictions_are_those_without_the_row(plain, lines):
    exact = left_out(lines, ["x", "z"])
    np.testing.assert_allclose(plain.loo_predict(seed=1)["mean"], exact.mean(), atol=0.06)
    np.testing.assert_allclose(plain.loo_predict("var", seed=1)["var"], exact.var(), rtol=0.15)
    ends = plain.loo_predict("quantile", [0.1, 0.9], seed=1)
    np.testing.assert_allclose(ends[["q10", "q90"]].T, exact.interval(0.8), atol=0.1)
    expected = 1 - np.var(lines.y - exact.mean()) / np.var(lines.y)
    assert np.median(plain.loo_R2(summary=False)) == pytest.approx(expected, abs=0.01)
    with pytest.raises(BrmslikeError, match="probs must lie"):
        plain.loo_predict("quantile", 95)


def test_vcov_is_that_of_the_conjugate_posterior(plain, lines):
    x = np.column_stack([np.ones(80), lines.x, lines.z])
    expected = np.linalg.inv(x.T @ x) * np.linalg.lstsq(x, lines.y)[1] / (80 - 3 - 2)
    sds = np.sqrt(np.diag(expected))
    assert list(plain.vcov()) == ["Intercept", "x", "z"]
    np.testing.assert_allclose((plain.vcov() - expected) / np.outer(sds, sds), 0, atol=0.08)
    np.testing.assert_allclose(plain.vcov(correlation=True), expected / np.outer(sds, sds), atol=0.05)


def from_priors(formula, table, family="gaussian"):
    return fit(formula, table, family, prior=prior("normal(0, 0.3)"), sample_prior="only", iter=100, **QUIET)


def test_icc_averages_the_variance_of_slopes_over_rows(lines):
    model = from_priors("y ~ x + (1 + x | g) + (1 | f)", lines)
    d, x = model.draws(), lines.x.to_numpy()[:, None]
    a, b, r = (d[name].to_numpy() for name in ("sd_g__Intercept", "sd_g__x", "cor_g__Intercept__x"))
    by_g = (a**2 + 2 * r * a * b * x + (b * x) ** 2).mean(axis=0)
    total = by_g + d.sd_f__Intercept**2 + d.sigma**2
    np.testing.assert_allclose(model.icc(summary=False)["g"], by_g / total)
    assert model.icc().Estimate["(all groups)"] == pytest.approx((1 - d.sigma**2 / total).mean())


def test_icc_on_the_scale_of_the_link(lines):
    model = from_priors("I(y > 3) ~ x + (1 | g)", lines, "bernoulli")
    variance = model.draws().sd_g__Intercept ** 2
    np.testing.assert_allclose(model.icc(summary=False)["g"], variance / (variance + stats.logistic.var()))
    model = from_priors("count ~ x + (1 | g)", lines, "negbinomial")
    d, mean = model.draws(), model.posterior_epred().mean(axis=1)
    variance = d.sd_g__Intercept**2
    expected = variance / (variance + np.log(1 + 1 / mean + 1 / d["shape"]))
    np.testing.assert_allclose(model.icc(summary=False)["g"], expected)
    with pytest.raises(BrmslikeError, match="not supported for the family weibull"):
        from_priors("t ~ x + (1 | g)", lines, "weibull").icc()
    with pytest.raises(BrmslikeError, match="needs group-level terms"):
        from_priors("y ~ x", lines).icc()


def test_hypotheses_for_each_level(lines):
    model = from_priors("y ~ x + z + (1 + x | g)", lines)
    d = model.draws()
    found = model.hypothesis(["x > z", "Intercept = 0"], scope="coef", group="g")
    assert list(found.Group) == [f"g{i}" for i in range(8)] * 2
    assert found["Post.Prob"][2] == np.mean(d.b_x + d["r_g[g2,x]"] > d.b_z)
    assert model.hypothesis("x > 0", scope="ranef", group="g").Estimate[5] == pytest.approx(d["r_g[g5,x]"].mean())
    spreads = model.hypothesis("x < Intercept", class_="sd", group="g")
    assert spreads["Post.Prob"][0] == np.mean(d.sd_g__x < d.sd_g__Intercept)
    for options in ({"scope": "coef"}, {"scope": "coef", "group": "h"}, {"group": "g"}):
        with pytest.raises(BrmslikeError, match="group="):
            model.hypothesis("x > 0", **options)
