import numpy as np
import pandas as pd
import pytest

from brmslike import BrmslikeError, bspline_basis, design_matrix, standardize, unstandardize


@pytest.mark.parametrize("dtype", [float, "Int64", "int64[pyarrow]", object])
def test_series_keeps_its_labels_and_missing_values(dtype):
    x = pd.Series([2, None, 4, 6], list("abcd"), dtype, "x")
    pd.testing.assert_series_equal(standardize(x), pd.Series([-1, np.nan, 0, 1], x.index, name="x"))


def test_only_numeric_columns_of_a_copy_change():
    table = pd.DataFrame({"x": [2, 4, 6], "f": list("abc"), "flag": [True, False, True]})
    pd.testing.assert_frame_equal(standardize(table), table.assign(x=[-1.0, 0.0, 1.0]))
    assert table.x.tolist() == [2, 4, 6]


def test_like_lends_its_mean_and_sd():
    like = pd.DataFrame({"x": [2, 4, 6], "z": [0, 10, 20]})
    assert standardize(pd.DataFrame({"z": [30], "x": [0]}), like).to_numpy().tolist() == [[2, -2]]
    assert standardize(pd.Series([30], name="z"), like).tolist() == [2]
    assert standardize(8, like.x) == 2
    assert unstandardize(np.array([[2], [-2]]), like.x).tolist() == [[8], [0]]


@pytest.mark.parametrize(
    ("x", "like", "message"),
    [
        (pd.DataFrame({"k": [0.1] * 3}), None, "the column 'k' cannot be standardised"),
        ([1], None, "values that vary"),
        ([1, 2, np.inf], None, "finite"),
        (pd.Series(["1", "2"], name="v"), None, "'v' does not hold numbers"),
        (pd.Series(pd.Categorical([1, 2]), name="v"), None, "'v' does not hold numbers"),
        ([[1, 2], [3]], None, "does not hold numbers"),
        ([[1, 20], [2, 40]], None, "several columns"),
        (pd.DataFrame([[1, 2], [3, 5]], columns=["x", "x"]), None, "several columns"),
        (pd.DataFrame({"x": [1]}), pd.DataFrame({"z": [1, 2]}), "like has no column 'x'"),
        ([1], pd.DataFrame({"z": [1, 2]}), "a Series named as one of its columns"),
    ],
)
def test_what_cannot_be_standardised_is_refused(x, like, message):
    with pytest.raises(BrmslikeError, match=message):
        standardize(x, like)


def test_linear_basis_is_a_hat_on_each_quantile():
    basis = bspline_basis([0, 1, 2, 4], knots=3, degree=1, like=range(5))
    np.testing.assert_allclose(basis, [[1, 0, 0], [0.5, 0.5, 0], [0, 1, 0], [0, 0, 1]], atol=1e-12)


def test_basis_is_that_of_the_formula_term(lines):
    np.testing.assert_allclose(bspline_basis(lines.x, 5), design_matrix("~ 0 + bspline(x, 5)", lines))


@pytest.mark.parametrize(("x", "like"), [([1, np.nan, 3], None), ([], None), ([1], [[1, 2], [3, 4]])])
def test_basis_needs_one_column_of_finite_numbers(x, like):
    with pytest.raises(BrmslikeError, match="one column of finite numbers"):
        bspline_basis(x, 3, like=like)
