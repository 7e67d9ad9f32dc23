"""One row of the gradebook: what grading found, merged with what the instructor entered."""

from dataclasses import dataclass, field

from bayescourse.course.classroom.file_names import short_hash
from bayescourse.course.classroom.sheets import Row, as_number, as_text
from bayescourse.course.grading.first_format import hash_as_shown, last_marked
from bayescourse.course.grading.record import SEPARATORS, UNKNOWN, Marked, Record, answer_hash, pieces, word_hash
from bayescourse.course.grading.statuses import HELD
from bayescourse.course.grading.uploads import Upload
from bayescourse.course.marking.verdicts import Verdict
from bayescourse.course.masters.master import Master

REASON = "adjustment reason"
CHANGED = "answer changed"
OLD_TOTAL = "old total"
DOUBTED = "adjustment?"  # in a record, the adjustment that an old total became
MOST_DETAILS = 1000


@dataclass
class Result:
    """What grading found for one student. A mark of ``None`` waits for the instructor."""

    student: str
    statuses: dict[str, str]
    marks: dict[str, float | None]
    verdicts: dict[str, list[Verdict]] = field(default_factory=dict)
    written: dict[str, str] = field(default_factory=dict)
    code: str = ""
    upload: Upload | None = None
    is_anothers: bool = False
    """Whether the notebook may hold someone else's words."""
    is_undecided: bool = False
    """Whether an upload that waits for the instructor's word may be hers."""
    is_withdrawn: bool = False
    """Whether she is not in the class, and no file counts as hers. Her row stays only for what was typed into it."""

    @property
    def is_student(self) -> bool:
        """False for the row of a file that is nobody's, and for one that is withdrawn."""
        return not (self.student.startswith("? ") or self.is_withdrawn)

    def answer(self, problem: str) -> str:
        """What a mark for this problem is given to."""
        return self.written.get(problem, self.code)

    @property
    def held_for(self) -> list[str]:
        """The statuses that keep her mark and her page from going out."""
        held = HELD | {"model answers", "missing"} if self.is_undecided else HELD
        return [each for each in self.statuses if each in held]


def adjustment_column(master: Master) -> str:
    """The column for penalties and bonuses, which gives way to a problem of the same name."""
    return "total adjustment" if any(each.name == "adjustment" for each in master.problems) else "adjustment"


def merge(master: Master, result: Result, old: Row, shown: dict[tuple[str, str], str]) -> Row:
    """The new row. Faults in the instructor's entries are added to the result's statuses.

    ``shown`` holds the answers on the marking page that goes with a format 1 row.
    """
    before = Record.of(old)
    entered = entered_marks(old, master)
    if before.format == "v1":
        before.answers = {name: last_marked(old, shown.get((result.student, name))) for name in entered}
    ours = {name: "" if mark is None else f"{mark:g}" for name, mark in result.marks.items() if name not in entered}
    row = old | ours
    odd, remarks = _check_marks(master, result, entered)
    if typed_total := _typed_total(master, old, before):
        _adopt_total(master, row, old, before, odd, remarks)
    if adjustment(master, row) is None:
        odd.append("the adjustment is neither a number nor a percentage, and counts as 0")
    elif total(master, row) > master.points >= subtotal(master, row) and not row.get(REASON):
        odd.append(f"the adjustment takes the total above {master.points:g}; if you mean it, give a reason")
    if not typed_total or row[adjustment_column(master)] != old.get(adjustment_column(master), ""):
        row["total"] = ours["total"] = f"{total(master, row):g}" if _has_marks(master, result, row) else ""
    answers = {each.name: _marked(each.name, result, entered, old, before) for each in master.problems}
    if changed := [name for name, each in answers.items() if each.marked != each.shown]:
        was = "may have been" if any(answers[name].marked == UNKNOWN for name in changed) else "was"
        result.statuses[CHANGED] = f"your mark for {', '.join(changed)} {was} given to an earlier answer"
    if _may_predate_marks(master, row, old, before):
        ours[DOUBTED] = f"{adjustment(master, row):g}"
        doubt = f"your total may leave out your mark for {', '.join(entered)}"
        result.statuses[OLD_TOTAL] = f"{doubt}; check the adjustment of {ours[DOUBTED]}"
    if odd:
        result.statuses["odd mark"] = " | ".join(odd)
    record = Record(master.name, short_hash(result.student), ours, answers, had_file="missing" not in result.statuses)
    details = " | ".join([*result.statuses.values(), *remarks])[:MOST_DETAILS]
    for column, text in {"status": ", ".join(result.statuses), "details": details}.items():
        own, typed = pieces(as_text(text), column), before.typed(old, column)
        own = own or ["ok"] * (column == "status" and not typed)
        record.words |= {word_hash(piece) for piece in own if piece not in typed}
        row[column] = SEPARATORS[column].join(dict.fromkeys([*own, *typed]))
    return row | {"student": as_text(result.student), "record": str(record)}


def entered_marks(row: Row, master: Master) -> Row:
    """The problems' marks in this row that the grader did not put there."""
    ours = Record.of(row).marks
    names = [problem.name for problem in master.problems]
    return {name: row[name] for name in names if row.get(name) and not _same(row[name], ours.get(name, ""))}


def subtotal(master: Master, row: Row) -> float:
    """The sum of the problems' marks."""
    return round(sum(as_number(row.get(problem.name, "")) or 0 for problem in master.problems), 2)


def adjustment(master: Master, row: Row) -> float | None:
    """The points to add, from a cell such as -2 or -10%. None if the cell cannot be read."""
    cell = row.get(adjustment_column(master), "").replace(" ", "")
    number = as_number(cell.removesuffix("%")) if cell else 0.0
    return round(number / 100 * subtotal(master, row), 2) if number and cell.endswith("%") else number


def total(master: Master, row: Row) -> float:
    """The marks and the adjustment, and no less than zero."""
    return max(round(subtotal(master, row) + (adjustment(master, row) or 0), 2), 0)


def _has_marks(master: Master, result: Result, row: Row) -> bool:
    return "unclear owner" not in result.statuses and any(row.get(each.name) for each in master.problems)


def _check_marks(master: Master, result: Result, entered: Row) -> tuple[list[str], list[str]]:
    """Faults in the marks that she entered, and remarks on those that replace automatic ones."""
    odd, remarks = [], []
    for problem in (each for each in master.problems if each.name in entered):
        number, automatic = as_number(entered[problem.name]), result.marks[problem.name]
        if number is None:
            odd.append(f"{problem.name} is not a number and counts as 0")
        elif not 0 <= number <= problem.points:
            odd.append(f"{problem.name} is outside 0 to {problem.points:g}")
        elif automatic not in (None, number):
            remarks.append(f"kept your mark for {problem.name} (automatic: {automatic:g})")
    return odd, remarks


def _typed_total(master: Master, old: Row, before: Record) -> bool:
    """A total that only adds up its row is no decision of hers."""
    cell = old.get("total", "")
    return bool(cell) and not _same(cell, before.marks.get("total", "")) and as_number(cell) != total(master, old)


def _adopt_total(master: Master, row: Row, old: Row, before: Record, odd: list[str], remarks: list[str]) -> None:
    """Turn a typed total into an adjustment, so that marks entered later are still added."""
    number, column = as_number(old["total"]), adjustment_column(master)
    row.setdefault(column, "")
    if number is None or not 0 <= number <= master.points:
        odd.append(f"the total is not a number from 0 to {master.points:g}")
    elif old.get(column) and as_number(before.marks.get("total", "")) != total(master, old):
        odd.append("the total disagrees with the marks and the adjustment; empty it")
    else:
        row[column] = f"{round(number - subtotal(master, old), 2):g}"
        remarks.append(f"your total of {number:g} became an adjustment")


def _may_predate_marks(master: Master, row: Row, old: Row, before: Record) -> bool:
    """In format 1 a typed total stood still while marks were entered. A new adjustment ends the doubt."""
    if not (entered_marks(old, master) and (points := adjustment(master, row))):
        return False
    if before.format == "v1":
        return _typed_total(master, old, before)
    return OLD_TOTAL in old.get("status", "") and points == as_number(before.marks.get(DOUBTED, ""))


def _marked(name: str, result: Result, entered: Row, old: Row, before: Record) -> Marked:
    """Which answer the instructor's mark belongs to. She confirms a mark by changing it, or by deleting the flag."""
    last, mark = before.answers.get(name), entered.get(name, "")
    is_unseen = result.is_undecided or result.is_withdrawn or "unclear owner" in result.statuses
    now = last.shown if last and is_unseen else answer_hash(result.answer(name))
    if last is None or not mark or last.shown == last.marked == hash_as_shown(result.answer(name)):
        return Marked(now, now, mark)
    is_confirmed = CHANGED not in old.get("status", "") or not (mark == last.mark or _same(mark, last.mark))
    return Marked(now, last.shown if is_confirmed else last.marked, mark)


def _same(cell: str, other: str) -> bool:
    return as_number(cell) is not None and as_number(cell) == as_number(other)
