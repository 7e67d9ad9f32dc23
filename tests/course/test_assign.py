import json
import os
import shutil
import subprocess

import pandas as pd
import pytest
from classroom import command
from hypothesis import given
from hypothesis import strategies as st

from bayescourse.course.classroom.file_names import file_stem
from bayescourse.course.classroom.key import make_key, read_key
from bayescourse.course.classroom.register import recall
from bayescourse.course.classroom.roster import read_roster


def data_of(path):
    cells = ["".join(cell["source"]) for cell in json.loads(path.read_bytes())["cells"]]
    return next(line for cell in cells for line in cell.splitlines() if line.startswith("y = "))


def test_data_follow_from_the_id_and_the_key_alone(hand_out, tmp_path, monkeypatch):
    first = hand_out("007", "7")
    again = hand_out("someone", "007", folder="again")
    assert (first / "007.ipynb").read_bytes() == (again / "007.ipynb").read_bytes()
    assert data_of(first / "007.ipynb") != data_of(first / "7.ipynb")
    key = read_key(tmp_path / "private" / "course.key")
    text = (first / "007.ipynb").read_text(encoding="utf-8")
    assert key.secret.hex()[:12] not in text
    assert key.seed("quiz", "007").hex()[:12] not in text
    assert list(recall(key, "quiz", {"7"})) == ["007", "7"]
    assert list(recall(key, "quiz", {"007"})) == ["someone", "007"]
    monkeypatch.setenv("BAYESCOURSE_KEY", "other.key")
    assert data_of(hand_out("007", folder="other") / "007.ipynb") != data_of(first / "007.ipynb")


def test_the_key_is_made_once_in_the_configuration_folder(quiz, tmp_path, monkeypatch):
    monkeypatch.delenv("BAYESCOURSE_KEY", raising=False)
    monkeypatch.setattr("typer.get_app_dir", lambda name: tmp_path / "config" / name)
    (tmp_path / "roster.csv").write_text("student\nann\n")
    words = ("assign", quiz, "--roster", tmp_path / "roster.csv", "--out", tmp_path / "out")
    path = tmp_path / "config" / "bayescourse" / "course.key"
    assert f"Made your key at {path}" in command(*words).output
    assert f"Using your key at {path}" in command(*words).output
    assert os.name == "nt" or path.stat().st_mode & 0o077 == 0
    assert "handed out with" in command(*words, "--key", tmp_path / "out" / "k").output
    path.write_text("bayescourse key 2\n" + "0" * 64)
    assert "not a key that this version reads" in command(*words).output


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_a_key_inside_a_repository_is_ignored(tmp_path):
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    make_key(tmp_path / "my [secret]")
    status = subprocess.run(["git", "status", "--short"], cwd=tmp_path, capture_output=True, text=True)
    assert status.stdout == "?? .gitignore\n"


def test_assigning_again_adds_a_latecomer_and_overwrites_nothing(hand_out, quiz):
    folder = hand_out("ann")
    (folder / "quiz-ann.ipynb").write_text("her work")
    (folder / "ann.ipynb").unlink()
    (folder.parent / "roster.csv").write_text("student\nann\nbob\n")
    result = command("assign", quiz, "--roster", "roster.csv", "--out", folder)
    assert "Left alone, because they exist and differ: quiz-ann.ipynb" in result.output
    assert (folder / "quiz-ann.ipynb").read_text() == "her work"
    assert (folder / "quiz-bob.ipynb").exists()
    hand_out("cat")
    assert list(recall(read_key(folder.parent / "private" / "course.key"), "quiz", set())) == ["ann", "bob", "cat"]


def test_two_homeworks_share_a_folder_and_nobody_gets_two_notebooks_of_one(hand_out, quiz):
    folder = hand_out("ann")
    second = quiz.with_name("exam.md")
    second.write_text(quiz.read_text())
    (folder.parent / "roster.csv").write_text("student\nann\nbob\n")
    for master in (second, quiz):
        assert command("assign", master, "--roster", "roster.csv", "--out", folder).exit_code == 0
    quiz.write_text(quiz.read_text().replace("format: 1", "format: 1, edition: 2"))
    assert command("assign", quiz, "--roster", "roster.csv", "--out", folder).exit_code == 0
    assert sorted(path.stem for path in folder.iterdir()) == ["ann", "exam-ann", "exam-bob", "quiz-bob"]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("student\n007\nZoë\nNA\n", "utf-8-sig"),
        ("Class list\r\n\r\nname;Student;mark\r\nA, B;007;2,5\r\nC; Zoë ;?\r\n;;\r\nD;NA;1.5\r\n", "cp1252"),
        ("student\tname\n007\ta\nZoë\tb\nNA\tc\n", "utf-16"),
    ],
)
def test_rosters_as_people_save_them(tmp_path, text, encoding):
    (tmp_path / "roster.csv").write_bytes(text.encode(encoding))
    assert list(read_roster(tmp_path / "roster.csv").people) == ["007", "Zoë", "NA"]


@pytest.mark.parametrize("raw", ["student\nИванова\nПетров\n".encode("cp1251"), b"student\n\x81\x8d\n", b"\xff\xfes"])
def test_a_roster_in_unknown_letters_gets_advice_that_can_be_followed(tmp_path, raw):
    (tmp_path / "roster.csv").write_bytes(raw)
    with pytest.raises(ValueError, match='Save it again as "CSV UTF-8"'):
        read_roster(tmp_path / "roster.csv")


def test_a_roster_may_name_its_separator_and_hold_an_essay(tmp_path):
    (tmp_path / "roster.csv").write_text(f'sep=;\n"text";"student"\n"{"word, " * 50_000}";"007"\n')
    assert list(read_roster(tmp_path / "roster.csv").people) == ["007"]


def test_a_workbook_is_a_roster(tmp_path):
    pd.DataFrame({"student": ["007", 12345]}).to_excel(tmp_path / "roster.xlsx", index=False)
    assert list(read_roster(tmp_path / "roster.xlsx").people) == ["007", "12345"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("id\nann\n", "no column named 'student'"),
        ("student\n", "no students"),
        ("student\nAnn\nann\n", "Line 3 .* repeats"),
        ("student,name\nann,a\n,b\n", "Line 3 .* no student"),
        ("student\n1.23457E+11\n", "rounded"),
        ('student,name\nann,"Ann\nbob,Bob\n', "Line 2 .* unmatched quotation mark"),
        ("student\nAlvarez, Ana\n", "Line 2 .* more cells"),
    ],
)
def test_a_doubtful_roster_is_refused(tmp_path, text, words):
    (tmp_path / "roster.csv").write_text(text)
    with pytest.raises(ValueError, match=words):
        read_roster(tmp_path / "roster.csv")


@given(st.text(min_size=1) | st.sampled_from(["../up", "a/b", "CON", "nul.txt", ".x", "x.", "é" * 300, "-rf"]))
def test_file_names_are_safe_everywhere(student):
    stem = file_stem(student)
    assert not set(stem) & set('/\\:*?"<>|\0\n')
    assert stem[0] not in ".-"
    assert stem[-1] not in ". "
    assert stem.split(".")[0].lower() not in ("con", "nul")
    assert len(stem.encode()) < 200
    assert stem != file_stem(student + "?")
