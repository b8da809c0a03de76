"""Each family's density, tails, mean and random draws, against SciPy. Nothing here is compiled."""

import numpy as np
import pytest
from scipy import integrate, special, stats

from brmslike.families import FAMILIES, find_family
from brmslike.families.links import LINKS
from brmslike.model import row_distributions as responses
from brmslike.specification.structure import LikelihoodForm

SIZE = 20_000


class WithZeros:
    """A point at 0, and with the remaining chance a SciPy distribution, cut to start at 1 for a hurdle on counts."""

    def __init__(self, chance, base, hurdle=False):
        self.chance, self.base = chance, base
        self.lost = base.pmf(0) if hurdle else 0.0

    def cdf(self, y):
        return self.chance + (1 - self.chance) * (self.base.cdf(y) - self.lost) / (1 - self.lost)

    def density(self, y):
        rest = density(self.base, y) * (y > 0 or (hasattr(self.base, "pmf") and not self.lost))
        return self.chance * (y == 0) + (1 - self.chance) * rest / (1 - self.lost)

    def mean(self):
        return (1 - self.chance) * self.base.mean() / (1 - self.lost)


def density(distribution, y):
    return next(getattr(distribution, name) for name in ("density", "pmf", "pdf") if hasattr(distribution, name))(y)


def skew_normal(mean, sd, alpha):
    standard = stats.skewnorm(alpha)
    scale = sd / standard.std()
    return stats.skewnorm(alpha, mean - scale * standard.mean(), scale)


NEGBINOMIAL, GAMMA = stats.nbinom(1.7, 1.7 / (1.7 + 3.2)), stats.gamma(2.5, scale=3.2 / 2.5)
BETA, LOGNORMAL = stats.beta(0.35 * 6, 0.65 * 6), stats.lognorm(0.6, scale=np.exp(0.9))
REFERENCES = {
    "gaussian": ({"mu": 3.2, "sigma": 1.5}, stats.norm(3.2, 1.5)),
    "student": ({"mu": 3.2, "sigma": 1.5, "nu": 5}, stats.t(5, 3.2, 1.5)),
    "skew_normal": ({"mu": 3.2, "sigma": 1.5, "alpha": 3}, skew_normal(3.2, 1.5, 3)),
    "exgaussian": ({"mu": 3.2, "sigma": 0.8, "beta": 1.2}, stats.exponnorm(1.2 / 0.8, 3.2 - 1.2, 0.8)),
    "lognormal": ({"mu": 0.9, "sigma": 0.6}, LOGNORMAL),
    "gamma": ({"mu": 3.2, "shape": 2.5}, GAMMA),
    "exponential": ({"mu": 3.2}, stats.expon(scale=3.2)),
    "weibull": ({"mu": 3.2, "shape": 1.8}, stats.weibull_min(1.8, scale=3.2 / special.gamma(1 + 1 / 1.8))),
    "beta": ({"mu": 0.35, "phi": 6}, BETA),
    "binomial": ({"mu": 0.35, "trials": 9}, stats.binom(9, 0.35)),
    "beta_binomial": ({"mu": 0.35, "phi": 6, "trials": 9}, stats.betabinom(9, 0.35 * 6, 0.65 * 6)),
    "poisson": ({"mu": 3.2}, stats.poisson(3.2)),
    "negbinomial": ({"mu": 3.2, "shape": 1.7}, NEGBINOMIAL),
    "zero_inflated_poisson": ({"mu": 3.2, "zi": 0.2}, WithZeros(0.2, stats.poisson(3.2))),
    "zero_inflated_negbinomial": ({"mu": 3.2, "shape": 1.7, "zi": 0.2}, WithZeros(0.2, NEGBINOMIAL)),
    "zero_inflated_binomial": ({"mu": 0.35, "trials": 9, "zi": 0.2}, WithZeros(0.2, stats.binom(9, 0.35))),
    "zero_inflated_beta": ({"mu": 0.35, "phi": 6, "zi": 0.2}, WithZeros(0.2, BETA)),
    "hurdle_poisson": ({"mu": 3.2, "hu": 0.2}, WithZeros(0.2, stats.poisson(3.2), hurdle=True)),
    "hurdle_negbinomial": ({"mu": 3.2, "shape": 1.7, "hu": 0.2}, WithZeros(0.2, NEGBINOMIAL, hurdle=True)),
    "hurdle_gamma": ({"mu": 3.2, "shape": 2.5, "hu": 0.2}, WithZeros(0.2, GAMMA)),
    "hurdle_lognormal": ({"mu": 0.9, "sigma": 0.6, "hu": 0.2}, WithZeros(0.2, LOGNORMAL)),
}


def setting(name, link=None, **values):
    """A likelihood's form, and its arrays with mu on the link's scale."""
    link = link or FAMILIES[name].links[0]
    arrays = {key: np.full((1, 1) if key in ("sigma", "nu") else 1, float(value)) for key, value in values.items()}
    if "mu" in arrays:
        arrays["mu"] = LINKS[link].forward(arrays["mu"])[None]
    return LikelihoodForm(FAMILIES[name], (("mu", link),)), arrays


def points(name):
    return (0.2, 0.45, 0.7) if "beta" in name and "binomial" not in name else (1.0, 3.0, 5.0)


def log_lik(form, arrays, **rows):
    return responses.log_likelihood(form, arrays | {key: np.atleast_1d(np.array(x, float)) for key, x in rows.items()})[
        0
    ]


@pytest.mark.parametrize("name", REFERENCES)
def test_density_mean_and_draws(name):
    (values, reference), family = REFERENCES[name], FAMILIES[name]
    form, arrays = setting(name, **values)
    for y in [*points(name), *[0.0] * bool(family.support.contains(np.array(0.0)))]:
        assert log_lik(form, arrays, y=y) == pytest.approx(np.log(density(reference, y)), abs=1e-10)
    assert responses.expected(form, arrays, 0) == pytest.approx(reference.mean())
    draws = responses.draw(form, arrays | {"y": np.zeros(SIZE)}, 0, np.random.default_rng(1))
    for y in points(name):
        assert (draws <= y).mean() == pytest.approx(reference.cdf(y), abs=4.5 * 0.5 / SIZE**0.5)


@pytest.mark.parametrize("name", REFERENCES)
def test_censoring_truncation_and_weights_together(name):
    values, reference = REFERENCES[name]
    (low, middle, high), (form, arrays), cdf = points(name), setting(name, **values), reference.cdf
    rows = {"y": [middle] * 4, "censored": [0, 1, 1, 1], "weights": [1, 2, 1, 0.5]}
    ends = {"cens_lower": [-np.inf, -np.inf, middle, low], "cens_upper": [np.inf, middle, np.inf, high]}
    chances = [density(reference, middle), cdf(middle), 1 - cdf(middle), cdf(high) - cdf(low)]
    assert log_lik(form, arrays, **rows, **ends) == pytest.approx(np.log(chances) * rows["weights"], abs=1e-9)

    ends = {"trunc_lower": [low, -np.inf, low], "trunc_upper": [np.inf, high, high]}
    masses = np.array([1 - cdf(low), cdf(high), cdf(high) - cdf(low)])
    assert log_lik(form, arrays, y=[middle] * 3, **ends) == pytest.approx(
        np.log(density(reference, middle) / masses), abs=1e-9
    )


@pytest.mark.parametrize("name", [n for n in REFERENCES if FAMILIES[n].discrete or FAMILIES[n].truncated_mean])
@pytest.mark.parametrize("is_open", [False, True])
def test_truncated_mean_and_draws(name, is_open):
    values, reference = REFERENCES[name]
    low, middle, high = points(name)
    form, arrays = setting(name, **values, trunc_lower=low, **({} if is_open else {"trunc_upper": high}))
    high = (1 if name.endswith("beta") else 400) if is_open else high
    mass = reference.cdf(high) - reference.cdf(low)
    if FAMILIES[name].discrete:
        total = sum(k * density(reference, k) for k in range(int(low) + 1, int(high) + 1))
    else:
        total = integrate.quad(lambda y: y * density(reference, y), low, high, points=[middle])[0]
    assert responses.expected(form, arrays, 0) == pytest.approx(total / mass, rel=1e-6)
    draws = responses.draw(form, arrays | {"y": np.zeros(SIZE)}, 0, np.random.default_rng(2))
    assert draws.min() > low and draws.max() <= high
    assert (draws <= middle).mean() == pytest.approx((reference.cdf(middle) - reference.cdf(low)) / mass, abs=0.016)


@pytest.mark.parametrize(
    ("link", "eta", "expected"), [("probit", 10, -53.23), ("cloglog", 4, -54.60), ("logit", 40, -40.0)]
)
def test_a_failure_far_in_the_tail_keeps_its_log_likelihood(link, eta, expected):
    form, _ = setting("bernoulli", link)
    assert log_lik(form, {"mu": np.array([[float(eta)]])}, y=0) == pytest.approx(expected, abs=0.005)


def test_normal_truncated_far_from_its_mean():
    form, arrays = setting("gaussian", mu=-0.5, sigma=0.02, trunc_lower=0, trunc_upper=1)
    reference = stats.truncnorm(25, 75, -0.5, 0.02)
    assert log_lik(form, arrays, y=0.001) == pytest.approx(reference.logpdf(0.001))
    assert responses.expected(form, arrays, 0) == pytest.approx(reference.mean())
    draws = responses.draw(form, arrays | {"y": np.zeros(2000)}, 0, np.random.default_rng(3))
    assert stats.kstest(draws.ravel(), reference.cdf).pvalue > 1e-4


@pytest.mark.parametrize(("bound", "mu"), [({"trunc_lower": 14}, 1.0), ({"trunc_upper": 3}, 30.0)])
def test_counts_truncated_far_from_their_mean(bound, mu):
    form, arrays = setting("poisson", mu=mu, **bound)
    draws = responses.draw(form, arrays | {"y": np.zeros(4000)}, 0, np.random.default_rng(4))
    counts = np.arange(15, 60) if "trunc_lower" in bound else np.arange(4)
    chances = stats.poisson.pmf(counts, mu) / stats.poisson.pmf(counts, mu).sum()
    assert np.isin(draws, counts).all()
    assert (draws == counts[chances.argmax()]).mean() == pytest.approx(chances.max(), abs=0.025)


def test_a_negative_binomial_with_a_huge_shape_is_a_poisson():
    form, arrays = setting("negbinomial", mu=3.2, shape=1e14)
    assert log_lik(form, arrays, y=5) == pytest.approx(stats.poisson.logpmf(5, 3.2), abs=1e-9)


@pytest.mark.parametrize(
    ("link", "cdf"), [("logit", special.expit), ("probit", special.ndtr), ("cloglog", stats.gumbel_l.cdf)]
)
def test_ordinal_probabilities(link, cdf):
    arrays = {"mu": np.array([[0.4]]), "disc": np.array([[1.5]]), "thresholds": np.array([[[-1.0, 0.2, 0.9]]])}
    below = cdf(1.5 * (arrays["thresholds"][0, 0] - 0.4))
    stopping = np.append(below, 1) * np.cumprod([1, *(1 - below)])
    for name, expected in {"cumulative": np.diff([0, *below, 1]), "sratio": stopping}.items():
        assert responses.expected(setting(name, link)[0], arrays, 4)[0, 0] == pytest.approx(expected)


@pytest.mark.parametrize("name", [name for name in LINKS if name != "sqrt"])
def test_links_invert(name):
    eta = np.array([[0.3, 0.8, 1.4]])
    assert LINKS[name].forward(responses.inverse_link(name, eta)) == pytest.approx(
        eta, abs=2e-3 if "approx" in name else 1e-9
    )


def test_default_links_are_brms_and_r_spellings_work():
    expected = {"Gamma": "log", "Beta": "logit", "weibull": "log", "lognormal": "identity", "hurdle_gamma": "log"}
    assert {name: find_family(name)[1] for name in expected} == expected


def test_the_truncated_mean_of_large_counts_needs_no_sum():
    form, arrays = setting("negbinomial", mu=3e6, shape=0.4, trunc_lower=0)
    assert responses.expected(form, arrays, 0) == pytest.approx(3e6 / stats.nbinom.sf(0, 0.4, 0.4 / (0.4 + 3e6)))


@pytest.mark.parametrize("nu", [0.5, 1, 1.5])
def test_the_truncated_mean_under_very_heavy_tails(nu):
    form, arrays = setting("student", mu=1, sigma=2, nu=nu, trunc_lower=-1, trunc_upper=9)
    assert responses.expected(form, arrays, 0) == pytest.approx(stats.t(nu, 1, 2).expect(lb=-1, ub=9, conditional=True))
    form, arrays = setting("student", mu=1, sigma=2, nu=nu, trunc_lower=-1)
    assert (responses.expected(form, arrays, 0) == np.inf) == (nu <= 1)
