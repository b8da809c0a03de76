"""Equations against ones written by hand, and for every kind of model."""

import re
from unittest import mock

import pytest

import brmslike as bl
from brmslike.pasting.entry import from_r
from brmslike.reporting.equation import equation
from tests.every_method.models import MODELS
from tests.every_method.row import TABLE
from tests.every_method.test_every_method import fitted
from tests.reference.pasted import CASES, objects_of

pytestmark = pytest.mark.filterwarnings("ignore::brmslike.BrmslikeWarning")


def written(formula, family="gaussian", priors=(), table=TABLE, **options):
    """The lines without the commands that only choose a typeface or a space."""
    priors = list(priors) or [bl.prior("normal(0, 1)")]
    model = bl.fit(formula, table, family, prior=priors, sample_prior="only", iter=10, seed=1, **options)
    plain = (re.sub(r"\\(?:text|operatorname|mathbf)\{([^{}]*)\}", r"\1", line) for line in model.equation().lines)
    return [line.replace(r" \, ", " ").replace("&", "") for line in plain]


def test_counts_with_correlated_effects():
    priors = [bl.prior("normal(0, 0.5)"), bl.prior("exponential(2)", "sd"), bl.prior("normal(1, 2)", "Intercept")]
    assert written("count ~ x + offset(log(w)) + (1 + x | g)", "poisson", priors) == [
        r"count_{i} \sim Poisson(\mu_{i})",
        r"log(\mu_{i}) = \alpha + \beta_{x} (x_{i} - \overline{x}) + log(w_{i}) + u_{g[i]} + u_{g[i],x} x_{i}",
        r"\begin{bmatrix} u_{g[j]} \\ u_{g[j],x} \end{bmatrix} \sim MVNormal(0, D_{g} R_{g} D_{g})",
        r"D_{g} = diag(\sigma_{g}, \sigma_{g,x})",
        r"\qquad for  j = 1, \dots, 4",
        r"\alpha \sim Normal(1, 2)",
        r"\beta_{x} \sim Normal(0, 0.5)",
        r"\sigma_{g}, \sigma_{g,x} \sim Exponential(2)",
        r"R_{g} \sim LKJcorr(1)",
    ]


@pytest.mark.parametrize(
    ("formula", "family", "expected"),
    [
        ("real ~ 0 + Intercept + f", "gaussian", r"\mu_{i} = \alpha + \beta_{f[b]} f[b]_{i} + \beta_{f[c]} f[c]_{i}"),
        ("real | se(w) ~ x", "student", r"real_{i} \sim Student(\nu, \mu_{i}, w_{i})"),
        ("real | trunc(lb = -9) ~ x", "gaussian", r"\qquad truncated to  [-9, \infty]"),
        ("count | trials(n) ~ x", "binomial", r"count_{i} \sim Binomial(n_{i}, \mu_{i})"),
        ("count | rate(w) ~ x", "negbinomial", r"count_{i} \sim NegBinomial(\mu_{i} \cdot w_{i}, shape \cdot w_{i})"),
        ("rating ~ x", "cumulative", r"logit(\Pr(rating_{i} \le k)) = \tau_{k} - \mu_{i}"),
        ("rating ~ cs(x)", "cratio", r"logit(\Pr(rating_{i} > k \mid rating_{i} \ge k)) = \mu_{i,k} - \tau_{k}"),
        ("f ~ x", "categorical(refcat = 'b')", r"p_{i} = softmax(\mu_{a,i}, 0, \mu_{c,i})"),
        (bl.bf("real ~ x", sigma=2), "gaussian", r"\sigma = 2"),
        (bl.bf("real ~ x", "sigma ~ 1"), "gaussian", r"log(\sigma_{i}) = \alpha^{(\sigma)}"),
    ],
)
def test_single_lines(formula, family, expected):
    priors = [bl.prior("normal(0, 1)", dpar=dpar) for dpar in ("mua", "muc")] if "refcat" in family else ()
    assert expected in written(formula, family, priors)


def test_a_nonlinear_formula_keeps_its_brackets_and_its_priors_bounds():
    priors = [bl.prior("normal(1, 2)", nlpar="a", lb=0), bl.prior("normal(0, sigma)", nlpar="b")]
    found = written(bl.bf("real ~ a * (1 - x^(b + 1))", "a + b ~ 1", nl=True), priors=priors)
    assert r"\mu_{i} = a_{i} \cdot \left(1 - {x_{i}}^{b_{i} + 1}\right)" in found
    assert r"\alpha^{(a)} \sim Normal(1, 2)  truncated to  [0, \infty]" in found
    assert r"\alpha^{(b)} \sim Normal(0, \sigma)" in found


def test_residual_correlations_join_the_responses():
    first, second, *_ = written(
        bl.bf("mvbind(real, z) ~ 1") + bl.set_rescor(True), priors=[bl.prior("lkj(3)", "rescor")]
    )
    assert first.startswith(r"\begin{bmatrix} real_{i} \\ z_{i} \end{bmatrix} \sim MVNormal(")
    assert second == r"D = diag(\sigma^{(real)}, \sigma^{(z)})"


def test_names_stay_text():
    table = TABLE.rename(columns={"x": r"\input{a}_5%$"})
    found = "".join(written(r"real ~ `\\input{a}_5%$`", table=table))
    assert r"\input" not in found
    assert not re.search(r"(?<!\\)[%$]", found)


def specification_of(case):
    """Without sampling it."""
    with mock.patch("brmslike.fitting.sampled", lambda specification, settings: specification):
        return from_r(CASES[case]["code"], objects_of(case))


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        ("cosy", r"\text{y} &\sim \operatorname{MVNormal}(\mu, \mathbf{S})"),
        ("ma_cov_se", r"scale } \sigma \text{ and } \text{ma(time, id, cov = TRUE)}\text{, plus }"),
        ("ar_latent_cov", r"+ \text{ar(time, id, cov = TRUE)}_{i}"),
        ("sar_lag", r"\text{y} &= \mu + \text{lagsar} \, \text{W} \, \text{y} + \boldsymbol{\epsilon}"),
        ("groups_by_student", r"\operatorname{Student}(\nu_{\text{h}}, 0, \sigma_{\text{h}})"),
        ("mixture_tied", r"\theta_{2} \, \operatorname{Normal}(\mu_{2,i}, \sigma_{1})"),
    ],
)
def test_structures(case, expected):
    assert expected in str(equation(specification_of(case)))


@pytest.mark.parametrize("name", [*MODELS, *(f"brms {case}" for case in CASES)])
def test_every_model_shows_its_columns_and_its_priors(name):
    spec = fitted(name).specification if name in MODELS else specification_of(name.removeprefix("brms "))
    text = str(equation(spec))
    bare = re.sub(r"\\[{}]", "", text)
    assert bare.count("{") == bare.count("}")
    letters = re.sub(r"\\text|\W|_", "", text)
    for column in spec.columns:
        assert re.sub(r"\W|_", "", column) in letters
    for slot in spec.priors.slots:
        for value in re.findall(r"(?<![\w.])\d+(?:\.\d*[1-9])?(?![\w.])", spec.priors.text(slot)):
            assert value in text
