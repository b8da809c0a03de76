"""The expected values are emmeans's, from make_emmeans.R."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from brmslike import BrmslikeError, fit, prior
from brmslike.tidy import compare_levels, marginal_means

TABLE = pd.read_csv(Path(__file__).with_name("emmeans_table.csv"))
EMMEANS = json.loads(Path(__file__).with_name("emmeans.json").read_text())


@pytest.fixture(scope="module")
def linear():
    flat = [prior("flat", "Intercept"), prior("flat", "sigma")]
    return fit("y ~ arm * site + factor(stage) + smoker + log(age)", TABLE, prior=flat, iter=20_000, seed=1)


@pytest.fixture(scope="module")
def multilevel():
    formula, slopes = "k | trials(k + 1) ~ arm + (1 | stage)", prior("normal(0, 1)")
    return fit(formula, TABLE, "binomial", slopes, sample_prior="only", iter=200, seed=1)


def assert_agrees(draws, by, case):
    """With a flat prior on sigma, a mean is Student-t about lm's, with one degree of freedom fewer than lm has."""
    values = draws.groupby(by or np.zeros(len(draws)), observed=True)[".epred"]
    mean, se, (df,) = np.array(EMMEANS[case]["mean"]), np.array(EMMEANS[case]["se"]), EMMEANS["df"]
    np.testing.assert_allclose((values.mean() - mean) / se, 0, atol=4 / np.sqrt(40_000))
    np.testing.assert_allclose(values.std(), se * np.sqrt(df / (df - 3)), rtol=4 / np.sqrt(2 * 40_000))


def test_means_agree_with_emmeans_on_an_unbalanced_table(linear):
    assert_agrees(marginal_means(linear, "arm"), ["arm"], "arm")
    assert_agrees(marginal_means(linear, "arm", by="site"), ["site", "arm"], "arm_by_site")
    assert_agrees(marginal_means(linear), [], "overall")
    assert_agrees(marginal_means(linear, "age", at={"age": [30, 60], "stage": [1, 2]}), ["age"], "age")


def test_contrasts_agree_with_emmeans(linear):
    contrasts = compare_levels(marginal_means(linear, "arm", by="site"), "arm", reference="control")
    assert_agrees(contrasts, ["site", "arm"], "contrasts")


@pytest.mark.parametrize("method", ["epred", "linpred"])
def test_both_scales_agree_with_emmeans_under_a_link_and_an_offset(method):
    names = ["Intercept", "armhigh", "armlow", "sitesouth"]
    known = [prior(f"normal({b}, 1e-9)", coef=name) for name, b in zip(names, EMMEANS["coefficients"], strict=True)]
    formula = "k ~ 0 + Intercept + arm + site + offset(log(years))"
    model = fit(formula, TABLE, "poisson", known, sample_prior="only", iter=20, seed=1)
    means = marginal_means(model, "arm", method=method).groupby("arm")[f".{method}"].mean()
    np.testing.assert_allclose(means, EMMEANS[method]["mean"], rtol=1e-6)


def test_group_effects_are_left_out_unless_asked_for(multilevel):
    b = multilevel.draws()
    control = marginal_means(multilevel, at={"arm": "control"}, method="linpred")
    np.testing.assert_allclose(control[".linpred"], b.b_Intercept)
    over_groups = marginal_means(multilevel, at={"arm": "control"}, method="linpred", re_formula=None)
    np.testing.assert_allclose(over_groups[".linpred"], b.b_Intercept + b.filter(like="r_stage").mean(axis=1))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"variable": "amr"}, "Did you mean 'arm'"),
        ({"variable": "stage"}, "re_formula=None"),
        ({"at": ["arm"]}, "at is a dict"),
        ({"at": {"arm": []}}, "no values"),
        ({"at": {"k": range(200_000)}}, "600,000 cells"),
        ({"method": "predict"}, "not supported"),
    ],
)
def test_mistakes_are_named(multilevel, arguments, message):
    with pytest.raises(BrmslikeError, match=message):
        marginal_means(multilevel, **arguments)
