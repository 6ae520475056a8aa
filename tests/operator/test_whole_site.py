import shlex
from datetime import timedelta

import pytest

from spamfilter.app.inbox import lists
from spamfilter.app.learning.stats import account_stats
from spamfilter.app.messages import delete
from spamfilter.app.messages.add import add_message
from spamfilter.errors import SpamFilterError
from spamfilter.terms import now
from tests.support.command_line import run, run_json
from tests.support.fixtures.stores import on_both_databases
from tests.support.made_up import message
from tests.support.recipes import blocks, recipe


def test_the_account_is_named_only_where_there_are_several(store):
    assert run("stats").stderr == ""
    store.add_account("bob")
    assert "'default' alone" in run("settings", "retention_days", "30").stderr
    assert run("--account", "bob", "stats").stderr == ""


def test_all_runs_a_command_for_each_account(store, ann, boss):
    totals = run_json("stats", "--all")
    assert [(each["account"], each["messages"]) for each in totals] == [(ann.name, 24), ("boss", 0)]
    assert [each["rescored"] for each in run_json("reclassify", "--all")] == [24, 0]
    assert run("retrain", "--all").stdout.count("Retrained") == 2
    assert "24 labelled" in run("check", "--all").stdout
    run("settings", "--all", "retention_days", "30")
    assert [each.settings().retention_days for each in store.accounts()] == [30, 30]
    run("--account", "boss", "stats", "--all", status=2)


def test_accounts_inherit_the_sites_defaults_unless_they_set_their_own(store, ann, boss):
    boss.change_settings({"retention_days": 0, "spam_cutoff": 0.6})
    assert "own value: boss" in run("settings", "--site", "retention_days", "30").stderr
    ann.change_settings({"engine": "bernoulli"})  # which must not make the default its own
    run("settings", "--site", "retention_days", "60 days")
    newcomer = store.add_account("new")
    assert [each.settings().retention_days for each in (ann, boss, newcomer)] == [60, 0, 60]

    run("--account", "boss", "settings", "--unset", "retention_days")
    assert boss.settings().retention_days == 60
    assert "boss first" in run("settings", "--site", "ham_cutoff", "0.7", status=1).stderr
    run("settings", "--site", "--unset", "retention_days")
    assert (ann.settings().retention_days, ann.settings().ham_cutoff) == (0, 0.2)


@on_both_databases
def test_delete_by_sender_and_age_with_a_dry_run(ann, boss):
    for sender in ("a@shop.example", "b@News.Shop.example", "c@workshop.example"):
        for account in (ann, boss):
            add_message(account, f"From: {sender}\n\nnew".encode(), "spam", "file")
    as_ann = "--account", ann.name

    def stored():
        return [account_stats(account).messages for account in (ann, boss)]

    planned = run("delete", "--all", "--from", "@shop.example", "--dry-run").stdout
    assert (planned.count("Would delete 2 messages (2 labelled)"), stored()) == (2, [27, 3])
    run("delete", "--all", "--from", "@shop.example", "--older-than", "1")
    assert stored() == [27, 3]
    run("delete", "--all", "--from", "@shop.example")
    assert stored() == [25, 1]
    run(*as_ann, "delete", "--older-than", "2025-04-01")
    assert stored() == [1, 1]
    for wrong in ([], ["-", "--from", "a@b.example"]):
        run("delete", *wrong, status=2)
    for wrong in (["--from", ""], ["--older-than", ""], ["--older-than", "20250401"]):
        run("delete", "--all", *wrong, status=1)
    run("check", "--all")


@pytest.mark.parametrize(("form", "part"), [("mbox", "unlabelled.mbox"), ("corpus", "unlabelled")])
def test_a_hand_over_can_hold_unlabelled_mail_which_stays_unlabelled(
    ann, boss, tmp_path, form, part
):
    add_message(ann, message("spam", 500), None, "file")
    export, folder = ("--account", ann.name, "export", form), tmp_path / "all"
    assert "Left out 1 unlabelled message" in run(*export, tmp_path / "labelled").stderr
    assert "Wrote 25 messages" in run(*export, folder, "--unlabelled").stdout

    run("--account", "boss", "train", folder)
    run("--account", "boss", "import", folder / part)

    totals = account_stats(boss)
    assert (totals.messages, totals.spam, totals.ham) == (25, 12, 12)


def test_retention_covers_labelled_mail_only_on_request(ann, monkeypatch):
    add_message(ann, message("ham", 500), None, "file")
    monkeypatch.setattr(delete, "now", lambda: now() + timedelta(days=31))
    run("settings", "--site", "retention_days", "30")
    run("nightly")
    assert account_stats(ann).messages == 24
    run("settings", "--site", "retention_labelled", "yes")
    run("nightly")
    assert (account_stats(ann).messages, account_stats(ann).tokens) == (0, 0)


@on_both_databases
def test_the_inbox_searches_by_date_recipient_and_message_id(ann, client_for):
    raw = b"From: X@old.example\nTo: a@b.example\nCc: =?utf-8?q?Zo=C3=AB?= <Zoe@firm.example>\n"
    raw += b"Date: 15 Jun 2002 12:00:00 +0000\nMessage-ID: <A_1@old>\nSubject: Re: note:x\n\nhi"
    only = add_message(ann, raw, None, "file").ids

    def found(query):
        return lists.everything_in(ann, "all", query)

    for query in (
        "from:x@old.example after:2002-01-01",
        "before:2003/01/01",
        'On:"15 June 2002"',
        "after:15.06.2002 before:2002-06-16 hi",
        "to:ZOE@firm.example",
        "to:zoë",
        "id:<A_1@old>",
        "Message-ID: a_1@old",
        'Re: "note:x"',
    ):
        assert found(query) == only, query
    for query in ("from:x after:2002-06-16", "before:2002-06-15", "id:A__@old", "?!", "http://x.y"):
        assert found(query) == [], query
    for query, named in (("size:10", "size:"), ("-from:x", "-from:"), ("on:3/4/2002", "3/4/2002")):
        with pytest.raises(SpamFilterError, match=named):
            found(query)
    assert "no search operator “size:”" in client_for(ann).get("/?q=size:10").text


def test_the_manuals_settings_and_commands_work_as_printed(
    store, boss, home, tmp_path, monkeypatch
):
    page, bob = "running-it-for-others.md", store.add_account("bob")
    add_message(bob, b"From: a@example.com\n\nhi", None, "file")
    add_message(bob, b"From: a@example.net\n\nhi", None, "file")
    for settings in blocks(page, "toml"):
        (home / "config.toml").write_text(settings)
        run("stats")
    (home / "config.toml").write_text(recipe("smtp_host", page))
    monkeypatch.chdir(tmp_path)

    for line in "".join(blocks(page, "sh")).splitlines():
        run(*shlex.split(line)[1:])

    assert (tmp_path / "bobs-mail" / "unlabelled.mbox").exists()
    assert (bob.settings().digest, bob.access().is_disabled, lists.size(bob)) == ("daily", True, 1)
