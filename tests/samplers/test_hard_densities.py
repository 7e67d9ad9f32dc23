"""On an awkward density every method is right, warns or refuses, and none mistakes it for an improper one."""

import warnings

import numpy as np
import pytest
from hard_densities import EFFECTS, KNOWN, eight_schools
from scipy import stats
from user_densities import log_normal

import bayescourse as bc
from bayescourse.integrate.grid import GridWarning


def half_cauchy(log_tau):
    return log_tau - np.log1p(np.exp(2 * log_tau) / 25)


def shrunk(log_prior):
    """Effects with a common scale, each observed to be 1."""
    return lambda x: log_prior(x[:, 0]) + (log_normal(x[:, 1:], 0, np.exp(x[:, :1])) - (x[:, 1:] - 1) ** 2).sum(axis=1)


SCHOOLS = [2, 8, *EFFECTS]
PROPER = {
    "eight schools": (eight_schools(half_cauchy), SCHOOLS),
    "from the neck": (eight_schools(half_cauchy), [0] * 10),
    "flat on tau": (eight_schools(np.zeros_like, logged=False), SCHOOLS),
    "slow neck": (eight_schools(lambda v: 0.1 * v - np.exp(v)), SCHOOLS),
    "two effects": (shrunk(half_cauchy), [0, 1, 1]),
    "level neck": (lambda x: half_cauchy(x[:, 0]) + log_normal(x[:, 1], 0, np.exp(x[:, 0])), [0, 0]),
    "horseshoe": (lambda x: np.log(np.log1p(4 / x**2)), 1),
    "vague gamma": (stats.gamma(0.001).logpdf, 1),
    "from inside a spike": (stats.gamma(0.3).logpdf, 1e-20),
    "Jeffreys": (stats.beta(0.5, 0.5).logpdf, 0.5),
    "spike along a line": (lambda x: -np.log(abs(x[:, 0] - x[:, 1])) / 2 - (x**2).sum(axis=1), [1, 0.3]),
    "far from an edge": (stats.halfcauchy.logpdf, 1e9),
}
IMPROPER = {
    "flat on log tau": (eight_schools(np.zeros_like), SCHOOLS),
    "from the neck": (eight_schools(np.zeros_like), [0] * 10),
    "one over tau": (eight_schools(lambda tau: -np.log(tau), logged=False), SCHOOLS),
    "two effects": (shrunk(np.zeros_like), [0, 1, 1]),
    "Haldane, no successes": (lambda p: 9 * np.log1p(-p) - np.log(p), 0.5),
    "Haldane, no failures": (lambda p: 9 * np.log(p) - np.log1p(-p), 0.5),
    "equal observations": (lambda x: 3 * log_normal(3, x[:, 0], np.exp(x[:, 1])), [0, 0]),
    "spike and slow tail": (lambda x: -np.log(x) / 2, 1),
    "corner and slow tail": (lambda x: -np.log1p(abs(x)) / 2, 1),
    "spike and free parameter": (lambda x: stats.gamma.logpdf(x[:, 0], 0.3), [1, 1]),
    "overflow": (np.exp, 0),
}


@pytest.mark.parametrize("name", PROPER)
def test_a_proper_density_with_no_mode_is_not_called_improper(name):
    with pytest.raises(ValueError, match="no smooth peak") as refusal:
        bc.laplace(*PROPER[name], batch=True)
    assert "improper" not in str(refusal.value)


@pytest.mark.parametrize("name", IMPROPER)
@pytest.mark.parametrize("method", [bc.laplace, bc.metropolis, bc.importance_sampling])
def test_an_improper_density_is_caught(name, method):
    with pytest.raises(ValueError, match="is improper"):
        method(*IMPROPER[name], batch=True)


def test_centred_eight_schools_is_named_a_funnel():
    log_density, start = PROPER["eight schools"]
    with pytest.warns(bc.ConvergenceWarning) as caught:
        fit = bc.metropolis(log_density, start, batch=True, draws=2000, rng=1)
    assert "non-centred" in str(caught[-1].message)
    assert "funnel" in repr(fit)
    with pytest.warns(bc.ConvergenceWarning):
        bc.bridge_sampling(log_density, fit, batch=True, rng=1)


def assert_right(fit, known):
    assert known.cdf(fit.interval(fit.keys()[0])) == pytest.approx([0.025, 0.975], abs=0.01)


@pytest.mark.parametrize("name", ["funnel", "mild funnel", "thin ridge", "two Cauchys"])
def test_metropolis_and_bridge_sampling_are_right(name):
    known = KNOWN[name]
    fit = bc.metropolis(known.log_density, known.start, batch=True, draws=20_000, rng=1)
    assert_right(fit, known)
    value, error = bc.bridge_sampling(known.log_density, fit, batch=True, rng=1)
    assert abs(value) < 4 * error


@pytest.mark.parametrize("name", ["unlogged funnel", "funnel in ten", "banana", "thin banana", "pole inside"])
def test_metropolis_is_right_or_warns(name):
    known = KNOWN[name]
    with warnings.catch_warnings(action="ignore", category=bc.ConvergenceWarning):
        fit = bc.metropolis(known.log_density, known.start, batch=True, rng=1)
    if fit.converged:
        assert_right(fit, known)


@pytest.mark.parametrize("name", [name for name in KNOWN if "far" not in name])
def test_importance_sampling_is_right_or_warns(name):
    known = KNOWN[name]
    with warnings.catch_warnings(action="ignore", category=bc.ConvergenceWarning):
        found = bc.importance_sampling(known.log_density, known.start, batch=True, rng=1)
    assert found.notes or abs(found.value) < 4 * found.standard_error


@pytest.mark.parametrize("name", ["funnel", "mild funnel", "funnel in ten", "banana", "Cauchy"])
def test_laplace_warns_of_a_gross_misfit(name):
    with pytest.warns(UserWarning, match="far from normal"):
        assert "far from normal" in repr(bc.laplace(*KNOWN[name][:2], batch=True))


def test_laplace_notes_a_mild_misfit_and_passes_a_good_fit():
    assert "rough" in repr(bc.laplace(stats.t(5).logpdf, 0))
    assert not bc.laplace(stats.t(50).logpdf, 0).notes


def on_grid(name):
    return bc.grid(KNOWN[name].log_density, KNOWN[name].bounds, batch=True, rng=1)


@pytest.mark.parametrize(
    "name", ["mild funnel", "banana", "ridge", "Cauchy", "wide bounds", *(name for name in KNOWN if "peak" in name)]
)
def test_grid_is_right(name):
    fit = on_grid(name)
    assert_right(fit, KNOWN[name])
    assert fit.log_marginal_likelihood == pytest.approx(0, abs=0.002)


@pytest.mark.parametrize("name", ["funnel", "funnel off centre", "thin banana", "thin ridge"])
def test_grid_refuses_what_it_cannot_resolve(name):
    with pytest.raises(ValueError, match="narrower than a cell"):
        on_grid(name)


@pytest.mark.parametrize("name", ["unlogged funnel", "pole at a bound", "poles at two bounds", "pole inside"])
def test_grid_warns_when_a_spike_costs_it_some_mass(name):
    with pytest.warns(GridWarning, match="too coarse"):
        on_grid(name)


def test_a_grid_of_chosen_size_warns_of_a_peak_between_its_points():
    known = KNOWN["far narrow peak"]
    with pytest.warns(GridWarning, match="second peak"):
        bc.grid(known.log_density, known.bounds, points=5000, batch=True)


@pytest.mark.parametrize("wall", [-np.inf, -1e10])
def test_an_edge_of_the_support_is_no_narrow_part(wall):
    def triangle(x):
        return np.where((x[:, 0] > 0) & (x[:, 0] < 0.77 * x[:, 1]) & (x[:, 1] < 1), 0, wall)

    fit = bc.grid(triangle, [(0, 1)] * 2, batch=True, draws=4)
    assert fit.log_marginal_likelihood == pytest.approx(np.log(0.77 / 2), abs=0.002)


@pytest.mark.parametrize("start", [1, 10, 10.5, 20, 39])
@pytest.mark.parametrize("origin", [0, 10])
def test_a_change_point_is_sampled_from_the_edge_of_a_step(start, origin):
    y = np.random.default_rng(0).normal(size=40) + (np.arange(40) >= 20)
    heights = np.array([-np.sum((y - (np.arange(40) >= k)) ** 2) / 2 for k in range(40)])
    fit = bc.metropolis(
        lambda t: heights[int(t + origin)] if 1 <= t + origin < 40 else -np.inf, start - origin, names=["t"], rng=1
    )
    expected = np.average(np.arange(1.5, 40), weights=np.exp(heights[1:]))
    assert fit["t"].mean() + origin == pytest.approx(expected, abs=4 * bc.diagnostics.mcse(fit["t"]))
