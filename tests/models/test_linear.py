import mpmath
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import ENTRIES, HARD_CASES, assert_matches
from scipy import special, stats

import bayescourse as bc
from bayescourse.priors import HalfCauchy, HalfNormal, Independent, InverseGamma, Normal, Uniform

DRAWS = 100_000
LEVELS = [0.025, 0.25, 0.5, 0.75, 0.975]
PRICE = "Price ~ Food + Decor + Service + East"
bound_intercept = pytest.mark.filterwarnings("ignore:The prior on .Intercept. is shaping")
VAGUE_IN_SMALL_UNITS = Independent(Normal(0, sd=1000**0.5), Uniform(0, 100))


def fit_restaurants(formula):
    nyc = bc.datasets.load("nyc")
    training = nyc.index.isin(np.array(ENTRIES["nyc.training_rows"]["value"]) - 1)
    prior = bc.priors.from_fit(bc.linear_regression(formula, nyc[training], draws=4))
    return prior, bc.linear_regression(formula, nyc[~training], prior, draws=DRAWS, rng=1)


def test_restaurants_prior_and_posterior():
    prior, fit = fit_restaurants(PRICE)
    assert_matches("nyc.prior.b0", prior.coefficients.mean)
    assert_matches("nyc.prior.S0", prior.coefficients.covariance)
    assert_matches("nyc.prior.c0_d0", [2 * prior.sigma.shape, 2 * prior.sigma.scale])
    table = fit.summary().drop("sigma")
    assert_matches("nyc.beta.mean", table["mean"], DRAWS)
    assert_matches("nyc.beta.sd", table["sd"], DRAWS)
    assert_matches("nyc.sigma2", [np.mean(fit["sigma"] ** 2), np.std(fit["sigma"] ** 2)], DRAWS)
    assert_matches("nyc.log_marginal", fit.log_marginal_likelihood)
    chib = fit.chib()
    assert_matches("nyc.log_marginal", chib.value, DRAWS)
    assert abs(chib.value - ENTRIES["nyc.log_marginal"]["value"]) < 4 * chib.standard_error < 0.01


@pytest.mark.parametrize("rating", [20, 30])
def test_mean_price_and_new_price(rating):
    fit = fit_restaurants(PRICE)[1]
    new = {"Food": rating, "Decor": rating, "Service": rating, "East": 1}
    assert_matches(f"nyc.mean_price_{rating}", np.quantile(fit.predict_mean(new), LEVELS), DRAWS)
    assert_matches(f"nyc.new_price_{rating}", np.quantile(fit.predict(new), LEVELS), DRAWS)
    expected = np.r_[bc.interval(fit.predict_mean(new))[:, 0], bc.interval(fit.predict(new))[:, 0]]
    np.testing.assert_allclose(fit.intervals(new).iloc[0, 1:], expected)


def test_restaurant_submodels():
    terms = ["Food + Decor + East", "Food + Decor + Service", "Food + Decor", "Decor + Service + East"]
    assert ENTRIES["nyc.log_marginal_submodels"]["labels"][-1] == "without Food"
    found = [fit_restaurants(f"Price ~ {each}")[1].log_marginal_likelihood for each in terms]
    assert_matches("nyc.log_marginal_submodels", found)


def test_one_normal_sample():
    babies = bc.datasets.load("babyboom")
    fit = bc.linear_regression("birth_weight ~ 1", babies, draws=DRAWS, rng=2)
    assert_matches("babyboom.mean_sd", [fit.observed.mean(), fit.observed.std(ddof=1)])
    assert_matches("babyboom.mu", np.quantile(fit["Intercept"], LEVELS), DRAWS)
    assert_matches("babyboom.sigma", np.quantile(fit["sigma"], LEVELS), DRAWS)
    with pytest.raises(ValueError, match="improper"):
        _ = fit.log_marginal_likelihood


def test_advertising_with_a_uniform_prior_on_sigma():
    data = bc.datasets.load("advertising")
    fit = bc.linear_regression("Sales ~ TV + Radio", data, VAGUE_IN_SMALL_UNITS, draws=DRAWS, rng=3)
    assert_matches("adv_bayes.mean", fit.summary()["mean"], DRAWS)
    assert_matches("adv_bayes.sd", fit.summary()["sd"], DRAWS)
    for name in fit:
        assert_matches(f"adv_bayes.quantiles.{name.replace('Int', 'int')}", np.quantile(fit[name], LEVELS), DRAWS)
    assert_matches("adv_bayes.log_marginal", fit.log_marginal_likelihood)


def joint_on_a_grid(X, y, sd, log_prior, log_sigma):
    """log p(y, log sigma) from the n-dimensional normal, with no use of the library's algebra."""
    covariances = (sd**2 * X @ X.T + np.exp(2 * each) * np.eye(len(y)) for each in log_sigma)
    likelihood = [stats.multivariate_normal.logpdf(y, cov=covariance) for covariance in covariances]
    return likelihood + log_prior(np.exp(log_sigma)) + log_sigma


@pytest.mark.parametrize(
    ("prior", "log_prior"),
    [
        (HalfNormal(2), stats.halfnorm(scale=2).logpdf),
        (HalfCauchy(2), stats.halfcauchy(scale=2).logpdf),
        (InverseGamma(2, 3), lambda sigma: stats.invgamma(2, scale=3).logpdf(sigma**2) + np.log(2 * sigma)),
    ],
)
@bound_intercept
def test_a_proper_prior_allows_more_columns_than_rows(prior, log_prior):
    data = pd.DataFrame(HARD_CASES["D15"]["inputs"]).assign(copy=lambda d: d["x1"], constant=2.0)
    X, log_sigma = np.c_[np.ones(5), data.drop(columns="y")], np.linspace(-22, 8, 601)
    expected = special.logsumexp(joint_on_a_grid(X, data["y"], 3, log_prior, log_sigma)) + np.log(0.05)
    fit = bc.linear_regression("y ~ .", data, Independent(Normal(0, sd=3), prior), rng=4)
    assert fit.log_marginal_likelihood == pytest.approx(expected, abs=1e-6)


def test_a_prior_in_conflict_with_the_data_gives_two_modes():
    y = 15.25 + np.random.default_rng(5).normal(0, 0.01, 12)
    log_sigma = np.linspace(-7, 6, 1301)
    joint = joint_on_a_grid(np.ones((12, 1)), y, 1.2, stats.halfcauchy.logpdf, log_sigma)
    upper_share = special.softmax(joint)[log_sigma > 0].sum()
    assert 0.02 < upper_share < 0.98
    with pytest.warns(bc.PriorWarning, match="is shaping the result"):
        fit = bc.linear_regression("y ~ 1", {"y": y}, Independent(Normal(0, sd=1.2), HalfCauchy(1)), rng=6)
    assert fit.log_marginal_likelihood == pytest.approx(special.logsumexp(joint) + np.log(0.01), abs=1e-6)
    assert np.mean(fit["sigma"] > 1) == pytest.approx(upper_share, abs=4 * 0.5 / np.sqrt(10_000))


def test_marginal_likelihood_with_times_in_milliseconds():
    data = HARD_CASES["D17"]["inputs"]
    with mpmath.workdps(60):
        X, y = mpmath.matrix([[1, x] for x in data["x"]]), mpmath.matrix(data["y"])
        joint = []
        for log_sigma in np.arange(-2, 4, 0.1):
            covariance = 1e8 * X * X.T + mpmath.exp(2 * log_sigma) * mpmath.eye(12)
            quadratic = (y.T * mpmath.lu_solve(covariance, y))[0]
            likelihood = float(-(mpmath.log(mpmath.det(2 * mpmath.pi * covariance)) + quadratic) / 2)
            joint.append(likelihood + stats.halfnorm.logpdf(np.exp(log_sigma), scale=5) + log_sigma)
    fit = bc.linear_regression("y ~ x", data, Independent(Normal(0, sd=1e4), HalfNormal(5)))
    assert fit.log_marginal_likelihood == pytest.approx(special.logsumexp(joint) + np.log(0.1), abs=1e-6)


@pytest.mark.parametrize(
    ("case", "message"),
    [
        ("D12", "exact linear function"),
        ("D13", "'x3' is a linear combination of 'x1', 'x2'"),
        ("D14", "'x2' is constant"),
        ("D15", "7 coefficients and only 5 observations"),
        ("D16", "3 in 'x2'"),
        ("D22", "zero variance"),
    ],
)
@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e-9, 0), (0.1, 1e6)])
def test_refusals_whatever_the_units(case, message, scale, shift):
    with pytest.raises(ValueError, match=message):
        bc.linear_regression("y ~ .", pd.DataFrame(HARD_CASES[case]["inputs"], dtype=float) * scale + shift)


@pytest.mark.parametrize(("case", "formula"), [("D12", "y ~ ."), ("D22", "y ~ 1")])
def test_a_perfect_fit_is_refused_when_the_prior_reaches_zero(case, formula):
    with pytest.raises(ValueError, match="improper"):
        bc.linear_regression(formula, HARD_CASES[case]["inputs"], VAGUE_IN_SMALL_UNITS)


@pytest.mark.parametrize("case", ["D18", "D19"])
def test_the_default_prior_suits_any_units(case):
    fit, expected = bc.linear_regression("y ~ x", HARD_CASES[case]["inputs"], rng=7), HARD_CASES[case]["expect"]
    found = [fit["x"].mean(), fit["x"].std(), np.median(fit["sigma"])]
    wanted = [expected[name] for name in ("slope_mean", "slope_sd", "sigma_median")]
    np.testing.assert_allclose(found, wanted, rtol=expected["rtol"])


@bound_intercept
def test_d18_a_bound_that_binds_is_reported():
    with pytest.warns(bc.PriorWarning, match="sigma piles up against.*100"):
        fit = bc.linear_regression("y ~ x", HARD_CASES["D18"]["inputs"], VAGUE_IN_SMALL_UNITS, rng=8)
    assert 99.99 < fit["sigma"].min() <= fit["sigma"].max() <= 100 + 1e-9
    assert "piles up" in repr(fit)


def test_d20_marginal_likelihood_in_large_units():
    inputs, expected = HARD_CASES["D20"]["inputs"], HARD_CASES["D20"]["expect"]
    coefficients = Normal(0, sd=np.array(inputs["B0_diagonal"]) ** -0.5)
    prior = Independent(coefficients, InverseGamma(inputs["c0"] / 2, inputs["d0"] / 2))
    fit = bc.linear_regression("y ~ x", {"x": inputs["x"], "y": inputs["y"]}, prior)
    assert fit.log_marginal_likelihood == pytest.approx(expected["log_marginal_likelihood"], abs=1e-6)


def test_a_prior_from_a_fit_with_another_coding_is_refused():
    data = bc.datasets.load("sleepstudy")
    prior = bc.priors.from_fit(bc.linear_regression("Reaction ~ center(Days)", data[:25]))
    with pytest.raises(ValueError, match="coded its predictors differently"):
        bc.linear_regression("Reaction ~ center(Days)", data[25:], prior)
    with pytest.raises(ValueError, match="the model's coefficients are 'Intercept', 'Days'"):
        bc.linear_regression("Reaction ~ Days", data[25:], prior)


@bound_intercept
@given(st.integers(0, 999), st.integers(-100, 100), st.integers(-100, 100), st.permutations(["a", "b", "c"]))
def test_units_and_order_change_no_conclusion(seed, x_power, y_power, order):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.normal(3, 1, (15, 4)), columns=["y", "a", "b", "c"])
    x_unit, y_unit = 10.0**x_power, 10.0**y_power
    changed = data.assign(a=data["a"] * x_unit, y=data["y"] * y_unit).sample(frac=1, random_state=seed)
    formula = "y ~ " + " + ".join(order)
    before, after = bc.least_squares("y ~ a + b + c", data), bc.least_squares(formula, changed)
    np.testing.assert_allclose(after.t_values[before.t_values.index], before.t_values, rtol=1e-8)

    def evidence(formula, data, x_unit, y_unit):
        sd = {"Intercept": y_unit, "a": y_unit / x_unit, "b": y_unit, "c": y_unit}
        prior = Independent(Normal(0, sd=sd), HalfCauchy(y_unit))
        return bc.linear_regression(formula, data, prior, draws=4).log_marginal_likelihood + 15 * np.log(y_unit)

    assert evidence(formula, changed, x_unit, y_unit) == pytest.approx(evidence("y ~ .", data, 1, 1), abs=1e-6)


@pytest.mark.parametrize(("column", "sources"), [("1 - a", "'a' and the intercept, so"), ("3 * a", "'a', so")])
def test_a_redundant_column_is_traced_to_the_intercept_only_if_it_needs_one(column, sources):
    data = pd.DataFrame({"a": [0, 1, 1, 0, 1], "y": [1, 4, 2, 3, 6]}).eval(f"b = {column}")
    with pytest.raises(ValueError, match=f"'b' is a linear combination of {sources}"):
        bc.least_squares("y ~ a + b", data)
