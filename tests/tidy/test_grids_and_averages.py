import numpy as np
import pandas as pd
import pytest

import brmslike
from brmslike.errors import BrmslikeError
from brmslike.tidy import (
    average_comparisons,
    average_predictions,
    average_slopes,
    compare_levels,
    data_grid,
    point_interval,
)


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(3)
    table = pd.DataFrame({"x": rng.uniform(1, 5, 60), "z": rng.normal(size=60), "f": rng.choice(["b", "a"], 60)})
    return table.assign(y=table["x"] + rng.normal(size=60), site=["n", "s", "s"] * 20).set_axis([7] * 60)


@pytest.fixture(scope="module")
def model(table):
    return brmslike.fit("y ~ x * f + I(x^2) + z", table, seed=1)


def test_grid_crosses_and_holds_the_rest_at_typical_values():
    table = pd.DataFrame({"x": [0, 4, 2], "n": [1, 2, 6], "f": ["Banana", "apple", "apple"], "on": [True, False, True]})
    expected = {"x": [0, 0, 2, 2, 4, 4], "on": [True, False] * 3, "n": [3] * 6, "f": ["apple"] * 6}
    assert data_grid(table, "x", on=[True, False], n=3).to_dict("list") == expected
    assert data_grid(table, {"n": 9}, table[["f", "on"]].head(2))[["n", "f"]].to_dict("list") == {
        "n": [9, 9],
        "f": ["Banana", "apple"],
    }


def test_grid_keeps_a_declared_order():
    table = pd.DataFrame({"f": pd.Categorical(["lo", "hi"], ["none", "lo", "hi"]), "x": [1, 2]})
    assert data_grid(table, "f")["f"].tolist() == ["lo", "hi"]
    assert data_grid(table, x=1)["f"].dtype == table["f"].dtype


def test_grid_of_a_fit_holds_only_its_predictors_and_knows_numeric_factors(table):
    coded = table.assign(k=[3, 1, 2] * 20)
    grid = data_grid(brmslike.fit("y ~ factor(k) + x + z", coded, seed=1), "x", n=2)
    assert grid.to_dict("list") == {
        "x": [table["x"].min(), table["x"].max()],
        "k": [1, 1],
        "z": [table["z"].mean()] * 2,
    }


def test_average_predictions_are_the_means_of_the_rows_predictions(model, table, monkeypatch):
    monkeypatch.setattr("brmslike.results.prediction._CHUNK", 9 * model.ndraws)
    result = average_predictions(model, {"f": ["a", "b"]}, by="site")
    for (level, site), part in result.groupby(["f", "site"]):
        rows = table[table["site"] == site].assign(f=level)
        np.testing.assert_allclose(part[".epred"], model.posterior_epred(rows).mean(axis=1))
    assert len(result) == 4 * model.ndraws


def test_average_comparison_in_closed_form(model, table):
    b, result = model.draws(), average_comparisons(model, "f")
    assert set(result["f"]) == {"b - a"}
    np.testing.assert_allclose(result[".epred"], b["b_fb"] + b["b_x:fb"] * table["x"].mean(), atol=1e-10)
    np.testing.assert_allclose(average_comparisons(model, "z", [1, 4])[".epred"], 3 * b["b_z"], atol=1e-10)


def test_average_slopes_in_closed_form(model, table):
    b = model.draws()
    for level, part in average_slopes(model, "x", by="f").groupby("f"):
        slope = b["b_x"] + 2 * b["b_IxE2"] * table.loc[table["f"] == level, "x"].mean() + (level == "b") * b["b_x:fb"]
        np.testing.assert_allclose(part[".slope"], slope, atol=1e-6)


def test_a_slope_stays_inside_the_domain_of_its_term(table):
    rows = table.assign(x=table["x"] - table["x"].min())
    assert np.isfinite(average_slopes(brmslike.fit("y ~ sqrt(x)", rows, seed=1), "x")[".slope"]).all()


def test_thinned_averages_number_their_draws_as_the_fit_does(model):
    average = average_predictions(model, newdata=model.data.head(1), ndraws=5)
    own = model.epred_draws(model.data.head(1), ndraws=5)
    np.testing.assert_allclose(average[[".draw", ".epred"]], own[[".draw", ".epred"]])


def test_grid_to_draws_to_contrast_to_summary(model):
    b = model.draws()
    summary = point_interval(compare_levels(model.epred_draws(data_grid(model, "f", x=[1, 2])), "f"))
    np.testing.assert_allclose(summary[".epred"], b["b_fb"].mean() + b["b_x:fb"].mean() * np.array([1, 2]))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: data_grid(model, "xx"), "Did you mean 'x'"),
        (lambda model: data_grid(model, "x", x=1), "twice"),
        (lambda model: data_grid(model, x=[]), "no values"),
        (lambda model: average_predictions(model, {"site": "n"}), "no predictor 'site'"),
        (lambda model: average_predictions(model, by="stie"), "Did you mean 'site'"),
        (lambda model: average_slopes(model, "f"), "average_comparisons"),
        (lambda model: average_comparisons(model, "x"), "average_slopes"),
    ],
)
def test_mistakes_are_named(model, call, message):
    with pytest.raises(BrmslikeError, match=message):
        call(model)
