"""The Metropolis step, on all chains at once. The first axis of every array is the chain."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from bayescourse.aliases import Array


class State(NamedTuple):
    """Where the chains are, and the log density there. A sampler's own state may add what it need not recompute."""

    points: Array
    log_density: Array


AnyState = TypeVar("AnyState", bound=Any)


class Proposal(Protocol):
    def propose(self, points: Array, rng: np.random.Generator) -> tuple[Array, Array | float]:
        """A point for each chain, and the log of how much likelier the move back is than the move there."""
        ...


def metropolis_step(
    state: AnyState, evaluate: Callable[[Array], AnyState], proposal: Proposal, rng: np.random.Generator
) -> tuple[AnyState, Array]:
    """Offer each chain one move. ``evaluate`` gives the state at any points. Return the new state, and who moved."""
    points, correction = proposal.propose(state.points, rng)
    offered = evaluate(points)
    moved = accept(offered.log_density - state.log_density + correction, rng)
    return choose(moved, offered, state), moved


def accept(log_ratio: Array, rng: np.random.Generator) -> Array:
    """Metropolis's rule: true with probability ``exp(log_ratio)``."""
    # Minus an exponential variable is the log of a uniform one.
    return rng.standard_exponential(log_ratio.shape) > -log_ratio


def choose(moved: Array, offered: Any, held: Any) -> Any:
    """``offered`` for the chains that moved and ``held`` for the rest, in every array of a state."""
    if offered is held:
        return held
    if isinstance(held, dict):
        return {key: choose(moved, offered[key], old) for key, old in held.items()}
    if isinstance(held, tuple):
        return type(held)(*(choose(moved, new, old) for new, old in zip(offered, held, strict=True)))
    return np.where(moved.reshape(-1, *[1] * (held.ndim - 1)), offered, held)


@dataclass(frozen=True, eq=False)
class Walk:
    """Proposes a normal step from where the chain is, with covariance ``root @ root.T``."""

    root: Array

    def propose(self, points: Array, rng: np.random.Generator) -> tuple[Array, float]:
        return points + rng.standard_normal(points.shape) @ self.root.T, 0.0


class Stretch:
    """Proposes to multiply all coordinates by one factor, which crosses a heavy tail in a few steps."""

    def propose(self, points: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        log_factors = rng.normal(0, 1.5 / np.sqrt(points.shape[1]), len(points))
        return points * np.exp(log_factors)[:, None], points.shape[1] * log_factors


class Jump:
    """Proposes a fresh draw from one distribution, wherever the chain is."""

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        raise NotImplementedError

    def log_density(self, points: Array) -> Array:
        raise NotImplementedError

    def propose(self, points: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        proposed = self.draw(len(points), rng)
        here, there = self.log_density(np.concatenate([points, proposed])).reshape(2, -1)
        return proposed, here - there
