"""Smooths and Gaussian processes beyond the plain ones. Their bases are held against brms in tests/design/bases."""

import numpy as np

from tests.every_method.row import SIZE, TABLE, Model

# An exact process is random at new points, which tests/terms/test_processes.py checks. Here even the mean is fitted.
VISITS = TABLE.assign(visit=np.repeat([1, 2, 3], SIZE // 3))

MODELS = {
    "tensor": Model("real ~ t2(x, z, k = 3)", predictor=None),
    "cyclic, with knots": Model('real ~ s(x, bs = "cc", k = 5)', predictor=None, options={"knots": {"x": [1, 6]}}),
    "factor smooth and random effects": Model('real ~ s(x, f, bs = "fs", k = 4) + s(g, bs = "re")', predictor=None),
    "approximate processes by level": Model(
        'real ~ gp(x, z, by = f, k = 3, iso = FALSE, cov = "matern32")', predictor=None
    ),
    "exact processes by level": Model(
        'real ~ x + gp(visit, by = f, cmc = FALSE, cov = "matern52")', predictor=None, table=VISITS
    ),
}
