import numpy as np
import pytest
from reference import HARD_CASES, assert_matches
from scipy import stats
from user_densities import donner_model, plain_beta_binomial

import bayescourse as bc
from bayescourse.integrate.density import Density
from bayescourse.results.diagnostics import ConvergenceWarning, ess, mcse
from bayescourse.samplers.t_mixture import TMixture
from bayescourse.samplers.t_proposal import TProposal
from bayescourse.samplers.tuning import first_proposal, sample, tune
from bayescourse.samplers.walk_and_jump import Chains


def assert_follows(draws, truth):
    for level in (0.05, 0.3, 0.5, 0.95):
        below = draws < truth.ppf(level)
        assert below.mean() == pytest.approx(level, abs=4 * mcse(below))


def test_logistic_regression():
    fit = bc.metropolis(donner_model(), [0, 0, 0], names=["intercept", "age", "male"], rng=1)
    assert_matches("logistic.mean", fit.summary()["mean"], ess=ess(fit.points, "mean"))
    assert_matches("logistic.sd", fit.summary()["sd"], ess=ess(fit.points, "sd"))


def test_a_long_tail():
    players = bc.datasets.load("efron_morris")
    fit = bc.metropolis(plain_beta_binomial(players["hits"], players["at_bats"]), [0, 0], draws=20_000, rng=2)
    log_K = fit["theta1"]
    assert_matches("efron.log_K", np.quantile(log_K, [0.05, 0.5, 0.95]), ess=ess(log_K, "tail"))


@pytest.mark.parametrize(
    ("truth", "start"),
    [
        (stats.norm(3e9, 1e4), 0),
        (stats.norm(2e-9, 1e-12), 1),
        (stats.expon(), 5),
        (stats.uniform(0, 1e-6), 0),
        (stats.laplace(500, 1), 0),
        (stats.cauchy(), 30),
        (stats.gamma(0.7), 1),
        (stats.beta(0.7, 0.7), 0.3),
    ],
)
def test_any_units_edges_corners_spikes_and_heavy_tails(truth, start):
    fit = bc.metropolis(truth.logpdf, start, batch=True, rng=3)
    assert ess(fit["theta"]) > 1000
    assert_follows(fit["theta"], truth)


def test_two_nearby_modes_get_equal_weight():
    fit = bc.metropolis(lambda x: -np.log1p((x - 5) ** 2) - np.log1p((x + 5) ** 2), 0, batch=True, rng=4)
    right = fit["theta"] > 0
    assert right.mean() == pytest.approx(0.5, abs=4 * mcse(right))


def test_a_funnel():
    fit = bc.metropolis(
        lambda x: stats.norm.logpdf(x[:, 0], 0, 2) + stats.norm.logpdf(x[:, 1], 0, np.exp(x[:, 0] / 2)),
        [0, 1],
        batch=True,
        rng=5,
    )
    assert_follows(fit["theta0"], stats.norm(0, 2))


def test_a_mixture_of_ts_has_the_density_and_the_draws_of_its_parts():
    parts = [TProposal(np.array([0.0, 1]), np.array([[1, 0], [0.5, 2]]), 3), TProposal(np.ones(2), np.eye(2) / 2, 9)]
    mixture = TMixture(parts, np.array([0.3, 0.7]))
    points = mixture.draw(5000, np.random.default_rng(9))
    first, second = (stats.multivariate_t(p.centre, p.root @ p.root.T, p.df).pdf(points) for p in parts)
    assert mixture.log_density(points) == pytest.approx(np.log(0.3 * first + 0.7 * second))
    assert stats.kstest(points[:, 0], lambda x: 0.3 * stats.t.cdf(x, 3) + 0.7 * stats.t.cdf(x, 9, 1, 0.5))[1] > 0.001


def test_a_skewed_posterior_gets_a_mixture_and_stays_exact():
    truth, rng = stats.loggamma(0.5), np.random.default_rng(10)
    density = Density(lambda x: truth.logpdf(x).sum(axis=1), batch=True)
    chains = Chains(density, first_proposal(density, np.zeros(2)), 40, rng)
    tune(chains)
    assert isinstance(chains.jump, TMixture)
    assert_follows(sample(chains, 20_000)[..., 0], truth)


def test_a_fixed_step_has_the_textbook_acceptance_rate():
    fit = bc.metropolis(lambda x: -(x**2) / 2, 0, step=2.4, rng=6)
    assert fit.shape == (4, 2500)
    assert fit.acceptance_rate == pytest.approx(2 / np.pi * np.arctan(2 / 2.4), abs=4 * 0.5 / 100)
    assert_follows(fit["theta"], stats.norm())


def test_a_covariance_matrix_is_the_square_of_standard_deviations():
    fits = [bc.metropolis(lambda x: -x @ x / 2, [0, 0], step=step, rng=7) for step in ([1.5, 2], np.diag([2.25, 4]))]
    assert np.array_equal(fits[0].points, fits[1].points)


def test_a_bad_step_is_not_mended_but_reported():
    with pytest.warns(ConvergenceWarning):
        fit = bc.metropolis(lambda x: -(x**2) / 2, 0, step=0.01, draws=1000, warmup=0, rng=8)
    assert fit.acceptance_rate > 0.95


def test_an_improper_posterior_is_refused():
    with pytest.raises(ValueError, match="improper"):
        bc.metropolis(plain_beta_binomial(*HARD_CASES["D23"]["inputs"].values()), [0, 0])


@pytest.mark.parametrize(
    ("options", "message"),
    [({"step": -1}, "above 0"), ({"step": [[1, 2], [2, 1]]}, "positive definite"), ({"chains": 3}, "multiple")],
)
def test_bad_input(options, message):
    with pytest.raises(ValueError, match=message):
        bc.metropolis(lambda x: -x @ x, [0, 0], **options)
