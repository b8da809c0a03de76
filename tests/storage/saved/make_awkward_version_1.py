"""Writes, with release a39220a, fits of tables that later versions read in another way or refuse."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from brmslike import fit, prior

FOLDER = Path(__file__).parent
rng, size = np.random.default_rng(2), 24
x = np.arange(1.0, size + 1)
TABLE = pd.DataFrame(
    {
        "x": x,
        "z": rng.normal(size=size),
        "y": np.where(x <= 20, rng.normal(size=size), np.nan),
        "f": pd.Categorical(np.resize(["low", "high", "top"], size), ["low", "mid", "high", "top"]),
        "sex": np.resize(["male", "Male", "female"], size),
        "id": np.resize(np.array([10**19 * k + i for k in (2, 3) for i in range(3)], dtype=object), size),
        "measured": pd.Categorical(np.resize(np.linspace(0.5, 6, 12), size)),
        "bins": pd.cut(x, 3),
        "month": pd.Categorical(pd.period_range("2020-01", periods=3, freq="M").repeat(8)),
        "coded": pd.arrays.ArrowExtensionArray(pa.array(list("ab") * 12).dictionary_encode()),
        "lists": pd.arrays.ArrowExtensionArray(pa.array([[1, 2]] * size)),
    },
    index=[f"row {i}" for i in range(size)],
)
FEW = {"chains": 2, "iter": 16, "seed": 1, "sample_prior": "only"}
NORMAL = prior("normal(0, 1)")
MODELS = {
    "learnt": ("y ~ scale(x) + I(z - mean(z)) + as.numeric(f) + offset(x / max(x)) + (1 | id)", "student"),
    "refused": ("y ~ x + z + sex + measured", "gaussian"),
    "categories": ("y ~ x + z + bins + month + coded", "gaussian"),
}

if __name__ == "__main__":
    for name, (formula, family) in MODELS.items():
        priors = [NORMAL, prior("exponential(1)", "nu", lb=0)] if family == "student" else NORMAL
        model = fit(formula, TABLE, family, priors, **FEW)
        model.save(FOLDER / "version-1" / f"{name}.fit")
        expected = {
            "sampler": model.sampler,
            "means": model.draws().mean().to_dict(),
            "priors": model.prior_summary().prior.tolist(),
            "epred": model.posterior_epred(TABLE.iloc[[4, 1]].assign(x=[2.2, 3.3], z=[0.1, -0.2]))
            .mean(axis=0)
            .tolist(),
            "log_lik": model.log_lik().mean(),
        }
        (FOLDER / "version-1" / f"{name}.json").write_text(json.dumps(expected) + "\n")
