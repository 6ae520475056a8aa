import errno
import hashlib
import os
import random
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import replace
from pathlib import Path
from threading import Event

import psycopg
import pytest

from spamfilter.app.accounts import credentials
from spamfilter.app.accounts.accounts import Store
from spamfilter.app.backup import file_format, snapshots
from spamfilter.app.delivery.service import Recipient, destinations_of
from spamfilter.app.learning.labels import undo_action
from spamfilter.app.messages.add import add_mail
from spamfilter.app.messages.delete import delete_messages
from spamfilter.app.nightly import job
from spamfilter.errors import SpamFilterError
from spamfilter.importers import Mail
from spamfilter.store import accounts, dump, messages, migrate, search
from spamfilter.store.migrate import ensure_current, upgrade
from tests.support.backups import restore_into
from tests.support.command_line import run, run_apart
from tests.support.made_up import labelled_mail, message
from tests.support.rows import fill_empty_tables
from tests.support.steps import find_faults, id_of, learn, scores, train_on

ODD = b"Subject: tab\there \\N back\\slash \xff\n\nnul \x00 zebra\n"


@pytest.fixture
def file(tmp_path):
    return tmp_path / "mail.backup"


@pytest.fixture
def fresh(tmp_path):
    return f"sqlite:///{tmp_path}/fresh.db"


@pytest.fixture
def small(home):
    with Store.open() as store:
        train_on(store.account(), labelled_mail(6))
        yield store


def every_row(store):
    rows = {}
    with store.database.transaction() as connection:
        for page in dump.pages(connection):
            rows.setdefault(page.table, set()).update(page.rows)
    return rows


def test_a_store_goes_to_postgresql_and_back_whole(small, postgresql, file, fresh):
    first, second = small.account(), small.add_account("second")
    train_on(second, labelled_mail(7, start=50))
    second.change_settings({"engine": "bernoulli"})
    add_mail(first, [Mail("odd", ODD, None)])
    action = learn(first, message("spam", 70), "ham").action
    [last_id] = add_mail(first, [Mail("gone", message("ham", 71), None)]).ids
    delete_messages(first, [last_id])
    job.run(small)
    fill_empty_tables(first, site=True)
    snapshots.backup(small, file)

    for url in (postgresql, fresh):
        copied = restore_into(file, url)
        assert (copied["accounts"], copied["messages"], copied["imap_mailboxes"]) == (2, 28, 1)
        with Store.open(url) as store:
            assert every_row(store) == every_row(small)
            assert scores(store.account()) == scores(first)
            assert scores(store.account("second")) == scores(second)
            snapshots.backup(store, file)

            account = store.account()
            with account.read() as tx:
                assert tx.rows(search.matching(tx, ["zebra"])) == [(id_of(first, ODD),)]
                assert messages.raw(tx, id_of(first, ODD)) == ODD
            assert undo_action(account, action.id).forgotten == 1
            assert learn(account, message("ham", 72), "ham").ids[0] > last_id
            assert store.add_account("third").id > second.id
            assert find_faults(account) == []


def test_labels_made_during_a_backup_neither_wait_nor_tear_it(store, account, file, fresh):
    before, numbers = scores(account), iter(range(100, 200))

    def label_another(*_):
        learn(account, message("spam", next(numbers)), "spam")

    snapshots.write(store, file, progress=label_another)
    restore_into(file, fresh)
    with Store.open(fresh) as restored:
        assert scores(restored.account()) == before != scores(account)
        assert find_faults(restored.account()) == []


def test_an_older_backup_is_migrated_and_gives_no_id_again(database_url, file, home):
    kept = Path(__file__).parents[2] / "formats" / "0004" / "sample.backup"
    with kept.open("rb") as source, file.open("wb") as stream:
        older = file_format.Reader(source, str(kept))
        file_format.write(stream, replace(older.header, last_ids={"messages": 500}), older.pages())
    restore_into(file, database_url)
    with Store.open(database_url) as store:
        assert learn(store.account(), message("ham", 72), "ham").ids == [501]
    assert not list(home.glob("*.unfinished"))


def test_any_damage_is_refused_before_a_store_is_made(small, file, fresh, tmp_path):
    snapshots.backup(small, file)
    whole, rng = file.read_bytes(), random.Random(1)
    damaged = [b"", whole + b"\n", whole[:20], whole[:-1]]
    for place in rng.sample(range(25, len(whole)), 20):
        damaged += [whole[:place], whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :]]
    for data in damaged:
        file.write_bytes(data)
        with pytest.raises(SpamFilterError, match="damaged"):
            restore_into(file, fresh)
    assert not (tmp_path / "fresh.db").exists()


def test_a_restore_that_fails_half_way_leaves_nothing(small, database_url, file):
    snapshots.backup(small, file)
    cut = file.read_bytes()[:-200]
    file.write_bytes(cut + hashlib.sha256(cut).digest())
    with pytest.raises(SpamFilterError, match="damaged"):
        restore_into(file, database_url)
    with Store.open(database_url) as store:
        assert every_row(store) == {}


def test_a_newer_backup_asks_for_an_upgrade(file, fresh):
    with file.open("wb") as stream:
        file_format.write(stream, file_format.BackupHeader("9999", "", {}), [])
    for data in (file.read_bytes(), b"spamfilter backup 2\n"):
        file.write_bytes(data)
        with pytest.raises(SpamFilterError, match="Upgrade"):
            restore_into(file, fresh)


@pytest.mark.parametrize(
    "use",
    [
        lambda store: learn(store.account(), message("ham", 1), "ham"),
        lambda store: store.account().change_settings({"engine": "bernoulli"}),
        lambda store: store.add_account("other"),
    ],
)
def test_a_store_in_use_is_refused_unchanged(small, database_url, file, use):
    snapshots.backup(small, file)
    with Store.open(database_url) as store:
        use(store)
        before = every_row(store)
        with pytest.raises(SpamFilterError, match="not empty"):
            restore_into(file, database_url)
        assert every_row(store) == before


def test_the_commands_restore_over_an_untouched_account(
    small, database_url, file, cli, monkeypatch
):
    assert "1 account and 12 messages" in cli("backup", file).stdout
    assert file.stat().st_mode & 0o777 == 0o600
    monkeypatch.setenv("SPAMFILTER_DATABASE", database_url)
    for command in ("stats", "check", "nightly"):
        assert cli(command).exit_code == 0
    assert "is empty, so the backup" in cli("backup", file).stderr
    assert cli("restore", file).stdout == "Restored 1 account and 12 messages.\n"
    assert cli("restore", file).exit_code == 1


def test_a_full_disk_keeps_the_older_backup(small, file):
    snapshots.backup(small, file)
    older, files = file.read_bytes(), set(file.parent.iterdir())

    def fill(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(SpamFilterError, match="No space left"):
        snapshots.write(small, file, progress=fill)
    assert file.read_bytes() == older
    assert set(file.parent.iterdir()) == files


def test_only_a_backup_is_ever_replaced(small, home, tmp_path, cli):
    (tmp_path / "notes").write_text("mine")
    for path, cause in [
        (home / "spamfilter.db", "live store"),
        (home / "spamfilter.db-wal", "live store"),
        (home / "spamfilter.db.migration.lock", "live store"),
        (home / "spamfilter.db.job-3.lock", "live store"),
        (tmp_path / "notes", "not a backup"),
        (tmp_path, "is a folder"),
        (tmp_path / "missing" / "file", "folder exists"),
    ]:
        result = cli("backup", path)
        assert (result.exit_code, cause in result.stderr) == (1, True)
    assert (tmp_path / "notes").read_text() == "mine"


def test_an_open_store_follows_a_restore_into_a_new_postgresql_database(
    small, postgresql, postgresql_server, file
):
    snapshots.backup(small, file)
    with Store.open(postgresql) as running:
        learn(running.account(), message("ham", 70), "ham")
        with psycopg.connect(f"{postgresql_server}/postgres", autocommit=True) as server:
            for statement in ("DROP DATABASE {} (FORCE)", "CREATE DATABASE {}"):
                server.execute(statement.format(postgresql.rpartition("/")[2]))
        restore_into(file, postgresql)
        assert scores(running.account()) == scores(small.account())


def test_an_emptied_store_takes_no_label_and_is_restored_while_it_is_open(small, file):
    snapshots.backup(small, file)
    account, before = small.account(), scores(small.account())
    with Store.open() as idle:  # It keeps the old file's log open.
        idle.accounts()
        os.truncate(small.database.file, 0)
        with pytest.raises(SpamFilterError, match="removed or emptied"):
            learn(account, message("ham", 70), "ham")
        small.database.file.unlink()

        run_apart("restore", file)

        assert scores(account) == scores(idle.account()) == before


def test_a_label_that_comes_during_a_restore_goes_to_its_own_account(
    small, file, fresh, monkeypatch
):
    small.add_account("bob")
    snapshots.backup(small, file)
    monkeypatch.setenv("SPAMFILTER_DATABASE", fresh)
    with Store.open() as running, ThreadPoolExecutor(1) as thread:
        asked = []

        def as_soon_as_there_is_a_store(database):
            ensure_current(database)
            asked.append(thread.submit(destinations_of, running, Recipient("bob"), to_store=True))
            wait(asked, timeout=0.2)

        monkeypatch.setattr(migrate, "ensure_current", as_soon_as_there_is_a_store)
        snapshots.restore(file)

        assert [each.account.name for each in asked[0].result()] == ["bob"]


def test_a_job_that_began_on_the_old_store_cannot_write_to_the_restored_one(small, file):
    snapshots.backup(small, file)
    account, indexed = small.account(), Event()
    with ThreadPoolExecutor(1) as thread:
        with account.job():
            small.database.file.unlink()
            restoring = thread.submit(snapshots.restore, file, progress=lambda *_: indexed.set())
            assert indexed.wait(60) and not wait([restoring], timeout=0.5).done
            assert small.accounts() == []
        assert restoring.result()["messages"] == 12


def test_a_store_that_is_moved_away_under_a_server_gets_its_last_labels(small, file, tmp_path):
    snapshots.backup(small, file)
    learn(small.account(), message("ham", 70), "ham")
    old = small.database.file.rename(tmp_path / "old.db")

    with pytest.raises(SpamFilterError, match="removed"):
        small.accounts()  # Every server looks for work twice a second.
    run_apart("restore", file)

    with Store.open(f"sqlite:///{old}") as moved:
        assert id_of(moved.account(), message("ham", 70)) == 13
    assert find_faults(small.account()) == []


def test_a_restore_warns_of_old_tokens_and_a_new_password_revives_no_link(small, file):
    def series_after_a_new_password():
        credentials.set_password(account, "a new password")
        with account.read() as tx:
            return accounts.value(tx, "link_series")

    token = credentials.new_token(account := small.account())
    snapshots.backup(small, file)
    ended = series_after_a_new_password()
    small.database.file.unlink()

    assert "spamfilter account password" in run("restore", file).stderr

    assert series_after_a_new_password() not in (0, ended)
    assert not credentials.token_owner(small, token)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can make files for another user")
def test_root_leaves_a_service_its_store_and_its_locks(small, file, home, monkeypatch):
    monkeypatch.setattr(migrate, "upgrade", upgrade)  # not the tests' quick copy
    snapshots.backup(small, file)
    for each in home.iterdir():
        each.unlink()
    os.chown(home, 54321, 54322)

    run("restore", file)
    run("repair")

    made = [each.stat() for each in home.iterdir() if each.suffix != ".created"]
    assert len(made) > 4 and {(each.st_uid, each.st_gid) for each in made} == {(54321, 54322)}
    assert small.database.file.stat().st_mode & 0o777 == 0o600
