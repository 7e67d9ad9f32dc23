"""Stored files must open in every later release. Never write a format_* folder again: add one beside it.

format_1/ holds a master, a key that protects nothing, and a gradebook with the instructor's mark and comment.
In the notebook the numbers are typed, and the function was added after that gradebook was written. The marking page was
not kept, so nothing shows that the written answer is still the one that she marked.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from classroom import command, edit_gradebook, marks, rows_of

from bayescourse.course.classroom.key import read_key
from bayescourse.course.masters.variant import Variant

HOMEWORK = Path(__file__).parents[2] / "teaching" / "homework" / "01-updating.md"
UPDATED = {"007": ["2", "4", "2.5", "8.5", "answer changed"], "absent": ["0", "0", "0", "0", "missing"]}


@pytest.fixture
def course(tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).with_name("format_1"), tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def new_numpy(monkeypatch):
    monkeypatch.setattr(Variant, "rng", lambda self, purpose: np.random.default_rng(1))


def run_grade(master):
    flags = [] if shutil.which("bwrap") else ["--unconfined"]
    result = command("grade", master, "submitted", "--key", "throwaway-key", *flags)
    assert result.exit_code == 0, result.output


def regrade():
    run_grade("quiz.md")
    return marks(Path("gradebook.csv"))


def run_cells(path):
    namespace = {}
    for cell in json.loads(path.read_bytes())["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), namespace)


def test_an_old_class_is_graded_and_updated_whole(course):
    assert regrade() == UPDATED
    assert rows_of(course / "gradebook.csv")["007"]["comment"] == "Well put."
    assert "A typical miss, in grams." in (course / "gradebook-written.html").read_text("utf-8")
    edit_gradebook(course / "gradebook.csv", {"007": {"status": ""}})
    assert regrade()["007"] == ["2", "4", "2.5", "8.5", "ok"]


def test_an_old_key_gives_the_same_seed(course):
    # printf '["seed", "quiz", "007"]' | openssl dgst -sha256 -mac HMAC -macopt hexkey:KEY
    assert read_key(course / "throwaway-key").seed("quiz", "007").hex().startswith("2a68b908f527492f8d3ae6f7")


def test_an_old_notebook_still_checks_itself(course, capsys):
    run_cells(course / "submitted" / "007.ipynb")
    assert {"summary: 2 of 2 right", "odds: 2 of 2 right"} <= set(capsys.readouterr().out.splitlines())


def test_typed_numbers_pass_after_numpy_changes_its_draws(course, new_numpy):
    master = course / "quiz.md"
    master.write_text(master.read_text().replace("Give `centre`", "Find `centre`"))
    assert regrade() == UPDATED


def test_a_corrected_master_is_never_passed_over_for_the_saved_scheme(course, new_numpy, no_kernels):
    master = course / "quiz.md"
    master.write_text(master.read_text().replace("y.std(ddof=1)", "y.std()"))
    assert regrade()["007"][-1] == "data changed, answer changed"


def test_a_corrected_solution_changes_the_automatic_mark_alone(course):
    master = course / "quiz.md"
    master.write_text(master.read_text().replace("return p / (1 - p)", "return 2 * p / (1 - p)"))
    assert regrade()["007"][1:3] == ["0", "2.5"]


def test_a_first_edition_notebook_keeps_its_rules_under_the_new_master(tmp_path, monkeypatch, capsys):
    """Homework 1 as 0.1.0 handed it out, answered by simulation where the second edition wants exact numbers."""
    shutil.copytree(Path(__file__).with_name("format_1_homework"), tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    run_cells(tmp_path / "submitted" / "ann.ipynb")
    assert "[no]" not in capsys.readouterr().out
    run_grade(HOMEWORK)
    assert [rows_of(Path("gradebook.csv"))["ann"][name] for name in ("total", "status")] == ["13", "ok"]
    shutil.rmtree("throwaway-key.schemes")
    run_grade(HOMEWORK)
    assert rows_of(Path("gradebook.csv"))["ann"]["status"] == "other edition"


def test_a_class_of_the_second_format_opens_whole(tmp_path, monkeypatch):
    """From Canvas: late, with a penalty, a private note, and a mark for an answer that has since changed."""
    shutil.copytree(Path(__file__).with_name("format_2"), tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    before = rows_of(Path("gradebook.csv"))
    assert regrade()["s0417"] == ["2", "4", "2.5", "7.5", "late, answer changed, spoke to her"]
    assert rows_of(Path("gradebook.csv")) == before
