import pytest

from brmslike import BrmslikeError, bf
from brmslike.formula.update import update_formula

DOT = ["x", "z", "w"]


@pytest.mark.parametrize(
    ("old", "change", "expected"),
    [
        ("y ~ x", ". ~ . + z", "y ~ x + z"),
        ("y ~ x", "~ . + z", "y ~ x + z"),
        ("y ~ x * z", ". ~ . - z:x", "y ~ x + z"),
        ("y ~ x + z", ". ~ . * w", "y ~ x + z + w + x:w + z:w"),
        ("y ~ 0 + x", ". ~ . + z", "y ~ 0 + x + z"),
        ("y ~ x", ". ~ . - x", "y ~ 1"),
        ("y ~ .", ". ~ . - z", "y ~ x + w"),
        ("y ~ x + (1 | g)", ". ~ . - (1|g)", "y ~ x"),
        ("y + 1 ~ x", ". / 2 ~ .", "(y + 1) / 2 ~ x"),
        ("y | weights(w) ~ x", "log(.) ~ .", "log(y) | weights(w) ~ x"),
        ("y | weights(w) ~ x", ". | trunc(lb = 0) ~ .", "y | weights(w) + trunc(lb = 0) ~ x"),
        ("y | weights(w) ~ x", ". | weights(z) ~ .", "y | weights(z) ~ x"),
        ("y | weights(w) ~ x", "y ~ .", "y ~ x"),
    ],
)
def test_dot_stands_for_the_old_side(old, change, expected):
    assert str(update_formula(bf(old), change, DOT)) == expected


def test_other_formulas_and_fixed_values_stay_until_replaced():
    old = bf("y ~ x", "sigma ~ x", nu=2)
    assert update_formula(old, ". ~ z", DOT) == bf("y ~ z", "sigma ~ x", nu=2)
    assert update_formula(old, bf(". ~ .", "sigma ~ . + z", "nu ~ 1"), DOT) == bf("y ~ x", "sigma ~ x + z", "nu ~ 1")


def test_non_linear_parameters_go_with_their_expression():
    old = bf("y ~ a + b * x", "a + b ~ 1", nl=True)
    assert update_formula(old, ". ~ exp(a)", DOT) == bf("y ~ exp(a)", "a ~ 1", nl=True)


def test_removing_what_is_not_there_is_refused():
    with pytest.raises(BrmslikeError, match=r"wieght cannot be removed.*Did you mean 'weight'"):
        update_formula(bf("y ~ x + weight"), ". ~ . - wieght", DOT)
