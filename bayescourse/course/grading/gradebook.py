"""The gradebook, which the grader and the instructor both write to. ``rows.py`` says whose each cell is."""

from pathlib import Path

from bayescourse.course.classroom.file_names import short_hash
from bayescourse.course.classroom.sheets import Row, as_text, read_sheet, write_sheet
from bayescourse.course.grading.first_format import answers_shown
from bayescourse.course.grading.record import FORMATS, SEPARATORS, Record
from bayescourse.course.grading.rows import REASON, Result, adjustment_column, entered_marks, merge
from bayescourse.course.masters.master import Master


def read_gradebook(path: Path, master: Master) -> list[Row]:
    """The rows of an earlier gradebook, if there is one. Refuses any file that would be wrong to replace."""
    if path.suffix.lower() != ".csv":
        raise ValueError(f"--out must name a .csv file, not {path}.")
    if not path.exists() or not path.stat().st_size:
        return []
    header, lines = read_sheet(path, lambda cells: "student" in map(str.lower, cells), "'student'")
    records = [Record.of(row) for row in lines.values() if row.get("record")]
    is_ours = all(each.format in FORMATS and each.homework == master.name for each in records)
    if not (is_ours and any(each.name in header for each in master.problems)):
        raise ValueError(
            f"{path} exists and is not a gradebook for {master.name} that this version reads. Choose another --out."
        )
    renamed = {name: "student" for name in header if name.lower() == "student"}
    if records and all(each.format == "v1" for each in records):
        # In that format a column of this name was the instructor's own, and was never added to the total.
        renamed[adjustment_column(master)] = "your adjustment"
    return [{renamed.get(name, name): cell for name, cell in row.items()} for row in lines.values()]


def graded_before(rows: list[Row], students: list[str]) -> list[str]:
    """Those of these students for whom an earlier run found a file."""
    found = [row for row in rows if row.get("status") and Record.of(row).had_file]
    return [owner for row in found if (owner := _owner(row, students))]


def update_gradebook(path: Path, master: Master, results: list[Result], marking_page: Path) -> list[Row]:
    """Merge the results with the instructor's entries, write the file, and return each result's row."""
    old = read_gradebook(path, master)
    columns = ["student", *(each.name for each in master.problems), adjustment_column(master), REASON]
    columns += ["total", "status", "details", "comment"]
    columns += [name for name in (old[0] if old else ()) if name not in [*columns, "record"]]
    students = [result.student for result in results]
    earlier: dict[str, Row] = {}
    others = []
    for row in old:
        owner = _owner(row, students)
        if owner is not None and owner not in earlier:
            earlier[owner] = row
        elif not row["student"].startswith("? ") or _holds_her_work(row, master):
            others.append(row | {name: as_text(row.get(name, "")) for name in ("student", "details")})
    shown = answers_shown(marking_page) if any(Record.of(row).format == "v1" for row in old) else {}
    rows = [merge(master, result, earlier.get(result.student, {}), shown) for result in results]
    kept = [
        row for each, row in zip(results, rows, strict=True) if not each.is_withdrawn or _holds_her_work(row, master)
    ]
    write_sheet(path, [*columns, "record"], kept + others)
    return rows


def _holds_her_work(row: Row, master: Master) -> bool:
    graders = {"student", "total", "record", *SEPARATORS, *(each.name for each in master.problems)}
    typed = [Record.of(row).typed(row, column) for column in SEPARATORS]
    return any([entered_marks(row, master), *typed, *(cell for name, cell in row.items() if name not in graders)])


def _owner(row: Row, students: list[str]) -> str | None:
    if hashed := Record.of(row).student:
        return next((student for student in students if short_hash(student) == hashed), None)
    exact = [student for student in students if row["student"] in (student, as_text(student))]
    loose = [student for student in students if student.lstrip("0") == row["student"]]
    return (exact or loose)[0] if len(exact or loose) == 1 else None
