"""Writes saved fits in today's format, beside what they predicted. Run it once for each format version.

Between them the models hold everything that a fit remembers from its table.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd

from brmslike import bf, fit, fit_multiple, lf, nlf, prior, von_bertalanffy
from brmslike.storage.files import VERSION

rng, size = np.random.default_rng(1), 24
TABLE = pd.DataFrame(
    {
        "x": rng.uniform(1, 5, size),
        "z": rng.normal(size=size),
        "f": np.resize(["b", "a"], size),
        "g": np.resize([3, 1, 2], size),
        "o": pd.Categorical(np.resize(["low", "mid", "top", "mid"], size), ordered=True),
        "y": rng.gamma(4, size=size),
    },
    index=[f"row {i}" for i in range(size)],
)
FEW = {"chains": 2, "iter": 16, "seed": 1}
PRIORS_ONLY = {"sample_prior": "only", **FEW}
NORMAL = prior("normal(0, 1)")
MODELS = {
    "transforms": lambda: fit(
        "log(y) ~ poly(x, 2) + scale(z) + cut(z, 2) + bs(z, df = 3) + ns(x, df = 2) + I(x - mean(x)):f + o + offset(z)",
        TABLE,
        prior=[NORMAL, prior("normal(0, 2)", coef="scalez", ub=3)],
        sample_prior="yes",
        **FEW,
    ),
    "groups": lambda: fit("y ~ x + (1 + x | g)", TABLE, control={"adapt_delta": 0.9}, **FEW),
    "special": lambda: fit(
        bf("y | weights(x) + trunc(lb = 0) ~ f + s(x, by = f, k = 4) + gp(z, k = 3) + mo(o) + (1 | f:g)", nu=4),
        TABLE,
        "student",
        NORMAL,
        **PRIORS_ONLY,
    ),
    "ordinal": lambda: fit("o ~ x + z", TABLE, "cumulative", prior("horseshoe(1)"), link="probit", **PRIORS_ONLY),
    "growth": lambda: fit(von_bertalanffy("y", "x", by="g", theta="free"), TABLE, **PRIORS_ONLY),
    "responses": lambda: fit(
        bf("y ~ z + mo(o, id = 'o') + (1 | p | gr(g, cov = A))") + bf("x ~ f + (1 | p | gr(g, cov = A))"),
        TABLE,
        prior=[prior("normal(0, 1)", resp=resp) for resp in "yx"],
        data2={"A": pd.DataFrame(0.3 + 0.7 * np.eye(3), [1, 2, 3], [1, 2, 3])},
        thin=2,
        **PRIORS_ONLY,
    ),
    "mixture": lambda: fit(
        bf("y ~ x", sigma2="sigma1") + nlf("mu2 ~ a * z") + lf("a ~ 1"),
        TABLE,
        "mixture(gaussian, student)",
        [prior("normal(0, 1)", dpar="mu1"), prior("normal(0, sigma1)", nlpar="a", tag="slope")],
        **PRIORS_ONLY,
    ),
    "series": lambda: fit(
        "y ~ s(z, bs = 'cc', k = 4) + t2(x, g, k = 3) + ar(gr = f)",
        TABLE,
        prior=[NORMAL, prior("normal(0, 0.3)", "ar")],
        knots={"z": [-4, 4]},
        **PRIORS_ONLY,
    ),
    "imputed": lambda: fit_multiple("y ~ x", [TABLE, TABLE.assign(x=TABLE.x + TABLE.z / 10)], **FEW),
}

if __name__ == "__main__":
    folder = Path(__file__).parent / f"version-{VERSION}"
    folder.mkdir()  # a released version's files are never written again
    for name, make in MODELS.items():
        model = make()
        model.save(folder / f"{name}.fit")
        new = model.data.iloc[[4, 1]].assign(x=[2.2, 3.3], z=[0.1, -0.2])
        expected = {
            "sampler": model.sampler,
            "means": model.draws().mean().to_dict(),
            "priors": model.prior_summary().prior.tolist(),
            "epred": model.posterior_epred(new).mean(axis=0).ravel().tolist(),
            "log_lik": model.log_lik().mean(),
        }
        (folder / f"{name}.json").write_text(json.dumps(expected) + "\n")
