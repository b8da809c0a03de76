import json
from pathlib import Path

import pandas as pd
import pytest

REFERENCE = Path(__file__).parents[1] / "reference"


@pytest.fixture
def table():
    """The twelve rows on which brms made design.json."""
    spec = json.loads((REFERENCE / "design.json").read_text())
    rows = pd.read_csv(REFERENCE / spec["data"])
    for name, levels in spec["factors"].items():
        rows[name] = pd.Categorical(rows[name], levels, ordered=name in spec["ordered"])
    return rows
