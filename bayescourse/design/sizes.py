"""What is known of a row besides its predictors: its number of trials, or its exposure."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bayescourse.aliases import Array
from bayescourse.data.columns import select_like
from bayescourse.data.validation import as_counts, as_positive


@dataclass(frozen=True)
class Size:
    """Where each row's ``"trials"`` or ``"exposure"`` comes from: a column's name, or one number for all."""

    role: str
    source: str | float

    def __str__(self) -> str:
        """An aside to follow a count of rows."""
        source = self.source if isinstance(self.source, str) else f"{self.source:g} each"
        return f" ({self.role}: {source})" * (self.source != 1)

    def read(self, columns: Any, rows: int) -> Array:
        check = as_counts if self.role == "trials" else as_positive
        if isinstance(self.source, str):
            return check(columns[self.source], f"The {self.role} column {self.source!r}")
        return np.full(rows, check(self.source, self.role))

    def read_new(self, new: Any) -> Array:
        if isinstance(self.source, str):
            if self.source not in new.columns:
                raise ValueError(
                    f"new needs the column {self.source!r}, with each row's {self.role}. Set it to 1 for a "
                    f"{'probability' if self.role == 'trials' else 'rate'}."
                )
            new = select_like(new, {self.source: np.dtype(float)})
        return self.read(new, len(new))
