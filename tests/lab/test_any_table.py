import json

import numpy as np
import pytest
from click.testing import CliRunner
from sklearn.metrics import confusion_matrix, roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.naive_bayes import GaussianNB

from spamfilter.cli import main
from spamfilter.lab import columns
from spamfilter.tables.numbers import readings
from tests.support.lab_tables import HEADER, as_csv, european, made_up_rows, read, run

ROWS = made_up_rows()


def changed(row, column, value):
    rows = [list(cells) for cells in ROWS]
    rows[row][column] = value
    return rows


def with_column(name, values, rows=ROWS):
    return as_csv(
        [[value, *row] for value, row in zip(values, rows, strict=False)], [name, *HEADER]
    )


@pytest.mark.parametrize("constant", [[], [0.1]])
def test_three_classes_score_as_in_scikit_learn(constant):
    x, y = np.array([constant + row[:2] for row in ROWS]), [row[2] for row in ROWS]
    x_train, x_test, y_train, y_test = train_test_split(x, y, test_size=0.25, random_state=0)
    referee, case = GaussianNB().fit(x_train, y_train), [*constant, 6.5, 80_000]
    data = with_column("same", constant * 60) if constant else as_csv(ROWS)

    result = run(data, "--json", "--predict", ",".join(map(str, case)))

    answer = json.loads(result.stdout)
    assert answer["confusion"] == confusion_matrix(y_test, referee.predict(x_test)).tolist()
    assert answer["accuracy"] == referee.score(x_test, y_test)
    area = roc_auc_score(y_test, referee.predict_proba(x_test), multi_class="ovr")
    assert answer["roc_auc"] == pytest.approx(area)
    np.testing.assert_allclose(answer["posteriors"], referee.predict_proba([case]), atol=1e-9)
    assert ('"same" is constant' in result.stderr) == bool(constant)


@pytest.mark.parametrize(
    ("text", "point", "comma"),
    [
        ("87000", 87000, 87000),
        ("1.5", 1.5, None),
        ("1,5", None, 1.5),
        ("0.125", 0.125, None),
        ("1,234", 1234, 1.234),
        ("1.234,5", None, 1234.5),
        ("₹1,50,000", 150000, None),
        ("1\u202f234,5 €", None, 1234.5),
        ("1'234.50", 1234.5, None),
        ("−2,5E-3", None, -0.0025),
        ("($3.50)", -3.5, None),
        ("12 %", 12, 12),
        ("2024-01-02", None, None),
        ("1.2.2024", None, None),
        ("inf", None, None),
    ],
)
def test_numbers_are_read_as_people_write_them(text, point, comma):
    np.testing.assert_equal(np.ravel(readings([text])), np.array([point, comma], float))


@pytest.mark.parametrize(
    ("data", "note"),
    [
        (as_csv(map(european, ROWS), separator=";"), None),
        (as_csv(map(european, ROWS)), None),
        (as_csv([f"{w} cm", f"${p:,}", k] for w, p, k in ROWS), None),
        (as_csv(changed(0, 2, "A")), 'In "kind", spellings'),
        (as_csv([*ROWS, ["Total", 123, ""], ["Source: a survey"]]), "row 62, 63"),
        (as_csv([["cm", "EUR", ""], *ROWS]), "row 2"),
        (as_csv([[*row, "checked"] for row in ROWS], [*HEADER, "Remarks"]), 'target is "kind"'),
        (as_csv([[*ROWS[0], "check this"], *ROWS[1:]]), "column 4"),
        (with_column("User ID", range(500, 900, 3)), '"User ID": it looks like an ID'),
        (with_column("PassengerId", range(60)), '"PassengerId": it looks like an ID'),
        (with_column("", range(60)), '"column 1": it looks like an ID'),
        (with_column("Town", ["Oslo", "Rome"] * 30), '"Town": it holds text'),
        (with_column("Rare", [1] + [""] * 59), '"Rare": it is mostly empty'),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else None,
)
def test_an_ordinary_file_gives_what_a_clean_one_does(data, note):
    found = read(data)

    assert (found.features, found.classes) == (HEADER[:2], ["a", "b", "c"])
    assert found.rows.tolist() == [row[:2] for row in ROWS]
    assert [found.classes[label] for label in found.labels] == [row[2] for row in ROWS]
    assert note in " ".join(found.notes) if note else not found.notes


@pytest.mark.parametrize("name", ["Paid", "Acid", "Number of rooms"])
def test_a_measurement_is_not_taken_for_an_id(name):
    assert read(with_column(name, range(60))).features[0] == name


def test_a_class_called_average_is_no_total():
    data = as_csv([[k, w] for w, _, k in made_up_rows(["good", "average"])], ["grade", "width"])

    assert len(read(data, target="Grade").rows) == 40


@pytest.mark.parametrize(("column", "blank"), [(0, ""), (1, "N/A"), (0, "?"), (2, "")])
def test_a_row_with_a_missing_value_is_left_out_and_named(column, blank):
    found = read(as_csv(changed(3, column, blank)))

    assert found.rows.tolist() == [row[:2] for row in ROWS[:3] + ROWS[4:]]
    assert found.notes == [f'Left out for a missing value in "{HEADER[column]}": row 5.']


def test_a_class_called_none_is_not_missing():
    rows = [[n % 3, name] for n, name in enumerate(["none", "some"] * 10)]

    assert read(as_csv(rows, ["doses", "effect"])).classes == ["none", "some"]


def test_classes_that_are_numbers_sort_as_numbers():
    assert read(as_csv(made_up_rows(["10.0", "9", "-1"]))).classes == ["-1", "9", "10"]


def test_an_unclear_decimal_mark_must_be_chosen():
    data = as_csv([[f"1.{200 + n}", n % 2] for n in range(20)], ["size", "kind"], ";")

    assert 'column "size", row 2, "1.200" could be 1.2 or 1200' in run(data).stderr
    assert read(data, decimal="point").rows[1] == 1.201
    assert read(data, decimal="comma").rows[1] == 1201


@pytest.mark.parametrize(
    ("data", "arguments", "message"),
    [
        (as_csv(changed(3, 0, "about 5")), [], 'column "width", row 5, "about 5" is not a number'),
        (as_csv(changed(3, 1, "1e200")), [], 'column "price", row 5, "1e200" is beyond the limit'),
        (as_csv(changed(3, 2, "d")), [], '"kind" has only one row of the class "d" (row 5)'),
        (as_csv(made_up_rows(["a"])), [], '"kind" has only the class "a"'),
        (as_csv(ROWS), ["--target", "price"], 'choose another target, such as "kind"'),
        (as_csv(ROWS), ["--features", "height"], 'no column "height". Use one of "width"'),
        (as_csv(ROWS), ["--features", "kind"], '"kind" is chosen as the target and as a feature'),
        (as_csv(ROWS), ["--test-size", "0.999"], "too few for that split"),
        (as_csv(ROWS), ["--test-size", "0.98"], 'In "kind", the split leaves no row of'),
        (with_column("Town", ["Oslo"] * 60), ["--features", "town"], 'column "Town", row 2'),
        (
            with_column("same", [0.1] * 60),
            ["--features", "same"],
            'constant in the training rows: "same"',
        ),
        (with_column("gone", [""] * 60), ["--features", "gone"], 'Fill in "gone"'),
        (as_csv([*ROWS, [5, 25, 9000, "a"]]), [], "row 62 has more cells than the header"),
        (as_csv([]), [], "rows"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else None,
)
def test_a_fault_is_refused_by_name(data, arguments, message):
    result = run(data, *arguments)

    assert (result.exit_code, result.stdout) == (1, "")
    assert message in result.stderr


@pytest.mark.parametrize(
    ("limit", "most", "message"),
    [("MAX_ROWS", 59, "59 rows"), ("MAX_COLUMNS", 2, "2 columns"), ("MAX_BYTES", 100, "0 MB")],
)
def test_a_table_over_a_limit_is_refused(monkeypatch, limit, most, message):
    monkeypatch.setattr(columns, limit, most)

    assert f"over the limit of {message}" in run(as_csv(ROWS)).stderr


def test_names_cannot_steer_the_terminal():
    data = as_csv(made_up_rows(["\x1b[31ma", "b"]), ["\x1b[2Jwidth", "price", "kind"])

    result = CliRunner().invoke(main, ["gaussian", "-", "--predict", "1,2"], data, color=True)

    assert "\\x1b[2Jwidth" in result.stdout
    assert "\x1b" not in result.output
