"""The test for separation: whether the likelihood rises for ever in some direction, and so has no maximum."""

import numpy as np
from scipy import optimize

from bayescourse.aliases import Array
from bayescourse.models.glm.model import Model
from bayescourse.models.glm.standardise import standardise
from bayescourse.models.glm.start import Peak

SMALLEST_MARGIN = 1e-6  # ten times the linear programme's tolerance


def is_separated(model: Model, peak: Peak) -> bool:
    """Look for a change of the formula's coefficients that improves some row's fit and worsens none."""
    y = model.design.y
    gains = model.family.pull(y, model.known)
    if not gains.any() or _is_near_maximum(model, peak, gains):
        return False
    rows = model.X @ np.linalg.pinv(standardise(model.design, np.ones(len(y))), rcond=0)
    rows /= np.abs(rows).max(axis=1, keepdims=True).clip(1)
    free, held = (gains[:, None] * rows)[gains != 0], rows[(gains == 0) & (model.known.get("trials", 1) > 0)]
    found = optimize.linprog(-free.sum(axis=0), -free, np.zeros(len(free)), held, np.zeros(len(held)), bounds=(-1, 1))
    return bool(found.success and (free @ found.x).max() > SMALLEST_MARGIN)


def _is_near_maximum(model: Model, peak: Peak, gains: Array) -> bool:
    """A quick way to rule separation out.

    After a Newton step on the likelihood alone, the rows' slopes are orthogonal to every column. If none of them
    has changed its sign, no direction can suit them all.
    """
    at, basis = (
        (model.design.y, model.linear(peak.coefficients[None]), model.setting(peak.values[None]).given),
        model.X @ peak.stand_in.turn,
    )
    with np.errstate(all="ignore"):
        slopes, weights = model.family.slope(*at)[0], model.family.curvature(*at)[0]
    step, _, rank, _ = np.linalg.lstsq(basis.T * weights @ basis, slopes @ basis, rcond=1e-12)
    return bool(
        rank == len(step) and np.all((np.abs(weights * (basis @ step)) <= 0.9 * np.abs(slopes) + 1e-150)[gains != 0])
    )
