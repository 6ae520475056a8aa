import random

import pytest

from spamfilter.app.messages.add import add_mail, train_on
from spamfilter.app.messages.labels import label_messages, undo_action
from spamfilter.app.model import classifier, retrain
from spamfilter.app.model.check import account_stats, find_faults
from spamfilter.app.model.retrain import retrain_account
from spamfilter.errors import NotFoundError
from spamfilter.importers import Mail
from spamfilter.terms import Engine
from tests.app.steps import id_of, learn, scores
from tests.made_up import labelled_mail, message


def test_one_class_after_the_other_is_learned_well(account):
    for engine in Engine:
        assert classifier.classify(account, message("spam", 900), engine).verdict == "spam"
        assert classifier.classify(account, message("ham", 900), engine).verdict == "ham"


def test_a_wrong_label_is_forgotten_exactly_and_a_repeat_changes_nothing(account):
    before, raw = scores(account), message("ham", 500, "rarity")
    learn(account, raw, "spam")
    wrong = scores(account)
    assert all(now != then for now, then in zip(wrong, before, strict=True))

    assert learn(account, raw, "spam").action.id is None
    assert scores(account) == wrong

    label_messages(account, [id_of(account, raw)], None)
    assert scores(account) == before
    assert not retrain.is_due(account)


def test_correcting_a_fresh_label_leaves_no_trace_of_the_first(store, account):
    other, raw = store.add_account("other"), message("ham", 500, "rarity")
    train_on(other, labelled_mail())
    learn(other, raw, "ham")

    learn(account, raw, "spam")
    learn(account, raw, "ham")

    assert scores(account) == scores(other)


def test_changing_an_older_label_queues_a_retrain_and_undo_is_exact(account):
    before = scores(account)
    action = label_messages(account, [id_of(account, message("ham", 3))], "spam")
    assert retrain.is_due(account)
    assert scores(account) != before

    undo_action(account, action.id)

    assert scores(account) == before
    with pytest.raises(NotFoundError, match="undone already"):
        undo_action(account, action.id)


def test_forgetting_an_older_wrong_label_weakens_what_it_taught(account):
    raw = message("ham", 500, "rarity")
    clean = classifier.classify(account, raw).score
    learn(account, raw, "spam")
    retrain_account(account)
    misled = classifier.classify(account, raw).score

    label_messages(account, [id_of(account, raw)], None)

    assert abs(classifier.classify(account, raw).score - clean) < (misled - clean) / 2


def test_undo_of_a_bulk_label_spares_labels_made_since(account):
    ids = add_mail(account, [Mail("m", message("spam", n)) for n in range(100, 105)]).ids
    bulk = label_messages(account, ids, "spam")
    label_messages(account, ids[:1], "ham")

    assert undo_action(account, bulk.id).forgotten == 4
    assert (account_stats(account).spam, account_stats(account).ham) == (30, 31)
    assert find_faults(account) == []


@pytest.mark.parametrize("seed", range(2))
def test_after_a_retrain_the_order_of_clicks_is_forgotten(store, account, seed):
    clicked, rng, mails = store.add_account("clicked"), random.Random(seed), labelled_mail()
    ids = add_mail(clicked, [Mail("m", mail.raw) for mail in reversed(mails)]).ids
    for _ in range(25):
        label_messages(
            clicked,
            rng.sample(ids, rng.choice([1, 1, 4])),
            rng.choice(["spam", "ham", None]),
        )
        if rng.random() < 0.1:
            retrain_account(clicked)
    assert find_faults(clicked) == []

    train_on(clicked, rng.sample(mails, len(mails)))

    assert scores(clicked) == scores(account)


def test_an_inferred_label_never_replaces_a_persons(empty):
    raw = message("ham", 1)
    learn(empty, raw, "spam", "folder")
    learn(empty, raw, "ham", "corpus")
    learn(empty, raw, "ham")  # a person confirms it

    assert learn(empty, raw, "spam", "folder").action.overruled == 1
    assert (account_stats(empty).spam, account_stats(empty).ham) == (0, 1)


def test_copies_are_one_message(empty):
    raw = message("spam", 1)
    copies = [raw, raw.replace(b"\n", b"\r\n"), b"X-Spam-Flag: YES\n" + raw]

    done = train_on(empty, [Mail("m", copy, "spam") for copy in copies])

    assert (done.stored, len(set(done.ids)), account_stats(empty).spam) == (1, 1, 1)


def test_accounts_share_nothing(store, account):
    other, before = store.add_account("other"), scores(account)

    assert label_messages(other, [id_of(account, message("ham", 3))], "spam").id is None
    learn(other, message("ham", 3), "spam")

    assert scores(account) == before
    assert (account_stats(other).messages, account_stats(account).messages) == (1, 60)
