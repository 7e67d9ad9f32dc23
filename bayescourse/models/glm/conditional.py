"""The coefficients' posterior under the stand-in, given the scales. It is normal: ``mean + root @ z``.

Under the true likelihood z is still nearly standard normal, whatever the scales, which makes it easy to sample.
The dense coefficients come first, then the outer grouping's given those, and last the largest grouping's.
"""

from typing import Any, NamedTuple

import numpy as np

from bayescourse.aliases import Array
from bayescourse.models.glm.model import Setting
from bayescourse.models.glm.stand_in import StandIn
from bayescourse.stacks import product, solve, times, whitener


class Conditional(NamedTuple):
    mean: Array
    root: Array
    """Of the dense coefficients."""
    mix: Array
    outer: Any
    largest: Any
    """Each grouping's ``Spread``, if there is one. For a normal response the largest is left out until needed."""
    log_volume: Array
    """The log Jacobian from z to the coefficients."""
    log_integral: Array
    """The stand-in times the coefficients' prior, integrated over them, but for the constants of each."""


def condition(stand_in: StandIn, values: Array, setting: Setting, *, in_full: bool = True) -> Conditional:
    """Eliminate the groupings, and factor what they leave."""
    model, r, precision = stand_in.model, stand_in.size, setting.precision
    A, outer, largest = precision * stand_in.within + stand_in.prior, None, None
    log_outer = log_largest = np.zeros(len(A))
    if stand_in.largest:
        W, log_largest = stand_in.largest.whiten(setting.roots[len(model.blocks) - 1], precision)
        A += precision * stand_in.largest.between.sum_of_squares(W)
        largest = stand_in.largest.spread(setting.roots[len(model.blocks) - 1], precision) if in_full else None
    if stand_in.outer:
        outer, log_outer = stand_in.outer.spread(W, precision, setting.precisions[len(model.blocks) - 2])
        rows = outer.gain.swapaxes(1, 2).reshape(len(A), A.shape[1], -1)
        A -= rows @ rows.mT
    for at, block_precision in zip(model.places, setting.precisions.values(), strict=True):
        if at.start < r:
            members = np.arange(at.start, at.stop).reshape(block_precision.shape[1], -1)
            A[:, members[:, None], members] += block_precision[..., None]
    mix = stand_in.mix(values)
    pull, (inverse, log_dense) = times(mix, A[:, r:]), whitener(A[:, :r, :r])
    centred = times(pull[:, :r], inverse.mT)
    misfit = np.vecdot(mix, pull[:, r:]) - np.vecdot(centred, centred)
    log_volume = stand_in.log_turn + log_dense + log_outer + log_largest
    return Conditional(times(centred, inverse), inverse, mix, outer, largest, log_volume, log_volume - misfit / 2)


def to_coefficients(stand_in: StandIn, given: Conditional, z: Array) -> Array:
    """As many coefficients as there are z, which may stop before the largest grouping."""
    chains, r = len(z), stand_in.size
    d = given.mean + times(z[:, :r], given.root)
    parts, outer = [stand_in.to_coefficients(d)], None
    upper = np.hstack([-d, given.mix]) if stand_in.largest else d
    if stand_in.outer:
        own = z[:, stand_in.model.places[-2]].reshape(chains, stand_in.outer.q, -1)
        outer = product(given.outer.root, np.einsum("cmrg,cr->cmg", given.outer.gain, upper) + own)
        parts.append(outer.reshape(chains, -1))
    if given.largest is not None:
        own = z[:, stand_in.model.places[-1]].reshape(chains, given.largest.root.shape[1], -1)
        effects = product(given.largest.gain, _unexplained(stand_in, upper, outer)) + product(given.largest.root, own)
        parts.append(effects.reshape(chains, -1))
    return np.hstack(parts)


def _unexplained(stand_in: StandIn, upper: Array, outer: Any, groups: Any = ...) -> Array:
    assert stand_in.largest is not None
    left = stand_in.largest.unexplained(upper, groups)
    return left - stand_in.outer.explained(outer, groups) if stand_in.outer else left


def pull_back(stand_in: StandIn, given: Conditional, gradient: Array) -> Array:
    """From a gradient in the coefficients to one in z: the chain rule, back through ``to_coefficients``."""
    chains, p, r, places = len(gradient), len(stand_in.turn), stand_in.size, stand_in.model.places
    in_d, parts = np.hstack([gradient[:, :p] @ stand_in.turn, gradient[:, p:r]]), []
    if stand_in.largest:
        in_effects = gradient[:, places[-1]].reshape(chains, stand_in.largest.q, -1)
        in_unexplained = product(given.largest.gain.swapaxes(1, 2), in_effects)
        in_d -= stand_in.largest.pull_back(in_unexplained)[:, :r]
        parts.append(product(given.largest.root.swapaxes(1, 2), in_effects).reshape(chains, -1))
    if stand_in.outer:
        in_effects = gradient[:, places[-2]].reshape(chains, stand_in.outer.q, -1)
        in_z = product(given.outer.root.swapaxes(1, 2), in_effects - stand_in.outer.pull_back(in_unexplained))
        in_d -= np.einsum("cmrg,cmg->cr", given.outer.gain[:, :, :r], in_z)
        parts.insert(0, in_z.reshape(chains, -1))
    return np.hstack([times(in_d, given.root.mT), *parts])


def to_z(stand_in: StandIn, values: Array, setting: Setting, coefficients: Array) -> Array:
    """The inverse of ``to_coefficients``. Each grouping's z is what the z before it leave of its effects."""
    given, z = condition(stand_in, values, setting), np.zeros_like(coefficients)
    z[:, : stand_in.size] = times(stand_in.from_coefficients(coefficients) - given.mean, np.linalg.inv(given.root))
    for level, spread in ((-2, given.outer), (-1, given.largest)):
        if spread is not None:
            at = stand_in.model.places[level]
            gaps = (coefficients - to_coefficients(stand_in, given, z))[:, at]
            z[:, at] = solve(spread.root, gaps.reshape(len(z), spread.root.shape[1], -1)).reshape(len(z), -1)
    return z


def draw_largest(stand_in: StandIn, setting: Setting, coefficients: Array, groups: Array, seed: int) -> Array:
    """For a normal response, draw some of the largest grouping's effects. Each has its own seed, so none is stored."""
    assert stand_in.largest is not None
    count, outer = len(coefficients), coefficients[:, stand_in.size :]
    z = np.empty((count, stand_in.largest.q, len(groups)), order="F")  # as the spread is
    for k, group in enumerate(groups):
        z[..., k] = np.random.default_rng([seed, group]).standard_normal(z.shape[:2])
    spread = stand_in.largest.spread(setting.roots[len(setting.roots) - 1], setting.precision, groups)
    upper = np.hstack([-stand_in.from_coefficients(coefficients), np.ones((count, 1))])
    left = _unexplained(stand_in, upper, stand_in.outer and outer.reshape(count, stand_in.outer.q, -1), groups)
    return product(spread.gain, np.asfortranarray(left)) + product(spread.root, z)
