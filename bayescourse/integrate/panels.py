"""The quadrature's answer to awkward integrands: cut the line into panels, and split the doubtful ones."""

from collections.abc import Callable, Sequence

import numpy as np

LogIntegrand = Callable[..., np.ndarray]

TOLERANCE = 1e-8
MAX_ROUNDS = 120
MAX_PANELS = 2000  # for each problem
FIRST_EDGES = np.array([0.0, 2.0, 6.0, 18.0, 54.0])  # in widths from the centre

# A panel runs outwards from `start` to `end`. Only the last one on each side has a `log_tail`.
PANEL = np.dtype([("problem", int)] + [(name, float) for name in ("start", "end", "log_mass", "log_error", "log_tail")])


def _clenshaw_curtis(intervals: int) -> tuple[np.ndarray, np.ndarray]:
    """Nodes and weights on (0, 1) that integrate polynomials up to this degree exactly."""
    degree = np.arange(intervals + 1)
    angles = np.pi * degree / intervals
    integrals = np.zeros(intervals + 1)
    integrals[::2] = 1 / (1 - degree[::2] ** 2)
    return (1 - np.cos(angles)) / 2, np.linalg.solve(np.cos(np.outer(degree, angles)), integrals)


_INNER, _FINE = _clenshaw_curtis(16)
_COARSE = _clenshaw_curtis(8)[1]
# A node just outside each end shows whether a peak lies on the boundary.
_NODES = np.concatenate([[-_INNER[1]], _INNER, [1 + _INNER[1]]])


def evaluate(log_f: LogIntegrand, x: np.ndarray, columns: Sequence[np.ndarray]) -> np.ndarray:
    """Call the integrand, reading the NaN of an overflow in its tails as a density of zero."""
    return np.fmax(log_f(x, *columns), -np.inf)


def adapt(
    log_f: LogIntegrand, centre: np.ndarray, width: np.ndarray, columns: Sequence[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """Return each problem's log integral, and the panels that it was summed over."""

    def measure(problem: np.ndarray, start: np.ndarray, end: np.ndarray, last: np.ndarray) -> np.ndarray:
        x = start[:, None] + (end - start)[:, None] * _NODES
        values = evaluate(log_f, x, [column[problem] for column in columns])
        panels = np.empty(problem.size, PANEL)
        panels["problem"], panels["start"], panels["end"] = problem, start, end
        panels["log_mass"], panels["log_error"], log_tail = _judge(values) + np.log(np.abs(end - start))
        panels["log_tail"] = np.where(last, log_tail, np.nan)
        return panels

    count = len(centre)
    edges = centre[:, :, None] + width[:, :, None] * np.array([-FIRST_EDGES, FIRST_EDGES])
    problem, _, place = np.indices(edges[..., 1:].shape).reshape(3, -1)
    panels = measure(problem, edges[..., :-1].ravel(), edges[..., 1:].ravel(), place == place.max())
    for _ in range(MAX_ROUNDS):
        log_total = np.full(count, -np.inf)
        np.logaddexp.at(log_total, panels["problem"], panels["log_mass"])
        # A huge logarithm carries rounding error that no amount of splitting will remove.
        negligible = (log_total + np.log(TOLERANCE + 1e-15 * np.abs(log_total)))[panels["problem"]]
        extend = panels["log_tail"] > negligible - 3
        split = (panels["log_error"] > negligible) & ~extend
        if not np.isfinite(log_total).all() or panels.size > MAX_PANELS * count:
            break
        if not (split.any() or extend.any()):
            return log_total, panels
        cut, grown = panels[split], panels[extend]
        middle = (cut["start"] + cut["end"]) / 2
        further = grown["end"] + 3 * (grown["end"] - centre[grown["problem"], 0])
        panels["log_tail"][extend] = np.nan
        new = measure(
            np.concatenate([cut["problem"], cut["problem"], grown["problem"]]),
            np.concatenate([cut["start"], middle, grown["end"]]),
            np.concatenate([middle, cut["end"], further]),
            np.concatenate([np.zeros(cut.size, bool), ~np.isnan(cut["log_tail"]), np.ones(grown.size, bool)]),
        )
        panels = np.concatenate([panels[~split], new])
    raise ValueError(
        "The integral did not settle: the integrand is infinite, zero throughout, too rough or without "
        "tails. Check that the prior is proper and that the inputs are of a sensible size."
    )


def _judge(values: np.ndarray) -> np.ndarray:
    """Return the logs of the mass, its possible error and what may lie beyond, for panels of length 1."""
    inner = values[:, 1:-1]
    top = inner.max(axis=1)
    heights = np.exp(np.fmax(inner - top[:, None], -100.0))
    mass = heights @ _FINE
    log_error = top + np.log(np.abs(mass - heights[:, ::2] @ _COARSE))
    # A node far above its neighbours may stand beside a much higher peak, however low it is itself.
    left, right = inner - values[:, :-2], inner - values[:, 2:]
    drop = np.maximum(left, right)
    hidden = (left >= 0) & (right >= 0) & (drop > 1)
    ceiling = inner + 4 * np.where(np.isfinite(drop), drop, 0)
    log_error = np.maximum(log_error, np.where(hidden, ceiling, -np.inf).max(axis=1))
    log_tail = np.where(values[:, -1] > values[:, -2] + 1e-12 * np.abs(top), np.inf, values[:, -2])
    return np.array([top + np.log(mass), log_error, log_tail])
