"""From a column of text cells to numbers, truth values, dates or text, with its missing values marked."""

import contextlib
import functools
import re
import unicodedata
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayescourse.data.tables.grid import characters
from bayescourse.data.tables.notations import could_be_choices, is_number, mostly_numbers, read_dates, read_numbers
from bayescourse.warning import warn

MISSING = {"", ".", "NA", "N/A", "n/a", "n.a.", "NaN", "nan", "#N/A", "<NA>", "NULL", "#NULL!", "missing"}
# Among words these can be real categories. Among numbers they cannot, in any letter case.
MISSING_NUMBER = {word.lower() for word in MISSING} | {"-", "--", "---", "–", "—", "?", "n.a", "nd", "n.d."}
MISSING_CODES = (-9999, -9998, -999, -998, -99, -98, -9, -8, 98, 99, 998, 999, 9998, 9999)
_as_array = functools.lru_cache(lambda words: pa.array(words, pa.string()))
_TEXT, _FLOAT = pd.Series(["text"]).dtype, pc.CastOptions(pa.float64())


class Column(NamedTuple):
    name: str
    cells: pa.Array
    lines: np.ndarray
    keep: set[str]

    def at(self, found: Any) -> str:
        place = self.cells.index(found).as_py() if isinstance(found, str) else np.argmax(found)
        return f"Line {self.lines[place]}, column {self.name!r}, holds {self.cells[place].as_py()!r}"

    def without(self, words: set[str]) -> "Column":
        absent = pc.is_in(self.cells, _as_array(frozenset(words))).to_numpy(zero_copy_only=False)
        return (
            self._replace(cells=self.cells.take(pa.array(np.arange(len(absent)), mask=absent)))
            if absent.any()
            else self
        )


class Style(NamedTuple):
    separator: str | None
    mark: str | None  # the decimal mark that the user chose, or else the one that the file shows
    decimal: str | None
    day_first: bool | None


def convert(written: Column, style: Style, missing: set[str], as_text: bool) -> Any:
    """Give the column its type. Its first cells say which type to try, and all of them must then agree."""
    column, keep = written, written.keep
    if as_text:
        return pd.array(column.without(missing | {""}).cells, dtype=_TEXT)
    if (values := _plain_numbers(column, style.mark, missing)) is not None:
        return values
    column = column.without(missing | (MISSING - keep))
    if column is not written and (values := _plain_numbers(column, style.mark, missing)) is not None:
        return values
    if b"#" in characters(column.cells)[0]:
        for error in column.cells.filter(pc.match_substring_regex(column.cells, "^#[A-Z][A-Z/0]+[!?]$")).to_pylist():
            refuse(f"{column.at(error)}, where a formula gave no value", column.name, {error} - keep)
    words = column.cells.drop_null()[:1000].unique()[:30].to_pylist()
    filled = [word for word in words if word in keep or word.lower() not in MISSING_NUMBER]
    if mostly_numbers(filled) or re.search(r"(?i)^(true|false)$|\d{4}", filled[0]):
        blanks = column.cells.filter(pc.is_in(pc.ascii_lower(column.cells), pa.array(MISSING_NUMBER)))
        bare = column.without(set(blanks.unique().to_pylist()) - keep)
        if mostly_numbers(filled) and (values := _written_numbers(bare, style)) is not None:
            return _checked_numbers(bare, values, missing, *characters(bare.cells))
        if (values := _truths_or_dates(bare, filled[0].isalpha(), style.day_first)) is not None:
            return values
    if (
        len(words) > 1
        and all(re.fullmatch("[A-Z]{2}", word) for word in words)
        and written.cells.index("NA").as_py() >= 0
    ):
        refuse(f"{written.at('NA')}, which could be a code like {words[0]!r}", column.name, {"NA"} - keep - missing)
    spellings: dict[str, str] = {}
    for word in column.cells.unique().drop_null()[:99].to_pylist() if len(words) <= 20 else []:  # free text may vary
        earlier = spellings.setdefault(unicodedata.normalize("NFKC", word).casefold().rstrip("."), word)
        if earlier != word and not {word, earlier} & keep:
            warn(f"{column.at(word)}, and an earlier line {earlier!r}. Correct one, or pass text=[{column.name!r}].")
            break
    return pd.array(column.cells, dtype=_TEXT)


def _truths_or_dates(column: Column, truths: bool, day_first: bool | None) -> Any:
    if truths:
        values = pc.index_in(pc.ascii_lower(column.cells), pa.array(["false", "true"])).cast(pa.bool_())
        array = pd.BooleanDtype().__from_arrow__(values) if values.null_count else np.array(values)
        return array if values.null_count == column.cells.null_count else None
    readings = [np.array(dates) for dates in read_dates(column.cells, day_first)]
    if len(readings) > 1:  # Most dates in a survey are never analysed, so the doubt should not stop the rest.
        found = column.at(abs(readings[0] - readings[1]) > np.timedelta64(0, "s"))
        warn(f"{found}, which stays text. Pass day_first=True if it starts with the day, or day_first=False.")
    return readings[0] if len(readings) == 1 else None


def _plain_numbers(column: Column, mark: str | None, missing: set[str]) -> Any:
    """Read numbers as a program writes them, with no mark but the one that the file is known to use."""
    cells, (raw, lengths) = column.cells, characters(column.cells)
    hopeful = np.count_nonzero(lengths) == len(cells) - cells.null_count and is_number(
        raw[: lengths[0]].decode() or "0"
    )
    if hopeful and not raw.translate(None, f"0123456789+-eE{mark or ''}".encode()):  # a cast is slow to fail
        with contextlib.suppress(pa.ArrowInvalid):
            if b"," in raw:
                cells, raw = pc.replace_substring(cells, ",", "."), raw.replace(b",", b".")
            values = pc.call_function("cast", [cells], _FLOAT).to_numpy(zero_copy_only=False)
            return _checked_numbers(column, values, missing, raw, lengths)
    return None


def _written_numbers(column: Column, style: Style) -> np.ndarray | None:
    """Read numbers in any notation, or give ``None`` if some cell is no number."""
    cells, settle = column.cells, f"or text={[column.name]!r} to keep the column as text."
    point, comma, raw = read_numbers(cells, "."), read_numbers(cells, ","), characters(cells)[0]
    needs = {".": np.isnan(comma) & ~np.isnan(point), ",": np.isnan(point) & ~np.isnan(comma)}
    if strays := set(pc.filter(cells, np.isnan(np.fmax(point, comma))).drop_null().unique().to_pylist()):
        if {cell.lower() for cell in strays} == {"none"}:
            refuse(f"{column.at(min(strays))}, which among numbers could be zero", column.name, strays - column.keep)
        return None
    if style.mark != "," and style.separator != ";" and could_be_choices(cells.drop_null().unique().to_pylist()):
        raise ValueError(f"{column.at(needs[','])}, perhaps a list of choices. Pass decimal=',' for a number, {settle}")
    for unit in (unit for unit in "%$€£" if unit.encode() in raw):
        lacks = ~np.array(pc.match_substring(cells, unit).fill_null(True)) & (np.fmax(point, comma) != 0)
        if lacks.any():
            raise ValueError(
                f"{column.at(lacks)} beside {cells[lacks.argmin()].as_py()!r}. Use one unit throughout, {settle}"
            )
    if style.separator is None:  # A workbook's own numbers arrive with points, whatever its language.
        comma = np.where(np.abs(point) < np.abs(comma), point, comma)
    # Between commas, another column's decimal comma is too little reason to read 1.234 as thousands.
    elsewhere = None if style.separator == style.mark == "," and b"." in raw else style.mark
    mark = style.decimal or "".join(mark for mark in needs if needs[mark].any()) or elsewhere
    if (differ := np.abs(point - comma) > 0).any() and mark not in needs:
        readings = f"{point[differ][0]:g} with decimal='.', or {comma[differ][0]:g} with decimal=','"
        raise ValueError(f"{column.at(differ)}, which is {readings}. Pass the one that is meant.")
    return np.where(needs[","] | (differ & (mark == ",")), comma, point)


def _checked_numbers(column: Column, values: np.ndarray, missing: set[str], raw: bytes, lengths: np.ndarray) -> Any:
    """Keep identifiers as text, refuse likely codes for missing, and make whole numbers integers."""
    if len(raw) > np.count_nonzero(lengths):
        text, starts = np.frombuffer(raw + b"  ", np.uint8), lengths.cumsum(dtype=np.int32) - lengths
        padded = (text.take(starts) == ord("0")) & (text[1:].take(starts) - ord("0") < 10) & (lengths > 1)
        doubted = padded if b"." in raw else padded | (lengths > 15)
        cell = column.cells[doubted.argmax()].as_py() if doubted.any() else ""
        measured = re.fullmatch(r"0\d\.\d*", cell) and not np.ptp(lengths[lengths > 0])  # as 01.5 is, beside 12.5
        if re.fullmatch(r"0\d+(\.\d*)?|-?\d{16,}", cell) and not measured:
            return pd.array(column.cells, dtype=_TEXT)
    if b".0" not in raw and b".10" in raw:  # as in items numbered 1.1 to 1.12
        tenths = set(column.cells.filter(pc.ends_with(column.cells, ".10")).unique().to_pylist()) - column.keep
        for cell in (cell for cell in sorted(tenths) if column.cells.index(cell[:-1]).as_py() >= 0):
            settle = f"Pass text={[column.name]} if they differ, or keep={sorted(tenths)} if they are one number."
            raise ValueError(f"{column.at(cell)} beside {cell[:-1]!r}. {settle}")
    values = np.where(np.isin(values, [*as_floats(missing)]), np.nan, values) if missing else values
    if codes := suspect_codes(values) - as_floats(column.keep):
        refuse(f"{column.at(values == min(codes))}, which is far from the other values", column.name, codes)
    whole = not (b"." in raw or b"e" in raw or b"E" in raw or "．".encode() in raw) and np.abs(values).max() < 2**53
    return values.astype("int64") if whole and not (b"," in raw and (values % 1).any()) else values


def as_floats(cells: set[str]) -> set[float]:
    return {float(cell) for cell in cells if re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", cell)}


def suspect_codes(values: np.ndarray) -> set[float]:
    """Give the customary codes for missing that lie far from the other values, and are not their total."""
    if np.fmin.reduce(values) not in MISSING_CODES and np.fmax.reduce(values) not in MISSING_CODES:
        return set()
    if len(others := values[~np.isin(values, MISSING_CODES) & ~np.isnan(values)]) < 5:
        return set()
    codes, low, high = np.intersect1d(MISSING_CODES, values), others.min(), others.max()
    nearest, out_of_sign = codes.clip(low, high), (codes < 0) & (low >= 0)
    far = (abs(codes - nearest) > (high - low) * np.where(out_of_sign, 1, 3)) & (abs(nearest / codes - 1.25) > 0.75)
    return set(map(int, codes[(far | (out_of_sign & (codes <= -98))) & (2 * codes != np.nansum(values))]))


def refuse(found: str, name: str, doubted: set[Any]) -> None:
    if values := sorted(doubted):
        raise ValueError(
            f"{found}. Pass missing_values={ {name: values} } if it means missing, or keep={values} if not."
        )
