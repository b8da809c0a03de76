"""Averages, grids and plots where a model has jumps, trials, several groupings or categories."""

import numpy as np
import pandas as pd
import pytest
from scipy import special

from brmslike import (
    BrmslikeError,
    average_comparisons,
    average_predictions,
    average_slopes,
    bf,
    compare_levels,
    conditional_effects,
    fit,
    point_interval,
    pp_check,
    prior,
)

rng = np.random.default_rng(5)
TABLE = pd.DataFrame(
    {
        "k": np.resize(np.arange(10), 60),
        "x": rng.normal(size=60),
        "y": rng.normal(size=60),
        "a": np.repeat(list("pqr"), 20),
        "b": np.resize(list("stuv"), 60),
        "hit": rng.integers(0, 6, 60),
        "miss": rng.integers(1, 6, 60),
    }
).assign(n=lambda table: table.hit + table.miss)


def priors_of(formula, family="gaussian", table=TABLE, priors=None):
    return fit(formula, table, family, priors or prior("normal(0, 0.3)"), sample_prior="only", iter=200, seed=1)


@pytest.mark.parametrize(
    "jump", ["I(k >= 5)", "I(k > 0)", "I(k == 9)", "I(k == 3)", "floor(k / 2)", "cut(k, c(-1, 4, 9))"]
)
def test_a_slope_leaves_out_jumps(jump):
    model = priors_of(f"y ~ k + {jump}")
    np.testing.assert_allclose(average_slopes(model, "k")[".slope"], model.draws().b_k, atol=1e-7)


def test_a_slope_leaves_out_a_jump_at_an_estimated_place():
    model = priors_of(
        bf("y ~ s * k + step(k - c)", "s + c ~ 1", nl=True),
        priors=[prior("normal(0, 1)", nlpar="s"), prior("normal(5, 1e-5)", nlpar="c")],
    )
    np.testing.assert_allclose(average_slopes(model, "k")[".slope"], model.draws().b_s_Intercept, atol=1e-7)


def test_a_predictor_that_is_also_a_grouping_has_a_slope():
    model = priors_of("y ~ k + (1 | k)")
    for newdata in (None, {"k": [2, 3]}):
        np.testing.assert_allclose(average_slopes(model, "k", newdata=newdata)[".slope"], model.draws().b_k, atol=1e-6)
    assert pp_check(model, newdata={"k": [2, 3, 4], "y": [0.1, 0.5, 2]}).axes[0].has_data()


def test_a_new_group_has_the_same_effects_throughout_an_average():
    model, new = priors_of("y ~ x + (1 | a)"), {"x": [0, 1], "a": ["new", None]}
    found = average_comparisons(model, "x", [0, 1], newdata=new, allow_new_levels=True)
    np.testing.assert_allclose(found[".epred"], model.draws().b_x)
    two = average_predictions(model, {"a": ["N1", "N2"]}, allow_new_levels=True, sample_new_levels="gaussian")
    assert (compare_levels(two, "a")[".epred"] != 0).all()


@pytest.mark.parametrize(
    ("formula", "effect", "options"),
    [
        ("y ~ x + (1 | a)", "x", {"re_formula": None}),
        ("y ~ x + (1 | a) + (1 | b)", "x", {"conditions": {"a": "p"}}),
        ("y ~ x + (1 | a/b)", "a", {}),
    ],
)
def test_a_grouping_that_a_plot_leaves_unset_is_a_new_group(formula, effect, options):
    def height(**chosen):
        return np.ptp(conditional_effects(model, effect, seed=1, **chosen).axes[0].get_ylim())

    tight = [prior("normal(0, 0.01)", kind) for kind in ("b", "Intercept")] + [prior("constant(1)", "sd")]
    model = priors_of(formula, priors=tight)
    assert height(**options) > (5 if "b" in formula else 3.5)


def test_a_missing_group_is_a_new_one_and_a_mistyped_one_is_named():
    model = priors_of("y ~ x + (1 | a/b)")
    rows = pd.DataFrame({"x": 0, "a": ["p", "p", "q", None], "b": [None, np.nan, None, "s"]})
    found = model.posterior_epred(rows, allow_new_levels=True, seed=1)
    assert (found[:, 0] == found[:, 1]).all() and (found[:, 0] != found[:, 2]).any()
    with pytest.raises(BrmslikeError, match="never saw: 'pp'"):
        conditional_effects(model, "x", conditions={"a": "pp"})


@pytest.mark.parametrize("trials", ["n", "hit + miss", "10"])
def test_successes_are_plotted_as_proportions(trials):
    model = priors_of(f"hit | trials({trials}) ~ x", "binomial")
    (axes,) = conditional_effects(model, "x", points=True).axes
    x, y = axes.lines[0].get_data()
    draws = model.draws()
    np.testing.assert_allclose(y[0], special.expit(draws.b_Intercept + draws.b_x * x[0]).median())
    np.testing.assert_allclose(axes.collections[-1].get_offsets()[:, 1], TABLE.hit / TABLE.eval(trials))
    assert axes.get_ylabel() == "hit per trial"


def test_trials_that_are_also_a_predictor_are_not_held_at_one():
    model = priors_of("hit | trials(n) ~ x + n", "binomial")
    x, y = conditional_effects(model, "x").axes[0].lines[0].get_data()
    draws = model.draws()
    expected = special.expit(draws.b_Intercept + draws.b_x * x[0] + draws.b_n * np.ceil(TABLE.n.mean()))
    np.testing.assert_allclose(y[0], expected.median())


def test_a_binomial_average_states_its_unit():
    model = priors_of("hit | trials(n) ~ a", "binomial")
    assert set(point_interval(average_comparisons(model, "a"), by="a")[".unit"]) == {"successes in a row's trials"}
    assert set(point_interval(average_predictions(model, dpar="mu"))[".unit"]) == {"probability"}


def test_the_line_of_a_skewed_effect_is_inside_its_band():
    table = pd.DataFrame({"x": range(6), "y": [3, 900, 20, 4000, 1, 150]})
    model = priors_of("y ~ x", "lognormal", table)
    (axes,) = conditional_effects(model).axes
    x, y = axes.lines[0].get_data()
    np.testing.assert_allclose(y[0], np.median(model.posterior_epred({"x": x[:1]})))


@pytest.mark.parametrize(
    ("levels", "family"),
    [
        ([1, 2, 4, 5], "cumulative"),
        (["low", "mid", "high"], "sratio"),
        ([0, 10, 20], "categorical"),
        (["no", "yes"], "bernoulli"),
    ],
)
def test_predicted_draws_have_the_categories_own_labels(levels, family):
    table = TABLE.assign(y=pd.Categorical(np.resize(levels, 60), levels, ordered=True))
    model = fit("y ~ 1", table, family, sample_prior="only", iter=200, seed=1)
    codes = model.posterior_predict(seed=2).T.ravel().astype(int) - (family != "bernoulli")
    assert model.predicted_draws(seed=2)[".prediction"].tolist() == [levels[code] for code in codes]
    assert [tick.get_text() for tick in pp_check(model).axes[0].get_xticklabels()] == list(map(str, levels))
    if isinstance(levels[0], str):
        with pytest.raises(BrmslikeError, match="categories"):
            point_interval(model.predicted_draws())


def test_categories_are_never_pooled():
    model = priors_of("r ~ a", "cumulative", TABLE.assign(r=np.resize([1, 2, 3], 60)))
    found = point_interval(model.epred_draws(), by="a").set_index(["a", ".category"])[".epred"]
    np.testing.assert_allclose(found["p"], model.posterior_epred({"a": ["p"]}).mean(axis=0)[0])


@pytest.mark.parametrize(
    "draws_of",
    [
        lambda m: m.epred_draws({"a": list("pqr")}),
        lambda m: average_predictions(m, {"a": list("pqr")}),
        lambda m: m.draws(["b_aq", "b_ar", "sigma"], long=True).rename(columns={".value": ".epred"}),
    ],
)
def test_a_flag_computed_from_the_draws_is_not_a_key(draws_of):
    draws = draws_of(priors_of("y ~ a"))
    flagged = draws.assign(high=draws[".epred"] > 0, word=np.where(draws[".epred"] > 0, "up", "down"))
    pd.testing.assert_frame_equal(point_interval(flagged), point_interval(draws))
    assert len(point_interval(flagged[flagged.high])) == 3
