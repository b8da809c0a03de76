"""Chapter 7 on the real tables: the source text's figures, and what the answers claim."""

import numpy as np
import pytest
from scipy.special import expit

from brmslike import has_real_table
from brmslike.recipes import run
from brmslike.recipes.happiness import simulate_town

pytestmark = pytest.mark.filterwarnings("ignore::brmslike.BrmslikeWarning")


def checked(name, table=None):
    if table and not has_real_table(table):
        pytest.skip(f"the real {table} table is not at hand; set BRMSLIKE_DATA to its folder")
    result = run(name)
    assert result.printed
    assert [each for each in result.printed if not each.agrees] == []
    assert not any(model.trouble for model in result.fits.values())
    return result


@pytest.mark.parametrize("name", ["7E2", "7E3", "7E4", "7H3"])
def test_entropies_and_divergences(name):
    checked(name)


@pytest.mark.slow
def test_tax_curves_cannot_be_told_apart():
    for comparison in checked("7H1", "Laffer").tables.values():
        assert comparison["elpd_diff"].min() > -2


@pytest.mark.slow
def test_student_errors_tame_the_outlier():
    tables = checked("7H2", "Laffer").tables
    assert (tables["the outlier, normal errors"]["Pareto k"] > 0.7).all()
    assert (tables["the outlier, Student-t errors"]["Pareto k"] < 0.7).all()


def test_the_collider_predicts_better_and_misleads():
    tables = checked("7H4").tables
    assert tables["comparison by PSIS"].loc["age alone", "elpd_diff"] < -100
    assert tables["coefficient of age"].loc["age and marriage", "Q97.5"] < 0
    assert tables["coefficient of age"].loc["age alone", "Estimate"] == pytest.approx(0, abs=0.01)


def test_fox_models_fall_into_two_clusters():
    comparison = checked("7H5", "foxes").tables["comparison by WAIC"]
    order = ["avgfood + groupsize + area", "groupsize + area", "avgfood + groupsize", "avgfood", "area"]
    assert comparison.index[0] == order[0]
    expected = [[0, 0], [-0.4, 1.4], [-0.4, 1.7], [-5.2, 3.4], [-5.3, 3.4]]
    np.testing.assert_allclose(comparison.loc[order, ["elpd_diff", "se_diff"]], expected, atol=0.35)


def test_the_town_marries_at_the_yearly_rate():
    town = simulate_town(0)
    married = np.mean([simulate_town(seed)["married"] for seed in range(200)], axis=0)
    chances = np.maximum(town["age"] - 17, 0)
    expected = 1 - (1 - expit(town["happiness"] - 4)) ** chances
    assert len(town) == 1300
    assert not married[town["age"] < 18].any()
    assert married[town["age"] == 18].any()
    assert married.mean() == pytest.approx(expected.mean(), abs=0.003)
