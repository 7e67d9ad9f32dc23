"""Blocks of coefficients whose spread is learned: the effects of a grouping, or the bends of a spline.

A block has ``count`` members, each with the coefficients in ``names``. Its matrix has a column for each, with all the
members' first coefficients before their second.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from bayescourse.aliases import Array
from bayescourse.data.columns import select_columns
from bayescourse.data.levels import match_levels
from bayescourse.data.validation import suggestion
from bayescourse.design.coding import Coding


@dataclass(frozen=True, eq=False)
class Varying:
    """Coefficients that vary between groups, and that may be correlated with each other."""

    names: tuple[str, ...]
    coding: Coding
    columns: tuple[int, ...]
    """Their places among a column of ones and the coding's columns."""

    def pick(self, X: Array) -> Array:
        return np.column_stack([np.ones(len(X)), X])[:, self.columns]


@dataclass(frozen=True, eq=False)
class Grouping:
    """The groups that one or more columns define, and the predictors ``Z`` whose coefficients vary between them."""

    by: tuple[str, ...]
    levels: pd.MultiIndex
    codes: Array
    sets: tuple[Varying, ...]
    Z: Array

    @classmethod
    def of(cls, columns: dict[str, pd.Series], sets: list[Varying], Z: Array) -> Self:
        codes, levels = pd.MultiIndex.from_arrays([np.asarray(each) for each in columns.values()]).factorize()
        # Groups are listed in the order of their columns' categories.
        first_rows = np.unique(codes, return_index=True)[1]
        order = np.lexsort([pd.factorize(each.iloc[first_rows], sort=True)[0] for each in columns.values()][::-1])
        return cls(tuple(columns), levels[order], order.argsort()[codes], tuple(sets), Z)

    @property
    def name(self) -> str:
        return ":".join(self.by)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(name for each in self.sets for name in each.names)

    @property
    def set_sizes(self) -> list[int]:
        return [len(each.names) for each in self.sets]

    @property
    def count(self) -> int:
        return len(self.levels)

    @cached_property
    def labels(self) -> pd.Index:
        """Each group's label. Those of several columns are joined by colons."""
        if len(self.by) == 1:
            return self.levels.get_level_values(0)
        return pd.Index([":".join(map(str, level)) for level in self.levels])

    @property
    def titles(self) -> list[str]:
        """What to call each column of the matrix."""
        return [f"{name} of {self.name} {label}" for name in self.names for label in self.labels]

    @property
    def identity(self) -> tuple[Any, ...]:
        return self.codes, self.set_sizes, *self.Z.T

    @property
    def sizes(self) -> Array:
        """Each predictor's root mean square."""
        return np.sqrt(np.mean(self.Z**2, axis=0))

    def parents_in(self, other: "Grouping") -> Array:
        """For each group, the group of ``other`` that holds its first row."""
        return other.codes[np.unique(self.codes, return_index=True)[1]]

    def is_nested_in(self, other: "Grouping") -> bool:
        return bool((self.parents_in(other)[self.codes] == other.codes).all())

    def shares_of(self, X: Array, names: Sequence[str], curved: Sequence[str]) -> Array:
        """The matrix that turns coefficients of ``X`` into the population's coefficients of ``Z``.

        A column counts if ``Z`` and a constant make it up, as ``age`` makes ``center(age)``. But if a
        varying predictor is among the ``curved``, part of its curve would be left behind, so only equal names count.
        """
        same_name = np.equal.outer(self.names, names)
        if any(name in each.coding.dtypes for each in self.sets for name in curved):
            return same_name
        unit = self.Z / self.sizes
        ones = np.ones((len(X), 1))
        basis = unit if np.allclose(unit @ np.linalg.lstsq(unit, ones)[0], 1) else np.hstack([unit, ones])
        weights = np.linalg.lstsq(basis, X)[0]
        is_made = np.linalg.norm(X - basis @ weights, axis=0) <= 1e-9 * np.linalg.norm(X, axis=0)
        return np.where(same_name.any(axis=0), same_name, is_made * weights[: len(self.names)] / self.sizes[:, None])

    def centred(self, centring: Array) -> Self:
        return replace(self, Z=self.Z @ centring)

    def predictors(self, new: pd.DataFrame) -> Array:
        """``Z`` for new rows."""
        return np.hstack([each.pick(each.coding.apply(new)) for each in self.sets])

    def matrix(self) -> sparse.csr_array:
        (n, q), places = self.Z.shape, self.codes[:, None] + self.count * np.arange(self.Z.shape[1])
        return sparse.csr_array((self.Z.ravel(), places.ravel(), q * np.arange(n + 1)), shape=(n, q * self.count))

    def for_rows(self, new: pd.DataFrame, new_groups: bool) -> tuple[Self, Array]:
        """The grouping of new rows, and each of its groups' place among the fitted ones, or else -1."""
        absent = [name for name in self.by if name not in new.columns]
        if absent and not new_groups:
            raise ValueError(
                f"new has no column {absent[0]!r}. Add it, pass new_groups=True for a group not yet seen, or use "
                ".population_mean(new) for the average over groups."
            )
        for name in (name for name in self.by if name not in absent and new[name].isna().any()):
            raise ValueError(f"Column {name!r} has missing values. For a new group, give a label and new_groups=True.")
        frame = select_columns(new.assign(**dict.fromkeys(absent, "?")), self.by, missing="raise", may_be_text=self.by)
        found = self.of({name: frame[name] for name in self.by}, list(self.sets), self.predictors(new))
        codes = [match_levels(found.levels.get_level_values(k), known) for k, known in enumerate(self.levels.levels)]
        places = pd.MultiIndex.from_arrays(self.levels.codes).get_indexer(pd.MultiIndex.from_arrays(codes))
        if (places < 0).any() and not new_groups:
            unseen = found.labels[places < 0][0]
            raise ValueError(
                f"Column {self.name!r} has {str(unseen)!r}, which the fit never saw. "
                f"{suggestion(unseen, self.labels)} If it is a new group, pass new_groups=True."
            )
        return found, np.full_like(places, -1) if absent else places


@dataclass(frozen=True, eq=False)
class Spline:
    """The bends of a natural cubic spline in one predictor, whose straight line is an ordinary coefficient.

    Independent coefficients of equal sd make a curve's prior depend on its integrated squared second derivative.
    That sd is the root mean square distance, over the fitted rows, that the prior expects between curve and line.
    """

    name: str
    column: int
    """The predictor's place in ``X``."""
    knots: Array
    heights: Array
    """Each bend's value at the knots, shaped (knot, bend)."""
    x: Array
    set_sizes = sizes = (1,)

    @classmethod
    def of(cls, name: str, column: int, x: Array, most_knots: int) -> Self:
        distinct = np.unique(x)
        if len(distinct) < 4:
            raise ValueError(f"{name} needs 4 or more different values, found {len(distinct)}. Use C() or a line.")
        knots = np.quantile(distinct, np.linspace(0, 1, min(most_knots, len(distinct))))
        # A root of the penalty is the second differences at the knots, whitened (Green and Silverman, 1994).
        gaps = np.diff(knots) / np.ptp(knots)
        differences = np.diff(np.diff(np.eye(len(knots)), axis=0) / gaps[:, None], axis=0)
        overlap = np.diag(gaps[:-1] + gaps[1:]) / 3 + (np.diag(gaps[1:-1], 1) + np.diag(gaps[1:-1], -1)) / 6
        spline = cls(name, column, knots, np.linalg.pinv(differences) @ np.linalg.cholesky(overlap), x)
        line, at_knots = (np.column_stack([np.ones(len(each)), (each - x.mean()) / x.std()]) for each in (x, knots))
        spline = replace(spline, heights=spline.heights - at_knots @ (line.T @ spline.basis() / len(x)))
        return replace(spline, heights=spline.heights * np.sqrt(len(x)) / np.linalg.norm(spline.basis()))

    @property
    def names(self) -> tuple[str, ...]:
        return (self.name,)

    @property
    def count(self) -> int:
        return self.heights.shape[1]

    @property
    def titles(self) -> list[str]:
        return [f"bend {j + 1} of {self.name}" for j in range(self.count)]

    @property
    def identity(self) -> tuple[Any, ...]:
        return self.column, self.knots

    def centred(self, centring: Array) -> Self:
        return self

    def basis(self) -> Array:
        """Each bend's value at each row. Beyond the outer knots the curve goes on straight."""
        from scipy.interpolate import CubicSpline

        curve = CubicSpline(self.knots, self.heights, bc_type="natural")
        inside = self.x.clip(self.knots[0], self.knots[-1])
        return curve(inside) + (self.x - inside)[:, None] * curve(inside, 1)

    def matrix(self) -> sparse.csr_array:
        return sparse.csr_array(self.basis())


Block = Grouping | Spline
