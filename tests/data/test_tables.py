"""Files as people save them give the clean table, or a message that settles the doubt."""

import datetime

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from bayescourse.data.tables import grid, read_table
from bayescourse.design.matrix import build_design

CLEAN = "id,group,Größe\n1,Müller,1234.5\n2,None,\n3,None,-4.25\n"
TABLE = pd.DataFrame({"id": [1, 2, 3], "group": ["Müller", "None", "None"], "Größe": [1234.5, np.nan, -4.25]})
HEAD, BODY = CLEAN.split("\n", 1)
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def read(content, saved_as="utf-8", **options):
        (tmp_path / "table.csv").write_bytes(content.encode(saved_as))
        return read_table(tmp_path / "table.csv", **options)

    return read


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        EUROPEAN,
        EUROPEAN.replace("1234", "1.234"),
        EUROPEAN.replace("1234", "1\xa0234"),
        "Study 1, wave 2\nBerlin, May\n" + EUROPEAN,
        "sep=;\n" + EUROPEAN,
        CLEAN.replace("1234.5", '"1,234.5"'),
        CLEAN.replace("-", "−"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", ",,\n\n,,,,\n"),
        CLEAN.replace(",", ",,"),
        CLEAN.replace("ü", "u\u0308"),
        f"{HEAD}\n,-,-\n{BODY}",
        "Pilot study,,\n,,\n" + CLEAN,
        CLEAN.replace("3,None", HEAD + "\n3,None"),
        f'{HEAD}\nWho?,"Which,\nif any?",Height\n' + '"{""ImportId"":""QID1""}",{},{}\n' + BODY,
        f"{HEAD}\nID,Group,How tall are you?\n{BODY}",
        *(
            CLEAN.replace("None,\n", f"None,{word}\n")
            for word in ["NA", "n/a", "NaN", ".", "-", "?", "#N/A", "null", "Missing"]
        ),
    ],
)
def test_untidy_text_gives_the_clean_table(read, content):
    assert_frame_equal(read(content), TABLE)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("word", ["Müller", "café", "âge", "Søren", "°C", "µg", "5€ off", "don’t", "São", "m²"])
def test_one_accent_in_a_tiny_file(read, word, encoding):
    assert read(f"id,name\r\n1,{word}\r\n", encoding).name[0] == word


def test_an_accent_at_the_end_of_a_long_file_and_a_named_encoding(read):
    assert read("id,name\n" + "1,Smith\n" * 30_000 + "2,Zoë\n", "cp1252").name.iloc[-1] == "Zoë"
    assert read("id,name\n1,Иван\n", "cp1251", encoding="cp1251").name[0] == "Иван"


LIKERT = "a,x\n" + "".join(f"{i},{i}\n" for i in range(1, 6))


@pytest.mark.parametrize(
    ("content", "message", "options", "last"),
    [
        ("a;x\n1;1.234\n", r"Line 2, column 'x', holds '1.234'.*decimal=", {"decimal": ","}, 1234),
        ('a,x\n1,"1,234"\n', "Line 2.*'1,234'.*decimal=", {"decimal": "."}, 1234),
        ('a,x\n1,2\n2,"1,3"\n', r"Line 3.*'1,3'.*text=\['x'\]", {"text": ["x"]}, "1,3"),
        ("a,x\nyears,kg\n1,2\n3,4\n", r"Line 2 holds 'years'.*skip=\[2\]", {"skip": [2]}, 4),
        ("Date,today\n\na,x\n1,2\n3,4\n", "Line 3.*header=3", {"header": 3}, 4),
        ("a,x\n1,2\n3,4\nTotal,6\n", r"Line 4.*'Total'.*skip=\[4\]", {"skip": [4]}, 4),
        ("a,x\n1,2\n3,4\nSource: us\n", r"Line 4.*skip=\[4\]", {"skip": [4]}, 4),
        ("a,x\n1,2\n3,4,5\n", r"Line 3 has 3 cells.*skip=\[3\]", {"skip": [3]}, 2),
        ('a,x\n"3,1",1.234\n', "Line 2.*'1.234'", {"decimal": "."}, 1.234),
        ("a,b,x\n1,2,3\n4,5\n", r"Line 3 has 2 cells.*skip=\[\]", {"skip": []}, np.nan),
        ("a\tx\n1\t980 €\n2\t1.250 €\n", "Line 3.*decimal=", {"decimal": ","}, 1250),
        ("a,x\n1,980\n2,1.250\n", "Line 3.*decimal=", {"decimal": ","}, 1250),
        ("a,x\n1,12%\n2,0.15\n", "Line 3.*'12%'.*text=", {"text": ["x"]}, "0.15"),
        ("a,x\n1,$12\n2,€5\n", "Line 3.*unit.*text=", {"text": ["x"]}, "€5"),
        ("a,x\n1,2\n3,#DIV/0!\n", "Line 3.*missing_values", {"missing_values": ["#DIV/0!"]}, np.nan),
        (",pre,,post,\nid,a,b,c,d\n1,2,3,4,5\n", "header=2", {"header": 2}, 5),
        ("Site:,N,Wave:,two\nok,yes,,\nid,job,a,x\np,u,3,4\nq,u,5,7\n", "header=3", {"header": 3}, 7),
        ("g,x,,,\na,1,,g,mean\nb,2,,a,2\na,7,,,\nb,5,,,\n", "beside.*header=1", {"header": 1}, np.nan),
        ("a,,x\n1,2,3\n4,5,9\n", "unnamed.*header=1", {"header": 1}, 9),
        ("1,2\n3,4\n", "Line 1.*header=0", {"header": 0}, 4),
        ("a,x\n1,EU\n2,AS\n3,NA\n", r"Line 4.*keep=\['NA'\]", {"keep": ["NA"]}, "NA"),
        (LIKERT + "6,None\n", r"Line 7.*'None'.*missing_values", {"missing_values": ["None"]}, np.nan),
        (LIKERT + "6,-99.0\n", r"Line 7.*\{'x': \[-99\]\}", {"missing_values": {"x": [-99]}}, np.nan),
        (LIKERT + "6,999\n", r"keep=\[999\]", {"keep": [999]}, 999),
        *(
            (LIKERT + f"6,{a}\n7,{a + 1}\n", rf"'x': \[{a}, {a + 1}\]", {"missing_values": [a, a + 1]}, np.nan)
            for a in [98, 998, 9998, -9, -99, -999, -9999]
        ),
        ('"a","x"\n1,3,5\n2,4,5\n', "Line 2 has 3 cells", {"header": 0, "skip": [1]}, 5),
    ],
)
def test_a_doubt_is_named_and_its_option_settles_it(read, content, message, options, last):
    with pytest.raises(ValueError, match=message):
        read(content)
    found = read(content, **options).iloc[-1, -1]
    assert pd.isna(found) if pd.isna(last) else found == last


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("x\n007\n12\n", ["007", "12"]),
        ("x\n001.1\n008.45\n250.10\n250.1\n", ["001.1", "008.45", "250.10", "250.1"]),
        ("x\n008\n250.1\n", ["008", "250.1"]),
        ("x\n001.1\n250.0\n", ["001.1", "250.0"]),
        ("x\n01.10\n01.1\n", ["01.10", "01.1"]),
        ("a,x\n-,-\nyes,no\n", ["no"]),
        ("a,x\n1,31/02/2024\n2,13/01/2024\n", ["31/02/2024", "13/01/2024"]),
        ("a,x\n1,13/02/2024 10:00:00.25\n", [pd.Timestamp("2024-02-13 10:00:00.25")]),
        ("a,x\n1,5-Sept-2024\n", [pd.Timestamp(2024, 9, 5)]),
        ("x\n01.5\n12.5\n", [1.5, 12.5]),
        ("x\n0\n0.25\n10.5\n0e0\n", [0, 0.25, 10.5, 0]),
        ("x\n71\n85\n64\n90\n77\n98\n", [71, 85, 64, 90, 77, 98]),
        ("x\n91\n90\n91\n90\n90\n98\n99\n", [91, 90, 91, 90, 90, 98, 99]),
        ("x\n-91\n-90\n-91\n-90\n-90\n-98\n", [-91, -90, -91, -90, -90, -98]),
        ("x\n-8\n-2\n0\n3\n1\n5\n", [-8, -2, 0, 3, 1, 5]),
        ("ER,PR,x\n-,-,-\n+,-,+\n-,-,-\n", ["-", "+", "-"]),
        ("a,x\n---,---\n++,+\n--,--\n-,-\n", ["+", "--", "-"]),
        ("a,x\nyes,yes\n-,-\nno,yes\n", ["yes", "-", "yes"]),
        ("Pilot,,\na,b,x\n-,-,-\n1,2,3\n==,==,==\n4,5,9\n-,--,--\n", [3, 9]),
        ("id,x,y\np1,3.2,10\np2,4.5,14\np3,<0.5,<2\n", ["3.2", "4.5", "<0.5"]),
        ("id,x,y\np1,3,NA\np2,5,14\np3,ill,away\np4,2,19\n", ["3", "5", "ill", "2"]),
        ("id,x,y\np1,3,10\np2,5,14\nMean (SD),4 (1.4),12 (2.8)\n", ["3", "5", "4 (1.4)"]),
        ('"g","x"\n"1","a",1.5\n"2","c",2.5\n"3","c",7\n', [1.5, 2.5, 7]),
        ('"g";"x"\n"1";"a";1,5\n"2";"c";2,5\n"3";"c";7\n', [1.5, 2.5, 7]),
        ('"x"\n"1",1.5\n"2",2.5\n', [1.5, 2.5]),
        ('"Pilot"\n"g","x"\n"a",1.5\n"b",2.5\n', [1.5, 2.5]),
        ("x\n12345678901234567\n1\n", ["12345678901234567", "1"]),
        ("a,x\n1,－１２．５\n2,3\n", [-12.5, 3]),
        ("a,x\n1,12%\n2,-\n3,unknown\n", ["12%", "-", "unknown"]),
        ("x\n1,5\n2\n", [1.5, 2]),
        ("a,x\n1,1.234\n", [1.234]),
        ("a;x\n0,5;1.234\n", [1234]),
        ("a;x\n0,5;1,234\n", [1.234]),
        ('a,x\n1,"1,3"\n2,"1,2,4"\n', ["1,3", "1,2,4"]),
        ("a;x\n1;3,5\n2;absent\n3;1.004,5\n", ["3,5", "absent", "1.004,5"]),
        ("a,x\n1,12%\n2,7.5 %\n", [12, 7.5]),
        ("a,x\n1,TRUE\n2,false\n", [True, False]),
        ("a,x\n1,null\n2,-\n3,Na\n4,prime\n", ["null", "-", "Na", "prime"]),
        (",x\n0,5\n1,6\n", [5, 6]),
        ("a   x\n1  2.5\n10 3\n", [2.5, 3]),
        ("a,x\n1,2024-03-01\n", [pd.Timestamp(2024, 3, 1)]),
        ('a,x\n1,"Mar 1, 2024"\n', [pd.Timestamp(2024, 3, 1)]),
        ("a,x\n1,01.03.2024\n", [pd.Timestamp(2024, 3, 1)]),
        (
            "a,x\n1,3/1/2024 2:05 PM\n2,3/13/2024\n",
            [pd.Timestamp(2024, 3, 1, 14, 5), pd.Timestamp(2024, 3, 13)],
        ),
        ("a,x\n1,2024-13-01\n", ["2024-13-01"]),
        ("a\tx\n1\t1.234\n2\t1.234.567\n", [1234, 1234567]),
        ("ip,x\n192.168.100.200,1.234\n", [1.234]),
        ('a,x\n1,good\n2,bad\n3,"1,000"\n', ["good", "bad", "1,000"]),
    ],
)
def test_values(read, content, expected):
    assert read(content).x.tolist() == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,x\n1,01/02/2024\n", "Line 2.*day_first="),
        ("x,x\n1,2\n", "now 'x_2'"),
        ("a,x\n1,drug\n2,Drug\n", "Line 3.*'Drug'.*'drug'"),
    ],
)
def test_likely_slips_are_reported_at_the_users_line(read, content, message):
    with pytest.warns(UserWarning, match=message) as caught:
        read(content)
    assert caught[0].filename == __file__


@given(st.lists(st.floats(-1e12, 1e12), min_size=1, max_size=4), st.sampled_from([",.", ";,", "\t,", "\t."]))
@example(values=[2.0], marks=";,")
def test_numbers_survive_a_round_trip(tmp_path_factory, values, marks):
    path = tmp_path_factory.mktemp("round") / "table.csv"
    table = pd.DataFrame({"half": 0.5, "x": values})
    table.to_csv(path, sep=marks[0], decimal=marks[1], index=False)
    assert_frame_equal(read_table(path), table, check_exact=True)


def test_workbooks(tmp_path):
    book = openpyxl.Workbook()
    day = datetime.datetime(2024, 3, 1)
    for row in [
        ["Pilot"],
        [],
        [None, "id", "x ", "day"],
        [None, "007", 1.234, day],
        [None, "008", "2,5", day],
    ]:
        book.active.append(row)
    notes = book.create_sheet("Notes")
    book.save(path := tmp_path / "table.XLSX")
    expected = {"id": ["007", "008"], "x": [1.234, 2.5], "day": [day, day]}
    assert read_table(path).to_dict("list") == expected
    notes.append(["x is in metres"])
    book.save(path)
    with pytest.raises(ValueError, match="sheet='Sheet'"):
        read_table(path)
    assert read_table(path, sheet="Sheet", decimal=",").to_dict("list") == expected


def test_spss_labels_and_missing_codes(tmp_path):
    pyreadstat.write_sav(
        pd.DataFrame({"arm": [2.0, 1, 9], "mood": [1.0, 4, 99], "id": ["007", "", "009"]}),
        str(path := tmp_path / "étude.sav"),
        variable_value_labels={"arm": {1: "placebo", 2: "drug", 9: "refused"}, "mood": {1: "low", 7: "high"}},
        missing_ranges={"arm": [9], "mood": [{"lo": 90, "hi": 99}]},
    )
    arm = pd.Categorical(["drug", "placebo", None], ["placebo", "drug"])
    expected = pd.DataFrame({"arm": arm, "mood": [1, 4, np.nan], "id": ["007", np.nan, "009"]})
    assert_frame_equal(read_table(path), expected)
    np.testing.assert_equal(read_table(path, labels=False, missing_values=[1]).arm.tolist(), [2, np.nan, np.nan])


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "empty"),
        ("a,b\n", {}, "no data"),
        ('a,b\n1,"x\n2,y\n', {}, "Line 2.*quotation mark"),
        (CLEAN, {"skip": 2}, "list of line numbers"),
        (CLEAN, {"header": 40}, "header=40"),
        (CLEAN, {"text": "ID"}, "column 'ID'"),
        (CLEAN, {"encoding": "ascii"}, "encoding="),
    ],
)
def test_refusals(read, content, options, message):
    with pytest.raises(ValueError, match=message):
        read(content, **options)


@pytest.mark.parametrize("name", ["a.xlsx", "a.sav", "a.png"])
def test_a_file_of_another_kind(tmp_path, name):
    (tmp_path / name).write_bytes(b"\x89PNG\r\n\x1a\n" + bytes(range(256)))
    with pytest.raises(ValueError, match=name):
        read_table(tmp_path / name)
    with pytest.raises(FileNotFoundError, match=f"Did you mean '{name}'"):
        read_table(tmp_path / f"a{name}")


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_CELLS"])
def test_size_limits(read, monkeypatch, limit):
    monkeypatch.setattr(grid, limit, 10)
    with pytest.raises(ValueError, match="at most 10"):
        read(CLEAN)


@pytest.mark.parametrize(("day_first", "month"), [(True, 2), (False, 1)])
def test_the_order_of_a_date_can_be_given(read, day_first, month):
    dates = read("a,x\n1,01/02/2024\n2,\n", day_first=day_first).x
    assert (dates[0].month, dates[1]) == (month, pd.NaT)


def test_a_model_names_the_stray_word_among_decimal_commas(read):
    table = read("y;x\n1;1,5\n2;2,5\n4;absent\n3;0,5\n")
    with pytest.raises(ValueError, match=r"'x' holds numbers.*'absent'"):
        build_design("y ~ x", table)


def test_the_advice_to_use_categories_works_for_a_name_with_spaces():
    table = pd.DataFrame({"y": [1.0, 2, 4, 3, 5, 7], "Age (years)": ["1", "2", "none"] * 2})
    with pytest.raises(ValueError, match=r"write C\(`Age \(years\)`\)"):
        build_design("y ~ `Age (years)`", table)
    assert build_design("y ~ C(`Age (years)`)", table).X.shape == (6, 2)


def test_item_ten_is_not_taken_for_item_one(tmp_path):
    path = tmp_path / "items.csv"
    path.write_text("item,y\n" + "".join(f"1.{k},{k * k % 7}\n" for k in range(1, 13)))
    with pytest.raises(ValueError, match=r"'1\.10' beside '1\.1'"):
        read_table(path)
    assert read_table(path, text=["item"])["item"].nunique() == 12
    assert read_table(path, keep=["1.10"])["item"].nunique() == 11


def test_ticked_boxes_that_repeat_their_columns_names_are_data(read):
    table = read("Respondent,Cat,Dog,Gender\nR_a,Cat,Dog,F\nR_b,Cat,Dog,M\nR_c,,Dog,F\n")
    assert table["Respondent"].tolist() == ["R_a", "R_b", "R_c"]


@pytest.mark.parametrize("row_names", [("", ""), ('"1" ', '"2" ')])
def test_write_table_may_hold_times_and_quotation_marks(read, row_names):
    rows = ['"said \\"no\\" at 2024-01-01 10:00" 2024-01-03 13:57:52 512\n', '"b" 2024-01-04 17:44:32 430\n']
    table = read('"id" "when" "rt"\n' + "".join(map(str.__add__, row_names, rows)))
    assert table["id"].tolist() == ['said "no" at 2024-01-01 10:00', "b"] and table["rt"].tolist() == [512, 430]
    assert table["when"][1] == datetime.datetime(2024, 1, 4, 17, 44, 32)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id\trt\tacc\n1\t512\t1\tok\n2\t430\t0\t\n3\t611\t1\t\n", "Line 2 has 4 cells, too many"),
        ("land,y\nChad,1.5\nPeru,2.5\nMali,3.7\n,\nData from database: WDI,\nLast Updated: May,\n", r"skip=\[6, 7\]"),
        ("Respondent ID,Gender,Happy?\n,Response,Response\n114501,F,Agree\n114577,M,Disagree\n", r"skip=\[2\]"),
    ],
)
def test_lines_that_are_no_data_are_all_named(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


def test_one_column_that_may_be_two_is_pointed_out(read):
    with pytest.warns(UserWarning, match="separator=' '"):
        read("sex score\nf 3\nm 4\n")
    assert read("sex score\nf 3\nm 4\n", separator=" ")["score"].tolist() == [3, 4]
