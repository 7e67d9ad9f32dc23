"""Markov chains on latent values that keep their order, each chain at a fixed θ.

Sorted values are written as a row of positive gaps: a value is the log of the gaps to its left over those to its
right. Any gaps give a valid order, so a Hamiltonian step on their logarithms moves all values at once. Moving one
value at a time, between its neighbours, would take about n² sweeps to do as much.
"""

import numpy as np
from scipy.special import expit

from bayescourse.aliases import Array
from bayescourse.bayes_factor.ranks.latent import Latent
from bayescourse.samplers.hamiltonian import hamiltonian_step
from bayescourse.samplers.metropolis import State, accept

LEAPS = 5
TARGET_ACCEPTANCE = 0.75


class OrderedChains:
    """``log_gaps`` give each chain's sorted values, and ``place`` says which of them each observation has."""

    def __init__(self, model: Latent, theta: Array, rng: np.random.Generator) -> None:
        self.model, self.theta, self.rng = model, theta[:, None], rng
        z = model.simulate(self.theta, rng)
        self.unit = 0.6 * np.sqrt(np.mean(z**2, axis=(1, 2), keepdims=True))  # a logistic scale that suits z
        order = np.lexsort((z, np.broadcast_to(model.ranks, z.shape)))
        self.place = order.argsort() + np.arange(z.size).reshape(z.shape)[..., :1]
        shares = np.tanh(np.sort(z) / self.unit / 2) if model.folded else expit(np.sort(z) / self.unit)
        gaps = z.shape[2] * np.diff(shares, prepend=0, append=1)
        self.log_gaps = np.log(gaps.clip(1e-12)).reshape(len(z), -1)
        self.time = np.full((len(z), 1), 1.0)

    def values(self) -> Array:
        """The latent value of each observation."""
        return self._unpack(self.log_gaps)[0]

    def step(self, tuning: bool) -> None:
        """Move all values, and then let tied observations trade them."""
        with np.errstate(all="ignore"):
            state = self._evaluate(self.log_gaps)
            state, rise = hamiltonian_step(state, self._evaluate, self._gradient, self.time, LEAPS, self.rng)
        self.log_gaps = state.points
        if tuning:
            self.time *= np.exp((np.exp(-rise.clip(0))[:, None] - TARGET_ACCEPTANCE) / 2)
        for variable, ranks in enumerate(self.model.ranks):
            if ranks.max() < len(ranks):
                self._trade(variable, ranks)

    def _trade(self, variable: int, ranks: Array) -> None:
        """Pair off tied observations at random, and offer each pair a Metropolis swap."""
        order = np.lexsort((self.rng.random(len(ranks)), ranks))[self.rng.integers(2) :]
        pairs = order[: len(order) // 2 * 2].reshape(-1, 2)
        first, second = pairs[ranks[pairs[:, 0]] == ranks[pairs[:, 1]]].T
        partner = np.arange(len(ranks))
        partner[first], partner[second] = second, first
        z = self.values()
        before = self.model.log_density(z, self.theta)
        z[:, variable] = z[:, variable, partner]
        gain = self.model.log_density(z, self.theta) - before
        swap = np.zeros(gain.shape, bool)
        swap[:, first] = swap[:, second] = accept(gain[:, first] + gain[:, second], self.rng)
        self.place[:, variable] = np.where(swap, self.place[:, variable, partner], self.place[:, variable])

    def _unpack(self, log_gaps: Array) -> tuple[Array, Array, Array, Array, Array]:
        """z; the gaps; their sums to the left and right of each sorted value; and their total."""
        gaps = np.exp(log_gaps).reshape(*self.place.shape[:2], -1)
        sums = gaps.cumsum(axis=-1)
        left, total = sums[..., :-1], sums[..., -1:]
        right = total - left
        if self.model.folded:  # sizes have their mirror images to the left
            left = left + total
        return (self.unit * np.log(left / right)).take(self.place), gaps, left, right, total

    def _evaluate(self, log_gaps: Array) -> State:
        """The density of z, times the Jacobian, times a gamma density for the total, which z leaves free."""
        z, _, left, right, total = self._unpack(log_gaps)
        jacobian = log_gaps.sum(axis=1) - np.log(left * right / total**2).sum(axis=(1, 2))
        return State(log_gaps, self.model.log_density(z, self.theta).sum(axis=1) + jacobian - total.sum(axis=(1, 2)))

    def _gradient(self, log_gaps: Array) -> Array:
        z, gaps, left, right, total = self._unpack(log_gaps)
        pull = np.empty(z.shape)
        pull.ravel()[self.place] = self.unit * self.model.gradient(z, self.theta)
        by_left, by_right = (pull - 1) / left, (-pull - 1) / right
        # The first gap is to the left of every value, and each later one is to the right of one more.
        first = (1 + self.model.folded) * by_left.sum(axis=-1, keepdims=True) + 2 * z.shape[2] / total - 1
        by_gap = np.concatenate([first, by_right - by_left], axis=-1).cumsum(axis=-1)
        return (gaps * by_gap + 1).reshape(log_gaps.shape)
