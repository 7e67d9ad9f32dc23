"""Chains that start as exact draws from a target are still exact draws after any number of right steps."""

from dataclasses import dataclass

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

from bayescourse.samplers.hamiltonian import DIVERGENT, MOST_LEAPS, Path, hamiltonian_step
from bayescourse.samplers.metropolis import State, Walk, metropolis_step
from bayescourse.samplers.swing import Swing
from bayescourse.samplers.t_proposal import TProposal

CHAINS, STEPS, LEVEL = 10_000, 12, 1e-4
MIXING = np.array([[1.0, 0], [0.6, 0.8]])
UNMIXING = np.linalg.inv(MIXING)


@dataclass
class Target:
    """Two correlated coordinates, made from independent draws of ``margin``. A ``power`` other than 1 is wrong."""

    margin: object
    kernel: object
    slope: object
    power: float = 1.0

    def draw(self, rng):
        return self.margin.rvs((CHAINS, 2), random_state=rng) @ MIXING.T

    def evaluate(self, points):
        return State(points, self.power * self.kernel(points @ UNMIXING.T).sum(axis=1))

    def gradient(self, points):
        return self.power * self.slope(points @ UNMIXING.T) @ UNMIXING

    def p_value(self, points):
        """For each margin, and for how far out the two lie together. The chains are independent."""
        uniform = self.margin.cdf(points @ UNMIXING.T)
        together = special.chdtr(2, (special.ndtri(uniform) ** 2).sum(axis=1))
        return min(stats.ks_1samp(each, lambda u: u, method="asymp").pvalue for each in (*uniform.T, together))


TARGETS = {
    "skewed": (stats.loggamma(1.5), lambda x: 1.5 * x - np.exp(x), lambda x: 1.5 - np.exp(x)),
    "heavy-tailed": (stats.t(2), lambda x: -1.5 * np.log(2 + x**2), lambda x: -3 * x / (2 + x**2)),
}
# It resembles neither target, so that the correction matters.
SHAPE = TProposal(np.array([0.5, -0.3]), np.array([[1.3, 0], [-0.2, 0.9]]), df=5)


def metropolis(proposal):
    return lambda state, target, rng: metropolis_step(state, target.evaluate, proposal, rng)[0]


def hamiltonian(time, leaps, error=1.0):
    def step(state, target, rng):
        return hamiltonian_step(state, target.evaluate, lambda x: error * target.gradient(x), time, leaps, rng)[0]

    return step


KERNELS = {
    "walk": metropolis(Walk(1.5 * MIXING)),
    "short swing": metropolis(Swing(SHAPE, 0.6)),
    "swing across the centre": metropolis(Swing(SHAPE, 2.1)),
    "fresh draw": metropolis(SHAPE),
    "fine leaps": hamiltonian(1.5, 5),
    "one coarse leap": hamiltonian(1.5, 1),
    "leaps with a poor gradient": hamiltonian(1.5, 3, error=0.6),
}


def after_steps(step, target):
    rng = np.random.default_rng(1)
    state = target.evaluate(start := target.draw(rng))
    with np.errstate(all="ignore"):
        for _ in range(STEPS):
            state = step(state, target, rng)
    assert np.mean((state.points != start).all(axis=1)) > 0.9
    assert_allclose(state.log_density, target.evaluate(state.points).log_density)
    return target.p_value(state.points)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("kernel", KERNELS)
def test_a_step_keeps_its_own_target_and_no_other(kernel, target):
    assert after_steps(KERNELS[kernel], Target(*TARGETS[target])) > LEVEL
    assert after_steps(KERNELS[kernel], Target(*TARGETS[target], power=1.2)) < LEVEL


@pytest.mark.parametrize("target", TARGETS)
def test_a_swing_without_its_correction_fails(target):
    class Uncorrected(Swing):
        def propose(self, points, rng):
            return super().propose(points, rng)[0], 0.0

    assert after_steps(metropolis(Uncorrected(SHAPE)), Target(*TARGETS[target])) < LEVEL


def test_a_swing_is_never_refused_by_its_own_t():
    rng, own = np.random.default_rng(1), stats.multivariate_t(SHAPE.centre, SHAPE.root @ SHAPE.root.T, SHAPE.df)

    def evaluate(points):
        return State(points, own.logpdf(points))

    assert metropolis_step(evaluate(own.rvs(1000, rng)), evaluate, Swing(SHAPE), rng)[1].all()


def normal(points, sd=1.0):
    return State(points, -((points / sd) ** 2).sum(axis=1) / 2)


def test_a_walk_is_accepted_at_the_known_rate():
    rng = np.random.default_rng(1)
    start = normal(rng.normal(size=(40_000, 1)))
    state, moved = metropolis_step(start, normal, Walk(np.array([[2.0]])), rng)
    assert moved.mean() == pytest.approx(0.5, abs=0.01)  # (2 / π) arctan(2 / step)
    assert_array_equal(moved, (state.points != start.points)[:, 0])


@pytest.mark.parametrize("outside", [-np.inf, np.nan])
def test_no_step_leaves_the_support(outside):
    def evaluate(points):
        return State(points, np.where(points[:, 0] > 0, normal(points).log_density, outside))

    rng, start = np.random.default_rng(1), evaluate(np.full((500, 1), 0.1))
    assert (metropolis_step(start, evaluate, Walk(np.eye(1)), rng)[0].points > 0).all()
    state, rises = hamiltonian_step(start, evaluate, np.negative, 1.5, 3, rng)
    assert (state.points > 0).all() and (rises == np.inf).any()
    assert_array_equal(rises == np.inf, state.points[:, 0] == 0.1)


def rises_under(sd, leaps):
    rng = np.random.default_rng(1)
    start = normal(rng.normal(0, sd, (1000, 3)), sd)
    state, rises = hamiltonian_step(start, lambda x: normal(x, sd), lambda x: -x / sd**2, 1.5, leaps, rng)
    return rises, (state.points != start.points).any(axis=1)


def test_a_path_is_exact_under_a_standard_normal_and_of_second_order_elsewhere():
    assert_allclose(rises_under(1, 1)[0], 0, atol=1e-12)
    assert rises_under(0.5, 20)[0].std() / rises_under(0.5, 40)[0].std() == pytest.approx(4, rel=0.05)


def test_paths_that_blow_up_are_reported_and_refused():
    rises, moved = rises_under(0.01, 10)
    assert np.mean(rises > DIVERGENT) > 0.99 and not moved[rises > DIVERGENT].any()
    assert rises_under(0.01, 400)[0].max() < 1


def test_tuning_shortens_the_leaps_after_a_divergence_and_bounds_their_number():
    calm, shaken = Path(), Path()
    calm.tune(np.zeros(20))
    shaken.tune(np.r_[np.zeros(19), np.inf])
    assert calm.leaps < Path().leaps < shaken.leaps
    time, leaps = Path(time=2.0, leaps=20_000).draw(np.random.default_rng(1))
    assert leaps == MOST_LEAPS and time == pytest.approx(MOST_LEAPS * 1e-4)
