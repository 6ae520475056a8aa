"""The bytes on the wire, through a client of our own."""

import re
import tracemalloc
import zlib

import pytest

from spamfilter.spamd import protocol
from tests.support.made_up import message
from tests.support.spamd_client import ask, connect, exchange, read_all, request

SPAM = message("spam", 100)
VERDICT = r"Spam: True ; \d+\.\d / 5\.0"
UNCHECKED = "Spam: False ; 0.0 / 5.0"
ZLIB = "Compress: zlib"


def test_ping_and_skip(port):
    assert exchange(port, b"PING SPAMC/1.5\r\n\r\n") == b"SPAMD/1.5 0 PONG\r\n"
    assert exchange(port, b"SKIP SPAMC/1.5\r\n\r\n") == b""


def test_check_is_one_header(port):
    reply = exchange(port, request("CHECK", SPAM)).decode()
    assert re.fullmatch(rf"SPAMD/1\.1 0 EX_OK\r\n{VERDICT}\r\n\r\n", reply)


@pytest.mark.parametrize("verb", ["SYMBOLS", "REPORT", "REPORT_IFSPAM", "PROCESS", "HEADERS"])
def test_the_length_comes_before_the_verdict(port, verb):
    status, (length, verdict), body = ask(port, verb, SPAM)
    assert (status, length) == ("SPAMD/1.1 0 EX_OK", f"Content-length: {len(body)}")
    assert re.fullmatch(VERDICT, verdict)
    assert body


def test_headers_is_process_cut_after_the_header(port):
    whole = ask(port, "PROCESS", SPAM).body
    assert ask(port, "HEADERS", SPAM).body == whole[: whole.index(b"\n\n") + 2]


@pytest.mark.parametrize("gap", range(-4, 2))
def test_headers_finds_a_blank_line_between_two_chunks(start, gap):
    header = b"Subject: ".ljust(protocol.CHUNK_BYTES + gap, b"a") + b"\r\n\r\n"
    assert ask(start(account="removed"), "HEADERS", header + b"body\r\n").body == header


def test_old_clients_get_a_single_header(port):
    (verdict,) = ask(port, "REPORT", SPAM, version="1.2").headers
    assert re.fullmatch(VERDICT, verdict)
    _, headers, body = ask(port, "PROCESS", SPAM, version="1.2")
    assert headers == [f"Content-length: {len(body)}"]


def test_other_spellings_of_a_request_get_the_same_answer(port):
    usual = exchange(port, request("PROCESS", SPAM))
    packed = zlib.compress(SPAM)
    for sent in (
        request("PROCESS", SPAM, length=False),
        request("PROCESS", SPAM, "X-Unknown: 1", "User: "),
        request("PROCESS", SPAM) + b"\r\n",
        b"PROCESS SPAMC/1.5\nCONTENT-LENGTH:%d\n\n%b" % (len(SPAM), SPAM),
        request("PROCESS", packed, ZLIB),
        request("PROCESS", packed, ZLIB, length=False),
    ):
        assert exchange(port, sent) == usual
    with connect(port) as connection:  # and without the half-close
        connection.sendall(request("PROCESS", SPAM))
        assert read_all(connection) == usual


@pytest.mark.parametrize(
    "sent",
    [
        b"",
        b"GET / HTTP/1.1\r\n\r\n",
        b"EXPLODE SPAMC/1.5\r\n\r\n",
        b"\xff" * 100_000,
        b"CHECK SPAMC/1.5\r\nUser: a",
        b"CHECK SPAMC/1.5\r\nno colon\r\n\r\n",
        b"CHECK SPAMC/1.5\r\n" + b"A: b\r\n" * 100 + b"\r\n",
        b"CHECK SPAMC/1.5\r\nContent-length: -1\r\n\r\n",
        b"CHECK SPAMC/1.5\r\nContent-length: " + b"9" * 5000 + b"\r\n\r\n",
        request("CHECK", SPAM)[:-1],
        request("CHECK", SPAM, "Compress: brotli"),
        request("CHECK", SPAM, ZLIB),
        request("CHECK", zlib.compress(SPAM)[:-9], ZLIB),
    ],
    ids=lambda sent: ascii(sent[:45]),
)
def test_a_bad_request_gets_one_line(port, sent):
    assert re.fullmatch(rb"SPAMD/1\.0 76 [ -~]+\r\n", exchange(port, sent))


def test_tell_says_what_changed(start, account):
    port, user = start(allow_tell=True), f"User: {account.name}"

    def tell(*headers):
        return exchange(port, request("TELL", SPAM, user, *headers))

    nothing = b"SPAMD/1.1 0 EX_OK\r\n\r\n"
    assert tell("Message-class: spam", "Set: remote") == nothing
    assert tell("Message-class: Spam", "Set: remote, local") == (
        b"SPAMD/1.1 0 EX_OK\r\nDidSet: local\r\n\r\n"
    )
    assert tell("Message-class: spam", "Set: local") == nothing
    assert tell("Remove: local") == b"SPAMD/1.1 0 EX_OK\r\nDidRemove: local\r\n\r\n"
    assert tell("Remove: local") == nothing
    assert tell("Set: local").startswith(b"SPAMD/1.0 76 ")
    assert tell("Message-class: ham", "Set: local", "Remove: local").startswith(b"SPAMD/1.0 76 ")


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ({}, 69),
        ({"allow_tell": True, "max_size": 10}, 75),
        ({"allow_tell": True, "strict_users": True}, 67),
    ],
)
def test_tell_is_refused(start, options, code):
    answer = ask(start(**options), "TELL", SPAM, "User: nobody", "Message-class: ham", "Set: local")
    assert answer.status.startswith(f"SPAMD/1.0 {code} ")


def test_what_follows_the_size_limit_is_not_judged(start):
    port, more = start(max_size=len(SPAM)), message("ham", 100)
    assert ask(port, "REPORT", SPAM + more) == ask(port, "REPORT", SPAM)
    assert ask(start(), "REPORT", SPAM + more) != ask(port, "REPORT", SPAM)


def test_compressed_mail_is_expanded_only_as_far_as_the_limit(start):
    port, packed = start(max_size=100_000), zlib.compress(bytes(30_000_000), 1)
    tracemalloc.start()
    try:
        assert ask(port, "CHECK", packed, ZLIB).status.endswith("EX_OK")
        assert tracemalloc.get_traced_memory()[1] < 10_000_000
    finally:
        tracemalloc.stop()


def test_oversize_mail_is_sent_back_up_to_a_limit(start, monkeypatch):
    monkeypatch.setattr(protocol, "MAX_ECHO_BYTES", 2_000_000)
    port, raw = start(account="removed"), SPAM.ljust(2_000_000)
    assert ask(port, "PROCESS", zlib.compress(raw), ZLIB)[1:] == (
        [f"Content-length: {len(raw)}", UNCHECKED],
        raw,
    )
    assert ask(port, "PROCESS", raw + b" ").status.startswith("SPAMD/1.0 69 ")
