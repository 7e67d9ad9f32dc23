"""The posterior in the sampler's coordinates: the scales, and the nearly standard normal z of the stand-in."""

from typing import Any, NamedTuple

from bayescourse.aliases import Array
from bayescourse.models.glm.model import Setting
from bayescourse.models.glm.stand_in import Dense, StandIn


class Position(NamedTuple):
    """Where the chains are. ``points`` are the coordinates that a step is about to change."""

    points: Array
    log_density: Array
    log_jacobian: Any
    values: Array
    setting: Setting
    dense: Dense
    largest: Any = None
    coefficients: Any = None


def at_scales(stand_in: StandIn, values: Array, z: Array, log_jacobian: Any = 0.0) -> Position:
    """The position with these scales. For a normal response, z is integrated out and goes unused."""
    model, setting = stand_in.model, stand_in.model.setting(values)
    dense = stand_in.dense(values, setting)
    if model.is_normal:
        return Position(values, stand_in.log_marginal(setting, dense) + log_jacobian, None, values, setting, dense)
    largest = stand_in.largest(values, setting)
    position = Position(
        values, z, log_jacobian + dense.log_volume + largest.log_volume, values, setting, dense, largest
    )
    return at_z(stand_in, position, z)._replace(points=values)


def at_z(stand_in: StandIn, position: Position, z: Array) -> Position:
    """The position with the same scales and another z."""
    coefficients = stand_in.coefficients(z, position.dense, position.largest)
    log_density = stand_in.model.log_density(coefficients, position.setting) + position.log_jacobian
    return position._replace(points=z, log_density=log_density, coefficients=coefficients)


def gradient_in_z(stand_in: StandIn, position: Position, z: Array) -> Array:
    coefficients = stand_in.coefficients(z, position.dense, position.largest)
    return stand_in.pull_back(stand_in.model.gradient(coefficients, position.setting), position.dense, position.largest)
