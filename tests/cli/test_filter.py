import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from spamfilter import mail
from spamfilter.app.accounts.accounts import Store
from spamfilter.app.delivery import verdict
from spamfilter.app.delivery.service import Destination
from spamfilter.app.learning.stats import account_stats
from spamfilter.cli import filter as command
from spamfilter.cli import main
from spamfilter.mail.verdict_headers import stamped
from tests.support.made_up import labelled_mail, message
from tests.support.recipes import deployed
from tests.support.steps import learn, train_on

SPAM, HAM = message("spam", 100), message("ham", 100)
UNFORGED = SPAM + b"\x00\xff\r\n\rno line end"
AWKWARD = b"X-Spam-Flag: YES\r\n" + UNFORGED
SPAMFILTER = str(Path(sys.executable).with_name("spamfilter"))


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    file = tmp_path_factory.mktemp("filter") / "spamfilter.db"
    with Store.open(f"sqlite:///{file}") as store:
        train_on(store.account(), labelled_mail())
        store.add_account("bo")
    return file


@pytest.fixture
def database(home, trained):
    home.mkdir()
    return Path(shutil.copy(trained, home))


@pytest.fixture
def run(tmp_path, capfdbinary, monkeypatch):
    """The exit status, output and warnings of the command, within this process."""

    def run(raw, *arguments):
        (tmp_path / "input").write_bytes(raw)
        with (tmp_path / "input").open() as source, pytest.raises(SystemExit) as ended:
            monkeypatch.setattr(sys, "stdin", source)
            main(arguments or ["filter"])
        output, warnings = capfdbinary.readouterr()
        return ended.value.code, output, warnings.decode()

    return run


@pytest.fixture
def why_unchecked(run):
    def warning(*arguments, left=UNFORGED):
        status, output, warnings = run(AWKWARD, *arguments)
        assert (status, output) == (0, left)
        return warnings

    return warning


def test_it_stamps_and_stores_nothing(run, database):
    with Store.open() as store:
        before = account_stats(store.account())
        assert run(AWKWARD) == (
            0,
            stamped(AWKWARD, verdict.classify_for_delivery(Destination(store.account()), AWKWARD)),
            "",
        )
        assert account_stats(store.account()) == before


def test_the_account_decides(run, database):
    assert b"verdict=spam" in run(SPAM)[1]
    assert b"verdict=unsure" in run(SPAM, "--account", "bo", "filter")[1]


def test_a_header_prefix_and_a_wrong_one(run, why_unchecked, database):
    _, copy, _ = run(AWKWARD, "filter", "--header-prefix", "X-Mine-")
    assert b"X-Mine-Flag: YES" in copy and copy.endswith(AWKWARD)
    for wrong in (["--header-prefix"], ["--header-prefix", "X-A: b"]):
        assert "such as X-Spamfilter" in why_unchecked("filter", *wrong, left=AWKWARD)


def test_a_stamped_copy_is_the_same_message(run, database):
    with Store.open() as store:
        assert learn(store.account(), SPAM, "spam").action.changed
        assert not learn(store.account(), run(SPAM)[1], "spam").action.changed


def test_a_missing_store_is_not_made(why_unchecked, home):
    assert "missing" in why_unchecked()
    assert not home.exists()


def test_a_missing_account_is_not_made(why_unchecked):
    with Store.open() as store:
        assert "no account 'default'" in why_unchecked()
        assert "no account 'al'" in why_unchecked("--account", "al", "filter")
        assert store.accounts() == []


@pytest.mark.parametrize(("revision", "reason"), [("0001", "out of date"), ("9999", "newer")])
def test_a_store_of_another_version_is_left_alone(why_unchecked, database, revision, reason):
    with closing(sqlite3.connect(database, isolation_level=None)) as store:
        store.execute("UPDATE alembic_version SET version_num = ?", [revision])
    before = database.read_bytes()
    assert reason in why_unchecked()
    assert database.read_bytes() == before


@pytest.mark.parametrize("spared", [0, 8192])
def test_a_damaged_store(why_unchecked, database, spared):
    whole = database.read_bytes()
    database.write_bytes(whole[:spared].ljust(len(whole), b"?"))
    assert "damaged" in why_unchecked()


def test_a_locked_store(why_unchecked, database, monkeypatch):
    monkeypatch.setenv("SPAMFILTER_LOCK_TIMEOUT", "0.05")
    with closing(sqlite3.connect(database, isolation_level=None)) as holder:
        holder.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE")
        assert "locked" in why_unchecked()


def test_a_broken_configuration(why_unchecked, database, home):
    (home / "config.toml").write_text("not = [toml")
    assert "config.toml" in why_unchecked()


def test_a_mistyped_command(why_unchecked, database):
    assert "no arguments" in why_unchecked("filter", "--account", "bo")


def test_oversize_mail_is_judged_by_its_beginning(run, database, monkeypatch):
    monkeypatch.setattr(mail, "MAX_MESSAGE_BYTES", len(SPAM))
    monkeypatch.setattr(command, "HELD_BYTES", len(SPAM) + 20)
    assert run(SPAM + HAM * 9) == (0, run(SPAM)[1] + HAM * 9, "")


def test_a_bug_is_named_without_the_mail_that_it_quotes(why_unchecked, database, monkeypatch):
    monkeypatch.setattr(verdict, "classify_for_delivery", lambda _, raw: raw.decode())
    warning = why_unchecked()
    assert "UnicodeDecodeError" in warning
    assert "Subject" not in warning


def test_the_filter_starts_without_pydantic(database):
    profiled = os.environ | {"PYTHONPROFILEIMPORTTIME": "1", "SPAMFILTER_LOCK_TIMEOUT": "20"}
    ended = subprocess.run([SPAMFILTER, "filter"], input=SPAM, capture_output=True, env=profiled)
    assert ended.stdout.startswith(b"X-Spam-")
    assert b"sqlalchemy" in ended.stderr
    assert b"pydantic" not in ended.stderr


def test_a_broken_installation(why_unchecked, database, monkeypatch):
    monkeypatch.setitem(sys.modules, "spamfilter.app.accounts.accounts", None)
    assert "ModuleNotFoundError" in why_unchecked()


@pytest.mark.parametrize(
    ("redirection", "status", "output"),
    [(">/dev/full", 75, b""), ("2>/dev/full", 0, SPAM), ("2>&-", 0, SPAM)],
    ids=["output full", "log full", "log closed"],
)
def test_the_status_says_whether_the_message_was_written(redirection, status, output):
    shell = ["sh", "-c", f'"$0" filter {redirection}', SPAMFILTER]
    ended = subprocess.run(shell, input=SPAM, capture_output=True)
    assert (ended.returncode, ended.stdout) == (status, output)


def test_procmail_files_spam_and_ignores_a_forged_flag(need_program, database, home, tmp_path):
    rules = deployed("procmailrc").replace("/usr/local/bin/spamfilter", SPAMFILTER)
    (tmp_path / "rc").write_text(rules)
    (tmp_path / "Maildir").mkdir()
    # As for a real user, procmail starts in the home folder.
    places = [f"{name}={tmp_path}" for name in ("HOME", "MAILDIR", "DEFAULT", "ORGMAIL")]
    command = [need_program("procmail"), *places, f"SPAMFILTER_HOME={home}", tmp_path / "rc"]
    for raw in (SPAM, b"X-Spam-Flag: YES\n" + HAM):
        subprocess.run(command, input=raw, cwd=tmp_path, check=True)
    (junk,), (inbox,) = (tmp_path.glob(f"{name}/new/*") for name in ("Maildir/.Junk", "Maildir"))
    assert SPAM in junk.read_bytes()
    assert HAM in inbox.read_bytes()
