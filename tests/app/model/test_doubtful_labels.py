import lzma
from pathlib import Path

import pytest
import sqlalchemy as sa

from spamfilter.app.accounts.accounts import Store
from spamfilter.app.inbox import lists
from spamfilter.app.learning.labels import Action, label_messages, undo_action
from spamfilter.app.learning.stats import account_stats
from spamfilter.app.messages.add import add_mail, add_message
from spamfilter.app.messages.delete import delete_messages
from spamfilter.app.scoring.classifier import classify
from spamfilter.importers import Mail
from spamfilter.store import messages, schema
from spamfilter.terms import ActionKind, Engine
from tests.support.command_line import run, run_json
from tests.support.made_up import labelled_mail, message, write_corpus
from tests.support.steps import (
    find_faults,
    id_of,
    learn,
    meanwhile,
    retrain_account,
    scores,
    train_on,
)

WRONG = [message("spam", 500, "rarity"), message("spam", 501)]  # left among the good mail
MAIL = [*labelled_mail(30), *(Mail("wrong", raw, "ham") for raw in WRONG)]


@pytest.fixture
def url(home):
    return f"sqlite:///{home.parent}/mail.db"


@pytest.fixture
def account(empty):
    train_on(empty, MAIL)
    return empty


def doubtful(account):
    listed = lists.everything_in(account, "doubtful")
    assert (account_stats(account).left_out, find_faults(account)) == (len(listed), [])
    return set(listed)


def wrong_ids(account):
    return [id_of(account, raw) for raw in WRONG]


def in_bulk(account):
    with account.read() as tx:
        return {message.id for message in messages.labelled(tx) if message.in_bulk}


def test_only_the_adaptive_engine_leaves_them_out(database_url):
    def word_counts(account):
        query = "SELECT ham_messages FROM word_counts WHERE token = 'rarity' AND account = :name"
        with account.read() as tx:
            return tx.execute(sa.text(query), {"name": account.name}).scalar()

    with Store.open(database_url) as store:
        untidy, clean, single = map(store.add_account, ("untidy", "clean", "single"))
        train_on(untidy, MAIL)
        for account in (clean, single):
            train_on(account, labelled_mail(30))
        for raw in WRONG:
            learn(single, raw, "ham")
        retrain_account(single)

        assert (doubtful(untidy), doubtful(single)) == (set(wrong_ids(untidy)), set())
        rows = lists.rows(untidy, wrong_ids(untidy))
        assert {(row.label, row.label_source) for row in rows} == {("ham", "person")}
        assert (account_stats(untidy).ham, word_counts(untidy)) == (32, 1)
        for engine in Engine:
            like = clean if engine == "adaptive" else single
            ours, theirs = (classify(each, WRONG[0], engine).score for each in (untidy, like))
            assert ours == pytest.approx(theirs, abs=1e-9)
        label_messages(untidy, wrong_ids(untidy), "ham")
        assert doubtful(untidy) == set()


@pytest.mark.parametrize("label", ["ham", "spam", None])
@pytest.mark.parametrize("review", [False, True])
def test_a_label_given_singly_counts_at_once_and_undoes_exactly(account, label, review):
    before, (one, other) = scores(account), wrong_ids(account)

    action = label_messages(account, [one], label, review=review)
    assert doubtful(account) == {other}
    after = scores(account)
    assert (after[0] == before[0]) == (label is None)  # by the adaptive engine

    undone = undo_action(account, action.id)
    assert (doubtful(account), scores(account)) == ({one, other}, before)

    undo_action(account, undone.id)
    assert (doubtful(account), scores(account)) == ({other}, after)
    retrain_account(account)
    assert doubtful(account) == {other}


def test_a_confirmed_label_outlasts_the_same_folder_learned_again(account):
    add_message(account, WRONG[0], "ham", "python")

    train_on(account, MAIL)
    retrain_account(account)

    assert doubtful(account) == {wrong_ids(account)[1]}


def test_a_review_of_many_labels_is_not_in_bulk(account):
    label_messages(account, lists.everything_in(account, "ham"), "ham", review=True)
    retrain_account(account)

    assert doubtful(account) == set()


@pytest.mark.parametrize("label", ["ham", "spam", None])
def test_a_label_changed_during_a_retrain_is_followed(account, label):
    before, (one, other) = scores(account), wrong_ids(account)

    retrain_account(account, progress=meanwhile(lambda: label_messages(account, [one], label)))
    assert doubtful(account) == {other}

    undo_action(account, lists.history(account)[0].action.id)
    assert (doubtful(account), scores(account)) == ({one, other}, before)


def test_deleting_them_leaves_the_adaptive_scores_as_they_were(account):
    before = classify(account, WRONG[0]).score

    delete_messages(account, wrong_ids(account))

    assert doubtful(account) == set()
    assert classify(account, WRONG[0]).score == pytest.approx(before, abs=1e-12)


def test_an_action_is_in_bulk_by_all_the_messages_that_it_was_on(empty):
    mail = labelled_mail(30)
    add_mail(empty, mail[:20])
    assert in_bulk(empty) == set()

    again = add_mail(empty, mail[:21])
    assert in_bulk(empty) == {again.ids[-1]}

    first = add_mail(empty, mail[21:31], action=Action(ActionKind.SYNC, counts_only=True))
    resumed = Action(ActionKind.SYNC, counts_only=True, id=first.action.id)
    delete_messages(empty, add_mail(empty, mail[31:42], action=resumed).ids)
    add_mail(empty, mail[42:] + labelled_mail(5, 100), action=Action(ActionKind.MOVE))
    assert in_bulk(empty) == {again.ids[-1], *first.ids}


def test_a_released_store_knows_which_labels_were_made_in_bulk(home):
    kept = Path(__file__).parents[2] / "formats" / "0004" / "sample.db.xz"
    home.mkdir()
    (home / "spamfilter.db").write_bytes(lzma.decompress(kept.read_bytes()))

    with Store.open() as store:
        account = store.account()
        rows = lists.rows(account, lists.everything_in(account, "labelled"))
        assert in_bulk(account) == {row.id for row in rows if row.label_source == "sample"} != set()


def test_check_finds_wrong_counts_of_what_is_left_out(account):
    with account.write() as tx:
        tx.execute(schema.model_blocks.update().values(left_out=None))

    assert "tokens differ" in find_faults(account)[0]


def test_the_commands_say_how_many_are_left_out(tmp_path):
    corpus = write_corpus(tmp_path / "corpus")
    for number, raw in enumerate(WRONG):
        (corpus / "ham" / f"wrong{number}.eml").write_bytes(raw)

    assert "Left out 2 doubtful labels" in run("train", corpus).stdout
    assert run_json("nightly")[0]["left_out"] == 2
    assert "left out 2 as doubtful" in run("report").stdout
    run("export", "words", tmp_path / "words.csv")
    assert "rarity,1,0,1,0" in (tmp_path / "words.csv").read_text()
    assert "confirmed 1" in run("train", "--ham", "-", given=WRONG[0]).stdout
    assert "Left out 1 doubtful label," in run("retrain").stdout
