"""Gibbs sampling for t errors, with jumps that cross between modes."""

import numpy as np

from bayescourse.aliases import Array
from bayescourse.models.robust.density import TModel, find_modes
from bayescourse.results.blocks import blocks
from bayescourse.samplers.chains import count_chains, run_chains
from bayescourse.samplers.full_conditionals import back_substitute, update_sigma
from bayescourse.samplers.metropolis import State, metropolis_step
from bayescourse.samplers.t_mixture import TMixture
from bayescourse.samplers.t_proposal import TProposal

MANY_ROWS = 500
STEPS_PER_SWEEP = 20


def gibbs_sweep(model: TModel, points: Array, rng: np.random.Generator) -> Array:
    """Draw the weights, which make the model a weighted normal regression, and then draw from that."""
    chains, n, k, df = len(points), model.n, model.k, model.df
    weights = rng.standard_gamma((df + 1) / 2, (chains, n)) * 2 / (df + model.squared_errors(points))
    if model.prior is None:
        # The weights' common scale is confounded with sigma. Redrawing it lets sigma move freely.
        weights *= (rng.chisquare(n * df, chains) / (df * weights.sum(axis=1)))[:, None]
    factor = model.weighted_factor(weights, points[:, -1])
    if model.prior is None:
        sigma = np.abs(factor[:, k, k]) / np.sqrt(rng.chisquare(n - k, chains))
    else:
        sigma = np.exp(points[:, -1])
    noise = sigma[:, None] * rng.standard_normal((chains, k))
    coefficients = back_substitute(factor[:, :k, :k], factor[:, :k, k] + noise)
    if model.prior is not None:
        unit, squares = model.scales[-1], np.sum(weights * model.residuals(coefficients) ** 2, axis=1)
        sigma = update_sigma(model.prior.sigma, sigma * unit, squares * unit**2, n, rng) / unit
    return np.column_stack([coefficients, np.log(sigma)])


def sample(model: TModel, draws: int, rng: np.random.Generator) -> Array:
    """Points from the posterior, shaped (chain, draw, coefficients and log sigma)."""
    modes, roots, log_mass = find_modes(model, rng)
    parts = [TProposal(mode, root, df=max(4.0, model.n**0.5 / 2)) for mode, root in zip(modes, roots, strict=True)]
    # The masses are rough, so every mode keeps a fair share of the proposals.
    shares = np.exp(log_mass - log_mass.max()) + 0.1
    jump = TMixture(parts, shares / shares.sum())
    steps_per_sweep = _steps_per_sweep(model, jump, rng)

    def evaluate(points: Array) -> State:
        return State(points, model.log_density(points))

    def step(state: State) -> State:
        state, _ = metropolis_step(state, evaluate, jump, rng)
        return state if rng.integers(steps_per_sweep) else evaluate(gibbs_sweep(model, state.points, rng))

    start = jump.draw(count_chains(draws, length=200, floats_each=model.columns.size), rng)
    start[:, -1] = np.where(np.isfinite(model.log_density(start)), start[:, -1], modes[0, -1])
    return run_chains(step, evaluate(start), lambda state: state.points, draws=draws, warmup=30).draws


def _steps_per_sweep(model: TModel, jump: TMixture, rng: np.random.Generator) -> int:
    """Where the posterior is nearly normal, a jump does more than a sweep for far less work."""
    if model.n < MANY_ROWS:
        return 1
    points = jump.draw(60, rng)
    heights = np.concatenate([model.log_density(points[at]) for at in blocks(len(points), model.n)])
    if not np.isfinite(heights).all() or np.std(heights - jump.log_density(points)) > 0.8:
        return 1
    # A coefficient that rests on a few rows has heavy tails, which only sweeps explore.
    leverage = np.sum((jump.roots[0, :-1].T @ model.columns[:-1]) ** 2, axis=0) / np.exp(2 * jump.centres[0, -1])
    return STEPS_PER_SWEEP if leverage.max() < 0.2 else 2
