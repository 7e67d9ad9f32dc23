"""Each family and wrapper against SciPy's distributions."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

from bayescourse.families import FAMILIES
from bayescourse.families.censoring_times import censor_like
from bayescourse.families.ordinal import Ordinal
from bayescourse.families.wrappers import Censored

LINEAR = np.array([[-1.5, 0.3, 2.0, 0.0, 1.1], [0.7, -0.4, 1.0, -2.0, 2.5]])
POSITIVE, COUNTS = np.array([0.05, 1, 3.5, 0.4, 9]), np.array([0.0, 1, 7, 0, 3])
SCORES, TRIALS = np.array([1.0, 2, 5, 9]), np.array([0.0, 1, 7, 4, 10])
CENSORED = np.array([True, False, True, True, False])


class ExtraZeros:
    def __init__(self, base, share):
        self.base, self.share = base, share

    def logpmf(self, y):
        return np.where(y == 0, np.log(self.share + self.keep(self.base.pmf(0))), self.log_keep(y))

    def keep(self, value):
        return (1 - self.share) * value

    def log_keep(self, y):
        return np.log1p(-self.share) + self.base.logpmf(y)

    def cdf(self, y):
        return self.share + self.keep(self.base.cdf(y))

    def mean(self):
        return self.keep(self.base.mean())


class Categories:
    def __init__(self, linear, cuts):
        self.hidden, self.edges = stats.logistic(linear), np.pad(cuts, [(0, 0), (1, 1)], constant_values=np.inf)
        self.edges[:, 0] = -np.inf

    def cdf(self, y):
        return self.hidden.cdf(self.edges[:, np.searchsorted(SCORES, np.atleast_1d(y), side="right")])

    def logpmf(self, y):
        return np.log(self.cdf(y) - self.cdf(y - 0.5))

    def mean(self):
        return sum(score * np.exp(self.logpmf(score)) for score in SCORES)


def poisson(linear):
    return stats.poisson(np.exp(linear))


def negative_binomial(linear, dispersion):
    return stats.nbinom(1 / dispersion, 1 / (1 + dispersion * np.exp(linear)))


def column(*values):
    return np.array(values)[:, None]


SIGMA, SHAPE = {"sigma": column(0.6, 1.3)}, {"shape": column(0.6, 2.5)}
DISPERSION, ZEROS = {"dispersion": column(0.2, 3)}, {"zero_probability": column(0.1, 0.7)}
# Responses, further parameters for two draws, and the distribution that the documentation promises.
CASES = {
    "normal": (POSITIVE - 2, SIGMA, lambda linear, sigma: stats.norm(linear, sigma)),
    "student": (POSITIVE - 2, SIGMA | {"df": column(1.5, 300)}, lambda linear, sigma, df: stats.t(df, linear, sigma)),
    "lognormal": (POSITIVE, SIGMA, lambda linear, sigma: stats.lognorm(sigma, scale=np.exp(linear))),
    "gamma": (POSITIVE, SHAPE, lambda linear, shape: stats.gamma(shape, scale=np.exp(linear) / shape)),
    "weibull": (POSITIVE, SHAPE, lambda linear, shape: stats.weibull_min(shape, scale=np.exp(linear))),
    "binomial": (COUNTS, {"trials": TRIALS}, lambda linear, trials: stats.binom(trials, special.expit(linear))),
    "ordinal": (SCORES[[0, 1, 2, 3, 1]], {"cuts": np.array([[-1, 0.2, 0.8], [-3, 1, 2]])}, Categories),
    "poisson": (COUNTS, {}, poisson),
    "negative_binomial": (COUNTS, DISPERSION, negative_binomial),
    "zero_inflated_poisson": (
        COUNTS,
        ZEROS,
        lambda linear, zero_probability: ExtraZeros(poisson(linear), zero_probability),
    ),
    "zero_inflated_negative_binomial": (
        COUNTS,
        DISPERSION | ZEROS,
        lambda linear, dispersion, zero_probability: ExtraZeros(
            negative_binomial(linear, dispersion), zero_probability
        ),
    ),
}
CONTINUOUS = ["normal", "student", "lognormal", "gamma", "weibull"]


def case(name):
    y, given, reference = CASES[name]
    family = Ordinal(SCORES, list("abcd")) if name == "ordinal" else FAMILIES[name]
    return family, y, given, partial(reference, **given)


def log_density(distribution, y):
    return distribution.logpdf(y) if hasattr(distribution, "logpdf") else distribution.logpmf(y)


def derivative(function, at, step=1e-5):
    return (function(at + step) - function(at - step)) / (2 * step)


def test_every_family_has_a_case():
    assert set(CASES) == set(FAMILIES)


@pytest.mark.parametrize("name", CASES)
def test_log_density_slope_curvature_and_mean(name):
    family, y, given, reference = case(name)
    linear = LINEAR.copy()

    def expected(at):
        return log_density(reference(at), y)

    assert_allclose(family.log_density(y, linear, given), expected(LINEAR), rtol=1e-10, atol=1e-12)
    assert_allclose(family.slope(y, linear, given), derivative(expected, LINEAR), rtol=1e-6, atol=1e-8)
    bend = -derivative(partial(derivative, expected, step=1e-3), LINEAR, 1e-3)
    assert_allclose(family.curvature(y, linear, given), bend.clip(0), rtol=1e-3, atol=1e-3)
    assert_allclose(family.mean(linear, given), reference(LINEAR).mean(), rtol=1e-10)
    assert_array_equal(linear, LINEAR)


@pytest.mark.parametrize("name", CASES)
def test_simulation(name):
    family, y, given, reference = case(name)
    count = 20_000
    many = {key: value if key == "trials" else np.tile(value, (count, 1)) for key, value in given.items()}
    draws = family.simulate(np.tile(LINEAR, (count, 1)), many, np.random.default_rng(1)).reshape(count, *LINEAR.shape)
    for limit in y:
        # The standard error is at most 0.0035.
        assert_allclose((draws <= limit).mean(axis=0), reference(LINEAR).cdf(limit), atol=0.015)


@pytest.mark.parametrize("name", CONTINUOUS)
def test_survival_and_censoring(name):
    base, y, given, reference = case(name)
    family, known = Censored(base), given | {"censored": CENSORED}

    def expected(at):
        return np.where(CENSORED, reference(at).logsf(y), reference(at).logpdf(y))

    assert_allclose(base.log_survival(y, LINEAR, given), reference(LINEAR).logsf(y), rtol=1e-10, atol=1e-14)
    assert_allclose(family.log_density(y, LINEAR, known), expected(LINEAR), rtol=1e-10, atol=1e-14)
    assert_allclose(family.slope(y, LINEAR, known), derivative(expected, LINEAR), rtol=1e-6, atol=1e-8)
    assert_allclose(family.mean(LINEAR, known), reference(LINEAR).mean())
    first, second = (each.simulate(LINEAR, known, np.random.default_rng(1)) for each in (family, base))
    assert_array_equal(first, second)


@pytest.mark.parametrize(
    ("name", "scales", "expected"),
    [
        ("normal", [2], {"sigma": [2]}),
        ("lognormal", [2], {"sigma": [2]}),
        ("student", [2, 3], {"sigma": [2], "df": [4]}),
        ("gamma", [2], {"shape": [0.25]}),
        ("weibull", [2], {"shape": [0.5]}),
        ("ordinal", [1, 4], {"cuts": [-2, -1, 3]}),
        ("negative_binomial", [2], {"dispersion": [4]}),
        ("zero_inflated_poisson", [0.3], {"zero_probability": [0.3]}),
        ("zero_inflated_negative_binomial", [2, 0.3], {"dispersion": [4], "zero_probability": [0.3]}),
    ],
)
def test_the_scales_give_the_parameters(name, scales, expected):
    family, y, *_ = case(name)
    assert len(family.scale_priors(y)) == len(scales)
    assert {key: value[0].tolist() for key, value in family.parameters(np.array([scales], float)).items()} == expected


def at_one_point(family, y, linear, given):
    """The log density and its slope. The library's callers silence overflow too."""
    arguments = np.array([y], float), np.array([[linear]], float), {k: np.array([[v]]) for k, v in given.items()}
    with np.errstate(all="ignore"):
        return family.log_density(*arguments).item(), family.slope(*arguments).item()


HALF_LOG_TAU = np.log(2 * np.pi) / 2


@pytest.mark.parametrize(
    ("name", "y", "linear", "given", "height", "slope"),
    [
        ("normal", 1e150, 0, {"sigma": 1e150}, -0.5 - np.log(1e150) - HALF_LOG_TAU, 0),
        ("student", 1, 0, {"sigma": 1, "df": 1e15}, -0.5 - HALF_LOG_TAU, 1),
        ("student", 1e100, 0, {"sigma": 1, "df": 1}, -np.log(np.pi * 1e200), 0),
        ("lognormal", np.exp(-700), -700, {"sigma": 1}, 700 - HALF_LOG_TAU, 0),
        ("gamma", 1, 0, {"shape": 1e8}, np.log(1e4) - HALF_LOG_TAU, 0),
        ("gamma", 1, 800, {"shape": 1}, -800, -1),
        ("weibull", 1, 800, {"shape": 2}, np.log(2) - 1600, -2),
        ("binomial", 1, -800, {"trials": 1}, -800, 1),
        ("binomial", 0, 800, {"trials": 3}, -2400, -3),
        ("binomial", 3, 800, {"trials": 3}, 0, 0),
        ("binomial", 5e7, 0, {"trials": 1e8}, -np.log(5e3) - HALF_LOG_TAU, 0),
        ("poisson", 0, -800, {}, 0, 0),
        ("poisson", 2, -800, {}, -1600 - np.log(2), 2),
        ("poisson", 1e8, np.log(1e8), {}, -np.log(1e4) - HALF_LOG_TAU, 0),
        ("negative_binomial", 3, 0, {"dispersion": 1e-18}, -1 - np.log(6), 2),
        ("negative_binomial", 0, -800, {"dispersion": 1}, 0, 0),
        ("negative_binomial", 2, 600, {"dispersion": 1}, -600, -1),
        ("negative_binomial", 2, -600, {"dispersion": 1}, -1200, 2),
        ("zero_inflated_poisson", 0, 50, {"zero_probability": 0.25}, np.log(0.25), 0),
        ("zero_inflated_poisson", 0, -800, {"zero_probability": 0.25}, 0, 0),
        ("zero_inflated_poisson", 0, 0, {"zero_probability": 0.0}, -1, -1),
        ("zero_inflated_negative_binomial", 0, 600, {"dispersion": 1, "zero_probability": 0.25}, np.log(0.25), 0),
    ],
)
def test_extreme_arguments(name, y, linear, given, height, slope):
    assert_allclose(at_one_point(FAMILIES[name], y, linear, given), [height, slope], rtol=1e-9, atol=1e-6)


def test_ordinal_categories_far_in_a_tail_or_very_narrow():
    family, given = Ordinal([1, 2, 3], list("abc")), {"cuts": np.array([[0, 1e-12]])}
    y, linear = np.array([1.0, 3, 2, 2]), np.array([[800.0, -800, 0, 800]])
    expected = [-800, -800, np.log(0.25e-12), np.log(1e-12) - 800]
    assert_allclose(family.log_density(y, linear, given), [expected])
    with np.errstate(over="ignore"):
        assert_allclose(family.slope(y, linear, given), [[-1, 1, 0, -1]], atol=1e-9)


@pytest.mark.parametrize(
    ("name", "y", "given", "height", "slope"),
    [
        ("normal", 50, {"sigma": 1}, stats.norm.logsf(50), 50 + 1 / 50 - 2 / 50**3),
        ("lognormal", np.exp(50), {"sigma": 1}, stats.norm.logsf(50), 50 + 1 / 50 - 2 / 50**3),
        ("weibull", 100, {"shape": 2}, -1e4, 2e4),
        ("student", 1e20, {"sigma": 1, "df": 1}, -np.log(np.pi * 1e20), 1e-20),
        # With a shape of 2 and a mean of 1, the survival is (1 + 2y) exp(-2y).
        ("gamma", 100, {"shape": 2}, np.log(201) - 200, 200**2 / 201),
        ("gamma", 500, {"shape": 2}, np.log(1001) - 1000, 1000**2 / 1001),
    ],
)
def test_a_row_censored_far_beyond_its_mean(name, y, given, height, slope):
    found = at_one_point(Censored(FAMILIES[name]), y, 0, given | {"censored": True})
    assert_allclose(found, [height, slope], rtol=1e-7)


def test_a_count_too_large_for_numpy_is_simulated_as_its_mean():
    draws = FAMILIES["poisson"].simulate(np.log([[1e17, 1e30]]), {}, np.random.default_rng(1))
    assert_allclose(draws, [[1e17, 1e30]], rtol=1e-7)


@pytest.mark.parametrize(
    ("family", "y", "given", "message"),
    [
        *[(FAMILIES[name], [1, 0], {}, "above 0") for name in ("lognormal", "gamma", "weibull")],
        (FAMILIES["student"], [2, 2, 2, 5], {}, "is 2 in 3 of 4 rows"),
        (FAMILIES["poisson"], [1, -1], {}, "counts"),
        (FAMILIES["zero_inflated_negative_binomial"], [1, 0.5], {}, "counts"),
        (FAMILIES["binomial"], [1, 3], {"trials": np.array([2, 2])}, "at most the number of trials"),
        (FAMILIES["binomial"], [0, 0], {"trials": np.zeros(2)}, "0 in every row"),
        (Ordinal([1], ["a"]), [1, 1], {}, "needs 2 to 25"),
        (Ordinal(range(26)), range(26), {}, "needs 2 to 25"),
        (Censored(FAMILIES["weibull"]), [1, 2], {"censored": np.array([True, True])}, "censored in every row"),
        (Censored(FAMILIES["weibull"]), [1, 0], {"censored": np.array([False, True])}, "above 0"),
    ],
)
def test_refusals(family, y, given, message):
    with pytest.raises(ValueError, match=message):
        family.check(np.array(y, float), given, "y")


def test_censor_like_draws_each_end_from_the_kaplan_meier_estimate():
    y, censored = np.array([1.0, 2, 3, 4, 5]), np.array([False, True, False, True, False])
    ends = censor_like(np.full((40_000, 5), 99.0), y, censored, np.random.default_rng(1))
    # One of the four rows still followed is lost at 2, and one of two at 4.
    expected = [[1 / 4, 3 / 8, 3 / 8], [1, 0, 0], [0, 1 / 2, 1 / 2], [0, 1, 0], [0, 0, 1]]
    assert_allclose((ends[..., None] == [2, 4, 99]).mean(axis=0), expected, atol=0.01)


def test_censor_like_leaves_alone_what_comes_before_every_end():
    rng, y = np.random.default_rng(1), np.array([1.0, 3, 3, 2])
    times = rng.exponential(3, (50, 4))
    assert_array_equal(censor_like(times, y, np.zeros(4, bool), rng), times)
    assert_array_equal(censor_like(times, y, y == 3, rng), np.minimum(times, 3))


def test_censor_like_reproduces_independent_censoring():
    rng = np.random.default_rng(1)
    times, ends = rng.exponential(1, 5000), rng.exponential(2, 5000)
    copy = censor_like(rng.exponential(1, (1, 5000)), np.minimum(times, ends), ends < times, rng)
    assert stats.ks_1samp(copy[0], stats.expon(scale=2 / 3).cdf).pvalue > 0.001
