import shlex
from pathlib import Path

import pytest

from spamfilter import SpamFilter
from spamfilter.app.accounts.accounts import Store
from spamfilter.app.inbox import lists
from tests.support.command_line import run, run_apart, run_json
from tests.support.senders import SERVER, received, sent

CLIENT = "ann@client.example"


pytestmark = pytest.mark.usefixtures("trusted_server")


def verdict(raw):
    return run_json("classify", "-", given=raw)[0]["verdict"]


def stored_verdicts():
    with Store.open() as store:
        account = store.account()
        return [row.verdict for row in lists.rows(account, lists.everything_in(account, "all"))]


def test_a_rule_holds_through_doors_nights_and_backups(database_url, monkeypatch, tmp_path):
    raw, reply = received("a@mail.evil.example"), received(CLIENT, "pass")
    run("import", "-", given=raw)
    run("train", "--sent", "-", given=sent(CLIENT))

    assert "1 verdict changed" in run("senders", "block", "@Evil.example").stdout
    run("backup", tmp_path / "backup")
    monkeypatch.setenv("SPAMFILTER_DATABASE", database_url)
    run("restore", tmp_path / "backup")
    run("nightly")

    assert run_json("senders", "list") == [{"pattern": "@evil.example", "kind": "block"}]
    assert (stored_verdicts(), verdict(raw), verdict(reply)) == (["spam"], "spam", "ham")
    assert b"X-Spam-Flag: YES" in run_apart("filter", given=raw).stdout
    assert "rule:block @evil.example" in run("explain", "-", given=raw).stdout
    with SpamFilter.open() as spam_filter:
        assert spam_filter.classify(raw).verdict == "spam"
    run("senders", "remove", "@evil.example")
    assert stored_verdicts() == ["unsure"]
    assert "no rule" in run("senders", "remove", "@evil.example", status=1).stderr
    run("train", "--sent", "-", given=sent(f"{CLIENT}, b@client.example"))
    run("train", "--spam", "-", given=received(CLIENT, "pass"))
    assert verdict(reply) == "unsure"


def test_sent_mail_leaves_no_text_and_goes_with_its_account(home):
    run("account", "add", "jo")
    done = run("--account", "jo", "train", "--sent", "-", given=sent(CLIENT))
    run("--account", "jo", "senders", "block", "@evil.example")

    def files():
        return b"".join(file.read_bytes() for file in home.glob("spamfilter.db*"))

    assert "1 sent message, with 1 new correspondent" in done.stdout
    assert run_json("--account", "jo", "stats")[0]["messages"] == 0
    assert verdict(received(CLIENT, "pass")) == "unsure"  # for another account
    assert CLIENT.encode() in files() and b"aardvark" not in files()
    run("account", "remove", "jo", "--yes")
    assert CLIENT.encode() not in files() and b"evil.example" not in files()


def test_a_whole_account_gives_its_correspondents(tmp_path):
    for folder, raw in (("Inbox", received("a@b.example")), ("Sent Items", sent(CLIENT))):
        (tmp_path / "mail" / folder).mkdir(parents=True)
        (tmp_path / "mail" / folder / "1.eml").write_bytes(raw)

    run("train", "--dry-run", tmp_path / "mail")
    assert "Correspondents: 0" in run("senders", "status").stdout
    run("train", tmp_path / "mail")

    assert verdict(received(CLIENT, "pass")) == "ham"
    assert run_json("stats")[0]["messages"] == 1
    assert f"{SERVER} (from trusted_authserv)" in run("senders", "status").stdout


def test_bad_input_is_named():
    done = run("senders", "block", "-", given="a@b.example\nnonsense\n")
    assert "line 2: 'nonsense'" in done.stderr

    assert "is no sender" in run("senders", "allow", "c@d.example", "nobody", status=1).stderr
    assert "Check the path" in run("senders", "import", "missing.txt", status=1).stderr
    assert (
        "senders allow FILE" in run("senders", "import", "-", given="c@d.example", status=1).stderr
    )
    assert run("senders", "list").stdout == "block  a@b.example\n"


def test_the_manuals_commands_run_as_printed(tmp_path, monkeypatch):
    manual = (Path(__file__).parents[2] / "docs" / "sorting-mail.md").read_text()
    monkeypatch.chdir(tmp_path)
    Path("Sent.mbox").write_bytes(b"From - Sat May  3 10:00:00 2025\n" + sent(CLIENT))
    Path("contacts.vcf").write_text("BEGIN:VCARD\nEMAIL:jo@a.example\nEND:VCARD\n")
    Path("user_prefs").write_text("blacklist_from *@evil.example\n")

    for line in manual.splitlines():
        if line.startswith("spamfilter "):
            run(*shlex.split(line, comments=True)[1:])

    assert run("senders", "status").stdout.startswith("Rules: 3\nCorrespondents: 1\n")


@pytest.mark.parametrize("site", [[], ["--site"]])
def test_rules_that_were_there_already_are_counted_apart(site):
    run("senders", "block", *site, "a@b.example")

    assert run("senders", "block", *site, "a@b.example").stdout == "Senders: 1 unchanged.\n"
    both = run("senders", "block", *site, "a@b.example", "c@b.example")
    assert both.stdout == "Senders: 1 blocked, 1 unchanged.\n"
