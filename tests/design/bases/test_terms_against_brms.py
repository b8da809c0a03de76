"""Whole s(), t2() and gp() terms against brms's standata, which make_expected_terms.R recorded."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from brmslike import bf, get_prior, prior
from brmslike.design.bases import raw_smooths
from brmslike.model.functions import functions_of
from brmslike.priors.prior import as_priors
from brmslike.specification.call import ModelCall, as_extras
from brmslike.specification.specification import Specification
from brmslike.terms.gaussian_process import GaussianProcess
from brmslike.terms.smooth import SmoothTerm

R = json.loads(Path(__file__).with_name("expected_terms.json").read_text())
TRAIN = pd.DataFrame(R["train"]).assign(o=lambda table: pd.Categorical(table.o, ordered=True))
RECORDED = pd.concat([TRAIN.iloc[R["shown"]], pd.DataFrame(R["new"])])
SMOOTHS = {f"{case['term']} {case['knots'] or ''}".strip(): case for case in R["smooths"]}
# Rescaling x can change which of two unpenalised directions comes first in mgcv, and for "fs" can turn them a little.
EITHER_ORDER = ['s(x, bs = "cs")', 's(z, bs = "cs", k = 5)']
TURNED = ['s(x, f, bs = "fs", k = 5)', 's(z, f, bs = "fs")']


def specification(term, priors=None, knots=None):
    return Specification(ModelCall(bf(f"y ~ {term}"), priors=as_priors(priors), extras=as_extras(knots=knots)), TRAIN)


def columns(case):
    """The term, its Xs, and Zs Zs' for each standard deviation."""
    spec = specification(case["term"], knots=case["knots"])
    [term] = [term for term in spec.terms if isinstance(term, SmoothTerm)]
    Xs, Zs = term.rows(term.scope.on(RECORDED)).values()
    assert term.sizes * len(term.curves) == case["ranks"]
    return term, Xs, [block @ block.T for block in np.hsplit(Zs, np.cumsum(case["ranks"])[:-1])]


def distance(actual, expected):
    return np.abs(actual - np.array(expected)).max() / np.abs(expected).max()


@pytest.mark.parametrize("name", [name for name in SMOOTHS if name not in EITHER_ORDER + TURNED])
def test_smooth(name):
    case = SMOOTHS[name]
    term, Xs, products = columns(case)
    assert [slot.coef for slot in term.b_slots] == case["names"]
    for ours, expected in zip(products, case["ZsZs"], strict=True):
        assert distance(ours, expected) < 1e-7
    if len(case["names"]) == 1 or (case["names"] and name.startswith("t2")):
        assert distance(np.abs(Xs), np.abs(case["Xs"])) < 1e-7
    elif case["names"]:  # mgcv leaves the directions of several unpenalised columns to rounding error
        assert distance(Xs @ np.linalg.lstsq(Xs, case["Xs"])[0], case["Xs"]) < 1e-7


@pytest.mark.parametrize("name", EITHER_ORDER)
def test_cubic_shrinkage_is_that_of_mgcv_in_one_order_of_its_null_space(name, monkeypatch):
    first, axes_of = columns(SMOOTHS[name])[2][0], raw_smooths.axes_of
    monkeypatch.setattr(raw_smooths, "axes_of", lambda span: axes_of(span)[:, ::-1])
    second = columns(SMOOTHS[name])[2][0]
    assert min(distance(ours, SMOOTHS[name]["ZsZs"][0]) for ours in (first, second)) < 1e-7


@pytest.mark.parametrize("name", TURNED)
def test_a_factor_smooth_on_a_thin_plate_is_that_of_mgcv_up_to_a_turn_of_its_null_space(name):
    """A turn changes the divisor that all the columns share, which is a largest sum of absolute values."""
    (wiggles, *trends), (their_wiggles, *their_trends) = columns(SMOOTHS[name])[2], np.array(SMOOTHS[name]["ZsZs"])
    ratio = np.trace(their_wiggles) / np.trace(wiggles)
    assert ratio == pytest.approx(1, abs=0.05)
    assert distance(ratio * wiggles, their_wiggles) < 1e-7
    assert distance(ratio * sum(trends), sum(their_trends)) < 1e-7


@pytest.mark.parametrize("case", R["processes"], ids=lambda case: case["term"])
def test_process(case):
    """The term is linear in its standard normal deviates, so one draw for each unit vector gives its covariance."""
    table = get_prior(f"y ~ {case['term']}", TRAIN)
    for coef, expected in case["priors"].items():
        [ours] = table[(table["class"] == "lscale") & (table.coef == coef)].prior
        numbers = (list(map(float, text.removeprefix("inv_gamma(")[:-1].split(","))) for text in (ours, expected))
        np.testing.assert_allclose(*numbers, rtol=1e-4)

    constants = [prior("constant(0.7)", class_="sdgp")]
    constants += [prior(f"constant({(2 + i) / 10})", class_="lscale", coef=x) for i, x in enumerate(case["lscale"])]
    spec = specification(f"0 + {case['term']}", [*constants, prior("constant(1)", class_="sigma")])
    [term] = [term for term in spec.terms if isinstance(term, GaussianProcess)]
    assert [slot.coef for slot in term.slots] == case["sdgp"] + case["lscale"]

    functions, [block] = functions_of(spec.structure), [block for block in spec.plan.blocks if block.latent_shape]
    [free] = functions.free
    draws = functions.results([x.key for x in spec.variables], {free: np.eye(len(block.priors))}, spec.inputs)
    values = functions.predictors([term.predictor.key], draws, spec.inputs | term.training_rows)[term.predictor.key]
    assert distance(values[:, R["shown"]].T @ values[:, :12], case["covariance"]) < 1e-7
