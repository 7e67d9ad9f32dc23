"""Every Python call in the tables of book/from-r.md runs, after the page's own set-up."""

import re
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

PAGE = (Path(__file__).parents[2] / "book" / "from-r.md").read_text(encoding="utf-8")
TABLES = re.findall(r"(?m)^\| R \| Python \|.*\n\|[-|]+\n((?:\|.*\n)+)", PAGE)
CELLS = [re.split(r"(?<!\\)\|", row)[2] for table in TABLES for row in table.splitlines()]
CALLS = [call.replace("\\|", "|") for cell in CELLS for call in re.findall(r"`(.+?)`", cell)]


@pytest.fixture(scope="module")
def names():
    defined = {}
    exec(re.search(r"(?s)```python\n(.*?)```", PAGE)[1], defined)
    yield defined
    plt.close("all")


def test_each_section_has_a_table_and_each_row_a_call():
    assert len(TABLES) == PAGE.count("\n## ")
    assert all("`" in cell for cell in CELLS)


@pytest.mark.parametrize("call", CALLS)
def test_the_call_gives_a_result(call, names):
    assert eval(call, names) is not None


@pytest.mark.parametrize(
    ("function", "in_r"),
    [
        ('bf.contingency(table, sampling="joint").bf10', 17.85521),  # LearnBayes::ctable(table, matrix(1, 2, 2))
        ("bf.ttest_from_stats", 0.7073108),  # BayesFactor::ttest.tstat(2.3, 64, 64)$bf
        ("bf.regression_from_r2", 3.726168),  # BayesFactor::linearReg.R2stat(80, 3, 0.2)$bf
    ],
)
def test_the_translation_keeps_the_direction_and_scale_of_r(function, in_r, names):
    (call,) = [call for call in CALLS if call.startswith(function)]
    assert eval(call, names) == pytest.approx(in_r, abs=1e-4)  # the largest error that R reports for these
