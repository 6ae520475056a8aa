"""A typed value is read as its column is, on the page and by the command."""

import json

import pytest
from click.testing import CliRunner

from spamfilter.cli import main
from spamfilter.lab.notation import Notation
from tests.support.lab_tables import as_csv, run, select, text_of, upload
from tests.support.workbooks import workbook

STEPS = range(19, 100, 4)


def table(cell, write=lambda rows: as_csv(rows[1:], rows[0], ";")):
    return write([["x", "kind"], *([cell(n), "ab"[n > 60]] for n in STEPS)])


def book(cell):
    return table(cell, lambda rows: workbook(Data=rows))


@pytest.mark.parametrize(
    ("data", "typed", "value"),
    [
        (table("{}.000".format), "150.000", "150,000"),
        (table("{},000".format), "150,000", "150,000"),
        (table("{},5".format), "61,125", "61.125"),
        (table("{}000".format), "150.000", "150,000"),
        (table("{}000".format), "150,000", "150,000"),
        (table("{}%".format), "90%", "90"),
        (table("{} %".format), "90", "90"),
        (table("0,{}%".format), "0,9%", "0.9"),
        (table(str), "90%", "90"),
        (table("{} cm".format), "90 cm", "90"),
        (book(lambda n: n / 100), "90%", "0.9"),
        (book(lambda n: n / 100), "0,9", "0.9"),
        (book(lambda n: n / 25), "90 %", "0.9"),
        (book(lambda n: n / 10), "6,125", "6.125"),
        (book(lambda n: n * 1000.5), "150.000", "150,000"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else None,
)
def test_a_value_is_read_as_its_column_is(client, data, typed, value):
    upload(client, "table", data)

    page = client.get("/gaussian/table", query_string={"v0": typed})
    result = run(data, "--predict", typed)

    assert text_of(page, "#calculation th .hint") == f"density at {value}"
    assert f"\nx {value}\n" in result.stdout
    assert "Did you mean" not in page.text + result.stderr


@pytest.mark.parametrize("case", ["30;87,000", "30, 87,000", "30,87,000", "30;₹87,000"])
def test_the_command_takes_a_salary_as_the_example_writes_it(case):
    result = CliRunner().invoke(main, ["gaussian", "--predict", case])

    assert "P(1) = 0.101" in result.stdout


def test_the_page_takes_a_salary_as_the_example_writes_it(client):
    page = client.get("/gaussian?v0=30&v1=87,000")

    assert text_of(page, "#verdict strong") == "89.9% 10.1%"
    assert not select(page, "#verdict .warning")


@pytest.mark.parametrize("salary", ["150", "-20,000", "1,500,000"])
def test_a_value_far_outside_its_column_gets_a_question(client, salary):
    result = CliRunner().invoke(main, ["gaussian", "--json", "--predict", f"30;{salary}"])

    asked = "Did you mean {} for {}? Its values run from 15,000 to 150,000.".format
    assert text_of(client.get(f"/gaussian?v1={salary}"), ".warning") == asked(salary, "Salary")
    assert json.loads(result.stdout)["notes"][-1] == asked(salary, "EstimatedSalary")


def test_a_column_keeps_its_mark_for_a_value_far_outside_it():
    typed = Notation(0, 150_000, 500, "comma").read("900.000", "x")

    assert typed.value == 900_000
    assert typed.remark.startswith("Did you mean 900000")


def test_a_value_that_fits_in_both_readings_is_asked_about():
    data = table(lambda n: (n - 19) * 20)

    assert "can be read in two ways" in run(data, "--predict", "1,250").stderr


@pytest.mark.parametrize("mark", [None, "point", "comma"])
@pytest.mark.parametrize("median", [5, 5000])
def test_what_the_page_writes_is_read_back(mark, median):
    notation = Notation(0, 10_000, median, mark)

    for value in (5.125, -5.125, 0.125, 1234.5, 87_000, 1e-9):
        assert notation.read(notation.write(value), "x").value == value


@pytest.mark.parametrize("make", [table, book])
@pytest.mark.parametrize(("scale", "bare"), [(1, 100), (1, 1), (100, 1)])
def test_a_column_with_some_per_cent_signs_equals_one_with_all(make, scale, bare):
    clean = make(lambda n: f"{n / scale}%")
    mixed = make(lambda n: f"{n / scale}%" if n % 3 else n / scale / bare)

    one, other = (run(data, "--predict", f"{58 / scale}%") for data in (clean, mixed))

    assert other.stdout.splitlines()[-12:] == one.stdout.splitlines()[-12:]
    assert ('"0.27" is read as 27%' in other.stderr) == (bare == 100)


@pytest.mark.parametrize(
    "cell",
    [
        lambda n: f"{n / 10}%" if n % 3 else n / 100,
        lambda n: (f"{n}%", n, n / 100)[n % 3],
    ],
)
def test_a_bare_number_among_per_cents_that_fits_neither_way_is_named(cell):
    assert "Write a per cent sign in every cell" in run(table(cell)).stderr


def test_a_small_per_cent_beside_large_ones_needs_no_sign():
    result = run(table(lambda n: f"{n}%" if n % 3 else n - 26), "--predict", "50")

    assert (result.exit_code, result.stderr) == (0, "")
