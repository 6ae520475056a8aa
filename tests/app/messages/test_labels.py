import random
from itertools import permutations

import pytest

from spamfilter.app.inbox import lists
from spamfilter.app.learning import retrain
from spamfilter.app.learning.labels import label_messages, undo_action
from spamfilter.app.learning.stats import account_stats
from spamfilter.app.messages.add import add_mail
from spamfilter.app.messages.delete import delete_messages
from spamfilter.app.scoring import classifier
from spamfilter.errors import NotFoundError
from spamfilter.importers import Mail
from spamfilter.terms import Engine
from tests.support.made_up import labelled_mail, message
from tests.support.steps import find_faults, id_of, learn, retrain_account, scores, train_on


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


def test_changing_an_older_label_calls_for_a_retrain_and_undo_is_exact(account):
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

    rows = zip(lists.rows(clicked, ids), reversed(mails), strict=True)
    label_messages(clicked, [row.id for row, mail in rows if row.label != mail.label], None)
    train_on(clicked, rng.sample(mails, len(mails)))

    assert scores(clicked) == scores(account)


def test_an_inferred_label_never_replaces_a_persons(empty):
    raw = message("ham", 1)
    learn(empty, raw, "spam", "folder")
    learn(empty, raw, "ham", "corpus")
    learn(empty, raw, "ham")  # a person confirms it

    assert learn(empty, raw, "spam", "folder").action.overruled == 1
    assert (account_stats(empty).spam, account_stats(empty).ham) == (0, 1)


def folder(count, label):
    return [Mail("m", message("ham", number), label) for number in range(count)]


@pytest.mark.parametrize("size", [6, 30])
def test_the_same_folder_again_keeps_the_corrections(empty, size):
    ids = add_mail(empty, folder(size, "ham")).ids
    label_messages(empty, ids[:1], "spam")
    label_messages(empty, ids[1:3], "spam")
    learn(empty, message("ham", 3), "spam")
    undo_action(empty, label_messages(empty, ids[:1], "ham").id)

    again = add_mail(empty, folder(size, "ham")).action

    assert (again.changed, again.overruled, account_stats(empty).spam) == (0, 4, 4)


@pytest.mark.parametrize(
    ("first", "second", "replaced"), [(6, 6, 6), (30, 30, 30), (30, 6, 6), (6, 30, 0), (1, 1, 1)]
)
def test_files_replace_the_labels_of_files_unless_those_were_few(empty, first, second, replaced):
    add_mail(empty, folder(first, "spam"))
    add_mail(empty, folder(second, "ham"))
    assert account_stats(empty).spam == first - replaced


def test_a_forgotten_correction_gives_way_to_the_folder(empty):
    label_messages(empty, learn(empty, message("ham", 0), "spam").ids, None)
    assert add_mail(empty, folder(3, "ham")).action.ham == 3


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


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_undo_goes_by_history(empty, order):
    (key,), names = add_mail(empty, [Mail("m", message("ham", 1))]).ids, ["ham", "spam", "ham"]
    standing = {label_messages(empty, [key], name).id: name for name in names}
    actions = list(standing)
    for place in order:
        undo_action(empty, actions[place])
        del standing[actions[place]]
        assert lists.row(empty, key).label == [None, *standing.values()][-1]
    assert find_faults(empty) == []


def test_undoing_an_undo_brings_the_label_back_into_the_history(empty):
    (key,) = add_mail(empty, [Mail("m", message("ham", 1))]).ids
    undo = undo_action(empty, label_messages(empty, [key], "spam").id)
    undo_action(empty, undo.id)
    undo_action(empty, label_messages(empty, [key], "ham").id)
    assert lists.row(empty, key).label == "spam"


@pytest.mark.parametrize(("ticked", "is_due"), [(2, False), (20, False), (21, True)])
def test_only_a_large_action_makes_a_retrain_due(account, ticked, is_due):
    ids = add_mail(account, [Mail("m", message("ham", 100 + n)) for n in range(ticked)]).ids
    label_messages(account, ids, "ham")
    assert retrain.is_due(account) == is_due


def test_undoing_what_a_retrain_has_learned_makes_another_due(account):
    action = learn(account, message("ham", 500), "spam").action
    retrain_account(account)
    undo_action(account, action.id)
    assert retrain.is_due(account)


def test_an_action_outlasts_the_deletion_of_all_its_messages(empty):
    first = learn(empty, message("ham", 1), "ham")
    delete_messages(empty, first.ids)
    add_mail(empty, [Mail("m", message("ham", 2), "ham")], action=first.action)
    assert undo_action(empty, first.action.id).forgotten == 1


def test_the_rest_of_an_action_that_was_undone_midway_can_be_undone_too(empty):
    action = learn(empty, message("ham", 1), "ham").action
    undo_action(empty, action.id)
    add_mail(empty, [Mail("m", message("ham", 2), "ham")], action=action)
    assert undo_action(empty, action.id).forgotten == 1
