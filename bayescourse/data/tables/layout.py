"""Find the table in a grid: its header, its data, and the rows and columns that are neither."""

import itertools
import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bayescourse.data.tables.columns import MISSING_NUMBER
from bayescourse.data.tables.grid import Grid, characters
from bayescourse.data.tables.notations import is_number, mostly_numbers
from bayescourse.warning import warn


def find_table(grid: Grid, header: int | None, skip: list[int] | None) -> tuple[dict[str, pa.Array], np.ndarray]:
    """Give each column's cells by name, and the lines of the data. Given ``skip``, all other lines are data."""
    filled = characters(grid.cells)[1].reshape(-1, len(grid.lines) or 1) > 0  # a row for each column
    used = np.flatnonzero(filled.any(axis=0) & ~np.isin(grid.lines, skip or []))
    if not len(used) or not len(rows := _without_rules(grid, used)):
        raise ValueError("The file is empty. Export or save it again.")
    if header and header not in grid.lines[rows]:
        raise ValueError(f"header={header} names an empty line. Lines count from 1.")
    top = _find_header(filled, rows[:200]) if header is None else int(grid.lines.searchsorted(header, "right")) - 1
    names = grid.text([top])[0] if top >= 0 else [""] * len(filled)
    if not len(body := _without_headers(grid, rows[rows > top], names, skip is None)):
        raise ValueError(f"The file has a header on line {grid.lines[top]} and no data below it. Save it again.")
    filled, lines, widths = filled.take(body, axis=1), grid.lines[body], grid.widths[body]
    if top >= 0 and (long := filled[grid.widths[top] :].any(axis=0)).any():
        way_out = "header=0 to read every line as data" if long.all() else f"skip={lines[long][:50].tolist()}"
        raise ValueError(
            f"Line {lines[long][0]} has {widths[long][0]} cells, too many. Quote the separator in a cell, name every "
            f"column, pass header= if another line has the names, or pass {way_out}."
        )
    if header is None:
        _check_header(grid, top, body, filled)
    if skip is None:
        _check_rows(grid, body, used[1:][np.diff(used) > 1])
        if (short := widths < np.flatnonzero(names).max(initial=0) + 1).any():
            not_data(lines[short], f"has {widths[short][0]} cells, fewer than the header")
        not_data(lines[np.isin(lines, grid.hidden)], "is hidden or filtered out in the sheet")
    columns: dict[str, pa.Array] = {}
    for position in np.flatnonzero(filled.any(axis=1) | (np.array(names, object) != "")).tolist():
        name = new = " ".join(names[position].split()) or f"column_{position + 1}"
        if name in columns:
            new = next(new for i in itertools.count(2) if (new := f"{name}_{i}") not in [*columns, *names])
            warn(f"The header repeats {name!r}. The later column is now {new!r}.")
        columns[new] = grid.column(position, body)
    return columns, lines


def _find_header(filled: np.ndarray, rows: np.ndarray) -> int:
    """Take the first row that fills over half the columns, or all the tall ones: titles are narrow."""
    widths, heights = (filled := filled[:, rows]).sum(axis=0), filled.sum(axis=1)
    over_tall = filled[2 * heights > heights.max()].all(axis=0) & (widths > 1)
    beside_row_names = ~filled[0] & (len(filled) == 2)  # R and pandas leave that column unnamed
    return rows[((2 * widths > widths.max()) | over_tall | beside_row_names).argmax()]


def _without_rules(grid: Grid, rows: np.ndarray) -> np.ndarray:
    """Drop rows of dashes. Among words, short ones are values, except as "no units" in the second row."""
    starts = rows[(characters(pc.utf8_ltrim(grid.column(0, rows), "-–—="))[1] == 0) & (grid.widths[rows] > 1)]
    ruled = {i: row for i, row in zip(starts, grid.text(starts), strict=True) if not "".join(row).strip("-–—=")}
    cells = list(itertools.chain(*grid.text(rows[:20]))) if ruled else []
    short_rules: Any = rows if any(map(is_number, cells)) else [] if "+" in cells else rows[:2]
    return rows[~np.isin(rows, [i for i, row in ruled.items() if max(map(len, row)) > 2 or i in short_rules])]


def _without_headers(grid: Grid, rows: np.ndarray, names: list[str], survey: bool) -> np.ndarray:
    """Drop the header where pasted files repeat it, and the questions and codes that Qualtrics puts below it."""
    for place, row in reversed(list(enumerate(grid.text(rows[:2]), 1))) if survey and all(names) else []:
        # "Start Date" stands under "StartDate". A ticked box that repeats its column's name exactly is data.
        echoes = sum(a != b and a.lower() == b.replace(" ", "").lower() for a, b in zip(names, row, strict=True))
        if '{"ImportId"' in "".join(row) or (echoes > 1 and all(row) and not any(map(is_number, row))):
            return _without_headers(grid, rows[place:], names, False)
    if not len(rows) or len(names) < 2 or not (name := max(names)):
        return rows
    alike = np.flatnonzero(pc.equal(grid.column(names.index(name), rows), name))
    return np.delete(rows, alike[[row == names for row in grid.text(rows[alike])]])


def _under_numbers(rows: list[list[str]], data: list[list[str]]) -> list[list[str]]:
    """Cut the rows down to what they hold in the first columns that are mostly numbers in the data."""
    columns = ([row[i] for row in data if row[i].lower() not in MISSING_NUMBER] for i in range(len(data[0]))[:50])
    numeric = [i for i, column in enumerate(columns) if column and mostly_numbers(column)]
    return [[row[i] for i in numeric if row[i].lower() not in MISSING_NUMBER] for row in rows]


def _check_header(grid: Grid, top: int, body: np.ndarray, filled: np.ndarray) -> None:
    """Refuse a guessed header unless it alone names every column of one table, in words."""
    above, names, *data = grid.text([max(top - 1, 0), top, *body[:10]])
    heads, upper = _under_numbers([names], data)[0], np.trim_zeros(np.array(above, object) != "")
    occupied = np.flatnonzero(filled.any(axis=1))
    blocks = np.split(occupied, np.flatnonzero(np.diff(occupied) > 1) + 1)  # the columns between empty ones
    ends_early = len(blocks) > 1 and any(len(block) > 1 and not filled[block, -2:].any() for block in blocks)
    if heads and (any if top else all)(map(is_number, heads)):
        doubt = f"holds {next(filter(is_number, heads))!r} where a name should be"
    elif not data[0][0] and {"Response", "Open-Ended Response"} & set(data[0]):  # as SurveyMonkey writes
        return not_data(grid.lines[body[:1]], "seems to be a second header row")
    elif top and len(upper) > 1 and not (upper.all() and len(set(names) - {""}) == sum(map(bool, names))):
        doubt = "seems to be the lower of two header rows"
    elif ends_early or not all(names[i] for i in occupied[1:]):
        doubt = "leaves a column unnamed, or there are notes or a second table beside the data"
    else:
        return
    line = grid.lines[top]
    raise ValueError(f"Line {line} {doubt}. Pass header={line} if it has the names, header=0 if none has, or another.")


def _check_rows(grid: Grid, body: np.ndarray, after_gap: np.ndarray) -> None:
    """Refuse a row without numbers that comes before the data, after an empty row, or as a note at the end."""
    gaps = set(body[np.isin(body, after_gap)].tolist()) if 2 * len(after_gap) < len(body) else set()
    places = sorted({*body[:15].tolist(), *gaps, *body[-5:].tolist()})
    cells = _under_numbers(rows := grid.text(places), rows[:20])
    numbered = [i for i, some in enumerate(cells) if any(map(is_number, some))]
    worded = sorted(set(range(len(rows))).difference(numbered))
    for i in reversed(worded):
        line, first, n_above = grid.lines[places[i]], next(filter(None, rows[i])), np.searchsorted(numbered, i)
        # The more different words stand in place of numbers, the further down they can still be a header.
        if i < 10 and (
            len(set(cells[i])) > n_above or (places[i] in gaps and not n_above and (cells[i] or not numbered))
        ):
            reason = f"holds {(cells[i] or [first])[0]!r}, like names or units. If it has the names, pass header={line}"
            not_data(grid.lines[body[: i + 1]], f"may be no data: line {line} {reason}" if i else reason)
    for i in worded:
        (first, *others), n_above = filter(None, rows[i]), np.searchsorted(numbered, i)
        note = not others and len(rows[i]) > 1 and (cells[i] or re.search(r"^[*†#]|: |( .*){3}", first))
        at_end = n_above == len(numbered) and i >= len(rows) - 5
        if (at_end and note) or (places[i] in gaps and numbered and (cells[i] or at_end)):
            not_data(grid.lines[body[body >= places[i]]], f"starts with {first!r}, like a footnote or a second table")


def not_data(lines: np.ndarray, reason: str) -> None:
    if len(lines):
        skip = (
            f"range({lines[0]}, {lines[-1] + 1})" if lines[-1] - lines[0] + 1 == len(lines) > 9 else lines[:50].tolist()
        )
        raise ValueError(f"Line {lines[0]} {reason}. Pass skip={skip} to leave that out, or skip=[] if all is data.")
