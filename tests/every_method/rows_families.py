"""The less common families of one number a row."""

from types import SimpleNamespace

import numpy as np
from scipy import special, stats

from brmslike import bf, prior
from tests.every_method.distributions import Censored, Known, WithZeros
from tests.every_method.row import TABLE, Model, line

OWN = TABLE.assign(
    time=0.5 + TABLE.positive,
    choice=np.where(TABLE.yes == "yes", "upper", "lower"),
    angle=2 * np.arctan(TABLE.real),
    share01=TABLE.share0.where(TABLE["count"] < 4, 1.0),
)
NDT = prior("uniform(0.2, 0.4)", "ndt")
COUNTS = np.arange(120)[:, None, None]


def written_out(mean, log_likelihood):
    return SimpleNamespace(mean=lambda: mean, log_likelihood=log_likelihood)


def com_poisson(eta, d, t):
    logs = COUNTS * eta - d.shape * special.gammaln(COUNTS + 1)
    return written_out(
        (COUNTS * special.softmax(logs, axis=0)).sum(axis=0),
        lambda y: y * eta - d.shape * special.gammaln(y + 1) - special.logsumexp(logs, axis=0),
    )


def discrete_weibull(eta, d, t):
    mu = special.expit(eta)
    return written_out(
        (mu ** (COUNTS[1:] ** d.shape)).sum(axis=0), lambda y: np.log(mu ** (y**d.shape) - mu ** ((y + 1) ** d.shape))
    )


def frechet(eta, d, t):
    return Known(stats.invweibull(d.nu, scale=np.exp(eta) / special.gamma(1 - 1 / d.nu)))


def inverse_gaussian(eta, d, t):
    return Censored(Known(stats.invgauss(np.exp(eta) / d.shape, scale=d.shape)), t.c, t.upper)


def von_mises(eta, d, t):
    return written_out(2 * np.arctan(eta), stats.vonmises(d.kappa, 2 * np.arctan(eta)).logpdf)


def asym_laplace(eta, d, t):
    return Known(stats.laplace_asymmetric((0.25 / 0.75) ** 0.5, eta, d.sigma / (0.25 * 0.75) ** 0.5))


def shapes(eta, d):
    return special.expit(eta) * d.phi, special.expit(-eta) * d.phi


def zero_one_inflated_beta(eta, d, t):
    coi, base = special.expit(line(d, t, "coi_")), stats.beta(*shapes(eta, d))
    return written_out(
        d.zoi * coi + (1 - d.zoi) * base.mean(),
        lambda y: np.log(np.select([y == 0, y == 1], [d.zoi * (1 - coi), d.zoi * coi], (1 - d.zoi) * base.pdf(y))),
    )


def xbeta(eta, d, t):
    base = stats.beta(*shapes(eta, d), -d.kappa, 1 + 2 * d.kappa)
    nodes, weights = special.roots_sh_legendre(16)
    return written_out(
        sum(weight * base.sf(node) for node, weight in zip(nodes, weights, strict=True)),
        lambda y: np.select([y == 0, y == 1], [base.logcdf(0), base.logsf(1)], base.logpdf(y)),
    )


def wiener(eta, d, t):
    def log_likelihood(y):
        is_upper, time, k = t.choice == "upper", y - d.ndt, COUNTS[1:40]
        drift, start = np.where(is_upper, -eta, eta), np.where(is_upper, 1 - d.bias, d.bias)
        waves = (k * np.exp(-((k * np.pi / d.bs) ** 2) * time / 2) * np.sin(k * np.pi * start)).sum(axis=0)
        return np.log(np.pi * waves / d.bs**2) - drift * d.bs * start - drift**2 * time / 2

    upper = np.expm1(-2 * eta * d.bs * d.bias) / np.expm1(-2 * eta * d.bs)
    return written_out(d.ndt + d.bs * (upper - d.bias) / eta, log_likelihood)


def of_own_table(formula, family, distribution, *priors):
    return Model(formula, family, distribution, priors=list(priors), table=OWN)


MODELS = {
    "geometric": Model("count ~ x", "geometric", lambda eta, d, t: Known(stats.geom(special.expit(-eta), loc=-1))),
    "geometric with a rate": Model(
        "count | rate(w) ~ x", "geometric", lambda eta, d, t: Known(stats.nbinom(t.w, special.expit(-eta)))
    ),
    "discrete_weibull": Model(
        "count ~ x", "discrete_weibull", discrete_weibull, priors=[prior("gamma(200, 140)", "shape")]
    ),
    "com_poisson": Model("count ~ x", "com_poisson", com_poisson, priors=[prior("gamma(200, 140)", "shape")]),
    "shifted_lognormal": of_own_table(
        "time ~ x", "shifted_lognormal", lambda eta, d, t: Known(stats.lognorm(d.sigma, d.ndt, np.exp(eta))), NDT
    ),
    "frechet": of_own_table("time ~ x", "frechet", frechet, prior("gamma(200, 60)", "nu")),
    "censored inverse.gaussian": Model(
        "positive | cens(c, upper) ~ x",
        "inverse.gaussian",
        inverse_gaussian,
        priors=[prior("gamma(40, 40)", "shape")],
        options={"link": "log"},
    ),
    # So concentrated that no draw passes pi, where the mean direction and the arithmetic mean would part.
    "von_mises": of_own_table("angle ~ x", "von_mises", von_mises, prior("gamma(200, 15)", "kappa")),
    "asym_laplace": Model(bf("real ~ x", quantile=0.25), "asym_laplace", asym_laplace),
    "zero_one_inflated_beta": of_own_table(
        bf("share01 ~ x", "coi ~ x"), "zero_one_inflated_beta", zero_one_inflated_beta, prior("beta(8, 20)", "zoi")
    ),
    "xbeta": of_own_table("share01 ~ x", "xbeta", xbeta, prior("gamma(40, 100)", "kappa")),
    "zero_inflated_beta_binomial": Model(
        "count | trials(n) ~ x",
        "zero_inflated_beta_binomial",
        lambda eta, d, t: WithZeros(d.zi, Known(stats.betabinom(t.n, *shapes(eta, d))), is_hurdle=False),
    ),
    "wiener": of_own_table(
        "time | dec(choice) ~ x", "wiener", wiener, NDT, prior("gamma(200, 100)", "bs"), prior("beta(40, 60)", "bias")
    ),
}
