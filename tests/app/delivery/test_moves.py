"""Moves as spamd is told of them. tests/site has the usual ones, through Dovecot."""

from datetime import timedelta

import pytest

from spamfilter.app.delivery import records
from spamfilter.app.delivery.moves import Move, learn_from_move
from spamfilter.app.learning.stats import account_stats
from tests.support.made_up import labelled_mail, message
from tests.support.steps import learn, train_on

RAW = message("ham", 1)


def label_after(account, *moves):
    for move in moves:
        learn_from_move(account, RAW, Move(*move.split(">")), "spamd")
    stats = account_stats(account)
    return "spam" if stats.spam else "ham" if stats.ham else None


@pytest.mark.parametrize(
    ("moves", "label"),
    [
        (["INBOX>INBOX.Junk"], "spam"),
        (["Trash>Junk"], "spam"),
        (["Spam>Kunden/2026"], "ham"),
        (["Junk>Papierkorb", "Papierkorb>INBOX"], "ham"),
        (["Junk>Trash/Old"], None),
        (["Junk>Drafts"], None),
        (["INBOX>Projects/Spam"], None),
        (["Trash>INBOX"], None),
        (["INBOX>Bills"], "ham"),
        (["Lists>Bills"], None),
        ([">INBOX", ">Bills"], None),
        (["INBOX>Trash"], None),
        (["Junk>Junk>kept"], None),
        ([">Junk", "Junk>"], None),
        ([">INBOX", ">Junk", "INBOX>"], "spam"),
    ],
)
def test_what_moves_teach(empty, moves, label):
    assert label_after(empty, *moves) == label


def test_a_later_label_outlasts_the_rest_of_a_move_and_a_change_of_server(empty):
    assert label_after(empty, "Junk>INBOX") == "ham"
    learn(empty, RAW, "spam")
    assert label_after(empty, "Junk>", ">Archive", "INBOX>", ">Archive") == "spam"


def test_half_a_move_is_forgotten_in_time(empty, monkeypatch):
    label_after(empty, "Junk>Trash")
    monkeypatch.setattr(records, "SIGHTINGS_KEPT", timedelta(0))
    records.delete_expired_records(empty)
    assert label_after(empty, "Trash>INBOX") is None


def test_a_folder_that_fills_with_spam_stops_teaching(empty):
    train_on(empty, labelled_mail())
    taught = [
        learn_from_move(empty, raw, Move("INBOX", "Evidence"), "spamd")
        for n in range(100, 112)
        for raw in [b"From: a@spam%d.example\n" % n + message("spam", n)]
    ]
    assert taught[0]
    assert not any(taught[8:])
    assert not learn_from_move(empty, message("spam", 99), Move("Junk", "Evidence"), "spamd")
