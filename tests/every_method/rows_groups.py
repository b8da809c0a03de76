"""Group-level terms beyond independent normal effects of one group."""

import numpy as np
import pandas as pd
from scipy import special

from brmslike import prior
from tests.every_method.distributions import Categories
from tests.every_method.row import TABLE, Model, line

LEVELS = ["s", "q", "p", "r"]
KINSHIP = pd.DataFrame(0.6 ** np.abs(np.subtract.outer(range(4), range(4))), LEVELS, LEVELS)
GROUPED = TABLE.assign(arm=np.where(TABLE.g < "r", "low", "high"), h=np.resize(["t", "p", "s"], len(TABLE)))


def effects(d, group, levels, coefficient):
    return np.hstack([d[f"r_{group}[{level},{coefficient}]"] for level in levels])


def varying_line(d, t):
    return line(d, t) + effects(d, "g", t.g, "Intercept") + effects(d, "g", t.g, "x") * t.x


def two_memberships(d, t):
    first = effects(d, "mmgh", t.g, "Intercept") + effects(d, "mmgh", t.g, "mmcxz") * t.x
    second = effects(d, "mmgh", t.h, "Intercept") + effects(d, "mmgh", t.h, "mmcxz") * t.z
    return line(d, t) + (t.w * first + t.n * second) / (t.w + t.n)


def varying_steps(d, t):
    heights = 3 * np.cumsum(np.hstack([0 * d.b_x, *(d[f"simo_mostep1[{k}]"] for k in (1, 2, 3))]), axis=1)
    slopes = d.bsp_mostep + effects(d, "g", t.g, "mostep")
    return line(d, t) + effects(d, "g", t.g, "Intercept") + slopes * heights[:, t.step - 1]


def by_threshold(d, t):
    own = [effects(d, "g", t.g, f"Intercept[{k}]") + effects(d, "g", t.g, f"z[{k}]") * t.z for k in (1, 2)]
    return np.stack([d.b_x * t.x + part for part in own], axis=-1)


def adjacent(eta, d, t):
    steps = eta - np.stack([d[f"b_Intercept[{k}]"] for k in (1, 2)], axis=-1)
    return Categories(special.softmax(np.insert(np.cumsum(steps, axis=-1), 0, 0, axis=-1), axis=-1))


MODELS = {
    "related groups": Model(
        "real ~ x + (x | gr(g, cov = A))", predictor=varying_line, options={"data2": {"A": KINSHIP}}
    ),
    "student groups in strata": Model(
        "real ~ x + (x | gr(g, by = arm, dist = 'student'))",
        predictor=varying_line,
        priors=[prior("gamma(40, 4)", "df", group="g")],
        table=GROUPED,
    ),
    "multiple membership": Model(
        "real ~ x + (mmc(x, z) | mm(g, h, weights = cbind(w, n)))", predictor=two_memberships, table=GROUPED
    ),
    "varying monotonic slope": Model("real ~ x + mo(step) + (mo(step) | g)", predictor=varying_steps),
    "varying thresholds": Model("rating ~ x + (cs(z) | g)", "acat", adjacent, by_threshold, refuses=("residuals",)),
}
