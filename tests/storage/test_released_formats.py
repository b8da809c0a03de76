"""A fit saved by any release opens whole, and predicts what it did then."""

import json
from pathlib import Path

import pytest

from brmslike import load
from brmslike.storage.files import VERSION

FILES = sorted((Path(__file__).parent / "saved").glob("version-*/*.fit"))


def test_every_version_has_files():
    assert {path.parent.name for path in FILES} == {f"version-{number}" for number in range(1, VERSION + 1)}


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_released_file_opens_whole(path):
    model, expected = load(path), json.loads(path.with_suffix(".json").read_text())
    assert (model.sampler, model.data.index[4]) == (expected["sampler"], "row 4")
    assert model.draws().mean().to_dict() == pytest.approx(expected["means"])
    assert model.prior_summary().prior.tolist() == expected["priors"]
    new = model.data.iloc[[4, 1]].assign(x=[2.2, 3.3], z=[0.1, -0.2])
    assert model.posterior_epred(new).mean(axis=0).ravel().tolist() == pytest.approx(expected["epred"])
    assert model.log_lik().mean() == pytest.approx(expected["log_lik"])
    assert "Regression Coefficients" in str(model)
