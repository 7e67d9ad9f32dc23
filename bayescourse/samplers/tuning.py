"""Metropolis-Hastings chains that mix a random walk with independent proposals, and their tuning."""

from dataclasses import replace

import numpy as np

from bayescourse.aliases import Array
from bayescourse.integrate.density import Density
from bayescourse.integrate.mode import ImproperError, find_mode
from bayescourse.integrate.widths import axis_widths
from bayescourse.progress import progress
from bayescourse.samplers.chains import run_chains
from bayescourse.samplers.metropolis import accept
from bayescourse.samplers.t_mixture import TMixture, fit_mixture
from bayescourse.samplers.t_proposal import TProposal

WALK, JUMP = 0, 1
TUNING_ROUNDS = 12
GOOD_ENOUGH = 0.85
# Nothing is known of a user's density, and chains that are slow in its bulk may never see its tails.
EFFICIENCY = 0.25


def first_proposal(density: Density, start: Array) -> TProposal:
    """A t at the mode or, if there is no smooth peak, a rough one at the start."""
    try:
        centre, root = find_mode(density, start)
    except ImproperError:
        raise
    except ValueError:
        centre, root = start, np.diag(axis_widths(density, start))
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


class Chains:
    """Chains that start far apart. A walk proposes a nearby point; a jump proposes a draw from ``jumps``."""

    def __init__(self, density: Density, proposal: TProposal, count: int, rng: np.random.Generator) -> None:
        self.density, self.proposal, self.rng = density, proposal, rng
        self.walk = proposal.root * 2.38 / np.sqrt(len(proposal.centre))
        self.jumps: TProposal | TMixture = proposal
        self.jump_share = 0.7
        self.pivots: list[Array] = []
        self.tried, self.accepted = np.zeros(2), np.zeros(2)
        self.points, self.heights = np.tile(proposal.centre, (count, 1)), np.full(count, -np.inf)
        for attempt in range(200):  # close in on the centre until every start is inside the support
            outside = np.flatnonzero(self.heights == -np.inf)
            if not outside.size:
                break
            offsets = rng.standard_normal((len(outside), len(proposal.centre))) @ proposal.root.T
            reach = 2 * 0.8**attempt if attempt < 199 else 0.0
            self.points[outside] = proposal.centre + reach * offsets
            self.heights[outside] = density(self.points[outside])

    def step(self) -> "Chains":
        """Advance every chain once."""
        count = len(self.points)
        kind = JUMP if self.rng.random() < self.jump_share else WALK
        if kind == JUMP:
            proposed = self.jumps.draw(count, self.rng)
            here, there = self.jumps.log_density(np.concatenate([self.points, proposed])).reshape(2, count)
            correction = here - there
        else:
            proposed = self.points + self.rng.standard_normal(self.points.shape) @ self.walk.T
            correction = np.zeros(count)
        moves = self._move(proposed, correction)
        self.tried[kind] += count
        self.accepted[kind] += np.count_nonzero(moves)
        if self.pivots and kind == WALK:
            self._rescale()
        return self

    def _rescale(self) -> None:
        """Propose to multiply one parameter's distance from a pivot, which crosses a long tail in few steps."""
        count, size = self.points.shape
        axis, log_factors = self.rng.integers(size), self.rng.uniform(-1, 1, size=(count,))
        pivot, proposed = self.pivots[self.rng.integers(len(self.pivots))][axis], self.points.copy()
        proposed[:, axis] = pivot + np.exp(log_factors) * (proposed[:, axis] - pivot)
        # Far out a user's formula may be all rounding error, so a leap in height is refused, up or down alike.
        self._move(proposed, log_factors, largest_change=6)

    def _move(self, proposed: Array, correction: Array, largest_change: float = np.inf) -> Array:
        """Accept or reject each chain's proposal, and say which were accepted."""
        heights = self.density(proposed)
        change = heights - self.heights
        moves = accept(change + correction, self.rng) & (np.abs(change) <= largest_change)
        self.points = np.where(moves[:, None], proposed, self.points)
        self.heights = np.where(moves, heights, self.heights)
        return moves

    def tune(self) -> None:
        """Fit the walk and a t to the posterior. If that t is often rejected, try a mixture in its place."""
        points = self.tune_walk_and_t()
        (count, size), single, share = self.points.shape, self._rates()[JUMP], self.jump_share
        if single > GOOD_ENOUGH or len(points) < 20 * size**2:
            return
        self.jumps, self.jump_share = fit_mixture(self.proposal, points), max(share, 0.7)
        self.tried[:] = self.accepted[:] = 0
        visited = [self.step().points for _ in range(max(20, 800 // count))]
        # Even at a slightly lower rate the mixture is the better, because it reaches further into the tails.
        if self._rates()[JUMP] > 0.9 * single:
            self.jumps = fit_mixture(self.proposal, np.concatenate([points, *visited]))
            self._share_steps()
        else:
            self.jumps, self.jump_share = self.proposal, share

    def tune_walk_and_t(self) -> Array:
        """Refit in ever longer rounds, until one leaves the proposals much as they were. Return its draws."""
        count, size = self.points.shape
        target, scale = 0.234 + 0.2 / size, 2.38 / np.sqrt(size)
        for number in progress(range(TUNING_ROUNDS), "Tuning"):
            self.tried[:] = self.accepted[:] = 0
            visited = []
            for _ in range(int(max(15, 600 / count) * 1.5**number)):
                tried, accepted = self.tried[WALK], self.accepted[WALK]
                visited.append(self.step().points)
                scale *= np.exp((self.accepted[WALK] - accepted - target * (self.tried[WALK] - tried)) / max(count, 20))
                self.walk = scale * self.proposal.root
            points, old = np.concatenate(visited[len(visited) // 3 :]), self.proposal
            worth = self._worth().sum()
            self.jumps = self.proposal = replace(old, df=tail_df(self.density, old)).refit(
                points, trust=worth / (worth + size**2)
            )
            change = old.inverse_root @ self.proposal.root
            stretch = np.linalg.svd(change, compute_uv=False)
            scale /= stretch.min() if stretch.max() < 1 else 1
            self.walk = scale * self.proposal.root
            self._share_steps()
            shift = np.abs(old.standardise(self.proposal.centre)).max()
            if number and worth > 50 * size and shift < 0.3 and np.abs(np.log(stretch)).max() < 0.25:
                break
        return points

    def retune(self, points: Array) -> None:
        """Learn from a run that failed its check. It shows where chains stick, and walks help them out."""
        if isinstance(self.jumps, TMixture):
            self.jumps = fit_mixture(self.proposal, points, count=6)
        self.jump_share = min(self.jump_share, 0.5)
        # Rescaling about the centre reaches the mouth of a funnel, and about the highest draw the tip of a spike.
        self.pivots = [self.proposal.centre, points[self.density.in_blocks(points).argmax()].copy()]

    def _rates(self) -> Array:
        return self.accepted / (self.tried + 1)

    def _worth(self) -> Array:
        """In independent draws: an accepted walk is worth about 1 / size, and a jump from a half to one."""
        return (self.accepted + 1) / [self.points.shape[1], 2 - self._rates()[JUMP]]

    def _share_steps(self) -> None:
        gain = (self._worth() / (self.tried + 1)) ** 2
        self.jump_share = float(np.clip(gain[JUMP] / gain.sum(), 0.2, 0.95))

    def sample(self, draws: int, warmup: int = 0, persist: bool = True, rows: int | None = None) -> Array:
        """Draws shaped (chain, draw, parameter), with the proposals held fixed while they are made."""
        self.tried[:] = self.accepted[:] = 0
        return run_chains(
            Chains.step,
            self,
            lambda chains: chains.points,
            draws=draws,
            warmup=warmup,
            efficiency=EFFICIENCY,
            persist=persist,
            retune=self.retune,
            rows=rows,
        )
