import math

from spamfilter.app.learning import track_record, weights
from spamfilter.app.learning.labels import label_messages, undo_action
from spamfilter.app.messages.add import add_mail
from spamfilter.app.scoring.explanation import explain
from spamfilter.importers import Mail
from spamfilter.store.model import generations
from spamfilter.web import accuracy_chart
from tests.support.fixtures.stores import on_both_databases
from tests.support.forms import rows_of, text_of
from tests.support.made_up import LEANING_WORDS, OWN_WORDS, message
from tests.support.steps import retrain_account, train_on


def store_mail(account, *raws):
    return add_mail(account, [Mail("m", raw) for raw in raws]).ids


def test_an_empty_model_says_what_it_needs(client):
    assert "label at least 5 more spam and 5 more good" in text_of(client.get("/model"))


def test_the_page_counts_labels_and_shows_each_classes_words(trained, client):
    page = client.get("/model")
    assert "Spam labels 30 Good labels 30" in text_of(page, "#learned")
    for place, label in enumerate(["spam", "ham"], 1):
        tokens = [row[0] for row in rows_of(page, f".sides > :nth-child({place})")]
        assert len(tokens) == 12
        assert {token.removeprefix("subject:") for token in tokens} <= {
            *OWN_WORDS[label],
            *LEANING_WORDS[label],
        }


def test_the_most_telling_are_the_strongest_of_all_pages_of_the_model(trained, monkeypatch):
    train_on(trained, [Mail("m", f"\nzzlast {n}".encode(), "ham") for n in range(40)])
    whole = weights.top_tokens(trained, words_only=False)
    assert "zzlast" in [weight.token for weight in whole.ham]

    monkeypatch.setattr(generations, "BLOCKS_PER_PAGE", 2)
    monkeypatch.setattr(weights, "CANDIDATES", 40)

    assert weights.top_tokens(trained, words_only=False) == whole


def test_a_weight_is_the_textbook_evidence(trained):
    trained.change_settings({"engine": "multinomial"})
    found = {weight.token: weight for weight in weights.look_up(trained, "cash")}
    token = next(t for t in explain(trained, b"\ncash").tokens if t.token == "cash")
    assert found["cash"][1:3] == (token.spam_messages, 0)
    assert math.isclose(found["cash"].log_ratio, token.evidence)


def test_look_up_takes_words_as_people_type_them(trained, client):
    def found(query):
        page = client.get("/model/look-up", query_string={"q": query})
        return [row[0] for row in rows_of(page, ".weights")]

    assert found(" ＣＡＳＨ! ") == ["cash", "subject:cash"]
    assert found("Subject:Cash")[0] == "subject:cash"
    assert found("\0<b>zz") == []
    assert "holds <b>zz" in text_of(client.get("/model/look-up?q=<b>zz"))
    trained.change_settings({"stemming": True})
    retrain_account(trained)
    assert found("meetings") == ["meet", "subject:meet"]


@on_both_databases
class TestOnBothDatabases:
    def test_accuracy_sets_the_first_verdict_against_todays_label(self, trained, client):
        assert track_record.outcomes(trained) == []  # bulk mail had no verdict before its label
        raws = [message("spam", n) for n in (100, 101, 102, 103)] + [message("ham", 100), b"\nzz"]
        right, slip, lost, undone, missed, unsure = store_mail(trained, *raws)
        label_messages(trained, [slip, lost], "ham")
        label_messages(trained, [right, slip, missed, unsure], "spam")
        undo_action(trained, label_messages(trained, [undone], "ham").id)
        label_messages(trained, [1], "spam")  # its verdict came from a model that had learned it

        assert rows_of(client.get("/model"), "details")[0][1:] == ["2", "1", "1", "1"]


def test_bars_are_even_and_in_order(trained):
    unknown = store_mail(trained, *(f"\nzz{n}".encode() for n in range(12)))
    known = store_mail(trained, *(message("spam", 100 + n) for n in range(13)))
    label_messages(trained, unknown, "spam")
    label_messages(trained, known, "spam")
    _, bars = accuracy_chart.total_and_bars(track_record.outcomes(trained))
    assert [(each.unsure, each.right) for each in bars] == [(12, 0), (0, 13)]
