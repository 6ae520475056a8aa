import io

import openpyxl
import pytest

from spamfilter.errors import SpamFilterError
from spamfilter.tables.reader import read_table


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        ("Age;Height\n19;1,5\n35;1,75\n", ["Age", "Height"]),
        ("Customers, 2026;\n;\nAge ;Height;\n19;1,5;\n\n35; 1,75;\n", ["Age", "Height"]),
        ("19;1,5\n35;1,75\n", ["column 1", "column 2"]),
        ('x,x\n19,"1,5"\n35,"1,75"\n', ["x", "x (2)"]),
    ],
)
def test_a_numeric_table_keeps_its_decimal_commas(content, columns):
    frame = read_table(content.encode(), "a.csv")
    assert list(frame.columns) == columns
    assert frame.to_numpy().tolist() == [["19", "1,5"], ["35", "1,75"]]


def test_tables_past_the_limits_are_refused():
    far = openpyxl.Workbook()
    far.active["A1"] = far.active["XFD1048576"] = "x"
    far.save(saved := io.BytesIO())
    for data in (saved.getvalue(), b"a," * 3000):
        with pytest.raises(SpamFilterError, match="over the limit"):
            read_table(data, "a")


@pytest.mark.parametrize("content", [b"x1,x2,kind\n", b"Survey\n\nAge;Income\n;\n", b"label,text"])
def test_a_header_alone_is_no_row_of_data(content):
    with pytest.raises(SpamFilterError, match="has no rows"):
        read_table(content, "empty.csv")


def test_valid_utf_8_is_never_taken_for_a_western_encoding(need_data):
    lines = need_data("SMSSpamCollection").read_bytes().splitlines(keepends=True)
    data = b"".join(lines[800:840])  # by language alone, these rank higher as cp1252
    assert read_table(data, "a.tsv").equals(read_table(data, "a.tsv", "utf-8"))
