"""What functions of whole columns learn from, where rows are dropped or levels unused. The values are brms 2.23's."""

import numpy as np
import pandas as pd
import pytest

from brmslike import BrmslikeError, design_matrix, fit, prior

pytestmark = pytest.mark.filterwarnings("ignore:.*rows are incomplete")

X = np.arange(1.0, 41)
GAPS = pd.DataFrame({"x": X, "y": np.where(X <= 30, np.sin(X), np.nan), "g": np.resize([1, 2, 3, 4], 40)})


@pytest.mark.parametrize(
    "term",
    [
        "I(x - mean(x))",
        "scale(x)",
        "I(scale(log(x))^2)",
        "poly(x, 2)",
        "bs(x, df = 5)",
        "ns(x, df = 3)",
        "bspline(x, 4)",
        "I(x / max(x))",
        "I(x > quantile(x, 0.3))",
        "cut(x, 2)",
        "as.numeric(factor(-x))",
    ],
)
def test_a_term_learns_from_every_row_that_has_its_columns(term):
    pd.testing.assert_frame_equal(design_matrix(f"y ~ {term}", GAPS), design_matrix(f"~ {term}", GAPS).iloc[:30])


def test_rows_that_lack_the_column_teach_nothing():
    table = GAPS.assign(x=GAPS.x.mask(X > 38))
    assert design_matrix("y ~ I(x - mean(x))", table).iloc[0, 1] == -18.5


@pytest.mark.parametrize(
    ("right", "coefficient", "first"),
    [
        ("0 + I(x - mean(x))", "b_IxMmeanx", -19.5),
        ("0 + (0 + I(x - mean(x)) | g)", "r_g[1,IxMmeanx]", -19.5),
        ("0 + offset(x - mean(x))", None, -14.5),
        ("0 + I(x - mean(x)) + offset(x - mean(x))", "b_IxMmeanx", -19.5),
    ],
)
def test_offsets_learn_from_the_fitted_rows_and_terms_from_all(right, coefficient, first):
    priors = prior("normal(0, 1)") if str(coefficient).startswith("b_") else None
    model = fit(f"y ~ {right}", GAPS, prior=priors, sample_prior="only", iter=20)
    expected = first * model.draws()[coefficient] + (-14.5 if "offset" in right else 0) if coefficient else first
    for rows in (None, GAPS.iloc[:1]):
        np.testing.assert_allclose(model.posterior_linpred(rows)[:, 0], expected)


def test_the_response_learns_from_the_fitted_rows():
    assert fit("I(x - mean(x)) ~ y", GAPS, iter=20).observed()[0] == -14.5


@pytest.mark.parametrize("ordered", [False, True])
@pytest.mark.parametrize(
    ("term", "expected"),
    [
        ("f", [1, 3, 4]),
        ("as.factor(f)", [1, 3, 4]),
        ("factor(f)", [1, 2, 3]),
        ("factor(f, levels = c('top', 'mid', 'high', 'low'))", [4, 3, 1]),
        ("cut(x, c(0, 2, 4, 6, 8))", [1, 3, 4]),
    ],
)
def test_as_numeric_counts_unused_levels_as_r_does(term, expected, ordered):
    table = {"f": pd.Categorical(["low", "high", "top"], ["low", "mid", "high", "top"], ordered), "x": [1, 5, 7]}
    assert design_matrix(f"~ 0 + as.numeric({term})", table).iloc[:, 0].tolist() == expected


def test_relevel_by_position_counts_unused_levels():
    table = {"f": pd.Categorical(["low", "high", "top"], ["low", "mid", "high", "top"])}
    assert design_matrix("~ relevel(f, 3)", table).columns.str[-3:].tolist()[1:] == ["low", "top"]


def test_as_numeric_of_an_interaction_is_refused():
    with pytest.raises(BrmslikeError, match="interaction"):
        design_matrix("~ as.numeric(interaction(a, b))", {"a": ["p", "q"], "b": ["r", "s"]})
