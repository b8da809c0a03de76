"""A model with its mathematics written out by hand, as the modules rows_*.py list them.

A row gives the linear predictor from the draws `d`, each a column vector, and the table `t`. From that it gives the
response's distribution, by SciPy.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy import stats

from tests.every_method.distributions import Known

rng, SIZE = np.random.default_rng(7), 24
TABLE = pd.DataFrame(
    {
        "x": rng.uniform(2, 5, SIZE),
        "z": rng.normal(size=SIZE),
        "f": np.resize(["a", "b", "c"], SIZE),
        "g": np.repeat(["p", "q", "r", "s"], SIZE // 4),
        "step": np.resize([1, 2, 3, 4], SIZE),
        "n": rng.integers(4, 9, SIZE),
        "w": rng.uniform(0.5, 2, SIZE),
        "c": np.resize([0, 1, 0, -1, 0, 2], SIZE),
        "real": rng.normal(size=SIZE),
        "positive": rng.gamma(3, 0.5, SIZE),
        "share": rng.beta(3, 3, SIZE),
        "count": rng.permutation(np.resize([0, 1, 2, 3, 4, 1], SIZE)),
        "yes": np.resize(["no", "yes", "yes"], SIZE),
        "rating": pd.Categorical(np.resize(["low", "mid", "high", "mid"], SIZE), ["low", "mid", "high"], ordered=True),
    },
    index=[f"row {i}" for i in range(SIZE)],
)
TABLE["positive0"], TABLE["share0"] = (TABLE[name].where(TABLE["count"] > 0, 0) for name in ("positive", "share"))
TABLE["upper"] = TABLE.positive + 1


def line(d, t, of=""):
    return d[f"b_{of}Intercept"] + d[f"b_{of}x"] * t.x


def slope(d, t):
    return d.b_x * t.x


def normal(eta, d, t):
    return Known(stats.norm(eta, d.sigma))


@dataclass
class Model:
    formula: object
    family: str = "gaussian"
    distribution: Callable = normal
    predictor: Callable | None = line  # None where the basis is held against mgcv and brms elsewhere
    priors: list = field(default_factory=list)
    options: dict = field(default_factory=dict)  # of fit and get_prior
    table: pd.DataFrame = field(default_factory=lambda: TABLE)  # with TABLE's columns and rows, and any others
    refuses: tuple = ()  # the checks that it refuses by name
