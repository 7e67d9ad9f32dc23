"""Sentences that a reader needs beside a regression's table."""

import numpy as np
import pandas as pd

from bayescourse.aliases import Array
from bayescourse.data.levels import as_number
from bayescourse.design.matrix import Design
from bayescourse.warning import ModelWarning, warn

FEWEST_ROWS = 5  # fewer may have two values by chance


def reference_levels(design: Design) -> list[str]:
    """Say what a coefficient such as ``wool[T.B]`` is compared with."""
    found, names = [], "".join(f":{name}" for name in design.names)
    for factor, fitted in design.coding.factors.items():
        levels = [] if fitted.levels is None else fitted.levels
        absent = [level for level in levels if f":{factor.label}[T.{level}]" not in names]
        if len(absent) == 1:
            found.append(f"{factor.label} = {absent[0]}")
    return [f"Reference level{'s' * (len(found) > 1)}: {', '.join(found)}."] if found else []


def scoring(design: Design) -> str:
    """Which number stands for each label of an ordinal response, if any is not its own."""
    scores = zip(design.categories, np.unique(design.y) if design.categories else (), strict=True)
    return ", ".join(f"{label} as {score:g}" for label, score in scores if as_number(label) != score)


def modelled_outcome(design: Design, table: pd.DataFrame) -> str:
    """Say which of two outcomes the coefficients are about."""
    for name in table.columns:
        if design.response.startswith(f"{name} = "):
            label, column = design.response.removeprefix(f"{name} = "), name if name.isidentifier() else f"`{name}`"
            value = next((each for each in table[name].dropna().unique().tolist() if str(each) == label), label)
            return (
                f"The coefficients are for the log odds that {name} is {label!r}. To model the other outcome, write "
                f"I({column} != {value!r}) as the response."
            )
    expression, bracket, label = design.response.partition(") = ")
    outcome = f"{expression}) is {label!r}" if bracket else f"{design.response} is 1 (true)"
    return f"The coefficients are for the log odds that {outcome}."


def two_valued_response(design: Design) -> str | None:
    """Say so, and what to do, if the response has two values and so cannot have normal or t errors."""
    note = two_values(design.y, design.response)
    return note and note + "".join(f" It takes (1 | {each.name}) in its formula." for each in design.groupings[:1])


def two_values(y: Array, name: str) -> str | None:
    low, high = y.min(), y.max()
    if len(y) < FEWEST_ROWS or low == high or np.any((y > low) & (y < high)):
        return None
    recode = "" if (low, high) == (0, 1) else ", with the response coded as 0 and 1"
    return (
        f"The response {name!r} has only the values {low:g} and {high:g}, but this model has continuous "
        "errors of one size, so its intervals and predictions are not to be trusted. Use logistic regression, "
        f"bc.glm{recode}."
    )


def report_two_values(design: Design) -> list[str]:
    """Warn if the response has two values. Return the notes to show with the fit."""
    note = two_valued_response(design)
    if note is None:
        return []
    warn(note, ModelWarning)
    return [note]
