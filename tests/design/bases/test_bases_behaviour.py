"""What the bases promise beyond agreement with R: saved state, large inputs and clear refusals."""

import tracemalloc
from dataclasses import asdict

import numpy as np
import pytest
from scipy.spatial.distance import pdist

from brmslike.design.bases.gaussian_process import HilbertBasis, length_scale_prior
from brmslike.design.bases.polynomial import Polynomial, polynomial_contrasts
from brmslike.design.bases.smooths import Smooth
from brmslike.design.bases.splines import BSpline, NaturalSpline
from brmslike.errors import BrmslikeError, BrmslikeWarning

POINTS = np.random.default_rng(1).normal(size=(60, 4))
X = POINTS[:, 0]
FIVE_VALUES = np.arange(20.0) % 5
SMOOTHS = ["tp", "cr", "bs", "ps"]


def columns(basis, x):
    return np.hstack(basis.matrices(x)) if isinstance(basis, Smooth) else basis.matrix(x)


@pytest.mark.parametrize(
    ("kind", "x", "arguments"),
    [
        (Polynomial, X, {"degree": 3.0}),
        (Polynomial, X, {"degree": 2.0, "raw": True}),
        (BSpline, X, {"df": 6.0, "degree": 2.0}),
        (NaturalSpline, X, {"df": 4.0}),
        *[(Smooth, POINTS[:, :1], {"bs": bs, "k": 7.0}) for bs in SMOOTHS],
        (Smooth, POINTS[:, :2], {}),
        (HilbertBasis, POINTS[:, :2], {"k": 4.0}),
    ],
)
def test_a_basis_rebuilt_from_its_fields_codes_any_rows_as_in_training(kind, x, arguments):
    learnt = kind.learn(x, **arguments)
    fields = asdict(learnt)
    assert all(type(value) in (np.ndarray, int, float, bool, str) for value in fields.values())
    for rows in (slice(7, 8), slice(0, 0)):
        np.testing.assert_allclose(columns(kind(**fields), x[rows]), columns(learnt, x)[rows], atol=1e-10)


def test_polynomials_stay_orthonormal_at_high_degrees():
    for matrix in (Polynomial.learn(1e9 + X, 12).matrix(1e9 + X), polynomial_contrasts(95)):
        np.testing.assert_allclose(matrix.T @ matrix, np.eye(matrix.shape[1]), atol=1e-10)
        np.testing.assert_allclose(matrix.sum(axis=0), 0, atol=1e-10)


@pytest.mark.parametrize("x", [X, FIVE_VALUES], ids=["distinct", "tied at both ends"])
def test_quantile_basis_sums_to_one(x):
    basis = BSpline.on_quantiles(x, 15)
    np.testing.assert_allclose(basis.knots, np.quantile(x, np.arange(1, 14) / 14))
    assert basis.matrix(x).shape == (len(x), 17)
    np.testing.assert_allclose(basis.matrix(x).sum(axis=1), 1)


def test_too_small_a_df_is_raised_with_a_warning():
    with pytest.warns(BrmslikeWarning, match="3 columns"):
        assert BSpline.learn(X, df=2).matrix(X).shape == (60, 3)


@pytest.mark.parametrize("bs", SMOOTHS)
@pytest.mark.parametrize("unit", [1e-12, 1e12])
def test_a_smooth_of_one_variable_ignores_its_units_and_rises_with_it(bs, unit):
    Xs, Zs = Smooth.learn(X, bs, k=5).matrices(X)
    scaled_Xs, scaled_Zs = Smooth.learn(X * unit, bs, k=5).matrices(X * unit)
    np.testing.assert_allclose(scaled_Xs, Xs, atol=1e-9)
    np.testing.assert_allclose(scaled_Zs @ scaled_Zs.T, Zs @ Zs.T, atol=1e-9)
    assert np.corrcoef(Xs[:, 0], X)[0, 1] == pytest.approx(1)


def test_a_first_level_that_sits_at_the_mean_takes_its_scale_from_all_rows():
    x = np.arange(21.0)
    np.testing.assert_allclose(Smooth.learn(x, by=x == 10).matrices(x)[0], Smooth.learn(x).matrices(x)[0])


@pytest.mark.parametrize("variables", [1, 2])
def test_a_thin_plate_with_many_points_is_repeatable_and_centred(variables):
    x = np.random.default_rng(2).uniform(size=(2500, variables))
    first, second = (columns(Smooth.learn(x, k=10), x) for _ in range(2))
    np.testing.assert_array_equal(first, second)
    np.testing.assert_allclose(first.mean(axis=0), 0, atol=1e-9)


def test_many_rows_need_little_memory():
    x = np.random.default_rng(3).uniform(size=(30_000, 2))
    tracemalloc.start()
    try:
        Smooth.learn(x[:, :1]).matrices(x[:, :1])
        assert length_scale_prior(x) == "inv_gamma(1.494197, 0.056607)"
        assert tracemalloc.get_traced_memory()[1] < 150e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("variables", [1, 2, 3, 4])
def test_a_process_is_scaled_by_the_largest_distance(variables):
    x = POINTS[:, :variables]
    assert HilbertBasis.learn(x, 2).unit == pytest.approx(pdist(x).max())


def test_a_process_merges_points_that_differ_by_rounding():
    assert length_scale_prior(np.array([0, 0.3, 0.1 + 0.2, 1])) == length_scale_prior(np.array([0, 0.3, 1]))


@pytest.mark.parametrize("bad", [2.5, -3, 0, np.nan, np.inf, 1e9, "4", True, [4, 5]], ids=repr)
@pytest.mark.parametrize(
    ("learn", "name"),
    [
        (Polynomial.learn, "degree"),
        (BSpline.learn, "degree"),
        (BSpline.learn, "df"),
        (BSpline.on_quantiles, "n_knots"),
        (NaturalSpline.learn, "df"),
        (Smooth.learn, "k"),
        (HilbertBasis.learn, "k"),
    ],
)
def test_sizes_must_be_modest_whole_numbers(learn, name, bad):
    with pytest.raises(BrmslikeError, match=f"{name} must be a whole number"):
        learn(X, **{name: bad})


@pytest.mark.parametrize(
    ("learn", "x", "arguments", "message"),
    [
        (Polynomial.learn, FIVE_VALUES, {"degree": 5}, "at most 4"),
        (Polynomial.learn, X, {"raw": "no"}, "TRUE or FALSE"),
        (BSpline.learn, np.ones(5), {}, "every value is 1"),
        (BSpline.learn, X, {"knots": [0, 50]}, "unlike 50"),
        (BSpline.learn, X, {"knots": "a"}, "finite numbers"),
        (BSpline.learn, X, {"knots": [np.nan]}, "finite numbers"),
        (BSpline.learn, X, {"boundary_knots": [1]}, "two different numbers"),
        (BSpline.learn, X, {"df": 5, "boundary_knots": [50, 60]}, "no value lies between"),
        (NaturalSpline.learn, np.r_[np.zeros(30), 1, 2], {"df": 3}, "every knot falls on that boundary"),
        *[(Smooth.learn, FIVE_VALUES, {"bs": bs}, "k = 10 .* distinct values, 5") for bs in SMOOTHS],
        (Smooth.learn, np.ones(20), {}, "use a linear term"),
        (Smooth.learn, X, {"bs": "ad"}, "not supported"),
        (Smooth.learn, X, {"by": np.zeros(60)}, "zero in every row"),
        (Smooth.learn, POINTS, {}, "one to three variables"),
        (Smooth.learn, POINTS[:, :2], {"bs": "cr"}, "takes one variable"),
        (Smooth.learn, np.c_[X, 2 * X + 1], {}, "determined by the others"),
        (Smooth.learn, np.c_[X, np.full(60, 0.1)], {}, "too few distinct values"),
        (Smooth.learn, np.r_[X, 1e12], {"bs": "cr", "k": 30}, "unevenly spread"),
        (Smooth.learn, np.r_[X, 1e9], {}, "unevenly spread"),
        (HilbertBasis.learn, POINTS[:, :3], {"k": 20}, "8,000 basis functions"),
        (HilbertBasis.learn, X, {"k": 5, "c": 0}, "positive number"),
        (HilbertBasis.learn, X, {"k": 5, "c": [1, 2]}, "one per variable"),
        (HilbertBasis.learn, np.ones(5), {"k": 5}, "two distinct values"),
    ],
)
def test_refusals_name_the_cause(learn, x, arguments, message):
    with pytest.raises(BrmslikeError, match=message):
        learn(x, **arguments)
