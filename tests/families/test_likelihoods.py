"""Each family's density, tails, mean and random draws, against SciPy. Nothing here is compiled."""

import numpy as np
import pytest
from scipy import integrate, special, stats

from brmslike import BrmslikeError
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


def on_counts(log_weights):
    chances = special.softmax(log_weights)
    return stats.rv_discrete(values=(np.arange(len(chances)), chances))


def com_poisson(mu, shape, size=400):
    return on_counts(np.arange(size) * np.log(mu) - shape * special.gammaln(np.arange(size) + 1))


def discrete_weibull(mu, shape, size=2000):
    with np.errstate(divide="ignore"):
        return on_counts(np.log(mu ** (np.arange(size) ** shape) - mu ** ((np.arange(size) + 1) ** shape)))


class Circular:
    """SciPy's von Mises distribution, measured from -pi."""

    def __init__(self, mu, kappa):
        self.base = stats.vonmises(kappa, mu)
        self.pdf, self.mean = self.base.pdf, lambda: mu

    def cdf(self, y):
        return self.base.cdf(y) - self.base.cdf(-np.pi)


class WithEnds:
    """Points at 0 and 1, and between them a multiple of a SciPy distribution."""

    def __init__(self, zero, one, share, base):
        self.ends, self.share, self.base = {0: zero, 1: one}, share, base

    def density(self, y):
        return self.ends.get(y, self.share * self.base.pdf(y))

    def cdf(self, y):
        return self.ends[0] + self.share * (self.base.cdf(y) - self.base.cdf(0)) + self.ends[1] * (y == 1)

    def mean(self):
        return self.ends[1] + self.share * self.base.expect(lb=0, ub=1)


STRETCHED = stats.beta(0.35 * 3, 0.65 * 3, -0.3, 1.6)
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
    "geometric": ({"mu": 3.2}, stats.geom(1 / 4.2, loc=-1)),
    "discrete_weibull": ({"mu": 0.8, "shape": 0.9}, discrete_weibull(0.8, 0.9)),
    "com_poisson": ({"mu": 2.2, "shape": 0.7}, com_poisson(2.2, 0.7)),
    "shifted_lognormal": ({"mu": 0.9, "sigma": 0.6, "ndt": 0.4}, stats.lognorm(0.6, 0.4, np.exp(0.9))),
    "frechet": ({"mu": 3.2, "nu": 1.8}, stats.invweibull(1.8, scale=3.2 / special.gamma(1 - 1 / 1.8))),
    "inverse.gaussian": ({"mu": 3.2, "shape": 5}, stats.invgauss(3.2 / 5, scale=5)),
    "von_mises": ({"mu": 2.2, "kappa": 1.5}, Circular(2.2, 1.5)),
    "asym_laplace": (
        {"mu": 3.2, "sigma": 0.6, "quantile": 0.3},
        stats.laplace_asymmetric((0.3 / 0.7) ** 0.5, 3.2, 0.6 / (0.3 * 0.7) ** 0.5),
    ),
    "zero_one_inflated_beta": ({"mu": 0.35, "phi": 6, "zoi": 0.2, "coi": 0.3}, WithEnds(0.14, 0.06, 0.8, BETA)),
    "xbeta": ({"mu": 0.35, "phi": 3, "kappa": 0.3}, WithEnds(STRETCHED.cdf(0), STRETCHED.sf(1), 1, STRETCHED)),
    "zero_inflated_beta_binomial": (
        {"mu": 0.35, "phi": 6, "trials": 9, "zi": 0.2},
        WithZeros(0.2, stats.betabinom(9, 0.35 * 6, 0.65 * 6)),
    ),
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
    if name == "von_mises":
        return -2.5, 1.0, 2.6
    return (0.2, 0.45, 0.7) if "beta" in name and "binomial" not in name else (1.0, 3.0, 5.0)


def log_lik(form, arrays, **rows):
    return responses.log_likelihood(form, arrays | {key: np.atleast_1d(np.array(x, float)) for key, x in rows.items()})[
        0
    ]


def test_every_family_of_one_number_has_a_reference():
    plain = {name for name, family in FAMILIES.items() if not (family.vectors or family.by_category)}
    assert plain == {*REFERENCES, "bernoulli", "wiener"}  # those two have tests of their own below


@pytest.mark.parametrize("name", REFERENCES)
def test_density_mean_and_draws(name):
    (values, reference), family = REFERENCES[name], FAMILIES[name]
    form, arrays = setting(name, **values)
    for y in [*points(name), *(end for end in (0.0, 1.0) if family.support.contains(np.array(end)))]:
        assert log_lik(form, arrays, y=y) == pytest.approx(np.log(density(reference, y)), abs=1e-10)
    assert responses.expected(form, arrays, 0) == pytest.approx(reference.mean())
    draws = responses.draw(form, arrays | {"y": np.zeros(SIZE)}, 0, np.random.default_rng(1))
    for y in points(name):
        assert (draws <= y).mean() == pytest.approx(reference.cdf(y), abs=4.5 * 0.5 / SIZE**0.5)


@pytest.mark.parametrize("name", [name for name in REFERENCES if FAMILIES[name].takes("cens")])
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
    high = (1 if name.endswith("beta") else 400 if FAMILIES[name].discrete else np.inf) if is_open else high
    mass = reference.cdf(high) - reference.cdf(low)
    if FAMILIES[name].discrete:
        total = sum(k * density(reference, k) for k in range(int(low) + 1, int(high) + 1))
    else:
        total = sum(
            integrate.quad(lambda y: y * density(reference, y), *ends)[0] for ends in ((low, middle), (middle, high))
        )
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
    assert {name: find_family(name).link for name in expected} == expected


def test_the_truncated_mean_of_large_counts_needs_no_sum():
    form, arrays = setting("negbinomial", mu=3e6, shape=0.4, trunc_lower=0)
    assert responses.expected(form, arrays, 0) == pytest.approx(3e6 / stats.nbinom.sf(0, 0.4, 0.4 / (0.4 + 3e6)))


@pytest.mark.parametrize("nu", [0.5, 1, 1.5])
def test_the_truncated_mean_under_very_heavy_tails(nu):
    form, arrays = setting("student", mu=1, sigma=2, nu=nu, trunc_lower=-1, trunc_upper=9)
    assert responses.expected(form, arrays, 0) == pytest.approx(stats.t(nu, 1, 2).expect(lb=-1, ub=9, conditional=True))
    form, arrays = setting("student", mu=1, sigma=2, nu=nu, trunc_lower=-1)
    assert (responses.expected(form, arrays, 0) == np.inf) == (nu <= 1)


def log_tails(form, arrays, y):
    """Below and above y."""
    return log_lik(form, arrays, y=[y, y], censored=[1, 1], cens_lower=[-np.inf, y], cens_upper=[y, np.inf])


@pytest.mark.parametrize(
    ("name", "low", "high"),
    [("shifted_lognormal", 0.4 + 1e-9, 1e9), ("frechet", 0.05, 1e12), ("inverse.gaussian", 0.005, 2000)],
)
def test_far_tails(name, low, high):
    values, reference = REFERENCES[name]
    form, arrays = setting(name, **values)
    assert log_tails(form, arrays, low)[0] == pytest.approx(reference.logcdf(low), rel=1e-7)
    assert log_tails(form, arrays, high)[1] == pytest.approx(reference.logsf(high), rel=1e-7)


def test_nothing_lies_before_the_shift():
    form, arrays = setting("shifted_lognormal", **REFERENCES["shifted_lognormal"][0])
    assert [*log_lik(form, arrays, y=0.3), *log_tails(form, arrays, 0.3)] == [-np.inf, -np.inf, 0]
    assert responses.expected(form, arrays | {"trunc_lower": np.array([0.3])}, 0) == pytest.approx(
        0.4 + LOGNORMAL.mean()
    )


@pytest.mark.parametrize("kappa", [0.01, 3, 40, 2000])
@pytest.mark.parametrize(("mu", "y"), [(0.5, 0.52), (0.5, -0.2), (3, -3), (-2, 2.9), (2 * np.pi + 1, 1.3)])
def test_von_mises_tails(mu, y, kappa):
    form, arrays = setting("von_mises", "identity", mu=mu, kappa=kappa)
    grids = np.linspace(-np.pi, y, 400_001), np.linspace(y, np.pi, 400_001)
    logs = [stats.vonmises.logpdf(grid, kappa, mu) for grid in grids]
    expected = [
        np.log(integrate.simpson(np.exp(log - log.max()), grid)) + log.max()
        for log, grid in zip(logs, grids, strict=True)
    ]
    assert log_tails(form, arrays, y) == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize(("lower", "upper"), [(-np.inf, -60), (-3, 2), (4, 9), (200, np.inf)])
def test_asym_laplace_truncated_on_one_side_of_its_mode(lower, upper):
    values, reference = REFERENCES["asym_laplace"]
    form, arrays = setting("asym_laplace", **values, trunc_lower=lower, trunc_upper=upper)
    grid = np.linspace(max(lower, -120), min(upper, 300), 20_001)
    mean = integrate.simpson(grid * reference.pdf(grid)) / integrate.simpson(reference.pdf(grid))
    assert responses.expected(form, arrays, 0) == pytest.approx(mean)


def test_a_geometric_count_over_a_longer_exposure_is_negative_binomial():
    form, arrays = setting("geometric", mu=3.2, rate=2.5)
    assert log_lik(form, arrays, y=4) == pytest.approx(stats.nbinom.logpmf(4, 2.5, 1 / 4.2))


@pytest.mark.parametrize(("mu", "shape"), [(0.5, 0.3), (0.999, 0.8), (1 - 1e-8, 4), (0.01, 9)])
def test_the_mean_of_a_discrete_weibull(mu, shape):
    form, arrays = setting("discrete_weibull", mu=mu, shape=shape)
    counts = np.arange(2_000_000.0)
    chances = -np.diff(np.exp(np.log(mu) * counts**shape), append=0)
    assert responses.expected(form, arrays, 0) == pytest.approx(counts @ chances, rel=1e-6)
    mean = counts[:151] @ chances[:151] / chances[:151].sum()
    assert responses.expected(form, arrays | {"trunc_upper": np.array([150.0])}, 0) == pytest.approx(mean, rel=1e-6)


@pytest.mark.parametrize(("mu", "shape"), [(0.95, 0.001), (1.5, 0.1), (5000, 1), (1e6, 3), (1e-5, 20)])
def test_com_poisson_far_from_a_small_poisson(mu, shape):
    form, arrays = setting("com_poisson", mu=mu, shape=shape)
    counts = np.arange(8000)
    logs = special.log_softmax(counts * np.log(mu) - shape * special.gammaln(counts + 1))
    mean = counts @ np.exp(logs)
    assert responses.expected(form, arrays, 0) == pytest.approx(mean)
    for y in (0, int(mean) + 1, 6000):
        assert log_lik(form, arrays, y=y) == pytest.approx(logs[y], abs=1e-8)
        expected = special.logsumexp(logs[: y + 1]), special.logsumexp(logs[y + 1 :])
        assert log_tails(form, arrays, y) == pytest.approx(expected, abs=1e-8)
    draws = responses.draw(form, arrays | {"y": np.zeros(SIZE)}, 0, np.random.default_rng(5))
    assert (draws <= mean).mean() == pytest.approx(np.exp(logs[counts <= mean]).sum(), abs=0.016)


@pytest.mark.parametrize(("mu", "shape"), [(1, 1e-6), (3, 0.01), (1e9, 1)])
def test_com_poisson_past_its_limit(mu, shape):
    form, arrays = setting("com_poisson", mu=mu, shape=shape)
    with pytest.raises(BrmslikeError, match="more than 10,000 terms"):
        responses.expected(form, arrays, 0)
    with pytest.raises(BrmslikeError, match="more than 10,000 terms"):
        responses.draw(form, arrays | {"y": np.zeros(3)}, 0, np.random.default_rng(6))


def first_passage(time, drift, width, start):
    """Feller's series for the lower boundary, with far more terms than it needs."""
    k = np.arange(1, 400)[:, None]
    waves = (k * np.exp(-((k * np.pi / width) ** 2) * time / 2) * np.sin(k * np.pi * start)).sum(axis=0)
    return np.pi / width**2 * np.exp(-drift * width * start - drift**2 * time / 2) * waves


@pytest.mark.parametrize(("mu", "bs", "bias"), [(0.8, 1.6, 0.35), (-2.5, 2, 0.8), (0, 1.2, 0.5), (1e-6, 1, 0.1)])
def test_wiener(mu, bs, bias):
    form, arrays = setting("wiener", mu=mu, bs=bs, bias=bias, ndt=0.3)
    times = bs**2 * np.array([0.05, 0.2, 0.299, 0.301, 1, 20])
    for dec, expected in enumerate([first_passage(times, mu, bs, bias), first_passage(times, -mu, bs, 1 - bias)]):
        assert log_lik(form, arrays, y=0.3 + times, dec=dec) == pytest.approx(np.log(expected), abs=1e-9)
    assert log_lik(form, arrays, y=0.3, dec=1) == -np.inf

    y = 0.3 + np.geomspace(1e-6, 40, 20_001)
    either = sum(np.exp(log_lik(form, arrays, y=y, dec=dec)) for dec in (0, 1))
    cdf = integrate.cumulative_simpson(either, x=y, initial=0)
    assert cdf[-1] == pytest.approx(1)
    assert responses.expected(form, arrays, 0) == pytest.approx(integrate.simpson(y * either, y))
    draws = responses.draw(form, arrays | {"y": np.zeros(SIZE)}, 0, np.random.default_rng(7))
    assert stats.kstest(draws.ravel(), lambda x: np.interp(x, y, cdf)).pvalue > 1e-4


def test_bambis_names():
    assert [find_family(name).name for name in ("wald", "vonmises")] == ["inverse.gaussian", "von_mises"]
