"""Numbers and dates as people write them."""

import contextlib
import itertools
import re
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayescourse.data.tables.grid import characters

_SPACES, _DIGIT = " \xa0\u2009\u202f", "[0-9０-９]"
_WRITTEN = {
    mark: rf"^(?:[%$€£][{_SPACES}]?)?[+−–－-]?[%$€£]?"
    rf"(?:(?:{_DIGIT}+[{marks}]?{_DIGIT}*|[{marks}]{_DIGIT}+)(?:[eE][+−-]?{_DIGIT}+)?|(?i:inf|infinity)"
    rf"|[1-9]{_DIGIT}{{0,2}}(?:[{thousands}'’{_SPACES}]{_DIGIT}{{3}})+(?:[{marks}]{_DIGIT}*)?)(?:[{_SPACES}]?[%$€£])?$"
    for mark, marks, thousands in [(".", ".．", ","), (",", ",", ".")]
}
is_number, _with_point, _with_comma = (re.compile(x).match for x in ["|".join(_WRITTEN.values()), *_WRITTEN.values()])
_TIMES = {"": "", r"([ T])\d+:\d\d": "{3}%H:%M", r"([ T])\d+:\d\d:\d\d(\.\d+)?": "{3}%H:%M:%S"}
_TIMES |= {f"{time} ?[AP]M": f"{form} %p".replace("H", "I") for time, form in _TIMES.items()}
_YEAR_FIRST = r"\d{4}([-/.])(?P<month>\d\d?)([-/.])\d\d?", "%Y{0}{month}{2}%d"
_DAY_FIRST = r"\d\d?([-/. ])(?P<month>\w+)([-/. ])\d{4}", "%d{0}{month}{2}%Y"
_MONTH_FIRST = r"(?P<month>\w+)([-/ ])\d\d?([-/ ]|, )\d{4}", "{month}{1}%d{2}%Y"


def mostly_numbers(cells: Sequence[str]) -> bool:
    return 2 * sum(map(bool, map(is_number, cells))) >= len(cells)


def find_mark(columns: Iterable[pa.Array], separator: str | None) -> str | None:
    """Look for a number that proves the file's decimal mark: 1,5 proves the comma, and 1,500 proves nothing."""
    shown, usual = set[str](), separator in (",", " ")
    for column in itertools.islice((x for x in columns if re.search(b"[.,]", characters(x)[0][:1000])), 50):
        cells = [cell for cell in column[:200].to_pylist() if cell and cell.count(".") < 2]  # unlike an IP address
        if mostly_numbers(cells[:10]) and not could_be_choices(cells):
            proofs = (cell for cell in cells if bool(_with_point(cell)) != bool(_with_comma(cell)))
            shown |= {"." if _with_point(cell) else "," for cell in itertools.islice(proofs, 1)}
            # No program writes both 1.250 and 980 for decimals, and no price has three.
            usual &= not re.search(r",|[$€£]|^(?=.*\.\d\d0 ).* \d+ ", f" {' '.join(cells)} ")
    return min(shown) if len(shown) == 1 else "." if usual and not shown else None


def could_be_choices(cells: list[str]) -> bool:
    """Tell whether the commas could separate the boxes ticked in a survey, as in 1,3 and 2,4,5."""
    lists = [cell.split(",") for cell in cells if "," in cell or "." in cell]
    return bool(lists) and all(x == [str(box) for box in range(1, 100) if str(box) in x] for x in lists)


def read_numbers(cells: pa.Array, mark: str) -> np.ndarray:
    """Read the cells with this decimal mark. Those that are then no number give NaN."""
    cells = pc.if_else(pc.match_substring_regex(cells, _WRITTEN[mark]), pc.utf8_normalize(cells, "NFKC"), None)
    cells = pc.replace_substring_regex(pc.replace_substring_regex(cells, "[−–]", "-"), rf"[^\w{mark}-]", "")
    return pc.replace_substring(cells, mark, ".").cast(pa.float64()).to_numpy(zero_copy_only=False)


def read_dates(cells: pa.Array, day_first: bool | None) -> list[pa.Array]:
    """Give each distinct way of reading all the cells as dates: none, one, or two for such as 01/02/2024."""
    with contextlib.suppress(pa.ArrowInvalid):
        cells[:20].cast(pa.timestamp("us"))  # failing on every cell is slow
        return [cells.cast(pa.timestamp("us"))]
    orders = [_YEAR_FIRST, _MONTH_FIRST, _DAY_FIRST] if day_first is False else [_YEAR_FIRST, _DAY_FIRST, _MONTH_FIRST]
    readings = [dates for order in orders if _in_order(cells[:20], *order) and (dates := _in_order(cells, *order))]
    return readings if day_first is None and readings[:1] != readings[-1:] else readings[:1]


def _in_order(cells: pa.Array, pattern: str, order: str) -> pa.Array | None:
    """Try the format of the first unread cell on all the cells, until none is unread."""
    dates = pa.nulls(len(cells), pa.timestamp("us"))
    while (place := pc.and_(dates.is_null(), cells.is_valid()).index(True).as_py()) >= 0:
        for time, form in _TIMES.items():
            if parts := re.fullmatch(pattern + time, cells[place].as_py()):
                form = (order + form).format(*parts.groups(), month="%m" if parts["month"].isdigit() else "%b")
                spelled = pc.replace_substring_regex(cells, r"Sept\b", "Sep") if "%b" in form else cells
                dates = pc.coalesce(dates, pc.strptime(spelled, form, "us", error_is_null=True))
                if re.search(r":\d\d\.", parts[0]):  # Arrow cannot read a fraction of a second
                    slow = pd.to_datetime(np.array(spelled), format=form.replace("%S", "%S.%f"), errors="coerce")
                    dates = pc.coalesce(dates, pa.array(slow.as_unit("us")))
        if not dates[place].is_valid or pc.year(pc.min(dates)).as_py() < 1000:
            return None
    early = cells.filter(pc.less(pc.day(dates), 4))  # older versions of Arrow take 31 February for 3 March
    return None if pc.match_substring_regex(early, r"^[^:]*\b(29|30|31)(\b|T)").true_count else dates
