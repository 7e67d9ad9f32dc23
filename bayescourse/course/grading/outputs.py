"""Write all that follows from the marks, and say what the instructor has still to do."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from bayescourse.course.classroom.file_names import file_stem
from bayescourse.course.classroom.sheets import Row, as_number
from bayescourse.course.grading import pages, platforms
from bayescourse.course.grading.feedback import feedback
from bayescourse.course.grading.platforms import MarksSheet
from bayescourse.course.grading.rows import Result
from bayescourse.course.masters.master import Master
from bayescourse.course.storage import write_text
from bayescourse.data.validation import quoted

REHEARSAL = "rehearsal with the solution"
Graded = list[tuple[Result, Row]]


@dataclass(frozen=True)
class Outputs:
    """Where grading writes. All are named after the gradebook and lie beside it."""

    gradebook: Path
    feedback: Path
    written: Path
    runs: Path
    owners: Path
    marks: Path
    archive: Path

    @classmethod
    def beside(cls, gradebook: Path) -> "Outputs":
        endings = ("-feedback", "-written.html", "-runs", "-owners.csv", "-import.csv", "-feedback.zip")
        return cls(gradebook, *(gradebook.with_name(gradebook.stem + ending) for ending in endings))


def write_outputs(outputs: Outputs, master: Master, graded: Graded, sheet: MarksSheet | None) -> list[str]:
    """Write the pages and the platform's files. Returns the lines of a summary."""
    counts = Counter(status for result, _ in graded if not result.is_withdrawn for status in result.statuses or ["ok"])
    lines = [f"Wrote {outputs.gradebook}: " + ", ".join(f"{count} {status}" for status, count in counts.most_common())]
    ready = [(result, row) for result, row in graded if result.is_student and not result.held_for]
    _write_feedback(outputs, master, graded, ready)
    lines.append(f"Feedback for each student: {outputs.feedback}")
    pages.write_answers(outputs.written, outputs.gradebook, master, graded)
    waiting = sum(not row[problem.name] for _, row in ready for problem in master.problems)
    lines.append(f"Written answers, {waiting} still to mark and not yet in the totals: {outputs.written}")
    lines += _write_for_platform(outputs, master, ready, sheet)
    for status in dict.fromkeys(status for result, _ in graded if result.is_student for status in result.held_for):
        held = [result.student for result, _ in graded if result.is_student and status in result.held_for]
        lines.append(
            f"Held back for '{status}', with no page and no mark to import: {quoted(held)}. See their details."
        )
    return lines


def _write_feedback(outputs: Outputs, master: Master, graded: Graded, ready: Graded) -> None:
    # A solution is run only in a rehearsal, and then its page shows what feedback looks like.
    shown = ready + [(result, row) for result, row in graded if "solution" in result.statuses and result.verdicts]
    texts = {result.student: pages.feedback_page(master, feedback(master, result, row)) for result, row in shown}
    for result, _ in graded:
        if result.student not in texts:
            (outputs.feedback / f"{file_stem(result.student)}.html").unlink(missing_ok=True)
    (outputs.feedback / f"{REHEARSAL}.html").unlink(missing_ok=True)
    for result, _ in shown:
        name = file_stem(result.student) if result.is_student else REHEARSAL
        write_text(outputs.feedback / f"{name}.html", texts[result.student])


def _write_for_platform(outputs: Outputs, master: Master, ready: Graded, sheet: MarksSheet | None) -> list[str]:
    # An earlier run's files must not be imported by mistake.
    outputs.marks.unlink(missing_ok=True)
    outputs.archive.unlink(missing_ok=True)
    lines = []
    if sheet and not sheet.is_for([result.upload for result, _ in ready if result.upload]):
        lines.append("No marks to import: the worksheet's participant numbers are those of another assignment.")
    elif sheet:
        totals = {result.student: as_number(row["total"]) or 0 for result, row in ready}
        unseen = [
            result.student for result, _ in ready if not (result.verdicts or result.written or totals[result.student])
        ]
        kept = list(filter(sheet.marked_there, unseen))
        remarks = sheet.write(outputs.marks, {student: totals[student] for student in totals if student not in kept})
        lines.append(" ".join([f"Marks to import into {sheet.roster.system}: {outputs.marks}", *remarks]))
        if kept:
            lines.append(f"Left out, with no notebook here and a mark in {sheet.roster.system}: {quoted(kept)}.")
    answers = [
        (result.upload, list(feedback(master, result, row)))
        for result, row in ready
        if result.upload and result.upload.uploader
    ]
    if answers:
        platforms.write_feedback_archive(outputs.archive, master, answers)
        lines.append(f"Feedback to upload: {outputs.archive}")
    if answers and not sheet:
        lines.append("For a file of marks to import, give Canvas's gradebook or Moodle's worksheet as --roster.")
    return lines
