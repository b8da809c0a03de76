"""The autocorrelation terms that leave rows independent. The others are in terms/test_autocorrelation_methods.py."""

import numpy as np
import pandas as pd

from brmslike import prior
from tests.every_method.row import SIZE, TABLE, Model, line
from tests.every_method.rows_basic import poisson

GROUPS = ["p", "q", "r", "s"]
CHAIN = pd.DataFrame(np.eye(4, k=1) + np.eye(4, k=-1), GROUPS, GROUPS)
TIMED = TABLE.assign(time=np.resize(np.arange(6), SIZE), place=np.arange(SIZE))


def with_areas(d, t):
    return line(d, t) + np.hstack([d[f"rcar[{GROUPS.index(area) + 1}]"] for area in t.g])


def with_residuals(d, t):
    return line(d, t) + np.hstack([d[f"err[{place + 1}]"] for place in t.place])


MODELS = {
    f"car {kind}": Model(
        f"count ~ x + car(W, g, '{kind}')",
        "poisson",
        poisson,
        with_areas,
        [prior("normal(0, 0.15)", "sdcar"), *([prior("beta(4, 4)", "car")] if kind == "escar" else [])],
        {"data2": {"W": CHAIN}},
    )
    for kind in ("escar", "bym2")
} | {
    f"latent {term}": Model(
        f"count ~ x + {term}(time, g)",
        "poisson",
        poisson,
        with_residuals,
        [prior("normal(0, 0.15)", "sderr")],
        table=TIMED,
    )
    for term in ("cosy", "unstr")
}
