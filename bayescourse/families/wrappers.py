"""Families that change another: censoring, and extra zeros."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bayescourse.aliases import Array
from bayescourse.families.continuous import Continuous
from bayescourse.families.family import Family, Given
from bayescourse.priors.scale import ScalePrior, Uniform


class Wrapper(Family):
    """A family that is like ``base`` in whatever it does not change."""

    def __init__(self, base: Family, kind: str) -> None:
        self.base, self.title, self.discrete, self.size = base, f"{base.title}, {kind}", base.discrete, base.size
        self.ratio, self.has_log_link = base.ratio, base.has_log_link

    def precision(self, given: Given) -> Any:
        return self.base.precision(given)

    def mean(self, linear: Array, given: Given) -> Array:
        return self.base.mean(linear, given)

    def simulate(self, linear: Array, given: Given, rng: np.random.Generator) -> Array:
        return self.base.simulate(linear, given, rng)

    def link(self, y: Array, given: Given) -> Array:
        return self.base.link(y, given)

    def pull(self, y: Array, given: Given) -> Array:
        return self.base.pull(y, given)

    def check(self, y: Array, given: Given, name: str) -> None:
        self.base.check(y, given, name)

    def unit(self, y: Array) -> float:
        return self.base.unit(y)

    def scale_priors(self, y: Array) -> dict[str, ScalePrior]:
        return self.base.scale_priors(y)

    def stated_scales(self, y: Array) -> list[str]:
        return self.base.stated_scales(y)

    def parameters(self, scales: Array) -> dict[str, Array]:
        return self.base.parameters(scales)

    def lacking_moment(self, y: Array, priors: Sequence[ScalePrior], order: int) -> list[str]:
        return self.base.lacking_moment(y, priors, order)


class Censored(Wrapper):
    """Where ``given["censored"]`` is true, the response is known only to be above ``y``."""

    base: Continuous

    def __init__(self, base: Continuous) -> None:
        super().__init__(base, "right-censored")
        self.has_identity_link = base.has_identity_link

    def kernel(self, y: Array, linear: Array, given: Given) -> Array:
        seen, unseen = self.base.log_density(y, linear, given), self.base.log_survival(y, linear, given)
        return np.where(given["censored"], unseen, seen)

    def slope(self, y: Array, linear: Array, given: Given) -> Array:
        # Raising linear moves mass across y at the rate of the hazard.
        log_hazard = self.base.log_density(y, linear, given) - self.base.log_survival(y, linear, given)
        return np.where(
            given["censored"], np.exp(log_hazard + self.base.log_stretch(y)), self.base.slope(y, linear, given)
        )

    def pull(self, y: Array, given: Given) -> Array:
        return 1.0 * given["censored"]

    def first_scales(self, y: Array) -> list[float]:
        return self.base.first_scales(y)

    def check(self, y: Array, given: Given, name: str) -> None:
        if given["censored"].all():
            raise ValueError(f"{name} is censored in every row. The column must be true where there is no event yet.")
        self.base.check(y, given, name)
        if (events := y[~given["censored"]]).min() == y.max():
            raise ValueError(
                f"{name} is {events[0]:g} in every row that is not censored, and no row is later, so its spread cannot "
                "be estimated. The censored column must be true where there is no event yet."
            )


class ZeroInflated(Wrapper):
    """A count is 0 with probability ``zero_probability``, and otherwise comes from ``base``."""

    def __init__(self, base: Family) -> None:
        super().__init__(base, "zero-inflated")

    def _chance_from_base(self, y: Array, linear: Array, given: Given) -> tuple[Array, Array]:
        """The kernel of the base's share, and the probability of a zero from either source, valid where y is 0."""
        from_base = self.base.kernel(y, linear, given) + np.log1p(-given["zero_probability"])
        return from_base, np.exp(np.minimum(from_base, 0)) + given["zero_probability"]

    def kernel(self, y: Array, linear: Array, given: Given) -> Array:
        from_base, zero = self._chance_from_base(y, linear, given)
        return np.where(y == 0, np.log(zero), from_base)

    def constant(self, y: Array, given: Given) -> Array:
        return self.base.constant(y, given)  # which is 0 for a count of 0

    def slope(self, y: Array, linear: Array, given: Given) -> Array:
        zero = self._chance_from_base(y, linear, given)[1]
        return self.base.slope(y, linear, given) * np.where(y == 0, 1 - given["zero_probability"] / zero, 1)

    def mean(self, linear: Array, given: Given) -> Array:
        return (1 - given["zero_probability"]) * self.base.mean(linear, given)

    def simulate(self, linear: Array, given: Given, rng: np.random.Generator) -> Array:
        return np.where(rng.random(linear.shape) < given["zero_probability"], 0, super().simulate(linear, given, rng))

    def scale_priors(self, y: Array) -> dict[str, ScalePrior]:
        return self.base.scale_priors(y) | {"zero_probability": Uniform(0, 1)}

    def first_scales(self, y: Array) -> list[float]:
        return [*self.base.first_scales(y), (np.sum(y == 0) + 1) / (len(y) + 2) / 2]

    def parameters(self, scales: Array) -> dict[str, Array]:
        return self.base.parameters(scales[:, :-1]) | {"zero_probability": scales[:, -1:]}
