import sqlite3
from contextlib import closing

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from spamfilter import SpamFilter
from spamfilter.app.accounts.accounts import Store
from spamfilter.app.scoring.explanation import explain
from spamfilter.errors import BusyError, StoreError
from spamfilter.store.locks import lock
from spamfilter.store.whole_schema import metadata
from tests.support.made_up import labelled_mail
from tests.support.steps import train_on


@pytest.mark.filterwarnings("ignore:.*expression-based index")
def test_the_migrations_build_the_schema(database_url):
    with Store.open(database_url) as store, store.database.transaction() as connection:
        options = {"include_name": lambda name, *_: not (name or "").startswith("message_words")}
        context = MigrationContext.configure(connection, opts=options)
        assert compare_metadata(context, metadata) == []


def test_word_counts_are_readable_in_sql(database_url):
    with Store.open(database_url) as store:
        account = store.account()
        train_on(account, labelled_mail(2))
        with SpamFilter.open(database_url) as spam_filter:
            spam_filter.learn("zebra " * 700, "spam")
            spam_filter.learn("zebra zebra", "ham")
            spam_filter.learn("a zebra", "ham")
        assert explain(account, b"\nzebra").tokens[0][-2:] == (1, 2)
        with account.read() as tx:
            rows = tx.rows(sa.text("SELECT * FROM word_counts WHERE token = 'zebra'"))
    assert rows == [("default", "zebra", 3, 700, 2, 1)]


def test_a_newer_store_is_refused_untouched(home):
    Store.open().close()
    with closing(sqlite3.connect(home / "spamfilter.db")) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
    before = (home / "spamfilter.db").read_bytes()

    with pytest.raises(StoreError, match="newer spamfilter"):
        Store.open()

    assert (home / "spamfilter.db").read_bytes() == before


def test_without_migrating_nothing_is_made(home):
    with pytest.raises(StoreError, match="missing or out of date"):
        Store.open(migrate=False)

    assert not home.exists()


def test_a_lock_has_one_holder(database_url):
    with Store.open(database_url) as one, Store.open(database_url) as other:
        with lock(one.database, "job"), pytest.raises(BusyError):
            lock(other.database, "job", wait=False).__enter__()
        with lock(other.database, "job", wait=False):
            pass


def test_a_locked_store_is_named_and_can_still_be_read(database_url, monkeypatch):
    monkeypatch.setenv("SPAMFILTER_LOCK_TIMEOUT", "0.1")
    with (
        Store.open(database_url) as store,
        store.account().write(),
        SpamFilter.open(database_url) as spam_filter,
    ):
        assert spam_filter.classify("hello").verdict == "unsure"
        with pytest.raises(StoreError, match="locked by another process"):
            spam_filter.learn("hello", "ham")


@pytest.mark.parametrize(
    ("url", "remedy"),
    [
        ("mail.db", "not a URL"),
        ("mysql://127.0.0.1/mail", "SQLite file or PostgreSQL"),
        ("sqlite:///{folder}/text/mail.db", "folder"),
        ("sqlite:///{folder}/text", "not a spamfilter store"),
    ],
)
def test_a_bad_location_names_the_remedy(tmp_path, url, remedy):
    (tmp_path / "text").write_text("not a database\n" * 100)

    with pytest.raises(StoreError, match=remedy):
        Store.open(url.format(folder=tmp_path))


def test_errors_do_not_show_the_password(postgresql):
    url = postgresql.replace("test@", "test:hunter2@") + "_absent"

    with pytest.raises(StoreError, match="does not exist") as raised:
        Store.open(url)

    assert "hunter2" not in str(raised.value)


def test_an_old_sqlite_is_refused_with_the_remedy(home, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(StoreError, match=r"3\.35 or later.*PostgreSQL"):
        Store.open()
    assert not (home / "spamfilter.db").exists()
