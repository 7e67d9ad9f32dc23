"""What a regression asks of its response's distribution."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from bayescourse.aliases import Array
from bayescourse.priors.scale import ScalePrior

Given: TypeAlias = Mapping[str, Any]
"""A family's further parameters, each shaped (draw, 1), and what is known of each row, such as its trials."""


class Family:
    """The distribution of ``y``, given a linear predictor ``linear`` that is shaped (draw, row).

    Further parameters are made from positive numbers called scales, so that one kind of prior serves them all.
    """

    title: str
    ratio: str | None = None
    """What exp(coefficient) is, unless the link is the identity."""
    discrete = False
    size: str | None = None
    """``"trials"`` or ``"exposure"``, if each row has one."""
    has_identity_link = has_log_link = False
    has_odds = False
    """Whether the mean of one trial is a probability."""
    is_normal = False
    """Whether ``link(y)`` is exactly normal, so that every coefficient can be integrated out."""

    def log_density(self, y: Array, linear: Array, given: Given) -> Array:
        return self.kernel(y, linear, given) + self.constant(y, given)

    def kernel(self, y: Array, linear: Array, given: Given) -> Array:
        """The part of the log density that depends on ``linear``."""
        raise NotImplementedError

    def total(self, y: Array, linear: Array, given: Given) -> Array:
        """The kernel, summed over the rows."""
        return self.kernel(y, linear, given).sum(axis=1)

    def constant(self, y: Array, given: Given) -> Array:
        """The rest of the log density."""
        return np.zeros_like(y)

    def slope(self, y: Array, linear: Array, given: Given) -> Array:
        """The derivative of the log density in ``linear``."""
        raise NotImplementedError

    def curvature(self, y: Array, linear: Array, given: Given) -> Array:
        """Minus the second derivative, or nearly 0 where that is negative. It only guides a sampler."""
        unit = self.precision(given) ** -0.5
        below, above = (self.slope(y, linear + step * unit, given) for step in (-1e-4, 1e-4))
        return np.maximum((below - above) / 2e-4, 1e-8 * np.abs(below) + 1e-200) / unit

    def precision(self, given: Given) -> Any:
        """The factor by which the further parameters sharpen the curvature."""
        return 1.0

    def mean(self, linear: Array, given: Given) -> Array:
        raise NotImplementedError

    def simulate(self, linear: Array, given: Given, rng: np.random.Generator) -> Array:
        raise NotImplementedError

    def link(self, y: Array, given: Given) -> Array:
        """A linear predictor that roughly fits each ``y``."""
        raise NotImplementedError

    def pull(self, y: Array, given: Given) -> Array:
        """1 for a row that any higher ``linear`` fits better, -1 for one that any lower does, and otherwise 0."""
        return np.zeros_like(y)

    def check(self, y: Array, given: Given, name: str) -> None:
        """Refuse a response that this family cannot give."""

    def unit(self, y: Array) -> float:
        """A sizeable change in ``linear``, which scales the default priors."""
        return 1.0

    def scale_priors(self, y: Array) -> dict[str, ScalePrior]:
        """What each scale is called, and its default prior."""
        return {}

    def stated_scales(self, y: Array) -> list[str]:
        """The scales that a user's prior is for."""
        return list(self.scale_priors(y))[:1]

    def first_scales(self, y: Array) -> list[float]:
        """Where a search for the scales can start."""
        return [prior.typical for prior in self.scale_priors(y).values()]

    def parameters(self, scales: Array) -> dict[str, Array]:
        """The further parameters, from scales shaped (draw, scale)."""
        return {}

    def shown(self, names: Sequence[str], coefficients: Array) -> dict[str, Array]:
        """The coefficients that a table shows."""
        return dict(zip(names, np.moveaxis(coefficients, -1, 0), strict=True))

    def reported(self, coefficients: Array, parameters: Given) -> dict[str, Array]:
        """The further parameters as a table shows them, each shaped (draw,)."""
        return {name: values[:, 0] for name, values in parameters.items()}

    def lacking_moment(self, y: Array, priors: Sequence[ScalePrior], order: int) -> list[str]:
        """The further parameters whose posterior, under these priors for the scales, has no moment of this order."""
        return []
