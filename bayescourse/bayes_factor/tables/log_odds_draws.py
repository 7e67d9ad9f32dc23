"""A Gibbs sampler for the cells of a table, under the normal prior on log odds ratios."""

import numpy as np
from scipy.special import softmax

from bayescourse.aliases import Array
from bayescourse.bayes_factor.tables.many_columns import cell_hump, cell_peak
from bayescourse.samplers.chains import count_chains, run_chains
from bayescourse.samplers.metropolis import State, metropolis_step
from bayescourse.samplers.t_proposal import TProposal

PROPOSAL = TProposal(np.zeros(1), np.eye(1), df=8)
STEPS_PER_DRAW = 2


def draw_cells(counts: Array, scale: float, draws: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Draws of each cell's share of the table and of its row, shaped (chain, draw, row, column).

    Every column must hold a count. An empty row has no share of the table, and its own shares are a new group's.
    """
    rows = counts.any(axis=1)
    seen, sd = counts[rows], scale / 2

    def step(log_means: Array) -> Array:
        for _ in range(STEPS_PER_DRAW):
            log_means = _move_cells(seen, log_means, _draw_effects(log_means, sd, rng), sd, rng)
            log_means = _move_margins(seen, log_means, rng)
        return log_means

    start = np.log(rng.gamma(seen + 1, size=(count_chains(draws), *seen.shape)))
    chains = run_chains(step, start, lambda state: state.reshape(len(state), -1), draws=draws, warmup=30).draws
    log_means = chains.reshape(*chains.shape[:2], *seen.shape)
    full = np.full((*chains.shape[:2], *counts.shape), -np.inf)
    full[:, :, rows] = log_means
    of_table = softmax(full, axis=(-2, -1))
    if not rows.all():
        full[:, :, ~rows] = rng.normal(_draw_effects(log_means, sd, rng)[:, :, :1], sd, full[:, :, ~rows].shape)
    return of_table, softmax(full, axis=-1)


def _draw_effects(log_means: Array, sd: float, rng: np.random.Generator) -> Array:
    """Row effect plus column effect, given the cells: the additive fit to a jittered copy of them."""
    jittered = rng.normal(log_means, sd)
    rows, columns = jittered.mean(axis=-1, keepdims=True), jittered.mean(axis=-2, keepdims=True)
    return rows + columns - rows.mean(axis=-2, keepdims=True)


def _move_cells(counts: Array, log_means: Array, effects: Array, sd: float, rng: np.random.Generator) -> Array:
    """Given the effects, each cell is a chain of its own, measured in standard deviations from its peak."""
    mode, curvature = (each.reshape(-1, 1) for each in cell_peak(counts, effects, sd**2))
    width = curvature**-0.5

    def evaluate(z: Array) -> State:
        return State(z, cell_hump(z * width, mode, sd**2)[:, 0])

    with np.errstate(over="ignore", invalid="ignore"):
        state, _ = metropolis_step(evaluate((log_means.reshape(-1, 1) - mode) / width), evaluate, PROPOSAL, rng)
    return (mode + width * state.points).reshape(log_means.shape)


def _move_margins(counts: Array, log_means: Array, rng: np.random.Generator) -> Array:
    """Redraw each row's total and then each column's. No odds ratio changes, so the prior has no say."""
    for axis in (-1, -2):
        totals = np.exp(log_means).sum(axis=axis, keepdims=True)
        log_means = log_means + np.log(rng.gamma(counts.sum(axis=axis, keepdims=True), size=totals.shape) / totals)
    return log_means
