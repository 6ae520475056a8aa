import re
import signal
import subprocess
import sys

import pytest

from tests.support.imap.commands import add, run
from tests.support.imap.dovecot import PASSWORD, TOKEN, wait_until
from tests.support.imap.steps import raw


def test_add_sync_move_list_and_remove(person):
    assert "imap add" in run("imap", "sync", status=1)
    shown = add(person, input=f"{PASSWORD}\n")
    assert re.search(r"Junk +6 +6 +0\.1 MB +spam", shown)
    assert "hunter" not in shown
    assert "already added" in add(person, input=f"{PASSWORD}\n", status=1)
    assert re.search(r"home .* read-only +never", run("imap", "list"))
    assert re.search(r"(?s)Junk +6.*home: stored 12 messages, learned 6 spam", run("imap", "sync"))
    run("imap", "moving", "on")
    person.receive("INBOX", raw("spam7"))
    assert run("imap", "sync", "Home") == "home: stored 1 message, moved 1 to Junk.\n"
    assert "Name one of: home" in run("imap", "remove", "work", status=1)
    run("imap", "remove", "home")
    assert "no mailbox yet" in run("imap", "list")


def test_the_password_may_come_from_a_file_or_the_environment(person, tmp_path):
    (tmp_path / "secret").write_bytes(f"{PASSWORD}\r\n".encode("utf-8-sig"))
    add(person, "--password-file", tmp_path / "secret")
    run("imap", "password", env={"SPAMFILTER_IMAP_PASSWORD": PASSWORD})
    run("imap", "password", "--password-file", "-", input=PASSWORD)
    run("imap", "password", "--password", PASSWORD, status=2)


@pytest.mark.parametrize("kind", ["oauth"])
def test_xoauth2_asks_the_command_for_a_token_each_time(person, tmp_path):
    (tmp_path / "the token").write_text(f"{TOKEN}\n")
    add(person, "--token-command", f"cat '{tmp_path}/the token'")
    assert "stored 12" in run("imap", "sync")
    assert re.search(
        rf"{person.username}>, method=XOAUTH2", (person.server.base / "log").read_text()
    )
    (tmp_path / "the token").write_text("expired\n")
    assert "has not expired" in run("imap", "sync", status=1)
    assert "has not expired" in run("imap", "list")


def test_after_a_restore_it_asks_for_the_password_and_carries_on(
    person, moving, tmp_path, monkeypatch
):
    person.receive("INBOX", raw("spam7"))
    run("imap", "sync")
    run("backup", tmp_path / "backup")
    monkeypatch.setenv("SPAMFILTER_HOME", str(tmp_path / "new home"))
    run("restore", tmp_path / "backup")
    remedy = f"spamfilter imap password {person.username}"
    assert remedy in run("imap", "list")
    assert remedy in run("imap", "sync", status=1)
    run("imap", "password", input=f"{PASSWORD}\n")
    person.move("spam7", "Junk", "INBOX")
    assert run("imap", "sync").endswith(": learned 0 spam and 1 ham.\n")


@pytest.mark.parametrize("command", [["imap", "watch"], ["serve", "--port", "0"]])
def test_watch_and_serve_filter_until_they_are_stopped(person, moving, command):
    person.receive("INBOX", raw("spam7"))
    with subprocess.Popen([sys.executable, "-m", "spamfilter", *command]) as process:
        try:
            wait_until(lambda: person.contents().get("spam7") == ["Junk"])
        finally:
            process.send_signal(signal.SIGTERM)
    assert process.returncode == 0
