"""Climbing to a peak and finding its curvature without derivatives, in any units.

Newton's method runs in coordinates that are stretched, at every step, until the log density bends
equally in all of them. No step size is fixed in the user's units.
"""

import numpy as np

from bayescourse.integrate.density import Density

BEND = 1e-3  # second difference at the differencing step, which is then about 0.03 standard deviations
MAX_ITERATIONS = 200
NO_GAIN = 1e-9  # chasing smaller gains would follow a level tail until the density underflows


class NoModeError(ValueError):
    """There is no smooth interior maximum. `best` is the highest point that the search reached."""

    def __init__(self, message: str, best: np.ndarray | None = None) -> None:
        super().__init__(message)
        self.best = best


class ImproperError(ValueError):
    """The density does not fall away along `move`. `best` is the point from which that was seen."""

    def __init__(self, move: np.ndarray, best: np.ndarray) -> None:
        super().__init__(move, best)
        self.move, self.best = move, best

    def __str__(self) -> str:
        return (
            f"log_density does not fall away along the direction {rounded_direction(self.move)}, so the posterior "
            "is improper: the data do not pin these parameters down. Give them a proper prior."
        )


def climb_to_peak(density: Density, point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The nearest smooth peak, and a square root of the inverse negative Hessian there."""
    height = density.at(point)
    basis = np.diag(np.where(np.abs(point) < 1e-50, 1.0, np.abs(point)))
    stalls = 0
    for _ in range(MAX_ITERATIONS):
        step = np.sqrt(max(BEND, 1e-11 * abs(height)))  # stay clear of rounding error in huge values
        basis = np.column_stack([_stretch(density, point, height, step * b, step**2) for b in basis.T]) / step
        gradient, hessian, roughness = _derivatives(density, point, height, basis, step)
        if not np.isfinite(hessian).all():  # a corner of the stencil is outside the support
            gradient, hessian, roughness = np.zeros(len(point)), -np.eye(len(point)), np.inf
        curvature, axes = np.linalg.eigh(-hessian)
        widths = np.maximum(np.abs(curvature), 1e-6) ** -0.5
        root = basis @ axes * widths
        slope = widths * (axes.T @ gradient)
        if np.abs(root).max(axis=1).min() < 1e-100:  # closing in on a spike
            break
        _refuse_ridge(root, point)
        peaked = curvature[0] > 0.05 and roughness < 0.05
        if peaked and np.linalg.norm(slope) < 1e-3 * step / np.sqrt(BEND):
            return point + root @ slope, root
        before = height
        # Begin within four standard deviations: far away, a user's formula may be all rounding error.
        halvings = np.ceil(np.log2(max(np.linalg.norm(slope) / 4, 1)))
        point, height = _climb(density, point, height, root @ slope / 2**halvings)
        if not peaked:  # at a saddle or against a wall Newton's direction is of no use
            for direction in (root[:, 0], *np.diag(np.linalg.norm(basis, axis=1))):
                for sign in (1, -1):
                    point, height = _climb(density, point, height, sign * direction, halvings=6)
        basis = root if np.isfinite(roughness) else basis
        stalls = stalls + 1 if height - before < NO_GAIN else 0
        if stalls == 5:
            break
    raise NoModeError(
        f"log_density has no smooth peak near {point}: its highest point is on an edge of the support, "
        "at a corner, on a sharply curved ridge or on a flat stretch, or it rises for ever. Work with the log or "
        "logit of a bounded parameter and check that the posterior is proper, or use bc.grid or bc.metropolis.",
        point,
    )


def _stretch(density: Density, point: np.ndarray, height: float, move: np.ndarray, bend: float) -> np.ndarray:
    """Rescale `move` until the second difference along it is about `bend`."""
    scale, short, long = 1.0, 0.0, np.inf
    for _ in range(80):
        found = abs((density(point + np.outer([scale, -scale], move)) - height).sum())
        if bend / 2 < found < bend * 2:
            return scale * move
        short, long = (scale, long) if found < bend else (short, scale)
        if long < 1.5 * short:
            return short * move
        scale *= np.clip(np.sqrt(bend / max(found, 1e-300)), 1 / 16, 16)
        if not short < scale < long:
            scale = np.sqrt(short * long)
    if long == np.inf:
        raise ImproperError(move, point)
    return move


def _derivatives(
    density: Density, point: np.ndarray, height: float, basis: np.ndarray, step: float
) -> tuple[np.ndarray, np.ndarray, float]:
    """Central differences at two steps, extrapolated to zero, and how much the two disagree."""
    count = len(point)
    rows, columns = np.triu_indices(count, 1)
    moves = np.vstack([basis.T, basis.T[rows] + basis.T[columns]])
    estimates = []
    for size in (step, step / 2):
        up, down = density(point + size * np.vstack([moves, -moves])).reshape(2, -1) - height
        if not np.isfinite(up + down).all():
            return np.zeros(count), np.full((count, count), np.nan), np.inf
        second = (up + down) / size**2
        hessian = np.diag(second[:count])
        hessian[rows, columns] = hessian[columns, rows] = (second[count:] - second[rows] - second[columns]) / 2
        estimates.append(((up - down)[:count] / (2 * size), hessian))
    (gradient, hessian), (fine_gradient, fine_hessian) = estimates
    roughness = float(np.abs(hessian - fine_hessian).max())
    return (4 * fine_gradient - gradient) / 3, (4 * fine_hessian - hessian) / 3, roughness


def _climb(
    density: Density, point: np.ndarray, height: float, move: np.ndarray, halvings: int = 30
) -> tuple[np.ndarray, float]:
    """Halve the move until it gains height, then double it for as long as that gains more."""
    for _ in range(halvings):
        if (reached := density.at(point + move)) > height + NO_GAIN:
            break
        move = move / 2
    else:
        return point, height
    for _ in range(60):
        if (further := density.at(point + 2 * move)) <= reached + NO_GAIN:
            break
        move, reached = 2 * move, further
    if np.abs(point + move).max() > 1e100:
        raise ImproperError(move, point)
    return point + move, reached


def _refuse_ridge(root: np.ndarray, point: np.ndarray) -> None:
    """Parameters that are perfectly correlated, to rounding error, enter only in combination."""
    spread = np.linalg.svd(root / np.linalg.norm(root, axis=1, keepdims=True), compute_uv=False)
    if spread[-1] < 1e-10:
        raise ImproperError(root[:, 0], point)


def rounded_direction(move: np.ndarray) -> np.ndarray:
    return np.round(move / np.abs(move).max(), 3) + 0.0
