"""Ridge and the lasso."""

import numpy as np
import pandas as pd
import pytest
from reference import assert_matches
from scipy import special, stats
from sklearn.linear_model import Lasso

import bayescourse as bc
from bayescourse import priors
from bayescourse.samplers.full_conditionals import truncated_gamma

ess, mcse = bc.diagnostics.ess, bc.diagnostics.mcse
DIABETES = bc.datasets.load("diabetes")
BOTH = pytest.mark.parametrize("model", [bc.ridge, bc.lasso])


def simulate(n, p, slopes, seed=0):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.normal(size=(n, p))).add_prefix("x")
    return data.assign(y=data.to_numpy()[:, : len(slopes)] @ slopes + rng.normal(size=n))


def standardise(data):
    centred = (data - data.mean()).to_numpy()
    return centred[:, :-1] / np.linalg.norm(centred[:, :-1], axis=0), centred[:, -1]


def stack(fit, names):
    return np.concatenate([np.atleast_3d(fit[name]) for name in names], axis=2)


@pytest.mark.parametrize(
    ("entry", "penalty", "names"),
    [
        ("diabetes_hyper", None, ["lambda", "sigma"]),
        ("diabetes_hyper", priors.Gamma(1, 1.78), ["lambda", "sigma"]),
        ("diabetes_fixed", 0.237, ["sigma"]),
    ],
)
def test_lasso_on_diabetes(entry, penalty, names):
    draws = stack(bc.lasso("Y ~ .", DIABETES, penalty, draws=40_000, rng=1), ["standardised", *names])
    assert_matches(f"{entry}.mean", draws.mean(axis=(0, 1)), ess(draws, "mean"))
    sizes = np.column_stack([ess(draws, "tail"), ess(draws), ess(draws, "tail")])
    assert_matches(f"{entry}.quantiles", np.quantile(draws, [0.025, 0.5, 0.975], axis=(0, 1)).T, sizes)


def test_em_finds_the_penalty_of_greatest_marginal_likelihood():
    penalty = 1.0
    for seed in range(6):
        fit = bc.lasso("Y ~ .", DIABETES, penalty, rng=seed)
        penalty = 10 / np.mean(np.abs(fit["standardised"]).sum(axis=2) / fit["sigma"])
    assert_matches("diabetes_fixed.lambda_ml", penalty)


def test_penalised_estimates():
    fit = bc.ridge("Y ~ .", DIABETES, 1, rng=1)
    assert_matches("diabetes_penalised.ridge", fit.posterior_mean(standardised=True))
    assert np.all(np.abs(fit.coefficients.mean(axis=(0, 1)) - fit.posterior_mean()) < 4 * mcse(fit.coefficients))
    assert np.all(fit["lambda"] == 1)
    classical = Lasso(200 / (2 * len(DIABETES)), tol=1e-12, max_iter=100_000).fit(*standardise(DIABETES))
    assert_matches("diabetes_penalised.lasso", classical.coef_)


@pytest.mark.parametrize(("n", "p"), [(30, 4), (8, 20)])
def test_ridge_against_dense_matrices(n, p):
    data = simulate(n, p, [1.0])
    (X, y), penalties = standardise(data), np.exp(np.linspace(-14, 16, 600))
    median, heights, moments = max(1, p / n), [], []
    for penalty in penalties:
        inverse = np.linalg.inv(X.T @ X + penalty * np.eye(p))
        mean = inverse @ X.T @ y
        squares = np.sum((y - X @ mean) ** 2) + penalty * mean @ mean
        evidence = np.linalg.slogdet(penalty * inverse)[1] / 2 - (n - 1) / 2 * np.log(squares)
        heights.append(evidence + stats.logistic.logpdf(np.log(penalty / median)))
        variance = squares / (n - 3)
        moments.append([np.log(penalty), variance, mean[0], mean[0] ** 2 + variance * inverse[0, 0], variance / n])
    fit = bc.ridge("y ~ .", data, draws=40_000, rng=2)
    slope, level = fit["standardised"][..., 0], fit.predict_mean(data.mean())[..., 0] - data["y"].mean()
    found = np.dstack([np.log(fit["lambda"]), fit["sigma"] ** 2, slope, slope**2, level**2])
    assert np.all(np.abs(found.mean(axis=(0, 1)) - special.softmax(heights) @ moments) < 4 * mcse(found))


@pytest.mark.parametrize(("n", "p"), [(12, 3), (6, 12)], ids=["tall", "wide"])
def test_lasso_against_importance_sampling_from_the_prior(n, p):
    data, rng, size = simulate(n, p, [1.0]), np.random.default_rng(3), 400_000
    X, y = standardise(data)
    penalty = np.sqrt(max(1, 2 * p / n) * np.exp(rng.logistic(size=size)))
    effects = rng.laplace(size=(size, p)) / penalty[:, None]
    # The precision 1/sigma is proposed from a gamma. Its prior and the likelihood give it the power n - 2.
    proposal = stats.gamma(3, scale=0.5 / y.std())
    root = proposal.rvs(size, rng)
    misfit = np.sum((root[:, None] * y - effects @ X.T) ** 2, axis=1)
    weights = special.softmax((n - 2) * np.log(root) - misfit / 2 - proposal.logpdf(root))
    values = np.column_stack([np.log(penalty), -np.log(root), effects[:, 0] / root])
    expected = weights @ values
    error = np.sqrt(weights**2 @ (values - expected) ** 2)
    fit = bc.lasso("y ~ .", data, rng=4)
    found = np.dstack([np.log(fit["lambda"]), np.log(fit["sigma"]), fit["standardised"][..., 0]])
    assert np.all(np.abs(found.mean(axis=(0, 1)) - expected) < 4 * np.hypot(error, mcse(found)))


@pytest.fixture(scope="module")
def advertising():
    # The posterior depends on the data only through the summary statistics, which the stand-in shares.
    return bc.datasets.load("advertising", simulated=True)


@pytest.mark.parametrize(("entry", "side"), [("all", "TV + Radio + Newspaper"), ("tv_radio", "TV + Radio")])
def test_unscaled_lasso_on_advertising(advertising, entry, side):
    with pytest.warns(bc.PriorWarning, match="lambda piles up"):
        fit = bc.lasso(f"Sales ~ {side}", advertising, prior=priors.UnscaledLaplace(), draws=20_000, rng=5)
    draws = stack(fit, list(fit.scalars()))
    assert_matches(f"adv_lasso.{entry}.mean", draws.mean(axis=(0, 1)), ess(draws, "mean"))
    assert_matches(f"adv_lasso.{entry}.sd", draws.std(axis=(0, 1)), ess(draws, "sd"))
    assert_matches(f"adv_lasso.{entry}.lambda", np.quantile(fit["lambda"], [0.05, 0.5, 0.95]), ess(fit["lambda"]))


def test_unscaled_lasso_with_other_bounds(advertising):
    formula = "Sales ~ TV + Radio + Newspaper"
    fit = bc.lasso(formula, advertising, prior=priors.UnscaledLaplace(priors.Uniform(0, 1000)), rng=6)
    assert_matches("adv_lasso.all.lambda_uncapped", fit["lambda"].mean(), ess(fit["lambda"], "mean"))
    with pytest.warns(bc.PriorWarning, match="'Intercept'"), pytest.warns(bc.PriorWarning, match="sigma piles up"):
        bc.lasso(formula, advertising.assign(Sales=1000 * advertising.Sales), prior=priors.UnscaledLaplace(), rng=6)


@pytest.mark.parametrize(("bound", "above", "mean"), [(5000.0, True, 5001.0), (1e-90, False, 0.8e-90)])
def test_gamma_truncated_far_out(bound, above, mean):
    # Far above, the excess is exponential; far below, the density is proportional to x cubed.
    x = truncated_gamma(4, np.full(10_000, bound), np.random.default_rng(0), above=above)
    assert abs(x.mean() - mean) < 4 * x.std() / 100


@BOTH
def test_the_default_leaves_a_huge_signal_alone(model):
    data = simulate(200, 3, [1e7, 1.0])
    fit, exact = model("y ~ .", data, rng=7), bc.least_squares("y ~ .", data)
    for name in ("x0", "x1", "x2"):
        assert abs(fit[name].mean() - exact.coefficients[name]) < 4 * mcse(fit[name])
        # The prior costs two degrees of freedom, or 1% here, and the Monte Carlo error is 0.7%.
        assert fit[name].std() == pytest.approx(exact.standard_errors[name], rel=0.04)


@BOTH
def test_the_default_does_not_mistake_noise_for_signal(model):
    low, high = model("y ~ .", simulate(30, 90, [0.0]), draws=4000, rng=8).interval("sigma")
    assert low < 1 < high


@BOTH
def test_units_change_nothing(model):
    data = simulate(30, 3, [1.0])
    plain, other = (model("y ~ .", table, rng=9) for table in (data, (data + 100) * [1e-9, 1, 1e9, 1e6]))
    for name, unit in [("x0", 1e15), ("sigma", 1e6)]:
        assert abs(other[name].mean() / unit - plain[name].mean()) < 6 * mcse(plain[name])


@BOTH
def test_identical_predictors_share_their_effect(model):
    fit = model("y ~ .", simulate(50, 2, [2.0]).assign(copy=lambda data: data["x0"]), rng=10)
    assert abs(np.mean(fit["x0"] - fit["copy"])) < 4 * mcse(fit["x0"] - fit["copy"])


@BOTH
@pytest.mark.parametrize(
    ("formula", "penalty", "message"),
    [
        ("y ~ 1", None, "no predictor"),
        ("y ~ x0 + one", None, "'one' is constant"),
        ("one ~ x0", None, "constant"),
        ("total ~ x0 + x1", None, "perfect fit"),
        ("y ~ x0", 0, "penalty must be above 0"),
        ("y ~ x0", priors.Uniform(0, 1), "penalty must be"),
    ],
)
def test_refusals(model, formula, penalty, message):
    data = simulate(20, 2, [1.0]).assign(one=0.1, total=lambda data: data["x0"] + data["x1"])
    with pytest.raises(ValueError, match=message):
        model(formula, data, penalty)


@BOTH
def test_a_vague_gamma_is_refused_when_predictors_outnumber_rows(model):
    with pytest.raises(ValueError, match="collapse"):
        model("y ~ .", simulate(10, 20, [1.0]), priors.Gamma(0.01, 0.01))
