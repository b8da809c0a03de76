"""Chapter 9's results against the figures that the source prints, and against what the answers claim."""

import numpy as np
import pytest

from brmslike import BrmslikeWarning, has_real_table
from brmslike.recipes import chapter9, names, run
from brmslike.recipes.legs import simulate_legs
from brmslike.recipes.registry import find

needs_rugged = pytest.mark.skipif(not has_real_table("rugged"), reason="needs the real rugged table")


def test_every_recipe_can_be_imported_from_the_chapter():
    functions = [find(name).function for name in names("chapter9")]
    assert len(functions) == 17
    assert all(getattr(chapter9, function.__name__) is function for function in functions)


def test_simulated_legs_are_nearly_equal_and_under_half_the_height():
    people = simulate_legs(np.random.default_rng(1), 10_000)
    assert (people.leg_left - people.leg_right).std() == pytest.approx(0.02 * np.sqrt(2), rel=0.03)
    assert (people.leg_left / people.height).mean() == pytest.approx(0.45, abs=0.002)


def test_9e4_estimates_the_exact_effective_sizes():
    (sizes,) = run("9E4").tables.values()
    assert sizes["Effective, estimated"].tolist() == pytest.approx(sizes["Effective, exact"].tolist(), rel=0.25)


@pytest.mark.slow
@needs_rugged
def test_9m1_sigma_ignores_its_prior():
    exponential, uniform = run("9M1").tables["Sigma"].to_numpy()
    assert uniform == pytest.approx(exponential, abs=0.001)


@pytest.mark.slow
@needs_rugged
def test_9m2_pushes_the_negative_slope_against_zero():
    result = run("9M2")
    before, after = (result.tables["Slopes"].loc[name] for name in result.fits)
    assert before.loc["Slope, elsewhere", "u-95% CI"] < 0 < after.loc["Slope, elsewhere", "l-95% CI"] < 0.002
    assert after.loc["Slope, Africa", "Estimate"] == pytest.approx(before.loc["Slope, Africa", "Estimate"], abs=0.03)
    assert not any(model.trouble for model in result.fits.values())


@pytest.mark.slow
def test_9h1_draws_the_quartiles_of_the_normal_and_the_cauchy():
    quartiles = run("9H1").tables["Draws"][["25%", "50%", "75%"]].to_numpy()
    assert quartiles == pytest.approx(np.array([[-0.674, 0, 0.674], [-1, 0, 1]]), abs=0.15)


@pytest.mark.slow
def test_9h2_matches_the_printed_comparison():
    with pytest.warns(BrmslikeWarning, match="Idaho"):
        result = run("9H2")
    assert {model.sampler for model in result.fits.values()} == {"nuts"}
    for criterion, gap, error in [("WAIC", -6.7, 4.6), ("PSIS", -6.6, 4.7)]:
        found = result.tables[f"comparison by {criterion}"]
        assert found.index.tolist() == ["Age", "Both", "Marriage rate"]
        assert found.elpd_diff.tolist() == pytest.approx([0, -0.9, gap], abs=0.3)
        assert found.se_diff.tolist() == pytest.approx([0, 0.3, error], abs=0.2)


@pytest.mark.slow
def test_9h3_and_9h4_the_bound_truncates_the_posterior_and_lowers_the_penalty():
    free, bounded = run("9H4").fits.values()
    assert not free.trouble
    assert not bounded.trouble
    slopes = ["b_leg_left", "b_leg_right"]
    truncated = free.draws().query("b_leg_right > 0")[slopes]
    assert bounded.draws()[slopes].mean().tolist() == pytest.approx(truncated.mean().tolist(), abs=0.25)
    assert bounded.criterion("loo").p < free.criterion("loo").p - 0.1
