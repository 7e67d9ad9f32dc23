"""From delimited text or a workbook to a grid of text cells."""

import contextlib
import csv
import io
import itertools
import re
import unicodedata
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.csv import ConvertOptions, ParseOptions, ReadOptions, read_csv

from bayescourse.data.tables import grid, workbooks
from bayescourse.data.tables.notations import is_number
from bayescourse.warning import warn

ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
# These are only refused, as a few words are too little to tell one from another.
OTHER_ENCODINGS = ["cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp932", "cp949", "gb18030", "mac-roman"]


def read_cells(
    path: Path, sheet: str | None = None, separator: str | None = None, encoding: str | None = None
) -> grid.Grid:
    if path.suffix.lower() in workbooks.SUFFIXES:
        return _from_rows(None, *workbooks.read(path, sheet))
    text = unicodedata.normalize("NFC", _decode(path, encoding).removeprefix("\ufeff"))
    text = text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
    text = re.sub("(?m)^```.*", "", text) if text.startswith("```") else text
    if hint := re.match(r'"?sep=(.)"?(?=\n)', text):  # a first line meant for Excel
        separator, text = separator or hint[1], text[hint.end() :]
    separator = separator or _find_separator(_sample(text))
    if separator in " \t" and text.startswith('"') and "\\" in text:
        text = re.sub(r'\\"(?![\t\n]| "| \d)', '""', text)  # R's write.table escapes quotation marks
    if separator == " " and text.startswith('"') and ":" in text:  # and it leaves a date with its time unquoted
        text = re.sub(r'("[^"]*")|\d{4}-\d\d-\d\d \d\d:[\d:.]+', lambda found: found[1] or f'"{found[0]}"', text)
    header, *rows = _split(_sample(text), separator) or [[]]
    # R names each row, but not that column. Between bare commas, an extra cell may come from a decimal instead.
    # Without R's quotation marks, a last cell that is mostly empty may come from a trailing tab.
    is_filled = sum(bool(row[-1]) for row in rows) > (0 if text.startswith('"') else len(rows) / 2)
    named = len({row[0] for row in rows if len(row) == len(header) + 1}) == len(rows) and is_filled
    like_r = separator in " \t" or re.match(r'".*\n"', text)
    if named and like_r and (len(header) > 1 or separator == " " or is_number(rows[0][1])):
        text = '""' + separator + text
    with contextlib.suppress(pa.ArrowInvalid):
        return _read_regular(text, separator, max(map(len, [header, *rows])))
    return _read_ragged(text, separator)


def _decode(path: Path, encoding: str | None) -> str:
    import chardet

    raw = path.read_bytes()
    size = 100 if raw.isascii() else len(raw)
    found = encoding or chardet.detect(raw[:size], include_encodings=ENCODINGS, max_bytes=size)["encoding"] or "utf-8"
    if found == "Windows-1252" and not encoding and not raw.isascii():
        words = b" ".join(sorted({word for word in re.findall(rb"[A-Za-z\x80-\xff]+", raw) if not word.isascii()}))
        other = chardet.detect(words, include_encodings=["utf-8", found, *OTHER_ENCODINGS])["encoding"] or found
        if (read := words.decode(found, "replace")) != words.decode(other, "replace"):
            raise ValueError(f"{path.name} has {read[:40]!r} with encoding='cp1252'. Pass that, or encoding={other!r}.")
    try:
        return raw.decode(found)
    except (UnicodeError, LookupError) as error:
        raise ValueError(f"{path.name} cannot be read as text ({error}). Save it as CSV, or pass encoding=.") from None


def _sample(text: str) -> str:
    return "\n".join(text[:100_000].split("\n", 30)[:30]).strip("\n")


def _split(sample: str, separator: str) -> list[list[str]]:
    return [row for row in csv.reader(io.StringIO(sample), delimiter=separator, skipinitialspace=True) if any(row)]


def _find_separator(sample: str) -> str:
    """Choose the character that splits the longest run of lines into equally many cells."""
    if re.fullmatch(r"[^,;\t|\n]*(\n+(-?\d+(,\d+)?|NA))+", sample):
        return ";"  # a single column, whose commas are decimal marks
    if re.match(r'(.*\n)?"[^"]*" +[^\s,;|]', sample):
        return " "  # as R's write.table does
    runs = {}
    for mark in filter(sample.__contains__, "\t;|,"):  # the comma loses ties, since it has other uses
        widths = itertools.groupby(map(len, _split(sample, mark)))
        runs[mark] = max((len(list(run)) for width, run in widths if width > 1), default=0)
    spaced = re.match(r".*\S +\S", sample) and len({len(line.split()) for line in sample.split("\n")[1:]} - {0}) < 2
    aligned = spaced and re.search(r"(\d +-?| -?\d*\.)[\d.]+(\s|$)", sample)
    if spaced and not (aligned or any(runs.values())) and re.search(r"(?m)\s-?[\d.]+$|^-?[\d.]+ ", sample):
        warn("The file was read as one column. If spaces separate its columns, pass separator=' '.")
    return max(runs, key=runs.__getitem__) if any(runs.values()) else " " if aligned else ","


def _read_regular(text: str, separator: str, width: int) -> grid.Grid:
    """Have Arrow split the text, which is quick. It raises ``ArrowInvalid`` unless all but titles are equally wide."""
    # Arrow would forgive an unmatched quotation mark, and take padding for part of a cell or for more cells.
    mark, names = f"\\x{{{ord(separator):x}}}", list(map(str, range(width)))
    tidy = rf'^(?:(?:"(?:[^"]|"")*"|[^" \n{mark}][^\n{mark}]*{"" if separator == " " else "|"})(?:[{mark}\n]|$))*$'
    doubtful = ('"' in text or separator == " ") and not pc.match_substring_regex(text, tidy).as_py()
    if doubtful or not width or not separator.isascii():
        raise pa.ArrowInvalid
    top = len(titles[0]) if width > 1 and (titles := re.match(f'([^"\n{re.escape(separator)}]*\n)+', text)) else 0
    table = read_csv(
        pa.BufferReader((text[:top].replace("\n", separator * (width - 1) + "\n") + text[top:]).encode()),
        ReadOptions(column_names=names, use_threads=False, block_size=4 * grid.MAX_BYTES),
        ParseOptions(delimiter=separator, newlines_in_values='"' in text, ignore_empty_lines=False),
        ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
    )
    grid.require_size(len(table) * width, grid.MAX_CELLS, "cells")
    cells = pa.concat_arrays([chunk for column in table.columns for chunk in column.chunks])
    raw, lines = grid.characters(cells)[0], np.arange(1, len(table) + 1)
    if b"\n" in raw:
        lines[1:] += np.reshape(pc.count_substring(cells, "\n"), (width, -1)).sum(axis=0).cumsum()[:-1]
    padded = not raw.isascii() or any(byte in raw for byte in b" \t\n\0")
    cells = pc.utf8_trim(cells, grid.PADDING) if padded else cells
    return grid.Grid(cells, lines, np.where(lines > text.count("\n", 0, top), width, 1), separator, [])


def _read_ragged(text: str, separator: str) -> grid.Grid:
    grid.require_size(text.count("\n"), grid.MAX_CELLS, "lines")
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    rows, line = {}, 1
    try:
        for row in reader:
            rows[line], line = row, reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"Line {line}: {error}. Look for an unmatched quotation mark, or pass separator=.") from None
    return _from_rows(separator, rows, [])


def _from_rows(separator: str | None, rows: dict[int, list[str]], hidden: list[int]) -> grid.Grid:
    widths = np.fromiter(map(len, rows.values()), int)
    grid.require_size(widths.max(initial=0) * len(rows), grid.MAX_CELLS, "cells")
    cells = pa.array(itertools.chain(*itertools.zip_longest(*rows.values(), fillvalue="")), pa.string())
    return grid.Grid(pc.utf8_trim(cells, grid.PADDING), np.fromiter(rows, int), widths, separator, hidden)
