"""The cases in calls/, each given as R code, and how a fit is held against what brms made of it."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.reference.agreement import SHARES, assert_quantiles

FOLDER = Path(__file__).parent / "calls"
CASES = {path.stem: json.loads(path.read_text()) for path in sorted(FOLDER.glob("*.json"))}
SETTINGS = {"warmup": 1000, "iter": 2500, "seed": 1, "progress": False}
ADDRESS = ["class", "coef", "group", "resp", "dpar", "nlpar"]
OUR_CLASS = {"L": "cor", "Lrescor": "rescor", "Lcortime": "cortime", "Lme": "corme", "Llncor": "lncor"}
NOT_COMPARED = re.compile(r"bs_")  # the sign of a smooth's linear column is arbitrary
NUMBER = re.compile(r"-?\d+\.?\d*(?:e-?\d+)?")
SIX_DIGITS = 1e-5
# Here brms's R functions do not follow the model that it samples. tests/families checks ours against the densities.
WRONG_IN_BRMS = {"com_poisson": {"epred": None, "loo": None}, "wiener": {"epred": None}}


def objects_of(name):
    """The tables and matrices that the code names."""
    found = {}
    for key, entry in CASES[name]["objects"].items():
        table = pd.read_csv(FOLDER / entry["file"], index_col=0 if entry["kind"] == "matrix" else None)
        for column, levels in (entry.get("factors") or {}).items():
            table[column] = pd.Categorical(
                table[column].astype(str), list(map(str, levels)), column in (entry.get("ordered") or [])
            )
        found[key] = table
    return found


def assert_priors(model, reference):
    table = model.prior_summary().reindex(columns=["prior", *ADDRESS]).fillna("")
    ours = {tuple(row[ADDRESS]): row["prior"].replace(" ", "") for _, row in table.iterrows()}
    for row in (row for row in reference["prior_table"] if row["prior"]):
        address = (OUR_CLASS.get(row["class"], row["class"]), *(row.get(key, "") for key in ADDRESS[1:]))
        theirs = row["prior"].replace(" ", "").replace("lkj_corr_cholesky", "lkj")
        assert NUMBER.sub("#", ours[address]) == NUMBER.sub("#", theirs), address
        numbers = (list(map(float, NUMBER.findall(text))) for text in (ours[address], theirs))
        np.testing.assert_allclose(*numbers, rtol=1e-3, err_msg=str(address))


def assert_agrees(model, name):
    """In its priors, posterior, expected values of the first five rows, LOO and WAIC."""
    reference, draws = CASES[name]["reference"] | WRONG_IN_BRMS.get(name, {}), model.draws()
    assert model.nobs == reference["nobs"]
    assert_priors(model, reference)
    for parameter, expected in reference["parameters"].items():
        if not NOT_COMPARED.match(parameter):
            assert_quantiles(parameter, draws[parameter], expected, expected["ess_bulk"] or np.inf, rounded=SIX_DIGITS)
    if reference["epred"]:
        their_size = min(parameter["ess_bulk"] or np.inf for parameter in reference["parameters"].values())
        columns = model.posterior_epred()[:, :5].reshape(model.ndraws, -1).T
        assert len(columns) == len(reference["epred"]["q50"])
        for i, column in enumerate(columns):
            expected = {key: reference["epred"][key][i] for key in SHARES}
            assert_quantiles(f"epred[{i}]", column, expected, their_size, rounded=SIX_DIGITS)
    for kind in ("loo", "waic") if reference["loo"] else ():
        looseness = 3 if reference["loo"]["max_k"] > 0.7 else 1  # both estimates are then noisy
        found, expected = model.criterion(kind), reference[kind]
        for key in ("elpd", "se", "p"):
            assert getattr(found, key) == pytest.approx(expected[key], abs=looseness * (0.3 + 0.03 * expected["p"])), (
                kind
            )
