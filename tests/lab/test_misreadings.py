"""Figures that follow from the page, and tables that are read as they were meant."""

import io
import json
import math
import re

import pytest

from spamfilter.lab import examples
from tests.support.lab_tables import (
    HEADER,
    as_csv,
    european,
    made_up_rows,
    read,
    run,
    select,
    text_of,
    upload,
)
from tests.support.made_up import labelled_mail
from tests.support.steps import train_on
from tests.support.workbooks import workbook

ROWS = made_up_rows()


def test_the_sentence_never_credits_a_feature_that_is_weaker_than_the_prior():
    model = examples.shown_customers()

    assert model.calculate([40, 85_000]).sentence.startswith("The prior decided")
    for age in range(18, 61):
        for salary in range(15_000, 150_001, 5000):
            case = model.calculate([age, salary])
            if not case.sentence.startswith(("The prior", "No one feature")):
                assert case.feature_log_odds.max() > case.prior_log_odds


def test_nothing_is_said_to_decide_beside_a_stronger_opponent():
    study, together = examples.cancer(), 0

    for row in [*study.train.rows, *study.test.rows]:
        case = study.model.calculate(row)
        terms = [*case.feature_log_odds, case.prior_log_odds]
        if max(terms) < -min(terms) and case.feature_log_odds.sum() > 0:
            together += 1
            opponent = [*study.model.features, "the prior"][terms.index(min(terms))]
            assert case.sentence.startswith("No one feature decided")
            assert f"outweigh {opponent}, which favours {case.favoured(-1)}" in case.sentence
        else:
            assert not case.sentence.startswith("No one")
    assert together


@pytest.mark.parametrize("address", ["", "/breast-cancer", "/breast-cancer?standardise"])
def test_each_density_follows_from_the_figures_beside_it(client, address):
    rows = select(client.get(f"/gaussian{address}"), "#calculation tbody tr")[1:]

    assert len(rows) > 1
    for row in rows:
        value = float(row.css_first("th .hint").text().split()[-1].replace(",", ""))
        for cell in row.css("td.number"):
            mean, sd = map(float, cell.css_first(".curve").text().replace(",", "").split("±"))
            density, distance = re.match(r"(.+) ([\d.e-]+) SD", cell.text()).groups()
            assert abs(value - mean) / sd == pytest.approx(float(distance), abs=0.08)
            by_hand = math.exp(-(((value - mean) / sd) ** 2) / 2) / sd / math.sqrt(2 * math.pi)
            if "×" not in density:
                assert float(density) == pytest.approx(by_hand, rel=0.05)


def test_the_pages_say_what_standardising_changes(client):
    assert "for Age , 0.0461 and 0.0081" in text_of(client.get("/gaussian"), "#smoothed")
    pages = [client.get(f"/gaussian/breast-cancer{query}") for query in ("", "?standardise")]
    assert len({text_of(page, ".likeliest bdi") for page in pages}) == 1
    assert "only when Standardise is on" in text_of(pages[0], ".lab")

    study = examples.cancer()
    turned = study.test.rows[study.scores().predicted != study.scores(True).predicted][0]
    case = {f"v{n}": value for n, value in enumerate(turned.tolist())}
    page = client.get("/gaussian/breast-cancer", query_string=case)
    assert "With Standardise on, it is" in text_of(page, "#verdict")


def test_smoothing_says_what_it_counts(client, account):
    train_on(account, labelled_mail(5))

    page = text_of(client.post("/gaussian/smoothing", data={"text": "lunch"}), "#comparison")

    assert 'The body of your spam has never held "lunch"' in page
    assert f"in its class: {re.search(r'0 ÷ ([0-9,]+)', page)[1]} in spam" in page


FRACTIONS = [[1.111, "a"], [2.125, "b"], [3.375, "a"], [4.5, "b"]]


@pytest.mark.parametrize(
    "data",
    [
        as_csv(FRACTIONS, ["size", "kind"], ";"),
        workbook(Data=[["size", "kind"], *FRACTIONS[:3], [4, "b"]]),
        json.dumps([{"size": s, "kind": k} for s, k in [*FRACTIONS[:3], [4, "b"]]]).encode(),
    ],
    ids=["proved", "workbook", "json"],
)
def test_choosing_comma_changes_no_number_that_is_certain(data):
    assert read(data, decimal="comma").rows[:3, 0].tolist() == [1.111, 2.125, 3.375]


@pytest.mark.parametrize(
    ("written", "classes"),
    [
        (["AA", "Aa", "aa"], ["AA", "Aa", "aa"]),
        (["A", "a"], ["A", "a"]),
        (["EU", "NA", "APAC"], ["APAC", "EU", "NA"]),
        (["No", "NO", "no", "Yes"], ["No", "Yes"]),
        (["YES", "NO", "NA"], ["NO", "YES"]),
    ],
)
def test_classes_are_neither_merged_nor_lost_unsaid(written, classes):
    found = read(as_csv(made_up_rows(written)))

    assert found.classes == classes
    assert ('"NA"' in " ".join(found.notes)) == ("NA" in written)


@pytest.mark.parametrize("classes", [("yes", "no"), ("y", "n"), (0, 1), ("a", "b")])
@pytest.mark.parametrize("header", [["2023", "2024", "passed"], ["age", "pay", "y"]])
def test_a_header_that_looks_like_data_is_a_header(header, classes):
    found = read(as_csv(made_up_rows(classes), header, ";"))

    assert ([*found.features, found.target], len(found.rows)) == (header, 40)


def test_a_first_row_of_years_is_data():
    assert len(read(as_csv(ROWS, [2023, 2024, "a"])).rows) == 61


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("cp1250", ["šířka", "výška", "třída", "žlutá", "červená"]),
        ("cp1250", ["šťáva", "chuť", "druh", "áno", "nie"]),
        ("cp1251", ["ширина", "цена", "класс", "да", "нет"]),
        ("cp1252", ["Größe", "Höhe", "Güte", "süß", "mäßig"]),
        ("cp1252", ["âge", "coût", "catégorie", "très", "à peu près"]),
        ("cp1252", ["año", "tamaño", "señal", "sí", "no"]),
    ],
)
def test_a_file_from_a_european_excel_keeps_its_names(encoding, names):
    found = read(as_csv(made_up_rows(names[3:]), names[:3]).decode().encode(encoding))

    assert {*found.features, found.target, *found.classes} == set(names)


def test_the_upload_form_takes_an_encoding(client):
    data = as_csv(ROWS, ["πλάτος", "τιμή", "kind"]).decode().encode("cp1253")

    client.post(
        "/gaussian/table/upload", data={"file": (io.BytesIO(data), "a"), "encoding": "cp1253"}
    )

    assert "πλάτος" in client.get("/gaussian/table").text


def test_a_sheet_of_notes_is_passed_over():
    notes = [["Column", "Meaning"], ["width", "in cm"], ["price", "in euros"]]

    assert len(read(workbook(Notes=notes, Data=[HEADER, *ROWS])).rows) == 60


def test_a_case_is_typed_as_the_file_writes_numbers(client):
    upload(client, "table", as_csv(map(european, ROWS), separator=";"))

    page = client.get("/gaussian/table?v0=6,125&v1=53.363")

    assert text_of(page, "#calculation th .hint") == "density at 6.125 density at 53,363"
    assert [field.attributes["value"] for field in select(page, ".typed")] == ["6,125", "53363"]


def test_the_choices_last_until_the_file_is_replaced(client):
    data = as_csv([[kind, *row] for *row, kind in ROWS], ["kind", "width", "price"])
    upload(client, "table", data)
    client.get("/gaussian/table?target=kind&v0=6.5&v1=70000&standardise")

    for query in ("", "?target=kind&feature=price"):
        page = client.get(f"/gaussian/table{query}")
        assert text_of(page, "[name=target] [selected]") == "kind"
        assert "density at 70,000" in text_of(page, "#calculation")
        assert select(page, "[name=standardise][checked]")
    assert not select(upload(client, "table", as_csv(ROWS)), "[name=standardise][checked]")


def test_an_old_tab_neither_mixes_files_nor_removes_the_new_one(client):
    old = select(upload(client, "table", as_csv(ROWS)), "#case [name=file]")[0].attributes["value"]
    upload(client, "table", as_csv(ROWS[3:]), "new.csv")

    live = client.get(f"/gaussian/table?file={old}&v0=1", headers={"Accept": "application/json"})
    page = client.post("/gaussian/table/remove", data={"file": old}, follow_redirects=True)

    assert "replaced" in live.json["error"]
    assert "replaced" in text_of(page, ".banners")
    assert "new.csv" in page.text


def test_the_pages_name_no_flag_and_no_placeholder(client):
    unclear = as_csv([[f"1.{200 + n}", n % 2] for n in range(20)], ["size", "kind"], ";")
    for data, said in [
        (unclear, "Choose the decimal mark"),
        (as_csv(made_up_rows(range(12), each=8)), "choose another target"),
        (bytes(range(128, 256)) * 4, "mine.csv"),
    ]:
        text = text_of(upload(client, "table", data), ".notice")
        assert said in text
        assert not re.search(r"--\w|[{}]|[A-Z]+_[A-Z]+", text)


def test_json_says_why_a_figure_is_null():
    one_sided = as_csv([[1, "a"], [2, "a"], [3, "b"], [4, "b"], [5, "b"]], ["size", "kind"])

    answer = json.loads(run(one_sided, "--json", "--test-size", "0.2").stdout)

    assert answer["roc_auc"] is None
    assert "no ROC AUC" in answer["notes"][-1]
