import io

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgb
from scipy import optimize, special, stats

from brmslike import BrmslikeError, BrmslikeWarning, conditional_effects, fit, pp_check, prior
from brmslike.plots.check_calibration import loo_pit
from brmslike.plots.check_samples import simulate
from brmslike.plots.check_types import CHECK_TYPES

rng = np.random.default_rng(12)
SIZE = 300
TABLE = pd.DataFrame({"x": rng.normal(size=SIZE), "f": ["a", r"$b\oops"] * (SIZE // 2)})
TABLE["y"] = TABLE.x + rng.normal(size=SIZE)
TABLE["heavy"] = TABLE.x + rng.standard_t(2, SIZE)
TABLE["k"] = rng.negative_binomial(1, 1 / 6, SIZE)
TABLE["event"] = rng.binomial(1, special.expit(2 * TABLE.x))
TABLE["rating"] = pd.cut(TABLE.y, [-99, -1, 0, 1, 99], labels=["bad", "$fair", "good", "best"])
TABLE["time"], TABLE["lost"] = rng.exponential(5, SIZE), rng.random(SIZE) < 0.3
TABLE[["p", "q", "r"]] = rng.dirichlet([2, 3, 4], SIZE)
TABLE[["a", "b", "c"]] = rng.multinomial(9, [0.2, 0.3, 0.5], SIZE)
FLAT = [prior("flat", "Intercept"), prior("flat", "sigma")]


def from_priors(formula, family, *priors, table=TABLE):
    return fit(formula, table, family, list(priors), sample_prior="only", iter=500, seed=1)


def near(value, *address, **options):
    return prior(f"normal({value}, 0.03)", *address, **options)


def legend_of(figure):
    return [text.get_text() for text in figure.legends[0].texts]


def pit_of(model):
    options = {"ndraws": None, "usual_ndraws": None, "seed": 1, "counts_weights": True, "leaves_one_out": True}
    return loo_pit(simulate(model, None, **options))


def predicted_from_the_others(y):
    """For a normal response with flat priors on its mean and standard deviation."""
    others, n = np.array([np.delete(y, row) for row in range(len(y))]), len(y) - 1
    return stats.t(n - 2, others.mean(axis=1), np.sqrt(others.var(axis=1) * (n + 1) / (n - 2)))


@pytest.fixture(scope="module")
def linear():
    return fit("y ~ x", TABLE.head(80), iter=500, seed=1)


@pytest.mark.parametrize(
    ("formula", "family", "axis"),
    [
        ("y ~ 1", "gaussian", "Density"),
        ("k ~ 1", "poisson", "Cumulative share"),
        ("I(10 * a) | trials(90) ~ 1", "binomial", "Count (square-root scale)"),
        ("a | trials(9) ~ 1", "binomial", "Count"),
        ("rating ~ 1", "cumulative", "Count"),
        ("time | cens(lost) ~ 1", "exponential", "Share surviving"),
        ("time | cens(-lost) ~ 1", "exponential", "Cumulative share"),
        ("k ~ 1", "hurdle_lognormal", "Cumulative share"),
    ],
)
def test_the_default_suits_the_family(formula, family, axis):
    assert pp_check(from_priors(formula, family)).axes[0].get_ylabel() == axis


def test_a_rootogram_tells_overdispersed_counts_from_poisson_ones(drawn):
    mean = near(np.log(5), "Intercept")
    fits = {
        "p": from_priors("k ~ 1", "poisson", mean),
        "n": from_priors("k ~ 1", "negbinomial", mean, near(1, "shape")),
    }
    missed = []
    for ax, truth in zip(
        pp_check(fits, "rootogram", seed=1).axes, [stats.poisson(5), stats.nbinom(1, 1 / 6)], strict=True
    ):
        heights = np.array([bar.get_height() for bar in ax.patches])
        assert heights.tolist() == np.bincount(TABLE.k, minlength=len(heights)).tolist()
        values, medians = drawn(ax).markers[0].T
        np.testing.assert_allclose(np.sqrt(medians), np.sqrt(SIZE * truth.pmf(values)), atol=0.9)
        lower, upper = drawn(ax).segments[0][:, :, 1].T
        missed.append(np.mean((heights < lower) | (heights > upper)))
    assert missed[0] > 0.5 and missed[1] < 0.2


def test_histograms_and_cumulative_shares_are_those_of_the_table(linear, drawn):
    y, ax = linear.observed(), pp_check(linear, "hist", seed=1).axes[0]
    assert sum(bar.get_height() for bar in ax.patches) == len(y)
    shown = drawn(pp_check(linear, "ecdf_overlay", ndraws=3, seed=2).axes[0])
    np.testing.assert_allclose(shown.lines[0][1:, 1], stats.ecdf(y).cdf.evaluate(shown.lines[0][1:, 0]))
    for curve, simulated in zip(shown.segments[0], linear.posterior_predict(ndraws=3, seed=2), strict=True):
        np.testing.assert_allclose(curve[::2, 1], stats.ecdf(simulated).cdf.evaluate(curve[::2, 0]))


def test_kaplan_meier_counts_censored_rows_while_they_are_at_risk(drawn):
    table = {"t": [1, 2, 3, 4], "lost": [0, 1, 0, 1], "n": [1, 2, 1, 1]}
    model = from_priors("t | cens(lost) + weights(n) ~ 1", "exponential", near(1, "Intercept"), table=table)
    shown = drawn(pp_check(model, seed=1).axes[0])
    np.testing.assert_allclose(shown.lines[0][1:], [[1, 0.8], [2, 0.8], [3, 0.4], [4, 0.4]])
    np.testing.assert_allclose(shown.markers[0], [[2, 0.8], [4, 0.4]])
    times, shares = shown.segments[0][:, ::2].mean(axis=0).T
    np.testing.assert_allclose(shares, np.exp(-times / np.e), atol=0.1)


def test_rows_without_a_response_are_left_out_on_both_sides(drawn):
    model, gaps = from_priors("y | mi() ~ x", "gaussian", near(1)), TABLE.assign(y=TABLE.y.mask(TABLE.x > 0))
    (ax,), kept = pp_check(model, "stat", newdata=gaps, seed=1).axes, gaps.y.notna().to_numpy()
    assert drawn(ax).lines[0][0, 0] == pytest.approx(gaps.y.mean())
    assert ax.patches[0].get_x() == pytest.approx(model.posterior_predict(gaps, seed=1)[:, kept].mean(axis=1).min())


def test_errors_are_observed_less_predicted(linear, drawn):
    errors = linear.observed() - linear.posterior_predict(seed=1).mean(axis=0)
    points = drawn(pp_check(linear, "error_scatter_avg", seed=1).axes[0]).points[0]
    np.testing.assert_allclose(points.T, [errors, linear.observed()])
    points = drawn(pp_check(linear, "error_scatter_avg_vs_x", x="x", seed=1).axes[0]).points[0]
    np.testing.assert_allclose(points.T, [linear.data.x, errors])


@pytest.mark.filterwarnings("ignore:Pareto k")
def test_leaving_one_out_agrees_with_the_closed_form(drawn):
    """The rows are few, so that each one matters."""
    table = TABLE.head(15)
    model = fit("y ~ 1", table, prior=FLAT, iter=40_000, seed=1)
    exact = predicted_from_the_others(table.y)
    np.testing.assert_allclose(pit_of(model), exact.cdf(table.y), atol=0.008)
    bounds = drawn(pp_check(model, "loo_intervals", width=0.5, seed=1).axes[0]).segments[0][:, :, 1].T
    np.testing.assert_allclose(exact.cdf(bounds), np.broadcast_to([[0.25], [0.75]], bounds.shape), atol=0.008)


@pytest.mark.filterwarnings("ignore:Pareto k")
@pytest.mark.slow
def test_a_weighted_row_is_left_out_one_observation_at_a_time():
    table = TABLE.head(6).assign(n=[1, 4, 2, 3, 1, 5])
    model = fit("y | weights(n) ~ 1", table, prior=FLAT, iter=2000, warmup=500, chains=4, seed=1)
    y = np.repeat(table.y, table.n)
    np.testing.assert_allclose(pit_of(model), predicted_from_the_others(y).cdf(y), atol=4 * 0.5 / np.sqrt(4000))


def test_pit_checks_condemn_only_a_wrong_model(drawn):
    right, wrong = (fit(f"{name} ~ x", TABLE, iter=1000, seed=1) for name in ("y", "heavy"))
    shown = drawn(pp_check(right, "loo_pit_overlay", seed=1).axes[0])
    lowest, highest = np.quantile(shown.segments[0][:, :, 1], [0, 1])
    assert lowest < shown.lines[0][:, 1].min() and shown.lines[0][:, 1].max() < highest
    assert legend_of(pp_check(right, "loo_pit_ecdf", seed=1)) == ["Observed"]
    with pytest.warns(BrmslikeWarning, match="Pareto k"):
        assert drawn(pp_check(wrong, "loo_pit_overlay", seed=1).axes[0]).lines[0][:, 1].max() > highest
        assert drawn(pp_check(wrong, "loo_pit_ecdf", seed=1).axes[0]).texts == ["p < 0.001"]


@pytest.mark.slow
def test_the_pit_of_censored_counts_is_uniform():
    counts = np.random.default_rng(1).poisson(3, 1000)
    table = {"k": np.minimum(counts, 3), "more": counts > 3}
    model = fit("k | cens(more) ~ 1", table, "poisson", chains=2, seed=1)
    assert pp_check(model).axes[0].get_ylabel() == "Count (square-root scale)"
    values = pit_of(model)
    assert stats.kstest(values, "uniform").pvalue > 0.01
    assert values[table["more"]].min() > stats.poisson(3).cdf(3) - 0.06


@pytest.mark.parametrize(("slope", "is_true"), [(2, True), (0.5, False)])
def test_calibration_is_an_isotonic_regression_that_condemns_only_a_wrong_model(slope, is_true, drawn):
    model = from_priors("event ~ x", "bernoulli", near(0, "Intercept"), near(slope))
    shown = drawn(pp_check(model, "calibration", width=0.99, seed=1).axes[0])
    chances, shares = shown.lines[0].T
    np.testing.assert_allclose(chances, np.sort(special.expit(slope * TABLE.x)), atol=0.04)
    order = np.argsort(model.posterior_predict(seed=1).mean(axis=0))
    np.testing.assert_allclose(shares, optimize.isotonic_regression(TABLE.event.to_numpy()[order]).x)
    lower, upper = np.array([shown.ribbon_at(0, chance) for chance in chances]).T
    assert (np.mean((shares < lower) | (shares > upper)) < 0.1) == is_true


def test_ordinal_calibration_has_a_panel_for_each_threshold(drawn):
    figure = pp_check(from_priors("rating ~ x", "cumulative", near(1)), "calibration", labels={"rating": "Taste"})
    assert [ax.get_title() for ax in figure.axes] == ["Taste ≤ bad", r"Taste ≤ \$fair", "Taste ≤ good"]
    shares = [drawn(ax).lines[0][:, 1].mean() for ax in figure.axes]
    np.testing.assert_allclose(shares, TABLE.rating.value_counts(normalize=True, sort=False).cumsum()[:3])


def test_a_vector_response_has_a_panel_for_each_category(drawn):
    counts = pp_check(from_priors("cbind(a, b, c) | trials(9) ~ 1", "multinomial"))
    assert [ax.get_title() for ax in counts.axes] == ["a", "b", "c"]
    for ax in counts.axes:
        assert [bar.get_height() for bar in ax.patches] == np.bincount(TABLE[ax.get_title()], minlength=10).tolist()
    shares = pp_check(from_priors("cbind(p, q, r) ~ 1", "dirichlet", near(9, "phi")), "stat_grouped", group="f")
    expected = TABLE.groupby("f", sort=False)[["p", "q", "r"]].mean().T.to_numpy().ravel()
    np.testing.assert_allclose([drawn(ax).lines[0][0, 0] for ax in shares.axes], expected)


@pytest.mark.parametrize("type", ["dens_overlay", "ecdf_overlay", "km_overlay", "hist", "stat"])
@pytest.mark.parametrize(("formula", "family"), [("time ~ x", "lognormal"), ("k ~ x", "poisson")])
def test_a_wide_prior_gets_a_log_scale(type, formula, family):
    model = from_priors(formula, family, prior("normal(0, 5)", "Intercept"), prior("normal(0, 2)"))
    (ax,) = pp_check(model, type, seed=1, **({"scale": "log"} if type == "km_overlay" else {})).axes
    assert ax.get_xscale() == ("log" if family == "lognormal" else "asinh") and "log scale" in ax.get_xlabel()
    assert pp_check(model, type, seed=1, scale="linear").axes[0].get_xscale() == "linear"


@pytest.mark.filterwarnings("ignore:Pareto k")
@pytest.mark.parametrize("type", [name for name in CHECK_TYPES if name not in ("bars", "rootogram", "calibration")])
def test_every_check_is_drawn_by_group_and_leaves_settings_alone(linear, type):
    before = dict(matplotlib.rcParams)
    figure = pp_check(linear, f"{type}_grouped", group="f")
    figure.savefig(io.BytesIO(), format="svg")
    assert [ax.get_title() for ax in figure.axes if ax.has_data()] == ["a", r"\$b\oops"]
    assert dict(matplotlib.rcParams) == before and plt.get_fignums() == [figure.number]


def test_ordered_categories_get_colours_from_dark_to_light():
    ax = conditional_effects(from_priors("rating ~ x", "cumulative", near(1))).axes[0]
    lightness = [np.dot(to_rgb(line.get_color()), [0.3, 0.59, 0.11]) for line in ax.lines]
    assert len(lightness) == 4 and np.diff(lightness).min() > 0.05


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"type": "stat_grouped"}, "needs a column in group="),
        ({"type": "rootogram"}, "discrete"),
        ({"type": "calibration"}, "binary and categorical"),
        ({"type": "loo_intervals", "newdata": TABLE}, "no newdata"),
        ({"type": "loo_pit_overlay", "ndraws": 20}, "at least 100 draws"),
        ({"type": "loo_pit_overlay", "scale": "log"}, "not supported"),
        ({"scale": "sqrt"}, "not supported"),
    ],
)
def test_mistakes_are_named(linear, arguments, message):
    with pytest.raises(BrmslikeError, match=message):
        pp_check(linear, **arguments)


def test_checks_that_would_mislead_are_refused(linear):
    with pytest.raises(BrmslikeError, match="needs a posterior"):
        pp_check(from_priors("y ~ 1", "gaussian"), "loo_pit_overlay")
    with pytest.raises(BrmslikeError, match="only right-censoring"):
        pp_check(from_priors("time | cens(-lost) ~ 1", "exponential"), "km_overlay")
