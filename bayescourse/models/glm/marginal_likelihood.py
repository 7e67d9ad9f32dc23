"""The marginal likelihood of the engine's models, by bridge sampling in the sampler's own coordinates."""

import numpy as np

from bayescourse.aliases import Array
from bayescourse.models.glm.conditional import to_z
from bayescourse.models.glm.stand_in import StandIn
from bayescourse.models.glm.target import at_scales
from bayescourse.models.glm.warp import Warp
from bayescourse.results.blocks import blocks, pooled
from bayescourse.samplers.evidence import MarginalLikelihood, bridge_sampling

MOST_PARAMETERS = 600


def estimate_evidence(stand_in: StandIn, values: Array, coefficients: Array, seed: int) -> MarginalLikelihood:
    model, size, flat = stand_in.model, values.shape[-1], pooled(values)
    if not model.is_normal and model.size + size > MOST_PARAMETERS:
        raise ValueError(
            f"Bridge sampling is unreliable past {MOST_PARAMETERS} parameters, and this model has "
            f"{model.size + size:,}. Compare models by cross-validation."
        )
    warp = Warp.least_skewed(flat[:, : len(model.scales.priors)])

    def log_density(points: Array) -> Array:
        heights = []
        for at in blocks(len(points), stand_in.floats_per_chain):
            values, log_jacobian = warp.to_values(points[at, :size] if size else np.zeros((1, 0)))
            heights.append(at_scales(stand_in, values, points[at, size:], log_jacobian).log_density)
        return np.concatenate(heights)

    def z_of(at: slice) -> Array:
        scales = flat[at] if size else np.zeros((1, 0))
        return to_z(stand_in, scales, model.setting(scales), pooled(coefficients)[at])

    points = warp.to_points(flat)
    if not model.is_normal:
        points = np.hstack([points, np.vstack([z_of(at) for at in blocks(len(flat), stand_in.floats_per_chain)])])
    return bridge_sampling(log_density, points.reshape(*values.shape[:2], -1), batch=True, rng=seed)
