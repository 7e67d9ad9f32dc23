import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import bayescourse as bc
from bayescourse.priors import HalfNormal, Independent, Normal, Uniform
from tests.agreement import assert_agrees, assert_same_distribution
from tests.reference import ENTRIES, assert_matches

DONNER = bc.datasets.load("donner")
LOOMS = bc.datasets.load("warpbreaks").assign(size=70 + np.arange(54))
SIZE = {"binomial": {"trials": "size"}, "poisson": {"exposure": "size"}, "negative_binomial": {"exposure": "size"}}
# The looms are overdispersed, which does not matter to a test of the arithmetic.
overdispersed = pytest.mark.filterwarnings("ignore:The counts are overdispersed")

# Mean, sd and ESS of 30,000 draws from JAGS 4.3.1, with b[k] ~ dnorm(0, 1/4) and eta = b[1] + b[2] * B[i]:
#   y[i] ~ dbin(ilogit(eta), size[i]);  y[i] ~ dpois(size[i] * exp(eta));
#   y[i] ~ dnegbin(1 / (1 + a * size[i] * exp(eta)), 1 / a), a <- s^2, s ~ dt(0, 1, 1) T(0,)
JAGS = {
    "binomial": [(-0.51572, 0.044438, 6005), (-0.69513, 0.062781, 5875)],
    "poisson": [(-0.98465, 0.034857, 6933), (-0.48695, 0.052081, 6933)],
    "negative_binomial": [(-0.95532, 0.091567, 6097), (-0.50078, 0.13036, 6070), (0.19414, 0.045556, 15661)],
}


def test_the_donner_party():
    fit = bc.glm("survival ~ age + male", DONNER, prior=Normal(0, sd=10), rng=1)
    assert_matches("logistic.mode", fit.mode)
    assert_matches("logistic.mean", fit.summary()["mean"], bc.diagnostics.ess(fit.coefficients, "mean"))
    assert_matches("logistic.sd", fit.summary()["sd"], bc.diagnostics.ess(fit.coefficients, "sd"))
    exact = ENTRIES["logistic.log_marginal"]["value"][0]
    assert abs(fit.log_marginal_likelihood - exact) < 4 * fit.evidence.standard_error < 0.05
    assert not fit.separated


@overdispersed
@pytest.mark.parametrize("family", SIZE)
def test_agrees_with_jags(family):
    fit = bc.glm("breaks ~ wool", LOOMS, family, prior=Normal(0, sd=2), rng=1, **SIZE[family])
    for name, figures in zip(fit, JAGS[family], strict=True):
        assert_agrees(fit[name], *figures)


@pytest.mark.parametrize(
    ("y", "x", "size", "family", "separated"),
    [
        ([0, 0, 0, 1, 1, 1], [-3, -2, -1, 1, 2, 3], 1, "binomial", True),
        ([0, 0, 0, 1, 1, 1], [-2, -1, 0, 0, 1, 2], 1, "binomial", True),
        ([0, 0, 1, 0, 1, 1], [-9, -8, 0, 0.01, 8, 9], 1, "binomial", False),
        ([0, 3], [0, 1], 100_000, "binomial", True),
        ([1, 2], [0, 1], 100_000, "binomial", False),
        ([0, 0, 4], [0, 0, 1], 1000, "poisson", True),
        ([0, 0, 0], [-1, 0, 1], 1, "poisson", True),
    ],
)
@pytest.mark.filterwarnings("ignore:The prior on .Intercept. is shaping")
def test_separation_and_rare_events_against_a_grid(y, x, size, family, separated):
    data = {"y": y, "x": x, "size": [size] * len(y)}
    fit = bc.glm("y ~ x", data, family, prior=Normal(0, sd=10), rng=1, **SIZE[family])
    a, b = np.meshgrid(*[np.arange(-60, 60, 0.25)] * 2)
    linear = a[..., None] + b[..., None] * np.array(x)
    if family == "binomial":
        terms = stats.binom.logpmf(y, size, special.expit(linear))
    else:
        terms = stats.poisson.logpmf(y, size * np.exp(linear))
    heights = terms.sum(axis=-1) + stats.norm.logpdf(a, 0, 10) + stats.norm.logpdf(b, 0, 10)
    weights = special.softmax(heights)
    for name, values in (("Intercept", a), ("x", b)):
        mean = np.sum(weights * values)
        assert_agrees(fit[name], mean, np.sqrt(np.sum(weights * (values - mean) ** 2)))
    exact = special.logsumexp(heights) + 2 * np.log(0.25)
    assert abs(fit.log_marginal_likelihood - exact) < 4 * fit.evidence.standard_error
    assert fit.separated == separated == ("separation" in repr(fit))


@pytest.mark.parametrize(("count", "exposure"), [(20, 1e9), (1e13, 1.0)])
def test_the_default_prior_leaves_rare_and_huge_rates_alone(count, exposure):
    fit = bc.glm("y ~ 1", {"y": [count]}, "poisson", exposure=exposure, rng=1)
    # Under a flat prior on the log rate, the mean count is Gamma(count, 1).
    assert_agrees(fit.predict_mean()[..., 0], count, count**0.5)


def test_the_default_prior_leaves_collinear_predictors_alone():
    import statsmodels.formula.api as smf

    year = np.arange(1980.0, 2021)
    data = pd.DataFrame({"year": year, "y": np.random.default_rng(1).poisson(np.exp(4 - ((year - 2000) / 15) ** 2))})
    classical = smf.poisson("y ~ I(year - 2000) + I((year - 2000) ** 2)", data).fit(disp=0)
    mode = bc.glm("y ~ year + I(year**2)", data, "poisson", rng=1).mode
    assert abs(mode.iloc[2] - classical.params.iloc[2]) < 0.05 * classical.bse.iloc[2]


@pytest.mark.parametrize("rate", [5, 1e10])
def test_a_negative_binomial_fitted_to_poisson_counts_finds_no_dispersion(rate):
    y = np.random.default_rng(1).poisson(rate, 100)
    fit = bc.glm("y ~ 1", {"y": y}, "negative_binomial", rng=1)
    # The variance is rate (1 + dispersion rate), and 100 rows give it to within 14%.
    assert fit.converged
    assert np.median(fit["dispersion"]) * rate < 4 * 0.14


@overdispersed
@pytest.mark.parametrize("family", SIZE)
def test_units_origin_and_order_change_nothing(family):
    data = LOOMS.assign(x=np.sin(np.arange(54)))
    fit = bc.glm("breaks ~ x + wool", data, family, rng=1, **SIZE[family])
    factor = 1 if family == "binomial" else 1e7
    moved = data.assign(x=1e-9 * (data.x + 1e5), size=data["size"] * factor).sample(frac=1, random_state=1)
    other = bc.glm("breaks ~ wool + x", moved, family, rng=2, **SIZE[family])
    np.testing.assert_allclose(other.mode["x"] * 1e-9, fit.mode["x"], rtol=1e-3)
    assert_same_distribution(other["x"] * 1e-9, fit["x"])
    assert_same_distribution(other.predict_mean(moved.loc[[0]])[..., 0], fit.predict_mean(data[:1])[..., 0])
    error = np.hypot(fit.evidence.standard_error, other.evidence.standard_error)
    assert abs(fit.log_marginal_likelihood - other.log_marginal_likelihood) < 4 * error


def test_every_way_of_writing_the_outcome_gives_one_posterior():
    mode = bc.glm("survival ~ male", DONNER, rng=1).mode
    for outcome in (DONNER.survival == 1, DONNER.survival.map({0: "died", 1: "lived"})):
        np.testing.assert_allclose(bc.glm("survival ~ male", DONNER.assign(survival=outcome), rng=1).mode, mode)
    counted = DONNER.groupby("male").survival.agg(["sum", "count"]).reset_index()
    np.testing.assert_allclose(bc.glm("sum ~ male", counted, trials="count", rng=1).mode, mode, rtol=1e-5)


@overdispersed
@pytest.mark.parametrize("family", SIZE)
def test_predictions_and_likelihood_against_scipy(family):
    fit = bc.glm("breaks ~ wool", LOOMS, family, draws=4000, rng=1, **SIZE[family])

    def distribution(is_b, size):
        linear = fit["Intercept"] + is_b * fit["wool[T.B]"]
        if family == "binomial":
            return stats.binom(size, special.expit(linear))
        if family == "poisson":
            return stats.poisson(size * np.exp(linear))
        return stats.nbinom(1 / fit["dispersion"], 1 / (1 + fit["dispersion"] * size * np.exp(linear)))

    np.testing.assert_allclose(fit.log_likelihood()[..., 0], distribution(0, 70).logpmf(LOOMS.breaks[0]))
    new, expected = {"wool": "B", "size": 500}, distribution(1, 500)
    np.testing.assert_allclose(fit.predict_mean(new)[..., 0], expected.mean())
    assert_agrees((fit.predict(new)[..., 0] - expected.mean()) / expected.std(), 0, 1)
    assert fit.replicate().shape == (*fit.shape, 54)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(fit)).predict(new), fit.predict(new))
    with pytest.raises(ValueError, match="needs the column 'size'"):
        fit.predict({"wool": "B"})


def test_many_rows_are_summed_in_blocks():
    y = np.arange(2500) % 5 == 0
    # A flat prior on the log odds gives Beta(500, 2000), and the default is as good as flat here.
    fit = bc.glm("y ~ 1", {"y": y}, rng=1)
    assert_agrees(special.expit(fit["Intercept"]), 0.2, stats.beta(500, 2000).std())


def test_a_stated_prior_copes_with_redundant_columns():
    fit = bc.glm("survival ~ male + copy", DONNER.assign(copy=DONNER.male), prior=Normal(0, sd=2), rng=1)
    assert_agrees(fit["male"] - fit["copy"], 0, 8**0.5)
    assert not fit.separated


def test_a_bound_that_shapes_the_dispersion_is_reported():
    with pytest.warns(bc.PriorWarning, match="upper bound"):
        bc.glm("breaks ~ 1", LOOMS, "negative_binomial", prior=Independent(Normal(0, sd=5), Uniform(0, 0.2)), rng=1)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("breaks ~ wool", {}, "give trials="),
        ("breaks ~ wool", {"family": "beta"}, "family must be one of"),
        ("breaks ~ wool", {"trials": 30}, "at most the number of trials"),
        ("breaks ~ wool", {"trials": 99.5}, "trials must hold counts"),
        ("breaks ~ wool", {"trials": "wool"}, "must hold numbers"),
        ("breaks ~ wool", {"trials": [80] * 54}, "name of a column"),
        ("breaks ~ wool", {"trials": "sise"}, "Did you mean 'size'"),
        ("breaks ~ wool", {"exposure": "size"}, "takes trials, not exposure"),
        ("breaks ~ wool", {"family": "poisson", "exposure": 0}, "above 0"),
        ("I(breaks / 7) ~ wool", {"family": "poisson"}, "not rates or proportions"),
        ("I(-breaks) ~ wool", {"family": "poisson"}, "counts"),
        ("breaks ~ size + I(2 * size)", {"family": "poisson"}, "linear combination"),
        ("breaks ~ wool", {"family": "poisson", "prior": HalfNormal(1)}, "prior must be"),
        ("tension ~ wool", {}, "labels"),
    ],
)
def test_refusals(formula, options, message):
    with pytest.raises(ValueError, match=message):
        bc.glm(formula, LOOMS, **options)
