"""The owners file, in which the instructor says whose an upload is, and ids as a spreadsheet leaves them."""

from dataclasses import dataclass
from pathlib import Path

from bayescourse.course.classroom.roster import Person
from bayescourse.course.classroom.sheets import Row, as_text, read_sheet, write_sheet

NOBODY = "nobody"
Question = tuple[str, str]  # an uploader or a file, and the file's fingerprint


@dataclass(frozen=True)
class Doubt:
    """Why an upload waits. ``suggested`` is the student whom it claims to be from, if nothing speaks against that."""

    why: str
    suggested: str = ""


def as_assigned(people: dict[str, Person], signed: set[str]) -> dict[str, str]:
    """The id under which each was given her notebook. A roster may since have lost its case or leading zeros."""
    unlisted = {_loosely(each): each for each in sorted(signed - set(people))}
    return {each: each if each in signed else unlisted.pop(_loosely(each), each) for each in people}


def _loosely(student: str) -> str:
    return student.casefold().lstrip("0")


def read_decisions(path: Path, students: list[str]) -> dict[Question, str]:
    """The ids that the instructor has typed into the owners file."""
    decisions = {}
    for line, row in _owner_rows(path).items():
        if typed := row["student"]:
            known = [each for each in {*students, NOBODY} if _loosely(typed) in map(_loosely, (each, as_text(each)))]
            if typed not in known and len(known) != 1:
                raise ValueError(f"Line {line} of {path} names {typed!r}. Give an id from the roster, or {NOBODY!r}.")
            decisions[_question(row)] = typed if typed in known else known[0]
    return decisions


def ask_for_decisions(path: Path, undecided: dict[Question, Doubt]) -> list[str]:
    """List what waits for the instructor, keeping all that she has typed. Returns the lines of a summary."""
    old = list(_owner_rows(path).values())
    asked = set(map(_question, old))
    new = [
        {"upload": label, "student": "", "why": as_text(doubt.why), "contents": contents}
        for (label, contents), doubt in undecided.items()
        if (label, contents) not in asked
    ]
    suggested = {question: as_text(doubt.suggested) for question, doubt in undecided.items() if doubt.suggested}
    # She copies the whole column, so it repeats her decisions and holds no suggestion that has lapsed.
    rows = [row | {"suggested": row["student"] or suggested.get(_question(row), "")} for row in old + new]
    if undecided or any(row.get("suggested", "") != now["suggested"] for row, now in zip(old, rows, strict=False)):
        write_sheet(path, list(dict.fromkeys(["upload", "student", "suggested", "why", "contents", *rows[0]])), rows)
    lines = [f"Uploads whose owner you must name, {len(undecided)} in all: {path}"] if undecided else []
    if any(not contents for _, contents in undecided):
        lines.append(
            "The roster does not say who these uploaders are. If Canvas's gradebook or Moodle's worksheet has your "
            "students' ids, export it and give it as --roster. Or fill in the owners file's column 'student'"
            + (": check the column 'suggested', which goes by the notebooks alone, and copy it." if suggested else ".")
        )
    return lines


def _question(row: Row) -> Question:
    return row["upload"], row.get("contents", "")


def _owner_rows(path: Path) -> dict[int, Row]:
    if not path.exists():
        return {}
    return read_sheet(path, lambda cells: {"upload", "student"} <= set(cells), "'upload' or 'student'")[1]
