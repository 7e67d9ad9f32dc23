"""Finding a mode, or the reason why there is none."""

import numpy as np

from bayescourse.integrate.density import Density
from bayescourse.integrate.newton import ImproperError, NoModeError, climb_to_peak, rounded_direction
from bayescourse.integrate.spike import find_spike
from bayescourse.integrate.widths import axis_widths, first_strides
from bayescourse.warning import PriorWarning, warn

DEEP = 15.0  # a fall in log density that leaves the peak behind
DOUBLINGS = 40
NON_CENTRED = (
    "If a scale tau governs other parameters, use the non-centred form: work with z, where theta = mu + tau * z, "
    "or integrate theta out."
)


class EndlessSpikeError(ImproperError):
    """The density rises along `move` at least as fast as it narrows."""

    def __str__(self) -> str:
        return (
            f"log_density rises without limit along the direction {rounded_direction(self.move)}, and the mass "
            "there has no limit either, so the posterior is improper. A flat prior on the log of a scale, or on the "
            "logit of a rate, often does this. Use a proper prior."
        )


def find_mode(density: Density, start: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a local maximum and a matrix `root`; `root @ root.T` is the inverse negative Hessian."""
    density, point = density.without_poles(), start
    for _ in range(10):
        try:
            point, root = climb_to_peak(density, point)
        except (NoModeError, ImproperError) as error:
            raise _explain(density, start, error) from None
        higher = _search_tails(density, point, np.hstack([root, np.diag(np.linalg.norm(root, axis=1))]))
        if higher is None:
            return point, root
        point = higher
    raise ImproperError(point - start, point)


def _explain(density: Density, start: np.ndarray, error: NoModeError | ImproperError) -> ValueError:
    """Why a climb failed. The neck of a funnel looks like an endless ridge, so spikes are judged first."""
    assert error.best is not None
    spike = find_spike(density, start, error.best)
    if spike is None:
        if isinstance(error, NoModeError):
            _search_tails(density, error.best, np.diag(first_strides(density, error.best)))
        return error
    if spike.holds_endless_mass():
        return EndlessSpikeError((spike.tip - start) * (np.arange(len(start)) == spike.axis), spike.tip)
    _search_tails(density, start, np.diag(axis_widths(density, start)), doublings=200)  # start may be in the spike
    return NoModeError(
        f"log_density has no mode, and no smooth peak: it is unbounded near {spike.tip}, at a spike or in the neck "
        f"of a funnel. Work with the log or logit of a bounded parameter, or use bc.metropolis. {NON_CENTRED}",
        spike.tip,
    )


def _search_tails(
    density: Density, point: np.ndarray, directions: np.ndarray, doublings: int = DOUBLINGS
) -> np.ndarray | None:
    """Walk outwards in doubling strides. Return a higher point if one turns up; refuse a level tail."""
    height = density.at(point)
    for direction in (*directions.T, *-directions.T):
        falls = [0.0]
        for distance in 2.0 ** np.arange(1, doublings):
            try:
                fall = height - density.raw((point + distance * direction)[None])[0]
            except (ArithmeticError, ValueError):  # the function was not written to go this far
                fall = np.nan
            if np.isnan(fall):
                break
            if fall < -1e-3 and max(falls) < DEEP:
                return point + distance * direction
            # A rise after a deep fall is as likely to be rounding error as a second mode.
            if fall > 1000 or (max(falls) > DEEP and fall < max(falls) - 1):
                falls = []
                break
            falls.append(fall)
        # A finite integral needs the density to more than halve when the distance doubles. A walk that
        # was cut short may have met the end of the support, and then only a level stretch counts.
        least_fall = 1e-3 + (np.log(2) if len(falls) == doublings else 0)
        far_enough = len(falls) > 5 or (len(falls) > 2 and max(falls) < 1e-3)
        if far_enough and falls[-1] - falls[-2] < least_fall:
            if _narrows(density, point, direction, distance=2.0 ** (len(falls) - 1)):
                continue
            if falls[:DOUBLINGS][-1] < 3 * DEEP:
                raise ImproperError(direction, point)
            warn(
                f"log_density levels off {falls[-1]:.0f} below its peak along {rounded_direction(direction)}, "
                "so the posterior is improper and the result describes only the peak. Use a proper prior.",
                PriorWarning,
            )
            break
    return None


def _narrows(density: Density, point: np.ndarray, direction: np.ndarray, distance: float) -> bool:
    """Is this level tail the neck of a funnel, whose width shrinks much faster than its length grows?"""
    ratios = axis_widths(density, point + distance * direction) / axis_widths(density, point)
    return bool(ratios.min() < 0.1 * distance**-1.5)
