import subprocess
import sys

import numpy as np
import pytest
from sklearn.feature_extraction import DictVectorizer
from sklearn.naive_bayes import MultinomialNB

from spamfilter.lab import base_rates, columns, smoothing
from spamfilter.mail import parse
from spamfilter.tokens import Tokenizer
from tests.support.lab_tables import as_csv, made_up_rows, select, text_of, upload
from tests.support.made_up import labelled_mail
from tests.support.steps import train_on

TABLE = as_csv(made_up_rows())


def test_the_customer_example_needs_no_file(client):
    page = client.get("/gaussian?v0=30&v1=87000&standardise")

    assert "60,180 ± 24,558 85,595 ± 42,207" in text_of(page, "#statistics")
    calculation = text_of(page, "#calculation")
    for figure in ["0.0461", "8.95 × 10⁻⁶", "2.60 × 10⁻⁷", "5.7 to 1", "9.2 to 1", "0.902 0.098"]:
        assert figure in calculation
    assert "0.101 0.098" in text_of(page, "#scale")
    assert "Social_Network_Ads.csv" in text_of(page, "#rows")
    assert not select(page, "#confusion")


def test_the_rows_add_points_confusion_and_scoreboard(client, customer_file):
    page = upload(client, "customers", customer_file.read_bytes())

    assert len(select(page, "#regions use")) == 400
    assert text_of(page, "#confusion tbody td") == "65 3 7 25"
    assert text_of(page, "#scoreboard td:last-child") == "0.890 0.930 0.900 0.930 0.900"


def test_the_customer_page_refuses_another_table(client):
    other = as_csv(made_up_rows([0, 1]), ["Age", "EstimatedSalary", "Purchased"])

    for data in (TABLE, other):
        assert "Use “Your table”" in text_of(upload(client, "customers", data), ".banners .error")


def test_breast_cancer_shows_every_view_with_labels(client):
    page = client.get("/gaussian/breast-cancer")

    assert text_of(page, "#curves .x-label") == (
        "mean radius mean perimeter worst radius worst perimeter"
    )
    assert text_of(page, "#testing dd") == "0.937 0.946 0.989"
    assert len(select(page, "#scoreboard tbody tr")) == 5
    assert len(select(page, ".plot")) == 7
    for plot in select(page, ".plot"):
        assert len(plot.attributes["aria-label"]) > 40
        assert plot.css_first(".x-label").text() and plot.css_first(".y-label").text()


def test_a_table_is_seen_by_its_own_account_alone(client, client_for, store, stranger):
    other = client_for(store.add_account("other"))
    upload(client, "table", TABLE, "private.csv")
    other.post("/gaussian/table/remove")

    assert "private.csv" in client.get("/gaussian/table").text
    assert "private.csv" not in other.get("/gaussian/table").text
    assert stranger.get("/gaussian/table").status_code in (302, 303)
    assert "private.csv" not in client.post("/gaussian/table/remove", follow_redirects=True).text


def test_a_refused_file_leaves_the_earlier_one(client):
    upload(client, "table", TABLE, "good.csv")

    assert "no rows" in text_of(upload(client, "table", b""), ".banners .error")
    assert (
        client.post("/gaussian/table/upload", data=bytes(2 * columns.MAX_BYTES)).status_code == 413
    )
    assert "good.csv" in client.get("/gaussian/table").text


def test_a_poor_choice_of_columns_can_be_changed(client):
    upload(client, "table", TABLE)

    page = client.get("/gaussian/table?target=price")
    assert '"price" has 60 different values' in text_of(page, ".source .error")
    assert text_of(page, "[name=target] option") == "width price kind"
    page = client.get("/gaussian/table?target=kind&feature=width&feature=gone&axis=7&curve=x")
    assert text_of(page, "#regions .y-label") == "Posterior probability"


def test_names_stay_text(client):
    name = '"><script>x</script>$\\frac{'
    data = as_csv(made_up_rows([name, "<b>"]), [name + "1", "<i>宽度", "<u>"])

    page = upload(client, "table", data, "<em>.csv")

    assert not select(page, "main script, main b, main i, main u, .source em")
    assert text_of(page, "#curves .x-label") == name + "1 <i>宽度"
    assert name in select(page, ".plot")[0].attributes["aria-label"]


def test_awkward_tables_draw_with_finite_figures(client):
    tables = {
        "tiny": [[1, 5, "a"], [2, 6, "b"], [1.5, 7, "a"], [2.5, 5, "b"]],
        "no spread": [[n % 2, 0.1, n % 2] for n in range(12)],
        "extremes": [[n * 1e-30, n * 1e40, n % 2] for n in range(12)],
        "large offset": [[1e12 + n, 0, n % 2] for n in range(12)],
        "many classes": made_up_rows(range(12), each=8),
    }
    for name, rows in tables.items():
        upload(client, "table", as_csv(rows))
        for query in ("", "standardise&v0=-1e50&v1=1e50"):
            page = client.get(f"/gaussian/table?{query}")
            figures = " ".join(node.html for node in select(page, "[data-follows]"))
            assert "Posterior" in figures, name
            assert "nan" not in figures and "inf" not in figures, name


def test_a_bad_input_names_the_remedy(client):
    for path, message in {
        "?v0=old": "Give a number for Age",
        "?v1=nan": "Give a number for Salary",
        "/base-rates?prevalence=0": "Give a prevalence",
        "/base-rates?sensitivity=101": "from 0 to 100%",
        "/base-rates?sensitivity=0&false_positive_rate=0": "No result is ever positive",
    }.items():
        response = client.get(f"/gaussian{path}")
        assert response.status_code == 400
        assert message in response.text


def test_links_keep_a_path_prefix(client):
    for path in ["", "/table", "/base-rates", "/smoothing"]:
        page = client.get(f"/gaussian{path}", environ_overrides={"SCRIPT_NAME": "/mail"})
        links = [n.attributes[a] for a in ("href", "src", "action") for n in select(page, f"[{a}]")]
        assert "/mail/static/lab.js" in links
        assert all(link.startswith(("/mail/", "#")) for link in links)


def test_the_explainers_say_when_there_is_no_mail(client):
    assert "label at least 5 more spam" in text_of(
        client.get("/gaussian/base-rates/filter"), ".lab"
    )
    assert "none yet" in text_of(client.get("/gaussian/smoothing"), "#comparison")


def test_the_filters_own_base_rates(client, account):
    train_on(account, [*labelled_mail(30), *labelled_mail(30, start=30)[:30]])

    rates, outcome = base_rates.of_filter(account)

    assert (rates.prevalence, rates.false_positive_rate) == (33.333, 0)
    assert rates.sensitivity == pytest.approx(100 * outcome.caught / 30, abs=0.001)
    page = text_of(client.get("/gaussian/base-rates/filter"), "#tree")
    assert f"caught {outcome.caught} of 30 spam" in page
    assert "could be up to 5%" in page


def test_one_unseen_word_vetoes_a_class_until_it_is_smoothed(client, account):
    mails = labelled_mail(10)
    train_on(account, mails)
    vectoriser = DictVectorizer()
    counts = vectoriser.fit_transform(
        [Tokenizer().tokenize(parse(mail.raw)).counts for mail in mails]
    )
    referee = MultinomialNB(alpha=1).fit(counts, [mail.label for mail in mails])

    found = smoothing.compare(account, "please please today lunch zebra")

    assert (found.vetoes, found.never_learned) == ({"spam": ["lunch"]}, ["zebra"])
    assert found.unsmoothed.spam_probability == 0
    words = vectoriser.transform({"please": 2, "today": 1, "lunch": 1})
    np.testing.assert_allclose(
        found.smoothed.log_products, referee.predict_joint_log_proba(words)[0]
    )
    assert "vetoes spam" in text_of(client.get("/gaussian/smoothing"), "#comparison")
    for text, shown in [("cash lunch", "no verdict at all"), ("", "Nothing is vetoed")]:
        assert shown in text_of(client.post("/gaussian/smoothing", data={"text": text}), "main")


def test_the_tab_adds_no_heavy_import_to_the_start():
    code = (
        "import sys, spamfilter.web, spamfilter.cli.gaussian;"
        "print(*{'sklearn', 'pandas', 'matplotlib', 'contourpy'} & set(sys.modules))"
    )

    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
