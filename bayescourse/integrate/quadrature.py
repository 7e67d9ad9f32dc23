"""Integrals of exp(log_f) along a line, for a whole array of problems at once.

Everything stays in logarithms, so an integral of 1e5000 is no harder than one of 1. Each problem
first gets the trapezoid rule on a grid centred on its peak, which is very accurate for a smooth
hump. The rule checks itself, and the problems that fail (a poor guess at the peak, a long tail, a
second hump) go on to :mod:`bayescourse.integrate.panels`.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bayescourse.integrate.panels import LogIntegrand, adapt, evaluate
from bayescourse.results.blocks import blocks

WORK_ARRAYS = 16  # about as many as an integrand and the rule make
CELLS_PER_PANEL = 128

# Nodes a fifth of a width apart at the peak, spreading out to reach 34 widths on either side.
_STEPS = np.arange(-48, 49)
_NODES = 3 * np.sinh(_STEPS * 0.065)
_WEIGHTS = 3 * np.cosh(_STEPS * 0.065) * 0.065
# The rule fails when the integrand varies as fast as the grid, or has not died out at its ends.
# The first column integrates; the others measure those two faults, in units of what is tolerable.
_WAVE = 0.8 * np.pi * _STEPS
_RULES = _WEIGHTS[:, None] * np.column_stack(
    [np.ones(_STEPS.size), np.cos(_WAVE) / 1e-5, np.sin(_WAVE) / 1e-5, (np.abs(_STEPS) == 48) / 1e-8]
)


def log_integral(
    log_f: LogIntegrand,
    *parameters: ArrayLike,
    centre: ArrayLike = 0.0,
    width: ArrayLike = 1.0,
    side: int = 0,
) -> np.ndarray:
    """Return log ∫ exp(log_f(x, \\*parameters)) dx for each element of the broadcast parameters.

    Parameters
    ----------
    log_f
        Called with ``x`` shaped (problems, nodes) and each parameter shaped (problems, 1). It may
        overflow far out in the tails: NaN counts as a density of zero. To integrate over a variance
        or a probability, write it in terms of the log or the logit and add the Jacobian.
    *parameters
        Numbers or arrays that tell the problems apart. Anything larger can be looked up by
        passing ``np.arange(problems)``.
    centre, width
        A guess at the peak and at the standard deviation around it. A poor guess costs only time.
    side
        0 for the whole line, 1 for x > 0, −1 for x < 0.

    Notes
    -----
    The relative error is about 1e-8. A second hump is found if ``log_f`` rises towards it anywhere
    within about 30 widths of the centre. Lesson: ``marginal-likelihood``.

    Examples
    --------
    >>> np.exp(log_integral(lambda x, sd: -0.5 * (x / sd) ** 2, [1, 1000])).round(3).tolist()
    [2.507, 2506.628]
    """
    if side:
        log_f, parameters, centre, width = _half_line(log_f, parameters, centre, width, side)
    arrays = [np.asarray(value) for value in (centre, width, *parameters)]
    shape = np.broadcast(*arrays).shape
    columns = [(a if a.shape == shape else np.broadcast_to(a, shape)).reshape(-1, 1) for a in arrays]
    result = np.empty(len(columns[0]))
    with np.errstate(all="ignore"):
        for rows in blocks(result.size, WORK_ARRAYS * _NODES.size, "Integrating"):
            result[rows] = _integrate(log_f, *[column[rows] for column in columns])
    return result.reshape(shape)


def draw(
    log_f: LogIntegrand,
    *parameters: ArrayLike,
    size: int | tuple[int, ...],
    rng: np.random.Generator,
    centre: ArrayLike = 0.0,
    width: ArrayLike = 1.0,
    side: int = 0,
) -> np.ndarray:
    """Return independent draws from the density proportional to one integrand.

    The arguments are those of :func:`log_integral`, with a single number for each parameter.
    """
    if side:
        log_f, parameters, centre, width = _half_line(log_f, parameters, centre, width, side)
    centre, width, *columns = (np.reshape(value, (1, 1)) for value in (centre, width, *parameters))
    with np.errstate(all="ignore"):
        log_total, panels = adapt(log_f, centre, width, columns)
        panels = panels[panels["log_mass"] > log_total - 30]
        cell = (panels["end"] - panels["start"])[:, None] / CELLS_PER_PANEL
        middles = panels["start"][:, None] + cell * (np.arange(CELLS_PER_PANEL) + 0.5)
        values = evaluate(log_f, middles, [column[panels["problem"]] for column in columns])
        mass = (np.exp(values - values.max()) * np.abs(cell)).ravel()
    chosen = rng.choice(mass.size, size=size, p=mass / mass.sum())
    x = middles.ravel()[chosen] + cell[chosen // CELLS_PER_PANEL, 0] * rng.uniform(-0.5, 0.5, size)
    return side * columns[0].item() * np.logaddexp(0, x) if side else x


def _integrate(log_f: LogIntegrand, centre: np.ndarray, width: np.ndarray, *columns: np.ndarray) -> Any:
    values = evaluate(log_f, centre + width * _NODES, columns)
    top = values.max(axis=1, keepdims=True)
    # The floor keeps exp away from subnormal numbers, which are very slow.
    sums = np.exp(np.maximum(values - top, -100.0)) @ _RULES
    result = top[:, 0] + np.log(sums[:, 0] * width[:, 0])
    rising = values[:, 1:] > values[:, :-1]
    valley = (rising[:, 1:] > rising[:, :-1]) & (values[:, 1:-1] > -np.inf)
    hard = valley.any(axis=1) | ~(np.abs(sums[:, 1:]).sum(axis=1) < sums[:, 0])
    if hard.any():
        result[hard] = adapt(log_f, centre[hard], width[hard], [column[hard] for column in columns])[0]
    return result


def _half_line(
    log_f: LogIntegrand, parameters: tuple[ArrayLike, ...], centre: ArrayLike, width: ArrayLike, side: int
) -> tuple[LogIntegrand, tuple[ArrayLike, ...], np.ndarray, float]:
    """Substitute x = ±width log(1 + exp u), which bends the line only near zero, and carry the guess over."""
    z = side * np.divide(centre, width)

    def log_g(u: np.ndarray, unit: np.ndarray, *parameters: np.ndarray) -> np.ndarray:
        distance = np.logaddexp(0, u)
        return log_f(side * unit * distance, *parameters) + np.log(unit) + (u - distance)

    return log_g, (width, *parameters), np.where(z > 0, z, -np.log1p(np.abs(z))), 1.0
