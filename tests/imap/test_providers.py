"""The table of providers, as data: none of their servers is ever looked up."""

import socket
import ssl
from types import SimpleNamespace

import pytest
from imapclient import exceptions

from spamfilter.app.accounts.accounts import Store
from spamfilter.errors import SpamFilterError
from spamfilter.imap.connection import client as connecting
from spamfilter.imap.connection.login import Login, LoginError, check_allowed
from spamfilter.imap.connection.oauth import OAuthClient
from tests.support.imap.commands import run


@pytest.fixture(autouse=True)
def no_look_ups(monkeypatch):
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: pytest.fail("a name was looked up"))


@pytest.mark.parametrize(
    ("address", "server", "starttls"),
    [
        (" Me@GoogleMail.com ", "imap.gmail.com:993", False),
        ("me@hotmail.co.uk", "outlook.office365.com:993", False),
        ("me@windowslive.com", "outlook.office365.com:993", False),
        ("me@myyahoo.com", "imap.mail.yahoo.com:993", False),
        ("me@aol.de", "imap.aol.com:993", False),
        ("me@magenta.de", "secureimap.t-online.de:993", False),
        ("me@gmx.eu", "imap.gmx.net:993", False),
        ("me@gmx.com.br", "imap.gmx.com:993", False),
        ("me@yandex.kz", "imap.yandex.com:993", False),
        ("me@mac.com", "imap.mail.me.com:993", False),
        ("me@yahoo.co.jp", "imap.mail.yahoo.co.jp:993", False),
        ("me@126.com", "imap.126.com:993", False),
        ("me@pm.me", "127.0.0.1:1143", True),
    ],
)
def test_an_address_fills_in_the_server_which_the_operator_must_still_allow(
    store, account, address, server, starttls
):
    login = Login.typed("", address)
    assert (login.address, login.starttls) == (server, starttls)
    store.add_account("other")
    with pytest.raises(LoginError, match="imap_hosts"):
        check_allowed(store, login)


@pytest.mark.parametrize("address", ["gmail.com", "me@gmail.com.example.test", "me@notgmail.com"])
def test_any_other_address_needs_its_server(address):
    with pytest.raises(SpamFilterError, match="Give its host name too"):
        Login.typed("", address)


def test_both_doors_say_what_a_provider_needs_before_any_password(client):
    assert "Microsoft needs OAuth" in run("imap", "add", "me@outlook.com", status=1)
    assert "iCloud needs an app password" in run("imap", "add", "me@icloud.com", status=1)
    assert "its Bridge" in client.post("/mailboxes", data={"username": "me@proton.me"}).text


@pytest.mark.parametrize(
    ("address", "tried"),
    [
        ("me@web.de", ["me@web.de", "me"]),
        ("me@me.com", ["me@me.com", "me"]),
        ("me@gmx.de", ["me@gmx.de"]),
    ],
)
def test_some_providers_are_also_offered_the_local_part(address, tried):
    names = []

    def refuse(name, _):
        names.append(name)
        raise exceptions.LoginError("no")

    server = SimpleNamespace(has_capability=lambda _: True, plain_login=refuse)
    with pytest.raises(LoginError, match="refused to sign"):
        connecting._sign_in_by_either_name(server, Login.typed("", address), "secret")
    assert names == tried


def test_the_oauth_endpoints_are_those_of_the_providers_manuals(store):
    def endpoints(address, tenant=""):
        login = Login.typed("", address)
        return OAuthClient.typed(login, "", "id", "", tenant).endpoints(store.config)[:3]

    assert endpoints("me@gmail.com") == (
        "https://accounts.google.com/o/oauth2/v2/auth",
        "https://oauth2.googleapis.com/token",
        "https://mail.google.com/",
    )
    assert endpoints("me@live.com", "example.org") == (
        "https://login.microsoftonline.com/example.org/oauth2/v2.0/authorize",
        "https://login.microsoftonline.com/example.org/oauth2/v2.0/token",
        "https://outlook.office.com/IMAP.AccessAsUser.All offline_access",
    )
    with pytest.raises(SpamFilterError, match="A tenant is"):
        endpoints("me@live.com", "../x?")
    with pytest.raises(SpamFilterError, match="google or microsoft"):
        endpoints("me@icloud.com")


def test_a_private_ca_is_not_held_to_strict_rules(monkeypatch):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.verify_flags |= ssl.VERIFY_X509_STRICT  # as from Python 3.13 on
    monkeypatch.setattr(ssl, "create_default_context", lambda: context)
    with Store.open() as store:
        made = store.config.tls_context("imap_ca_file")
    assert not made.verify_flags & ssl.VERIFY_X509_STRICT
    assert (made.verify_mode, made.check_hostname) == (ssl.CERT_REQUIRED, True)
