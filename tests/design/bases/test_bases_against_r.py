"""Every basis against values from R, mgcv and brms, which make_expected.R recorded to 12 digits."""

import json
from pathlib import Path

import numpy as np
import pytest

from brmslike.design.bases.gaussian_process import HilbertBasis, length_scale_prior
from brmslike.design.bases.polynomial import Polynomial, polynomial_contrasts
from brmslike.design.bases.smooths import Smooth
from brmslike.design.bases.splines import BSpline, NaturalSpline

R = json.loads(Path(__file__).with_name("expected.json").read_text())


def assert_close(actual, expected, tolerance=1e-10):
    """Each row to a tolerance relative to its largest entry, since extrapolated rows are far larger than others."""
    expected = np.array(expected)
    assert actual.shape == expected.shape
    sizes = np.abs(expected).max(axis=1, keepdims=True)
    sizes[sizes == 0] = 1
    np.testing.assert_allclose(actual / sizes, expected / sizes, rtol=0, atol=tolerance)


def recorded_rows(variable, table="train"):
    return np.concatenate([np.array(R[table][variable])[R["shown"]], R["new"][variable]])


def training_and_recorded_points(case):
    table = case.get("table", "train")
    training = np.column_stack([R[table][name] for name in case["variables"]]).astype(float)
    return training, np.column_stack([recorded_rows(name, table) for name in case["variables"]]).astype(float)


def arguments(case):
    return {name.lower().replace(".", "_"): value for name, value in dict(case["arguments"]).items()}


@pytest.mark.parametrize(
    ("basis", "case"),
    [
        pytest.param(basis, case, id=f"{name}({case['variable']}, {arguments(case)})")
        for name, basis in [("poly", Polynomial), ("bs", BSpline), ("ns", NaturalSpline)]
        for case in R[name]
    ],
)
def test_unpenalised_basis(basis, case):
    learnt = basis.learn(np.array(R["train"][case["variable"]], dtype=float), **arguments(case))
    assert_close(learnt.matrix(recorded_rows(case["variable"])), case["matrix"])


@pytest.mark.parametrize("expected", R["contrasts"], ids=len)
def test_polynomial_contrasts(expected):
    assert_close(polynomial_contrasts(len(expected)), expected)


def by_and_multipliers(name):
    """What `learn` is given, and what multiplies the recorded rows of each smooth."""
    if name is None:
        return None, [np.ones(len(recorded_rows("x")))]
    training, recorded = np.array(R["train"][name]), recorded_rows(name)
    if name not in ("f", "o"):
        return training.astype(float), [recorded]
    levels = "abc" if name == "f" else "bc"  # o is ordered
    return training == levels[0], [recorded == level for level in levels]


@pytest.mark.parametrize("case", R["smooths"], ids=lambda case: f"{case['term']} on {case['table']}")
def test_smooth(case):
    training, recorded = training_and_recorded_points(case)
    by, multipliers = by_and_multipliers(case["by"])
    unpenalised, penalised = Smooth.learn(training, by=by, **arguments(case)).matrices(recorded)
    expected_unpenalised = np.hsplit(np.array(case["Xs"]), len(multipliers))

    for multiplier, Xs, ZsZs, rank in zip(multipliers, expected_unpenalised, case["ZsZs"], case["ranks"], strict=True):
        ours, Zs = unpenalised * multiplier[:, None], penalised * multiplier[:, None]
        assert Zs.shape[1] == rank
        assert_close(Zs @ Zs.T, ZsZs, 1e-8)
        assert ours.shape == Xs.shape
        is_thin_plate = arguments(case).get("bs", "tp") == "tp"
        if Xs.shape[1] == 1 or (is_thin_plate and len(case["variables"]) == 1):
            assert_close(ours * np.sign(np.sum(ours * Xs, axis=0)), Xs, 1e-8)


@pytest.mark.parametrize(
    "case", [case for case in R["smooths"] if len(case["variables"]) < 3], ids=lambda case: case["term"]
)
def test_unpenalised_columns_of_a_smooth_have_the_same_span_and_lengths(case):
    """mgcv leaves the directions of several unpenalised columns to rounding error, but not their lengths."""
    training, recorded = training_and_recorded_points(case)
    by, multipliers = by_and_multipliers(case["by"])
    smooth = Smooth.learn(training, by=by, **arguments(case))
    ours = smooth.matrices(recorded)[0] * multipliers[0][:, None]
    expected = np.array(case["Xs"])[:, : ours.shape[1]]
    mixing = np.linalg.lstsq(ours, expected)[0]
    assert_close(ours @ mixing, expected, 1e-8)

    if smooth.bs == "tp" and case["ranks"][0] == 1:  # here mgcv rotates them and does not rescale
        assert_close(ours @ ours.T, expected @ expected.T)
        return
    on_training = smooth.matrices(training)[0] * (1 if by is None else by[:, None])
    lengths = np.linalg.norm(on_training, axis=0)
    np.testing.assert_allclose(np.sort(lengths), np.sort(np.linalg.norm(on_training @ mixing, axis=0)), rtol=1e-8)


@pytest.mark.parametrize("case", R["mirrored"], ids=lambda case: case["term"])
def test_a_thin_plate_on_symmetric_knots_is_that_of_mgcv_or_its_mirror_image(case):
    """With evenly spaced values repeated unequally, rounding error decides which of the two mgcv builds."""
    training, recorded = training_and_recorded_points(case)
    both = [Smooth.learn(sign * training, **arguments(case)).matrices(sign * recorded) for sign in (1, -1)]
    Xs, Zs = min(both, key=lambda pair: abs(np.linalg.norm(pair[0]) - np.linalg.norm(case["Xs"])))
    assert_close(np.abs(Xs), np.abs(case["Xs"]), 1e-8)
    assert_close(Zs @ Zs.T, case["ZsZs"][0], 1e-8)


@pytest.mark.parametrize("case", R["gp"], ids=lambda case: case["term"])
def test_gaussian_process(case):
    training, recorded = training_and_recorded_points(case)
    basis = HilbertBasis.learn(training, **arguments(case))
    assert_close(basis.matrix(recorded), case["matrix"])
    assert_close(basis.frequencies, case["frequencies"])
    assert length_scale_prior(training, arguments(case).get("scale", True)) == case["prior"]
