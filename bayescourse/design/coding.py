"""Turn the factors of a formula into columns of numbers, in the same way for fitted rows and for new ones."""

import math
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache, reduce
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from bayescourse.aliases import Array
from bayescourse.data.columns import as_frame, select_like
from bayescourse.data.levels import codes_of_known_levels
from bayescourse.data.validation import quoted, require_memory
from bayescourse.design.factors import Factor
from bayescourse.design.formula import Formula
from bayescourse.design.functions import Categorised, categorise

# Factors whose columns are multiplied, each with whether to leave out the constant that its columns add up to.
Block = tuple[tuple[Factor, bool], ...]


@dataclass(frozen=True)
class FittedFactor:
    """What a fit learnt of one factor. Its values are codes of ``levels`` or else a matrix, a column for each field."""

    factor: Factor
    state: dict[int, Any] = field(default_factory=dict)
    levels: pd.Index | None = None
    contrasts: Any = None
    fields: tuple[Any, ...] = ()
    spans_intercept: bool = False
    probes: tuple[pd.DataFrame, Array] | None = None
    """The fitted rows at the extremes of an expression and of its inputs, and their values."""
    is_truth: bool = False
    """Whether it is True or False, coded as the number 1 or 0."""
    is_off_centre: bool = False
    """Whether it is a quantity for which 0 is no typical value."""

    @classmethod
    def learn(
        cls, factor: Factor, frame: pd.DataFrame, *, is_truth: bool = False, is_nest: bool = False
    ) -> tuple["FittedFactor", Array]:
        """Return the fitted factor and its values. Zeros and ones that others are nested in are two levels."""
        factor.require_compared_labels(frame)
        state: dict[int, Any] = {}
        value = factor.evaluate(frame, state)
        found = _tidy(value, factor, frame.index)
        is_truth = is_truth or pd.api.types.is_bool_dtype(getattr(value, "dtype", None))
        if is_nest and not isinstance(found, Categorised) and _is_indicator(found[0]):
            found = categorise(found[0][:, 0].astype(bool if is_truth else int))
        if isinstance(found, Categorised):
            from formulaic.transforms.contrasts import TreatmentContrasts

            labels, contrasts = found.labels, found.contrasts or TreatmentContrasts()
            fitted, values = cls(factor, state, labels.categories, contrasts, spans_intercept=True), labels.codes
        else:
            values, fields, spans_intercept = found
            fitted = cls(factor, state, fields=fields, spans_intercept=spans_intercept, is_truth=is_truth)
            if values.shape[1] == 1 and not _is_indicator(values):
                with np.errstate(over="ignore", invalid="ignore"):
                    fitted = replace(fitted, is_off_centre=bool(abs(values.mean()) > values.std()))
        if factor.code is not None:
            used = frame[list(factor.columns)]
            numbers = np.column_stack([values, used.select_dtypes("number").to_numpy(dtype=float)])
            rows = np.union1d(numbers.argmin(axis=0), numbers.argmax(axis=0))
            fitted = replace(fitted, probes=(used.iloc[rows].copy(), values[rows]))
        return fitted, values

    def reference_first(self, codes: Array) -> pd.Categorical:
        """The labels with these codes. A level that was named as the reference becomes the earliest."""
        labels = pd.Categorical.from_codes(codes, self.levels)
        if not hasattr(self.contrasts, "base") or len(labels.categories) < 2:
            return labels
        return labels.reorder_categories(
            labels.categories[self._contrast_matrix.to_numpy().any(axis=1).argsort(kind="stable")]
        )

    def values(self, frame: pd.DataFrame) -> Array:
        """The values for new rows."""
        found = _tidy(self.factor.evaluate(frame, self.state), self.factor, frame.index)
        if self.levels is None and not isinstance(found, Categorised):
            return found[0]
        labels = found.labels if isinstance(found, Categorised) else found[0][:, 0]
        return codes_of_known_levels(labels, [] if self.levels is None else self.levels, self.factor.label)

    @cached_property
    def depends_on_other_rows(self) -> bool:
        """Whether a transform such as ``I(x - x.mean())`` codes a row differently in different company."""
        if self.probes is None:
            return False
        rows, expected = self.probes
        try:
            alone = np.concatenate([self.values(rows.iloc[[i]]) for i in range(len(rows))])
        except ValueError:
            return True
        return not np.allclose(alone, expected, rtol=1e-9, atol=1e-9 * np.abs(expected).max(axis=0))

    def names(self, reduced: bool) -> list[str]:
        """The names of its columns."""
        label = self.factor.label
        if self.levels is None:
            return [f"{label}[{each}]" for each in self.fields[reduced:]] if self.fields else [label]
        if not reduced:
            return [f"{label}[{level}]" for level in self.levels]
        pattern = self.contrasts.get_factor_format(list(self.levels))
        return [pattern.format(name=label, field=each) for each in self._contrast_matrix.columns]

    def columns(self, values: Array, reduced: bool) -> Array:
        """Its columns, shaped (row, column)."""
        if self.levels is None:
            return values[:, int(reduced) :]
        return self._contrast_matrix.to_numpy()[values] if reduced else values[:, None] == np.arange(len(self.levels))

    @property
    def width(self) -> int:
        """The most columns that it can have."""
        return max(len(self.fields), 1) if self.levels is None else len(self.levels)

    @cached_property
    def _contrast_matrix(self) -> pd.DataFrame:
        levels = [] if self.levels is None else list(self.levels)
        try:
            return self.contrasts.get_coding_matrix(levels).astype(float)
        except ValueError as error:
            raise ValueError(f"Cannot code {self.factor.label}, whose levels are {levels[:12]}. {error}") from error


def _tidy(value: Any, factor: Factor, rows: pd.Index) -> Categorised | tuple[Array, tuple[Any, ...], bool]:
    """Labels; or a matrix, the names of its columns if it has several, and whether they add up to a constant."""
    details = getattr(value, "__formulaic_metadata__", None)
    value = getattr(value, "__wrapped__", value)
    fields = getattr(details, "column_names", None)
    if isinstance(value, dict):
        value, fields = np.column_stack(list(value.values())), list(value)
    cells = value.labels if isinstance(value, Categorised) else value
    if np.shape(cells)[:1] != (len(rows),) or np.ndim(cells) > 2:
        raise ValueError(f"{factor.label} does not give one value for each row. Make it a column of the table.")
    if not isinstance(value, Categorised) and (getattr(value, "dtype", None) == "category" or _is_text(value)):
        value = categorise(value)
    if isinstance(value, Categorised):
        _require_defined(value.labels.codes >= 0, factor, rows)
        return value
    matrix = np.asarray(value, dtype=float)
    fields = fields or (range(matrix.shape[1]) if matrix.ndim == 2 else ())
    matrix = matrix.reshape(len(rows), -1)
    if factor.code is not None:
        _require_defined(np.isfinite(matrix).all(axis=1), factor, rows)
    return matrix, tuple(fields), bool(getattr(details, "spans_intercept", False))


def _is_indicator(matrix: Array) -> bool:
    return matrix.shape[1] == 1 and bool(((matrix == 0) | (matrix == 1)).all())


def _is_text(value: Any) -> bool:
    return np.asarray(value).dtype.kind in "OU" and pd.api.types.infer_dtype(value) == "string"


def _require_defined(is_defined: Array, factor: Factor, rows: pd.Index) -> None:
    if not is_defined.all():
        raise ValueError(
            f"{factor.label} is undefined or infinite in row {rows[is_defined.argmin()]}, as the logarithm of zero "
            "would be. Change the transform or remove such rows."
        )


@dataclass(frozen=True)
class Coding:
    """How a fit turned columns into numbers, kept so that new rows are coded in the same way."""

    dtypes: dict[str, Any]
    factors: dict[Factor, FittedFactor]
    blocks: tuple[tuple[Block, ...], ...]
    """For each term, the blocks of columns that it adds to the terms before it."""

    @classmethod
    def learn(cls, formula: Formula, frame: pd.DataFrame, truths: Collection[str] = ()) -> tuple["Coding", Array]:
        """Return the coding, and ``X`` for the fitted rows. The columns in ``truths`` were given as True and False."""
        factors, values = {}, {}
        for factor in formula.factors:
            factors[factor], values[factor] = FittedFactor.learn(
                factor, frame, is_truth=factor.code is None and factor.label in truths, is_nest=factor in formula.nests
            )
            if (levels := factors[factor].levels) is not None and len(levels) == 1:
                raise ValueError(f"Column {factor.label!r} is constant: every row has {quoted(levels)}. Leave it out.")
        for text, parts in formula.nestings:
            if all(part in factors and factors[part].levels is None for part in parts):
                raise ValueError(
                    f"In a formula, a / b nests b in the categories of a, and {text} has only numbers. For a ratio, "
                    f"write I({text}). For nesting, write C(a) / b."
                )
        width = sum(math.prod(factors[factor].width for factor in term) for term in formula.terms)
        way_out = "Leave out columns with very many levels, such as identifiers."
        require_memory(3 * len(frame) * width, f"A design matrix of {len(frame):,} rows and {width:,} columns", way_out)
        spanning = frozenset(factor for factor, fitted in factors.items() if fitted.spans_intercept)
        dtypes = {name: frame[name].dtype for name in formula.predictors}
        coding = cls(dtypes, factors, _blocks(formula, spanning))
        return coding, coding._multiply(values, len(frame))

    @cached_property
    def names(self) -> list[list[str]]:
        """For each term, the names of its columns."""
        return [[name for block in blocks for name in self._names_in(block)] for blocks in self.blocks]

    @cached_property
    def shared(self) -> list[str]:
        """The columns that feed more than one factor, as age does in ``age + I(age^2)``."""
        uses = Counter(name for factor in self.factors for name in factor.columns)
        return [name for name, count in uses.items() if count > 1]

    def apply(self, new: Any) -> Array:
        """Return ``X`` for new rows, refusing a level that the fit never saw."""
        frame = select_like(as_frame(new, "new"), self.dtypes)
        if self._depends_on_other_rows:
            raise ValueError(
                "The formula uses a summary of a column, as in I(x - x.mean()), which new rows would change. Write "
                "center(x) or scale(x), which remember the fit's values, or put the number itself in the formula."
            )
        require_memory(3 * len(frame) * sum(map(len, self.names)), "The design matrix", "Use fewer rows.")
        return self._multiply({factor: fitted.values(frame) for factor, fitted in self.factors.items()}, len(frame))

    def matches(self, other: "Coding") -> bool:
        """Whether a coefficient means the same under both codings."""
        return self._choices() == other._choices() and not self._depends_on_other_rows

    @property
    def _depends_on_other_rows(self) -> bool:
        return any(fitted.depends_on_other_rows for fitted in self.factors.values())

    def _choices(self) -> dict[str, Any]:
        """What the coding took from the data: each factor's levels, and such numbers as the mean in ``center(x)``."""
        learnt = [each for each in self.factors.values() if each.state or each.levels is not None]
        return {each.factor.label: (repr(each.state), each.names(reduced=False)) for each in learnt}

    def _names_in(self, block: Block) -> list[str]:
        parts = [self.factors[factor].names(reduced) for factor, reduced in block]
        return [":".join(names[::-1]) for names in product(*parts[::-1])]

    def _multiply(self, values: dict[Factor, Array], rows: int) -> Array:
        X, start = np.empty((rows, sum(map(len, self.names))), order="F"), 0
        for block in (block for blocks in self.blocks for block in blocks):
            columns = reduce(all_products, [self.factors[f].columns(values[f], reduced) for f, reduced in block])
            X[:, start : start + columns.shape[1]] = columns
            start += columns.shape[1]
        return X


def all_products(first: Array, second: Array) -> Array:
    """Each column of ``first`` times each of ``second``, with the former changing faster."""
    return (second[:, :, None] * first[:, None, :]).reshape(len(first), -1)


@lru_cache(maxsize=256)
def _blocks(formula: Formula, spanning: frozenset[Factor]) -> tuple[tuple[Block, ...], ...]:
    """Ask formulaic, on a toy table, where a category must lose a column so that no term repeats another."""
    if not spanning:
        return tuple((tuple((factor, False) for factor in term),) for term in formula.terms)
    import formulaic

    alias = {factor: f"f{j}" for j, factor in enumerate(formula.factors)}
    toy = {name: pd.Categorical(["a", "b"]) if factor in spanning else [0, 1] for factor, name in alias.items()}
    terms = ["1"] * formula.has_intercept + [":".join(alias[factor] for factor in term) for term in formula.terms]
    spec = formulaic.Formula(terms).get_model_matrix(pd.DataFrame(toy), output="numpy").model_spec
    original = dict(zip(alias.values(), alias, strict=True))

    def as_block(scoped: Any) -> Block:
        return tuple((original[each.factor.expr], each.reduced) for each in scoped.factors)

    return tuple(tuple(map(as_block, term.scoped_terms)) for term in spec.structure[formula.has_intercept :])
