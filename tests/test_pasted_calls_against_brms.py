"""Each call in reference/calls is pasted, held against brms, and then taken through every method of a fit."""

import re

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import brmslike as bl
from tests.reference.pasted import CASES, SETTINGS, assert_agrees, objects_of

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::brmslike.BrmslikeWarning")]

FEW = {"ndraws": 40, "seed": 1}
# What may be refused, by the start of the case's name.
CATEGORIES = "acat|categorical|cratio|hurdle_cumulative|ordinal|thres|groups_ordinal"
REFUSED = {
    "fitted": "cox|logistic_normal",
    "predicted": "cox",
    "residuals": f"cox|{CATEGORIES}",
    "effects": "cox|logistic_normal",
    "check": "cox",
    "bambi": "logistic_normal",
}
METHODS = {
    "fitted": lambda fit: fit.fitted(**FEW).Estimate,
    "predicted": lambda fit: fit.predict(**FEW).iloc[:, 0],
    "residuals": lambda fit: fit.residuals(**FEW).Estimate.dropna(),
    "effects": lambda fit: [len(bl.conditional_effects(fit, fit.effects[0][0], **FEW).axes) if fit.effects else 1],
    "check": lambda fit: [len(bl.pp_check(fit, ndraws=5).axes)],
    "bambi": lambda fit: [len(str(fit.model)), len(fit.model.graph().source)],
}


@pytest.mark.parametrize("name", CASES)
def test_a_pasted_call_agrees_with_brms_and_has_every_method(name, tmp_path):
    model = bl.from_r(CASES[name]["code"], objects_of(name), **SETTINGS)
    assert_agrees(model, name)

    model.save(tmp_path / "fit")
    loaded = bl.load(tmp_path / "fit")
    pd.testing.assert_frame_equal(loaded.draws(), model.draws())
    pd.testing.assert_frame_equal(loaded.prior_summary(), model.prior_summary())
    assert loaded.idata["posterior"].sizes["chain"] == model.nchains
    for outcome in loaded.outcomes:
        for method, call in METHODS.items():
            try:
                values = call(loaded.of(outcome.resp or None))
            except bl.BrmslikeError as error:
                assert re.match(REFUSED[method], name) and re.search("not (supported|defined)", str(error)), error
            else:
                assert len(values) and np.isfinite(values).all(), method
            plt.close("all")
