"""Blocked Gibbs samplers for the lasso. A Laplace prior is a normal one with an exponential variance.

A state has one row for each chain: the coefficients, sigma and lambda.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from bayescourse.aliases import Array
from bayescourse.data.validation import require_memory
from bayescourse.design.factorisation import Factorisation
from bayescourse.models.lasso.systems import Tall, Wide, system_for
from bayescourse.models.penalised import Spectrum
from bayescourse.priors.penalty import PenaltyPrior, UnscaledLaplace
from bayescourse.samplers.chains import Run, count_chains, run_chains
from bayescourse.samplers.full_conditionals import truncated_gamma, update_sigma
from bayescourse.samplers.metropolis import State, Walk, metropolis_step

# A Laplace with rate lambda has the variance of a normal with precision lambda² / 2.
RIDGE_RATIO = 2.0


def draw_variances(sizes: Array, rng: np.random.Generator) -> Array:
    """The hidden variances of standard Laplace variables with these absolute values.

    Each reciprocal is inverse Gaussian. Unlike ``rng.wald``, this form holds for a size of zero.
    """
    half = 0.5 * rng.standard_normal(sizes.shape) ** 2
    larger = sizes + half + np.sqrt(half * (half + 2 * sizes))
    return np.where(rng.random(sizes.shape) * (larger + sizes) <= larger, larger, sizes**2 / larger)


class GammaJump(NamedTuple):
    """Proposes the log of a gamma variable, with its own ``peak`` for each chain."""

    shape: float
    peak: Array

    def propose(self, points: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        proposed = np.log(rng.standard_gamma(self.shape, len(points)) * self.peak / self.shape)
        return proposed, self.shape * (points - proposed - (np.exp(points) - np.exp(proposed)) / self.peak)


class Factorised(NamedTuple):
    """A Metropolis state of log lambda, with the Cholesky factor from which its density came."""

    points: Array
    log_density: Array
    root: Array


def _update_penalty(prior: PenaltyPrior, penalty: Array, total: Array, p: int, rng: np.random.Generator) -> Array:
    """Update lambda given ``total``, the sum of abs(slope) / sigma, from a gamma with the same peak."""
    shape, rate = p + 2 * prior.shape, prior.rate_given(penalty**2, rng)

    def evaluate(log_penalty: Array) -> State:
        return State(log_penalty, shape * log_penalty - total * np.exp(log_penalty) - rate * np.exp(2 * log_penalty))

    jump = GammaJump(shape, 2 * shape / (total + np.sqrt(total**2 + 8 * rate * shape)))
    return np.exp(metropolis_step(evaluate(np.log(penalty)), evaluate, jump, rng)[0].points)


def _walk_penalty(
    system: Tall | Wide,
    df: int,
    prior: PenaltyPrior,
    walk: Walk,
    variances: Array,
    penalty: Array,
    rng: np.random.Generator,
) -> tuple[Array, Array]:
    """Update lambda with the slopes and sigma integrated out. Also return the Cholesky factor at the new lambda."""
    prepared = system.prepare(variances)

    def evaluate(points: Array) -> Factorised:
        squared = np.exp(2 * points[:, 0])
        root = system.factorise(prepared, squared)
        misfit = system.log_determinant(root, squared) + df * np.log(system.squares(root))
        return Factorised(points, prior.log_density(2 * points[:, 0]) - misfit / 2, root)

    state = evaluate(np.log(penalty)[:, None])
    for _ in range(2):
        state, _ = metropolis_step(state, evaluate, walk, rng)
    return np.exp(state.points[:, 0]), state.root


def _count_chains(draws: int, n: int, p: int) -> int:
    require_memory(24 * min(n, p) * p, f"A lasso with {n:,} rows and {p:,} predictors", "Use ridge, or fewer columns.")
    return count_chains(draws, length=200, floats_each=p**2)


def _plan(spectrum: Spectrum, prior: PenaltyPrior, chains: int, rng: np.random.Generator) -> tuple[Array, Walk | None]:
    """Ridge's exact posterior, widened, says where lambda should start, and whether it needs a random walk."""
    grid, gains = spectrum.log_penalties(prior.typical / RIDGE_RATIO), spectrum.gains
    heights = spectrum.log_evidence(grid) + prior.log_density(grid + np.log(RIDGE_RATIO))
    starts = np.sqrt(RIDGE_RATIO * np.exp(rng.choice(grid, chains, p=special.softmax(heights / 2))))
    # Where the prior outweighs the data, lambda and the slopes hold each other still. The walk sets them free.
    learnt = np.sum(gains**2 / (gains**2 + np.exp(grid)[:, None]), axis=1) / spectrum.factor.p
    chances = special.softmax(heights)
    if chances[learnt < 0.4].sum() > 1e-4 or 2 * len(gains) > spectrum.df:
        return starts, Walk(np.array([[0.02 + np.sqrt(chances @ (grid - chances @ grid) ** 2)]]))
    return starts, None


def sample_scaled(spectrum: Spectrum, penalty: PenaltyPrior | float, draws: int, rng: np.random.Generator) -> Run:
    """Park and Casella's model on standardised data. A fixed lambda is left out of the result."""
    p, df, gains = spectrum.factor.p, spectrum.df, spectrum.gains
    chains, prior = _count_chains(draws, spectrum.factor.n, p), None if isinstance(penalty, float) else penalty
    starts, walk = _plan(spectrum, prior, chains, rng) if prior else (np.full(chains, penalty), None)
    guess = gains * spectrum.gaps / (gains**2 + np.median(starts) ** 2 / RIDGE_RATIO) @ spectrum.directions
    system = system_for(gains[:, None] * spectrum.directions, spectrum.gaps, spectrum.rss, guess)

    def sweep(variances: Array, penalty: Array) -> Array:
        if prior and walk:
            penalty, root = _walk_penalty(system, df, prior, walk, variances, penalty, rng)
        else:
            root = system.factorise(system.prepare(variances), penalty**2)
        sigma = np.sqrt(system.squares(root) / rng.chisquare(df, chains))
        return np.column_stack([system.draw(root, variances / penalty[:, None] ** 2, sigma, rng), sigma, penalty])

    def step(state: Array) -> Array:
        sizes, penalty = np.abs(state[:, :p]) / state[:, p, None], state[:, -1]
        if prior:
            penalty = _update_penalty(prior, penalty, sizes.sum(axis=1), p, rng)
        return sweep(draw_variances(sizes * penalty[:, None], rng), penalty)

    start, width = sweep(rng.exponential(2, (chains, p)), starts), p + 2 if prior else p + 1
    return run_chains(step, start, lambda state: state[:, :width], draws=draws, warmup=25 if chains > 20 else 100)


def sample_unscaled(factor: Factorisation, prior: UnscaledLaplace, draws: int, rng: np.random.Generator) -> Array:
    """The model with Laplace priors on the raw slopes."""
    design, n, p = factor.design, factor.n, factor.p
    first, chains = int(design.has_intercept), _count_chains(draws, n, p)
    X, y, rss = (*factor.reduced_system(), factor.rss) if n > p else (design.with_intercept(design.X), design.y, 0.0)
    (mean,), ((sd,),) = prior.intercept.resolve(["Intercept"])
    prior_mean = np.r_[[mean] * first, np.zeros(p)]
    y, lengths = y - X @ prior_mean, np.hypot.reduce(X, initial=0.0)
    guess = np.linalg.lstsq(X / lengths, y, rcond=1e-8)[0] / lengths
    system = system_for(X, y, rss, guess)

    def step(state: Array) -> Array:
        sizes, sigma = np.abs(state[:, first:-2]), state[:, -2]
        total = sizes.sum(axis=1) + np.finfo(float).tiny
        penalty = truncated_gamma(p + 1, prior.penalty.high * total, rng, above=False) / total
        variances = draw_variances(sizes * penalty[:, None], rng) / penalty[:, None] ** 2
        variances = np.column_stack([np.full((chains, first), sd**2), variances]) / sigma[:, None] ** 2
        drawn = system.draw(system.factorise(system.prepare(variances), np.ones(chains)), variances, sigma, rng)
        sigma = update_sigma(prior.sigma, sigma, rss + np.sum((y - drawn @ X.T) ** 2, axis=1), n, rng)
        return np.column_stack([prior_mean + drawn, sigma, penalty])

    sigma = min(prior.sigma.typical, factor.lengths[-1] / np.sqrt(n)) * rng.uniform(0.2, 2, chains)
    start = np.column_stack([prior_mean + guess * rng.uniform(0, 2, (chains, len(guess))), sigma, np.ones(chains)])
    # In very small units the prior is a spike that a chain from least squares never finds, so half start in it.
    spiked = first + np.flatnonzero(prior.penalty.high * sigma.min() > 1000 * lengths[first:])
    start[::2, spiked] = 1 / prior.penalty.high
    return run_chains(step, start, lambda state: state, draws=draws, warmup=50).draws
