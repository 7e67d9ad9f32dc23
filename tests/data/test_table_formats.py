"""Summary rows, other programs' formats, and tables that come back as they were written."""

from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
from pandas.testing import assert_frame_equal

from bayescourse.data.columns import select_columns
from bayescourse.data.tables import read_table
from bayescourse.design.matrix import build_design

SCORES = pd.DataFrame({"x": [12.5, 17.25, 11.0, 19.75, 14.5, 23.0], "y": [310, 455, 120, 287, 390, 204]})


@pytest.mark.parametrize("statistics", [["sum"], ["mean"], ["std"], ["mean", "std"], ["mean", "min", "max"]])
@pytest.mark.parametrize("label", ["", "Yhteensä"])
@pytest.mark.parametrize("ids", [[f"p{i}" for i in range(6)], range(6), list("aaabbb"), list("uvwxyz")])
def test_summary_rows_are_known_by_their_numbers(tmp_path, statistics, label, ids):
    data = SCORES.set_axis(ids)
    pd.concat([data, data.agg(statistics).round(1).set_axis([label] * len(statistics))]).to_csv(tmp_path / "a.csv")
    lines = list(range(8, 8 + len(statistics)))
    with pytest.raises(ValueError, match=rf"skip=\{lines}"):
        read_table(tmp_path / "a.csv")
    assert read_table(tmp_path / "a.csv", skip=lines).x.tolist() == SCORES.x.tolist()


@pytest.mark.parametrize("last", ["Total,8.25,100", "Fay,,", ",3.5,77"])
def test_an_ordinary_last_row_is_read(tmp_path, last):
    (tmp_path / "a.csv").write_text(SCORES.set_axis(list("uvwxyz")).to_csv() + last)
    assert len(read_table(tmp_path / "a.csv")) == 7


@pytest.mark.parametrize("seed", range(60))
def test_a_random_table_survives_a_round_trip(tmp_path, seed):
    rng = np.random.default_rng(seed)
    n, (separator, decimal) = rng.integers(8, 150), [",.", ";,", "\t."][seed % 3]
    columns = {
        "id": [f"{i:04}" for i in range(n)],
        "words": rng.choice(["a, b", 'say "so"', "two\nlines", "Zoë", "x;y", "10²"], n),
        "rating": rng.integers(1, 6, n),
        "size": np.where(rng.random(n) < 0.1, np.nan, rng.normal(0, 10.0 ** rng.integers(-6, 9), n)),
        "day": (np.datetime64("2020-01-01") + rng.integers(0, 999, n)).astype("datetime64[us]"),
        "done": rng.random(n) < 0.5,
    }
    table = pd.DataFrame(columns)[rng.permutation(list(columns))[: rng.integers(2, 7)]]
    table.to_csv(tmp_path / "a.csv", sep=separator, decimal=decimal, index=False)
    assert_frame_equal(read_table(tmp_path / "a.csv"), table, check_exact=True)


def test_r_write_table(tmp_path):
    (tmp_path / "a.txt").write_text('"g" "y"\n"1" "a, \\"b\\"" 1.5\n"2" "c" NA\n"3" "c" 4\n')
    expected = pd.DataFrame({"column_1": [1, 2, 3], "g": ['a, "b"', "c", "c"], "y": [1.5, np.nan, 4]})
    assert_frame_equal(read_table(tmp_path / "a.txt"), expected)


@pytest.mark.parametrize(("word", "encoding"), [("Иван", "cp1251"), ("Michał", "cp1250"), ("山田", "shift_jis")])
def test_another_code_page_is_refused(tmp_path, word, encoding):
    (tmp_path / "a.csv").write_text("id,name\n" + "1,Smith\n" * 9000 + f"2,{word}\n", encoding=encoding)
    with pytest.raises(ValueError, match="encoding="):
        read_table(tmp_path / "a.csv")


@pytest.mark.parametrize("suffix", ["xls", "ods", "xlsx"])
def test_merged_labels_and_hidden_rows(tmp_path, suffix):
    path = Path(__file__).with_name(f"merged_hidden.{suffix}")
    if suffix == "xlsx":
        book = openpyxl.Workbook()
        for row in [["group", "x"], ["a", 1.5], [None, 2.25], ["b", 7]]:
            book.active.append(row)
        book.active.merge_cells("A2:A3")
        book.active.row_dimensions[4].hidden = True
        book.save(path := tmp_path / "a.xlsx")
    with pytest.raises(ValueError, match=r"hidden.*skip=\[4\]"):
        read_table(path)
    assert read_table(path, skip=[]).to_dict("list") == {"group": ["a", "a", "b"], "x": [1.5, 2.25, 7]}


@pytest.mark.parametrize(("cell", "shown"), [("#REF!", "#REF!"), ("=A2*2", "#UNCALCULATED!")])
def test_a_formula_without_a_value(tmp_path, cell, shown):
    book = openpyxl.Workbook()
    for row in [["a", "x"], [1, cell], [2, 5]]:
        book.active.append(row)
    book.save(path := tmp_path / "a.xlsx")
    with pytest.raises(ValueError, match=f"Line 2, column 'x', holds '{shown}'"):
        read_table(path)
    np.testing.assert_equal(read_table(path, missing_values=[shown]).x.tolist(), [np.nan, 5])


@pytest.mark.parametrize("suffix", ["sav", "dta"])
@pytest.mark.parametrize("code", [999, 98, -1, 0])
def test_a_labelled_code_among_measurements(tmp_path, suffix, code):
    table = pd.DataFrame({"age": [23, 45, code, 61], "mood": [1, 3, 4, 7], "arm": [1, 2, 1, 2]})
    labels = {"age": {code: "refused"}, "mood": {1: "low", 7: "high"}, "arm": {1: "placebo", 2: "drug"}}
    getattr(pyreadstat, f"write_{suffix}")(table, str(path := tmp_path / f"a.{suffix}"), variable_value_labels=labels)
    with pytest.raises(ValueError, match=f"'age' holds {code} .*missing_values"):
        read_table(path)
    read = read_table(path, missing_values={"age": [code]})
    assert (read.age.mean(), read.mood.tolist(), read.arm[1]) == (43, [1, 3, 4, 7], "drug")


def test_an_spss_date_out_of_range_names_its_column(tmp_path):
    table = pd.DataFrame({"x": [1.0], "born": [9e12]})
    pyreadstat.write_sav(table, str(tmp_path / "a.sav"), variable_format={"born": "DATE11"})
    with pytest.raises(ValueError, match="'born'"):
        read_table(tmp_path / "a.sav")


@pytest.mark.parametrize(
    ("rows", "lines"),
    [
        ("a,1 a,2 Sub,3 b,4 b,6 Sub,10 All,13", "4, 7, 8"),
        ("p1,1 p2,7 p3,3 Min,1 Max,7", "5, 6"),
        ("All,20 a,1 b,2 c,7 d,10", "2"),
    ],
)
def test_subtotals_extremes_and_a_total_on_top(tmp_path, rows, lines):
    (tmp_path / "a.csv").write_text("\n".join(["g,x", *rows.split()]))
    with pytest.raises(ValueError, match=rf"skip=\[{lines}\]"):
        read_table(tmp_path / "a.csv")


EIGHT = "p1,3.2,10 p2,4.5,14 p3,6.1,12 p4,2.2,19 p5,7.9,11 p6,5.3,17 p7,4.4,13 p8,9.1,15"


@pytest.mark.parametrize(
    ("rows", "lines"),
    [
        ("arm,yes,no drug,12,41 placebo,23,30 Total,35,71", "4"),
        ("name,x Ann,3 Bob,5 Cy,4 Mean,4", "5"),
        ("g,x,y a,1,0.5 a,2,0.25 Sub,3, b,4,0.1 b,6,0.7 Sub,10,", "4, 7"),
        ("sex,n male,48 female,52 Total,100", "4"),
        ("sex,n male,3 female,24 Total,27", "4"),
        ("sex,n Total,100 male,48 female,52", "2"),
        ("g,pop,rate,pay N,1200,3.4,51.2 S,3400,5.1,43.9 E,800,2.2,60.3 W,5100,6.3,39.5 Total,10500,5.3,43.8", "6"),
        (f"id,x,y {EIGHT} Max,9.1,19", "10"),
        (f"id,x,y {EIGHT} Min,2.2,10", "10"),
        (f"id,x,y Mean,5.34,13.88 {EIGHT}", "2"),
        (f"id,x,y Mean,5.34,13.88 SD,2.31,3.04 {EIGHT}", "2, 3"),
    ],
)
def test_short_partial_and_leading_summaries(tmp_path, rows, lines):
    (tmp_path / "a.csv").write_text("\n".join(rows.split()))
    with pytest.raises(ValueError, match=rf"skip=\[{lines}\]"):
        read_table(tmp_path / "a.csv")


@pytest.mark.parametrize(
    "rows",
    [
        "name,x Ann,2 Bob,3 Cy,5",
        "name,x Ann,3 Bob,5 Cy,4 Di,4",
        "name,a,b,c Ann,1,30,7.5 Bob,0,41,2.5 Cy,1,35,4.1 Di,2,52,6.6",
        "arm,x control,5 dose1,4 dose2,5 dose3,6",
        "id,x p1,1 p2,5 p3,2 p4,3 p5,5 p6,2 p7,3 extra,5",
    ],
)
def test_a_likely_coincidence_is_no_summary(tmp_path, rows):
    (tmp_path / "a.csv").write_text("\n".join(rows.split()))
    assert len(read_table(tmp_path / "a.csv")) == len(rows.split()) - 1


@pytest.mark.parametrize("codes", [[8], [9], [8, 9]])
def test_labelled_eights_and_nines_above_a_short_scale(tmp_path, codes):
    table = pd.DataFrame({"short": [1, 2, 3, 4, 5, *codes], "long": [1, 2, 4, 6, 7, *[9] * len(codes)]})
    labels = {"short": {1: "never"} | dict.fromkeys(codes, "no answer"), "long": {1: "low", 9: "high"}}
    pyreadstat.write_sav(table, str(path := tmp_path / "a.sav"), variable_value_labels=labels)
    with pytest.raises(ValueError, match=rf"'short': \{codes}"):
        read_table(path)
    read = read_table(path, missing_values={"short": codes})
    assert (read.short.mean(), read.long.max()) == (3, 9)


@pytest.mark.parametrize("stored", ["float32", "Float32", "float[pyarrow]", "dta"])
def test_a_single_precision_column_compares_as_typed(tmp_path, stored):
    table = pd.DataFrame({"y": [1.0, 2, 4, 3], "x": np.float32([0.1, 0.2, 0.3, 0.2])})
    table.to_stata(tmp_path / "a.dta", write_index=False)
    table = read_table(tmp_path / "a.dta") if stored == "dta" else table.astype({"x": stored})
    assert build_design("y ~ I(x > 0.2)", table).X[:, -1].tolist() == [0, 0, 1, 0]


def test_single_precision_gives_back_short_decimals_and_loses_nothing():
    rng = np.random.default_rng(0)
    typed = [0.0, *(float(f"{rng.integers(-999_999, 10**6)}e{rng.integers(-12, 12)}") for _ in range(2000))]
    stored = np.float32([*typed, *rng.normal(size=2000), 1e-45, 3.4028235e38])
    cleaned = select_columns(pd.DataFrame({"x": stored}), ["x"], missing="raise").x
    assert cleaned[: len(typed)].tolist() == typed
    np.testing.assert_array_equal(cleaned.astype("float32"), stored)
