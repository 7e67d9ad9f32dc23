"""What a regression with group effects says of each group, and of the population of groups."""

from collections.abc import Iterator
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from bayescourse.aliases import Array
from bayescourse.data.columns import as_frame
from bayescourse.data.validation import one_of, quoted, require_memory
from bayescourse.design.blocks import Grouping
from bayescourse.results.averaging import over_normal
from bayescourse.results.blocks import blocks, fill, pooled
from bayescourse.results.group_draws import GroupDraws
from bayescourse.results.noted_table import with_notes
from bayescourse.results.posterior import interval
from bayescourse.results.regression import RegressionPosterior


class GroupedPosterior(RegressionPosterior):
    """A regression whose coefficients may vary between groups. Lesson: ``multilevel``."""

    def _shares(self, grouping: Grouping) -> Array:
        """What turns the coefficients that the table shows into the population's values of those that vary."""
        names = self.design.coefficient_names
        shown = self.family.shown(names, self.coefficients)
        shares = grouping.shares_of(self.design.with_intercept(self.design.X), names, self.design.coding.shared)
        return 1.0 * shares * [name in shown for name in names]

    def _own_coefficients(self, each: GroupDraws, shares: Array) -> Iterator[Array]:
        """A few groups at a time, shaped (chain, draw, effect, group)."""
        population = self.coefficients @ shares.T
        for at in blocks(each.grouping.count, population.size, "Drawing groups"):
            deviations = each.of_groups(np.arange(each.grouping.count)[at])
            yield population[..., None] + deviations.reshape(*population.shape, -1)

    def _own_coefficient(self, each: GroupDraws, k: int) -> Array:
        """A group's coefficients are drawn together, so the others are kept for when they are asked for."""
        if (name := each.grouping.name) not in self._drawn:
            count, way_out = each.grouping.count, "Use .group_coefficients(), or fit with fewer draws."
            require_memory(2 * each.root[..., 0].size * count, f"Draws for {count:,} groups", way_out)
            self._drawn[name] = np.concatenate(list(self._own_coefficients(each, self._shares(each.grouping))), axis=-1)
        return self._drawn[name][:, :, k]

    @cached_property
    def _drawn(self) -> dict[str, Array]:
        return {}

    def _grouping(self, name: str | None = None) -> GroupDraws:
        by_name = {each.grouping.name: each for each in self.group_draws}
        if not by_name or (name is None and len(by_name) > 1):
            found = f"the groupings {list(by_name)}" if by_name else "no group effects"
            raise _NoSingleGroupingError(f"This fit has {found}. With several, name one as group=.")
        return by_name[one_of(name, by_name, "group")] if name else self.group_draws[0]

    @property
    def group(self) -> str:
        """The name of the only grouping."""
        return self._grouping().grouping.name

    @property
    def varying(self) -> list[str]:
        """The coefficients that vary between them."""
        return list(self._grouping().grouping.names)

    def group_labels(self, group: str | None = None) -> pd.Index:
        """The labels of the groups, in the order of ``"group_<term>"``. With several groupings, ``group`` names one."""
        return self._grouping(group).grouping.labels

    def group_coefficients(self, probability: float = 0.95, *, group: str | None = None) -> pd.DataFrame:
        """One row for each group: the posterior mean of each of its coefficients, and the credible interval.

        With several groupings, ``group`` names one.
        """
        each = self._grouping(group)
        grouping, shares = each.grouping, self._shares(each.grouping)
        parts = [[own.mean(axis=(0, 1)), *interval(own, probability)] for own in self._own_coefficients(each, shares)]
        columns = [name + part for name in grouping.names for part in ("", "_low", "_high")]
        table = np.concatenate(parts, axis=-1).T.reshape(grouping.count, -1)
        bare = np.compress(~shares.any(axis=1), grouping.names).tolist()
        notes = [f"The population has no coefficient {quoted(bare)}, so each group's is its deviation."] if bare else []
        return with_notes(pd.DataFrame(table, grouping.labels.rename(grouping.name), columns), notes)

    def population_mean(self, new: Any = None) -> Array:
        """Draws of the mean response over all groups, shaped (chain, draw, row). No group column is needed.

        Unless the link is the identity, this differs from the mean in a typical group.
        """
        linear, frame = self._linear_predictor(new, with_groups=False), None if new is None else as_frame(new, "new")
        if not self.group_draws or self.family.has_identity_link:
            return self._through(self.family.mean, linear, new)
        sd, known = np.sqrt(sum(each.variance(frame) for each in self.group_draws)), self.design.known(frame)

        def average(at: slice) -> Array:
            mean = partial(self.family.mean, given=self._given(known, at))
            return over_normal(mean, pooled(linear)[at], sd[at], self.family.has_log_link)

        return fill(linear, average, "Averaging over groups")


class _NoSingleGroupingError(AttributeError, ValueError):
    """An attribute of one grouping was asked of a fit that has none, or several."""
