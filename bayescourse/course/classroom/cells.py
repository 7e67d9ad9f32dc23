"""The cells of a CSV file or a workbook as text, with advice on faults that an instructor can follow."""

import codecs
import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterator
from pathlib import Path

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
SEPARATORS = ",;\t|"
PADDING = " \t\n\r\0\xa0\u2009\u200b\u202f\u3000\ufeff"
# These are only refused, as a few names are too little to tell one from another.
OTHER_ENCODINGS = ["cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp932", "cp949", "gb18030", "mac-roman"]


def read_cells(path: Path, is_header: Callable[[list[str]], bool]) -> dict[int, list[str]]:
    """The rows that hold something, by line number. The separator is the one that gives the widest header."""
    if path.suffix.lower() in WORKBOOKS:
        return {line: cells for line, row in enumerate(_workbook_rows(path), 1) if any(cells := _tidy(row))}
    try:
        text = _decode(path.read_bytes())
    except UnicodeError:
        raise ValueError(f'Cannot tell which letters {path} holds. Save it again as "CSV UTF-8".') from None
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))  # Moodle's worksheet holds whole essays.

    def header_width(separator: str) -> int:
        return next((len(cells) for _, cells in _split(path, text, separator, strict=False) if is_header(cells)), 0)

    return dict(_split(path, text, max(SEPARATORS, key=header_width), strict=True))


def _decode(raw: bytes) -> str:
    """Unicode, or else what Excel saves in Western Europe and the Americas, if no other code page fits better."""
    if raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return raw.decode("utf-16")
    try:
        return raw.decode("utf-8-sig")
    except UnicodeDecodeError:
        import chardet

        words = b" ".join(sorted({word for word in re.findall(rb"[A-Za-z\x80-\xff]+", raw) if not word.isascii()}))
        likeliest = chardet.detect(words, include_encodings=["utf-8", "cp1252", *OTHER_ENCODINGS])["encoding"]
        if words.decode(likeliest or "cp1252") != words.decode("cp1252"):
            raise
        return raw.decode("cp1252")


def _split(path: Path, text: str, separator: str, strict: bool) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for row in reader:
            if any(cells := _tidy(row)):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error:
        raise ValueError(f"Line {line} of {path} has an unmatched quotation mark. Remove it or close it.") from None


def _workbook_rows(path: Path) -> list[list]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names]
    except CalamineError as error:
        raise ValueError(f"{path} cannot be opened ({error}). Save it again as .xlsx, with no password.") from None
    if len(sheets := [sheet for sheet in sheets if sheet.height]) > 1:
        raise ValueError(f'{path} has data on several sheets. Save the class list alone as "CSV UTF-8".')
    return sheets[0].to_python(skip_empty_area=False) if sheets else []


def _tidy(row: list) -> list[str]:
    """A number of over 15 digits keeps its exponent, which shows that the workbook has rounded it."""
    texts = (f"{cell:.15g}" if isinstance(cell, float) else str(cell) for cell in row)
    return [unicodedata.normalize("NFC", text).strip(PADDING) for text in texts]
