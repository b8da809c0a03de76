import numpy as np
import pandas as pd
import pytest
from scipy import stats

from brmslike.errors import BrmslikeError
from brmslike.tidy import point_interval

RAMP = np.arange(101.0)


def tidy(**offsets):
    parts = [pd.DataFrame({"f": name, ".draw": RAMP + 1, ".epred": RAMP + shift}) for name, shift in offsets.items()]
    return pd.concat(parts)


def test_a_row_for_each_group_and_width_in_order_of_appearance():
    summary = point_interval(tidy(b=0, a=1000), width=[0.9, 0.5])
    assert list(summary) == ["f", ".epred", ".lower", ".upper", ".width"]
    assert summary["f"].tolist() == ["b", "a", "b", "a"]
    expected = [[50, 25, 75, 0.5], [1050, 1025, 1075, 0.5], [50, 5, 95, 0.9], [1050, 1005, 1095, 0.9]]
    np.testing.assert_allclose(summary.drop(columns="f"), expected)


def test_median_and_shortest_interval_of_an_exponential():
    draws = stats.expon.ppf((np.arange(20_000) + 0.5) / 20_000)
    row = point_interval(draws, point="median", interval="hdi", width=0.9).iloc[0]
    assert row.tolist() == pytest.approx([np.log(2), 0, np.log(10), 0.9], abs=1e-3)


def test_shuffled_groups_of_unequal_size_agree_with_pandas():
    rng = np.random.default_rng(1)
    table = pd.DataFrame({"g": rng.choice([1, 2, 3, np.nan], 500), "v": rng.normal(size=500)})
    summary = point_interval(table, "v", by="g", width=0.8).set_index("g").sort_index()
    groups = table.groupby("g", dropna=False)["v"]
    np.testing.assert_allclose(summary["v"], groups.mean())
    np.testing.assert_allclose(summary[".upper"], groups.quantile(0.9))


def test_a_column_computed_from_the_draws_does_not_become_a_group():
    draws = tidy(a=0, b=1000).assign(doubled=lambda table: 2 * table[".epred"])
    assert point_interval(draws)[".epred"].tolist() == [50, 1050]
    assert point_interval(draws, "doubled")["doubled"].tolist() == [100, 2100]
    assert point_interval(draws, by=[])[".epred"].tolist() == [550]


def test_wide_draws_give_a_row_per_variable_even_a_constant_one():
    wide = pd.DataFrame({"b_x": RAMP, "nu": 2.0, ".chain": 1, ".iteration": RAMP + 1, ".draw": RAMP + 1})
    summary = point_interval(wide)
    assert dict(zip(summary[".variable"], summary[".value"], strict=True)) == {"b_x": 50, "nu": 2}


def test_arrays_are_draws_by_rows_by_categories_and_dicts_stay_apart():
    values = RAMP[:, None, None] + np.array([[0, 1], [10, 11], [20, 21]])
    summary = point_interval(values)
    assert summary[".value"].tolist() == (39 + 10 * summary[".row"] + summary[".category"].astype(int)).tolist()
    assert point_interval({"m": RAMP, "n": -RAMP}, by=[])[".value"].tolist() == [50, -50]


@pytest.mark.parametrize("interval", ["quantile", "hdi"])
def test_a_missing_draw_is_not_hidden(interval):
    assert point_interval([*RAMP, np.nan], interval=interval).iloc[0, :3].isna().all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"value": ".eprde"}, "Did you mean '.epred'"),
        ({"value": "f"}, "not numeric"),
        ({"by": "ff"}, "Did you mean 'f'"),
        ({"point": "medain"}, "Did you mean 'median'"),
        ({"interval": "hpdi"}, "Did you mean 'hdi'"),
        ({"width": 95}, "probability"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(BrmslikeError, match=message):
        point_interval(tidy(a=0), **options)
