"""me(), mi() and fit_multiple, beyond the cases that are held against brms."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import brmslike as bl
from brmslike import bf

pytestmark = pytest.mark.filterwarnings("ignore::brmslike.BrmslikeWarning")

SHORT = {"iter": 1000, "chains": 2, "seed": 1}
IMPUTING = bf("y ~ mi(x) + I(mi(x)^2 * z)") + bf("x | mi() ~ z")


@pytest.fixture(scope="module")
def gaps(lines):
    return lines.assign(x=lines.x.mask(lines.index % 10 == 3), se=0.3)


@pytest.fixture(scope="module")
def imputed(gaps):
    return bl.fit(IMPUTING, gaps, **SHORT)


def test_the_imputed_values_enter_the_predictor(imputed, gaps):
    draws = imputed.draws()
    x = np.column_stack([draws.get(f"Ymi_x[{i + 1}]", np.full(len(draws), x)) for i, x in enumerate(gaps.x)])
    intercept, slope, curve = (draws[[name]].to_numpy() for name in ("b_y_Intercept", "bsp_y_mix", "bsp_y_ImixE2MUz"))
    assert imputed.nobs == len(gaps)
    np.testing.assert_allclose(imputed.posterior_epred(resp="y"), intercept + slope * x + curve * x**2 * gaps.z.values)


def test_a_missing_value_has_no_likelihood_and_no_residual(imputed, gaps):
    with pytest.raises(bl.BrmslikeError, match="no likelihood"):
        imputed.loo()
    assert np.isfinite(imputed.loo(resp="y").elpd)
    assert np.isfinite(imputed.log_lik(gaps.dropna())).all()
    assert imputed.residuals(resp="x").Estimate.isna().tolist() == gaps.x.isna().tolist()
    with pytest.raises(bl.BrmslikeError, match="'x' has no value"):
        imputed.posterior_epred(gaps, resp="y")


def test_a_missing_response_is_drawn_from_its_predictive_distribution(gaps):
    fit = bl.fit("x | mi() ~ z", gaps, **SHORT)
    complete = bl.fit("x ~ z", gaps.dropna(), seed=1)
    assert stats.ks_2samp(fit.draws()["Ymi[4]"], complete.posterior_predict(gaps.iloc[[3]], seed=1)[:, 0]).pvalue > 1e-3


def test_true_values_follow_the_closed_form_when_the_rest_is_fixed(lines):
    fixed = [("0", "b"), ("3", "meanme"), ("0.8", "sdme")]
    priors = [bl.prior(f"constant({value})", kind) for value, kind in fixed]
    fit = bl.fit("y ~ me(x, 0.6)", lines, prior=priors, seed=1)
    true = fit.draws().filter(like="Xme_").to_numpy()
    standardised = (true - (0.64 * lines.x.values + 0.36 * 3)) / 0.48
    assert np.abs(standardised.mean(axis=0)).max() < 0.1
    assert standardised.std() == pytest.approx(1, abs=0.02)


def test_new_rows_are_drawn_around_their_measurements(lines):
    fit = bl.fit("y ~ me(x, se)", lines.assign(se=0.3), **SHORT)
    draws, found = fit.draws(), fit.posterior_epred({"x": [2.0, 2.0], "se": [0.0, 0.5]}, seed=1)
    true = (found - draws[["b_Intercept"]].to_numpy()) / draws[["bsp_mexse"]].to_numpy()
    np.testing.assert_allclose(true[:, 0], 2)
    assert stats.kstest(true[:, 1], stats.norm(2, 0.5).cdf).pvalue > 1e-3
    slopes = bl.average_slopes(fit, "x")[".slope"]
    np.testing.assert_allclose(slopes, draws.bsp_mexse, rtol=1e-4)


def test_a_precise_measurement_gives_the_plain_regression(lines):
    fit = bl.fit("y ~ me(x, 0.001)", lines, seed=1)
    assert not fit.trouble
    np.testing.assert_allclose(fit.fixef().Estimate, bl.fit("y ~ x", lines, seed=1).fixef().Estimate, atol=0.04)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ me(z, -se)", "measurement error is negative"),
        ("y ~ me(z, 0)", "measurement error is 0"),
        ("y ~ me(z, se, gr = g)", "one measurement and one error"),
        ("y | mi(-se) ~ z", "measurement error is negative"),
        ("y ~ mi(x)", "needs a model of its own"),
        ("y | mi() ~ mi(y)", "cannot predict itself"),
        ("y | mi() + cens(0) ~ z", "beside cens"),
        (bf("y ~ x") + bf("x | mi() ~ z"), "'x' has no value"),
        (bf("y ~ mi(log(x))") + bf("x | mi() ~ z"), "Transform outside"),
        (bf("y ~ mi(x, idx = g)") + bf("x | mi() ~ z"), r"mi\(idx = \) is not supported"),
    ],
)
def test_wrong_use_is_named(formula, message, gaps):
    with pytest.raises(bl.BrmslikeError, match=message):
        bl.fit(formula, gaps, **SHORT)


@pytest.fixture(scope="module")
def tables(lines):
    return [lines.assign(count=lines["count"] * times) for times in (1, 2, 4)]


def test_pooled_draws_are_those_of_each_table_and_rhat_is_judged_within_each(tables, tmp_path):
    fit = bl.fit_multiple("count ~ z", iter(tables), "poisson", **SHORT)
    assert (fit.nchains, fit.ndraws, fit.trouble) == (6, 3000, "")
    assert fit.convergence.Rhat.max() < 1.02
    intercepts = fit.draws().b_Intercept.to_numpy().reshape(3, -1).mean(axis=1)
    np.testing.assert_allclose(np.diff(intercepts), np.log(2), atol=0.02)
    with ThreadPoolExecutor(2) as executor:
        again = bl.fit_multiple("count ~ z", tables, "poisson", executor=executor, **SHORT)
    fit.save(tmp_path / "fit")
    for other in (again, bl.load(tmp_path / "fit")):
        pd.testing.assert_frame_equal(other.draws(), fit.draws())
    with pytest.warns(bl.BrmslikeWarning, match="only the first"):
        fit.loo()
    for method in (fit.update, fit.kfold):
        with pytest.raises(bl.BrmslikeError, match="several imputed tables"):
            method()


def test_pooled_predictions_are_right_where_the_tables_differ_in_their_means(lines):
    tables = [lines, lines.assign(x=lines.x + 1)]
    found = bl.fit_multiple("y ~ x", tables, seed=1).posterior_epred({"x": [0.0]}).reshape(2, -1).mean(axis=1)
    np.testing.assert_allclose(found, [np.polyfit(table.x, table.y, 1)[1] for table in tables], atol=0.04)


def test_tables_that_make_other_models_are_named(lines):
    with pytest.raises(bl.BrmslikeError, match=r"in table 2.*b_fc"):
        bl.fit_multiple("y ~ f", [lines, lines[lines.f != "c"]])
    with pytest.raises(bl.BrmslikeError, match="a list of tables"):
        bl.fit_multiple("y ~ f", lines)
