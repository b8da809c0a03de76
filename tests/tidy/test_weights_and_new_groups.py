import numpy as np
import pandas as pd
import pytest

from brmslike import BrmslikeError, average_comparisons, average_predictions, average_slopes, fit, prior

rng = np.random.default_rng(8)
TABLE = pd.DataFrame({"x": rng.normal(size=24), "f": ["a", "b"] * 12, "g": np.repeat(range(6), 4), "y": 1})
TABLE["h"] = list("pqr") * 8
CELLS = pd.DataFrame({"x": [0, 1, 2, -1], "f": list("aabb"), "g": [0, 1, 2, 3], "h": "p", "people": [3, 1, 0, 5]})
AVERAGES = [
    lambda model, **options: average_predictions(model, **options),
    lambda model, **options: average_comparisons(model, "x", [0, 1], **options),
    lambda model, **options: average_slopes(model, "x", **options),
]


@pytest.fixture(scope="module")
def model():
    priors = [prior("normal(0, 0.3)"), prior("normal(0, 0.3)", "Intercept"), prior("normal(0.6, 0.05)", "sd")]
    return fit("y ~ x + f + (1 | g) + (1 | h)", TABLE, "poisson", priors, sample_prior="only", iter=200, seed=1)


@pytest.mark.parametrize("average", AVERAGES)
@pytest.mark.parametrize("by", [None, "f"])
def test_a_weight_counts_as_that_many_rows(model, average, by):
    everyone = CELLS.loc[CELLS.index.repeat(CELLS.people)]
    weighted = average(model, newdata=CELLS, weights="people", by=by)
    pd.testing.assert_frame_equal(weighted, average(model, newdata=everyone, by=by))


def test_post_stratification_is_the_weighted_mean_of_the_cells(model):
    expected = np.average(model.posterior_epred(CELLS), axis=1, weights=CELLS.people)
    np.testing.assert_allclose(average_predictions(model, newdata=CELLS, weights="people")[".epred"], expected)


@pytest.mark.parametrize("average", AVERAGES)
@pytest.mark.parametrize("columns", [["g"], ["g", "h"]])
def test_the_mean_over_new_groups_is_the_lognormal_mean_in_every_draw(model, average, columns):
    cells = {"newdata": CELLS.drop(columns=columns), "weights": "people", "by": "f"}
    found = average(model, new_groups=columns, seed=1, **cells).iloc[:, -1]
    at_zero = average(model, re_formula="~ (1 | h)" if columns == ["g"] else "NA", **cells).iloc[:, -1]
    variance = np.tile(sum(model.draws()[f"sd_{name}__Intercept"] ** 2 for name in columns), 2)
    errors = (found / at_zero / np.exp(variance / 2) - 1) / np.sqrt(np.expm1(variance) / 1000)
    assert abs(errors.mean()) < 4 / np.sqrt(model.ndraws)
    assert 0.8 < errors.std() < 1.2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": "peple"}, "Did you mean 'people'"),
        ({"weights": "f"}, "not numeric"),
        ({"weights": "x"}, "negative in row 3"),
        ({"weights": [1, 2, 3, 4]}, "name of a column"),
        ({"weights": "people", "by": "g"}, "all 0"),
        ({"weights": "people", "newdata": CELLS.assign(people=[1, 2, None, 3])}, "missing"),
        ({"new_groups": "f"}, "only as grouping factors"),
        ({"new_groups": "g", "by": "g"}, "cannot also be set"),
        ({"new_groups": "g", "re_formula": "NA"}, "leaves them out"),
        ({"new_groups": "g", "ngroups": 10**6}, "ngroups must be"),
        ({"new_groups": "g", "newdata": CELLS.assign(h="typo")}, "never saw: .?typo"),
        ({"new_groups": "g", "newdata": CELLS.assign(h="typo"), "re_formula": "~ (1 | g) + (1 | h)"}, "never saw"),
        ({"new_groups": "g", "re_formula": "~ (1 | h)"}, "leaves them out"),
        ({"new_groups": "g", "at": {"h": "typo"}}, "never saw"),
    ],
)
def test_mistakes_are_named(model, options, message):
    with pytest.raises(BrmslikeError, match=message):
        average_predictions(model, **{"newdata": CELLS, **options})
