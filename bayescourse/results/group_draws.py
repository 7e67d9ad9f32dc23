"""Draws of a grouping's effects, and what they add to the linear predictor."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayescourse.aliases import Array
from bayescourse.design.blocks import Grouping
from bayescourse.results.blocks import blocks


@dataclass(frozen=True, eq=False)
class GroupDraws:
    """The groups' deviations from the population's coefficients, in the data's units."""

    grouping: Grouping
    root: Array
    """A root of their covariance, shaped (draw, effect, effect)."""
    of_groups: Callable[[Array], Array]
    """Gives those of the groups at these places, shaped (draw, effect, group)."""
    seed: int

    def of_new_group(self, label: str) -> Array:
        """A draw from the population, which is the same whenever this label is asked for."""
        noise = np.random.default_rng([self.seed, *label.encode()]).standard_normal(self.root.shape[:2])
        return np.einsum("nab,nb->na", self.root, noise)

    def add_to(self, linear: Array, new: pd.DataFrame | None, new_groups: bool) -> None:
        """Add each row's group's part to a linear predictor shaped (row, draw)."""
        grouping, places = self.grouping, np.arange(self.grouping.count)
        if new is not None:
            grouping, places = grouping.for_rows(new, new_groups)
        elif new_groups:
            places = np.full_like(places, -1)
        rows = pd.Series(grouping.codes).groupby(grouping.codes).indices
        for at in blocks(grouping.count, self.root[..., 0].size, "Adding group effects"):
            known = iter(np.moveaxis(self.of_groups(places[at][places[at] >= 0]), -1, 0))
            for code in range(grouping.count)[at]:
                deviations = next(known) if places[code] >= 0 else self.of_new_group(str(grouping.labels[code]))
                linear[rows[code]] += grouping.Z[rows[code]] @ deviations.T

    def variance(self, new: pd.DataFrame | None) -> Array:
        """How much each row's linear predictor varies between groups, shaped (draw, row)."""
        Z = self.grouping.Z if new is None else self.grouping.predictors(new)
        return np.sum([(column @ Z.T) ** 2 for column in np.moveaxis(self.root, -1, 0)], axis=0)
