import numpy as np
import pytest

from brmslike import bf, get_prior, prior
from brmslike.design.table import as_table
from brmslike.priors.numeric import read_prior
from brmslike.specification.call import ModelCall
from brmslike.specification.specification import Specification
from tests.test_against_brms import CASES, table_of

KEY = ["class", "coef", "group", "dpar", "nlpar"]


@pytest.mark.filterwarnings("ignore::brmslike.BrmslikeWarning")
@pytest.mark.parametrize("name", CASES)
def test_prior_table_is_that_of_brms(name):
    case = CASES[name]
    formula, link = bf(*case["formula"], nl=case["nl"], **case["fixed"]), case["link"] or None
    priors = tuple(prior(**{"class_" if k == "class" else k: x for k, x in row.items()}) for row in case["priors"])
    if priors:
        table = Specification(ModelCall(formula, case["family"], link, priors), as_table(table_of(case))).priors.table()
    else:
        table = get_prior(formula, table_of(case), case["family"], link=link)
    expected = {
        ("cor" if row["class"] == "L" else row["class"], *(row[key] for key in KEY[1:])): row["prior"]
        for row in case["reference"]["prior_table"]
    }
    found = table.set_index(KEY).prior
    for key, text in expected.items():
        ours, theirs = read_prior(found[key]), read_prior(text)
        assert (ours.name, ours.arguments) == (theirs.name, pytest.approx(theirs.arguments, rel=1e-12)), key
    set_here = table[(table.source != "(vectorized)") & (table.prior != "(flat)")]
    assert set(set_here.set_index(KEY).index) <= expected.keys()


def defaults(formula, data, **options):
    return get_prior(formula, data, **options).query("coef == ''").set_index("class").prior.to_dict()


def test_pitfall_defaults_follow_the_median_and_mad():
    rows = {"y": [3.0, 10.04, 21, 30, 100], "x": [1, 3, 2, 5, 4]}  # the MAD is 1.4826 * 10.96
    expected = {"b": "(flat)", "Intercept": "student_t(3, 21, 16.2)", "sigma": "student_t(3, 0, 16.2)"}
    assert defaults("y ~ x", rows) == expected


@pytest.mark.parametrize(("median", "rounded"), [(20.05, 20), (-19.95, -20), (72.45, 72.4), (81.55, 81.6), (-0.04, 0)])
def test_median_is_rounded_as_in_r(median, rounded):
    assert defaults("y ~ 1", {"y": [median]})["Intercept"] == f"student_t(3, {rounded}, 2.5)"


def test_offsets_shift_the_intercepts_default():
    rows = {"y": [1, 2, 4, 3, 6, 5], "k": np.resize([1e5, 2e5, 3], 6)}
    assert defaults("y ~ offset(k / 7)", rows)["Intercept"] == "student_t(3, -14282.3571428571, 2.5)"
