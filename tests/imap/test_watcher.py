import os
import resource
import socket
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace

import pytest
from imapclient import IMAPClient

from spamfilter.app.accounts.accounts import Store
from spamfilter.imap import watcher
from spamfilter.imap.connection import secrets, session
from spamfilter.imap.watcher import Watcher
from tests.support.imap.dovecot import PASSWORD, wait_until
from tests.support.imap.steps import add, give_label, label_of, message_id, raw


@pytest.fixture(autouse=True)
def brisk(monkeypatch):
    monkeypatch.setenv("SPAMFILTER_IMAP_POLL_SECONDS", "1500")  # no test passes by a poll unawares
    for name in ("TICK_SECONDS", "SCAN_SECONDS", "FIRST_DELAY"):
        monkeypatch.setattr(watcher, name, 0.02)
    monkeypatch.setattr(session, "TICK_SECONDS", 0.02)
    monkeypatch.setattr(watcher, "STOP_SECONDS", 60)


@pytest.fixture
def idling(monkeypatch):
    """The clients that are waiting in IDLE."""
    clients, idle, done = [], IMAPClient.idle, IMAPClient.idle_done
    monkeypatch.setattr(IMAPClient, "idle", lambda c: (idle(c), clients.append(c)))
    monkeypatch.setattr(IMAPClient, "idle_done", lambda c: (clients.remove(c), done(c)))
    return clients


def test_it_finds_a_new_mailbox_idles_reconnects_and_follows_labels(store, account, person, idling):
    before = person.contents()
    with Watcher(store):
        mailbox = add(store, person)
        wait_until(lambda: idling)
        mailbox.set_moving(True)
        person.receive("INBOX", raw("spam7"))
        wait_until(lambda: person.contents().get("spam7") == ["Junk"] and idling)

        socket.socket.shutdown(idling[0].socket(), socket.SHUT_RDWR)
        person.receive("INBOX", raw("spam8"))
        wait_until(lambda: person.contents().get("spam8") == ["Junk"] and idling)

        give_label(account, "spam7", "ham")
        wait_until(lambda: person.contents().get("spam7") == ["INBOX"] and idling)
        mailbox.remove()
        wait_until(lambda: all(client.socket().fileno() < 0 for client in idling))
    assert person.contents() == before | {"spam7": ["INBOX"], "spam8": ["Junk"]}


def test_it_idles_with_over_a_thousand_files_open(store, account, person, mailbox, idling, caplog):
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    with ExitStack() as stack:
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(limits[0], 2048), limits[1]))
        stack.callback(resource.setrlimit, resource.RLIMIT_NOFILE, limits)
        for _ in range(1024):
            stack.callback(os.close, os.open(os.devnull, os.O_RDONLY))
        stack.enter_context(Watcher(store))
        wait_until(lambda: idling)
        assert idling[0].socket().fileno() > 1023
        person.receive("INBOX", raw("spam7"))
        wait_until(lambda: message_id(account, "spam7"))
    assert "failed" not in caplog.text


@pytest.mark.parametrize("kind", ["bare"])
def test_without_idle_it_polls(account, person, mailbox, monkeypatch):
    monkeypatch.setenv("SPAMFILTER_IMAP_POLL_SECONDS", "0.05")
    reports = []
    with Store.open() as store, Watcher(store, report=lambda _, done: reports.append(done)):
        wait_until(lambda: reports)
        person.move("spam0", "Junk", "Archive")
        wait_until(lambda: label_of(account, "spam0") == "ham")


def test_a_refused_password_is_shown_and_a_new_one_ends_the_wait(store, mailbox, caplog):
    mailbox.change(secret=secrets.seal(store.config, "outdated"))
    synced_at = mailbox.record().synced_at
    with Watcher(store):
        wait_until(lambda: mailbox.status().error)
        assert "refused to sign" in mailbox.status().error
        mailbox.change_secret(PASSWORD)
        wait_until(lambda: mailbox.record().synced_at > synced_at)
    assert mailbox.status().error is None
    assert caplog.text.count("refused to sign") == 1


def test_the_wait_after_a_fault_doubles_up_to_a_limit(store, person, monkeypatch):
    mailbox, clock, attempts = add(store, person), SimpleNamespace(now=0), []

    @contextmanager
    def unreachable(*_):
        attempts.append(clock.now)
        raise watcher.SpamFilterError("Nothing answers.")
        yield

    monkeypatch.setattr(watcher.Mailbox, "connect", unreachable)
    monkeypatch.setattr(watcher, "time", SimpleNamespace(monotonic=lambda: clock.now))
    monkeypatch.setattr(watcher, "FIRST_DELAY", 1)
    monkeypatch.setattr(watcher, "MAX_DELAY", 8)
    watch = watcher._Watch(mailbox, None, None)
    while clock.now < 30:
        watch.step(None)
        clock.now += 1
    assert attempts == [0, 1, 3, 7, 15, 23]
    assert mailbox.status().error == "Nothing answers."
