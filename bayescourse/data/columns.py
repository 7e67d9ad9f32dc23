"""From a user's table to clean columns: numbers as floats, everything else as categories."""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import narwhals
import numpy as np
import pandas as pd
import pyarrow as pa
from narwhals.dependencies import is_into_dataframe

from bayescourse.data.levels import as_number, codes_of_known_levels, in_natural_order, is_in_text_order
from bayescourse.data.validation import one_of, suggestion

# Wider than float(), so that a column typed with decimal commas or currency signs still counts as numbers.
LOOKS_NUMERIC = r"\s*[-+−]?[$€£]?\s*(?:\d[\d.,' ]*|[.,]\d+)(?:[eE][-+]?\d+)?\s*[%€]?\s*"


def as_frame(data: Any, name: str = "data") -> pd.DataFrame:
    """Accept a pandas or Polars frame, or a dictionary of columns (or of one row's values)."""
    if isinstance(data, pd.DataFrame):
        # A formula can only name a column in text.
        return data if data.columns.inferred_type == "string" else data.set_axis(list(map(str, data.columns)), axis=1)
    if is_into_dataframe(data):
        frame = narwhals.from_native(data, eager_only=True).to_pandas()
        # Unordered categories arrive in order of appearance, which would let the first row choose the baseline.
        unordered = [key for key, column in frame.select_dtypes("category").items() if not column.cat.ordered]
        return frame.astype(dict.fromkeys(unordered, object)).astype(dict.fromkeys(unordered, "category"))
    if isinstance(data, Mapping | pd.Series):
        lengths = {key: len(values) for key, values in data.items() if np.ndim(values)}
        if len(set(lengths.values())) > 1 and not all(isinstance(data[key], pd.Series) for key in lengths):
            found = ", ".join(f"{length} in {key!r}" for key, length in lengths.items())
            raise ValueError(f"The columns of {name} differ in length: {found}. Give each one value for every row.")
        indexes = [values.index for _, values in data.items() if isinstance(values, pd.Series)]
        if any(each.has_duplicates for each in indexes) and not all(each.equals(indexes[0]) for each in indexes):
            raise ValueError(
                f"The columns of {name} have different row labels, some of them repeated, so their rows cannot be "
                "matched. If they are in the same order, pass each as column.to_numpy()."
            )
        return as_frame(pd.DataFrame(dict(data), index=None if lengths else [0]))
    raise ValueError(
        f"{name} must be a pandas or Polars DataFrame or a dictionary of columns, found "
        f"{type(data).__name__}. To read a file, use bayescourse.read_table."
    )


def select_columns(
    frame: pd.DataFrame, names: Sequence[str], *, missing: str, may_be_text: Collection[str] = ()
) -> pd.DataFrame:
    """Return the named columns, checked, with incomplete rows refused or dropped.

    Columns in ``may_be_text`` are known to be labels, so numerals in them are no sign of a typing slip.
    """
    one_of(missing, ("raise", "drop"), "missing")
    for name in names:
        if name not in frame.columns:
            raise ValueError(f"There is no column {name!r}. {suggestion(name, frame.columns)}")
    if len(frame) == 0:
        raise ValueError("The table has no rows.")
    columns = {name: _clean(frame[name], name, name in may_be_text) for name in names}
    selected = pd.DataFrame(columns, index=frame.index, copy=False)
    gaps = {name: count for name, values in columns.items() if (count := pd.isna(values).sum())}
    if gaps:
        selected = _drop_incomplete(selected, gaps, missing)
    # A gap turns whole numbers into floats, and a level would then be named 2.0.
    whole = [name for name in may_be_text if _is_whole(selected[name])]
    return selected.astype(dict.fromkeys(whole, "int64")) if whole else selected


def select_like(frame: pd.DataFrame, dtypes: Mapping[str, Any]) -> pd.DataFrame:
    """Return new rows with each column as a fit had it, categories or numbers, whatever type it has here."""
    not_floats = {name for name, dtype in dtypes.items() if dtype.kind != "f"}
    not_numbers = {name for name, dtype in frame.dtypes.items() if name in dtypes and dtype.kind not in "fiub"}
    selected = select_columns(frame, list(dtypes), missing="raise", may_be_text=not_floats | not_numbers)
    for name in not_floats | not_numbers:
        column, dtype = selected[name], dtypes[name]
        if dtype == "category":
            codes = codes_of_known_levels(column, dtype.categories, f"Column {name!r}")
            selected[name] = pd.Categorical.from_codes(codes, dtype=dtype)
        elif column.dtype == "category":
            numbers = [as_number(label) for label in column.cat.categories]
            for label, number in zip(column.cat.categories, numbers, strict=True):
                if number is None or not math.isfinite(number):
                    raise ValueError(f"Column {name!r} held numbers in the fit, and now holds {str(label)!r}.")
            selected[name] = np.array(numbers)[column.cat.codes]
    return selected


def _is_whole(column: pd.Series) -> bool:
    return column.dtype.kind in "fiu" and bool(((column % 1 == 0) & (column.abs() < 2.0**63)).all())


def _drop_incomplete(selected: pd.DataFrame, gaps: dict[str, int], missing: str) -> pd.DataFrame:
    counts = ", ".join(f"{count} in {name!r}" for name, count in gaps.items())
    complete = selected.dropna()
    if missing == "raise":
        raise ValueError(
            f"There are missing values: {counts}. Fill them in, or pass missing='drop' when fitting to use "
            f"the {len(complete)} complete rows of {len(selected)}."
        )
    if complete.empty:
        raise ValueError(f"No row is complete. Missing values: {counts}. Leave out the emptiest column.")
    categorical = complete.select_dtypes("category")
    return complete.assign(**{name: categorical[name].cat.remove_unused_categories() for name in categorical})


def _clean(column: Any, name: str, may_be_text: bool) -> Any:
    if isinstance(column, pd.DataFrame):
        raise ValueError(f"{column.shape[1]} columns are called {name!r}. Rename all but one.")
    if (labels := declared_labels(column)) is not None:
        used = _without_padding(labels.remove_unused_categories())
        return in_natural_order(used) if is_in_text_order(labels) else used
    if column.dtype == object:
        column = column.convert_dtypes()
    kind = column.dtype.kind
    if kind in "iub" and may_be_text:
        return column.array if column.hasnans else column.to_numpy()  # as floats, long identifiers would run together
    if kind in "fiub" or pd.api.types.infer_dtype(column) in ("decimal", "mixed-integer-float"):
        values = column.to_numpy(dtype=float, na_value=np.nan)
        if np.isinf(values).any():
            row = column.index[np.isinf(values).argmax()]
            raise ValueError(f"Column {name!r} is infinite in row {row}. Correct or remove that row.")
        return as_typed(values) if kind == "f" and column.dtype.itemsize == 4 else values
    if not may_be_text and pd.api.types.infer_dtype(column).startswith(("date", "time", "period", "complex")):
        raise ValueError(
            f"Column {name!r} holds {pd.api.types.infer_dtype(column)} values. Turn it into plain numbers, "
            "such as days since the first date."
        )
    text = column.astype("string").str.strip().replace("", pd.NA)
    if not may_be_text:
        _refuse_numbers_as_text(text.dropna(), name)
    labels = pd.Categorical(text.astype(object).where(text.notna(), None))
    if kind not in "mM":
        return in_natural_order(labels)
    times = column.groupby(labels.codes).first().loc[0:].to_numpy()
    return labels.reorder_categories(labels.categories[times.argsort()], ordered=True)


def declared_labels(column: pd.Series) -> pd.Categorical | None:
    """The column with all its levels, used or not, if it lists them."""
    if getattr(getattr(column.dtype, "pyarrow_dtype", None), "ordered", False):
        return pd.Categorical(pa.array(column).to_pandas())
    return pd.Categorical(column) if column.dtype == "category" else None


def as_typed(values: np.ndarray) -> np.ndarray:
    """Turn widened float32 values back into the decimals of up to seven digits that they stand for."""
    typed = values
    with np.errstate(all="ignore"):
        exponent = np.floor(np.log10(np.abs(values)))
        for places in (6 - exponent, 5 - exponent):  # if both round to the same float32, six digits win
            scale = 10.0 ** np.abs(places)  # a negative power of ten would not be exact
            decimals = np.where(places > 0, np.rint(values * scale) / scale, np.rint(values / scale) * scale)
            typed = np.where(decimals.astype(np.float32) == values, decimals, typed)
    return typed


def _without_padding(labels: pd.Categorical) -> pd.Categorical:
    """Treat categories as text is treated: "a " is "a", and an empty label is a missing value."""
    stripped = [label.strip() or None if isinstance(label, str) else label for label in labels.categories]
    if stripped == list(labels.categories):
        return labels
    codes, levels = pd.factorize(pd.Series([*stripped, None], dtype=object))
    return pd.Categorical.from_codes(codes[labels.codes], list(levels), labels.ordered)


def _refuse_numbers_as_text(text: pd.Series, name: str) -> None:
    numeric = text.str.fullmatch(LOOKS_NUMERIC).to_numpy(dtype=bool)
    # Counting distinct values too catches a column of numbers that is mostly "not asked".
    if not numeric.any() or (numeric.mean() < 0.5 and text[numeric].nunique() < text[~numeric].nunique()):
        return
    quoted = name if name.isidentifier() else f"`{name}`"
    as_categories = f"If its values are categories, write C({quoted}) in the formula."
    if numeric.all():
        raise ValueError(
            f"Column {name!r} holds numbers stored as text, such as {text.iloc[0]!r}. Convert it with "
            f"pandas.to_numeric, or read the file with bayescourse.read_table. {as_categories}"
        )
    stray = text[~numeric]
    others = f" ({len(stray)} such cells in all)" if len(stray) > 1 else ""
    raise ValueError(
        f"Column {name!r} holds numbers, but row {stray.index[0]} of the table has {stray.iloc[0]!r}{others}. "
        f"Correct that cell or leave it empty. {as_categories}"
    )
