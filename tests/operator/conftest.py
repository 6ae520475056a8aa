import socket
from types import SimpleNamespace

import pytest
from aiosmtpd.controller import Controller

from spamfilter.app import operators
from tests.support.made_up import labelled_mail
from tests.support.servers import free_port
from tests.support.steps import train_on


@pytest.fixture(scope="session")
def smtp_server():
    """It keeps what it is given in `mail`, or gives the answer in `refusal`."""
    server = SimpleNamespace(port=free_port(), mail=[], refusal=None)

    async def keep(_server, _session, envelope):
        server.mail += [] if server.refusal else [envelope]
        return server.refusal or "250 OK"

    handler = SimpleNamespace(handle_DATA=keep)
    controller = Controller(handler, "127.0.0.1", server.port, server_hostname="localhost")
    controller.start()
    yield server
    controller.stop()


@pytest.fixture(autouse=True)
def smtp(smtp_server, monkeypatch):
    smtp_server.mail, smtp_server.refusal = [], None
    settings = {"SMTP_HOST": "127.0.0.1", "SMTP_PORT": smtp_server.port}
    settings |= {"SMTP_FROM": "filter@firm.example", "PUBLIC_URL": "http://spam.firm.example"}
    for name, value in settings.items():
        monkeypatch.setenv(f"SPAMFILTER_{name}", str(value))
    monkeypatch.setattr(socket, "getfqdn", lambda *_: "localhost")
    return smtp_server


@pytest.fixture
def ann(store):
    account = store.add_account("ann@firm.example")
    train_on(account, labelled_mail(12))
    return account


@pytest.fixture
def boss(store):
    account = store.add_account("boss")
    operators.set_operator(account, True)
    return account
