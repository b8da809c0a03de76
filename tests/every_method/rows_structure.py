"""Further ordinal and categorical models, mixtures, nested formulas and joint priors."""

import numpy as np
from scipy import special, stats

from brmslike import bf, lf, nlf, prior
from tests.every_method.distributions import Categories, Known
from tests.every_method.row import Model, line, slope
from tests.every_method.rows_basic import cumulative, thresholds

NO_RESIDUALS = ("residuals",)


def cratio(eta, d, t):
    first, second = np.moveaxis(1 - np.exp(-np.exp(-thresholds(d, eta))), -1, 0)
    return Categories(np.stack([1 - first, first * (1 - second), first * second], axis=-1))


def acat(eta, d, t):
    steps = np.cumsum(-thresholds(d, eta), axis=-1)
    return Categories(special.softmax(np.concatenate([0 * steps[..., :1], steps], axis=-1), axis=-1))


def shared_steps(d, t):
    steps = np.hstack([0 * d.sigma, *(d[f"simo_mostepidEQs1[{k}]"] for k in (1, 2, 3))])
    return line(d, t) + (d.bsp_mostepidEQs + d["bsp_mostepidEQs:x"] * t.x) * 3 * np.cumsum(steps, axis=1)[:, t.step - 1]


MODELS = {
    "cratio": Model("rating ~ x", "cratio('cloglog')", cratio, slope, refuses=NO_RESIDUALS),
    "acat": Model("rating | thres(2) ~ x", "acat", acat, slope, refuses=NO_RESIDUALS),
    "equidistant": Model(
        "rating ~ x",
        "cumulative(threshold = 'equidistant')",
        cumulative,
        slope,
        [prior("gamma(10, 10)", "delta")],
        refuses=NO_RESIDUALS,
    ),
    "no reference category": Model(
        "f ~ x",
        "categorical(refcat = NA)",
        lambda eta, d, t: Categories(special.softmax(eta, axis=-1)),
        lambda d, t: np.stack([line(d, t, f"mu{level}_") for level in "abc"], axis=-1),
        refuses=("residuals", "r_squared"),
    ),
    "rate": Model(
        "count | rate(w) ~ x",
        "negbinomial",
        lambda eta, d, t: Known(stats.nbinom(d.shape * t.w, d.shape / (d.shape + np.exp(eta)))),
    ),
    "shared simplex": Model('real ~ mo(step, id = "s") * x', predictor=shared_steps),
    "nested": Model(
        bf("real ~ a * x", nl=True) + nlf("a ~ exp(b) + z") + lf("b ~ 1"),
        predictor=lambda d, t: (np.exp(d.b_b_Intercept) + t.z) * t.x,
    ),
    "R2D2": Model("real ~ x + z", predictor=lambda d, t: line(d, t) + d.b_z * t.z, priors=[prior("R2D2(0.1, 30)")]),
    "parameter in a prior": Model("real ~ x", priors=[prior("normal(0, sigma / 5)")]),
}
