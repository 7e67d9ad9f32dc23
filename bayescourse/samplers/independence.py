"""An independence sampler, for posteriors that a t distribution resembles.

Its proposals do not depend on where the chains are, so all of them are evaluated at once.
"""

import math
from dataclasses import replace

import numpy as np
from scipy import special

from bayescourse.aliases import Array
from bayescourse.data.validation import require_memory
from bayescourse.integrate.density import Density
from bayescourse.progress import progress
from bayescourse.results.diagnostics import ESS_LIMIT, RHAT_LIMIT, rhat_and_ess
from bayescourse.samplers.chains import count_chains, run_chains
from bayescourse.samplers.hamiltonian import Gradient, warm_up
from bayescourse.samplers.t_proposal import TProposal
from bayescourse.samplers.tuning import Chains

POINTS_PER_BLOCK = 1000
REFITS = 5
WARMUP = 10
# A chain stays at a point for about as many steps as its weight, in units of the mean weight.
LONGEST_STAY = 40
MOST_TO_WALK = 8  # parameters


def sample_independently(
    density: Density,
    proposal: TProposal,
    draws: int,
    rng: np.random.Generator,
    *,
    is_small: bool,
    gradient: Gradient | None = None,
    to_reported: Array | None = None,
) -> Array:
    """Draws shaped (chain, draw, parameter). Where no t fits, random-walk steps are mixed in or, given
    many parameters and a ``gradient``, Hamiltonian steps take over.

    A small data set gives a cheap density and skewed tails, so its chains always take several steps a draw.
    If the user will see ``points @ to_reported.T``, chains are run until they agree on that too.
    """
    chains, size = count_chains(draws), len(proposal.centre)
    require_memory(20 * draws * size, f"{draws:,} draws of {size:,} parameters")

    def record(points: Array) -> Array:
        return points if to_reported is None else np.concatenate([points, points @ to_reported.T], axis=-1)

    at_mode = proposal
    proposal, efficiency = _improve(density, proposal, rng)
    if efficiency > 0.2:
        thinning = 1 if efficiency > 0.85 and not is_small else 3 if efficiency > 0.5 else 5
        points, log_weights = _propose(density, proposal, thinning * (math.ceil(draws / chains) + WARMUP) * chains, rng)
        kept = points[_accept(log_weights, chains, thinning, draws, rng)]
        heaviest = special.softmax(log_weights).max() * len(points)
        if heaviest < LONGEST_STAY and (draws < ESS_LIMIT or rhat_and_ess(record(kept))[0].max() <= RHAT_LIMIT):
            return kept
    if gradient is not None and size > MOST_TO_WALK:
        step, start = warm_up(density, gradient, at_mode, chains, rng)
        return run_chains(step, start, record, draws=draws, warmup=0)[..., :size]
    walkers = Chains(density, replace(proposal, df=3 + size), chains, rng)
    walkers.tune()

    def stride(walkers: Chains) -> Chains:
        # These are the hard posteriors, so each draw takes several steps.
        for _ in range(12 if is_small else 3):
            walkers.step()
        return walkers

    def retune(records: Array) -> None:
        walkers.retune(records[:, :size])

    kept = run_chains(stride, walkers, lambda walkers: record(walkers.points), draws=draws, warmup=0, retune=retune)
    return kept[..., :size]


def _propose(density: Density, proposal: TProposal, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Draws from the t, and their log importance weights."""
    points = proposal.draw(count, rng)
    blocks = np.array_split(points, math.ceil(count / POINTS_PER_BLOCK))
    heights = np.concatenate([density(block) for block in progress(blocks, "Sampling")])
    return points, heights - proposal.log_density(points)


def _improve(density: Density, proposal: TProposal, rng: np.random.Generator) -> tuple[TProposal, float]:
    """Refit the t to its own weighted draws. Also return the share of those draws that was effective."""
    size, count, before = len(proposal.centre), 400, 0.0
    for refits in range(REFITS + 1):
        points, log_weights = _propose(density, proposal, count, rng)
        weights = special.softmax(log_weights)
        effective = 1 / (weights @ weights)
        efficiency = effective / count
        if efficiency > 0.85 or refits == REFITS or (refits > 1 and 0.4 < efficiency < 1.1 * before):
            break
        # A posterior that is not close to normal needs heavier tails as well.
        proposal = replace(proposal, df=min(proposal.df, 4 + 2 * size))
        resampled = points[np.searchsorted(weights.cumsum(), (np.arange(count) + 0.5) / count)]
        proposal = proposal.refit(resampled, trust=effective / (effective + size**2))
        count, before = max(1500, 150 * size), efficiency
    return proposal, efficiency


def _accept(log_weights: Array, chains: int, thinning: int, draws: int, rng: np.random.Generator) -> Array:
    """Offer the proposals in turn, and return which one each chain holds at each draw."""
    # Minus an exponential variable is the log of a uniform one.
    bids = log_weights + rng.standard_exponential(len(log_weights))
    offers = iter(np.arange(len(bids)).reshape(-1, thinning, chains))

    def step(held: Array) -> Array:
        for offered in next(offers):
            held = np.where(bids[offered] > log_weights[held], offered, held)
        return held

    start = next(offers)[0]
    held = run_chains(step, start, lambda held: held[:, None], draws=draws, warmup=WARMUP - 1, persist=False)
    return held[..., 0].astype(int)
