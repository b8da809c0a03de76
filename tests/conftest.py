import matplotlib
import numpy as np
import pandas as pd
import pytest

matplotlib.use("Agg")


@pytest.fixture(scope="session")
def lines():
    """Two numeric predictors, a factor, a grouping, and responses of several kinds."""
    rng = np.random.default_rng(20)
    size = 80
    table = pd.DataFrame(
        {
            "x": rng.normal(3.25, 1, size),
            "z": rng.normal(0, 1, size),
            "f": np.resize(["a", "b", "c"], size),
            "g": np.repeat([f"g{i}" for i in range(8)], size // 8),
            "t": rng.uniform(1, 3, size),
        }
    )
    by_group = np.repeat(rng.normal(0, 1, 8), size // 8)
    table["y"] = 1 + 0.8 * table.x - 0.5 * table.z + rng.normal(0, 0.7, size)
    table["grouped"] = table.y + by_group
    table["count"] = rng.poisson(table.t * np.exp(0.3 + 0.4 * table.z))
    return table
