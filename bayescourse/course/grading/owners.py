"""Work out whose each file is.

Who uploaded a file decides. That is known from an account or a name on the roster, from a folder named by an id, or
from the instructor. A file's name or stamp is only a claim, since a friend's copy has both. A claim counts only if it
has no rival, and no platform names an uploader who may be another student.
"""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import permutations
from pathlib import Path

from bayescourse.course.classroom.file_names import file_stem, handout_path
from bayescourse.course.classroom.roster import CANVAS, Person
from bayescourse.course.classroom.sheets import as_text
from bayescourse.course.grading.decisions import NOBODY, Doubt, Question
from bayescourse.course.grading.submissions import Submission
from bayescourse.course.grading.uploads import COPY_MARKS, Upload, fold, recency

ANONYMOUS = "Participant"
MOST_NAME_WORDS = 6


@dataclass
class Entry:
    """A row of the gradebook to be: the file that counts, if any, and a reason for each status."""

    student: str
    submission: Submission | None = None
    statuses: dict[str, str] = field(default_factory=dict)
    is_undecided: bool = False
    is_withdrawn: bool = False


class Matcher:
    """Sorts files among the students of a class. ``decisions`` maps an uploader or a file to the instructor's word."""

    def __init__(self, homework: str, people: dict[str, Person], decisions: dict[Question, str]) -> None:
        self.homework, self.people, self.decisions = homework, people, decisions
        self._by_stem = {stem: student for student in people for stem in self._stems_of(student)}
        self._by_account = {person.account: student for student, person in people.items() if person.account}
        self._by_name: dict[str, set[str]] = defaultdict(set)
        for student, person in people.items():
            for words in permutations(_words(person.name or student.partition("@")[0])[:MOST_NAME_WORDS]):
                self._by_name["".join(words)].add(student)
        self.undecided: dict[Question, Doubt] = {}
        """Each uploader or file that waits for the instructor, and what is known of it."""

    def match(self, submissions: list[Submission]) -> list[Entry]:
        """One entry for each student, then one for each file that is nobody's."""
        sure: dict[str, list[Submission]] = defaultdict(list)
        claims: dict[str, list[Submission]] = defaultdict(list)
        strays, nameless = [], []
        shared = _shared_names(submissions)
        for each in submissions:
            question = _question(each)
            decided = self.decisions.get(question) or self.decisions.get((question[0], ""))
            if decided == NOBODY:
                continue
            if each.is_solution:
                strays.append(Entry(f"? {each.name}", each, {"solution": "the solution, which is nobody's work"}))
            elif owner := decided or self._uploaded_by(each, shared):
                sure[owner].append(each)
            elif not self._is_outsider(each.upload) and (owner := self._claimed_for(each)):
                claims[owner].append(each)
            elif each.upload.uploader or _may_be_notebook(each):
                nameless.append(each)
        suggested = self._suggestions(claims, sure)
        for each in nameless:
            if _label(each.upload) not in suggested:
                strays.append(self._set_aside(each, *each.fault or ("unknown student", "it names nobody in the class")))
        entries = []
        for student in dict.fromkeys([*self.people, *sure, *claims]):
            entry, unclear = self._entry(student, sure[student], claims[student])
            if student not in self.people:
                entry.statuses["not on roster"] = "was given this homework, but is not on this roster"
            entries.append(entry)
            for each in unclear:
                if _label(each.upload) in suggested:
                    self.undecided[_question(each)] = Doubt("the roster does not say who this is", student)
                else:
                    strays.append(self._set_aside(each, "unclear owner", f"named or stamped for {student}"))
        waiting = [each.upload for each in submissions if _question(each) in self.undecided]
        if any("unclear owner" in stray.statuses for stray in strays) or any(map(self._is_unidentified, waiting)):
            for entry in (each for each in entries if "missing" in each.statuses):
                entry.statuses["missing"], entry.is_undecided = "no file, unless it is one in the owners file", True
        # An earlier run may have given them a row and a page.
        for student in sorted({each.signed_for or "" for each in submissions} - {"", *self.people, *sure, *claims}):
            reason = "the file with this stamp counts for someone else or for nobody"
            entries.append(Entry(student, None, {"not on roster": reason}, is_withdrawn=True))
        return entries + strays

    def _stems_of(self, student: str) -> tuple[str, str]:
        return fold(handout_path(Path(), self.homework, student).stem), fold(file_stem(student))

    def _uploaded_by(self, submission: Submission, shared_names: set[str]) -> str | None:
        upload, uploader = submission.upload, submission.upload.uploader
        # Moodle's name lies outside any folder that the student made, and Canvas's inside any that the instructor did.
        if uploader is None or uploader.system == CANVAS:
            owners = (self._by_stem.get(folder) or self._called(folder) for folder in upload.folders)
            if (owner := next(filter(None, owners), None)) or uploader is None:
                return owner
        if uploader.account in self._by_account or self._is_outsider(upload):
            return self._by_account.get(uploader.account)
        # The ids may be Canvas's own numbers. Without the stamp, that could be a coincidence.
        if uploader.system == CANVAS and uploader.account == submission.signed_for:
            return uploader.account
        return None if uploader.name in shared_names else self._called(uploader.name)

    def _called(self, name: str) -> str | None:
        named = self._by_name.get("".join(_words(name)) or "?", set())
        return next(iter(named)) if len(named) == 1 else None

    def _is_outsider(self, upload: Upload) -> bool:
        """Whether Canvas names an account that the class does not have. Moodle's change with the assignment."""
        uploader = upload.uploader
        if uploader is None or uploader.system != CANVAS or not uploader.account.isdigit():
            return False
        return bool(self._by_account) and uploader.account not in self._by_account

    def _is_unidentified(self, upload: Upload) -> bool:
        """For an upload with no owner: whether a platform names an uploader who may be in the class."""
        return bool(upload.uploader) and not self._is_outsider(upload)

    def _claimed_for(self, submission: Submission) -> str | None:
        """A file's name comes before its stamp: a friend's notebook under my name is marked against my data."""
        return self._named_for(submission.upload) or submission.signed_for

    def _named_for(self, upload: Upload) -> str | None:
        return self._by_stem.get(upload.stem) or self._by_stem.get(COPY_MARKS.sub("", upload.stem))

    def _suggestions(self, claims: dict[str, list[Submission]], sure: dict[str, list[Submission]]) -> set[str]:
        """The uploaders against whose claim nothing speaks: no rival, no second claim, and not quite another name."""
        claimed: dict[str, set[str]] = defaultdict(set)
        doubtful = set()
        for student, files in claims.items():
            words = _words(self.people.get(student, Person()).name)
            is_contested = student in sure or len({_label(each.upload) for each in files}) > 1
            for each in files:
                if uploader := each.upload.uploader:
                    claimed[_label(each.upload)] |= {student, each.signed_for or student}
                    is_named = words and uploader.name and uploader.name != ANONYMOUS
                    is_stranger = is_named and not any(word in fold(uploader.name) for word in words if len(word) > 1)
                    if is_contested or is_stranger or each.has_model_answers:
                        doubtful.add(_label(each.upload))
        return {label for label, students in claimed.items() if len(students) == 1} - doubtful

    def _entry(self, student: str, sure: list[Submission], claims: list[Submission]) -> tuple[Entry, list[Submission]]:
        """Her entry, and the files that may or may not be hers."""
        if sure:
            unclear = [each for each in claims if each.cells or each.upload.uploader]
            return self._choose(student, sure, is_sure=True), unclear
        if not claims:
            return Entry(student, None, {"missing": "no file was found"}), []
        usable = [each for each in claims if _may_be_her_work(each)]
        if any(each.signed_for == student and not each.fault for each in usable):
            usable = [each for each in usable if each.signed_for in (student, None)]
        rivals = [each for each in claims if each.upload.uploader or each in usable]
        if any(each.upload.uploader or each.contents != rivals[0].contents for each in rivals):
            reason = f"cannot tell who uploaded {', '.join(each.name for each in rivals)}"
            return Entry(student, None, {"unclear owner": reason}), rivals
        return self._choose(student, claims, is_sure=False), []

    def _choose(self, student: str, files: list[Submission], is_sure: bool) -> Entry:
        # A PDF beside the notebook is no second submission, but an archive may be.
        files = [each for each in files if _may_be_notebook(each)] or files[:1]
        chosen = _latest(student, files)
        upload, entry = chosen.upload, Entry(student, chosen)
        if chosen.fault:
            entry.statuses[chosen.fault[0]] = f"{chosen.name}: {chosen.fault[1]}"
        if others := [each.name for each in files if each.contents != chosen.contents or each.fault != chosen.fault]:
            entry.statuses["duplicate"] = f"took {chosen.name} and not {', '.join(others)}"
        is_as_handed_out = upload.stem in self._stems_of(student) and upload.own_name.suffix == ".ipynb"
        if not (is_sure or is_as_handed_out or chosen.fault):
            entry.statuses["renamed"] = f"handed in as {chosen.name}"
        if upload.uploader and upload.uploader.late:
            entry.statuses["late"] = "handed in after the deadline"
        if not chosen.fault and chosen.signed_for != student:
            origin = f"was assigned to {chosen.signed_for}" if chosen.signed_for else "has no valid stamp"
            entry.statuses["not own notebook"] = f"{chosen.name} {origin}; marked with this student's data"
        if chosen.has_model_answers:
            entry.statuses["model answers"] = f"{chosen.name} repeats a model answer word for word"
            if not is_sure:
                why = f"named or stamped for {student}, and may be your own solution"
                self.undecided[_question(chosen)], entry.is_undecided = Doubt(why), True
        return entry

    def _set_aside(self, submission: Submission, status: str, reason: str) -> Entry:
        self.undecided.setdefault(_question(submission), Doubt(reason))
        return Entry(f"? {submission.name}", None, {status: f"{reason}; say whose it is in the owners file"})


def _shared_names(submissions: list[Submission]) -> set[str]:
    """The names that more than one account bears."""
    accounts = {(who.name, who.account) for each in submissions if (who := each.upload.uploader)}
    return {name for name, count in Counter(name for name, _ in accounts).items() if count > 1}


def _merit(submission: Submission, student: str) -> tuple[bool, ...]:
    return not submission.has_model_answers, not submission.fault, submission.signed_for == student


def _latest(student: str, files: list[Submission]) -> Submission:
    uploads = [each.upload for each in files]
    return max(files, key=lambda each: (_merit(each, student), recency(each.upload, uploads)))


def _may_be_her_work(submission: Submission) -> bool:
    is_for_another_homework = submission.fault is not None and submission.fault[0] == "wrong homework"
    return _may_be_notebook(submission) and not (submission.has_model_answers or is_for_another_homework)


def _may_be_notebook(submission: Submission) -> bool:
    return bool(submission.cells or re.search(r"\.ipynb|\.zip$", submission.upload.own_name.name, re.IGNORECASE))


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", fold(name))


def _label(upload: Upload) -> str:
    return as_text(upload.uploader.label if upload.uploader else upload.name).strip()


def _question(submission: Submission) -> Question:
    """What the instructor decides about: an uploader, or else a file with these very contents."""
    return _label(submission.upload), "" if submission.upload.uploader else submission.fingerprint
