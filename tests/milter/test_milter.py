import asyncio
import sqlite3
from contextlib import closing

import pytest

from spamfilter.app.accounts.addresses import add_address
from spamfilter.app.delivery.pool import Pool
from spamfilter.app.delivery.service import Destination
from spamfilter.app.delivery.verdict import classify_for_delivery
from spamfilter.app.senders.rules import change_rules
from spamfilter.app.senders.sent import record_sent
from spamfilter.importers import Mail
from spamfilter.mail.verdict_headers import stamped
from spamfilter.milter import protocol, session
from tests.support.command_line import run as run_command
from tests.support.made_up import labelled_mail, message
from tests.support.milter_client import MailServer, Outcome
from tests.support.senders import sent
from tests.support.spamd_client import connect, exchange
from tests.support.steps import learn, train_on

SPAM, HAM = message("spam", 100), message("ham", 100)
UNCHANGED = Outcome(b"c")
FORGED, CLEANED = b"X-Spam-Flag: YES\n", Outcome(b"c", b"", (("x-spam-flag", 1),))


def headers_for(account, raw):
    """What `filter` would put on top."""
    return stamped(raw, classify_for_delivery(Destination(account), raw)).removesuffix(raw)


@pytest.mark.parametrize("offer", [{}, {"version": 2, "actions": 0x3F, "steps": 0x7F}])
def test_each_message_of_a_connection_gets_the_headers_that_filter_gives(start, account, offer):
    latin = b"Subject: caf\xe9 cr\xe8me\n\tbr\xfbl\xe9e\nFrom:a@example.org\n\nlunch\n"
    train_on(account, labelled_mail(8))
    learn(account, latin, "spam")
    with MailServer(start(account=account.name), **offer) as server:
        for raw in (SPAM, latin, HAM + b"garden\n" * 20_000):
            assert server.send(raw) == Outcome(b"c", headers_for(account, raw))


def test_forged_headers_are_deleted_from_the_last_to_the_first(server):
    forged = b"X-Spam-Flag: YES\nX-Spam-Status: Yes\nx-spam-FLAG: YES\nX-Spam-Score: 9\n"
    outcome = server.send(forged + HAM)
    assert outcome.deleted == (("x-spam-flag", 2), ("x-spam-flag", 1), ("x-spam-status", 1))
    assert b"Flag" not in outcome.added
    assert len(server.send(b"X-Spam-Level: *\n" * 1500 + HAM).deleted) == 1500
    assert len(server.send(FORGED * 5001 + HAM).deleted) == session.MAX_DELETIONS


def test_several_recipients_get_the_mildest_verdict(server, store, account):
    opposite = {"spam": "ham", "ham": "spam"}
    train_on(account, [Mail(m.source, m.raw, opposite[m.label]) for m in labelled_mail()])
    add_address(account, "fan@example.net")
    assert b"verdict=spam" in server.send(SPAM, "default").added
    for recipients in (["default", "Fan+x@example.net"], ["fan@example.net", "default"]):
        assert server.send(SPAM, *recipients).added.endswith(
            b"X-Spam-Level: \nX-Spam-Status: No, score=0.0 required=5.0 verdict=ham\n"
        )


def test_a_recipient_without_an_opinion_has_no_vote(server, store, account):
    blocker = store.add_account(f"blocker-{account.name}")
    change_rules(blocker, {"pest@pest.example": "block"})
    pest = b"From: pest@pest.example\n\nzzz\n"
    flagged = b"X-Spam-Status: Yes, score=5.0 required=5.0 verdict=spam\n"
    for raw, judge in ((SPAM, "default"), (pest, blocker.name)):
        assert server.send(raw, judge, account.name).added.endswith(flagged)
    assert server.send(SPAM, "default", "postmaster@example.net").added.endswith(flagged)
    record_sent(account, [sent("pest@pest.example")])
    assert b"verdict=unsure" in server.send(pest, blocker.name, account.name).added


def test_a_stranger_reads_no_figure_of_an_unchosen_fallback(server, account):
    added = server.send(SPAM, "stranger@example.net").added
    assert added.endswith(b"X-Spam-Status: Yes, score=5.0 required=5.0 verdict=spam\n")


def test_each_account_that_has_an_address_has_a_vote(server, store, account):
    for holder in (store.account(), account):
        shared = add_address(holder, f"info@{account.name}.example")
    assert b"verdict=spam" in server.send(SPAM, shared).added
    change_rules(account, {"@example.org": "allow"})
    assert server.send(SPAM, shared).added.endswith(b"score=0.0 required=5.0 verdict=ham\n")


def test_an_account_is_scored_once_however_often_it_is_named(server, store, monkeypatch):
    calls, run = [], Pool.run
    monkeypatch.setattr(Pool, "run", lambda *given: calls.append(given) or run(*given))
    tags = [f"default+{number}" for number in range(1000)]
    assert server.send(SPAM, *tags).added == headers_for(store.account(), SPAM)
    assert len(calls) == 2  # one finds the accounts


def test_oversize_mail_is_judged_by_its_beginning(start):
    with MailServer(start(max_size=len(SPAM) + 50)) as server:
        outcome = server.send(b"X-Spam-Status: No\n" + SPAM + HAM * 100, "default")
        assert (b"verdict=spam" in outcome.added, len(outcome.deleted)) == (True, 1)
        assert (
            server.send(b"X-Long: %b\n" % (b"x" * 3000) + FORGED + HAM).deleted == CLEANED.deleted
        )


def test_another_unix_user_gets_no_verdict(start, account, caplog, another_unix_user):
    with MailServer(start()) as server:
        assert server.send(FORGED + SPAM, "default") == CLEANED
    assert "trusted_clients" in caplog.text


def test_an_aborted_message_leaves_nothing_behind(server, store, account):
    for packet in server.packets(b"X-Spam-Flag: YES\n" + HAM, [account.name]):
        server.ask(*packet)
    server.tell(b"A")
    server.tell(b"D", b"Mi\0ABC123\0")
    assert server.send(SPAM, "default") == Outcome(b"c", headers_for(store.account(), SPAM))


def test_mail_past_a_limit_is_accepted_and_the_next_is_checked(start, monkeypatch, caplog):
    monkeypatch.setattr(session, "MAX_RECIPIENTS", 2)
    with MailServer(start(strict_users=True)) as server:
        assert server.send(FORGED + SPAM, "default+1", "default+2", "default+3") == CLEANED
        assert server.send(FORGED + SPAM, "default", "stranger@example.net") == CLEANED
        assert b"X-Spam-Flag: YES" in server.send(SPAM, "default").added
    for reason in ("over 2 recipients", "has no account"):
        assert reason in caplog.text


def test_a_damaged_store_lets_mail_through_until_it_is_mended(server, store):
    with closing(sqlite3.connect(store.database.file, isolation_level=None)) as connection:
        connection.execute("ALTER TABLE accounts RENAME TO lost")
        try:
            assert server.send(FORGED + SPAM) == CLEANED
        finally:
            connection.execute("ALTER TABLE lost RENAME TO accounts")
    assert server.send(SPAM).added


def test_scoring_that_takes_too_long_lets_mail_through(start, monkeypatch, caplog):
    monkeypatch.setattr(Pool, "run", lambda *_: asyncio.Event().wait())
    with MailServer(start(timeout=0.01)) as server:
        assert server.send(FORGED + SPAM) == CLEANED
    assert "--timeout" in caplog.text


def test_a_mail_server_that_allows_no_changes_is_asked_for_none(start):
    with MailServer(start(), actions=0) as server:
        assert server.send(SPAM) == UNCHANGED


@pytest.mark.parametrize("sent", [b"GET ", b"\0\0\0\0", b"\0\0\0\2O\6"])
def test_a_client_that_is_no_mail_server_is_hung_up_on(start, sent):
    assert exchange(start(), sent) == protocol.ACCEPT


def test_at_the_limit_the_longest_idle_connection_makes_room(start):
    port = start(max_connections=1)
    with MailServer(port) as idle, MailServer(port) as newer, connect(port):
        assert idle.read() == newer.read() == (b"", b"")


def test_a_wrong_prefix_is_wrong_usage():
    assert "X-Spamfilter" in run_command("milter", "--header-prefix", "A: b", status=2).stderr
