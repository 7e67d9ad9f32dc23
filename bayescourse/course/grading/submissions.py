"""Read the notebooks that were handed in, without changing them."""

import contextlib
import json
import re
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import quote

from bayescourse.course.classroom.file_names import short_hash
from bayescourse.course.classroom.key import Key
from bayescourse.course.grading.markup import PICTURE
from bayescourse.course.grading.solutions import has_model_prose, is_unmarked_solution
from bayescourse.course.grading.uploads import MOST_BYTES, Upload, find_uploads
from bayescourse.course.masters.handout import STAMP_MARK
from bayescourse.course.masters.master import Cell, Master
from bayescourse.course.selfcheck import FORMAT

MOST_SOURCE = 2**21


@dataclass(eq=False)
class Submission:
    """One file. ``cells`` pairs each cell with the problem in its metadata; ``fault`` stops it being run."""

    upload: Upload
    stamp: dict[str, Any] = field(default_factory=dict)
    cells: list[tuple[str | None, Cell]] = field(default_factory=list)
    signed_for: str | None = None
    fault: tuple[str, str] | None = None
    has_model_answers: bool = False

    @property
    def name(self) -> str:
        return self.upload.name

    @property
    def is_solution(self) -> bool:
        """Whether ``bayescourse solution`` wrote it."""
        return "solution" in self.stamp

    @property
    def contents(self) -> list[Cell]:
        """The cells, without the empty ones and the spaces that an editor may add."""
        return [Cell(cell.kind, text) for _, cell in self.cells if (text := cell.source.strip())]

    @cached_property
    def fingerprint(self) -> str:
        """Changes with the contents. The letter keeps a spreadsheet from taking it for a number."""
        return "c" + short_hash(repr(self.cells or self.upload.size))


def read_submissions(source: Path, master: Master, key: Key, ignore: list[Path]) -> list[Submission]:
    """Every visible file in a folder or an archive, apart from those in ``ignore``."""
    found = [_read(upload, master, key) for upload in find_uploads(source, ignore)]
    keys = {str(each.stamp["key"]) for each in found if "key" in each.stamp}
    if keys and key.name not in keys:
        raise ValueError(f"These notebooks were not assigned with the key {key.path}. Name theirs with --key.")
    return found


def _read(upload: Upload, master: Master, key: Key) -> Submission:
    if upload.size > MOST_BYTES:
        return Submission(upload, fault=("too large", f"the file is over {MOST_BYTES // 2**20} MB"))
    try:
        notebook = json.loads(content := upload.read())
        cells = [_cell(each) for cell in notebook["cells"] for each in (cell, *_photos_shown_by(cell))]
        stamp = dict(notebook.get("metadata", {}).get("bayescourse", {})) or _stamp_in(cells)
    except (OSError, ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
        if ".ipynb" not in upload.own_name.name.lower():
            return Submission(upload, fault=("wrong file type", "not a notebook"))
        return Submission(upload, fault=("corrupt", f"not a notebook ({type(error).__name__}: {str(error)[:80]})"))
    submission = Submission(upload, stamp, cells)
    student, given = str(stamp.get("student")), str(stamp.get("homework", master.name))
    if stamp.get("signature") == key.stamp(given, student)["signature"]:
        submission.signed_for = student
    if stamp.get("format", FORMAT) != FORMAT:
        submission.fault = ("unknown format", "made by another version of bayescourse")
    elif given != master.name:
        submission.fault = ("wrong homework", f"this is {given[:80]}")
    elif sum(len(PICTURE.sub("", cell.source)) + 100 for _, cell in cells) > MOST_SOURCE:
        submission.fault = ("too large", f"its cells hold over {MOST_SOURCE // 2**20} MB of text")
    if submission.fault:
        submission.cells = cells[:1]
    found, is_from_first_release = {cell for _, cell in cells}, "edition" not in stamp
    submission.has_model_answers = has_model_prose(master, found) or (
        is_from_first_release and is_unmarked_solution(master, found, content)
    )
    return submission


def _stamp_in(cells: list[tuple[str | None, Cell]]) -> dict[str, Any]:
    for _, cell in cells:
        with contextlib.suppress(ValueError, TypeError):
            return dict(json.loads(cell.source.partition(STAMP_MARK)[2].partition("\n")[0]))
    return {}


def _cell(cell: dict[str, Any]) -> tuple[str | None, Cell]:
    source = "".join(cell["source"]).encode(errors="replace").decode()
    kind = "code" if cell["cell_type"] == "code" else "markdown"
    if kind == "markdown":
        source = _with_pictures(source, cell.get("attachments") or {})
    problem = cell.get("metadata", {}).get("bayescourse", {}).get("problem")
    return (problem if isinstance(problem, str) else None), Cell(kind, source)


def _photos_shown_by(cell: dict[str, Any]) -> list[dict[str, Any]]:
    """A picture file that her code displays is not handed in, so its saved output stands in for it."""
    if not re.search(r"\bImage(\.open)?\(", "".join(cell["source"])):
        return []
    bundles = [output.get("data", {}) for output in cell.get("outputs") or ()]
    photos = [{kind: data} for each in bundles for kind, data in sorted(each.items())[:1] if kind.startswith("image/")]
    return [cell | {"cell_type": "markdown", "source": "", "attachments": {"photo": photo}} for photo in photos]


def _with_pictures(source: str, attachments: dict[str, dict[str, Any]]) -> str:
    """Put each pasted picture into the text: where the text shows it, or else at the end."""
    for name, bundle in attachments.items():
        for data in list(bundle.values())[:1]:
            picture = f"![](data:image/png;base64,{''.join(''.join(data).split())})"
            target = f"attachment:(?:{re.escape(name)}|{re.escape(quote(name))})"
            shown = re.search(rf"""!\[[^\]\n]*\]\(<?{target}>?\)|<img\b[^<>]*?["']{target}["'][^<>]*>""", source)
            source = source.replace(shown[0], picture, 1) if shown else f"{source}\n\n{picture}"
    return source
