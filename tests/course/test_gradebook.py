import csv
import html

import pytest
from classroom import rows_of

from bayescourse.course.classroom.file_names import short_hash
from bayescourse.course.grading.gradebook import update_gradebook
from bayescourse.course.grading.rows import Result
from bayescourse.course.masters.master import read_master


@pytest.fixture
def book(tmp_path):
    return tmp_path / "gradebook.csv"


@pytest.fixture
def regrade(quiz, book):
    def update(marks, words="In grams.", code="", statuses=None):
        results = [
            Result(who, dict(statuses or {}), {"summary": a, "odds": b, "meaning": None}, {}, {"meaning": words}, code)
            for who, (a, b) in marks.items()
        ]
        update_gradebook(book, read_master(quiz), results, book.with_name("written.html"))
        return rows_of(book)

    return update


def save(path, rows, encoding="utf-8", delimiter=","):
    with path.open("w", encoding=encoding, newline="") as file:
        writer = csv.DictWriter(file, list({name: 0 for row in rows for name in row}), delimiter=delimiter)
        writer.writeheader()
        writer.writerows(rows)


def test_marks_survive_a_spreadsheet_and_regrading(regrade, book):
    rows = regrade({"007": (1, 1.33), "7": (0, 0), "Zoë": (2, 4), "123456789012345": (0, 0)})
    rows["007"] |= {"student": "7", "odds": "1,33", "meaning": "2,5", "seat": "A;1"}
    rows["Zoë"] |= {"odds": "3", "comment": "Très bien, Zoë"}
    rows["123456789012345"] |= {"student": "1,23457E+14", "meaning": "excused"}
    save(book, [*reversed(rows.values()), {"student": "visitor", "meaning": "1"}], "cp1252", ";")
    for odds in (3, 2):  # Her 3 stays hers even after the grader has once agreed with it.
        rows = regrade({"007": (1, 4), "7": (0, 0), "Zoë": (2, odds), "123456789012345": (2, 0)})
    assert [rows["007"][name] for name in ("odds", "meaning", "total", "seat")] == ["4", "2,5", "7.5", "A;1"]
    assert rows["7"]["meaning"] == ""
    assert [rows["Zoë"][name] for name in ("odds", "total", "comment")] == ["3", "5", "Très bien, Zoë"]
    assert "kept your mark for odds (automatic: 2)" in rows["Zoë"]["details"]
    assert [rows["123456789012345"][name] for name in ("meaning", "total")] == ["excused", "2"]
    assert [rows[who]["status"] for who in ("123456789012345", "007")] == ["odd mark", "ok"]
    assert rows["visitor"]["meaning"] == "1"


def test_a_stale_copy_does_not_freeze_old_automatic_marks(regrade, book):
    stale = regrade({"ann": (0, 0)})
    regrade({"ann": (2, 4)})
    save(book, [stale["ann"] | {"meaning": "3"}])
    assert regrade({"ann": (2, 4)})["ann"]["total"] == "9"


def test_a_typed_total_becomes_an_adjustment_so_that_later_marks_are_added(regrade, book):
    rows = regrade({"late": (2, 4), "summed": (2, 0)})
    save(book, [rows["late"] | {"total": "5"}, rows["summed"] | {"meaning": "1", "total": "3"}])
    rows = regrade({"late": (2, 4), "summed": (2, 4)})
    assert [(row["adjustment"], row["total"]) for row in rows.values()] == [("-1", "5"), ("", "7")]
    save(book, [rows["late"] | {"meaning": "3"}])
    assert regrade({"late": (2, 4)})["late"]["total"] == "8"


@pytest.mark.parametrize(
    ("typed", "total", "status"),
    [
        ({"adjustment": "-2"}, "7", "ok"),
        ({"adjustment": "−1,5"}, "7.5", "ok"),
        ({"adjustment": "-10%"}, "8.1", "ok"),
        ({"adjustment": "-20"}, "0", "ok"),
        ({"adjustment": "-2", "total": "7"}, "7", "ok"),
        ({"adjustment": "two"}, "9", "odd mark"),
        ({"adjustment": "-2", "total": "5"}, "5", "odd mark"),
        ({"total": "excused"}, "excused", "odd mark"),
        ({"total": "90"}, "90", "odd mark"),
    ],
)
def test_adjustments(regrade, book, typed, total, status):
    save(book, [regrade({"ann": (2, 4)})["ann"] | {"meaning": "3"} | typed])
    for _ in range(2):
        row = regrade({"ann": (2, 4)})["ann"]
        assert (row["total"], row["status"], row["adjustment"]) == (total, status, typed.get("adjustment", ""))


def test_what_she_types_in_the_status_and_the_details_stays(regrade, book):
    row = regrade({"ann": (2, 4)}, statuses={"renamed": "handed in as a.ipynb"})["ann"]
    save(book, [row | {"status": "late, seen by me", "details": row["details"] + " | ill, see the e-mail"}])
    for _ in range(2):
        row = regrade({"ann": (2, 4)}, statuses={"blank": "nothing was filled in"})["ann"]
    assert row["status"] == "blank, late, seen by me"
    assert row["details"] == "nothing was filled in | ill, see the e-mail"
    save(book, [row | {"status": "", "details": ""}])
    assert regrade({"ann": (2, 4)})["ann"]["status"] == "ok"


@pytest.mark.parametrize("answer", [{"meaning": "1"}, {"status": ""}])
def test_a_mark_for_an_earlier_answer_is_flagged_until_she_changes_or_confirms_it(regrade, book, answer):
    save(book, [regrade({"ann": (2, 4)})["ann"] | {"meaning": "2.5"}])
    for _ in range(2):
        row = regrade({"ann": (2, 4)}, words="In ounces.")["ann"]
        assert (row["meaning"], row["status"]) == ("2.5", "answer changed")
    save(book, [row | answer])
    for _ in range(2):
        assert regrade({"ann": (2, 4)}, words="In ounces.")["ann"]["status"] == "ok"


def test_new_code_flags_only_the_marks_that_she_gave_to_code(regrade, book):
    rows = regrade({"ann": (2, 0), "bob": (2, 0)})
    save(book, [rows["ann"] | {"odds": "2"}, rows["bob"] | {"meaning": "2"}])
    rows = regrade({"ann": (2, 4), "bob": (2, 4)}, code="mended")
    assert [row["status"] for row in rows.values()] == ["answer changed", "ok"]


def test_a_first_format_row_keeps_her_total_her_words_and_her_own_column(regrade, book):
    record = f"v1 quiz {short_hash('ann')} summary=2 odds=4"
    cells = {"summary": "2", "odds": "4", "total": "5", "status": "renamed, ask her", "adjustment": "-1"}
    save(
        book, [{"student": "ann", **cells, "details": "handed in as a.ipynb | kept your total | ill", "record": record}]
    )
    row = regrade({"ann": (2, 4)})["ann"]
    assert [row[name] for name in ("total", "adjustment", "your adjustment", "status")] == ["5", "-1", "-1", "ask her"]
    assert row["details"] == "your total of 5 became an adjustment | ill"


def first_format(book, shown=None, **cells):
    """A row with a written mark and, if an answer was ``shown``, the marking page, as 0.1.0 wrote them."""
    row = {"student": "a&n", "summary": "2", "odds": "4", "meaning": "3", "total": "9", "status": "ok"}
    save(book, [row | {"record": f"v1 quiz {short_hash('a&n')} summary=2 odds=4"} | cells])
    if shown:
        heading = "<h2>In words (column meaning, out of 3)</h2>\n"
        answer = f"<h3>a&amp;n (marked: 3)</h3>\n<pre>{html.escape(shown)}</pre>\n"
        book.with_name("written.html").write_text(heading + answer, encoding="utf-8")


@pytest.mark.parametrize(
    ("shown", "now", "details"),
    [
        ("It's <5.\n\nx = 1", "It's <5.\n\n```\nx = 1\n```", ""),
        ("In grams.", "In ounces.", "your mark for meaning was given to an earlier answer"),
        (None, "In grams.", "your mark for meaning may have been given to an earlier answer"),
    ],
)
@pytest.mark.parametrize("is_held_first", [False, True])
def test_the_first_formats_page_tells_which_answer_was_marked(regrade, book, shown, now, details, is_held_first):
    first_format(book, shown)
    if is_held_first:
        assert regrade({"a&n": (None, None)}, "", statuses={"unclear owner": "?"})["a&n"]["status"] == "unclear owner"
        book.with_name("written.html").write_text("")
    for _ in range(2):
        row = regrade({"a&n": (2, 4)}, now)["a&n"]
        assert (row["meaning"], row["details"]) == ("3", details)
    save(book, [row | {"status": ""}])
    assert regrade({"a&n": (2, 4)}, now)["a&n"]["status"] == "ok"


@pytest.mark.parametrize(
    ("typed", "total"), [({"status": ""}, "5"), ({"adjustment": "-1"}, "8"), ({"total": "8"}, "8")]
)
def test_a_first_format_total_that_may_leave_out_a_mark_is_flagged(regrade, book, typed, total):
    first_format(book, "In grams.", total="5")
    for _ in range(2):
        row = regrade({"a&n": (2, 4)})["a&n"]
        assert (row["total"], row["status"]) == ("5", "old total")
        assert "may leave out your mark for meaning; check the adjustment of -4" in row["details"]
    save(book, [row | typed])
    for _ in range(2):
        assert [regrade({"a&n": (2, 4)})["a&n"][name] for name in ("total", "status")] == [total, "ok"]


def test_without_its_record_every_mark_is_kept(regrade, book):
    save(book, [{"student": "7", "summary": "1", "meaning": "2"}])
    rows = regrade({"007": (2, 4)})
    assert [rows["007"][name] for name in ("summary", "odds", "meaning", "total")] == ["1", "4", "2", "7"]
    assert len(rows) == 1


def test_names_stay_text(regrade):
    for _ in range(2):
        rows = regrade(dict.fromkeys(["=1+1", "+x", "-x", "@x", "a;=b", "\t=c", "\0d\udcff"], (0, 0)))
    assert list(rows) == ["'=1+1", "'+x", "'-x", "'@x", "a;'=b", "' =c", " d "]


@pytest.mark.parametrize(
    "text",
    [
        "student\nann\n",
        "a,b\n1,2\n",
        "student,odds,record\nann,1,v3 quiz 0\n",
        "student,odds,record\nann,1,v1 other 0\n",
    ],
)
def test_another_file_is_never_replaced(regrade, book, text):
    book.write_text(text)
    with pytest.raises(ValueError, match=r"gradebook\.csv"):
        regrade({"ann": (0, 0)})
    assert book.read_text() == text


def test_a_total_above_the_maximum_needs_a_reason(regrade, book):
    save(book, [regrade({"ann": (0, 0)})["ann"] | {"total": "7"}])
    assert regrade({"ann": (0, 0)})["ann"]["status"] == "ok"
    row = regrade({"ann": (2, 4)})["ann"]
    assert row["status"] == "odd mark"
    save(book, [row | {"adjustment reason": "Bonus"}])
    assert [regrade({"ann": (2, 4)})["ann"][name] for name in ("total", "status")] == ["13", "ok"]


def test_a_total_may_be_typed_again(regrade, book):
    for typed, adjustment in (("5", "-1"), ("8", "2")):
        save(book, [regrade({"ann": (2, 4)})["ann"] | {"total": typed}])
        row = regrade({"ann": (2, 4)})["ann"]
        assert (row["total"], row["adjustment"], row["status"]) == (typed, adjustment, "ok")


@pytest.mark.parametrize("note", ["ok (проверено)", "ok病假", "ok?", "ok ✓"])
def test_a_note_in_any_script_stays(regrade, book, note):
    save(book, [regrade({"ann": (2, 4)})["ann"] | {"status": note}])
    assert regrade({"ann": (2, 4)})["ann"]["status"] == note


def test_an_unclear_encoding_gets_advice_that_can_be_followed(regrade, book):
    save(book, [regrade({"ann": (2, 4)})["ann"] | {"comment": "Очень хорошо, молодец"}], "cp1251")
    with pytest.raises(ValueError, match='Save it again as "CSV UTF-8"'):
        regrade({"ann": (2, 4)})
