"""Tables that an instructor opens in a spreadsheet, read and written as text: 007 and 2,5 stay as they are."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from bayescourse.course.classroom.cells import read_cells
from bayescourse.course.storage import write_text

Row = dict[str, str]


def read_sheet(path: Path, is_header: Callable[[list[str]], bool], wanted: str) -> tuple[list[str], dict[int, Row]]:
    """The header, and the rows below it by line number. A column with no name of its own is given one."""
    lines = read_cells(path, is_header)
    top = next((line for line, cells in lines.items() if is_header(cells)), None)
    if top is None:
        raise ValueError(f"{path} has no column named {wanted}. It starts {next(iter(lines.values()), [])[:8]}.")
    header = [
        name if name and name not in lines[top][:place] else f"{name or 'column'}_{place + 1}"
        for place, name in enumerate(lines[top])
    ]
    rows = {}
    for line, cells in lines.items():
        if line > top and any(cells[len(header) :]):
            raise ValueError(f"Line {line} of {path} has more cells than the header. Name every column.")
        if line > top:
            rows[line] = dict.fromkeys(header, "") | dict(zip(header, cells, strict=False))
    return header, rows


def write_sheet(path: Path, header: Sequence[str], rows: Iterable[Row], *, for_excel: bool = True) -> None:
    """Write a CSV file in one step."""
    text = io.StringIO()
    writer = csv.DictWriter(text, header, restval="", extrasaction="ignore")
    writer.writeheader()
    writer.writerows(rows)
    # Excel needs the byte order mark to read accents; plain readers are happier without it.
    write_text(path, text.getvalue(), "utf-8-sig" if for_excel and not text.getvalue().isascii() else "utf-8")


def as_text(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula, even after a split at semicolons."""
    cell = "".join(character if character.isprintable() else " " for character in cell)
    return cell if cell == "-" else re.sub(r"(^|;)(?=[ \"]*[=+\-@])", r"\1'", cell)


def as_number(cell: str) -> float | None:
    """The number in a cell, with either decimal mark and either minus sign."""
    plain = cell.replace(",", ".").replace("−", "-")
    return float(plain) if re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)", plain) else None
