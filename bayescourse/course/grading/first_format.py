"""Which answers the marks in a format 1 gradebook were given to. Its records do not say, but its marking page does."""

import html
import re
from pathlib import Path

from bayescourse.course.classroom.sheets import Row
from bayescourse.course.grading.record import UNKNOWN, Marked, Record, answer_hash

PROBLEM = re.compile(r"<h2>[^<]*\(column (\S+), out of [^<]*</h2>(.*?)(?=<h2>|\Z)", re.DOTALL)
ANSWER = re.compile(r"<h3>([^<]*?)(?: \(marked: [^<]*\))?</h3>\s*<pre>([^<]*)</pre>")
PICTURE_NOTE = "[This cell has a picture."


def answers_shown(marking_page: Path) -> dict[tuple[str, str], str]:
    """The written answers on a marking page of 0.1.0, by student and problem. A later page yields none."""
    page = marking_page.read_text("utf-8", errors="replace") if marking_page.is_file() else ""
    return {
        (html.unescape(student), html.unescape(problem)): html.unescape(answer)
        for problem, section in PROBLEM.findall(page)
        for student, answer in ANSWER.findall(section)
    }


def last_marked(row: Row, shown: str | None) -> Marked:
    """What a later record would have held for a problem whose answer was ``shown`` on the page."""
    shown = shown if Record.of(row).had_file else ""
    seen = UNKNOWN if shown is None or PICTURE_NOTE in shown else hash_as_shown(shown)
    return Marked(seen, seen, "")


def hash_as_shown(answer: str) -> str:
    """That page put no fences around code."""
    return answer_hash("\n".join(line for line in answer.splitlines() if not re.fullmatch("`{3,}", line)))
