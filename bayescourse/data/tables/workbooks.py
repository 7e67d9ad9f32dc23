"""A sheet's cells, which calamine reads, and what it leaves out: hidden rows and formulas that gave no value."""

import datetime
import io
import re
import unicodedata
from pathlib import Path
from xml.etree.ElementTree import fromstring
from zipfile import ZipFile

from bayescourse.data.tables import grid

SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
Rows = dict[int, list[str]]  # by line number


def read(path: Path, name: str | None) -> tuple[Rows, list[int]]:
    """Give the rows, with a merged label in each row that it spans, and the hidden lines."""
    import xlrd
    from python_calamine import CalamineError, CalamineWorkbook

    raw, is_ods = path.read_bytes(), path.suffix.lower() == ".ods"
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(raw))
        names = [one for one in book.sheet_names if name in (None, one)]
        sheets = [book.get_sheet_by_name(one, load_merged_cells=not is_ods) for one in names]
    except CalamineError as error:
        raise ValueError(f"{path.name} cannot be opened ({error}). Save it again as .xlsx, with no password.") from None
    if len(sheets := [one for one in sheets if one.height] or sheets[:1]) != 1:
        raise ValueError(f"Choose one of the sheets {book.sheet_names}, as in sheet={book.sheet_names[0]!r}.")
    sheet, index = sheets[0], book.sheet_names.index(sheets[0].name)
    grid.require_size(sheet.total_height * sheet.total_width, grid.MAX_CELLS, "cells")
    values: list = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    rows = {line: list(map(_as_text, row)) for line, row in enumerate(values, 1)}
    for (top, left), (bottom, _) in [] if is_ods else sheet.merged_cell_ranges:
        _put(rows, range(top + 2, bottom + 2), left, "".join(rows.get(top + 1, [])[left : left + 1]))
    if raw.startswith(b"PK"):  # every kind but .xls is a zip archive
        return rows, (_complete_ods if is_ods else _complete_xlsx)(ZipFile(io.BytesIO(raw)), index, rows)
    about = xlrd.open_workbook(path, io.StringIO(), formatting_info=True).sheet_by_name(sheet.name).rowinfo_map
    return rows, [i + 1 for i in about if about[i].hidden]


def _as_text(cell: object) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0") if abs(cell) < 1e15 else f"{cell:.17e}"
    cell = cell.total_seconds() if isinstance(cell, datetime.timedelta) else cell
    return unicodedata.normalize("NFC", str(getattr(cell, "value", cell)))  # an error cell has a value


def _put(rows: Rows, lines: range, position: int, text: str) -> None:
    for row in (rows.setdefault(line, []) for line in lines if text):
        row[position : position + 1] = [""] * (position - len(row)) + [text]


def _complete_xlsx(archive: ZipFile, index: int, rows: Rows) -> list[int]:
    if "xl/workbook.xml" not in archive.namelist():
        return []
    link = re.findall(r'<(?:\w+:)?sheet [^>]*?:id="(.*?)"', archive.read("xl/workbook.xml").decode())[index]
    target = fromstring(archive.read("xl/_rels/workbook.xml.rels")).findall(f"*[@Id='{link}']")[0].attrib["Target"]
    xml = archive.read(target[1:] if target.startswith("/") else f"xl/{target}").decode()
    xml = xml.replace("<x:", "<").replace("</x:", "</")  # as Microsoft's own library writes it
    no_value = r'<c r="([A-Z]+)(\d+)"(?![^>]*t="str")[^>]*><f[^<]*(?:</f>)?(?:<v ?/>|<v></v>)?</c>'
    for letters, line in re.findall(no_value, xml):
        position = sum(26**i * (ord(letter) - 64) for i, letter in enumerate(reversed(letters))) - 1
        _put(rows, range(int(line), int(line) + 1), position, "#UNCALCULATED!")
    return list(map(int, re.findall(r'row(?=[^>]* hidden="(?:1|true)")[^>]* r="(\d+)"', xml)))


def _complete_ods(archive: ZipFile, index: int, rows: Rows) -> list[int]:
    hidden, line, table = list[int](), 1, "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
    for row in fromstring(archive.read("content.xml")).findall(f".//{table}table")[index].iter(f"{table}table-row"):
        position, repeats = 0, int(row.get(f"{table}number-rows-repeated", 1))
        if row.get(f"{table}visibility", "visible") != "visible":
            hidden += range(line, min(line + repeats, len(rows) + 1))
        for cell in row:
            shown = "".join(cell.itertext()) if len(cell) or "value-type" in str(cell.keys()) else "#UNCALCULATED!"
            if cell.get(f"{table}formula") and shown.startswith("#"):
                _put(rows, range(line, line + 1), position, shown)
            spanned = range(line + 1, line + int(cell.get(f"{table}number-rows-spanned", 1)))
            _put(rows, spanned, position, "".join(rows.get(line, [])[position : position + 1]))
            position += int(cell.get(f"{table}number-columns-repeated", 1))
        line += repeats
    return hidden
