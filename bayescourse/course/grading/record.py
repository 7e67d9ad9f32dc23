"""The last cell of a gradebook's row, which says what the grader put in the others.

A cell that differs from its record is the instructor's. Because the record travels with the row, that holds after a
spreadsheet has sorted the rows, turned 007 into 7, or saved a stale copy.
"""

import re
import unicodedata
from dataclasses import dataclass, field
from urllib.parse import quote, unquote

from bayescourse.course.classroom.file_names import short_hash
from bayescourse.course.classroom.sheets import Row, as_text

FORMATS = ("v1", "v2")
UNKNOWN = "?"  # in place of the hash of an answer that a v1 record did not keep
SEPARATORS = {"status": ", ", "details": " | "}
# A v1 record does not list the grader's words, so they are known by their form.
V1_WORDS = {
    "status": r"ok|blank|cell errors|timed out|out of memory|too much output|too many processes|kernel died|missing"
    r"|could not start|corrupt|too large|wrong homework|unknown format|renamed|duplicate|not own notebook|odd mark"
    r"|not on roster|unknown student|data changed",
    "details": r"no file was found|nothing was filled in|kept your total|kept your mark for \w+ \(automatic: [\d.]+\)"
    r"|took .* and not \S+( \(\d+\))?\.\w+|handed in as .*\.\w+|(code cell \d+|trying \w+|the kernel did not start): .*"
    r"|\w+ is (outside 0 to [\d.]+|not a number and counts as 0)|.*; marked with this student's data"
    r"|.*; rename it to STUDENT\.ipynb|.*: not a notebook \(.*\)|the master now draws other data than this notebook"
    r" was given|was given this homework, but is not on this roster",
}


@dataclass(frozen=True)
class Marked:
    """For one problem: hashes of the answer that was last shown and of the one that ``mark`` was given for."""

    shown: str
    marked: str
    mark: str


@dataclass
class Record:
    """Written as words: the format, the homework, a hash of the id, and then ``name=value`` pairs."""

    homework: str = ""
    student: str = ""
    marks: dict[str, str] = field(default_factory=dict)
    answers: dict[str, Marked] = field(default_factory=dict)
    words: set[str] = field(default_factory=set)
    """A hash of each piece of the status and the details."""
    had_file: bool = False
    format: str = FORMATS[-1]

    @classmethod
    def of(cls, row: Row) -> "Record":
        """The record of a row, which is empty if the row has none."""
        words = row.get("record", "").split()
        if not words:
            return cls(words=_v1_words(row))
        version, homework, student = [*words, "", ""][:3]
        record = cls(unquote(homework), student, format=version)
        for name, _, value in (word.partition("=") for word in words[3:]):
            if name == "#":
                record.words = set(value.split("."))
            elif name == "file?":
                record.had_file = True
            elif name.endswith("@") and value.count(":") == 2:
                record.answers[name[:-1]] = Marked(*map(unquote, value.split(":")))
            else:
                record.marks[name] = value
        if version == "v1":
            record.words, record.had_file = _v1_words(row), "missing" not in row.get("status", "")
        return record

    def __str__(self) -> str:
        marks = [f"{name}={mark}" for name, mark in self.marks.items() if mark]
        answers = [f"{name}@={each.shown}:{each.marked}:{quote(each.mark)}" for name, each in self.answers.items()]
        ending = [f"#={'.'.join(sorted(self.words))}", *["file?"] * self.had_file]
        return " ".join([self.format, quote(self.homework), self.student, *marks, *answers, *ending])

    def typed(self, row: Row, column: str) -> list[str]:
        """What the instructor has typed into the status or the details."""
        return [piece for piece in pieces(row.get(column, ""), column) if word_hash(piece) not in self.words]


def pieces(cell: str, column: str) -> list[str]:
    """The separate remarks in a status or in the details."""
    return [piece.strip() for piece in cell.split(SEPARATORS[column]) if piece.strip()]


def answer_hash(answer: str) -> str:
    return short_hash(answer, 6)


def word_hash(piece: str) -> str:
    """A hash of all but the spaces and quotation marks, which a spreadsheet may change."""
    return short_hash(re.sub(r"""[\s'"]""", "", unicodedata.normalize("NFC", as_text(piece))), 5)


def _v1_words(row: Row) -> set[str]:
    return {
        word_hash(piece)
        for column, form in V1_WORDS.items()
        for piece in pieces(row.get(column, ""), column)
        if re.fullmatch(form, piece)
    }
