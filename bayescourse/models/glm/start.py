"""Find where the posterior is, and how wide, before any sampling."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import optimize

from bayescourse.aliases import Array
from bayescourse.models.glm.conditional import condition, to_coefficients
from bayescourse.models.glm.model import Model, Setting
from bayescourse.models.glm.stand_in import StandIn
from bayescourse.models.glm.target import at_scales
from bayescourse.models.robust.density import TModel, find_modes
from bayescourse.progress import progress
from bayescourse.results.blocks import blocks

MOST_ROUNDS, MOST_NEWTON_STEPS = 12, 100
NEGLIGIBLE_LOG_MASS = 8
RESISTANT_DF, MOST_STARTS = 2.0, 3
STEP = 1e-3  # for differences


class Peak(NamedTuple):
    """The likeliest scales and a root of their covariance, and the coefficients' mode given them."""

    values: Array
    root: Array
    log_mass: float
    coefficients: Array
    stand_in: StandIn


def find_peaks(model: Model) -> list[Peak]:
    """The peaks that matter, the greatest first.

    When a normal prior conflicts with the data, a large sd that bridges the gap can make a further one.
    With t errors, outlying predictors can.
    """
    scales, y = model.scales, model.design.y
    priors, first = list(scales.priors.values()), np.zeros(scales.size)
    guesses = [*model.family.first_scales(y), *(each.typical / 2 for each in priors[scales.family_count :])]
    ceiling = np.log([each.high for each in priors] + [np.inf] * (scales.size - len(priors))) - 3 * STEP
    first[: len(priors)] = np.log(guesses)
    climb = partial(_climb, model, ceiling)
    peaks = [climb(first, None)]
    if model.blocks and model.prior.is_strained_by(peaks[0].stand_in.origin):
        axes = np.eye(scales.size)[scales.family_count : len(priors)]
        for change in (*4 * axes, -2 * axes.sum(axis=0)):
            other = climb(first + change, None)
            if all(np.abs(np.linalg.solve(each.root, other.values - each.values)).max() > 1 for each in peaks):
                peaks.append(other)
    for linear, sigma in _resistant_fits(model):
        other = climb(np.r_[np.log(sigma), first[1:]], linear)
        if all(is_apart(other, each) for each in peaks):
            peaks.append(other)
    peaks.sort(key=lambda peak: -peak.log_mass)
    return [peak for peak in peaks if peak.log_mass > peaks[0].log_mass - NEGLIGIBLE_LOG_MASS]


def is_apart(first: Peak, second: Peak) -> bool:
    """Whether the formula's coefficients at two peaks are more than three standard errors apart."""
    model, p = first.stand_in.model, len(first.stand_in.turn)
    root = condition(first.stand_in, first.values[None], model.setting(first.values[None])).root[0]
    errors = np.linalg.norm(root[:, :p] @ first.stand_in.turn.T, axis=0)
    return bool(np.any(np.abs(first.coefficients - second.coefficients)[:p] > 3 * errors))


def _resistant_fits(model: Model) -> list[tuple[Array, float]]:
    """For t errors, the linear predictor and sigma at each mode that ``robust_regression`` would find."""
    if "df - 1" not in model.scales.priors:
        return []
    rough = TModel.of(model.design, RESISTANT_DF, None)
    try:
        coefficients, sigmas = rough.to_data_units(find_modes(rough, np.random.default_rng(0))[0][:MOST_STARTS])
    except ValueError:  # it has no posterior without a prior, which this model has
        return []
    return list(zip(coefficients @ model.X.T, sigmas, strict=True))


def _climb(model: Model, ceiling: Array, values: Array, linear: Array | None) -> Peak:
    """Improve the coefficients and the scales in turn, until neither gains."""
    values, p = np.minimum(values, ceiling), model.X.shape[1]
    with np.errstate(all="ignore"):
        linear = model.family.link(model.design.y, model.setting(values[None]).given) if linear is None else linear
        stand_in = StandIn.around(model, linear[None], values[None], np.zeros((1, p)))
        coefficients, stand_in = _newton(stand_in, values[None])
        if not len(values):
            return Peak(values, np.zeros((0, 0)), 0.0, coefficients[0], stand_in)
        for _ in progress(range(MOST_ROUNDS), "Finding the peak"):
            values, before, height = _maximise(partial(_heights, stand_in), values, ceiling)
            coefficients, stand_in = _newton(stand_in, values[None])
            if not height - before > 0.1:
                break
        root = _spread(partial(_heights, stand_in), values)
    return Peak(values, root, np.linalg.slogdet(root)[1] + height, coefficients[0], stand_in)


def _newton(stand_in: StandIn, values: Array) -> tuple[Array, StandIn]:
    """The coefficients' mode at these scales. Each step goes to the mode of a stand-in fitted where the last ended."""
    model, setting = stand_in.model, stand_in.model.setting(values)
    coefficients = _mode(stand_in, values, setting)
    height = model.log_density(coefficients, setting)[0]
    for _ in range(0 if model.is_normal else MOST_NEWTON_STEPS):
        stand_in = StandIn.around(model, model.linear(coefficients), values, coefficients[:, : model.X.shape[1]])
        step = _mode(stand_in, values, setting) - coefficients
        for _ in range(60):
            if not (gain := model.log_density(coefficients + step, setting)[0] - height) >= -1e-9:
                step /= 2
                continue
            coefficients, height = coefficients + step, height + gain
            break
        if not gain > (0.01 if model.blocks else 1e-10):
            break
    return coefficients, stand_in


def _mode(stand_in: StandIn, values: Array, setting: Setting) -> Array:
    return to_coefficients(stand_in, condition(stand_in, values, setting), np.zeros((1, stand_in.model.size)))


def _heights(stand_in: StandIn, values: Array) -> Array:
    """Laplace's approximation to the scales' log posterior."""
    centre = np.zeros((1, stand_in.model.size))
    parts = [values[at] for at in blocks(len(values), stand_in.floats_per_chain)]
    return np.concatenate([at_scales(stand_in, part, centre.repeat(len(part), 0)).log_density for part in parts])


def _stencil(heights: Callable[[Array], Array], points: Array) -> tuple[Array, Array, Array]:
    """At each point: the height, and the slope and the curvature along each axis. It takes one call."""
    steps = STEP * np.eye(points.shape[1])
    found = heights(np.concatenate(points[:, None] + np.vstack([0 * steps[0], steps, -steps]))).reshape(len(points), -1)
    here, up, down = np.hsplit(found, [1, 1 + len(steps)])
    slopes, curvatures = (up - down) / (2 * STEP), (2 * here - up - down) / STEP**2
    return here[:, 0], np.where(np.isfinite(slopes), slopes, 0), np.where(np.isfinite(curvatures), curvatures, 0)


def _maximise(heights: Callable[[Array], Array], start: Array, ceiling: Array) -> tuple[Array, float, float]:
    """The highest point below the ceiling, and the heights at the start and there."""
    (before,), _, (curvature,) = _stencil(heights, start[None])
    width = np.maximum(np.abs(curvature), 1) ** -0.5

    def depth(z: Array) -> tuple[float, Array]:
        (height,), (slope,), _ = _stencil(heights, start + width * z[None])
        return -height if np.isfinite(height) else 1e30, -slope * width

    bounds, options = optimize.Bounds(-np.inf, (ceiling - start) / width), {"gtol": 0.01, "ftol": 1e-13}
    found = optimize.minimize(depth, np.zeros_like(start), jac=True, bounds=bounds, options=options)
    return start + width * found.x, before, -found.fun


def _spread(heights: Callable[[Array], Array], values: Array) -> Array:
    """A root of the inverse curvature. Against a prior's bound, the slope tells the width."""
    slopes = _stencil(heights, np.vstack([values, values + STEP * np.eye(len(values))]))[1]
    curvature = (slopes[0] - slopes[1:]) / STEP
    sizes, axes = np.linalg.eigh((curvature + curvature.T) / 2 + np.diag(slopes[0] ** 2))
    return axes / np.sqrt(np.maximum(np.abs(sizes), 0.5))
