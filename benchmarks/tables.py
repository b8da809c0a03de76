"""The simulated tables that every side of a benchmark fits."""

import numpy as np
import pandas as pd
from scipy.special import expit


def correlated(rows: int, columns: int, seed: int = 0) -> pd.DataFrame:
    """Standardised predictors x0, x1, ... with correlations of 0.8, a continuous response y and a binary one, hit."""
    rng = np.random.default_rng(seed)
    x = 0.2**0.5 * rng.standard_normal((rows, columns))
    x += 0.8**0.5 * rng.standard_normal((rows, 1))
    signal = x @ np.resize([0.6, -0.4], columns)
    table = pd.DataFrame(x, copy=False).add_prefix("x")
    return table.assign(y=signal + 0.8 * rng.standard_t(8, rows), hit=1 * (rng.random(rows) < expit(signal)))


def grouped(groups: int, rows_each: int, seed: int = 0) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    g, x = np.repeat(np.arange(groups), rows_each), rng.standard_normal(groups * rows_each)
    y = (1 + rng.normal(0, 1, groups))[g] + (0.5 + rng.normal(0, 0.5, groups))[g] * x + rng.standard_normal(len(x))
    return pd.DataFrame({"y": y, "x": x, "g": [f"g{level}" for level in g]})


def growth(seed: int = 0) -> pd.DataFrame:
    """Six species of eight animals, with masses as shares of the largest."""
    rng = np.random.default_rng(seed)
    species, age = np.repeat(np.arange(6), 8), rng.uniform(1, 15, 48)
    mass = (1 - np.exp(-rng.uniform(0.2, 0.5, 6)[species] * age)) ** 5 + rng.normal(0, 0.06, 48)
    return pd.DataFrame({"mass": mass, "age": age, "species": [f"s{level}" for level in species]})


def wiggly(rows: int = 800, seed: int = 0) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 10, rows)
    return pd.DataFrame({"x": x, "y": np.sin(x) + 0.1 * x + rng.normal(0, 0.7, rows)})


def terms(columns: int | range) -> str:
    return " + ".join(f"x{i}" for i in (range(columns) if isinstance(columns, int) else columns))
