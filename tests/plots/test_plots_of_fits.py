import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import brmslike
from brmslike.errors import BrmslikeError
from brmslike.plots import (
    conditional_effects,
    plot_coefficients,
    plot_compare,
    plot_influence,
    plot_pairs,
    plot_prior_posterior,
    plot_trace,
    pp_check,
)
from brmslike.tidy import average_slopes

pytestmark = pytest.mark.filterwarnings("ignore::brmslike.errors.BrmslikeWarning")


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(4)
    table = pd.DataFrame({"x": rng.uniform(0, 4, 40), "z": rng.normal(3, 1, 40), "f": ["b", "a"] * 20})
    table["y"] = table["x"] + rng.normal(size=40)
    return table.assign(name=[f"row {i}" for i in range(40)]).set_axis(range(140, 100, -1))


@pytest.fixture(scope="module")
def model(table):
    priors = [brmslike.prior("normal(0, 2)", class_="b"), brmslike.prior("normal(1, 3)", class_="Intercept")]
    return brmslike.fit("y ~ f * x + z", table, prior=priors, seed=1)


@pytest.fixture(scope="module")
def curved(table):
    return brmslike.fit("y ~ x + I(x^2)", table, seed=1)


def line(model, x, z, f="a"):
    """Draws x points, from the coefficients."""
    b = {name: values.to_numpy()[:, None] for name, values in model.draws().items()}
    return b["b_Intercept"] + b["b_x"] * x + b["b_z"] * z + (f == "b") * (b["b_fb"] + b["b_fb:x"] * x)


def test_an_effect_holds_the_other_predictors_as_brms_does(model, table, drawn):
    panel = drawn(conditional_effects(model, "x", width=0.8).axes[0])
    x, y = panel.lines[0].T
    expected = line(model, x, table["z"].mean())
    assert (x[0], x[-1]) == (table["x"].min(), table["x"].max())
    np.testing.assert_allclose(y, np.median(expected, axis=0))
    np.testing.assert_allclose(panel.ribbon_at(0, x[0]), np.quantile(expected[:, 0], [0.1, 0.9]))


def test_default_effects_put_the_numeric_predictor_along_the_bottom(model, table, drawn):
    figure = conditional_effects(model)
    assert [ax.get_xlabel() for ax in figure.axes] == ["f", "x", "z", "x"]
    assert figure.axes[0].get_ylabel() == "y"
    factor = drawn(figure.axes[0])
    assert factor.xticks == ["a", "b"]
    medians = [np.median(line(model, table["x"].mean(), table["z"].mean(), f)) for f in "ab"]
    np.testing.assert_allclose(factor.markers[0][:, 1], medians)


def test_a_numeric_moderator_is_shown_at_its_mean_and_either_side(model, table, drawn):
    lines = drawn(conditional_effects(model, "x:z", conditions={"f": "b"}, xlim=(0, 9)).axes[0]).lines
    values = table["z"].mean() + np.array([-1, 0, 1]) * table["z"].std()
    np.testing.assert_allclose([each[-1] for each in lines], [[9, np.median(line(model, 9, z, "b"))] for z in values])


def test_fits_get_rows_and_levels_get_their_own_points(model, curved, table, drawn):
    figure = conditional_effects({"m": model, "c": curved}, "x:f", panels=True, spaghetti=7, points=True)
    assert [ax.get_title() for ax in figure.axes] == ["m\na", "m\nb", "c\na", "c\nb"]
    for ax, level in zip(figure.axes, "abab", strict=True):
        assert len(drawn(ax).segments[0]) == 7
        np.testing.assert_allclose(drawn(ax).points[0], table.loc[table["f"] == level, ["x", "y"]])


def test_the_band_is_the_predictive_interval(model, table, drawn):
    panel = drawn(conditional_effects(model, "x", band=0.9, seed=1).axes[0])
    mu = line(model, table["x"].min(), table["z"].mean())[:, 0]
    below = [stats.norm.cdf(end, mu, model.draws()["sigma"]).mean() for end in panel.ribbon_at(0, table["x"].min())]
    assert below == pytest.approx([0.05, 0.95], abs=0.015)


def test_prior_lines_have_the_priors_slopes(model, drawn):
    lines = drawn(conditional_effects(model, "z", prior=True, spaghetti=1000, xlim=(0, 1)).axes[0]).segments[0]
    assert np.std(lines[:, -1, 1] - lines[:, 0, 1]) == pytest.approx(2, rel=0.1)


def test_coefficients_of_unlike_fits_share_rows_under_readable_names(model, curved, drawn):
    panel = drawn(plot_coefficients({"m": model, "c": curved}, ["b_x", "I(x^2)"], labels={"x": "Slope"}).axes[0])
    assert panel.yticks == ["Slope", "I(x^2)"]
    np.testing.assert_allclose(panel.markers[0][:, 0], model.draws()["b_x"].median())
    np.testing.assert_allclose(panel.markers[1][:, 0], curved.draws()[["b_x", "b_IxE2"]].median())
    assert len(drawn(plot_coefficients(model, "^b_f", regex=True).axes[0]).yticks) == 2


def test_prior_lies_under_posterior(model, drawn):
    posterior, prior = drawn(plot_prior_posterior(model, "b_z").axes[0]).lines
    np.testing.assert_allclose(prior[:, 1], stats.norm.pdf(prior[:, 0], 0, 2), atol=0.025)
    assert np.average(posterior[:, 0], weights=posterior[:, 1]) == pytest.approx(model.draws()["b_z"].mean(), abs=0.01)


def test_a_wide_prior_does_not_squeeze_the_posterior(table):
    model = brmslike.fit("y ~ x", table, prior=brmslike.prior("normal(0, 1000)", class_="b"), seed=1)
    left, right = plot_prior_posterior(model, "b_x").axes[0].get_xlim()
    assert -10 < left < model.draws()["b_x"].min() < model.draws()["b_x"].max() < right < 10


def test_divergences_are_marked(table, drawn):
    model = brmslike.fit("y ~ x", table, seed=1)
    model.samples.statistics["diverging"] = np.arange(4000).reshape(4, 1000) == 1009
    assert drawn(plot_trace(model, "sigma").axes[0]).markers[0][:, 0].tolist() == [10]
    marked = drawn(plot_pairs(model, ["b_x", "sigma"], diagonal=False).axes[0]).markers[0]
    np.testing.assert_array_equal(marked, model.draws().query("`.chain` == 2 and `.iteration` == 10")[["b_x", "sigma"]])


def test_traces_of_a_fit_are_its_chains(model, drawn):
    chains = drawn(plot_trace(model, "sigma").axes[0]).segments[0][:, :, 1]
    np.testing.assert_array_equal(chains, model.draws()["sigma"].to_numpy().reshape(model.nchains, -1))


def test_checks_draw_the_observed_and_the_simulated(model, table, drawn):
    simulated = model.posterior_predict(seed=2)
    overlay = drawn(pp_check(model, ndraws=9).axes[0])
    assert len(overlay.segments[0]) == 9
    assert overlay.lines[0][[0, -1], 0] == pytest.approx([table["y"].min(), table["y"].max()], abs=0.05)
    intervals = drawn(pp_check(model, "intervals", x="x", width=0.5, seed=2).axes[0])
    np.testing.assert_allclose(intervals.segments[0][:, :, 1].T, np.quantile(simulated, [0.25, 0.75], axis=0))
    np.testing.assert_allclose(intervals.points[0], table[["x", "y"]])
    scatter = drawn(pp_check(model, "scatter", seed=2).axes[0])
    np.testing.assert_allclose(scatter.points[0].T, [simulated.mean(axis=0), table["y"]])


def test_a_statistic_by_group(model, table, drawn):
    for ax in pp_check(model, "stat", stat="sd", group="f").axes:
        assert drawn(ax).lines[0][0, 0] == pytest.approx(table.loc[table["f"] == ax.get_title(), "y"].std())
        assert sum(bar.get_height() for bar in ax.patches) == model.ndraws


def test_influence_names_the_outlier(table, drawn):
    spoiled = table.copy()
    spoiled.loc[135, "y"] = 30
    model = brmslike.fit("y ~ x", spoiled, seed=1)
    panel = drawn(plot_influence(model, "p_waic", label="name").axes[0])
    assert panel.texts == ["row 5"]
    np.testing.assert_allclose(panel.points[1], [[model.loo().pareto_k[135], model.waic().pointwise["p"][135]]])
    assert drawn(plot_influence(model, top=1).axes[0]).texts == ["135"]


def test_fits_are_compared_by_loo(model, curved, drawn):
    panel = drawn(plot_compare({"m": model, "c": curved}).axes[0])
    assert dict(zip(panel.yticks, panel.markers[0][:, 0], strict=True)) == pytest.approx(
        {"m": model.loo().elpd, "c": curved.loo().elpd}
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: conditional_effects(model, "x:zz"), "Did you mean 'z'"),
        (lambda model: conditional_effects(model, "x:z:f"), "conditions="),
        (lambda model: conditional_effects(model, conditions={"name": "row 1"}), "no predictor 'name'"),
        (lambda model: conditional_effects(model, dpar="sigma", points=True), "response's scale"),
        (lambda model: conditional_effects(model, "x", annotate={"name": "rwo 1"}), "Did you mean 'row 1'"),
        (lambda model: pp_check(model, "dens_overlya"), "Did you mean 'dens_overlay'"),
        (lambda model: pp_check(model, "bars"), "discrete"),
        (lambda model: pp_check(model.data), "expected a fit"),
        (lambda model: plot_coefficients(model, "sigam"), "Did you mean 'sigma'"),
        (lambda model: plot_influence(model, label="nmae"), "Did you mean 'name'"),
    ],
)
def test_mistakes_are_named(model, call, message):
    with pytest.raises(BrmslikeError, match=message):
        call(model)


@pytest.mark.slow
def test_a_multilevel_binomial_model(drawn):
    rng = np.random.default_rng(5)
    table = pd.DataFrame({"x": rng.normal(size=60), "n": rng.integers(3, 9, 60), "g": list("abcdef") * 10})
    table["k"] = rng.binomial(table["n"], special.expit(table["x"] + np.tile(np.linspace(-1, 1, 6), 10)))
    model = brmslike.fit("k | trials(n) ~ x + (1 | g)", table, "binomial", chains=2, iter=600, seed=1)
    b = model.draws()

    panel = drawn(conditional_effects(model, "x", points=True).axes[0])
    assert panel.lines[0][0, 1] == pytest.approx(special.expit(b["b_Intercept"] + b["b_x"] * table["x"].min()).median())
    np.testing.assert_allclose(panel.points[0][:, 1], table["k"] / table["n"])
    by_group = drawn(conditional_effects(model, "g", conditions={"x": 0}, method="linpred").axes[0]).markers[0]
    assert by_group[0, 1] == pytest.approx((b["b_Intercept"] + b["r_g[a,Intercept]"]).median())

    bars = pp_check(model).axes[0].patches
    assert [bar.get_height() for bar in bars] == np.bincount(table["k"], minlength=len(bars)).tolist()
    p = special.expit(model.posterior_linpred())
    slopes = b["b_x"] * (table["n"].to_numpy() * p * (1 - p)).mean(axis=1)
    np.testing.assert_allclose(average_slopes(model, "x")[".slope"], slopes, rtol=1e-5)


@pytest.mark.slow
def test_an_ordinal_model_shows_each_category(drawn):
    rng = np.random.default_rng(6)
    table = pd.DataFrame({"x": rng.normal(size=80)})
    table["y"] = pd.cut(table["x"] + rng.logistic(size=80), [-99, -1, 1, 99], labels=["low", "mid", "high"])
    model = brmslike.fit("y ~ x", table, "cumulative", chains=2, iter=600, seed=1)

    figure = conditional_effects(model, point="mean")
    low, mid, high = (each[:, 1] for each in drawn(figure.axes[0]).lines)
    np.testing.assert_allclose(low + mid + high, 1)
    assert low[0] > low[-1]
    assert [text.get_text() for text in figure.legends[0].texts] == ["low", "mid", "high"]
    ax = pp_check(model).axes[0]
    assert dict(zip(drawn(ax).xticks, [bar.get_height() for bar in ax.patches], strict=True)) == dict(
        table["y"].value_counts()
    )
    np.testing.assert_allclose(average_slopes(model, "x").groupby(".draw")[".slope"].sum(), 0, atol=1e-8)
