"""The other recipes for Postfix and Dovecot, and the milter behind the real Postfix."""

import re
import smtplib
import socket
import sqlite3
import subprocess
from contextlib import closing

import pytest

from spamfilter.mail.verdict_headers import verdict_header_names
from tests.support.command_line import run_json
from tests.support.imap.dovecot import wait_until
from tests.support.made_up import message
from tests.support.recipes import deployed
from tests.support.servers import free_port

ALICE, NAMESAKE = "alice@example.org", "alice@example.net"
FORGED = b"X-Spam-Flag: YES\nx-spam-status: Yes,\n\tscore=9\nX-SPAM-FLAG : YES\n"


def verdict_names(copy):
    return re.findall(rb"(?im)^x-spam-([\w-]+)", copy)


@pytest.fixture(autouse=True)
def only_filing(site):
    site.dovecot.install_scripts(stamping=False)


def test_the_milter_replaces_forged_headers_and_scores_the_bytes_that_were_sent(site, sign_in):
    raw = b"Organization:caf\xe9\n\tmeeting\n" + message("ham", 110) + b".\n" + b"lunch\n" * 20_000
    site.postfix.send("milter alone", FORGED * 150 + raw, ALICE)

    folder, copy = sign_in(ALICE).received(raw)

    assert (folder, verdict_names(copy)) == ("INBOX", [b"Checker-Version", b"Level", b"Status"])
    assert copy.endswith(raw.replace(b"\n", b"\r\n"))
    (expected,) = run_json("--account", ALICE, "classify", "-", given=FORGED * 150 + raw)
    score = float(re.search(rb"log-odds=(\S+)", copy)[1])
    assert score == pytest.approx(expected["score"], abs=1e-6)


@pytest.mark.parametrize(
    ("service", "number", "stamping", "folders"),
    [
        ("milter", 120, False, ["INBOX", "INBOX"]),
        ("content filter", 121, False, ["Junk", "INBOX"]),
        ("plain", 122, True, ["Junk", "INBOX"]),
    ],
    ids=["the milter's mildest", "the content filter's own", "Dovecot's own"],
)
def test_verdicts_for_two_who_disagree(site, sign_in, service, number, stamping, folders):
    site.dovecot.install_scripts(stamping=stamping)
    raw = message("spam", number)
    site.postfix.send(service, FORGED + raw, ALICE, NAMESAKE, sender="")
    assert [sign_in(login).received(raw)[0] for login in (ALICE, NAMESAKE)] == folders


def test_the_milter_lets_mail_through_a_damaged_store(site, sign_in):
    raw, file = message("spam", 125), site.base / "home/spamfilter.db"
    with closing(sqlite3.connect(file, timeout=60, isolation_level=None)) as store:
        store.execute("ALTER TABLE accounts RENAME TO lost")
        try:
            site.postfix.send("milter alone", FORGED + raw, ALICE)
        finally:
            store.execute("ALTER TABLE lost RENAME TO accounts")
    folder, copy = sign_in(ALICE).received(raw)
    assert (folder, verdict_names(copy)) == ("INBOX", [])


def test_postfix_removes_a_forged_verdict_while_the_milter_is_down(site, sign_in):
    attached = FORGED + message("spam", 126)
    raw = b"Message-ID: <126@example.com>\nContent-Type: message/rfc822\n\n" + attached
    site.postfix.send("milter down", FORGED + raw, ALICE)
    folder, copy = sign_in(ALICE).received(raw)
    header, _, body = copy.partition(b"\r\n\r\n")
    assert (folder, verdict_names(header)) == ("INBOX", [])
    assert verdict_names(body) == verdict_names(attached)


@pytest.mark.parametrize("is_stuck", [False, True], ids=["down", "stuck"])
def test_dovecot_delivers_without_a_forged_verdict_while_spamd_is(site, sign_in, is_stuck):
    site.dovecot.install_scripts(stamping=True)
    raw, script = message("ham", 127 + is_stuck), site.dovecot.sieve / "ask-spamd"
    working = script.read_text()
    with socket.create_server(("127.0.0.1", 0)) as silent:
        port = silent.getsockname()[1] if is_stuck else free_port()
        script.write_text(working.replace(site.spamd_port, f"{port} --connect-retries 1"))
        try:
            site.postfix.send("plain", FORGED + raw, ALICE)
            folder, copy = sign_in(ALICE).received(raw)
        finally:
            script.write_text(working)
    assert (folder, verdict_names(copy)) == ("INBOX", [])


def test_dovecot_delivers_mail_with_a_damaged_header(site, sign_in):
    site.dovecot.install_scripts(stamping=True)
    raw = b"Message-ID: <129@example.com>\nno colon\nSubject: lunch\n\nlunch\n"
    # Postfix would mend the header, but fetchmail and getmail pass it on.
    with smtplib.LMTP("127.0.0.1", site.dovecot.lmtp_port, "client.example.com") as lmtp:
        lmtp.sendmail("sender@example.com", ALICE, (FORGED + raw).replace(b"\n", b"\r\n"))
    folder, copy = sign_in(ALICE).received(raw)
    assert (folder, b"verdict=" in copy) == ("INBOX", True)


@pytest.mark.parametrize(
    "file", ["dovecot/sieve/deliver.sieve", "postfix/unstamp", "exim/acl.conf"]
)
def test_a_recipe_that_removes_verdict_headers_names_them_all(file):
    for name in verdict_header_names("X-Spam"):
        assert name.removeprefix("x-spam-") in re.sub(r"(?m)^#.*", "", deployed(file)).lower()


def test_the_content_filter_expands_an_alias_once(site, sign_in):
    raw = message("ham", 130)
    site.postfix.send("content filter", raw, "boss@example.org")
    sign_in("boss@example.org").received(raw)
    queue = site.postfix.base / "queue"
    waiting = ("maildrop", "incoming", "active")
    wait_until(lambda: not any(any((queue / name).iterdir()) for name in waiting))
    assert len(sign_in("deputy@example.org").copies(raw)) == 1


def test_side_by_side_both_verdicts_stay_and_disagreements_are_listed(site, sign_in):
    alice, agreed = sign_in(ALICE), message("spam", 140)
    site.postfix.send("side by side", b"X-Spamfilter-Flag: NO\n" + agreed, ALICE)
    folder, copy = alice.received(agreed)
    flags = re.findall(rb"(?m)^(\S+)-Flag: (\w+)", copy)
    assert (folder, flags) == ("Junk", [(b"X-Spamfilter", b"YES"), (b"X-Spam", b"YES")])

    alice.client.append("INBOX", b"X-Spamfilter-Flag: YES\nSubject: ours\n\n")
    alice.client.append(
        "Junk", b"X-Spam-Flag: YES\nX-Spamfilter-Status: No, x\nSubject: theirs\n\n"
    )
    script = deployed("dovecot/disagreements").replace("doveadm", f"doveadm -c {site.dovecot.conf}")
    listed = subprocess.check_output(["sh", "-c", script, "disagreements", ALICE], text=True)
    assert re.findall(r"(?:mailbox|subject): (.*)", listed) == ["INBOX", "ours", "Junk", "theirs"]


def test_clients_are_shown_the_junk_folder(sign_in):
    client = sign_in("new@example.net").client
    assert client.find_special_folder(rb"\Junk") == "Junk"
    assert "Junk" in [name for _, _, name in client.list_sub_folders()]
