"""The round trip with Canvas and Moodle, and whose a file is."""

import base64
import csv
import json
import re
import zipfile
from pathlib import Path

import nbformat
import pytest
from classroom import MASTER, ODDS, SUMMARY, command, confined, edit_gradebook, fill, marks, rows_of
from PIL import Image
from platforms import CANVAS_ROSTER, MOODLE_ROSTER, read_zip, write_zip

from bayescourse.course.classroom.roster import read_roster
from bayescourse.course.classroom.sheets import write_sheet

ANA, BEN = "alvarezana_10417_5550001_quiz-s0417.ipynb", "brownben_10533_5550002_quiz-s0417.ipynb"
IN_MOODLE = "Ana Alvarez_2201_assignsubmission_file/", "Ben Brown_2202_assignsubmission_file/"
GRADEBOOK = Path("gradebook.csv")


@pytest.fixture
def assign(quiz, tmp_path, monkeypatch):
    """Hands out the quiz to a roster, and returns a function that gives a student's notebook with answers."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BAYESCOURSE_KEY", "course.key")

    def answered(student, **answers):
        Path("copy.ipynb").write_bytes(Path(f"out/quiz-{student}.ipynb").read_bytes())
        fill(Path("copy.ipynb"), **answers)
        return Path("copy.ipynb").read_text(encoding="utf-8")

    def hand_out(roster, *options):
        Path("roster.csv").write_text(roster, encoding="utf-8")
        result = command("assign", quiz, "--roster", "roster.csv", "--out", "out", *options)
        assert result.exit_code == 0, result.output
        return answered

    return hand_out


@pytest.fixture
def grade(quiz):
    def run(files, *options):
        result = command("grade", quiz, write_zip(Path("download.zip"), files), *options)
        assert result.exit_code == 0, result.output
        return result.output

    return run


def statuses():
    return {student: row["status"] for student, row in rows_of(GRADEBOOK).items()}


def pages():
    return {path.stem: path.read_text("utf-8") for path in Path("gradebook-feedback").glob("*")}


def owners():
    with open("gradebook-owners.csv", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def decide(choose):
    """Fill in the owners file with what ``choose`` gives for each row."""
    rows = [row | {"student": choose(row)} for row in owners()]
    write_sheet(Path("gradebook-owners.csv"), list(rows[0]), rows)


def imported():
    with open("gradebook-import.csv", encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


@pytest.mark.parametrize(
    ("text", "column", "ids"),
    [
        (CANVAS_ROSTER, None, ["s0417", "s0533", "0600", "s0700"]),
        (CANVAS_ROSTER, "id", ["10417", "10533", "10600", "10700"]),
        (CANVAS_ROSTER.replace(",0600,", ",,"), None, [f"{each}@example.edu" for each in ("ana", "ben", "cem", "dee")]),
        ("LastName;FirstName;ID;SIS Login ID;Section\n    Points Possible;;;;\nAlvarez;Ana;1;ana;A\n", None, ["ana"]),
        (MOODLE_ROSTER, None, ["s0417", "s0533", "0600", "s0700"]),
        ('"First name","Last name","ID number","Email address"\nAna,Alvarez,,a@example.edu\n', None, ["a@example.edu"]),
        ("name,matric\nAna,007\n", "Matric", ["007"]),
    ],
)
def test_rosters_as_exported(tmp_path, text, column, ids):
    (tmp_path / "roster.csv").write_text(text, encoding="utf-8")
    assert list(read_roster(tmp_path / "roster.csv", column).people) == ids


def test_a_later_export_keeps_the_column_that_was_used(assign, grade, no_kernels):
    answered = assign(CANVAS_ROSTER, "--id-column", "ID")
    grade({ANA: answered("10417", summary=SUMMARY)}, "--roster", "roster.csv")
    assert statuses()["10417"] == "ok"


@confined
@pytest.mark.parametrize(
    ("roster", "names"),
    [
        (CANVAS_ROSTER, (ANA, BEN)),
        (MOODLE_ROSTER, [folder + "quiz-s0417.ipynb" for folder in IN_MOODLE]),
    ],
    ids=["canvas", "moodle"],
)
def test_a_copy_of_her_notebook_takes_nothing_from_her(assign, grade, roster, names):
    answered = assign(roster)
    hers = answered("s0417", summary=SUMMARY, odds=ODDS, words="Words of Ana.")
    his = answered("s0417", odds=ODDS, words="Words of Ana. Signed, Ben.", first=["raise ValueError('Ana')"])
    grade(dict(zip(names, [hers, his], strict=True)))
    found = marks(GRADEBOOK)
    assert found["s0417"] == ["2", "4", "", "6", "ok"]
    assert found["s0533"] == ["0", "4", "", "4", "not own notebook, cell errors"]
    sent = list(read_zip("gradebook-feedback.zip").values())
    for text in (pages()["s0417"], sent[0]):
        assert "Words of Ana." in text and not re.search("Ben|brown|s0533", text)
    for text in (pages()["s0533"], sent[1]):
        assert "not the notebook that you were given" in text and not re.search("Ana|alvarez|s0417", text)


@pytest.mark.parametrize(
    ("names", "labels"),
    [
        ((ANA, BEN), ["alvarezana_10417", "brownben_10533"]),
        ([folder + "s0417.ipynb" for folder in IN_MOODLE], ["Ana Alvarez_2201", "Ben Brown_2202"]),
        (("ana/s0417.ipynb", "ben/s0417.ipynb"), ["ana/s0417.ipynb", "ben/s0417.ipynb"]),
        (("quiz-s0417.ipynb", "ben's quiz.ipynb"), ["quiz-s0417.ipynb", "ben's quiz.ipynb"]),
    ],
)
def test_where_the_uploader_is_unknown_the_instructor_decides(assign, grade, no_kernels, names, labels):
    answered = assign("student\ns0417\ns0533\n")
    files = dict(zip(names, [answered("s0417", words=f"Words of {who}.") for who in ("Ana", "Ben")], strict=True))
    grade({names[0]: files[names[0]]})
    said = grade(files)
    assert marks(GRADEBOOK)["s0417"] == ["", "", "", "", "unclear owner"]
    assert not pages() and marks(GRADEBOOK)["s0533"] == ["", "", "", "", "missing"]
    assert "Held back for 'unclear owner'" in said and "gradebook-owners.csv" in said
    assert [(row["upload"], row["suggested"]) for row in owners()] == [(label, "") for label in labels]
    Path("gradebook-owners.csv").write_text(f"upload,student\n{labels[0]},s0417\n{labels[1]},S0533\n")
    grade(files)
    assert statuses() == {"s0417": "ok", "s0533": "not own notebook"}
    assert "Words of Ana." in pages()["s0417"] and "Ben" not in pages()["s0417"]


@pytest.mark.parametrize(
    ("roster", "name"),
    [
        ("student,name\ns0417,Ana Alvarez\ns0533,Ben Brown\n", BEN),
        ("student,name\ns0417,Ana Alvarez\ns0533,Ben Brown\n", IN_MOODLE[1] + "s0417.ipynb"),
        (MOODLE_ROSTER, "Ben Brown_9902_assignsubmission_file_/s0417.ipynb"),
        (MOODLE_ROSTER, "Ben Brown_2202_assignsubmission_file_" + ANA),
        (MOODLE_ROSTER, IN_MOODLE[1] + "s0417/" + ANA),
        (CANVAS_ROSTER, "brownben_10533_5550002_" + ANA),
        ("student\ns0417\ns0533\n", "s0533/quiz-s0417.ipynb"),
    ],
)
def test_the_uploader_outweighs_any_name_that_he_gives_the_file(assign, grade, no_kernels, roster, name):
    grade({name: assign(roster)("s0417", words="Mine.")})
    assert (statuses()["s0417"], statuses()["s0533"]) == ("missing", "not own notebook")


def test_an_account_outside_the_class_is_not_taken_for_her(assign, grade, no_kernels):
    grade({"studenttest_10999_1_quiz-s0417.ipynb": assign(CANVAS_ROSTER)("s0417", words="Mine.")})
    assert statuses()["s0417"] == "missing"
    assert statuses()["? studenttest_10999_1_quiz-s0417.ipynb"] == "unknown student"


@confined
def test_the_round_trip_with_canvas(assign, grade):
    answered = assign(CANVAS_ROSTER)
    files = {
        "alvarezana_10417_5550010_quiz-s0417-2.ipynb": answered(
            "s0417", summary=SUMMARY, words="<script>Mine</script>"
        ),
        "alvarezana_10417_5550009_quiz-s0417-1.ipynb": answered("s0417"),
        "alvarezana_10417_5550011_quiz.pdf": b"%PDF",
        "brownben_LATE_10533_5550002_my homework.ipynb": answered("s0533", odds=ODDS),
        "çelikcem_10600_5550003_quiz-0600.pdf": b"%PDF\xff",
    }
    grade(files, "--roster", "roster.csv")
    assert statuses() == {"s0417": "duplicate", "s0533": "late", "0600": "wrong file type", "s0700": "missing"}
    edit_gradebook(GRADEBOOK, {"s0417": {"meaning": "2.5"}, "s0533": {"adjustment": "-25%"}, "0600": {"odds": "40"}})
    assert "Held back for 'odd mark', with no page and no mark to import: '0600'" in grade(
        files, "--roster", "roster.csv"
    )
    assert imported() == [
        ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", "A small quiz (88)"],
        ["    Points Possible", "", "", "", "", "9.00"],
        ["Alvarez, Ana", "10417", "s0417", "ana@example.edu", "Stats 2", "4.5"],
        ["Brown, Ben", "10533", "s0533", "ben@example.edu", "Stats 2", "3"],
        ['\'="=1+1, Dee"', "10700", "s0700", "dee@example.edu", "Stats 2", "0"],
    ]
    assert "0600" not in pages()
    assert "add up to 4, with an adjustment of -1: Handed in late." in pages()["s0533"]
    sent = read_zip("gradebook-feedback.zip")
    assert list(sent) == [next(iter(files)), "brownben_LATE_10533_5550002_my homework.ipynb"]
    for text in sent.values():
        nbformat.validate(json.loads(text))
        assert "<script" not in text


@confined
def test_the_round_trip_with_moodle(assign, grade):
    answered = assign(MOODLE_ROSTER)
    files = {
        IN_MOODLE[0] + "quiz-s0417 (2).ipynb": answered("s0417", summary=SUMMARY, odds=ODDS),
        IN_MOODLE[0] + "quiz-s0417.ipynb": answered("s0417"),
        "Ben Brown_2202_assignsubmission_file_hw.ipynb": answered("s0533", odds=ODDS),
        "Cem Çelik_2203_assignsubmission_onlinetext/onlinetext.html": "<p>Sorry.</p>",
    }
    assert "scaled from 9 points to its 100" in grade(files, "--roster", "roster.csv")
    assert statuses() == {"s0417": "duplicate", "s0533": "late", "0600": "wrong file type", "s0700": "missing"}
    exported, back = list(csv.reader(MOODLE_ROSTER[1:].splitlines())), imported()
    assert [row.pop(5) for row in back] == ["Grade", "66.67", "44.44", "0", "0"]
    assert back == [[cell.replace("=1", "'=1") for cell in row[:5] + row[6:]] for row in exported]
    assert list(read_zip("gradebook-feedback.zip")) == [
        IN_MOODLE[0] + "feedback.html",
        "Ben Brown_2202_assignsubmission_file_feedback.html",
        "Cem Çelik_2203_assignsubmission_onlinetext/feedback.html",
    ]


def test_another_title_in_canvas_and_an_excused_student(assign, grade, quiz, no_kernels):
    files = {ANA: assign(CANVAS_ROSTER.replace(",7.00,", ",EX,"))("s0417")}
    grade(files, "--roster", "roster.csv", "--assignment", "essay")
    assert [row[1::4] for row in imported()[:3]] == [["ID", "Essay (71)"], ["", "10.00"], ["10417", "0"]]
    assert "10533" not in [row[1] for row in imported()]
    refusal = command("grade", quiz, "download.zip", "--roster", "roster.csv", "--assignment", "Esay")
    assert "no single assignment named 'Esay'" in refusal.output


def test_downloads_may_lie_together_in_a_folder_and_write_nothing(assign, quiz, tmp_path, no_kernels):
    answered = assign(CANVAS_ROSTER)
    write_zip(Path("in/first.zip"), {ANA: answered("s0417", words="A."), "../escaped.ipynb": "{}"})
    write_zip(Path("in/second.zip"), {ANA: answered("s0417", words="A."), BEN: answered("s0533", words="B.")})
    assert command("grade", quiz, "in").exit_code == 0
    assert list(statuses().values()) == ["ok", "ok", "missing", "missing"]
    assert not list(tmp_path.rglob("escaped.ipynb"))
    Path("cut.zip").write_bytes(Path("in/first.zip").read_bytes()[:100])
    assert "Download it again" in command("grade", quiz, "cut.zip").output


@confined
def test_a_solution_is_nobodys_work(assign, quiz):
    answered = assign("student\ns0417\ns0533\n")
    command("solution", quiz, "--student", "s0417", "--out", "in/s0417.ipynb")
    command("grade", quiz, "in")
    assert marks(GRADEBOOK)["s0417"] == ["0", "0", "0", "0", "missing"]
    assert marks(GRADEBOOK)["? s0417.ipynb"] == ["2", "4", "", "6", "solution"]
    assert [name for name, page in pages().items() if "A typical distance" in page] == ["rehearsal with the solution"]
    Path("in/quiz-s0417.ipynb").write_text(answered("s0417", odds=ODDS), encoding="utf-8")
    command("grade", quiz, "in")
    assert marks(GRADEBOOK)["s0417"] == ["0", "4", "0", "4", "ok"]
    assert not any("A typical distance" in page for page in pages().values())


def test_a_solution_with_her_stamp_loses_to_her_own_file_and_is_held_when_alone(assign, grade, no_kernels):
    answered = assign("student\ns0417\n")
    files = {"s0417.ipynb": answered("s0417", words="A typical distance from the centre, in the units of the data.")}
    assert "Held back for 'model answers'" in grade(files)
    assert pages() == {}
    grade(files | {"late/mine.ipynb": answered("s0417", words="My own.")})
    assert "My own." in pages()["s0417"]


@pytest.mark.parametrize(
    ("remark", "ending", "odds", "status"),
    [
        ("", "", ODDS, "model answers"),
        ("  # the model solution", "\n", ODDS, "model answers"),
        ("", "\n", ODDS, "ok"),
        ("  # the model solution", "", "to_odds = lambda p: p / (1 - p)", "ok"),
    ],
    ids=["as written", "saved again", "her own short answers", "one answer"],
)
def test_a_first_release_solution_is_known_by_its_code(assign, grade, quiz, no_kernels, remark, ending, odds, status):
    quiz.write_text(MASTER.partition("## meaning")[0].replace("  # the model solution", remark))
    summary = SUMMARY.replace("mean()", f"mean(){remark}")
    notebook = nbformat.reads(assign("student\ns0417\n")("s0417", summary=summary, odds=odds), 4)
    del notebook.metadata.bayescourse["edition"]
    grade({"s0417.ipynb": nbformat.writes(notebook) + ending})
    row, is_hers = rows_of(GRADEBOOK)["s0417"], status == "ok"
    assert (row["status"], bool(row["total"]), bool(pages())) == (status, is_hers, is_hers)


def test_a_short_written_answer_may_equal_the_model(assign, grade, quiz, no_kernels):
    quiz.write_text(MASTER.partition("A typical distance")[0] + "It is in grams.\n")
    grade({"s0417.ipynb": assign("student\ns0417\n")("s0417", words="It is in grams.")})
    assert statuses() == {"s0417": "ok"}


NAMED = "student,name\ns0417,Ana Alvarez\ns0533,Ben Brown\n"


@pytest.mark.parametrize("downloads", [("b.zip", "a.zip"), ("a.zip", "b.zip")])
def test_of_two_moodle_downloads_the_later_counts(assign, quiz, no_kernels, downloads):
    answered = assign(MOODLE_ROSTER)
    Path("in").mkdir()
    for day, name in enumerate(downloads, 1):
        with zipfile.ZipFile(Path("in", name), "w") as archive:
            member = zipfile.ZipInfo(IN_MOODLE[0] + "quiz-s0417.ipynb", (2026, 10, day, 9, 0, 0))
            archive.writestr(member, answered("s0417", words=f"Day {day}."))
    command("grade", quiz, "in")
    assert "Day 2." in pages()["s0417"]


@pytest.mark.parametrize(
    ("roster", "his", "hers", "her_file"),
    [
        (NAMED, "quiz-s0417 (1).ipynb", "quiz-s0417.ipynb", None),
        (NAMED, "Benjamin Brown_2202_assignsubmission_file/quiz-s0417.ipynb", "notes.txt", "nothing"),
        (NAMED, "Ben Brown/quiz-s0417.ipynb", "notes.txt", "nothing"),
        ("student\ns0417\ns0533\n", BEN, "alvarezana_10417_5550001_quiz-s0417.pdf", "%PDF"),
        ("student\ns0417\ns0533\n", "b/quiz-s0417.ipynb", "a/quiz-s0417.ipynb", '{"cells": ['),
    ],
)
def test_his_copy_is_never_marked_as_hers(assign, grade, no_kernels, roster, his, hers, her_file):
    answered = assign(roster)
    whole = answered("s0417", summary=SUMMARY, odds=ODDS, words="Mine.")
    grade({hers: her_file or whole, his: answered("s0417", words="I am Ben.")})
    assert statuses()["s0417"] in ("unclear owner", "missing")
    assert not any("I am Ben" in page for page in pages().values())


IDS = "student\ns0417\ns0533\n"


@pytest.mark.parametrize(
    ("roster", "his", "export"),
    [
        (IDS, BEN, CANVAS_ROSTER),
        (IDS, IN_MOODLE[1] + "s0417.ipynb", MOODLE_ROSTER),
        (IDS, "Participant_2202_assignsubmission_file/s0417.ipynb", MOODLE_ROSTER),
        (NAMED, "alvarezben_10533_5550002_s0417.ipynb", CANVAS_ROSTER),
    ],
    ids=["canvas", "moodle", "anonymous", "her surname"],
)
def test_an_uploader_whom_the_roster_lacks_is_held_until_the_export_names_him(
    assign, grade, no_kernels, roster, his, export
):
    files = {his: assign(roster)("s0417", words="I am Ben.")}
    assert "export it and give it as --roster" in grade(files)
    assert marks(GRADEBOOK) == {"s0417": ["", "", "", "", "unclear owner"], "s0533": ["", "", "", "", "missing"]}
    assert not pages() and not Path("gradebook-feedback.zip").exists()
    Path("export.csv").write_text(export, encoding="utf-8")
    assert "must name" not in grade(files, "--roster", "export.csv")
    assert statuses()["s0417"] == "missing" and "not own notebook" in statuses()["s0533"]
    assert not any("I am Ben" in page for page in pages().values())
    assert [row["suggested"] for row in owners()] == [""]


def test_one_copied_column_confirms_a_class_and_no_later_uploader(assign, grade, no_kernels):
    answered = assign(IDS + "s0600\ns0700\n")
    files = {
        ANA: answered("s0417", words="Mine."),
        "alvarezana_10417_5550003_proof.pdf": "%PDF",
        "celikcem_10600_5550004_work.ipynb": answered("s0600", words="Mine."),
    }
    assert "check the column 'suggested'" in grade(files)
    assert len(statuses()) == 4
    decide(lambda row: row["suggested"])
    grade(files)
    assert list(statuses().values()) == ["ok", "missing", "ok", "missing"]
    grade(files | {BEN: answered("s0417", words="I am Ben."), "daledee_10700_5550005_a.ipynb": answered("s0700")})
    assert [row["suggested"] for row in owners()] == ["s0417", "s0600", "", "s0700"]
    assert statuses()["s0417"] == "ok" and set(pages()) == {"s0417", "s0600"} and "Ben" not in pages()["s0417"]


def test_nobody_is_told_that_no_file_was_found_while_a_pdf_has_no_owner(assign, grade, no_kernels):
    grade({"s0417.ipynb": assign(IDS)("s0417"), "brownben_10533_5550002_scan.pdf": "%PDF"})
    assert list(pages()) == ["s0417"]


@pytest.mark.parametrize("student", ["10417", "ana.alvarez", "ana.alvarez@example.edu", "alvarezana"])
def test_an_id_that_is_her_account_or_her_name_identifies_her(assign, grade, no_kernels, student):
    grade({ANA: assign(f"student\n{student}\n")(student, words="Mine.")})
    assert statuses() == {student: "ok"}


def test_names_given_at_the_handing_out_serve_a_roster_of_ids(assign, grade, no_kernels):
    files = {ANA: assign(NAMED)("s0417", words="Mine.")}
    Path("ids.csv").write_text(IDS)
    grade(files, "--roster", "ids.csv")
    assert statuses()["s0417"] == "ok"


def test_two_accounts_with_her_name_are_not_both_hers(assign, grade, no_kernels):
    answered = assign(NAMED)
    grade({ANA: answered("s0417", words="Mine."), "alvarezana_10900_5550009_a.ipynb": answered("s0417", words="No.")})
    assert statuses()["s0417"] == "unclear owner"


@pytest.mark.parametrize("name", ["s0417 (1).ipynb", "s0417-2.ipynb", "Copy of s0417.ipynb"])
def test_two_different_files_from_nobody_knows_whom_wait_for_the_instructor(assign, grade, no_kernels, name):
    answered = assign(NAMED)
    files = {"s0417.ipynb": answered("s0417", words="Mine."), name: answered("s0417", odds=ODDS, words="I am Ben.")}
    grade(files)
    assert marks(GRADEBOOK)["s0417"] == ["", "", "", "", "unclear owner"] and not pages()
    decide(lambda row: "s0533" if row["upload"] == name else "s0417")
    grade(files)
    assert statuses()["s0417"] == "ok" and "Mine." in pages()["s0417"]


def test_two_files_with_the_same_work_need_no_decision(assign, grade, no_kernels):
    answered = assign(IDS)
    again = json.loads(answered("s0417", words="Mine.\n"))
    again["cells"].append(nbformat.v4.new_code_cell())
    grade({"s0417.ipynb": answered("s0417", words="Mine."), "s0417 (1).ipynb": json.dumps(again)})
    assert "Mine." in pages()["s0417"]


@pytest.mark.parametrize("typed", [{}, {"comment": "Ask the office."}])
def test_a_file_that_is_named_nobodys_leaves_only_what_the_instructor_typed(assign, grade, no_kernels, typed):
    files = {"s0533.ipynb": assign(IDS)("s0533", words="Mine.")}
    Path("roster.csv").write_text("student\ns0417\n")
    grade(files, "--roster", "roster.csv")
    assert statuses()["s0533"] == "not on roster" and "s0533" in pages()
    edit_gradebook(GRADEBOOK, {"s0533": typed})
    Path("gradebook-owners.csv").write_text("upload,student\ns0533.ipynb,nobody\n")
    for _ in range(2):
        assert "not on roster" not in grade(files, "--roster", "roster.csv")
        left = [(row["comment"], row["total"]) for row in rows_of(GRADEBOOK).values()][1:]
        assert left == [(comment, "") for comment in typed.values()] and list(pages()) == ["s0417"]


@pytest.mark.parametrize("name", ["quiz_2026_10_13.ipynb", "quiz_13_10_2026_final.ipynb", "s0417/hw_1_2_final.ipynb"])
def test_numbers_in_a_name_do_not_make_it_a_canvas_upload(assign, grade, no_kernels, name):
    grade({name: assign(CANVAS_ROSTER)("s0417", words="Mine.")})
    assert "Mine." in pages()["s0417"]


def test_a_moodle_download_named_after_a_course_is_opened(assign, quiz, no_kernels):
    files = {IN_MOODLE[0] + "a.ipynb": assign(MOODLE_ROSTER)("s0417", words="Mine.")}
    write_zip(Path("in/STAT_301_2026_FALL-Quiz-4567.zip"), files)
    command("grade", quiz, "in")
    assert statuses()["s0417"] == "ok"


def test_a_later_archive_is_mentioned_and_a_pdf_gets_no_notebook_for_feedback(assign, grade, no_kernels):
    files = {ANA: assign(CANVAS_ROSTER)("s0417", words="Mine."), "alvarezana_10417_5550009_quiz.zip": "PK"}
    grade(files | {"brownben_10533_5550002_quiz.pdf": "%PDF"})
    assert statuses()["s0417"] == "duplicate"
    assert list(read_zip("gradebook-feedback.zip")) == [ANA]


def test_what_she_entered_in_canvas_is_not_replaced_by_a_zero(assign, grade, no_kernels):
    said = grade({ANA: assign(CANVAS_ROSTER.replace(",7.00,,", ",7.00,8.00,"))("s0417")}, "--roster", "roster.csv")
    assert "a mark in Canvas: 's0533'" in said
    assert [row[2] for row in imported()[2:]] == ["s0417", "0600", "s0700"]


def test_her_comments_go_back_to_moodle_as_they_came(assign, grade, no_kernels):
    answered = assign(MOODLE_ROSTER.replace("=1+1,-,", ',-,"- good start\n- see me"'))
    grade({IN_MOODLE[0] + "a.ipynb": answered("s0417")}, "--roster", "roster.csv")
    assert imported()[1][-1] == "- good start\n- see me"


def test_the_worksheet_of_another_assignment_takes_no_marks(assign, grade, no_kernels):
    files = {"Ana Alvarez_3301_assignsubmission_file/a.ipynb": assign(MOODLE_ROSTER)("s0417")}
    assert "another assignment" in grade(files, "--roster", "roster.csv")
    assert not Path("gradebook-import.csv").exists()


def test_a_decision_about_a_file_ends_when_its_contents_change(assign, grade, no_kernels):
    answered = assign(NAMED)
    files = {"ana.ipynb": answered("s0417", words="Mine."), "quiz-s0417.ipynb": answered("s0417", words="Ben's.")}
    grade(files)
    owners = Path("gradebook-owners.csv")
    typed = owners.read_text().replace("ana.ipynb,", "ana.ipynb,s0417").replace("s0417.ipynb,", "s0417.ipynb,nobody")
    owners.write_text(typed)
    assert "must name" not in grade(files)
    assert "must name, 1 in all" in grade(files | {"quiz-s0417.ipynb": answered("s0417", words="Mine, better.")})


def test_photos_in_a_tag_and_in_an_output_reach_the_marking_page(assign, grade, no_kernels):
    notebook = json.loads(assign(NAMED)("s0417", words='Proof: <img src="attachment:p.png" width="300"> Done.'))
    Image.new("RGB", (4, 4)).save("p.png")
    photo = {"image/png": base64.b64encode(Path("p.png").read_bytes()).decode()}
    place = next(place for place, cell in enumerate(notebook["cells"]) if "Proof:" in cell["source"])
    notebook["cells"][place]["attachments"] = {"p.png": photo}
    shown = nbformat.v4.new_code_cell('Image("p.png")', outputs=[nbformat.v4.new_output("display_data", photo)])
    notebook["cells"].insert(place + 1, shown)
    grade({"quiz-s0417.ipynb": json.dumps(notebook)})
    page = Path("gradebook-written.html").read_text("utf-8")
    assert page.count("<img") == 2 and "attachment:" not in page
