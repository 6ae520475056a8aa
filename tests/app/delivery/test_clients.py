"""Who may name which account."""

import os
import socket
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest

from spamfilter.app.accounts.addresses import add_address
from spamfilter.app.delivery.clients import Client, client_of
from spamfilter.app.delivery.service import NotAllowedError, Recipient, destinations_of
from spamfilter.cli.sockets import listen_on_file
from spamfilter.config import load_config

NOBODY, UNNAMED = Client(65534, "127.0.0.1"), Client(54321, "127.0.0.1")
REMOTE = Client(None, "192.0.2.7")


@pytest.fixture
def url():
    return ""


def may_ask(store, client, user, fallback=None):
    try:
        return bool(destinations_of(store, Recipient(user, fallback, client=client)))
    except NotAllowedError:
        return False


def test_a_unix_user_may_name_only_their_own_of_several_accounts(store, empty):
    assert may_ask(store, NOBODY, "default") and may_ask(store, REMOTE, "default")
    own = store.add_account("nobody")
    add_address(own, "n@a.test")
    for account in (own, empty):
        add_address(account, "info@a.test")

    assert all(may_ask(store, NOBODY, user) for user in ("nobody", "N+x@a.test"))
    for client in (NOBODY, UNNAMED, REMOTE, Client()):
        for user in ("default", "info@a.test", "stranger", "54321", None):
            assert not may_ask(store, client, user)
    assert may_ask(store, UNNAMED, "54321", "default")
    assert not may_ask(store, UNNAMED, "default", "default")


@pytest.mark.parametrize(
    ("setting", "trusted"),
    [("", []), ("Nobody", [NOBODY]), ("[54321]", [UNNAMED]), ("192.0.2.0/24 ::1", [REMOTE])],
)
def test_mail_servers_and_listed_clients_may_name_any(store, empty, monkeypatch, setting, trusted):
    store.add_account("ann")
    monkeypatch.setenv("SPAMFILTER_TRUSTED_CLIENTS", setting)
    store = replace(store, config=load_config())
    always = [Client(0), Client(os.geteuid()), Client(8), None]  # 8 is the user mail
    clients = [*always, NOBODY, UNNAMED, REMOTE, Client()]
    assert [client for client in clients if may_ask(store, client, "ann")] == always + trusted


def test_a_unix_user_makes_no_account_by_delivery(store, monkeypatch):
    monkeypatch.setenv("SPAMFILTER_ACCOUNT_DOMAINS", "a.test")
    assert not may_ask(replace(store, config=load_config()), NOBODY, "new@a.test")
    assert store.accounts() == []


@pytest.mark.parametrize(("host", "family"), [("127.0.0.1", "AF_INET"), ("::1", "AF_INET6")])
def test_a_ports_client_is_known_until_it_closes_its_end(host, family):
    try:
        listener = socket.create_server((host, 0), family=getattr(socket, family))
    except OSError:
        pytest.skip("this machine has no such address")
    with listener, socket.create_connection(listener.getsockname()[:2]) as theirs:
        uid = os.geteuid() or 54321
        os.fchown(theirs.fileno(), uid, -1)
        with listener.accept()[0] as ours:
            theirs.shutdown(socket.SHUT_WR)
            assert client_of(ours) == (uid, host)
            theirs.close()
            assert client_of(ours).uid is None


@pytest.mark.parametrize(("mode", "client"), [(0o660, None), (0o666, Client(os.geteuid()))])
def test_a_socket_that_everybody_may_open_vouches_for_nobody(mode, client):
    with (
        tempfile.TemporaryDirectory() as folder,  # a socket's path must be short
        listen_on_file(Path(folder, "s"), mode) as listener,
        socket.socket(socket.AF_UNIX) as theirs,
    ):
        theirs.connect(listener.getsockname())
        with listener.accept()[0] as ours:
            assert client_of(ours) == client
