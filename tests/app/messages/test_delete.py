from itertools import count

import pytest
import sqlalchemy as sa

from spamfilter.app.accounts.accounts import Store
from spamfilter.app.learning.stats import account_stats
from spamfilter.app.messages.add import add_mail
from spamfilter.app.messages.delete import delete_messages
from spamfilter.app.nightly import job
from spamfilter.app.parallel import batched
from spamfilter.app.upkeep.refresh import refresh
from spamfilter.app.worker import Worker
from spamfilter.importers import Mail
from spamfilter.store import dump, maintenance, messages, schema, search
from spamfilter.store.model import vocabulary
from spamfilter.store.whole_schema import metadata
from tests.support.command_line import run
from tests.support.made_up import labelled_mail, message
from tests.support.rows import fill_empty_tables
from tests.support.steps import (
    find_faults,
    id_of,
    learn,
    reclassify_account,
    retrain_account,
    scores,
    train_on,
)

SECRET = b"From: zzsecretsender@example.org\nSubject: zzsecretsubject\n\ncash zzsecretwords\n"


def test_delete_unlearns_and_keeps_the_tokens_that_other_mail_uses(account):
    add_mail(account, [Mail("m", b"\nzzshared")])
    before, raw = scores(account), SECRET + b"zzshared"
    learn(account, raw, "spam")

    assert delete_messages(account, [id_of(account, raw)]) == 1
    refresh(account)

    assert (scores(account), find_faults(account)) == (before, [])
    with account.read() as tx:
        texts = [text for page in vocabulary.pages(tx) for text, _ in page]
        assert {text.rpartition(":")[2] for text in texts if "zz" in text} == {"zzshared"}
        assert tx.rows(search.matching(tx, ["zzsecret"])) == []
        assert len(tx.rows(search.matching(tx, ["zzsha"]))) == 1
        assert len(tx.rows(sa.select(schema.actions))) == 1
    assert learn(account, raw, "spam").stored == 1


def test_no_table_keeps_a_word_of_a_deleted_message_or_a_row_about_it(store, empty):
    def tables_that_know():
        with empty.read() as tx:
            about = {
                key.parent.table.name
                for table in metadata.sorted_tables
                for key in table.foreign_keys
                if key.column is schema.messages.c.id
                and tx.rows(table.select().where(key.parent == secret))
            }
            about |= {p.table for p in dump.pages(tx.connection) if "zzsecret" in repr(p.rows)}
            return about | {"message_words" for _ in tx.rows(search.matching(tx, ["zzsecret"]))}

    (secret,) = learn(empty, SECRET, "spam").ids
    train_on(empty, labelled_mail(6))
    job.run(store)
    fill_empty_tables(empty)  # whose rows refer to the first message
    assert tables_that_know() > {"contents", "tokens", "message_words", "verdict_changes"}

    delete_messages(empty, [secret])
    refresh(empty)

    assert tables_that_know() == set()


def test_deleting_many_ends_with_a_retrain(account):
    before = scores(account)
    ids = train_on(account, labelled_mail(15, start=100)).ids

    delete_messages(account, ids)
    refresh(account)

    assert scores(account) == before


@pytest.mark.parametrize("stemming", [False, True])
def test_no_file_holds_a_deleted_word_while_another_process_has_the_store_open(home, stemming):
    with Store.open() as store, Store.open() as bystander:
        account = store.account()
        learn(account, SECRET, "spam")
        crowd = [message("ham", n, f"zzs{n}x zzt{n}y") for n in range(400)]
        train_on(account, [Mail("m", raw, "ham") for raw in crowd])
        account.change_settings({"stemming": stemming})
        retrain_account(account)
        assert account_stats(bystander.account()).messages == 401
        assert traces_in(home)

        delete_messages(account, [id_of(account, SECRET)])
        refresh(account)

        assert traces_in(home) == []


def traces_in(home):
    return [file.name for file in home.iterdir() if b"zzsecret" in file.read_bytes()]


def test_a_delete_waits_for_no_reclassify(account):
    reclassify_account(account, progress=lambda *_: delete_messages(account, [1]))
    assert (account_stats(account).messages, find_faults(account)) == (59, [])


def test_a_token_that_new_mail_takes_up_meanwhile_is_kept(account, monkeypatch):
    def after_new_mail(*arguments):
        learn(account, b"\nzzsecretwords", "spam")
        return batched(*arguments)

    delete_messages(account, add_mail(account, [Mail("m", SECRET)]).ids)
    monkeypatch.setattr("spamfilter.app.messages.delete.batched", after_new_mail)
    refresh(account)

    with account.read() as tx:
        texts = {text for page in vocabulary.pages(tx) for text, _ in page}
    assert ("zzsecretwords" in texts, "subject:zzsecretsubject" in texts) == (True, False)


def test_deletes_succeed_and_leave_no_trace_while_other_mail_streams_in(home):
    def traffic(_worker):
        add_mail(other.account(), [Mail("m", message("ham", next(numbers)))])
        return 0.002

    numbers = count(1000)
    with Store.open() as store, Store.open() as other:
        train_on(store.account(), labelled_mail(5))
        with Worker("traffic", traffic):
            for _ in range(5):
                run("import", "-", given=SECRET)
                assert run("delete", "-", given=SECRET).stderr == ""
        assert (traces_in(home), next(numbers) > 1000) == ([], True)


@pytest.mark.parametrize("cause", ["reading the store", "other accounts"])
def test_a_scrub_that_must_wait_is_done_by_the_night(home, monkeypatch, cause):
    monkeypatch.setattr("spamfilter.store.database.CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(maintenance, "MAX_SHARED_BYTES_BY_DAY", 0)
    with Store.open() as store:
        run("import", "-", given=SECRET)
        if cause == "other accounts":
            store.add_account("other")
        with store.account().read() as backup:
            messages.count(backup)
            assert cause in run("delete", "-", given=SECRET).stderr
        assert traces_in(home)
        run("nightly")
        assert traces_in(home) == []
