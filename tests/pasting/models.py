"""Models that use brmslike's own additions, or that R would read otherwise if they were copied word for word."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from brmslike import bf, lf, nlf, positive, prior, set_rescor, von_bertalanffy

TABLE_FILE = Path(__file__).parents[1] / "reference/calls/data/mixed.csv"
TABLE = pd.read_csv(TABLE_FILE)
WIDE = prior("normal(0, 2)")

# The arguments of `fit` beside the table.
MODELS = {
    "index": {
        "formula": "y ~ index(f) + index(f):x",
        "prior": [prior("normal(1, 0.3)", term="f"), prior("normal(0, 0.2)", term="f:x"), prior("flat", "sigma")],
    },
    "two_indices": {"formula": "y ~ index(f) + index(step) + x", "prior": [WIDE, prior("normal(0, 0.2)", term="step")]},
    "indicator": {
        "formula": "choice ~ indicator(f, reference = 'b') + square(x) + (1 | factor(g))",
        "family": "bernoulli",
        "link": "probit",
        "prior": [prior("normal(0, 1/3)", coef="fa"), prior("uniform(0, 1)", "sd", group="g")],
    },
    "bspline": {
        "formula": "curve ~ bspline(t, knots = 4)",
        "prior": prior("normal(0, 0.5)", term="bspline(t, knots = 4)"),
    },
    "gamma": {"formula": "positive ~ x", "family": "Gamma", "prior": positive("normal(0, 0.2)", coef="x")},
    "growth": {"formula": von_bertalanffy("curve", "t", by="f")},
    "nonlinear": {
        "formula": bf("curve ~ top * plogis(k * t) + step/12 + t^(1/3)", "top + k ~ 1", nl=True) + lf("sigma ~ x"),
        "prior": [prior("lognormal(0, 1)", nlpar="top"), prior("normal(1, 0.5)", nlpar="k")],
    },
    "responses": {
        "formula": bf("w ~ x") + bf("count ~ index(f) + w", family="negbinomial") + set_rescor(False),
        "prior": [prior("normal(0, 0.5)", term="f", resp="count"), prior("", "sigma", resp="w", ub=1.2)],
    },
    "ordinal": {
        "formula": "rating ~ x + mo(step)",
        "family": "cumulative(probit)",
        "prior": [prior("dirichlet(3)", "simo"), prior("normal(0, 0.3)", "Intercept", coef="2")],
    },
    "student": {
        "formula": bf("heavy ~ x + f", nu=4, center=False) + lf("sigma ~ index(f)"),
        "family": "student(link_sigma = 'softplus')",
        "prior": [prior("normal(0, 0.3)"), prior("flat", coef="Intercept"), prior("normal(1, 0.2)", dpar="sigma")],
    },
    "index_beside_intercept": {"formula": "y ~ 1 + index(f)", "prior": WIDE},
    "varying_index": {
        "formula": "y ~ x + (index(f) | g) + (1 | kind)",
        "prior": [prior("flat", "sd", group="g"), prior("exponential(1)", "sd", group="g", coef="fb")],
    },
    "pooled_growth": {"formula": von_bertalanffy("curve", "t", by="f", theta="free", pooled=True)},
    "growth_of_older_file": {"formula": replace(von_bertalanffy("curve", "t", by="f"), sizes_per_sigma=10.0)},
    "support_of_one": {"formula": "y ~ x + z", "prior": prior("exponential(1)", coef="x", tag="slope")},
    "dot": {"formula": bf("mvbind(y, w) ~ ."), "columns": ["y", "w", "x", "z"]},
    "nested": {
        "formula": bf("y ~ a * x", nl=True) + nlf("a ~ pmin(b, pi) * log(t, 2)") + lf("b ~ z", center=True),
        "prior": prior("normal(0, 1)", nlpar="b"),
    },
    "mixture": {"formula": bf("two ~ x", sigma2="sigma1"), "family": "mixture(gaussian, nmix = 2, order = FALSE)"},
    "process": {"formula": "y ~ gp(x, k = 5, c = 1.5) + s(z, k = 5)", "prior": prior("inv_gamma(3, 2)", "lscale")},
    "categories": {
        "formula": "kind ~ x",
        "family": "categorical(refcat = 'q')",
        "prior": prior("normal(0, 1)", dpar="mur"),
    },
    "horseshoe": {"formula": "y ~ x + z + t", "prior": [prior("horseshoe(3)"), prior("gamma(2, 2)", "sigma")]},
    "wider_nu": {"formula": "heavy ~ 1", "family": "t", "prior": prior("", "nu", lb=0)},
}


def arguments_of(name):
    arguments = dict(MODELS[name])
    return arguments | {"data": TABLE[arguments.pop("columns", TABLE.columns)]}
