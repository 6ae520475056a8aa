"""Which sheet of a workbook is read, and whether its first row is a header."""

import json

import pytest

from tests.support.lab_tables import (
    HEADER,
    as_csv,
    made_up_rows,
    read,
    run,
    select,
    text_of,
    upload,
)
from tests.support.workbooks import workbook

ROWS = made_up_rows(each=50)
SAMPLE = [["size", "kind"], *([width, kind] for width, _, kind in ROWS[:30])]
BOOK = workbook(**{"Sample": SAMPLE, "Source data": [HEADER, *ROWS], "Notes": [["By Ann"]]})
COUNTS = [[400 + n, 500 + n % 7, 600 + n % 5, "ab"[n % 2]] for n in range(20)]


def answer(data, *arguments):
    return json.loads(run(data, "--json", *arguments).stdout)


def fields_of(page, form):
    inputs = select(page, f"{form} [type=hidden]")
    return {field.attributes["name"]: field.attributes["value"] or "" for field in inputs}


def test_the_command_names_its_sheet_and_takes_another():
    found = answer(BOOK)

    assert found["features"] == HEADER[:2]
    assert found["notes"][0].startswith('The sheet "Source data" is used.')
    assert answer(BOOK, "--sheet", "sample")["features"] == ["size"]
    assert "Choose one of 'Sample', 'Source data'" in run(BOOK, "--sheet", "May").stderr
    assert 'sheet "Notes"' in run(BOOK, "--sheet", "Notes").stderr


def test_the_page_names_its_sheet_and_keeps_the_chosen_one(client):
    first = upload(client, "table", BOOK, "a.xlsx")
    assert 'a.xlsx, sheet "Source data" 150 rows' in text_of(first, ".source")
    client.get("/gaussian/table?target=kind&feature=price&v0=80000")

    for query in ("?sheet=Sample", ""):
        page = client.get(f"/gaussian/table{query}")
        assert text_of(page, "select[name=sheet] [selected]") == "Sample"
        assert text_of(page, ".dial label") == "size"
    older_tab = client.get("/gaussian/table", query_string=fields_of(first, "#case"))
    assert text_of(older_tab, ".dial label") == "width price"


def test_a_sheet_that_cannot_be_read_leaves_the_others_to_choose(client):
    data = workbook(Untidy=[HEADER, *ROWS, [5, 25, 9000, "a"]], Sample=SAMPLE)

    page = upload(client, "table", data, "a.xlsx")

    assert 'sheet "Untidy": row 152' in text_of(page, ".source .error")
    assert "Sample" in text_of(page, "select[name=sheet]")
    assert select(client.get("/gaussian/table?sheet=Sample"), "#verdict")


def test_whole_numbers_above_fractions_are_a_header():
    rows = [[f"0,{a}", f"0,{b}", f"0,{c}", kind] for a, b, c, kind in COUNTS]

    assert read(as_csv(rows, [450, 520, 610, "Art"], ";")).features == ["450", "520", "610"]
    assert len(read(as_csv(rows, [1, 1, 0, "a"], ";")).rows) == 21


@pytest.mark.parametrize("title", [b"", b"Spectra\n\n", b"Measured;May\n"])
def test_a_header_of_any_numbers_can_be_declared(title):
    found = answer(title + as_csv(COUNTS, [450, "520,5", 610, "Art"], ";"), "--header")

    assert (found["features"], found["classes"]) == (["450", "520,5", "610"], ["a", "b"])


def test_a_doubtful_header_is_asked_about(client):
    data = as_csv(COUNTS, [450, 520, 610, "Art"], ";")

    assert "If row 1 names the columns, choose --header" in run(data).stderr
    assert "under “First row”" in text_of(upload(client, "table", data), ".source .error")
    for query in ("?header=yes", ""):
        assert text_of(client.get(f"/gaussian/table{query}"), ".dial label") == "450 520 610"


def test_a_first_row_can_be_declared_data():
    data = as_csv([[n * 1.5, n % 7, n % 3] for n in range(20)], [0, 1, 2])

    assert answer(data)["features"] == ["0", "1"]
    assert answer(data, "--no-header")["features"] == ["column 1", "column 2"]
