"""A row is a summary if its numbers match one statistic of the other rows too well for luck."""

import math
import re
from typing import Any

import numpy as np
import pyarrow as pa

from bayescourse.data.tables.layout import not_data

# How likely the match may be by luck, under a label like the others, one more new name, or one out of pattern.
ORDINARY, NEW, ODD = 1e-4, 0.02, 1.0
LONGEST = {ORDINARY: 2, NEW: 4, ODD: 8}  # how many rows of summaries such a label may head


def refuse_summaries(written: list[pa.Array], typed: list[Any], lines: np.ndarray) -> None:
    numeric = [i for i, values in enumerate(typed[:50]) if isinstance(values, np.ndarray) and values.dtype.kind in "fi"]
    labels = [cells for i, cells in enumerate(written[:3]) if i == 0 or not isinstance(typed[i], np.ndarray)]
    X = np.array([typed[i] for i in numeric if i or (np.diff(typed[0][:-1]) != 1).any()], float)  # but for a counter
    if not len(X) or len(lines) < 3:
        return
    if len(lines) < 2000:
        not_data(
            lines[_subtotals(np.nansum(X[~np.isnan(X[:, -1])], axis=0).tolist(), labels)],
            "and others like it hold subtotals",
        )
    # The top is searched as a table upside down, and more warily: summaries are rare there, and controls common.
    for step, most, caution in [(1, 8, 1), (-1, 2, 4)]:
        ends = [(cells[-40:] if step == 1 else cells[:40]).to_pylist()[::step] for cells in labels]
        limits = np.max([_allowed_luck(end, min(most, len(lines) - 2), end is ends[0]) for end in ends], axis=0)
        for size in (size for size in range(len(limits), 0, -1) if size <= LONGEST[limits[-size]]):
            (limit, *later), (data, rows) = limits[-size:], np.split(X[:, ::step], [-size], axis=1)
            rest = (_luck(data, row, limit, False) <= 1 for row, x in zip(rows.T[1:], later, strict=True) if x != ODD)
            if caution * _luck(data, rows[:, 0], limit, size == 1) <= limit and all(rest):
                not_data(np.sort(lines[::step][-size:]), f"({ends[0][-size]!r}) holds totals, means or the like")


def _allowed_luck(labels: list[str], size: int, leftmost: bool) -> list[float]:
    """Rate each of the last labels against those before it. Numbered labels, such as p1 and p2, are alike."""
    shapes, limits = re.sub(r"-?\d[\d.,e-]*", "0", "\0".join(labels)).split("\0"), []
    usual = shapes[:-size]
    for shape in shapes[-size:]:
        breaks_pattern = shapes.count(shape) == 1 and all(usual.count(other) > 1 for other in usual)
        odd = leftmost and (breaks_pattern or re.fullmatch("(?i)|total|sum|mean|average|median|sd|min|max", shape))
        limits.append(ORDINARY if shape in usual else ODD if odd else NEW)
        usual += [] if odd else [shape]
    return limits


@np.errstate(all="ignore")
def _luck(data: np.ndarray, row: np.ndarray, limit: float, alone: bool) -> float:
    """Give the chance that an ordinary row would match a statistic as well. ``data`` has a row for each column."""
    if limit == ORDINARY and (data[:, -200:] == row[:, None]).any(axis=1).mean() >= 0.5:
        return math.inf  # it has everyday values
    known, low, high = ~np.isnan(data), np.fmin.reduce(data, axis=1), np.fmax.reduce(data, axis=1)
    n, total = np.count_nonzero(known, axis=1), data.sum(axis=1, where=known)
    variance = np.square(data - (total / n)[:, None]).sum(axis=1, where=known) / (n - 1)
    statistics = [total, total / n, variance, *np.sqrt([variance, variance / n, variance * (n - 1) / n]), total / 2, n]
    if limit == ODD or (limit == NEW and n.max() < 2000):  # ordinary rows often equal these
        middle = np.take_along_axis(np.sort(data), np.array([(n - 1) // 2, n // 2]).T, axis=1)
        statistics += [low, high, middle.mean(axis=1)]
    units = 10.0 ** -np.arange(9)[:, None]
    unit = np.where(abs(row / units - np.rint(row / units)) < 1e-6, units, 1e-8).max(axis=0)  # the last digit shown
    errors = abs(row - np.array(statistics)) / np.maximum(0.501 * unit, 1e-9 * abs(row))
    errors[0] /= np.where(unit < 1, np.sqrt(n), 1)  # in a total, the rounding of each term adds up
    # A cell matches by luck as often as the others come that close. To pass for a total, it must also be the largest.
    chance = np.fmax((abs(data[:, -500:].T - row) <= unit / 2).mean(axis=0), 2 * unit / (high - low))
    is_total = (errors[0] <= 1) & (abs(row) > np.fmax(high, -low))
    chance = np.where(
        is_total, 2 * unit / abs(row) / (n + 1) ** n.clip(0, 4), np.where((chance < 0.15) & (row != 0), chance, 1)
    )
    misses = ((errors > 1) & ~np.isnan(row)).sum(axis=1)
    lucks = np.where(errors <= 1, chance, 1).prod(axis=1) * 10.0**misses
    lucks[6:10] *= 5 if alone else 1  # a count or an extreme says little by itself
    if limit > ORDINARY:  # one clear total is enough, as the other cells may be weighted rates
        lucks[0] = min(lucks[0], 10 * chance[is_total].min(initial=math.inf))
    return lucks[(errors <= 1).any(axis=1) & ((misses == 0) | (limit > ORDINARY))].min(initial=math.inf)


def _subtotals(sums: list[float], labels: list[pa.Array]) -> list[int]:
    """Give the rows, with labels of their own, that each add up those since the one before, to the table's end."""
    rows, start, total = list[int](), 0, 0.0
    for i, value in enumerate(sums):
        if i >= start + 2 and value and math.isclose(value, total):
            rows, start, total = [*rows, i], i + 1, -value
        total += value
    columns = map(np.array, labels if len(rows) > 1 and start >= len(sums) - 1 else [])
    own = any(set(names[rows]).isdisjoint(np.delete(names[:start], rows)) for names in columns)
    return [*rows, *range(start, len(sums))] if own else []
