import numpy as np
import pytest
from reference import assert_matches
from scipy import stats
from user_densities import T_DFS, donner_model, t_model, table_model

import bayescourse as bc
from bayescourse.integrate.grid import GridWarning


@pytest.mark.parametrize("entry", ["tmodel", "tmodel_outlier"])
def test_t_model(entry):
    fits = [bc.grid(t_model(entry, df), [(60, 140), (-1, 5)], batch=True, draws=4) for df in T_DFS]
    assert_matches(f"{entry}.log_marginal", [fit.log_marginal_likelihood for fit in fits])


def test_tables():
    found = [bc.grid(table_model(table), (-15, 15)).log_marginal_likelihood for table in "ABC"]
    assert_matches("tables.log_bf", found)


def test_three_parameters():
    fit = bc.grid(donner_model(), [(-4, 15), (-0.4, 0.12), (-7, 3)], points=90, batch=True, rng=1)
    assert_matches("logistic.mean", [axis @ fit.marginal(name) for name, axis in fit.axes.items()])


def test_a_proportion_whose_posterior_reaches_its_bound():
    fit = bc.grid(lambda p: stats.binom.logpmf(0, 9, p), (0, 1), batch=True, names=["p"], draws=100_000, rng=1)
    assert fit.log_marginal_likelihood == pytest.approx(np.log(0.1), abs=1e-5)
    assert stats.kstest(fit["p"].ravel(), stats.beta(1, 10).cdf).pvalue > 1e-3


def test_generous_bounds_are_trimmed():
    truth = stats.multivariate_normal([3.3, -7e-5], [1e-6, 1e-12])
    fit = bc.grid(truth.logpdf, [(-1000, 1000), (-1, 1)], batch=True, rng=1)
    assert fit.log_marginal_likelihood == pytest.approx(0, abs=1e-8)
    assert fit.summary()["sd"].tolist() == pytest.approx([1e-3, 1e-6], rel=4 / np.sqrt(20_000))
    assert fit.mode == pytest.approx(truth.mean, rel=0.01)
    (level,) = fit.contour_levels([0.9])
    assert level / fit.probabilities.max() == pytest.approx(0.1, rel=0.1)


def test_bounds_that_cut_off_mass():
    with pytest.warns(GridWarning, match="bound 1 on 'theta' cuts off 15.9%"):
        fit = bc.grid(stats.norm.logpdf, (-6, 1), batch=True)
    assert "cuts off" in repr(fit)


@pytest.mark.parametrize(
    ("truth", "points"),
    [(stats.norm(0.5, 0.01), 20), (stats.beta(0.3, 0.3), None)],
    ids=["narrow", "soaring"],
)
def test_coarse_cells(truth, points):
    with pytest.warns(GridWarning, match="too coarse"):
        bc.grid(truth.logpdf, (0, 1), points=points, batch=True)


@pytest.mark.parametrize(
    ("bounds", "points", "message"),
    [
        ((1, 0), None, "low, high"),
        ((0, np.inf), None, "infinite"),
        ([(0, 1)] * 4, None, "metropolis"),
        ([(0, 1)] * 3, 1000, "limit"),
        ((-2, -1), None, "everywhere"),
    ],
)
def test_bad_input(bounds, points, message):
    with pytest.raises(ValueError, match=message):
        bc.grid(np.log, bounds, points=points)
