"""The fitted rows, with some predictors set to chosen values in all of them."""

from collections.abc import Iterator, Mapping, Sequence, Set
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from bayescourse.data.levels import TRUTH_VALUES, codes_of_known_levels
from bayescourse.data.validation import as_vector, quoted, suggestion
from bayescourse.design.matrix import Design

FEW_VALUES = 6
MOST_SCENARIOS = 500
Names = str | Sequence[str] | None


def listed(names: Names) -> list[str]:
    return [] if names is None else [names] if isinstance(names, str) else list(names)


class Scenarios:
    """Every combination of the values of the ``varied`` predictors. ``at`` gives such values, or holds others fixed."""

    def __init__(self, design: Design, varied: list[str], at: Mapping[str, Any] | None) -> None:
        if not isinstance(at, Mapping | None):
            raise ValueError(f"at must be a dictionary such as {{'age': 40}}, found {at!r}.")
        self.design, self.table, self._at = design, design.table(), dict[str, Any]()
        for name, given in (at or {}).items():
            self._at[name] = sorted(given) if isinstance(given, Set) else given
            if pd.api.types.is_list_like(given) and not len(given):
                raise ValueError(f"at[{name!r}] is empty. Give one or more values.")
        self._codings = [design.coding, *(each.coding for grouping in design.groupings for each in grouping.sets)]
        known = list(dict.fromkeys(name for coding in self._codings for name in coding.dtypes))
        for name in (name for name in (*varied, *self._at) if name not in known):
            way_out = suggestion(name, known) if known else "The model has none."
            raise ValueError(f"{name!r} is not among the predictors. Name a column, without any transform. {way_out}")
        if len(set(varied)) < len(varied):
            raise ValueError(f"A predictor is named twice among {quoted(varied)}.")
        self.values = {name: self._values_of(name) for name in varied}
        self.held = {name: self._values_of(name) for name in self._at if name not in varied}
        for name in (name for name, values in self.held.items() if len(values) > 1):
            raise ValueError(f"at gives several values of {name!r}. Give one to hold it fixed, or add it to by=.")
        if (count := np.prod([len(each) for each in self.values.values()], dtype=float)) > MOST_SCENARIOS:
            raise ValueError(
                f"That is {count:,.0f} combinations, and at most {MOST_SCENARIOS} are given. Choose with at=."
            )

    def _factors_of(self, name: str) -> list[Any]:
        return [each for coding in self._codings for each in coding.factors.values() if name in each.factor.columns]

    def is_number(self, name: str) -> bool:
        """Whether the model takes this predictor as a quantity, which can have a slope."""
        column, factors = self.table[name], self._factors_of(name)
        has_levels = any(each.levels is not None and set(each.levels) == set(column) for each in factors)
        is_quantity = any(each.levels is None and not each.is_truth for each in factors)
        return is_quantity and column.dtype.kind == "f" and not has_levels

    def _values_of(self, name: str) -> list[Any]:
        """Those given; every level; every value of a number with few; or else its mean, and one sd to each side."""
        column = self.table[name]
        if name in self._at and column.dtype == "category":
            given = pd.Series(self._at[name] if pd.api.types.is_list_like(self._at[name]) else [self._at[name]])
            return list(column.cat.categories[codes_of_known_levels(given, column.cat.categories, f"at[{name!r}]")])
        if name in self._at:
            given = [TRUTH_VALUES.get(str(each).lower(), each) for each in np.atleast_1d(self._at[name])]
            return list(as_vector(given, f"at[{name!r}]"))
        distinct = list(column.drop_duplicates().sort_values())
        for fitted in self._factors_of(name):
            if fitted.levels is not None and set(fitted.levels) == set(distinct):
                return list(fitted.levels)  # in the model's order
        if column.dtype == "category" or len(distinct) <= FEW_VALUES:
            return distinct
        weights = self.design.weights
        mean, sd = np.average(column, weights=weights), np.sqrt(np.cov(column, aweights=weights))
        return list(np.clip(mean + sd * np.array([-1, 0, 1]), distinct[0], distinct[-1]))

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return (dict(zip(self.values, each, strict=True)) for each in product(*self.values.values()))

    def rows(self, setting: Mapping[str, Any]) -> pd.DataFrame:
        chosen = {name: values[0] for name, values in self.held.items()} | dict(setting)
        return self.table.assign(**{name: self._filled(name, value) for name, value in chosen.items()})

    def _filled(self, name: str, value: Any) -> Any:
        dtype = self.table[name].dtype
        if dtype != "category":
            return value
        return pd.Categorical.from_codes(np.full(len(self.table), dtype.categories.get_loc(value)), dtype=dtype)

    def show(self, name: str, value: Any) -> str:
        if any(each.is_truth and each.factor.code is None for each in self._factors_of(name)):
            return str(bool(value))
        if not isinstance(value, float):
            return str(value)
        # Four digits, and more to tell values apart that lie far from zero, such as years.
        distance = abs(value) / (np.ptp(self.table[name].astype(float)) or 1)
        digits = max(3 + len(f"{distance:.0f}"), len(f"{abs(value):.0f}"))
        return f"{value:.{digits}g}"

    def label(self, setting: Mapping[str, Any]) -> str:
        return ", ".join(f"{name}={self.show(name, value)}" for name, value in setting.items())
