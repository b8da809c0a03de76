"""Models whose rows or groups depend on each other, at a usual size and at ten times that, on one core.

python -m benchmarks.dependent          times brmslike
python -m benchmarks.dependent brms     times brms at the usual size, through Rscript
"""

import subprocess
import sys
import tracemalloc
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from scipy import signal

from benchmarks.worker import timed
from brmslike import from_r

# The start of each call, and its usual number of rows. There are 10 rows in each group.
CALLS = {
    "ar": ("y ~ x + ar(time, g), d", 200),
    "arma, cov": ("y ~ x + arma(time, g, cov = TRUE), d", 200),
    "cosy": ("y ~ x + cosy(time, g), d", 200),
    "sar": ("y ~ x + sar(S, type = 'error'), d, data2 = list(S = S)", 60),
    "car": ("count ~ x + car(W, gr = g, type = 'icar'), d, poisson(), data2 = list(W = W)", 300),
    "gr(cov)": ("y ~ x + (1 | gr(g, cov = A)), d, data2 = list(A = A)", 300),
    "mm": ("y ~ x + (1 | mm(g, h)), d", 300),
    "me": ("y ~ me(x, se), d", 100),
    "mi": ("bf(y ~ mi(gaps)) + bf(gaps | mi() ~ 1) + set_rescor(FALSE), d", 100),
    "gp": ("y ~ gp(place), d", 100),
}
_IN_R = """
suppressPackageStartupMessages(library(brms))
options(cmdstanr_write_stan_file_dir = getwd())
d <- read.csv("d.csv")
for (name in c("S", "W", "A")) assign(name, as.matrix(read.csv(paste0(name, ".csv"), row.names = 1)))
run <- function(iter) brm({call}, iter = iter, cores = 1, seed = 1, backend = "cmdstanr", refresh = 0, silent = 2)
invisible(run(10))
seconds <- system.time(fit <- run(2000))[["elapsed"]]
parts <- summary(fit)
parts <- c(parts[c("fixed", "spec_pars", "cor_pars", "gp")], parts$random)
cat("\\n", seconds, min(unlist(lapply(parts, function(part) part$Bulk_ESS))))
"""


def objects(rows: int) -> dict[str, pd.DataFrame]:
    rng, count = np.random.default_rng(1), rows // 10
    labels, (group, time) = np.array([f"g{i}" for i in range(count)]), np.divmod(np.arange(rows), 10)
    x, effects = rng.normal(size=rows), signal.lfilter([0.4], [1, -0.7], rng.normal(size=count))[group]
    errors = signal.lfilter([1], [1, -0.5], rng.normal(size=(count, 10))).ravel()
    table = pd.DataFrame({"x": x, "time": time, "g": labels[group], "h": rng.choice(labels, rows), "se": 0.3})
    table = table.assign(y=x + effects + errors, count=rng.poisson(np.exp(1 + 0.3 * x + effects)), place=group)
    apart, neighbours = np.abs(np.subtract.outer(*[np.arange(count)] * 2)), np.eye(min(rows, 600), k=1)
    matrices = {"W": 1.0 * (apart == 1), "A": 0.7**apart}
    return {
        "d": table.assign(gaps=table.x.mask(time == 3)),
        "S": pd.DataFrame((neighbours + neighbours.T) / 2),
        **{name: pd.DataFrame(matrix, labels, labels) for name, matrix in matrices.items()},
    }


def ours(call: str, rows: int) -> str:
    def run(size: int, **settings: Any) -> Any:
        return from_r(f"brm({call})", objects(size), cores=1, seed=1, progress=False, **settings)

    run(rows, iter=10)
    cells = []
    for size in (rows, 10 * rows)[: 1 if "gp(" in call else 2]:  # an exact process on 100 points takes minutes
        seconds, model = timed(run, size)
        tracemalloc.start()
        run(size, iter=20)
        megabytes = (tracemalloc.get_traced_memory()[1] + sum(x.nbytes for x in model.samples.draws.values())) / 1e6
        tracemalloc.stop()
        cells.append(f"{seconds:.2g} s ({model.convergence.Bulk_ESS.min():,.0f}), {megabytes:.0f} MB")
    return " | ".join(cells)


def brms(call: str, rows: int) -> str:
    with TemporaryDirectory() as folder:
        for name, table in objects(rows).items():
            table.to_csv(Path(folder) / f"{name}.csv")
        script = Path(folder) / "run.R"
        script.write_text(_IN_R.format(call=call))
        printed = subprocess.run(["Rscript", script], cwd=folder, capture_output=True, text=True, check=True).stdout
    seconds, size = map(float, printed.split()[-2:])
    return f"{seconds:.2g} s ({size:,.0f})"


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for title, (text, usual) in CALLS.items():
        print(f"| `{title}` | {usual} | {(brms if 'brms' in sys.argv else ours)(text, usual)} |", flush=True)
