import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import HARD_CASES, assert_matches
from scipy import special, stats
from user_densities import T_DFS, donner_model, plain_beta_binomial, t_model, table_model

import bayescourse as bc

HITS = [18, 17, 16, 15, 14, 14, 13, 12, 11, 11, 10, 10, 10, 10, 10, 9, 8, 7]


@pytest.mark.parametrize("entry", ["tmodel", "tmodel_outlier"])
@pytest.mark.parametrize(("start", "batch"), [((0, 0), False), ((100, 2), True), ((1000, -5), True)])
def test_t_model_from_good_and_poor_starts(entry, start, batch):
    found = [bc.laplace(t_model(entry, df), start, batch=batch).log_marginal_likelihood for df in T_DFS]
    assert_matches(f"{entry}.log_marginal_laplace", found)


def test_tables():
    found = [bc.laplace(table_model(table), -3).log_marginal_likelihood for table in "ABC"]
    assert_matches("tables.log_bf_laplace", found)


def test_logistic_mode():
    assert_matches("logistic.mode", bc.laplace(donner_model(), [0, 0, 0]).mode)


@pytest.mark.parametrize("start", [(0, 0), (-1, 7), (3, -3), (-5, 15)])
def test_rounding_error_in_a_far_tail_does_not_mislead(start):
    fit = bc.laplace(plain_beta_binomial(HITS, [45] * 18), start)
    assert_matches("efron.mode", fit.mode)
    assert_matches("efron.laplace_cov", fit.covariance)


def test_tiny_units():
    given, expect = HARD_CASES["D26"]["inputs"], HARD_CASES["D26"]["expect"]
    y = given["y"]
    fit = bc.laplace(lambda mu: stats.t.logpdf(y, given["df"], mu, given["scale"]).sum(), np.median(y))
    assert [*fit.mode, *fit.sd] == pytest.approx([expect["mode"], expect["sd"]], rel=expect["rtol"])
    assert fit.log_marginal_likelihood == pytest.approx(expect["log_integral"], abs=expect["atol"])


def test_start_at_a_minimum():
    expect = HARD_CASES["D27"]["expect"]
    with pytest.warns(UserWarning, match="far from normal"):
        fit = bc.laplace(lambda mu: stats.cauchy.logpdf([-5, 5], mu).sum(), 0.0)
    found = [abs(fit.mode[0]), fit.covariance[0, 0], fit.log_marginal_likelihood]
    wanted = [expect["abs_mode"], expect["variance"], expect["log_integral"]]
    assert found == pytest.approx(wanted, abs=expect["atol"])


@given(st.integers(-12, 12), st.integers(-12, 12), st.floats(-0.9999, 0.9999))
def test_normal_is_exact_in_any_units(first, second, rho):
    units = 10.0 ** np.array([first, second])
    correlation = np.array([[1, rho], [rho, 1]])
    normal = stats.multivariate_normal([30, -7], correlation)
    fit = bc.laplace(lambda x: normal.logpdf(x / units) - np.log(units).sum(), [0, 0], batch=True)
    assert fit.mode / units == pytest.approx([30, -7], abs=1e-5)
    assert fit.covariance / np.outer(units, units) == pytest.approx(correlation, abs=1e-4)
    assert fit.log_marginal_likelihood == pytest.approx(0, abs=1e-4)


def test_bounded_parameters_and_a_curved_valley():
    y = np.array([3.1, 4.5, 2.2, 5.0, 3.9])
    with pytest.warns(UserWarning, match="far from normal"):
        fit = bc.laplace(lambda x: stats.norm.logpdf(y, x[0], x[1]).sum(), [-50, 100])
    assert fit.mode == pytest.approx([y.mean(), y.std()], abs=1e-5)
    with pytest.warns(UserWarning, match="far from normal"):
        fit = bc.laplace(lambda x: -100 * (x[1] - x[0] ** 2) ** 2 - (1 - x[0]) ** 2, [-1.2, 1])
    assert fit.mode == pytest.approx([1, 1], abs=1e-3)


@pytest.mark.parametrize(
    ("log_density", "start"),
    [
        (plain_beta_binomial(*HARD_CASES["D23"]["inputs"].values()), [0, 0]),
        (plain_beta_binomial([20, 35], [20, 35]), [-2, 3]),
        (lambda x: special.log_expit(x * np.array([1, 2, 3])).sum(), 0),  # complete separation
        (lambda x: -((x[0] + x[1] - 1) ** 2), [0.3, 0]),
        (lambda x: -((x[0] * x[1] - 1) ** 2), [0.3, 2]),
        (lambda x: -(x[0] ** 2), [1, 1]),
        (lambda x: x**2, 0),
        (lambda x: 3 * x, 0),
        (lambda x: np.log(0.1 + np.exp(-(x**2))), 1),
        (lambda x: -0.5 * np.log1p(x**2), 1),
    ],
)
def test_improper_posteriors_are_refused(log_density, start):
    with pytest.raises(ValueError, match="proper"):
        bc.laplace(log_density, start)


def test_a_level_tail_far_below_the_peak_is_reported():
    with pytest.warns(UserWarning, match="levels off 400"):
        bc.laplace(lambda x: np.logaddexp(-(x**2), -400), 1)


@pytest.mark.parametrize(
    "log_density", [stats.expon.logpdf, stats.halfnorm.logpdf, lambda x: -abs(x), lambda x: -(x**4)]
)
def test_edges_corners_and_flat_tops_are_refused(log_density):
    with pytest.raises(ValueError, match="no smooth peak"):
        bc.laplace(log_density, 1.3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"start": [np.nan, 0]}, "start has 1 missing"),
        ({"start": "a"}, "start must hold numbers"),
        ({"log_density": 3}, "must be a function"),
        ({"log_density": lambda x: -(x**2)}, "one number for each point"),
        ({"log_density": lambda x: np.log(x[0] - 5)}, "at start"),
        ({"batch": True}, "one number for each point"),
        ({"names": ["a", "a"]}, "2 different names"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(ValueError, match=message):
        bc.laplace(**{"log_density": lambda x: -np.sum(x**2), "start": [1, 1]} | arguments)


def test_summary():
    fit = bc.laplace(lambda x: stats.norm.logpdf(x, 3, 2), 0, names=["mu"])
    assert fit.summary().loc["mu"].tolist() == pytest.approx([3, 2, *stats.norm.interval(0.95, 3, 2)])
    assert "mu" in repr(fit)
