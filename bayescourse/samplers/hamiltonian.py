"""Hamiltonian Monte Carlo, which follows the gradient. In many dimensions it far outruns a random walk."""

import math
from collections.abc import Callable

import numpy as np

from bayescourse.aliases import Array
from bayescourse.integrate.density import Density
from bayescourse.progress import progress
from bayescourse.samplers.metropolis import accept
from bayescourse.samplers.t_proposal import TProposal

Gradient = Callable[[Array], Array]
TUNING_ROUNDS = (20, 30, 50)
TARGET_ACCEPTANCE = 0.85
PATH_LENGTH = 3.0  # in posterior standard deviations
MOST_LEAPS = 64


def warm_up(
    density: Density, gradient: Gradient, shape: TProposal, chains: int, rng: np.random.Generator
) -> tuple[Callable[[Array], Array], Array]:
    """A tuned step, and a point for each chain. ``shape`` is a first guess at the posterior's centre and spread."""
    points, leap = shape.draw(chains, rng), 0.1
    for length in progress(TUNING_ROUNDS, "Tuning"):
        visited = []
        for _ in range(length):
            points, moved = _step(density, gradient, shape.root, leap, points, rng)
            leap *= np.exp((moved.mean() - TARGET_ACCEPTANCE) / 2)
            visited.append(points)
        if length != TUNING_ROUNDS[-1]:
            kept = np.concatenate(visited[length // 3 :])
            shape = shape.refit(kept, trust=len(kept) / (len(kept) + 2 * kept.shape[1]))

    def step(points: Array) -> Array:
        return _step(density, gradient, shape.root, leap, points, rng)[0]

    return step, points


def _step(
    density: Density, gradient: Gradient, root: Array, leap: float, points: Array, rng: np.random.Generator
) -> tuple[Array, Array]:
    """One leapfrog path for each chain. Return the new points, and which chains moved."""
    # Leaps of many sizes suit both the steep and the flat parts of a lopsided posterior.
    sizes = leap * rng.uniform(0.1, 1.5, (len(points), 1))
    first = rng.standard_normal(points.shape)
    with np.errstate(all="ignore"):
        ends, momenta, force = points, first, gradient(points) @ root
        for _ in range(min(math.ceil(PATH_LENGTH / leap), MOST_LEAPS)):
            momenta = momenta + sizes / 2 * force
            ends = ends + sizes * momenta @ root.T
            force = gradient(ends) @ root
            momenta = momenta + sizes / 2 * force
        moved = accept(density(ends) - density(points) + (first**2 - momenta**2).sum(axis=1) / 2, rng)
    return np.where(moved[:, None], ends, points), moved
