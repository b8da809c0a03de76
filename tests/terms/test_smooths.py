"""Smooths: their names, knots=, refusals and conditional_smooths. The bases are tested in tests/design/bases."""

from functools import cache

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import brmslike as bl
from brmslike import BrmslikeError, BrmslikeWarning, prior
from brmslike.plots.smooths import conditional_smooths

rng = np.random.default_rng(3)
TABLE = pd.DataFrame(rng.uniform(0, 10, (40, 4)), columns=["x", "z", "w", "y"]).assign(f=np.resize(["a", "b"], 40))
ONLY_PRIORS = {"sample_prior": "only", "iter": 100, "seed": 1}


@cache
def from_priors(terms):
    has_slopes = "b" in bl.get_prior(f"y ~ {terms}", TABLE)["class"].to_numpy()
    return bl.fit(f"y ~ {terms}", TABLE, prior=prior("normal(0, 1)") if has_slopes else None, **ONLY_PRIORS)


def without_intercept(model, table):
    return np.median(model.posterior_linpred(table) - model.draws().b_Intercept.to_numpy()[:, None], axis=0)


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def test_each_set_of_wiggles_has_its_own_standard_deviation():
    draws = from_priors("t2(x, z, k = c(5, 4), by = f)").draws()
    for stem, size in {"t2xzfa_1": 6, "t2xzfa_2": 4, "t2xzfb_3": 6}.items():
        z = draws.filter(regex=rf"^s_{stem}\[").to_numpy() / draws[[f"sds_{stem}"]].to_numpy()
        assert z.shape[1] == size
        assert z.std() == pytest.approx(1, abs=0.1)


def test_a_cyclic_smooth_has_the_period_of_its_knots_and_takes_new_ones_in_an_update():
    model = bl.fit('y ~ s(x, bs = "cc")', TABLE, knots={"x": [0, 12]}, **ONLY_PRIORS)
    for own, period in ((model, 12), (model.update(knots={"x": [0, 24]}), 24)):
        values = own.posterior_epred(pd.DataFrame({"x": [3, 3 + period, 3 - 2 * period, 3 + period / 2]}))
        np.testing.assert_allclose(values[:, 1:3], values[:, [0, 0]])
        assert not np.allclose(values[:, 3], values[:, 0])


@pytest.mark.parametrize(
    ("term", "knots", "message"),
    [
        ('s(x, bs = "cr")', {"x": [0, 5, 10]}, "gives 3 .* k = 10"),
        ('s(x, bs = "cr", k = 3)', {"x": [0, 10, 5]}, "increasing"),
        ('s(x, bs = "cc", k = 5)', {"x": [0, 5, 10]}, "two ends or k = 5"),
        ('s(x, bs = "ps")', {"x": [2, 8]}, "do not cover"),
        ("s(x)", {"x": [0, 10]}, "distinct knots, 2"),
        ("s(x, z)", {"x": range(30)}, "equally many"),
        ("s(x, by = w)", {"w": [0, 10]}, "'w'"),
        ('s(x, f, bs = "re")', {"x": [0, 10]}, "no spline basis"),
        ('s(x, bs = "ad")', None, "'ad' is not supported"),
        ('s(x, bs = "cr", m = 1)', None, "second derivative"),
        ('s(x, bs = "bs", m = c(3, 2, 1))', None, "several penalties"),
        ("s(x, m = c(2, 1))", None, "must be 0"),
        ('s(x, xt = "cr")', None, "xt is not supported"),
        ("s(x, fx = TRUE)", None, "'fx'"),
        ('s(f, bs = "re", k = 5)', None, "which is 2"),
        ('s(x, z, bs = "fs")', None, "one factor"),
        ('s(x, f, bs = "fs", by = w)', None, "by is not supported"),
        ("t2(x, x)", None, "twice"),
        ("t2(x, z, k = c(3, 4, 5))", None, "each of 2 margins"),
        ("t2(x, z, d = c(2, 1))", None, "add up"),
        ("t2(x, z, w, k = 30)", None, "limits"),
        ('t2(x, f, bs = c("cr", "re"))', None, "'re' is not supported in t2"),
        ("t2(x, z):f", None, r"t2\(\) cannot be part"),
    ],
)
def test_refusals_name_the_cause(term, knots, message):
    with pytest.raises(BrmslikeError, match=message):
        bl.fit(f"y ~ {term}", TABLE, knots=knots, **ONLY_PRIORS)


def test_an_order_too_low_for_a_surface_is_raised_as_in_mgcv_with_a_warning():
    with pytest.warns(BrmslikeWarning, match="m = 2"):
        bl.get_prior("y ~ s(x, z, m = 1)", TABLE)


@pytest.mark.parametrize("term", ["s(x, by = f)", 's(f, x, bs = "fs", k = 4)'])
def test_curves_show_the_smooth_alone(term):
    model = from_priors(term)
    curves = [line for line in conditional_smooths(model, resolution=5).axes[0].lines if len(line.get_xdata()) == 5]
    for line, level in zip(curves, "ab", strict=True):
        x, y = line.get_data()
        np.testing.assert_allclose(y, without_intercept(model, pd.DataFrame({"x": x, "f": level})), atol=1e-9)


def test_a_surface_has_the_first_variable_along_the_bottom(monkeypatch):
    model, drawn, contourf = from_priors("t2(x, z, k = 4)"), [], plt.Axes.contourf
    monkeypatch.setattr(plt.Axes, "contourf", lambda ax, *xyz, **rest: drawn.append(xyz) or contourf(ax, *xyz, **rest))
    axes = conditional_smooths(model, conditions={"z": [1, 4, 6]}, resolution=4).axes[0]
    [(x, z, heights)] = drawn
    grid = pd.DataFrame({"x": np.tile(x, 3), "z": np.repeat(z, 4)})
    np.testing.assert_allclose(np.ravel(heights), without_intercept(model, grid), atol=1e-9)
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("x", "z")


def test_smooths_are_chosen_by_name_and_by_response():
    formula = bl.bf('y ~ s(x, bs = "cs") + s(f, bs = "re")') + bl.bf('w ~ s(z, bs = "cs")') + bl.set_rescor(False)
    model = bl.fit(formula, TABLE, **ONLY_PRIORS)

    def shown(*smooths, **options):
        return [axes.get_ylabel() for axes in conditional_smooths(model, *smooths, **options).axes]

    assert shown() == ["y: s(x)", "y: s(f)", "w: s(z)"]
    assert shown(resp="w") == shown("s(z)") == shown("s(z, bs='cs')") == ["w: s(z)"]
    with pytest.raises(BrmslikeError, match="no smooth 's\\(z\\)'"):
        shown("s(z)", resp="y")
    with pytest.raises(BrmslikeError, match="in no smooth"):
        shown(conditions={"v": 1})
    with pytest.raises(BrmslikeError, match="no s"):
        conditional_smooths(from_priors("x"))
