"""SPSS and Stata files, which know their columns' types and attach labels to values."""

import re
from pathlib import Path
from typing import Any

import pandas as pd

from bayescourse.data.columns import as_typed
from bayescourse.data.tables import grid
from bayescourse.data.tables.columns import as_floats, refuse, suspect_codes

READERS = {".sav": "read_sav", ".zsav": "read_sav", ".dta": "read_dta"}


def read(path: Path) -> tuple[pd.DataFrame, dict[str, dict[Any, str]]]:
    import pyreadstat

    reader, place = getattr(pyreadstat, READERS[path.suffix.lower()]), path.name
    try:
        _, about = reader(str(path), metadataonly=True, user_missing=True)
        grid.require_size((about.number_rows or 0) * (about.number_columns or 0), grid.MAX_CELLS, "cells")
        try:
            frame = reader(str(path))[0].infer_objects()
        except (OverflowError, ValueError):  # the reader does not say where, so try each column alone
            for name in about.column_names:
                place = f"Column {name!r} has a date out of range, and"
                reader(str(path), usecols=[name])
            raise
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, OverflowError, ValueError) as error:
        raise ValueError(f"{place} cannot be read ({error}). Correct it in SPSS or Stata.") from None
    for name in frame.select_dtypes(float):
        if about.readstat_variable_types[name] == "float":  # the reader has widened it, hiding it from the models
            frame[name] = as_typed(frame[name].to_numpy())
    meanings = about.variable_value_labels
    for name, spans in about.missing_ranges.items():  # such a code is no step of the scale
        meanings[name] = {
            code: label
            for code, label in meanings.get(name, {}).items()
            if isinstance(code, str) or not any(span["lo"] <= code <= span["hi"] for span in spans)
        }
    return frame, meanings


def convert(column: pd.Series, meanings: dict[Any, str], missing: set[str], keep: set[str], labels: bool) -> pd.Series:
    if pd.api.types.infer_dtype(column) == "string":
        column = column.str.strip(grid.PADDING).str.normalize("NFC").mask(lambda cells: cells == "")
    column = column.mask(column.isin([*missing, *as_floats(missing), *(x for x in meanings if meanings[x] in missing)]))
    codes = sorted(column.dropna().unique().tolist())
    levels = [meanings[code] for code in codes if code in meanings]
    # A rating scale often has labels at its ends only, and has to stay a number.
    if labels and codes and len(set(levels)) == len(codes):
        steps = [x for x in meanings if column.dtype.kind in "fi" and not isinstance(x, str) and 1 <= x < codes[-1]]
        unused = [x for x in steps if x not in as_floats(missing) and meanings[x] not in {*missing, *levels}]
        return column.map(meanings).astype(
            pd.CategoricalDtype([*dict.fromkeys(map(meanings.get, sorted(codes + unused)))])
        )
    if column.dtype.kind in "fi" and (plain := [code for code in codes if code not in meanings]):
        doubted = {*_off_scale(codes, plain[0], plain[-1], meanings), *suspect_codes(column.to_numpy(float))}
        if doubted := {int(code) if code % 1 == 0 else code for code in doubted - as_floats(keep)}:
            found = f"Column {column.name!r} holds {min(doubted)} ({meanings.get(min(doubted), 'no label')})"
            refuse(f"{found}, which is off its scale", str(column.name), doubted)
    return column


def _off_scale(codes: list[float], low: float, high: float, meanings: dict[Any, str]) -> list[float]:
    """Give the codes that lie neither near the unlabelled values, from low to high, nor at a scale's labelled ends."""
    bottom = max((x for x in meanings if not isinstance(x, str) and x < low), default=None)
    top = min((x for x in meanings if not isinstance(x, str) and x > high), default=None)
    is_scale = top and (bottom == -top or (bottom in (0, 1) and (top <= max(7, min(high + 2, 9)) or top % 5 == 0)))
    customary = [x for x in codes if x < 0 <= low or (x > high and re.fullmatch(r"9+[6-9]?|8+|77+|666+", f"{x:.0f}"))]
    far = [x for x in codes if max(low - x, x - high) > max(1, (high - low) / 4)]
    return [x for x in customary + far if not (is_scale and x in (bottom, top))]
