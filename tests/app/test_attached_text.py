"""How the text of attachments bears on the score, and how it is shown."""

from itertools import product
from string import ascii_lowercase

import pytest

from spamfilter.app.messages.add import add_message
from spamfilter.app.scoring.classifier import classify
from spamfilter.mail import parse
from tests.support.command_line import run, run_json
from tests.support.documents import carrying
from tests.support.forms import text_of
from tests.support.made_up import labelled_mail, message
from tests.support.mime import mail
from tests.support.steps import reclassify_account, train_on

TERM = "attached:the body outweighs it"


def text(label, count):
    return " ".join(parse(message(label, 100 + number)).text for number in range(count))


@pytest.fixture
def trained(account):
    train_on(account, labelled_mail())
    return account


def test_a_lure_counts_in_a_file_much_as_in_the_body(trained):
    lure = text("spam", 3)
    assert classify(trained, mail(lure)).verdict == "spam"
    assert classify(trained, carrying("a.txt", lure)).verdict == "spam"


def test_a_file_is_no_padding_and_the_term_is_the_same_for_stored_mail(trained):
    spam = text("spam", 1)
    plain, padded = (carrying("a.txt", each, body=spam) for each in ("", text("ham", 20)))
    (why,) = run_json("explain", "-", given=padded)
    assert why["score"] == pytest.approx(classify(trained, plain).score)
    assert next(t["evidence"] for t in why["tokens"] if t["token"] == TERM) > 2
    assert why["prior"] + sum(t["evidence"] for t in why["tokens"]) == pytest.approx(why["score"])
    add_message(trained, padded, None, "test")
    assert reclassify_account(trained).changed == 0
    run("check")


def test_a_file_does_not_drown_a_good_body(trained):
    body, unknown = text("ham", 4), " ".join(map("".join, product(ascii_lowercase, repeat=2)))
    plain = classify(trained, carrying("a.txt", "", body=body))
    assert classify(trained, carrying("a.txt", unknown, body=body)).score == pytest.approx(
        plain.score
    )
    assert classify(trained, carrying("a.txt", text("spam", 20), body=body)).verdict != "spam"


@pytest.mark.parametrize(
    ("name", "content", "shown"),
    [
        (
            "<b>.html",
            "<a href=https://lure.example/>&lt;i&gt;claim</a>",
            "<i> claim Its links point to lure.example",
        ),
        ("a.pdf", b"cut", "Not read: a.pdf The file is damaged."),
    ],
)
def test_the_message_view_shows_what_was_read(account, client, name, content, shown):
    (key,) = add_message(account, carrying(name, content), None, "test").ids
    assert shown in text_of(client.get(f"/messages/{key}"), ".from-file")
