"""What each command does with a damaged store."""

import itertools
import sqlite3
import zlib
from contextlib import closing
from datetime import timedelta

import numpy as np
import pytest
import sqlalchemy as sa

from spamfilter import SpamFilter
from spamfilter.app.accounts.accounts import Store
from spamfilter.app.accounts.settings import Settings
from spamfilter.app.backup import rotation
from spamfilter.app.damage import faults
from spamfilter.app.messages.add import add_mail
from spamfilter.app.messages.delete import delete_messages
from spamfilter.errors import DamageError
from spamfilter.importers import Mail
from spamfilter.store import site_values
from spamfilter.store.model import packing
from spamfilter.store.schema import accounts, contents, messages, model_blocks, models, vectors
from spamfilter.terms import now
from tests.support.command_line import run
from tests.support.fixtures.stores import on_both_databases
from tests.support.made_up import labelled_mail, message
from tests.support.steps import learn, scores, train_on


@pytest.fixture
def url(request, tmp_path):
    """Unless a test is marked, SQLite in a file outside the data folder."""
    on_postgresql = getattr(request, "param", None) == "postgresql"
    return request.getfixturevalue("postgresql") if on_postgresql else f"sqlite:///{tmp_path}/m.db"


@pytest.fixture
def labels_of_each_class():
    return 6


def change(account, column, how, *where):
    with account.write() as tx:
        (old,), *_ = tx.rows(sa.select(column).where(*where))
        tx.execute(column.table.update().where(*where).values({column: how(old)}))


def flipped(data):
    return data[:-9] + bytes([data[-9] ^ 2]) + data[-8:]


def miscounted(packed):
    """Wrong counts that can still be read. After a flipped bit, that depends on the mail."""
    return packing.pack_integers(packing.unpack_integers([packed])[0] + 1)


def other_bytes(compressed):
    return zlib.compress(flipped(zlib.decompress(compressed)))


@on_both_databases
def test_damaged_messages_are_named_left_out_and_never_replace_a_backup(account, tmp_path):
    run("backup", good := tmp_path / "good")
    before = good.read_bytes()
    change(account, contents.c.compressed, flipped, contents.c.message_id == 3)
    change(account, contents.c.compressed, other_bytes, contents.c.message_id == 8)

    assert "bytes of messages 3, 8 are damaged" in run("check", status=1).stderr
    assert "was left as it is" in run("backup", good, status=1).stderr
    assert good.read_bytes() == before
    assert "so is the backup" in run("backup", tmp_path / "new", status=1).stderr
    for form in ("mbox", "corpus"):
        result = run("export", form, tmp_path / form, status=1)
        assert ("Wrote 10 " in result.stdout, "messages 3, 8" in result.stderr) == (True, True)
    assert len(list(tmp_path.glob("corpus/*/*.eml"))) == 10

    assert "messages 3, 8" in run("repair", status=1).stderr
    assert "Deleted the damaged messages 3, 8." in run("repair", "--delete-damaged").stdout
    assert "10 labelled messages" in run("check").stdout


def test_a_row_that_cannot_be_read_costs_an_export_only_that_message(account, tmp_path):
    with account.write() as tx:
        tx.execute(sa.text("UPDATE messages SET subject = CAST(x'ff' AS TEXT) WHERE id = 2"))
        tx.execute(sa.text("UPDATE messages SET arrived_at = 'soon' WHERE id = 4"))
        tx.execute(sa.text("UPDATE messages SET label = 'hao' WHERE id = 5"))
    assert "messages 2, 4." in run("export", "verdicts", tmp_path / "v.csv", status=1).stderr
    assert "messages 4, 5." in run("export", "corpus", tmp_path / "c", status=1).stderr
    run("repair")
    assert "12 labelled messages" in run("check").stdout


@on_both_databases
def test_a_damaged_vector_is_still_found_after_a_retrain_has_learned_it(account):
    before = scores(account)
    change(account, vectors.c.counts, miscounted, vectors.c.message_id == 2)
    run("retrain")
    assert "of message 2 differ" in run("check", status=1).stderr
    run("repair")
    run("check")
    assert scores(account) == before


def test_damaged_weights_are_found_also_after_later_labels(account):
    def doubled(packed):
        return packing.compress(np.frombuffer(*packing.decompress([packed])) * 2)

    learn(account, message("spam", 50), "ham")
    learn(account, message("spam", 1), "ham")
    run("check")
    change(account, model_blocks.c.correction, doubled, model_blocks.c.block == 0)
    assert "weights differ" in run("check", status=1).stderr


def test_a_delete_since_the_retrain_is_no_damage(account):
    delete_messages(account, [12])
    run("check")


@pytest.mark.parametrize(
    ("column", "value"),
    [
        (models.c.totals, {"messages": "many"}),
        (models.c.calibration, {"slope": None}),
        (models.c.live, False),
        (accounts.c.settings, ["engine"]),
        (accounts.c.settings, {"engine": "adaptivf"}),
    ],
)
def test_damaged_totals_or_settings_name_the_repair_at_every_door(account, column, value):
    before = scores(account)
    change(account, column, lambda _: value)
    with SpamFilter.open() as spam_filter, pytest.raises(DamageError, match="spamfilter repair"):
        spam_filter.classify("hello")
    assert "spamfilter repair" in run("check", status=1).stderr
    run("repair")
    assert scores(account) == before


def test_a_repair_keeps_the_settings_that_it_can_read(account):
    change(account, accounts.c.settings, lambda _: {"spam_cutoff": 0.9, "ham_cutofg": 0.1})
    assert "back at their defaults" in run("repair").stderr
    assert account.settings() == Settings(spam_cutoff=0.9)


def test_a_repair_mends_the_sites_settings(store, account):
    with store.database.write_site() as site:
        site_values.save(site, site_values.DEFAULTS, {"spam_cutoff": 0.9, "ham_cutofg": 0.1})
    assert "The site: damaged settings" in run("repair").stderr
    assert account.settings().spam_cutoff == 0.9


def test_an_index_that_disagrees_with_its_table_is_found_and_rebuilt(store, account):
    store.close()
    data, address = store.database.file.read_bytes(), b"ham1@example.org"
    with closing(sqlite3.connect(store.database.file)) as file:
        query = "SELECT rootpage FROM sqlite_schema WHERE name = 'messages_by_sender'"
        at = data.index(address, (file.execute(query).fetchone()[0] - 1) * 4096)
    store.database.file.write_bytes(data[:at] + b"i" + data[at + 1 :])
    assert "file is damaged" in run("check", status=1).stderr
    run("repair")
    run("check")


def test_check_covers_every_account_unless_one_is_named(store, account):
    train_on(other := store.add_account("other"), labelled_mail(1))
    change(other, contents.c.compressed, flipped, contents.c.message_id == 13)
    assert "other: The bytes of message 13" in run("check", status=1).stderr
    run("--account", "default", "check")


class TestAnEmptiedStore:
    def test_is_refused_wherever_it_lies(self, store, account, home, monkeypatch, tmp_path):
        run("backup", tmp_path / "backup")
        store.close()
        store.database.file.write_bytes(b"")
        assert "spamfilter restore" in run("stats", status=1).stderr
        assert store.database.file.read_bytes() == b""

        store.database.file.unlink()
        run("restore", tmp_path / "backup")

        monkeypatch.delenv("SPAMFILTER_DATABASE")
        home.mkdir(exist_ok=True)
        (home / "spamfilter.db").touch()
        assert "cut to 0 bytes" in run("stats", status=1).stderr

    def test_is_told_from_a_fresh_temporary_file(self, tmp_path):
        (file := tmp_path / "temporary").touch()
        Store.open(f"sqlite:///{file}").close()
        file.write_bytes(b"")
        with pytest.raises(DamageError, match="cut to 0 bytes"):
            Store.open(f"sqlite:///{file}")


class TestTheNightlyJob:
    def test_keeps_the_newest_backups_and_no_damaged_one(self, account, tmp_path, monkeypatch):
        days = (now() + timedelta(days=day) for day in itertools.count())
        monkeypatch.setattr(rotation, "now", lambda: next(days))
        monkeypatch.setenv("SPAMFILTER_BACKUPS_KEPT", "2")
        run("nightly", "--backup-folder", folder := tmp_path / "backups")
        (first,) = folder.iterdir()
        (folder / "mine.backup").touch()
        monkeypatch.setenv("SPAMFILTER_BACKUP_FOLDER", str(folder))
        for _ in range(2):
            run("nightly")
        kept = set(folder.iterdir())
        assert (len(kept), first in kept) == (3, False)

        change(account, contents.c.compressed, flipped, contents.c.message_id == 3)

        for result in (run("nightly", status=1), run("report")):
            assert ("message 3" in result.output, "No backup" in result.output) == (True, True)
        assert set(folder.iterdir()) == kept
        monkeypatch.setenv("SPAMFILTER_DATABASE", f"sqlite:///{tmp_path}/new.db")
        run("nightly")  # an empty store pushes no backup out
        assert set(folder.iterdir()) == kept
        assert "12 messages" in run("restore", max(kept)).stdout

    def test_reports_a_backup_that_fails(self, account, tmp_path):
        run("nightly", "--backup-folder", tmp_path / "unmounted" / "backups", status=1)
        assert "The backup failed" in run("report").stdout

    def test_does_not_learn_a_damaged_vector(self, account):
        before = scores(account)
        change(account, vectors.c.counts, miscounted, vectors.c.message_id == 2)
        assert "spamfilter repair" in run("nightly", status=1).stderr
        assert scores(account) == before

    def test_parses_every_message_again_in_its_turn(self, account, monkeypatch):
        (unlabelled,) = add_mail(account, [Mail("m", message("ham", 99))]).ids
        change(account, vectors.c.counts, miscounted, vectors.c.message_id == unlabelled)
        monkeypatch.setattr(faults, "MIN_PARSED", 4)
        found = []
        for day in range(3):
            monkeypatch.setattr(faults, "now", lambda day=day: now() + timedelta(days=day))
            found += faults.Check(quick=True).account(account)
        assert len(found) == 1

    @on_both_databases
    def test_verifies_the_bytes_of_all_mail_every_night(self, account, monkeypatch):
        for key in (1, 2):  # which never have their turn on the same day
            change(account, contents.c.compressed, flipped, contents.c.message_id == key)
        monkeypatch.setattr(faults, "MIN_PARSED", 4)
        assert "messages 1, 2 are" in faults.Check(quick=True).account(account)[0]


def test_a_damaged_identity_is_not_taken_for_a_damaged_message(account):
    change(account, messages.c.identity, lambda old: old[:-1] + "g", messages.c.id == 1)
    change(account, messages.c.identity, lambda old: "3" + old[1:], messages.c.id == 2)
    assert "of messages 1, 2 differ" in run("check", status=1).stderr
    run("repair")
    assert learn(account, labelled_mail(1)[0].raw, "ham").stored == 0
