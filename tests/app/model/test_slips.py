"""A wrong label from a slip of the hand must not matter, and a real rescue must."""

import pytest

from spamfilter.app.learning.labels import label_messages, undo_action
from spamfilter.app.messages.add import add_mail
from spamfilter.app.scoring.classifier import classify
from spamfilter.importers import Mail
from tests.support.made_up import OTHER, blatant
from tests.support.steps import id_of, retrain_account, stored_states, train_on


def sent_by(sender, raw):
    return f"From: {sender}\n".encode() + raw.partition(b"\n")[2]


def mark(account, raw, label):
    return label_messages(account, add_mail(account, [Mail("test", raw)]).ids, label)


def campaign(label, number):
    """Nearly the same message again and again, each from another sender."""
    return sent_by(f"{label}{number}@example.com", blatant(label, number))


def share(account, label):
    return sum(classify(account, campaign(label, n)).verdict == label for n in range(500, 520)) / 20


@pytest.fixture
def owner(empty):
    mail = [Mail("test", campaign(label, n), label) for label in OTHER for n in range(150)]
    train_on(empty, mail)
    return empty


@pytest.mark.parametrize("label", ["spam", "ham"])
def test_six_slips_on_the_newest_mail_leave_the_verdicts_on_its_like(owner, label):
    assert share(owner, label) == 1

    for number in range(200, 206):
        mark(owner, campaign(label, number).replace(b"Mar 2025", b"Mar 2026"), OTHER[label])

    assert share(owner, label) >= 0.8
    retrain_account(owner)
    assert share(owner, label) >= 0.93


@pytest.mark.parametrize(("earlier_spam", "verdict"), [(3, "unsure"), (6, "spam")])
def test_a_rescue_outweighs_a_few_earlier_spam_labels_of_its_sender(owner, earlier_spam, verdict):
    def offer(day):
        return sent_by("offers@shop.example", blatant("spam", day))

    for day in range(earlier_spam):
        mark(owner, offer(day), "spam")
    mark(owner, offer(10), "ham")

    assert classify(owner, offer(11)).verdict == verdict


def test_undo_restores_what_a_rescue_did(owner):
    rescued, later = (sent_by("offers@shop.example", blatant("spam", n)) for n in (0, 1))
    mark(owner, rescued, "ham")
    retrain_account(owner)

    undo_action(owner, mark(owner, rescued, "spam").id)

    assert classify(owner, later).verdict == "unsure"


def test_a_doubtful_label_rescues_only_while_it_is_confirmed(owner):
    doubted, later = (sent_by("offers@shop.example", blatant("spam", n)) for n in (0, 1))
    good = [campaign("ham", number) for number in range(200, 225)]
    train_on(owner, [Mail("test", raw, "ham") for raw in (doubted, *good)])

    confirmation = mark(owner, doubted, "ham")
    assert classify(owner, later).verdict == "unsure"
    undo_action(owner, confirmation.id)

    assert classify(owner, later).verdict == "spam"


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
