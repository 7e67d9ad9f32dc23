"""A file's cells as text in one Arrow array, so that a check takes whole columns at once."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

MAX_BYTES = 50_000_000
MAX_CELLS = 5_000_000
PADDING = " \t\n\r\0\xa0\u2009\u200b\u202f\u3000\ufeff"


class Grid(NamedTuple):
    cells: pa.Array  # one column after another
    lines: np.ndarray  # where each row starts in the file
    widths: np.ndarray  # how many cells each row was written with
    separator: str | None  # None for a workbook
    hidden: list[int]

    def column(self, position: int, rows: np.ndarray) -> pa.Array:
        span = self.cells.slice(position * len(self.lines) + rows[0], rows[-1] - rows[0] + 1)
        return span if len(span) == len(rows) else span.take(rows - rows[0])

    def text(self, rows: Any) -> list[list[str]]:
        places = np.add.outer(np.asarray(rows, int), np.arange(0, len(self.cells), len(self.lines) or 1))
        return self.cells.take(places.ravel()).to_numpy(zero_copy_only=False).reshape(places.shape).tolist()

    @property
    def rows(self) -> dict[int, list[str]]:
        return {int(self.lines[i]): row for i, row in enumerate(self.text(range(len(self.lines)))) if any(row)}


def characters(cells: pa.Array) -> tuple[bytes, np.ndarray]:
    """Give the cells' bytes end to end, which are quick to search, and the length of each cell."""
    starts = np.frombuffer(cells.buffers()[1], np.int32, len(cells) + 1, 4 * cells.offset)
    return bytes(memoryview(cells.buffers()[2])[starts[0] : starts[-1]]), starts[1:] - starts[:-1]


def require_size(found: int, limit: int, unit: str) -> None:
    if found > limit:
        raise ValueError(f"The file has {found:,} {unit}. read_table takes at most {limit:,}: use pandas or Polars.")
