"""Models that cannot be fitted as written are refused before any sampling, with the cause and the mend."""

import numpy as np
import pandas as pd
import pytest

from brmslike import BrmslikeError, bf, fit, get_prior
from brmslike.design.table import as_table
from brmslike.families import FAMILIES
from brmslike.specification.call import ModelCall
from brmslike.specification.specification import Specification

REFUSED = [
    ("y ~ coutn", "no column 'coutn'. Did you mean 'count'"),
    ("y ~ . - coutn", "no column 'coutn'. Did you mean 'count'"),
    ("y ~ x - offset(z)", r"Write \+ offset\(-x\)"),
    ("f ~ x", r"response holds text or levels \('a', 'b', 'c'\).*categorical"),
    ("y ~ x + 2", r"inside I\(\)"),
    ("y ~ x^0.5", r"write I\(x\^0.5\)"),
    ("y ~ x * 1", "no term to cross"),
    ("y ~ x + 1 | g", "needs brackets"),
    ("y ~ Intercept + x", r"write 0 \+ Intercept"),
    ("y ~ np.log(x)", "Did you mean 'log'"),
    ("y ~ log(f)", "expected numbers here, not a factor"),
    ('y ~ I(f == "A")', "no level 'A'. Did you mean 'a'"),
    ("y ~ scale(0 * x + 0.1)", "is constant, so it cannot be scaled"),
    ("y ~ cut(x, c(3, 4))", "no level for rows .* Widen"),
    ("y ~ index(interaction(f, factor(g, levels = 'g1')))", "no level for rows"),
    ("y ~ I(1e90 * x):I(1e90 * z)", "past the limit of 1e.100 in size in rows"),
    ("y ~ s(count, k = 40)", "distinct"),
    ('y ~ s(x, bs = "bs", m = c(1, 1))', "degree 1 is not supported"),
    (bf("y ~ x", "sgima ~ x"), "no parameter 'sgima'.*Did you mean 'sigma'"),
    (bf("y ~ x", sigma=-1), "outside its range"),
    (bf("y ~ alpha * x", "alpah ~ 1", nl=True), "'alpah' has a formula, but is not in .* Did you mean 'alpha'"),
    (bf("y ~ a + b * x", "a ~ 1", nl=True), "'b' is neither a column nor a parameter.*add \"b ~ 1\""),
    (bf("y ~ z * x", "z ~ 1", nl=True), "'z' is both a non-linear parameter and a column.*Rename"),
    (bf("y ~ x", nl=True), "needs parameters with formulas"),
    ("y | trials(count) ~ x", r"trials\(\) is not supported for the family gaussian"),
    ("y | weights(z) ~ x", "numbers from 0. Not so in rows"),
    ("y | weights(0 * z, scale = TRUE) ~ x", "all 0"),
    ("y | se(0 * t) ~ x", "sigma = TRUE"),
    ("y | trunc(lb = 4) ~ x", r"outside the bounds of trunc\(\) in rows"),
    ("y | trunc(lb = 4, ub = 3) ~ x", "leave no values"),
    ("y | cens(f) ~ x", "takes left, none, right, interval"),
    ("y | cens(2) ~ x", "needs the upper ends"),
    ("y | cens(2, y - 1) ~ x", "leaves no values"),
    *(
        (f"y | {name}(t) ~ x", rf"{name}\(\) is not supported for the family")
        for name in ("rate", "thres", "dec", "vreal")
    ),
    ("y | subset(t > 2) ~ x", "Filter the table"),
    ("cbind(y, z) ~ x", r"mvbind\(a, b\)"),
]


@pytest.mark.parametrize(("formula", "message"), REFUSED, ids=str)
def test_bad_formulas(formula, message, lines):
    with pytest.raises(BrmslikeError, match=message):
        get_prior(formula, lines)


def test_pitfall_collinear_columns_are_named(lines):
    with pytest.raises(BrmslikeError, match=r"collinear.*'x', 'z', 'both'.*proper prior"):
        fit("y ~ x + t + z + both", lines.assign(both=lines.x - 2 * lines.z))


OUTSIDE = {
    "bernoulli": (1, [2, 0.5]),
    "beta": (0.5, [0, 1]),
    **dict.fromkeys(["zero_one_inflated_beta", "xbeta"], (1, [-0.1, 1.1])),
    "von_mises": (-3, [3.2, -4]),
    "hurdle_cumulative": (2, [-1, 1.5]),
    **dict.fromkeys(["geometric", "discrete_weibull", "com_poisson"], (0, [-1, 0.5])),
    "zero_inflated_beta": (0, [-0.1, 1]),
    **dict.fromkeys(["lognormal", "gamma", "exponential", "weibull"], (1, [0, -1])),
    **dict.fromkeys(["shifted_lognormal", "frechet", "inverse.gaussian", "wiener", "cox"], (1, [-1])),
    **dict.fromkeys(["hurdle_gamma", "hurdle_lognormal"], (0, [-0.1])),
    **dict.fromkeys(
        ["binomial", "beta_binomial", "zero_inflated_binomial", "zero_inflated_beta_binomial"], (3, [4, -1, 0.5])
    ),
    **{
        kind + name: (0, [-1, 0.5]) for kind in ("", "zero_inflated_", "hurdle_") for name in ("poisson", "negbinomial")
    },
    **dict.fromkeys(["cumulative", "sratio", "cratio", "acat"], (2, [0, 1.5])),
    **dict.fromkeys(["gaussian", "student", "skew_normal", "exgaussian", "asym_laplace"], (-1, [np.inf])),
}


@pytest.mark.parametrize("family", sorted(name for name, family in FAMILIES.items() if not family.by_category))
def test_response_outside_the_support_names_its_rows(family):
    inside, outside = OUTSIDE[family]
    formula = (
        "y | trials(3) ~ 1" if "binomial" in family.split("_") else "y | dec(1) ~ 1" if family == "wiener" else "y ~ 1"
    )
    for value in outside:
        with pytest.raises(BrmslikeError, match=r"rows 'q', 's'"):
            get_prior(formula, pd.DataFrame({"y": [inside, value, inside, value]}, index=list("pqrs")), family)


@pytest.mark.parametrize(
    ("formula", "family", "message"),
    [
        ("count ~ x", "binomial", r"count \| trials\(n\)"),
        ("cbind(count, count) ~ x", "binomial", r"write y \| trials\(n\)"),
        ("f ~ x", "bernoulli", "needs two levels"),
        ("f ~ x", "cumulative", "use an ordered Categorical"),
        ("ordered(f) ~ 0 + x", "cumulative", "intercept cannot be removed"),
        ("I(count + 1e12) ~ x", "cumulative", "from 2 to 100 categories, not more"),
        ("I(0 * x) ~ x", "categorical", "from 2 to 100 categories, not 1"),
    ],
)
def test_responses_of_the_wrong_kind(formula, family, message, lines):
    with pytest.raises(BrmslikeError, match=message):
        get_prior(formula, lines, family)


@pytest.mark.parametrize("values", [["yes", "no", "no"], [True, False, False], pd.Categorical(list("abb"), ["b", "a"])])
def test_pitfall_second_level_of_a_binary_response_is_the_success(values):
    spec = Specification(ModelCall(bf("y ~ 1"), "bernoulli"), as_table({"y": values}))
    assert spec.outcomes[0].response.y.tolist() == [1, 0, 0]
