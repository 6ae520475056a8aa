"""One real `spamfilter serve` on loopback, under the load that used to silence it."""

import os
import re
import resource
import socket
import subprocess
import sys
from contextlib import ExitStack, closing
from http.client import HTTPConnection

import pytest

from spamfilter.app.accounts import credentials
from spamfilter.app.accounts.accounts import Store
from spamfilter.web.server import MAX_CONNECTIONS, WRITE_THREADS

PATIENCE = 60  # seconds; a failure is a wait that never ends


class Served:
    def __init__(self, port, account):
        self.port, self.account = port, account
        self.bearer = {"Authorization": f"Bearer {credentials.new_token(account)}"}

    def connect(self):
        return closing(HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE))

    def ask(self, method, path, body=None, headers=()):
        with self.connect() as connection:
            connection.request(method, path, body, dict(headers))
            answer = connection.getresponse()
            return answer.status, answer.read().decode()

    def begin(self, start):
        """A connection that has sent only this."""
        connection = socket.create_connection(("127.0.0.1", self.port), PATIENCE)
        connection.sendall(start.encode())
        return connection


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    home = tmp_path_factory.mktemp("served")
    url = f"sqlite:///{home}/mail.db"
    settings = {"HOME": str(home), "DATABASE": url, "LOCK_TIMEOUT": "600", "NIGHTLY_AT": "off"}
    environment = os.environ | {f"SPAMFILTER_{name}": value for name, value in settings.items()}
    usual_limit = ["sh", "-c", 'ulimit -Sn 1024; exec "$@"', "sh"]
    command = [*usual_limit, sys.executable, "-m", "spamfilter", "serve", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as server:
        try:
            port = int(re.search(r":(\d+)/", server.stdout.readline())[1])
            with pytest.MonkeyPatch.context() as patch:
                patch.setenv("SPAMFILTER_HOME", str(home))
                store = Store.open(url)
            with store:
                yield Served(port, store.account())
        finally:
            server.terminate()


def head(path, *lines):
    return "\r\n".join([f"POST {path} HTTP/1.1", "Host: localhost", *lines, "", ""])


def test_it_answers_among_more_idle_and_slow_connections_than_it_keeps(served):
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, MAX_CONNECTIONS + 500), hard))
    starts = ["", "GET / HTTP/1.1\r\nHo", head("/sign-in", "Content-Length: 500") + "name="]
    with ExitStack() as stack:
        first, *_ = [
            stack.enter_context(served.begin(starts[number % 3]))
            for number in range(MAX_CONNECTIONS + 100)
        ]
        assert served.ask("GET", "/healthz")[0] == 200
        assert served.ask("POST", "/api/v1/classify", b"\nhello", served.bearer)[0] == 200
        assert first.recv(1) == b""


@pytest.mark.parametrize(
    ("path", "has_token", "more", "status"),
    [
        ("/api/v1/classify", False, [], 401),
        ("/api/v1/classify", False, ["Expect: 100-continue"], 401),
        ("/api/v1/classify", True, [], 413),
        ("/add", False, [], 302),
        ("/sign-in", False, [], 413),
    ],
)
def test_a_large_body_is_refused_before_it_is_sent(served, path, has_token, more, status):
    token = [f"Authorization: {served.bearer['Authorization']}"] if has_token else []
    with served.begin(head(path, "Content-Length: 400000000", *token, *more)) as connection:
        assert connection.recv(12) == b"HTTP/1.1 %d" % status


def test_a_body_in_chunks_is_held_to_the_same_limits(served):
    chunked = "Transfer-Encoding: chunked"
    with served.begin(head("/api/v1/classify", chunked)) as connection:
        assert connection.recv(12) == b"HTTP/1.1 401"
    with served.begin(head("/sign-in", chunked) + "ffffff\r\n" + "a" * 40_000) as connection:
        assert connection.recv(12) == b"HTTP/1.1 413"


def test_a_client_that_sends_all_before_it_reads_gets_the_refusal(served):
    status, text = served.ask("POST", "/api/v1/classify", bytes(20 << 20))
    assert (status, "account token" in text) == (401, True)
    assert served.ask("POST", "/api/v1/classify", b"\nhello" * 20_000, served.bearer)[0] == 200


def test_reads_are_answered_while_more_writers_wait_than_there_are_threads(served):
    with ExitStack() as stack:
        writers = [stack.enter_context(served.connect()) for _ in range(2 * WRITE_THREADS + 1)]
        with served.account.write():
            for number, writer in enumerate(writers):
                writer.request("POST", "/api/v1/messages", b"\nmail %d" % number, served.bearer)
            for path in ("/api/v1/classify", "/api/v1/explain"):
                assert served.ask("POST", path, b"\nhello", served.bearer)[0] == 200
            for path in ("/healthz", "/api/v1/messages"):
                assert served.ask("GET", path, headers=served.bearer)[0] == 200
        assert {writer.getresponse().status for writer in writers} == {201}
