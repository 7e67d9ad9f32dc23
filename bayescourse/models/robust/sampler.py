"""Gibbs sampling for t errors, with jumps that cross between modes."""

import numpy as np

from bayescourse.aliases import Array
from bayescourse.models.robust.density import TModel, find_modes
from bayescourse.samplers.chains import count_chains, run_chains
from bayescourse.samplers.full_conditionals import back_substitute, update_sigma
from bayescourse.samplers.metropolis import accept

FLOATS_PER_STEP = 40_000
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


class Jumps:
    """Independence Metropolis steps, proposed from a mixture with one t distribution at each mode."""

    def __init__(self, model: TModel, rng: np.random.Generator) -> None:
        self.model, self.rng = model, rng
        self.modes, self.whiten, log_mass = find_modes(model, rng)
        self.colour = np.linalg.inv(self.whiten)
        # The masses are rough, so every mode keeps a fair share of the proposals.
        shares = np.exp(log_mass - log_mass.max()) + 0.1
        self.shares = shares / shares.sum()
        self.log_heights = np.log(self.shares) + np.linalg.slogdet(self.whiten)[1]
        self.tail_df = max(4.0, model.n**0.5 / 2)
        self.last: tuple[Array | None, Array] = None, np.empty(0)

    def propose(self, chains: int) -> Array:
        """One point from the mixture for each chain."""
        which = self.rng.choice(len(self.modes), chains, p=self.shares)
        z = self.rng.standard_normal((chains, self.modes.shape[1]))
        z *= np.sqrt(self.tail_df / self.rng.chisquare(self.tail_df, (chains, 1)))
        return self.modes[which] + np.einsum("cij,cj->ci", self.colour[which], z)

    def log_importance(self, points: Array) -> Array:
        """The log of the posterior's density over the mixture's."""
        distances = np.sum(((points - self.modes[:, None]) @ self.whiten.swapaxes(1, 2)) ** 2, axis=2)
        falls = (self.tail_df + points.shape[1]) / 2 * np.log1p(distances / self.tail_df)
        return self.model.log_density(points) - np.logaddexp.reduce(self.log_heights[:, None] - falls)

    def step(self, points: Array) -> Array:
        """Offer each chain one jump."""
        current = self.last[1] if points is self.last[0] else self.log_importance(points)
        proposals = self.propose(len(points))
        proposed = self.log_importance(proposals)
        moves = accept(proposed - current, self.rng)
        points = np.where(moves[:, None], proposals, points)
        self.last = points, np.where(moves, proposed, current)
        return points


def sample(model: TModel, draws: int, rng: np.random.Generator) -> Array:
    """Points from the posterior, shaped (chain, draw, coefficients and log sigma)."""
    chains = count_chains(draws, length=200, most=int(np.clip(FLOATS_PER_STEP / model.columns.size, 4, 50)))
    jumps = Jumps(model, rng)
    start = jumps.propose(chains)
    start[:, -1] = np.where(np.isfinite(model.log_density(start)), start[:, -1], jumps.modes[0, -1])
    many_rows = model.n >= MANY_ROWS
    steps_per_sweep = _steps_per_sweep(model, jumps) if many_rows else 1

    def step(points: Array) -> Array:
        if many_rows or len(jumps.modes) > 1:
            points = jumps.step(points)
        return points if rng.integers(steps_per_sweep) else gibbs_sweep(model, points, rng)

    return run_chains(step, start, lambda points: points, draws=draws, warmup=30)


def _steps_per_sweep(model: TModel, jumps: Jumps) -> int:
    """Where the posterior is nearly normal, a jump does more than a sweep for far less work."""
    log_ratios = np.concatenate([jumps.log_importance(jumps.propose(4)) for _ in range(15)])
    if not np.isfinite(log_ratios).all() or log_ratios.std() > 0.8:
        return 1
    # A coefficient that rests on a few rows has heavy tails, which only sweeps explore.
    leverage = np.sum((jumps.colour[0, :-1].T @ model.columns[:-1]) ** 2, axis=0) / np.exp(2 * jumps.modes[0, -1])
    return STEPS_PER_SWEEP if leverage.max() < 0.2 else 2
