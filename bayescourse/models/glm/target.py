"""The posterior in the sampler's coordinates: the scales, and the nearly standard normal z of the stand-in."""

from typing import Any, NamedTuple

import numpy as np

from bayescourse.aliases import Array
from bayescourse.models.glm.conditional import Conditional, condition, pull_back, to_coefficients
from bayescourse.models.glm.model import Setting
from bayescourse.models.glm.stand_in import StandIn


class Position(NamedTuple):
    """Where the chains are. ``points`` are the coordinates that a step is about to change."""

    points: Array
    log_density: Array
    log_jacobian: Any
    values: Array
    setting: Setting
    conditional: Conditional
    coefficients: Any = None


def at_scales(stand_in: StandIn, values: Array, z: Array, log_jacobian: Any = 0.0) -> Position:
    """The position with these scales. For a normal response, z is integrated out and goes unused."""
    model, setting = stand_in.model, stand_in.model.setting(values)
    given = condition(stand_in, values, setting, in_full=not model.is_normal)
    if model.is_normal:
        of_rows = model.log_exact_fit - len(model.X) * np.log(setting.given["sigma"][:, 0])
        height = setting.log_scales + given.log_integral + of_rows + model.size / 2 * np.log(2 * np.pi)
        return Position(values, height + log_jacobian, None, values, setting, given)
    position = Position(values, z, log_jacobian + given.log_volume, values, setting, given)
    return at_z(stand_in, position, z)._replace(points=values)


def at_z(stand_in: StandIn, position: Position, z: Array) -> Position:
    """The position with the same scales and another z."""
    coefficients = to_coefficients(stand_in, position.conditional, z)
    log_density = stand_in.model.log_density(coefficients, position.setting) + position.log_jacobian
    return position._replace(points=z, log_density=log_density, coefficients=coefficients)


def gradient_in_z(stand_in: StandIn, position: Position, z: Array) -> Array:
    coefficients = to_coefficients(stand_in, position.conditional, z)
    return pull_back(stand_in, position.conditional, stand_in.model.gradient(coefficients, position.setting))
