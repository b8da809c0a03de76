"""Defaults and bounds that were checked against brms 2.23's source and its default_prior()."""

import numpy as np
import pandas as pd
import pytest

from brmslike import BrmslikeError, bf, fit, get_prior, prior


@pytest.mark.parametrize(
    ("bounds", "lb"), [({}, 1), ({"lb": 0}, 0), ({"lb": 0.5}, 0.5), ({"lb": 2}, 2), ({"ub": 9}, 1)]
)
def test_nu_is_above_1_unless_the_user_says_otherwise(bounds, lb, lines):
    model = fit("y ~ 1", lines, "student", prior("exponential(1)", "nu", **bounds), sample_prior="only", seed=1)
    assert model.prior_summary().set_index("class").lb["nu"] == lb
    assert model.draws().nu.min() == pytest.approx(lb, abs=0.01)


def test_nu_can_be_held_below_1(lines):
    assert set(fit("y ~ 1", lines, "student", prior("constant(0.5)", "nu"), sample_prior="only").draws().nu) == {0.5}


@pytest.mark.parametrize(
    ("formula", "priors", "factor"),
    [
        (bf("y ~ x + z", sigma=100), [], 100),
        (bf("y ~ x + z"), [prior("constant(100)", "sigma")], 100),
        (bf("y | se(t, sigma = TRUE) ~ x + z", sigma=100), [], 100),
        (bf("y | se(t) ~ x + z"), [], 1),
        (bf("y ~ x + z", "sigma ~ 1"), [], 1),
    ],
)
def test_the_horseshoes_global_scale_is_in_units_of_a_single_sigma(formula, priors, factor, lines):
    model = fit(formula, lines, prior=[prior("horseshoe()"), *priors], sample_prior="only", seed=1)
    assert model.draws().hs_global.median() == pytest.approx(factor, rel=0.1)  # the median of a half-Cauchy


@pytest.mark.parametrize("link", ["log", "identity"])
@pytest.mark.parametrize(("values", "follows"), [([True, False], False), (["yes", "no"], False), ([1, 0], True)])
def test_defaults_follow_only_a_numeric_response(values, follows, link):
    table = pd.DataFrame({"y": [values[i] for i in (0, 1, 1, 1)], "t": np.e**-1})
    found = get_prior("y ~ offset(log(t))", table, "bernoulli", link=link).prior.iloc[0]
    assert found == f"student_t(3, {({'log': -1.3, 'identity': 1}[link]) if follows else 0}, 2.5)"


def test_a_special_term_may_keep_its_own_prior_beside_a_horseshoe_but_a_plain_one_may_not(lines):
    def with_own(coef):
        priors = [prior("horseshoe()"), prior("normal(0, 1)", coef=coef)]
        return fit("y ~ x + z + mo(count)", lines, prior=priors, sample_prior="only", iter=20, seed=1)

    assert with_own("mocount").draws().filter(like="sdb").columns.tolist() == ["sdb_x", "sdb_z"]
    with pytest.raises(BrmslikeError, match="for whole classes"):
        with_own("x")
