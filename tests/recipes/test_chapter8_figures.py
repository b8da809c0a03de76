"""Chapter 8's recipes against the figures that the two texts print, and against what their answers claim."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text

from brmslike import data_grid, has_real_table
from brmslike.recipes import names, run

pytestmark = pytest.mark.filterwarnings("ignore:(?s).*p_waic is above:brmslike.BrmslikeWarning")

TABLES = {
    **dict.fromkeys(["8.1.1", "8.1.2", "8.1.3", "8.1.4", "8.2", "8H3"], "rugged"),
    **dict.fromkeys(["8H5", "8H6", "8H7"], "Wines2012"),
    "8H4": "nettle",
}
RECIPES = [
    pytest.param(name, marks=[pytest.mark.slow] if name == "8H3" else [])
    for name in [*names("chapter8"), *names("chapter8_text")]
]


@cache
def real(name):
    if name in TABLES and not has_real_table(TABLES[name]):
        pytest.skip(f"the real {TABLES[name]} table is not at hand")
    return run(name)


@pytest.mark.parametrize("name", RECIPES)
def test_printed_figures_are_matched_by_sound_fits(name):
    assert [each for each in real(name).printed if not each.agrees] == []
    assert not any(model.trouble for model in real(name).fits.values())


@pytest.mark.parametrize("name", RECIPES)
def test_figures_show_no_column_names(name):
    result = real(name)
    raw = {each for model in result.fits.values() for each in [*model.data, *model.labels, *model.labels.values()]}
    for figure in result.figures.values():
        shown = {text.get_text().partition(" = ")[0] for text in figure.findobj(Text)}
        assert not shown & {*raw, ".value", ".epred", ".slope", ".model"}


def test_the_three_rugged_models_compare_as_printed():
    tables = real("8.1.3").tables
    assert list(tables["WAIC"].index) == ["interaction", "two intercepts", "one line"]
    assert tables["WAIC"]["elpd_diff"].tolist() == pytest.approx([0, -3.6, -35.4], abs=0.5)
    assert tables["LOO, and stacking weights"]["weight"].tolist() == pytest.approx([0.88, 0.12, 0], abs=0.03)


def test_case_93_is_lesotho():
    assert real("8.1.3").fits["interaction"].data.index[93 - 1] == "Lesotho"


def test_africa_is_surely_poorer_only_on_flatter_land():
    gap = real("8.2").tables["the gap"]
    assert (gap.loc[:0.25, "u-97% CI"] < 0).all()
    assert (gap.loc[0.75:, "u-97% CI"] > 0).all()
    assert (gap["l-97% CI"] < 0).all()


def test_the_tulip_priors_favour_no_direction():
    slopes = real("8.3.4").fits["Interaction"].prior_fit().fixef().drop("Intercept")
    assert slopes["Estimate"].tolist() == pytest.approx([0, 0, 0], abs=0.02)


def test_hot_tulips_have_no_blooms_and_cold_ones_follow_the_chapter():
    model = real("8M2").fits["switched"]
    assert not model.posterior_epred(model.data.assign(cold=0)).any()
    chapter = real("8.3.2").fits["Interaction"]
    np.testing.assert_allclose(model.fitted()["Estimate"], chapter.fitted()["Estimate"], atol=0.01)


def test_ravens_interact_but_not_linearly():
    assert list(real("8M3").tables["LOO"].index) == ["Saturating", "Linear interaction", "Additive"]


def test_signed_priors_bound_all_three_slopes():
    draws = real("8M4").fits["signed"].prior_fit().draws()
    assert (draws[["b_water", "b_shade", "b_water:shade"]] * [1, -1, -1] > 0).all(axis=None)


def test_waic_cannot_choose_whether_to_include_the_bed():
    behind = real("8H2").tables["WAIC, like for like"].loc["no bed"]
    assert 0 < -behind["elpd_diff"] < behind["se_diff"]


@pytest.mark.slow
def test_seychelles_sways_most_and_thick_tails_widen_the_interaction():
    tables = real("8H3").tables
    assert list(tables["the most influential nations"].index[:2]) == ["Seychelles", "Switzerland"]
    means = pd.DataFrame({name: tables[name]["Estimate"] for name in ("Normal", "Student-t")})
    normal, student = means.loc["Slope, Africa"] - means.loc["Slope, elsewhere"]
    assert 0 < normal < student


def test_area_clouds_the_seasons_spread_but_not_the_interaction():
    upper = {name: table["u-95% CI"] for name, table in real("8H4").tables.items() if "u-95% CI" in table}
    assert upper["languages ~ spread + area"]["spread"] > 0
    assert upper["the interaction, with area"]["length:spread"] < 0


def test_judges_and_wines_rank_as_in_the_text():
    judges, wines = real("8H5").tables.values()
    assert list(judges.index[[0, -2, -1]]) == ["John Foy", "Jean-M Cardebat", "Robert Hodgson"]
    assert set(wines.index[:5]) == {"B2", "J2", "D2", "D1", "B1"}
    assert list(wines.index[wines["l-95% CI"] * wines["u-95% CI"] > 0]) == ["I2"]


def test_the_highest_and_lowest_expected_scores_are_for_reds():
    model = real("8H7").fits["interactions"]
    grid = data_grid(model, "flight", {"judge.amer": [0, 1], "wine.amer": [0, 1]})
    scores = model.fitted(grid)["Estimate"]
    assert grid.loc[[scores.idxmax(), scores.idxmin()]].to_numpy().tolist() == [["red", 1, 0], ["red", 0, 1]]
