import numpy as np
import pytest

from brmslike import BrmslikeError, fit, negative, positive, prior


def summary(formula, rows, priors):
    return fit(formula, rows, prior=priors, iter=40, seed=1).prior_summary().set_index(["class", "coef"])


def test_pitfall_class_b_leaves_out_the_intercept(lines):
    found = summary("y ~ x", lines, prior("normal(0, 1)")).prior
    assert found["b", "x"] == "normal(0, 1)"
    assert found["Intercept", ""].startswith("student_t(3, ")


def test_pitfall_class_b_covers_a_real_intercept(lines):
    assert summary("y ~ 0 + Intercept + x", lines, prior("normal(0, 1)")).prior["b", "Intercept"] == "normal(0, 1)"


@pytest.mark.parametrize("sample_prior", ["no", "only"])
def test_pitfall_intercepts_prior_is_on_centred_columns(lines, sample_prior):
    rows = lines.assign(x=lines.x - lines.x.mean() + 3.25)
    priors = [prior("normal(0, 0.001)", "Intercept"), prior("normal(10, 0.001)")]
    draws = fit("y ~ x", rows, prior=priors, sample_prior=sample_prior, seed=1).draws()
    assert draws.b_Intercept.mean() == pytest.approx(-32.5, abs=0.01)


def test_pitfall_prior_that_matches_nothing_lists_what_it_could(lines):
    with pytest.raises(BrmslikeError, match=r"(?s)coef='xx'\) matches no parameter.*coef='x'.*coef='z'.*'sigma'"):
        fit("y ~ x + z", lines, prior=prior("normal(0, 1)", coef="xx"))


@pytest.mark.parametrize("order", [1, -1])
def test_coef_beats_term_which_beats_class(lines, order):
    priors = [prior("normal(0, 1)"), prior("normal(0, 2)", term="x : f"), prior("normal(0, 3)", coef="fc:x")]
    found = summary("y ~ f * x", lines, priors[::order]).loc["b"]
    assert found.prior[["x", "fb:x", "fc:x"]].tolist() == ["normal(0, 1)", "normal(0, 2)", "normal(0, 3)"]
    assert found.source[["", "x", "fb:x", "fc:x"]].tolist() == ["user", "(vectorized)", "user", "user"]


@pytest.mark.parametrize("where", [{"coef": "IxE2"}, {"coef": "I(x^2)"}, {"coef": "I(x ^ 2)"}, {"term": "I(x^2)"}])
def test_either_spelling_addresses_a_coefficient(lines, where):
    found = summary("y ~ x + I(x^2)", lines, prior("normal(0, 1)", **where)).loc["b"]
    assert found.prior[["x", "IxE2"]].tolist() == ["(flat)", "normal(0, 1)"]


def test_term_needs_no_coding_helper(lines):
    found = summary('y ~ indicator(f, reference = "b") + x', lines, prior("normal(0, 1)", term="f")).loc["b"]
    assert found.prior[["fa", "fc", "x"]].tolist() == ["normal(0, 1)", "normal(0, 1)", "(flat)"]


def test_exact_spelling_tells_levels_apart(lines):
    rows = lines.assign(f=lines.f.map({"a": "a", "b": "t 1", "c": "t1"}))
    found = summary("y ~ f", rows, prior("normal(0, 1)", coef="ft 1")).loc["b"]
    assert found.prior.tolist() == ["(flat)", "normal(0, 1)", "(flat)"]


def test_pitfall_bounds_on_one_coefficient(lines):
    priors = [positive("normal(0, 1)", coef="x"), negative("normal(0, 1)", coef="z")]
    found = summary("y ~ x + z + t", lines, priors).loc["b"].loc[["x", "z", "t"], ["lb", "ub"]]
    np.testing.assert_array_equal(found, [[0, np.nan], [np.nan, 0], [np.nan, np.nan]])


@pytest.mark.parametrize(
    ("text", "bounds"), [("exponential(1)", [0, np.nan]), ("uniform(-1, 2)", [-1, 2]), ("beta(2, 2)", [0, 1])]
)
def test_pitfall_support_sets_the_bounds(lines, text, bounds):
    np.testing.assert_array_equal(summary("y ~ x", lines, prior(text)).loc[("b", "x"), ["lb", "ub"]].tolist(), bounds)


@pytest.mark.parametrize(
    ("priors", "message"),
    [
        ([prior("normal(0, 1)"), prior("normal(0, 2)")], "two priors are for the same parameter"),
        (prior("normal(0, 1)", "sd"), "matches no parameter"),
        (prior("normal(0, 1)", coef="Intercept"), "class_='Intercept'"),
        (prior("normal(0, 1)", term="q"), "or term= one of 'x'"),
        (prior("lkj(2)"), "is not supported. That parameter takes"),
        (prior("horseshoe(1)", coef="x"), "for a whole class"),
        (prior("horseshoe(1)", lb=0), "cannot have bounds"),
        (prior("exponential(1)", ub=-1), "no values within its bounds"),
        (prior("constant(-1)", "sigma"), "no values within its bounds"),
        ("normal(0, 1)", "prior= takes prior"),
    ],
)
def test_priors_that_cannot_hold_are_refused(lines, priors, message):
    with pytest.raises(BrmslikeError, match=message):
        fit("y ~ x", lines, prior=priors)


@pytest.mark.parametrize(("helper", "bound"), [(positive, "lb"), (negative, "ub")])
def test_a_helper_refuses_the_bound_that_it_sets(helper, bound):
    with pytest.raises(BrmslikeError, match=f"sets {bound} to 0"):
        helper("normal(0, 1)", **{bound: 1})
