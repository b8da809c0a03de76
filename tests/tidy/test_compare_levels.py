import numpy as np
import pandas as pd
import pytest

from brmslike.errors import BrmslikeError
from brmslike.tidy import compare_levels


@pytest.fixture
def draws():
    """The value is slope * x * draw, with slopes 1, 3 and 7."""
    rows = pd.DataFrame({"f": list("aabbcc"), "x": [1, 2] * 3, ".row": range(6)})
    table = rows.merge(pd.DataFrame({".draw": [1, 2, 3, 4]}), how="cross")
    return table.assign(**{".epred": table["f"].map({"a": 1, "b": 3, "c": 7}) * table["x"] * table[".draw"]})


def slopes(result):
    ratios = (result[".epred"] / result["x"] / result[".draw"]).groupby(result["f"])
    assert (ratios.std() == 0).all()
    return ratios.mean().to_dict()


def test_all_pairs_a_reference_or_chosen_pairs(draws):
    assert slopes(compare_levels(draws, "f")) == {"b - a": 2, "c - a": 6, "c - b": 4}
    assert slopes(compare_levels(draws, "f", reference="b")) == {"a - b": -2, "c - b": 4}
    assert slopes(compare_levels(draws, "f", pairs=[("a", "c")])) == {"a - c": -6}


def test_rows_are_matched_by_draw_not_by_position(draws):
    result = compare_levels(draws.sample(frac=1, random_state=1), "f", pairs=[("c", "b")])
    assert len(result) == 8
    assert slopes(result) == {"c - b": 4}


def test_ratios_and_numeric_levels(draws):
    result = compare_levels(draws, "x", comparison="ratio")
    assert set(result["x"]) == {"2 / 1"}
    np.testing.assert_allclose(result[".epred"], 2)


def test_variables_of_wide_draws():
    wide = pd.DataFrame({"a": [1.0, 2], "b": [5.0, 9], "sigma": [1.0, 1], ".draw": [1, 2]})
    assert compare_levels(wide, ".variable", ["a", "b"])[".value"].tolist() == [4, 7]


def test_a_column_tied_to_the_levels_needs_within(draws):
    named = draws.assign(name=draws["f"].str.upper())
    with pytest.raises(BrmslikeError, match="within="):
        compare_levels(named, "f")
    assert slopes(compare_levels(named, "f", within="x"))["b - a"] == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"within": []}, "several rows in one draw"),
        ({"reference": "aa"}, "Did you mean 'a'"),
        ({"pairs": ("a", "b")}, "list of pairs"),
        ({"pairs": [("a", "b")], "reference": "a"}, "not both"),
    ],
)
def test_mistakes_are_named(draws, options, message):
    with pytest.raises(BrmslikeError, match=message):
        compare_levels(draws, "f", **options)
