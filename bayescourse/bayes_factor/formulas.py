"""From a formula and a table to the samples of a test, each named so that the result can say which is which."""

from typing import Any

import numpy as np
import pandas as pd

from bayescourse.aliases import Array, Missing
from bayescourse.data.columns import as_frame, select_columns
from bayescourse.data.validation import quoted
from bayescourse.design.coding import FittedFactor
from bayescourse.design.factors import Factor
from bayescourse.design.formula import parse_formula

FEWEST_TO_JUDGE = 20  # fewer values could well be low ratings, or be in order by chance


def is_formula(x: Any, data: Any, subject: str | None = None) -> bool:
    """Whether the first argument is a formula. If not, the arguments that go with one are refused."""
    if not isinstance(x, str) and (data is not None or subject is not None):
        raise ValueError("data= and subject= go with a formula, such as 'outcome ~ group', as the first argument.")
    return isinstance(x, str)


def groups(
    formula: str, y: Any, data: Any, missing: Missing, subject: str | None = None, *, paired: bool, ranked: bool = False
) -> tuple[pd.Series, pd.Series | None]:
    """The later level's sample and then the earlier's, matched by ``subject`` if given. ``y ~ 1`` has one sample."""
    response, factor, frame = _read(formula, y, data, missing, subject, is_group=True)
    values = _numbers(response, frame, ranked)
    if factor is None:
        if subject is not None:
            raise ValueError(f"subject= pairs the rows of two conditions, and {formula!r} names none.")
        return values, None
    if paired and subject is None:
        raise ValueError("To pair the rows of a table, name the column that says who was measured, as in subject='id'.")
    labels = pd.Categorical(factor.evaluate(frame, {}) if factor.code is None else _labels(factor, frame))
    if len(labels.categories) != 2:
        raise ValueError(
            f"{factor.label} must have two levels, found {quoted(labels.categories, 5)}. Keep the rows of two "
            "groups, or use anova for more groups and correlation for a measurement."
        )
    if subject is not None:
        values.index = pd.Index(frame[subject].to_numpy())
    earlier, later = (
        values[labels == level].rename(f"{response.label} for {factor.label} = {level}") for level in labels.categories
    )
    return (later, earlier) if subject is None else _matched(later, earlier, subject, missing)


def pairs(formula: str, y: Any, data: Any, missing: Missing, *, ranked: bool = False) -> tuple[pd.Series, pd.Series]:
    """The two sides of ``y ~ x``, as numbers."""
    response, factor, frame = _read(formula, y, data, missing, None, is_group=False)
    if factor is None:
        raise ValueError(f"A correlation needs two columns, as in 'y ~ x', found {formula!r}.")
    return _numbers(response, frame, ranked), _numbers(factor, frame, ranked)


def check_for_codes(x: Array, y: Array, given: tuple[Any, Any], function: str) -> list[str]:
    """Refuse a column of group codes given in place of one of two independent samples. In doubt, return a note.

    A real sample of 0s and 1s is on the scale of the other sample, which then holds whole numbers, mostly 0 and 1.
    ``given`` holds the two as the caller passed them.
    """
    if x.ndim != 1 or x.shape != y.shape:
        return []
    x, y, way_out = x[~np.isnan(x)], y[~np.isnan(y)], f"{function}('outcome ~ group', data)"
    is_binary = [np.array_equal(np.unique(each), [0, 1]) for each in (x, y)]
    for name, codes, other in (("y", y, x), ("x", x, y)):
        found = np.unique(codes).tolist()
        if not (found == [0, 1] or (found == [1, 2] and len(codes) >= FEWEST_TO_JUDGE)):
            continue
        is_on_another_scale = (other % 1).any() or 2 * np.isin(other, found).sum() < len(other)
        if is_on_another_scale or _are_columns(*given) or (_is_allocation(codes) and _is_shuffled(other)):
            raise ValueError(
                f"{name} holds only {found[0]:.0f} and {found[1]:.0f}, one for each value of the other sample, so it "
                f"looks like a column of groups. Write {way_out}. If it really is a sample, "
                "stack the two in one column, beside a column that names them, and use that same formula."
            )
    note = f"x and y were taken as two samples of 0s and 1s. If one says which group a row is in, write {way_out}."
    return [note] * all(is_binary)


def _are_columns(x: Any, y: Any) -> bool:
    """Whether these are two columns of the same rows, which independent samples seldom are."""
    are_named = all(isinstance(each, pd.Series) and each.name is not None for each in (x, y))
    return are_named and x.name != y.name and x.index.equals(y.index)


def _is_allocation(codes: Array) -> bool:
    """Whether two values come in two blocks or take turns, with too many of each for that to be chance."""
    is_enough = 4 * np.unique(codes, return_counts=True)[1].min() >= max(len(codes), FEWEST_TO_JUDGE)
    return bool(is_enough and np.count_nonzero(np.diff(codes)) in (1, len(codes) - 1))


def _is_shuffled(sample: Array) -> bool:
    """Samples that were written out from their counts are both in order."""
    steps = np.diff(sample)
    return bool((steps > 0).any() and (steps < 0).any())


def refuse_labels(y: Any, function: str) -> None:
    """Refuse a column of two names given in place of a second sample."""
    cells = np.asarray(y) if getattr(getattr(y, "dtype", None), "kind", "O") == "O" else np.empty(0)
    if cells.ndim == 1 and cells.dtype.kind in "OU":
        labels = pd.Series(cells).dropna().drop_duplicates()
        if len(labels) == 2 and pd.to_numeric(labels, errors="coerce").isna().all():
            raise ValueError(f"y holds the labels {quoted(labels)}. Write {function}('outcome ~ group', data).")


def is_ordered(values: Any) -> bool:
    return bool(getattr(getattr(values, "dtype", None), "ordered", False))


def as_steps(values: Any) -> Any:
    """An ordered category counts in its own order, even if its labels are numbers. Anything else stays as it is."""
    if not is_ordered(values):
        return values
    column = pd.Series(values)
    return column.cat.codes.mask(column.isna()).rename(column.name)


def _read(
    formula: str, y: Any, data: Any, missing: Missing, subject: str | None, is_group: bool
) -> tuple[Factor, Factor | None, pd.DataFrame]:
    if (y is None) == (data is None):
        raise ValueError(f"The formula {formula!r} needs one table, as the second argument or as data=.")
    if not (subject is None or isinstance(subject, str)):
        raise ValueError(f"subject must be the name of one column, found {type(subject).__name__}.")
    table = as_frame(y if data is None else data)
    parsed = parse_formula(formula, tuple(table.columns))
    if len(parsed.factors) > 1 or not parsed.has_intercept:
        raise ValueError(f"This test takes one column on each side, found {formula!r}. For more, use anova.")
    factor, ids = next(iter(parsed.factors), None), [] if subject is None else [subject]
    labels = {*ids, *parsed.as_labels, *(factor.columns if factor and is_group and factor.code is None else ())}
    return parsed.response, factor, select_columns(table, [*parsed.columns, *ids], missing=missing, may_be_text=labels)


def _labels(factor: Factor, frame: pd.DataFrame) -> Any:
    fitted, values = FittedFactor.learn(factor, frame)
    if fitted.levels is not None:
        return fitted.reference_first(values).remove_unused_categories()
    return _numbers(factor, frame, False).astype(bool if fitted.is_truth else float)


def _numbers(factor: Factor, frame: pd.DataFrame, ranked: bool) -> pd.Series:
    """The factor's values. A rank test can also use categories that have an order."""
    if ranked and factor.code is None and is_ordered(frame[factor.label]):
        return as_steps(frame[factor.label])
    fitted, values = FittedFactor.learn(factor, frame)
    if fitted.levels is not None:
        way_out = "Recode it, or make it an ordered category." if ranked else "Recode it."
        raise ValueError(f"{factor.label} must hold numbers, found the labels {quoted(fitted.levels, 5)}. {way_out}")
    if fitted.width != 1:
        raise ValueError(f"{factor.label} gives {fitted.width} columns, and must give one.")
    return pd.Series(values[:, 0], name=factor.label)


def _matched(later: pd.Series, earlier: pd.Series, subject: str, missing: Missing) -> tuple[pd.Series, pd.Series]:
    for sample in (later, earlier):
        if sample.index.has_duplicates:
            who = sample.index[sample.index.duplicated()][0]
            raise ValueError(f"{subject} = {who} has several rows of {sample.name}. Average them, or use anova.")
    alone = later.index.symmetric_difference(earlier.index)
    if len(alone) and missing == "raise":
        raise ValueError(f"These values of {subject} have only one row: {quoted(alone, 5)}. Pass missing='drop'.")
    both = later.index.intersection(earlier.index)
    return later.loc[both], earlier.loc[both]
