"""The common families, the response terms and the plain kinds of term."""

import numpy as np
from scipy import special, stats

from brmslike import bf, prior, von_bertalanffy
from tests.every_method.distributions import Categories, Censored, Known, Truncated, Weighted, WithZeros, skew_normal
from tests.every_method.row import TABLE, Model, line, normal, slope


def gamma(eta, d, t):
    return Known(stats.gamma(d.shape, scale=np.exp(eta) / d.shape))


def lognormal(eta, d, t):
    return Known(stats.lognorm(d.sigma, scale=np.exp(eta)))


def beta(eta, d, t):
    return Known(stats.beta(special.expit(eta) * d.phi, special.expit(-eta) * d.phi))


def poisson(eta, d, t):
    return Known(stats.poisson(np.exp(eta)))


def negbinomial(eta, d, t):
    return Known(stats.nbinom(d.shape, d.shape / (d.shape + np.exp(eta))))


def binomial(eta, d, t):
    return Known(stats.binom(t.n, special.expit(eta)))


def thresholds(d, eta):
    return np.stack([d[f"b_Intercept[{k}]"] - eta for k in (1, 2)], axis=-1)


def cumulative(eta, d, t):
    return Categories(np.diff(special.expit(thresholds(d, eta)), prepend=0, append=1))


def sratio(eta, d, t):
    first, second = np.moveaxis(special.expit(thresholds(d, eta)), -1, 0)
    return Categories(np.stack([first, (1 - first) * second, (1 - first) * (1 - second)], axis=-1))


def categorical(eta, d, t):
    return Categories(special.softmax(np.concatenate([np.zeros_like(eta[..., :1]), eta], axis=-1), axis=-1))


def effects(d, t, coefficient, stem="r_g", levels=None):
    return np.hstack([d[f"{stem}[{level},{coefficient}]"] for level in (t.g if levels is None else levels)])


def monotonic(d, t):
    steps = np.hstack([0 * d.sigma, *(d[f"simo_mostep1[{k}]"] for k in (1, 2, 3))])
    return line(d, t) + d.bsp_mostep * 3 * np.cumsum(steps, axis=1)[:, t.step - 1]


FAMILIES = {
    "gaussian": Model("real ~ x"),
    "student": Model("real ~ x", "student", lambda eta, d, t: Known(stats.t(d.nu, eta, d.sigma))),
    "skew_normal": Model("real ~ x", "skew_normal", lambda eta, d, t: Known(skew_normal(eta, d.sigma, d.alpha))),
    "exgaussian": Model(
        "real ~ x", "exgaussian", lambda eta, d, t: Known(stats.exponnorm(d.beta / d.sigma, eta - d.beta, d.sigma))
    ),
    "lognormal": Model("positive ~ x", "lognormal", lognormal),
    "gamma": Model("positive ~ x", "gamma", gamma),
    "exponential": Model("positive ~ x", "exponential", lambda eta, d, t: Known(stats.expon(scale=np.exp(eta)))),
    "weibull": Model(
        "positive ~ x",
        "weibull",
        lambda eta, d, t: Known(stats.weibull_min(d.shape, scale=np.exp(eta) / special.gamma(1 + 1 / d.shape))),
    ),
    "beta": Model("share ~ x", "beta", beta),
    "bernoulli": Model("yes ~ x", "bernoulli", lambda eta, d, t: Known(stats.bernoulli(special.expit(eta)))),
    "binomial": Model("count | trials(n) ~ x", "binomial", binomial),
    "beta_binomial": Model(
        "count | trials(n) ~ x",
        "beta_binomial",
        lambda eta, d, t: Known(stats.betabinom(t.n, special.expit(eta) * d.phi, special.expit(-eta) * d.phi)),
    ),
    "poisson": Model("count ~ x", "poisson", poisson),
    "negbinomial": Model("count ~ x", "negbinomial", negbinomial),
    "cumulative": Model("rating ~ x", "cumulative", cumulative, slope, refuses=("residuals",)),
    "sratio": Model("rating ~ x", "sratio", sratio, slope, refuses=("residuals",)),
    "categorical": Model(
        "f ~ x",
        "categorical",
        categorical,
        lambda d, t: np.stack([line(d, t, "mub_"), line(d, t, "muc_")], axis=-1),
        refuses=("residuals", "r_squared"),
    ),
    **{
        f"{kind}_{base.__name__}": Model(
            f"{response} ~ x",
            f"{kind}_{base.__name__}",
            lambda eta, d, t, base=base, kind=kind: WithZeros(
                d.hu if kind == "hurdle" else d.zi, base(eta, d, t), kind == "hurdle"
            ),
        )
        for kind, base, response in [
            ("zero_inflated", poisson, "count"),
            ("zero_inflated", negbinomial, "count"),
            ("zero_inflated", binomial, "count | trials(n)"),
            ("zero_inflated", beta, "share0"),
            ("hurdle", poisson, "count"),
            ("hurdle", negbinomial, "count"),
            ("hurdle", gamma, "positive0"),
            ("hurdle", lognormal, "positive0"),
        ]
    },
}

RESPONSE_TERMS = {
    "trials": Model(
        "count | trials(n + step) ~ x",
        "binomial",
        lambda eta, d, t: Known(stats.binom(t.n + t.step, special.expit(eta))),
    ),
    "weights": Model("real | weights(w) ~ x", distribution=lambda eta, d, t: Weighted(normal(eta, d, t), t.w)),
    "se": Model("real | se(w) ~ x", distribution=lambda eta, d, t: Known(stats.norm(eta, t.w))),
    "se and sigma": Model(
        "real | se(w, sigma = TRUE) ~ x", distribution=lambda eta, d, t: Known(stats.norm(eta, np.hypot(t.w, d.sigma)))
    ),
    "cens": Model("positive | cens(c, upper) ~ x", "gamma", lambda eta, d, t: Censored(gamma(eta, d, t), t.c, t.upper)),
    "trunc": Model(
        "positive | trunc(lb = 0, ub = 9) ~ x",
        distribution=lambda eta, d, t: Known(stats.truncnorm(-eta / d.sigma, (9 - eta) / d.sigma, eta, d.sigma)),
    ),
    "trunc of counts": Model(
        "step | trunc(lb = 1, ub = n) ~ x", "negbinomial", lambda eta, d, t: Truncated(negbinomial(eta, d, t), 1, t.n)
    ),
    "trunc of successes": Model(
        "step | trials(n) + trunc(lb = 1) ~ x",
        "beta_binomial",
        lambda eta, d, t: Truncated(FAMILIES["beta_binomial"].distribution(eta, d, t), 1, t.n),
    ),
}

TERMS = {
    "transformed response": Model("log(positive) ~ x"),
    "probit": Model(
        "yes ~ x", "bernoulli", lambda eta, d, t: Known(stats.bernoulli(special.ndtr(eta))), options={"link": "probit"}
    ),
    "interaction": Model(
        "real ~ x * f",
        predictor=lambda d, t: line(d, t) + sum((d[f"b_f{k}"] + d[f"b_x:f{k}"] * t.x) * (t.f == k) for k in "bc"),
    ),
    "index": Model(
        "real ~ index(f) + x", predictor=lambda d, t: slope(d, t) + np.hstack([d[f"b_f{level}"] for level in t.f])
    ),
    "real intercept": Model("real ~ 0 + Intercept + x"),
    "transforms": Model(
        "real ~ x + I((z - mean(z))^2)",
        predictor=lambda d, t: line(d, t) + d.b_IzMmeanzE2 * (t.z - TABLE.z.mean()) ** 2,
    ),
    "offset": Model("count ~ x + offset(log(w))", "poisson", poisson, lambda d, t: line(d, t) + np.log(t.w)),
    "sigma": Model(
        bf("real ~ x", "sigma ~ x"), distribution=lambda eta, d, t: Known(stats.norm(eta, np.exp(line(d, t, "sigma_"))))
    ),
    "fixed nu": Model(bf("real ~ x", nu=6), "student", lambda eta, d, t: Known(stats.t(6, eta, d.sigma))),
    "horseshoe": Model(
        "real ~ x + z", predictor=lambda d, t: line(d, t) + d.b_z * t.z, priors=[prior("horseshoe(scale_slab = 0.3)")]
    ),
    "varying slopes": Model(
        "real ~ x + (1 + x | g)",
        predictor=lambda d, t: line(d, t) + effects(d, t, "Intercept") + effects(d, t, "x") * t.x,
    ),
    "two terms of one group": Model(
        "real ~ x + (1 | g) + (0 + x | g)",
        predictor=lambda d, t: line(d, t) + effects(d, t, "Intercept") + effects(d, t, "x") * t.x,
    ),
    "nested groups": Model(
        "real ~ x + (1 | g/f)",
        predictor=lambda d, t: (
            line(d, t) + effects(d, t, "Intercept") + effects(d, t, "Intercept", "r_g:f", t.g + "_" + t.f)
        ),
    ),
    "shared id": Model(
        bf("real ~ x + (1 | p | g)", "sigma ~ (1 | p | g)"),
        distribution=lambda eta, d, t: Known(
            stats.norm(eta, np.exp(d.b_sigma_Intercept + effects(d, t, "Intercept", "r_g__sigma")))
        ),
        predictor=lambda d, t: line(d, t) + effects(d, t, "Intercept"),
    ),
    "ordinal with groups": Model(
        "rating ~ x + (1 | g)",
        "cumulative",
        cumulative,
        lambda d, t: slope(d, t) + effects(d, t, "Intercept"),
        refuses=("residuals",),
    ),
    "monotonic": Model("real ~ x + mo(step)", predictor=monotonic),
    "smooth": Model("real ~ f + s(x, by = f, k = 4)", predictor=None),
    "gaussian process": Model("real ~ gp(x, k = 5)", predictor=None),
    "regression spline": Model("real ~ bs(x, df = 4)", predictor=None),
    "non-linear": Model(
        bf("real ~ a * exp(b * x)", "a ~ 1 + (1 | g)", "b ~ 1", nl=True),
        predictor=lambda d, t: (d.b_a_Intercept + effects(d, t, "Intercept", "r_g__a")) * np.exp(d.b_b_Intercept * t.x),
    ),
    "growth": Model(
        von_bertalanffy("positive", "x", theta=0.8),
        predictor=lambda d, t: d.b_phi_Intercept * (1 - np.exp(-d.b_k_Intercept * t.x)) ** 0.8,
    ),
}

MODELS = FAMILIES | RESPONSE_TERMS | TERMS
