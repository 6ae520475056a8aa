"""A repair of a store that has lost whole pages."""

import os
import random
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from pathlib import Path

import psycopg
import pytest

from spamfilter.app.accounts.accounts import Store
from spamfilter.app.damage.repair import repair
from spamfilter.app.inbox import lists
from spamfilter.app.senders.rules import change_rules, list_rules
from spamfilter.app.upkeep.refresh import refresh
from spamfilter.store import repairs
from spamfilter.store.migrate import upgrade
from tests.support.backups import restore_into
from tests.support.command_line import run
from tests.support.made_up import labelled_mail, message
from tests.support.pages import PAGE, pages_of, zero
from tests.support.steps import id_of, learn, scores, train_on

RULES = {f"sender-with-a-long-name-{number:03}@example.com": "block" for number in range(300)}


def state(account):
    rows = lists.rows(account, lists.everything_in(account, "all"))
    return {
        "labels": {row.id: (row.label, row.label_source, row.date, row.subject) for row in rows},
        "scores": ([row.score for row in rows], scores(account)),
        "found": lists.everything_in(account, "all", "meeting"),
        "rules": list_rules(account),
    }


def state_now(url=None):
    with Store.open(url) as store:
        return state(store.account())


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    """A store's folder, which also holds its backup, and what is in the store."""
    folder = tmp_path_factory.mktemp("sound")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPAMFILTER_HOME", str(folder))
        patch.delenv("SPAMFILTER_DATABASE", raising=False)
        with Store.open() as store:
            train_on(store.account(), labelled_mail(40))
            learn(store.account(), message("spam", 3), "ham")
            change_rules(store.account(), RULES)
            refresh(store.account(), force_retrain=True)
        run("backup", folder / "backup")
        return folder, state_now()


@pytest.fixture
def right(sound):
    return sound[1]


@pytest.fixture
def file(sound, home):
    home.mkdir()
    shutil.copy(sound[0] / "spamfilter.db", home)
    return home / "spamfilter.db"


@pytest.mark.parametrize("seed", range(2))
def test_pages_that_follow_from_the_mail_cost_nothing(file, right, tmp_path, seed):
    names = [*sorted(repairs.DERIVED), "message_words_data", "messages_by_date", "alembic_version"]
    rng = random.Random(seed)
    zero(file, [rng.choice(pages_of(file, name)) for name in names[: None if seed else -1]])

    assert "spamfilter repair" in run("check", status=1).stderr
    if not seed:
        assert "with all its mail" in run("backup", tmp_path / "backup", status=1).stderr
        restore_into(tmp_path / "backup", url := f"sqlite:///{tmp_path}/restored.db")
        assert state_now(url) == right
    run("repair")

    run("check")
    assert state_now() == right
    assert not [*file.parent.glob("*damaged*"), *file.parent.glob(".*")]


def test_rows_below_a_lost_page_are_saved_and_labels_come_from_the_history(file, right):
    roots = [pages_of(file, name, "internal")[0] for name in ("contents", "messages")]
    zero(file, [*roots, *pages_of(file, "messages", "leaf")[1::2]])

    said = run("repair", status=1).stderr

    assert "the labels from the history" in said and "sound again" in said
    assert state_now() == right


def test_lost_mail_and_rules_are_named_and_the_damaged_file_is_kept(file, right):
    mail, rules = (pages_of(file, name, "leaf") for name in ("contents", "sender_rules"))
    with closing(sqlite3.connect(file)) as store:
        cells = dict(store.execute("SELECT pageno, ncell FROM dbstat"))
    zero(file, [mail[0], mail[2], mail[-1], rules[1]])
    damaged = file.read_bytes()

    said = run("repair", status=1).stderr

    (kept,) = file.parent.glob("*damaged*")
    assert kept.read_bytes()[100:] == damaged[100:] and kept.stat().st_mode & 0o777 == 0o600
    for words in (str(kept), "table sender_rules cannot", "bytes of messages 1, 2, "):
        assert words in said
    after = state_now()
    assert after["labels"] == right["labels"]
    assert len(after["rules"]) >= len(RULES) - cells[rules[1]] - 2  # Its neighbours lead to it.
    run("repair", "--delete-damaged")
    assert len(state_now()["labels"]) == 80 - cells[mail[0]] - cells[mail[2]] - cells[mail[-1]]


def test_an_account_that_has_lost_its_row_keeps_its_name_and_mail(file, right):
    zero(file, pages_of(file, "accounts"))
    assert "'default' has lost its password" in run("repair", status=1).stderr
    assert state_now() == right
    assert "disabled" in run("account", "list").stdout


def hide_a_row(file, table):
    """Lower the number of cells in a page's header."""
    start = (pages_of(file, table, "leaf")[0] - 1) * PAGE
    data = bytearray(file.read_bytes())
    data[start + 4] -= 1
    file.write_bytes(data)


@pytest.mark.parametrize("table", ["sender_rules", "accounts"])
def test_a_page_that_hides_a_row_is_a_loss_and_costs_no_mail(file, right, table):
    hide_a_row(file, table)
    hide_a_row(file, "ix_label_changes_action_id")  # An index follows from its table.

    said = run("repair", status=1).stderr

    assert f"table {table} cannot" in said and "label_changes" not in said
    assert state_now()["labels"] == right["labels"]
    (kept,) = file.parent.glob("*damaged*")
    assert kept.name in run("doctor").stdout


def test_an_account_whose_id_has_changed_keeps_its_mail(file, right):
    with closing(sqlite3.connect(file)) as store, store:
        store.execute("UPDATE accounts SET id = 5")

    assert "'account-1' has lost" in run("repair", status=1).stderr
    with Store.open() as store:
        assert state(store.account("account-1")) == right


def test_a_repaired_store_survives_the_loss_of_its_top_pages_too(file, right, monkeypatch):
    monkeypatch.setattr("spamfilter.store.migrate.upgrade", upgrade)  # not the tests' quick copy
    run("repair")
    zero(file, pages_of(file, "contents", "internal"))

    assert "sound again" in run("repair", status=1).stderr
    assert state_now() == right


def test_a_file_without_its_end_is_repaired_and_one_without_its_start_is_left(file, right):
    whole = file.read_bytes()
    zero(file, [1])
    assert "left as it is" in run("repair", status=1).stderr
    assert file.read_bytes()[PAGE:] == whole[PAGE:]

    file.write_bytes(whole)
    with closing(sqlite3.connect(file)) as store, store:
        store.execute("UPDATE models SET histogram = zeroblob(40000)")  # The file grows by it.
    os.truncate(file, file.stat().st_size - 2 * PAGE)
    run("repair")
    assert state_now() == right


def test_a_label_and_a_retrain_wait_for_a_repair_and_classifying_goes_on(
    sound, database_url, right
):
    restore_into(sound[0] / "backup", database_url)
    with Store.open(database_url) as store, ThreadPoolExecutor() as threads:
        account, waiting = store.account(), []

        def meanwhile(*_):
            if not waiting:
                waiting.append(threads.submit(learn, account, message("ham", 700), "ham"))
                waiting.append(threads.submit(refresh, account, force_retrain=True))
                assert scores(account) == right["scores"][1]
                assert not wait(waiting, timeout=0.2).done

        repair(store, progress=meanwhile)

        assert all(each.result() for each in waiting)
        assert id_of(account, message("ham", 700)) == 81
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPAMFILTER_DATABASE", database_url)
        assert "81 labelled" in run("check").stdout


def test_postgresql_is_rebuilt_too_and_loses_nothing_unasked(sound, postgresql, right, monkeypatch):
    monkeypatch.setenv("SPAMFILTER_DATABASE", postgresql)
    run("restore", sound[0] / "backup")

    def spoil(table):
        """Overwrite a table's first page. Go on in a copy, of which the server has cached none."""
        server_url, name = os.environ["SPAMFILTER_DATABASE"].rsplit("/", 1)
        where = "SELECT current_setting('data_directory') || '/' || pg_relation_filepath(%s)"
        with psycopg.connect(f"{server_url}/{name}", autocommit=True) as server:
            server.execute("CHECKPOINT")
            with Path(server.execute(where, [table]).fetchone()[0]).open("r+b") as stream:
                stream.write(b"\xff" * PAGE)
            server.execute(f"CREATE DATABASE {name}x TEMPLATE {name} STRATEGY FILE_COPY")
        monkeypatch.setenv("SPAMFILTER_DATABASE", f"{server_url}/{name}x")

    spoil("tokens")
    assert "spamfilter repair" in run("check", status=1).stderr
    run("repair")
    assert state_now() == right

    spoil("sender_rules")
    assert "Nothing was changed" in run("repair", status=1).stderr
    assert "table sender_rules cannot" in run("repair", "--delete-damaged").stderr
    assert 100 < len(state_now()["rules"]) < len(RULES)
