"""Blocked Gibbs samplers for the lasso. A Laplace prior is a normal one with an exponential variance.

A state has one row for each chain: the coefficients, sigma and lambda.
"""

import numpy as np
from scipy import special

from bayescourse.aliases import Array
from bayescourse.data.validation import require_memory
from bayescourse.design.factorisation import Factorisation
from bayescourse.models.lasso.systems import Tall, system_for
from bayescourse.models.penalised import Spectrum
from bayescourse.priors.penalty import PenaltyPrior, UnscaledLaplace
from bayescourse.samplers.chains import count_chains, run_chains
from bayescourse.samplers.full_conditionals import truncated_gamma, update_sigma
from bayescourse.samplers.metropolis import accept

# A Laplace with rate lambda has the variance of a normal with precision lambda² / 2.
RIDGE_RATIO = 2.0
FLOATS_PER_STEP = 50_000
# A large slope draws a large variance, which draws a large slope again. Overrelaxation (Adler, 1981) offsets
# that: each sweep's normal noise has this correlation with the last's. Much more would slow the tails.
OVERRELAXATION = -0.3


def draw_variances(sizes: Array, rng: np.random.Generator) -> Array:
    """The hidden variances of standard Laplace variables with these absolute values.

    Each reciprocal is inverse Gaussian. Unlike ``rng.wald``, this form holds for a size of zero.
    """
    half = 0.5 * rng.standard_normal(sizes.shape) ** 2
    larger = sizes + half + np.sqrt(half * (half + 2 * sizes))
    return np.where(rng.random(sizes.shape) * (larger + sizes) <= larger, larger, sizes**2 / larger)


def _update_penalty(prior: PenaltyPrior, penalty: Array, total: Array, p: int, rng: np.random.Generator) -> Array:
    """Update lambda given ``total``, the sum of abs(slope) / sigma, from a gamma with the same peak."""
    shape, rate = p + 2 * prior.shape, prior.rate_given(penalty**2, rng)
    peak = 2 * shape / (total + np.sqrt(total**2 + 8 * rate * shape))
    proposal = rng.standard_gamma(shape, len(total)) * peak / shape
    return np.where(accept(rate * ((penalty - peak) ** 2 - (proposal - peak) ** 2), rng), proposal, penalty)


def _count_chains(draws: int, n: int, p: int) -> int:
    require_memory(24 * min(n, p) * p, f"A lasso with {n:,} rows and {p:,} predictors", "Use ridge, or fewer columns.")
    return count_chains(draws, length=200, most=int(np.clip(FLOATS_PER_STEP / p**2, 4, 50)))


def sample_scaled(spectrum: Spectrum, prior: PenaltyPrior | float, draws: int, rng: np.random.Generator) -> Array:
    """Park and Casella's model on standardised data. A fixed lambda is left out of the result."""
    p, df, gains = spectrum.factor.p, spectrum.df, spectrum.gains
    chains, walk = _count_chains(draws, spectrum.factor.n, p), 0.0
    if isinstance(prior, float):
        starts = np.full(chains, prior**2 / RIDGE_RATIO)
    else:
        # Ridge's exact posterior, widened, says where to start.
        grid, heights = spectrum.scan(prior, RIDGE_RATIO)
        starts, chances = np.exp(rng.choice(grid, chains, p=special.softmax(heights / 2))), special.softmax(heights)
        # Where the prior outweighs the data, lambda and the slopes hold each other still. A random walk
        # on lambda with the slopes integrated out sets them free.
        learnt = np.sum(gains**2 / (gains**2 + np.exp(grid)[:, None]), axis=1) / p
        if chances[learnt < 0.4].sum() > 1e-4 or 2 * len(gains) > df:
            walk = 0.02 + np.sqrt(chances @ (grid - chances @ grid) ** 2)
    guess = gains * spectrum.gaps / (gains**2 + np.median(starts)) @ spectrum.directions
    system = system_for(gains[:, None] * spectrum.directions, spectrum.gaps, spectrum.rss, guess)

    def log_posterior(root: Array, penalty: Array, prior: PenaltyPrior) -> Array:
        misfit = system.log_determinant(root, penalty**2) + df * np.log(system.squares(root))
        return prior.log_density(2 * np.log(penalty)) - misfit / 2

    def sweep(variances: Array, penalty: Array, last: Array | None = None) -> Array:
        prepared = system.prepare(variances)
        root = system.factorise(prepared, penalty**2)
        if walk and not isinstance(prior, float):
            for _ in range(2):
                proposal = penalty * np.exp(walk * rng.standard_normal(chains))
                other = system.factorise(prepared, proposal**2)
                moves = accept(log_posterior(other, proposal, prior) - log_posterior(root, penalty, prior), rng)
                penalty, root[moves] = np.where(moves, proposal, penalty), other[moves]
        sigma = np.sqrt(system.squares(root) / rng.chisquare(df, chains))
        if last is None or walk or not isinstance(system, Tall):
            slopes = system.draw(root, variances / penalty[:, None] ** 2, sigma, rng)
        else:
            before = system.to_noise(root, last[:, :p]) / last[:, p, None]
            noise = rng.normal(0, (1 - OVERRELAXATION**2) ** 0.5, before.shape) + OVERRELAXATION * before
            slopes = system.from_noise(root, sigma[:, None] * noise)
        return np.column_stack([slopes, sigma, penalty])

    def step(state: Array) -> Array:
        sizes, penalty = np.abs(state[:, :p]) / state[:, p, None], state[:, -1]
        if not isinstance(prior, float):
            penalty = _update_penalty(prior, penalty, sizes.sum(axis=1), p, rng)
        return sweep(draw_variances(sizes * penalty[:, None], rng), penalty, state)

    start = sweep(rng.exponential(2, (chains, p)), np.sqrt(RIDGE_RATIO * starts))
    width = p + 1 if isinstance(prior, float) else p + 2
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
    return run_chains(step, start, lambda state: state, draws=draws, warmup=50)
