"""Non-linear expressions with constants in any place, and at the edges of their functions' domains."""

import numpy as np
import pandas as pd
import pytest

from brmslike import bf, design_matrix, fit, prior, von_bertalanffy
from brmslike.design.arithmetic import FUNCTIONS, OPERATORS

DOSES = pd.DataFrame({"dose": np.resize([0.0, 1, 2, 4, 8, 16], 60)})
BINARY = [f"({{}}) {operator} ({{}})" for operator in OPERATORS]
BINARY += [
    f"{name}({{}}, {{}})" for name, function in FUNCTIONS.items() if len(function.parameters) > 1 and name != "ifelse"
]
BINARY += ["ifelse(1, {}, {})", "ifelse({}, {}, 2)"]


@pytest.mark.parametrize("form", BINARY)
def test_a_constant_may_stand_on_either_side(form):
    table = pd.DataFrame({"y": [1.0, 2], "x": [0.5, 1.5]})
    for constant in ("2", "1/3", "0.5") if "log" in form else ("2", "1/3", "0.5", "-1"):
        for text in (form.format("a * x", constant), form.format(constant, "a * x")):
            if text.startswith(("(-1) ^", "pow(-1")):
                continue
            priors = prior("uniform(0.6, 0.7)", nlpar="a")
            model = fit(bf(f"y ~ {text}", "a ~ 1", nl=True), table, prior=priors, sample_prior="only", iter=2, chains=1)
            by_columns = design_matrix(f"~ 0 + as.numeric({text})", table.assign(a=model.draws().b_a_Intercept[0]))
            np.testing.assert_allclose(model.posterior_epred()[0], by_columns.iloc[:, 0], rtol=1e-12, err_msg=text)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("expression", "curve"),
    [
        ("sqrt(a * dose)", lambda dose: np.sqrt(3 * dose)),
        ("(a * dose)^0.5", lambda dose: np.sqrt(3 * dose)),
        ("5 / (1 + (a / dose)^2)", lambda dose: 5 * dose**2 / (9 + dose**2)),
        ("5 * inv_logit(2 * log(dose / a))", lambda dose: 5 * dose**2 / (9 + dose**2)),
    ],
)
def test_a_dose_of_zero_fits(expression, curve):
    table = DOSES.assign(y=curve(DOSES.dose) + np.random.default_rng(1).normal(0, 0.1, 60))
    model = fit(bf(f"y ~ {expression}", "a ~ 1", nl=True), table, prior=prior("normal(2, 2)", nlpar="a", lb=0), seed=1)
    assert model.trouble == ""
    assert model.fixef().Estimate.item() == pytest.approx(3, abs=0.15)
    np.testing.assert_allclose(model.fitted().Estimate, curve(DOSES.dose), atol=0.15)


@pytest.mark.slow
def test_growth_with_a_power_below_1_fits():
    table = DOSES.assign(y=9 * (1 - np.exp(-0.3 * DOSES.dose)) ** 0.8 + np.random.default_rng(1).normal(0, 0.1, 60))
    found = fit(von_bertalanffy("y", "dose", theta=0.8), table, seed=1).fixef().Estimate
    np.testing.assert_allclose(found, [9, 0.3], rtol=0.03)
