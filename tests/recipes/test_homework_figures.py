"""The homework on the real tables: the source text's figures, and what the answers claim."""

import pytest

from brmslike import has_real_table
from brmslike.recipes import run

pytestmark = pytest.mark.filterwarnings("ignore::brmslike.BrmslikeWarning")


def checked(name, table):
    if not has_real_table(table):
        pytest.skip(f"the real {table} table is not at hand; set BRMSLIKE_DATA to its folder")
    result = run(name)
    assert result.printed
    assert [each for each in result.printed if not each.agrees] == []
    assert not any(model.trouble for model in result.fits.values())
    return result


def winners(result):
    return {result.tables[f"comparison by {criterion}"].index[0] for criterion in ("WAIC", "PSIS")}


def test_all_three_predictors_win_for_the_foxes():
    assert winners(checked("HW2", "foxes")) == {"avgfood + groupsize + area"}


@pytest.mark.slow
def test_no_spline_clearly_beats_the_line_for_the_blossoms():
    result = checked("HW3", "cherry_blossoms")
    assert result.tables["comparison by PSIS"].loc["line", "elpd_diff"] > -0.35
    assert result.fits["line"].data["temp"].max() < 9


@pytest.mark.slow
def test_the_s_shaped_curve_wins_for_the_dinosaurs():
    result = checked("HW4", "Dinosaurs")
    assert winners(result) == {"S-shaped"}
    assert result.fits["line"].fitted({"age": [0]})["Estimate"].item() < 0
    every_species = result.fits["six species"]
    assert (every_species.fitted()["Estimate"] - every_species.data["share"]).abs().max() < 0.35
