"""Grade a folder of submissions. Right answers are computed and compared here, outside every sandbox."""

import contextlib
import hashlib
import json
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import asdict, astuple, replace
from pathlib import Path

from bayescourse.course.classroom.key import Key, default_path
from bayescourse.course.classroom.register import recall
from bayescourse.course.classroom.roster import Person, Roster
from bayescourse.course.classroom.scheme import Scheme, find_scheme, saved_schemes
from bayescourse.course.grading import decisions, reading
from bayescourse.course.grading.gradebook import graded_before, read_gradebook, update_gradebook
from bayescourse.course.grading.outputs import Outputs, write_outputs
from bayescourse.course.grading.owners import Entry, Matcher
from bayescourse.course.grading.platforms import MarksSheet, is_late
from bayescourse.course.grading.rows import Result
from bayescourse.course.grading.submissions import read_submissions
from bayescourse.course.marking.verdicts import judge_all, score
from bayescourse.course.masters.master import Master
from bayescourse.course.sandbox import bubblewrap
from bayescourse.course.sandbox.execution import Limits, Run, Step, execute
from bayescourse.course.storage import write_text
from bayescourse.progress import progress

RUN_FORMAT = 1
Work = tuple[Scheme, Future[Run]]


def grade(
    master: Master,
    source: Path,
    gradebook: Path,
    key: Key,
    *,
    roster: Roster | None = None,
    assignment: str | None = None,
    limits: Limits = Limits(),  # noqa: B008 (frozen)
    jobs: int = 2,
    confined: bool = True,
) -> list[str]:
    """Run what has not been run before, write the gradebook and all that follows from it, and return a summary."""
    outputs = Outputs.beside(gradebook)
    old_rows = read_gradebook(gradebook, master)  # To refuse a wrong --out now, and not after the wait.
    files = [master.path, key.path, default_path(), gradebook, source]
    folders = [*(path.resolve().parent for path in files), saved_schemes(key), Path.cwd(), Path.home()]
    confinement = bubblewrap.confinement([*files, *folders, *astuple(outputs)]) if confined else []
    submissions = read_submissions(source, master, key, ignore=list(astuple(outputs)))
    signed = list(dict.fromkeys(each.signed_for for each in submissions if each.signed_for and not each.is_solution))
    if roster is None:
        people = recall(key, master.name, set(signed))
        people |= {student: Person() for student in signed if student not in people}
    else:
        roster = _as_assigned(roster, set(signed))
        known = recall(key, master.name, set(roster.people))  # It may have the names that this roster lacks.
        people = {each: known.get(each, who) if who == Person() else who for each, who in roster.people.items()}
    sheet = MarksSheet.of(roster, master, assignment) if roster else None
    matcher = Matcher(master.name, people, decisions.read_decisions(outputs.owners, [*people, *signed]))
    entries = matcher.match(submissions)
    is_empty = all(entry.statuses.keys() & {"missing", "wrong file type"} and not entry.submission for entry in entries)
    if is_empty and not any(each.cells for each in submissions):
        raise ValueError(f"There are no notebooks in {source}. Name the download itself, or a folder of notebooks.")
    if gone := graded_before(old_rows, [entry.student for entry in entries if _has_no_file(entry, signed)]):
        raise ValueError(
            f"{gradebook} has marks for {', '.join(gone[:5])}{', ...' * (len(gone) > 5)}, with no file in {source}. "
            "Keep all submissions in one folder, late ones too. To count one as missing, empty its status."
        )
    results = _mark(master, key, entries, outputs.runs, limits, confinement, jobs)
    for result in results:
        if roster and result.upload and result.student in people and is_late(roster, result.student):
            result.statuses["late"] = "handed in after the deadline"
    graded = list(zip(results, update_gradebook(gradebook, master, results, outputs.written), strict=True))
    summary = write_outputs(outputs, master, graded, sheet)
    return summary + decisions.ask_for_decisions(outputs.owners, matcher.undecided)


def _as_assigned(roster: Roster, signed: set[str]) -> Roster:
    """Undo a change of case or a loss of leading zeros in the roster, which would change a student's data."""
    ids = decisions.as_assigned(roster.people, signed)
    people = {ids[student]: person for student, person in roster.people.items()}
    return replace(roster, people=people, rows={ids[student]: row for student, row in roster.rows.items()})


def _has_no_file(entry: Entry, signed: list[str]) -> bool:
    """A file with her stamp that has turned out to be someone else's has not gone astray."""
    return "missing" in entry.statuses and entry.student not in signed


def _mark(
    master: Master, key: Key, entries: list[Entry], runs: Path, limits: Limits, confinement: list[str], jobs: int
) -> list[Result]:
    is_rehearsal = all(entry.statuses.keys() & {"solution", "missing"} or entry.is_withdrawn for entry in entries)
    stop = threading.Event()

    def run(steps: list[Step]) -> Run:
        # Saved under a hash of all that decides the outcome, so a changed submission runs again.
        digest = hashlib.sha256(ascii((RUN_FORMAT, steps, limits, bool(confinement))).encode()).hexdigest()
        saved = runs / f"{digest[:32]}.json"
        with contextlib.suppress(OSError, ValueError, TypeError):
            return Run(**json.loads(saved.read_bytes()))
        outcome = execute(steps, limits, confinement, stop)
        if "could not start" not in outcome.troubles:
            write_text(saved, json.dumps(asdict(outcome)))
        return outcome

    def start(entry: Entry) -> Work | None:
        submission = entry.submission
        if (
            submission is None
            or submission.fault
            or entry.is_undecided
            or (submission.is_solution and not is_rehearsal)
        ):
            return None
        student = str(submission.stamp.get("student")) if submission.is_solution else entry.student
        scheme = find_scheme(master, key, student, submission.stamp.get("data"))
        return scheme, pool.submit(run, reading.steps_of(submission, scheme))

    with ThreadPoolExecutor(jobs) as pool:
        try:
            started = [start(entry) for entry in progress(entries, "Working out the answers")]
            waiting = progress(list(zip(entries, started, strict=True)), "Grading")
            return [_result(master, entry, work) for entry, work in waiting]
        finally:
            stop.set()
            pool.shutdown(cancel_futures=True)


def _result(master: Master, entry: Entry, work: Work | None) -> Result:
    submission = entry.submission
    result = Result(entry.student, dict(entry.statuses), {}, upload=submission.upload if submission else None)
    result.is_undecided, result.is_withdrawn = entry.is_undecided, entry.is_withdrawn
    is_open = bool(result.held_for) or not result.is_student
    result.marks = {problem.name: None if is_open else 0.0 for problem in master.problems}
    if work is None or submission is None:
        return result
    scheme, run = work[0], work[1].result()
    result.is_anothers = result.is_student and submission.stamp.get("student", entry.student) != entry.student
    result.code = reading.own_code(submission, scheme)
    if submission.signed_for == entry.student and submission.stamp.get("data") != scheme.data_digest:
        result.statuses["data changed"] = "the master now draws other data than this notebook was given"
    elif submission.signed_for == entry.student and submission.stamp.get("edition", 1) != scheme.edition:
        result.statuses["other edition"] = "handed out from another edition, and marked by this one's rules"
    result.statuses |= run.troubles
    result.written = reading.written_answers(submission, scheme, master)
    observations = reading.best_readings(run.observations, scheme)
    for problem in master.problems:
        if problem.written:
            result.marks[problem.name] = None if result.written[problem.name] else 0.0
        else:
            result.verdicts[problem.name] = judge_all(scheme.checks[problem.name], observations)
            result.marks[problem.name] = score(result.verdicts[problem.name])
    if reading.is_blank(submission, scheme):
        result.statuses["blank"] = "nothing was filled in"
    return result
