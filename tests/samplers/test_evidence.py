import numpy as np
import pytest
from reference import ENTRIES
from scipy import signal, stats
from user_densities import donner_model, t_model, table_model

import bayescourse as bc
from bayescourse.priors import MetaAnalysisPrior

CASES = {
    "t, 4 df": lambda: (t_model("tmodel", 4), [0, 0], ENTRIES["tmodel.log_marginal"]["value"][3]),
    "outlier": lambda: (t_model("tmodel_outlier", 30), [0, 0], ENTRIES["tmodel_outlier.log_marginal"]["value"][6]),
    "table": lambda: (table_model("D"), 0, ENTRIES["tables.asymmetric"]["value"][2]),
    "logistic": lambda: (donner_model(), [0, 0, 0], ENTRIES["logistic.log_marginal"]["value"][0]),
    "edge": lambda: (stats.expon(scale=1e-8).logpdf, 1e-8, 0),
    "heavy tails": lambda: (stats.t(2).logpdf, 0, 0),
}


@pytest.mark.parametrize("case", CASES)
def test_exact_values(case):
    log_density, start, exact = CASES[case]()
    fit = bc.metropolis(log_density, start, batch=True, rng=1)
    for found in (
        bc.importance_sampling(log_density, start, batch=True, rng=2),
        bc.bridge_sampling(log_density, fit, batch=True, rng=3),
    ):
        assert found.standard_error < 0.02
        assert found.log_marginal_likelihood == pytest.approx(exact, abs=4 * found.standard_error)
        assert found.method in repr(found)


def assert_standard(errors):
    """Errors divided by their stated sizes should have a mean square of 1."""
    low, high = stats.chi2.interval(0.999, len(errors))
    assert low < np.sum(np.square(errors)) < high


def sticky_normal(rng, rho=0.8, shape=(4, 5000)):
    noise = rng.standard_normal((shape[0], shape[1] + 100))
    return signal.lfilter([np.sqrt(1 - rho**2)], [1, -rho], noise)[:, 100:]


def test_the_error_of_importance_sampling_is_honest():
    runs = [bc.importance_sampling(lambda x: x - np.exp(x), 0, batch=True, draws=1000, rng=i) for i in range(60)]
    assert_standard([run.log_marginal_likelihood / run.standard_error for run in runs])


def test_the_error_of_bridge_sampling_is_honest_for_autocorrelated_draws():
    rng = np.random.default_rng(4)
    gumbel = [-np.log(-stats.norm.logcdf(sticky_normal(rng))) for _ in range(60)]
    runs = [bc.bridge_sampling(stats.gumbel_r.logpdf, draws, batch=True, rng=rng) for draws in gumbel]
    assert_standard([run.log_marginal_likelihood / run.standard_error for run in runs])


def test_bridge_sampling_on_a_model_of_the_library():
    y, s = np.array([1.0, 2.5]), np.array([1.0, 2.0])
    fit = bc.meta_analysis(y, s, model="fixed", prior=MetaAnalysisPrior(mu=(0, 3)), rng=5)
    found = bc.bridge_sampling(
        lambda mu: stats.norm.logpdf(y, mu[:, None], s).sum(axis=1) + stats.norm.logpdf(mu, 0, 3),
        fit,
        batch=True,
        rng=6,
    )
    exact = stats.multivariate_normal([0, 0], 9 + np.diag(s**2)).logpdf(y)
    assert found.log_marginal_likelihood == pytest.approx(exact, abs=4 * found.standard_error)
    assert fit.log_marginal_likelihood == pytest.approx(exact)


def test_bridge_sampling_refuses_draws_that_do_not_fit():
    draws = np.random.default_rng(7).standard_normal((4, 500))
    with pytest.raises(ValueError, match="scale of the draws"):
        bc.bridge_sampling(stats.expon.logpdf, draws, batch=True)
    with pytest.raises(ValueError, match="shaped"):
        bc.bridge_sampling(stats.norm.logpdf, draws.T)
    with pytest.raises(ValueError, match="determined by the others"):
        bc.bridge_sampling(np.sum, np.stack([draws, 2 * draws], axis=-1))


def test_savage_dickey_on_the_point_null():
    entry, rng = ENTRIES["pointnull.bf01"], np.random.default_rng(8)
    data = entry["data"]
    for tau, exact in zip([0.01, 0.25, 0.5, 0.75, 1, 2, 5], entry["value"], strict=True):
        precision = data["n"] / data["sigma"] ** 2
        variance = 1 / (precision + tau**-2)
        draws = rng.normal(40 + variance * precision * (data["ybar"] - 40), np.sqrt(variance), (4, 10_000))
        found = bc.savage_dickey(draws, stats.norm.pdf(0, 0, tau), null=40)
        assert found.standard_error < 0.04
        assert np.log(found.bf01) == pytest.approx(np.log(exact), abs=4 * found.standard_error)


@pytest.mark.parametrize(("truth", "null", "low"), [(stats.gumbel_r(), -1, -np.inf), (stats.expon(), 0, 0)])
def test_the_error_of_savage_dickey_is_honest(truth, null, low):
    rng = np.random.default_rng(9)
    samples = [truth.ppf(stats.norm.cdf(sticky_normal(rng))) for _ in range(60)]
    runs = [bc.savage_dickey(draws, truth.pdf(null), null, bounds=(low, np.inf)) for draws in samples]
    assert_standard([run.log_bf10 / run.standard_error for run in runs])


def test_savage_dickey_refuses_a_null_beyond_the_draws():
    rng = np.random.default_rng(10)
    with pytest.raises(ValueError, match="far in the tail"):
        bc.savage_dickey(rng.normal(5, 1, 10_000), 0.4)
    with pytest.raises(ValueError, match="pass bounds"):
        bc.savage_dickey(rng.exponential(1, 10_000), 0.4)
