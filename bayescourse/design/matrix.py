"""From a formula and a table to a checked design matrix."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from bayescourse.aliases import Array, Missing
from bayescourse.data.columns import as_frame, declared_labels, select_columns
from bayescourse.data.levels import as_numerals, in_any_type, match_levels
from bayescourse.data.validation import quoted
from bayescourse.design.blocks import Block, Grouping, Spline
from bayescourse.design.coding import Coding, FittedFactor
from bayescourse.design.factors import Factor
from bayescourse.design.formula import Formula, parse_formula
from bayescourse.design.sizes import Size

INTERCEPT = "Intercept"
ResponseKind: TypeAlias = Literal["numbers", "binary", "ordered"]


@dataclass(frozen=True)
class Term:
    """One term of a formula: the columns of ``X`` that it fills, and the factors that it multiplies."""

    columns: tuple[int, ...]
    factors: frozenset[str]


@dataclass(frozen=True, repr=False)
class Design:
    """A response ``y`` and predictors ``X``. ``X`` never holds the intercept's column of ones."""

    formula: str
    response: str
    y: Array
    X: Array
    names: tuple[str, ...]
    has_intercept: bool
    terms: dict[str, Term]
    coding: Coding
    rows: pd.Index
    dropped: int
    extra: dict[str, pd.Series] = field(default_factory=dict)
    """The columns asked for with ``also``, on the same rows."""
    categories: tuple[str, ...] = ()
    """The labels of an ordered response, from the lowest."""
    coded_columns: dict[str, pd.Series] = field(default_factory=dict)
    """The predictors' columns that ``X`` does not hold as they are."""
    groupings: tuple[Grouping, ...] = ()
    splines: tuple[Spline, ...] = ()
    size: Size | None = None
    censored: Array | None = None
    """For each row, whether the response is known only to be above ``y``."""

    @property
    def coefficient_names(self) -> tuple[str, ...]:
        """The intercept, if there is one, and then ``names``."""
        return (INTERCEPT,) * self.has_intercept + self.names

    def parameter_name(self, kind: str, block: Block, name: str) -> str:
        """Such as ``sd_Intercept`` or, with several groupings, ``sd_Intercept|item``."""
        return (
            f"{kind}_{name}|{block.name}"
            if len(self.groupings) > 1 and isinstance(block, Grouping)
            else f"{kind}_{name}"
        )

    def table(self) -> pd.DataFrame:
        """The fitted rows' predictors, groups and sizes, by column."""
        kept = self.extra | self.coded_columns
        columns = {
            name: kept[name].array if name in kept else self.X[:, self.names.index(name)]
            for name in [*self.coding.dtypes, *kept]
        }
        return pd.DataFrame(columns, index=self.rows)

    def code(self, new: Any) -> Array:
        """Return ``X`` for new rows."""
        return self.coding.apply(new)

    @property
    def identity(self) -> tuple[Any, ...]:
        """What tells this design from others when a seed is chosen."""
        more = (*self.groupings, *self.splines, *self.known().values(), *[self.offset()] * (self.size is not None))
        return self.response, self.has_intercept, self.y, *self.X.T, *more

    @property
    def weights(self) -> Array:
        """How much each fitted row counts in an average: its trials or its exposure."""
        return np.ones(len(self.y)) if self.size is None else self._sizes(None)

    def known(self, new: pd.DataFrame | None = None) -> dict[str, Array]:
        """What a family must know of the fitted rows, or of new ones: their trials, and which are censored."""
        known = {} if self.censored is None or new is not None else {"censored": self.censored}
        return known | ({"trials": self._sizes(new)} if self.size and self.size.role == "trials" else {})

    def offset(self, new: pd.DataFrame | None = None) -> Array | float:
        """The log of each row's exposure, which is added to its linear predictor."""
        return np.log(self._sizes(new)) if self.size and self.size.role == "exposure" else 0.0

    def _sizes(self, new: pd.DataFrame | None) -> Array:
        assert self.size is not None
        return self.size.read(self.extra, len(self.y)) if new is None else self.size.read_new(new)

    def identity_of(self, new: Any) -> tuple[Any, ...]:
        """What tells these new rows from others, their groups and exposures included."""
        frame = as_frame(new, "new")
        groups = {name for grouping in self.groupings for name in grouping.by}
        others = [name in frame and (_labels(frame[name]) if name in groups else frame[name]) for name in self.extra]
        return len(frame), *self.code(frame).T, *others

    def with_intercept(self, X: Array) -> Array:
        """Put the column of ones in front of ``X``, if the model has an intercept."""
        return np.column_stack([np.ones(len(X)), X]) if self.has_intercept else X

    def __repr__(self) -> str:
        dropped = f" ({self.dropped:,} dropped for missing values)" if self.dropped else ""
        return f"{self.formula}, {len(self.y):,} rows{self.size or ''}{dropped}"


def _labels(column: pd.Series) -> tuple[Array, str]:
    """Taken whole, because two long identifiers may agree to more digits than a number's summary keeps."""
    codes, labels = pd.factorize(column)
    keys: list[Any] = list(map(in_any_type, labels))
    return codes, repr([key if isinstance(key, str) else int(key) if key % 1 == 0 else f"{key:.6e}" for key in keys])


def build_design(
    formula: str,
    data: Any,
    *,
    missing: Missing = "raise",
    also: Sequence[str] = (),
    also_in_dot: bool = False,
    needed: Sequence[Formula] = (),
    response: ResponseKind = "numbers",
) -> Design:
    """Evaluate ``formula`` on ``data``.

    ``also`` names further columns (a grouping, an exposure) that must be complete on the same rows. A dot
    in the formula leaves them out, unless ``also_in_dot`` is set. So must the columns of the ``needed`` formulas.
    A ``"binary"`` response with two labels is coded 1 for the later, and ``"ordered"`` labels are coded 1, 2, ...
    """
    if not isinstance(formula, str):
        raise ValueError(f"formula must be text such as 'y ~ x', found {type(formula).__name__}.")
    table = as_frame(data)
    parsed = parse_formula(formula, tuple(table.columns), () if also_in_dot else tuple(also))
    used = [name for each in (parsed, *needed) for name in each.columns]
    labels = set(also).difference(used).union(*(each.as_labels for each in (parsed, *needed)))
    frame = select_columns(table, list(dict.fromkeys((*used, *also))), missing=missing, may_be_text=labels)
    coding, X = learn_coding(parsed, frame, table)
    names, terms = _name_columns(parsed, coding)
    if not (names or parsed.has_intercept):
        raise ValueError(f"{formula!r} has no coefficient. For a mean alone, write 'y ~ 1'.")
    if response == "ordered":
        name, (y, categories) = parsed.response.label, _code_ordered(parsed.response, frame, table)
    else:
        (name, y), categories = code_response(parsed.response, frame, response == "binary"), ()
    extra = {column: frame[column].copy() for column in (*also, *(name for each in needed for name in each.predictors))}
    plain = {factor.label for factor, fitted in coding.factors.items() if factor.code is None and fitted.levels is None}
    plain.intersection_update(names)
    coded = {column: frame[column].copy() for column in parsed.predictors if column not in plain}
    dropped = len(table) - len(frame)
    return Design(
        formula, name, y, X, names, parsed.has_intercept, terms, coding, frame.index, dropped, extra, categories, coded
    )


def learn_coding(formula: Formula, frame: pd.DataFrame, table: pd.DataFrame) -> tuple[Coding, Array]:
    """The coding of a formula's terms, and their columns. ``frame`` holds the cleaned columns of ``table``."""
    truths = {name for name in formula.predictors if pd.api.types.infer_dtype(table[name]) == "boolean"}
    coding, X = Coding.learn(formula, frame, truths)
    if not formula.has_intercept:
        _require_level_for_false(formula, coding, X)
    return coding, X


def code_response(factor: Factor, frame: pd.DataFrame, may_be_binary: bool = False) -> tuple[str, Array]:
    """The response's name and its values. With ``may_be_binary``, the later of two labels is coded 1."""
    fitted, values = FittedFactor.learn(factor, frame)
    name, levels = factor.label, fitted.levels
    if levels is None:
        if fitted.width != 1:
            raise ValueError(f"The response {name} gives {fitted.width} columns, and must give one.")
        return name, values[:, 0].copy()
    if may_be_binary and len(levels) == 2:
        outcomes = fitted.reference_first(values)
        return f"{name} = {outcomes.categories[1]}", outcomes.codes.astype(float)
    if may_be_binary:
        raise ValueError(
            f"The response {name!r} must have two labels, found {quoted(levels, 5)}. Recode it as 0 and 1 or, if "
            "they are in order, use family='ordinal'."
        )
    raise ValueError(
        f"The response {name!r} must hold numbers, found the labels {quoted(levels, 5)}. Recode it, or use glm: "
        "family='binomial' for two outcomes, and family='ordinal' for more that are in order."
    )


def _code_ordered(factor: Factor, frame: pd.DataFrame, table: pd.DataFrame) -> tuple[Array, tuple[str, ...]]:
    """Numbers stay as they are. Labels must have been given an order, since the alphabet's is seldom the right one."""
    fitted, codes = FittedFactor.learn(factor, frame)
    if fitted.levels is None:
        y = code_response(factor, frame)[1]
        return y, tuple(f"{score:.15g}" for score in np.unique(y))
    seen = np.unique(codes)
    labels, source = tuple(map(str, fitted.levels[seen])), frame[factor.columns[0]]
    if (scores := as_numerals(labels)) is not None and (np.diff(scores) > 0).all():
        return scores[seen.searchsorted(codes)], labels
    # A step of the scale that nobody chose still counts in the scores of those above it.
    scale, is_ordered = fitted.levels, "levels=" in (factor.code or "")
    if not is_ordered and source.dtype == "category" and source.cat.categories.equals(scale):
        declared = declared_labels(table[factor.columns[0]])
        scale, is_ordered = scale if declared is None else declared.categories, source.cat.ordered
    if not is_ordered:
        inner = factor.label[2:-1] if factor.label.startswith("C(") else factor.label
        raise ValueError(
            f"The labels of {factor.label!r} have no stated order. Write C({inner}, levels={list(scale)}) "
            "as the response, with the labels from lowest to highest, or make the column an ordered pandas category."
        )
    return match_levels(fitted.levels, scale)[codes] + 1.0, labels


def _require_level_for_false(formula: Formula, coding: Coding, X: Array) -> None:
    """Refuse ``0 + smoker``, which R reads as a level for each group, unless other columns supply the constant."""
    terms = ([coding.factors[factor] for factor in term] for term in formula.terms)
    groupings = (term for term in terms if all(each.is_truth or each.levels is not None for each in term))
    label = next((each.factor.label for term in groupings for each in term if each.is_truth), None)
    if label is None:
        return
    scaled = X / np.maximum(np.abs(X).max(axis=0), np.finfo(float).tiny)
    if not np.allclose(scaled @ np.linalg.lstsq(scaled, np.ones(len(X)), rcond=None)[0], 1):
        raise ValueError(
            f"{label} counts as 0 or 1, so without an intercept the rows where it is False get no level of their "
            f"own. For a level each, write C({label}). To keep it a number, write I(1 * {label})."
        )


def _name_columns(formula: Formula, coding: Coding) -> tuple[tuple[str, ...], dict[str, Term]]:
    names: list[str] = []
    terms = {}
    for factors, added in zip(formula.terms, coding.names, strict=True):
        labels = [factor.label for factor in factors]
        terms[":".join(labels)] = Term(tuple(range(len(names), len(names) + len(added))), frozenset(labels))
        names += added
    if INTERCEPT in names:
        raise ValueError(f"The name {INTERCEPT!r} is kept for the model's constant. Rename that column.")
    for name, count in Counter(names).most_common(1):
        if count > 1 or len(terms) < len(formula.terms):
            raise ValueError(f"Two parts of the model would have one name, such as {name!r}. Rename a column or level.")
    return tuple(names), terms
