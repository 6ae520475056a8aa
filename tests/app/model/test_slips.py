"""A wrong label from a slip of the hand must not matter, and a real rescue must."""

import pytest

from spamfilter.app.learning.labels import label_messages, undo_action
from spamfilter.app.messages.add import add_mail
from spamfilter.app.scoring.classifier import classify
from spamfilter.importers import Mail
from tests.support.made_up import OTHER, blatant, labelled_mail
from tests.support.steps import id_of, retrain_account, stored_states, train_on


def sent_by(sender, raw):
    return f"From: {sender}\n".encode() + raw.partition(b"\n")[2]


def mark(account, raw, label):
    return label_messages(account, add_mail(account, [Mail("test", raw)]).ids, label)


def share(account, label):
    mail = [each.raw for each in labelled_mail(40, start=500) if each.label == label]
    return sum(classify(account, raw).verdict == label for raw in mail) / len(mail)


@pytest.fixture
def owner(empty):
    train_on(empty, labelled_mail(150))
    return empty


@pytest.mark.parametrize("label", ["spam", "ham"])
def test_six_slips_leave_the_verdicts_on_other_mail(owner, label):
    before = share(owner, label)
    assert before > 0.8

    for number in range(6):
        mark(owner, sent_by(f"slip{number}@example.com", blatant(label, number)), OTHER[label])

    assert share(owner, label) >= 0.8 * before
    retrain_account(owner)
    assert share(owner, label) >= 0.93 * before


def test_a_rescue_spares_its_senders_mail_at_once_and_for_good_but_no_other_spam(owner):
    rescued, later = (sent_by("Offers@shop.example", blatant("spam", n)) for n in (0, 1))
    before = share(owner, "spam")
    assert classify(owner, later).verdict == "spam"

    undo_action(owner, mark(owner, rescued, "ham").id)
    assert classify(owner, later).verdict == "spam"
    mark(owner, rescued, "ham")

    for _ in ("at once", "after a retrain"):
        assert classify(owner, later).verdict != "spam"
        assert share(owner, "spam") >= 0.93 * before
        assert stored_states(owner)[id_of(owner, rescued)].label == "ham"
        retrain_account(owner)

    mark(owner, later, "spam")
    assert classify(owner, sent_by("offers@shop.example", blatant("spam", 2))).verdict == "spam"
