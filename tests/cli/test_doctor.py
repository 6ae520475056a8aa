import json
import shutil
from datetime import timedelta
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from spamfilter.app.messages.add import add_mail
from spamfilter.app.upkeep import nights
from spamfilter.cli import main
from spamfilter.importers import Mail
from spamfilter.store import runs
from spamfilter.store.imap import mailboxes
from spamfilter.terms import now
from tests.support.furnishing import add_mailbox
from tests.support.made_up import labelled_mail
from tests.support.steps import retrain_account, train_on


@pytest.fixture(autouse=True)
def disk(monkeypatch):
    usage = SimpleNamespace(free=1 << 40)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    return usage


def finding(check):
    """Its level, text and remedy in one line. It also checks what holds for every run."""
    result = CliRunner().invoke(main, ["doctor", "--json"], catch_exceptions=False)
    found = [json.loads(line) for line in result.stdout.splitlines()]
    assert result.exit_code == any(each["level"] == "problem" for each in found)
    assert all(bool(each["remedy"]) == (each["level"] != "ok") for each in found)
    return next("{level}: {text} {remedy}".format(**f) for f in found if f["check"] == check)


def test_labels_and_stale_verdicts(store):
    assert finding("labels").startswith("warning: 0 spam and 0 good")
    account = store.account()
    add_mail(account, labelled_mail(6))
    assert finding("labels").startswith("ok")
    assert "spamfilter retrain" in finding("verdicts")
    retrain_account(account)
    account.change_settings({"ham_cutoff": 0.1})
    assert "spamfilter reclassify" in finding("verdicts")
    CliRunner().invoke(main, ["reclassify"])
    assert finding("verdicts").startswith("ok")


@pytest.mark.parametrize(
    ("days_ago", "error", "said"),
    [(0, None, "ok: The last"), (3, None, "was missed"), (0, "No room.", "It failed: No room.")],
)
def test_the_last_night(store, days_ago, error, said):
    with store.account().write() as tx:
        runs.finish(tx, runs.begin(tx, nights.KIND, now() - timedelta(days_ago)), {}, error)

    assert said in finding("nightly")


def test_a_mailbox_from_added_to_filtered(store):
    account = store.account()
    mailbox = add_mailbox(store, account)
    for values, said in [
        ({"confirmed": False}, "no first sync"),
        ({"confirmed": True, "synced_at": now() - timedelta(2)}, "not synced for over a day"),
        ({"synced_at": now()}, "Turn moving on"),
        ({"moving": True}, "is filtered"),
        ({"error": "Wrong password."}, "cannot be synced: Wrong password."),
    ]:
        with account.write() as tx:
            mailboxes.change(tx, mailbox, **values)
        assert said in finding("mailboxes")


def test_sender_verification(store, monkeypatch):
    header = b"Authentication-Results: mx.example.net; dmarc=pass header.from=example.org\n"
    train_on(store.account(), [Mail("m", header + b"From: ann@example.org\n\nhello", "ham")])

    assert "No server is trusted" in finding("senders")
    for server, level in [("mistyped.example.net", "warning"), ("mx.example.net", "ok")]:
        monkeypatch.setenv("SPAMFILTER_TRUSTED_AUTHSERV", json.dumps([server]))
        assert finding("senders").startswith(f"{level}: {server} verified")


def test_a_full_disk(store, disk):
    assert finding("disk").startswith("ok")
    disk.free = 5 << 20
    assert finding("disk").startswith("problem: 5 MB are free")


def test_every_account_is_checked_unless_one_is_named(store):
    store.add_account("ann")
    store.add_account("bob")

    assert CliRunner().invoke(main, ["doctor"]).stdout.count("spamfilter train") == 2
    assert (
        CliRunner().invoke(main, ["--account", "ann", "doctor"]).stdout.count("spamfilter train")
        == 1
    )


def test_an_unused_default_account_is_left_out_beside_others(store):
    def checked(*options):
        printed = CliRunner().invoke(main, [*options, "doctor", "--json"]).stdout
        return {json.loads(line)["account"] for line in printed.splitlines()} - {None}

    default, _ = store.account(), store.add_account("ann")
    assert (checked(), checked("--account", "default")) == ({"ann"}, {"default"})
    add_mail(default, labelled_mail(1))
    assert checked() == {"ann", "default"}
