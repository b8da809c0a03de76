import json
from pathlib import Path

import numpy as np
import pytest

from brmslike import design_matrix

CASES = json.loads((Path(__file__).parents[1] / "reference" / "design.json").read_text())["cases"]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["formula"])
def test_columns_and_values_are_those_of_brms(case, table):
    found = design_matrix(case["formula"], table)
    assert list(found) == case["columns"]
    np.testing.assert_allclose(found, case["X"], rtol=1e-6, atol=1e-10)  # stored to seven digits
