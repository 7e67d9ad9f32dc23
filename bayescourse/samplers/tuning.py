"""The warm-up of chains that walk and jump: fitting their proposals to the posterior."""

from dataclasses import replace
from functools import partial

import numpy as np

from bayescourse.aliases import Array
from bayescourse.integrate.density import Density
from bayescourse.integrate.mode import ImproperError, find_mode
from bayescourse.integrate.widths import first_strides
from bayescourse.progress import progress
from bayescourse.samplers.chains import run_chains
from bayescourse.samplers.metropolis import Walk
from bayescourse.samplers.t_mixture import TMixture, fit_mixture
from bayescourse.samplers.t_proposal import TProposal
from bayescourse.samplers.walk_and_jump import JUMP, WALK, Chains, Rescale

TUNING_ROUNDS = 12
GOOD_ENOUGH = 0.85
# Nothing is known of a user's density, and chains that are slow in its bulk may never see its tails.
EFFICIENCY = 1 / 3


def first_proposal(density: Density, start: Array) -> TProposal:
    """A t at the mode or, if there is no smooth peak, a rough one at the start."""
    try:
        centre, root = find_mode(density, start)
    except ImproperError:
        raise
    except ValueError:
        centre, root = start, np.diag(first_strides(density, start))
    # In many dimensions a heavy-tailed proposal seldom lands at the posterior's distance from the centre.
    return TProposal(centre, root, df=3 + len(start))


def tail_df(density: Density, proposal: TProposal) -> float:
    """Degrees of freedom low enough to match the density's slowest fall along the proposal's axes."""
    moves = np.vstack([proposal.root.T, -proposal.root.T])
    near, far = (density.raw(proposal.centre + distance * moves) for distance in (8, 16))
    seen = np.isfinite(near) & np.isfinite(far) & (near > far)
    # Far out, a t density falls by a factor of 2 ** (df + 1) when the distance doubles.
    last = (near[seen] - far[seen]) / np.log(2)
    # A ledge far below the peak is no heavy tail, so the fall over all four doublings must be slow too.
    powers = np.fmax(last, (density.at(proposal.centre) - far[seen]) / np.log(16))
    return max(1.0, np.min(powers - 1, initial=3 + len(proposal.centre)))


def tune(chains: Chains) -> None:
    """Fit the walk and a t to the posterior. If that t is often rejected, try a mixture in its place."""
    points = tune_walk_and_t(chains)
    (count, size), single, share = chains.state.points.shape, _jump_rate(chains), chains.jump_share
    if single > GOOD_ENOUGH or len(points) < 20 * size**2:
        return
    mixture = fit_mixture(chains.fitted, points)
    chains.jump, chains.jump_share = mixture, max(share, 0.7)
    chains.tried[:] = chains.accepted[:] = 0
    visited = [chains.step().state.points for _ in range(max(20, 800 // count))]
    # Even at a slightly lower rate the mixture is the better, because it reaches further into the tails.
    if _jump_rate(chains) > 0.9 * single:
        chains.jump = fit_mixture(chains.fitted, np.concatenate([points, *visited]), earlier=mixture)
        chains.jump_share = _best_jump_share(chains)
    else:
        chains.jump, chains.jump_share = chains.fitted, share


def tune_walk_and_t(chains: Chains) -> Array:
    """Refit in ever longer rounds, until one leaves the proposals much as they were. Return its draws."""
    count, size = chains.state.points.shape
    target, scale = 0.234 + 0.2 / size, 2.38 / np.sqrt(size)
    for number in progress(range(TUNING_ROUNDS), "Tuning"):
        chains.tried[:] = chains.accepted[:] = 0
        old, visited, surplus = chains.fitted, [], 0.0
        for _ in range(int(max(15, 600 / count) * 1.5**number)):
            visited.append(chains.step().state.points)
            # The walk lengthens while it is accepted more often than the target, and otherwise shortens.
            surplus = (chains.accepted[WALK] - target * chains.tried[WALK]) / max(count, 20)
            chains.walk = Walk(scale * np.exp(surplus) * old.root)
        points, worth = np.concatenate(visited[len(visited) // 3 :]), _worth(chains).sum()
        new = replace(old, df=tail_df(chains.density, old)).refit(points, trust=worth / (worth + size**2))
        stretch = np.linalg.svd(old.inverse_root @ new.root, compute_uv=False)
        scale *= np.exp(surplus) / (stretch.min() if stretch.max() < 1 else 1)
        chains.jump = chains.fitted = new
        chains.walk, chains.jump_share = Walk(scale * new.root), _best_jump_share(chains)
        shift = np.abs(old.standardise(new.centre)).max()
        if number and worth > 50 * size and shift < 0.3 and np.abs(np.log(stretch)).max() < 0.25:
            break
    return points


def retune(chains: Chains, points: Array) -> None:
    """Learn from a run that failed its check. It shows where chains stick, and walks help them out."""
    if isinstance(chains.jump, TMixture):
        chains.jump = fit_mixture(chains.fitted, points, count=6)
    chains.jump_share = min(chains.jump_share, 0.5)
    # Rescaling about the centre reaches the mouth of a funnel, and about the highest draw the tip of a spike.
    chains.rescale = Rescale([chains.fitted.centre, points[chains.density.in_blocks(points).argmax()].copy()])


def sample(chains: Chains, draws: int, warmup: int = 0, persist: bool = True, rows: int | None = None) -> Array:
    """Draws shaped (chain, draw, parameter), with the proposals held fixed while they are made."""
    chains.tried[:] = chains.accepted[:] = 0
    return run_chains(
        Chains.step,
        chains,
        lambda chains: chains.state.points,
        draws=draws,
        warmup=warmup,
        efficiency=EFFICIENCY,
        persist=persist,
        retune=partial(retune, chains),
        rows=rows,
    ).draws


def _jump_rate(chains: Chains) -> float:
    return chains.accepted[JUMP] / (chains.tried[JUMP] + 1)


def _worth(chains: Chains) -> Array:
    """In independent draws: an accepted walk is worth about 1 / size, and a jump from a half to one."""
    return (chains.accepted + 1) / [len(chains.fitted.centre), 2 - _jump_rate(chains)]


def _best_jump_share(chains: Chains) -> float:
    gain = (_worth(chains) / (chains.tried + 1)) ** 2
    return float(np.clip(gain[JUMP] / gain.sum(), 0.2, 0.95))
