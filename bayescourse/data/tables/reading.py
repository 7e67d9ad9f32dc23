"""The steps from a file to a table: its cells, their layout, each column's type, and a look for totals."""

import difflib
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from bayescourse.data.arguments import explains_arguments
from bayescourse.data.tables import files, grid, labelled
from bayescourse.data.tables.columns import Column, Style, convert
from bayescourse.data.tables.layout import find_table
from bayescourse.data.tables.notations import find_mark
from bayescourse.data.tables.summaries import refuse_summaries
from bayescourse.data.validation import suggestion


@explains_arguments
def read_table(
    path: str | os.PathLike[str],
    *,
    sheet: str | None = None,
    header: int | None = None,
    skip: Iterable[int] | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    day_first: bool | None = None,
    encoding: str | None = None,
    missing_values: Iterable[Any] | Mapping[str, Any] = (),
    keep: Iterable[Any] = (),
    text: Iterable[str] = (),
    labels: bool = True,
) -> pd.DataFrame:
    """Read a CSV, TSV, Excel, OpenDocument, SPSS or Stata file of up to 50 MB and five million cells.

    Start with the path alone. Where the file could be read in two ways, a ``ValueError`` names the line, the
    value and the option that settles it. See the lesson ``your-own-data``.

    Parameters
    ----------
    path
        The file. Its extension tells workbooks, SPSS and Stata files from text.
    sheet
        The name of the sheet, if a workbook has data on several.
    header
        The line that names the columns, counting from 1, or 0 if none does. Every column is then read.
    skip
        A list of lines to leave out. All other lines below the header are then taken as data.
    separator, decimal
        The character between cells, and the decimal mark (``"."`` or ``","``).
    day_first
        Whether 01/02/2024 is in February, for a column in which no date settles it.
    encoding
        Needed for text that is not in UTF-8, UTF-16 or Windows-1252.
    missing_values
        More values that mean missing: a list such as ``[-99, "refused"]``, or a list for each named column.
    keep
        Values that look like codes for missing but are real, such as ``["NA", 999]``.
    text
        Columns to keep as they are written, with only empty cells and ``missing_values`` missing.
    labels
        Whether an SPSS or Stata variable whose values all have labels becomes those labels. ``False`` keeps the codes.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import bayescourse as bc
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "pilot.csv")
    ...     _ = path.write_text("Pilot study\\n\\nid;score\\n007;3,5\\n008;n/a\\n")
    ...     bc.read_table(path)
        id  score
    0  007    3.5
    1  008    NaN
    """
    path = _existing_file(path)
    skipped = None if skip is None else _listed(skip)
    # A bare number is refused: pandas would read it as a count of lines.
    if skipped and not (pd.api.types.is_list_like(skip) and all(pd.api.types.is_integer(i) and i > 0 for i in skipped)):
        raise ValueError(f"skip must be a list of line numbers counting from 1, such as [2, 3], not {skip!r}.")
    if header is not None and (type(header) is not int or header < 0):
        raise ValueError(f"header must be a line number counting from 1, or 0 for none, not {header!r}.")
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal must be '.' or ',', not {decimal!r}.")
    if separator is not None and (not isinstance(separator, str) or len(separator) != 1):
        raise ValueError(f"separator must be one character, such as ';' or '\\t', not {separator!r}.")

    text, kept = _listed(text), set(map(str, _listed(keep)))
    if path.suffix.lower() in labelled.READERS:
        if header is not None or skipped or text:
            raise ValueError("header, skip and text do not apply to an SPSS or Stata file. Leave them out.")
        frame, meanings = labelled.read(path)
        for name, codes in _by_column(missing_values, list(frame), text).items():
            frame[name] = labelled.convert(frame[name], meanings.get(name, {}), codes, kept, labels)
        return frame
    cells = files.read_cells(path, sheet, separator, encoding)
    written, lines = find_table(cells, header, skipped)
    mark = decimal or find_mark((written[name] for name in written if name not in text), cells.separator)
    style, table = Style(cells.separator, mark, decimal, day_first), {}
    for name, missing in _by_column(missing_values, list(written), text).items():
        table[name] = convert(Column(name, written[name], lines, kept), style, missing, name in text)
    if skip is None:
        refuse_summaries(list(written.values()), list(table.values()), lines)
    return pd.DataFrame(table)


def _existing_file(name: Any) -> Path:
    if not isinstance(name, str | os.PathLike):
        raise ValueError(f"path must be the name of a file, such as 'survey.csv', not a {type(name).__name__}.")
    path = Path(name).expanduser()
    if path.is_dir():
        raise ValueError(f"{path} is a folder. Give the path of a file in it.")
    if not path.exists():
        close = difflib.get_close_matches(path.name, [other.name for other in path.parent.glob("*")], n=1)
        hint = f" Did you mean {close[0]!r}?" if close else ""
        raise FileNotFoundError(f"There is no file {path.name!r} in {path.parent.resolve()}.{hint}")
    grid.require_size(path.stat().st_size, grid.MAX_BYTES, "bytes")
    return path


def _listed(values: Any) -> list[Any]:
    return list(values) if pd.api.types.is_list_like(values) else [values]


def _by_column(missing_values: Any, names: list[str], text: list[str]) -> dict[str, set[str]]:
    named = missing_values if isinstance(missing_values, Mapping) else {}
    for argument, wanted in [("missing_values", named), ("text", text)]:
        for name in set(wanted).difference(names):
            raise ValueError(f"{argument} names the absent column {name!r}. {suggestion(name, names)}")
    shared = set(map(str, [] if named else _listed(missing_values)))
    return dict.fromkeys(names, shared) | {name: set(map(str, _listed(named[name]))) for name in named}
