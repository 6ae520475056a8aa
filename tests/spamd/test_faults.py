"""Slow clients, crowds, and a store or worker that fails."""

import asyncio
import socket
import sqlite3
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, closing
from threading import Event
from types import SimpleNamespace

import pytest

from spamfilter.app.delivery import pool
from spamfilter.app.delivery.connections import Connections
from spamfilter.app.delivery.pool import Pool
from spamfilter.app.delivery.service import FilterService
from spamfilter.app.learning.stats import account_stats
from spamfilter.errors import SpamFilterError
from spamfilter.spamd import verbs
from tests.support.made_up import message
from tests.support.spamd_client import PATIENCE, ask, connect, exchange, read_all, request

SPAM = message("spam", 100)
TEACH = ("Message-class: spam", "Set: local")
OWNER = "User: default"


def is_checked(port):
    return ask(port, "CHECK", SPAM).headers[0].startswith("Spam: True")


@pytest.fixture
def sql(store):
    with closing(sqlite3.connect(store.database.file, isolation_level=None)) as connection:
        yield connection.execute


def test_slow_clients_block_no_other(start):
    port, sent = start(timeout=600), request("CHECK", SPAM)
    with ExitStack() as stack:
        slow = {cut: stack.enter_context(connect(port)) for cut in range(0, 200, 10)}
        for cut, connection in slow.items():
            connection.sendall(sent[:cut])
        answer = exchange(port, sent)
        for cut, connection in slow.items():
            connection.sendall(sent[cut:])
            assert read_all(connection) == answer


def test_a_client_that_does_not_read_blocks_no_other(start):
    port = start(max_size=1000, timeout=600)
    with connect(port) as deaf:
        deaf.sendall(request("PROCESS", SPAM.ljust(20_000_000)))
        assert deaf.recv(5) == b"SPAMD"
        assert is_checked(port)


def test_a_request_that_never_ends_times_out(start):
    with connect(start(timeout=0.05)) as connection:
        connection.sendall(request("CHECK", SPAM)[:-1])
        assert read_all(connection).startswith(b"SPAMD/1.0 79 ")


def test_at_the_limit_the_slowest_client_makes_room(start):
    port = start(max_connections=2, timeout=600)
    with connect(port) as oldest, connect(port) as newer:
        assert is_checked(port)
        assert read_all(oldest).startswith(b"SPAMD/1.0 79 ")
        newer.sendall(b"PING SPAMC/1.5\r\n\r\n")
        assert read_all(newer) == b"SPAMD/1.5 0 PONG\r\n"


@pytest.fixture
def held(monkeypatch):
    """Scoring waits, as `held.reached` shows, until `held.released` is set."""
    held, check = SimpleNamespace(reached=Event(), released=Event()), Pool.run

    async def wait_and_check(*arguments):
        held.reached.set()
        while not held.released.is_set():
            await asyncio.sleep(0.01)
        return await check(*arguments)

    monkeypatch.setattr(Pool, "run", wait_and_check)
    return held


def test_when_no_client_is_slow_the_next_is_told_to_try_later(start, held):
    port = start(max_connections=1)
    with connect(port) as served:
        served.sendall(request("CHECK", SPAM))
        assert held.reached.wait(PATIENCE)
        with connect(port) as extra:
            assert read_all(extra).startswith(b"SPAMD/1.0 75 ")
        held.released.set()
        assert b"Spam: True" in read_all(served)


def test_scoring_that_takes_too_long_lets_mail_through(start, held, monkeypatch):
    wait = Connections._waiting_for_client  # the short limit is for scoring alone
    monkeypatch.setattr(Connections, "_waiting_for_client", lambda self, _: wait(self, PATIENCE))
    assert ask(start(timeout=0.01), "PROCESS", b"X-Spam-Flag: YES\n" + SPAM).body == SPAM


def test_each_of_a_crowd_gets_its_own_message_back(port):
    mail = [message("ham", number) for number in range(40)]
    with ThreadPoolExecutor(20) as threads:
        copies = threads.map(lambda raw: ask(port, "PROCESS", raw).body, mail)
        for raw, copy in zip(mail, copies, strict=True):
            assert copy.startswith(b"X-Spam-") and copy.endswith(raw)


def test_a_damaged_store_lets_mail_through_until_it_is_mended(start, sql, caplog):
    port = start(allow_tell=True, keep=True, strict_users=True)
    sql("ALTER TABLE accounts RENAME TO lost")
    try:
        assert ask(port, "PROCESS", SPAM) == (
            "SPAMD/1.1 0 EX_OK",
            [f"Content-length: {len(SPAM)}", "Spam: False ; 0.0 / 5.0"],
            SPAM,
        )
        assert ask(port, "TELL", SPAM, OWNER, *TEACH).status.startswith("SPAMD/1.0 75 ")
    finally:
        sql("ALTER TABLE lost RENAME TO accounts")
    assert "passed through unchecked" in caplog.text
    assert is_checked(start())


def test_a_locked_store_refuses_teaching_but_still_checks(start, sql, monkeypatch):
    monkeypatch.setenv("SPAMFILTER_LOCK_TIMEOUT", "0.05")
    port = start(allow_tell=True)
    sql("BEGIN IMMEDIATE")
    assert ask(port, "TELL", SPAM, OWNER, *TEACH).status.startswith("SPAMD/1.0 75 ")
    assert is_checked(port)


def test_mail_is_kept_when_the_store_is_free_again(start, sql, account, eventually, monkeypatch):
    monkeypatch.setattr(verbs, "KEEP_WAIT_SECONDS", 0.01)
    monkeypatch.setattr(verbs, "MAX_BYTES_TO_KEEP", 1)
    port, user = start(keep=True), f"User: {account.name}"
    sql("BEGIN IMMEDIATE")
    for raw in (SPAM, message("ham", 100)):  # the second finds the queue full
        assert ask(port, "SYMBOLS", raw, user).body == b"SPAMFILTER_UNSURE"
    sql("ROLLBACK")
    eventually(lambda: account_stats(account).messages == 1)


@pytest.mark.parametrize("is_freed", [True, False])
def test_a_stop_waits_for_the_mail_to_keep_within_a_bound(
    serve, run, workers, sql, account, monkeypatch, caplog, is_freed
):
    monkeypatch.setenv("SPAMFILTER_LOCK_TIMEOUT", "0.02")
    monkeypatch.setattr(verbs, "KEEP_WAIT_SECONDS", 0.01)
    monkeypatch.setattr(verbs, "STOP_SECONDS", PATIENCE if is_freed else 0.05)
    server = serve(listener := socket.create_server(("127.0.0.1", 0)), workers, keep=True)
    run(server.__aenter__())
    sql("BEGIN IMMEDIATE")
    for number in range(3):
        ask(listener.getsockname()[1], "CHECK", message("ham", number), f"User: {account.name}")

    with ThreadPoolExecutor(1) as thread:
        stopping = thread.submit(run, server.__aexit__(None, None, None))
        assert not wait([stopping], timeout=0.3).done
        while not is_freed and caplog.text.count("was not kept") < 3:
            assert not wait([stopping], timeout=0.02).done
        sql("ROLLBACK")
        stopping.result()

    assert account_stats(account).messages == 3 * is_freed


def test_a_killed_worker_is_replaced(port, workers):
    assert is_checked(port)
    for process in workers._processes:
        process._process.kill()
    assert is_checked(port)


def test_a_bug_is_logged_without_the_mail_that_it_quotes(start, caplog, monkeypatch):
    monkeypatch.setattr(verbs, "add_message", lambda _, raw, *label, **options: {}[raw])
    assert ask(start(allow_tell=True), "TELL", SPAM, OWNER, *TEACH).status.startswith(
        "SPAMD/1.0 75 "
    )
    with closing(FilterService()) as service:
        from_worker = pool._run(service, lambda _, raw: {}[raw], SPAM)
    assert isinstance(from_worker, SpamFilterError)
    for text in (caplog.text, str(from_worker)):
        assert "KeyError" in text
        assert "Subject" not in text


def test_an_empty_message_is_neither_kept_nor_learned(start, account):
    port, user = start(allow_tell=True, keep=True), f"User: {account.name}"
    assert ask(port, "CHECK", b"\n", user).status.endswith("EX_OK")
    assert ask(port, "TELL", b"\n", user, *TEACH).headers == []
    assert account_stats(account).messages == 0


def test_a_strangers_mail_is_scored_but_never_stored_in_a_shared_store(
    start, store, account, caplog, eventually
):
    port, before = start(allow_tell=True, keep=True), account_stats(store.account())
    assert ask(port, "CHECK", SPAM, "User: stranger").headers[0].startswith("Spam: True")
    for headers in (TEACH, ["Remove: local"]):
        answer = ask(port, "TELL", message("spam", 1), "User: stranger", *headers)
        assert answer.status.startswith("SPAMD/1.0 67 ")
    eventually(lambda: "not kept. The user 'stranger' has no account" in caplog.text)
    assert "not learned. The user 'stranger' has no account" in caplog.text
    assert account_stats(store.account()) == before
