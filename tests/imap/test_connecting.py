import logging
import socket
import sys

import pytest
from imapclient import IMAPClient

from spamfilter.app.accounts.accounts import Store
from spamfilter.errors import SpamFilterError
from spamfilter.imap import mailboxes
from spamfilter.imap.connection import secrets
from spamfilter.imap.connection.client import connect
from spamfilter.imap.connection.login import Login, LoginError, check_allowed
from spamfilter.imap.sync.run import sync
from tests.support.imap.dovecot import HOST, PASSWORD, TOKEN
from tests.support.imap.steps import add


@pytest.fixture
def login(dovecot):
    def make(server=HOST, secret=PASSWORD, username="nobody@full", oauth=False, **options):
        return Login.typed(server, username, **{"port": dovecot.port} | options).with_secret(
            secret, oauth=oauth
        )

    return make


def sign_in(login):
    with Store.open() as store, connect(store, login) as client:
        return client.socket().version()


def test_tls_may_start_at_once_or_after_the_greeting(dovecot, login):
    assert sign_in(login()).startswith("TLS")
    assert sign_in(login(port=dovecot.starttls_port, starttls=True)).startswith("TLS")
    with pytest.raises(SpamFilterError, match="choose STARTTLS"):
        sign_in(login(port=dovecot.starttls_port))


def test_a_certificate_needs_a_trusted_ca_and_the_right_name(dovecot, login, monkeypatch):
    with pytest.raises(SpamFilterError, match=r"cannot be trusted: .*mismatch"):
        sign_in(login("127.1"))  # the same server, spelled otherwise
    monkeypatch.setenv("SPAMFILTER_IMAP_CA_FILE", "missing.pem")
    with pytest.raises(SpamFilterError, match="Set imap_ca_file to a PEM file"):
        sign_in(login())
    monkeypatch.delenv("SPAMFILTER_IMAP_CA_FILE")
    for attempt in (login(), login(port=dovecot.starttls_port, starttls=True)):
        with pytest.raises(SpamFilterError, match=r"cannot be trusted.*imap_ca_file"):
            sign_in(attempt)


def test_without_auth_plain_it_signs_in_with_login(login, monkeypatch):
    monkeypatch.setattr(IMAPClient, "has_capability", lambda *_: False)
    assert sign_in(login(username="nobody@oauth", secret=TOKEN))
    with pytest.raises(LoginError, match="only ASCII"):
        sign_in(login())


def test_a_port_where_nothing_listens_is_named(login):
    with socket.socket() as ours:
        ours.bind((HOST, 0))
        with pytest.raises(SpamFilterError, match="Nothing answers at"):
            sign_in(login(port=ours.getsockname()[1]))


def test_a_wrong_password_adds_nothing_and_replaces_nothing(store, account, login, person, mailbox):
    before = person.contents()
    with pytest.raises(LoginError, match="Check the user name and password") as refusal:
        mailboxes.add(store, account, login(secret="wrong-horse"))
    assert "wrong-horse" not in str(refusal.value)
    with pytest.raises(LoginError):
        mailbox.change_secret("wrong-horse")
    assert mailboxes.listed(store, account) == [mailbox]
    assert mailbox.login().secret == PASSWORD
    assert person.contents() == before


def test_the_password_is_neither_stored_in_the_clear_nor_logged(store, person, home, caplog):
    with caplog.at_level(logging.DEBUG):
        mailbox = add(store, person)
        sync(mailbox)
    assert "hunter" not in caplog.text + repr(mailbox.login()) + repr(mailbox.record())
    assert not [record for record in caplog.records if record.name.startswith("imapclient")]
    assert not [file for file in home.iterdir() if b"hunter" in file.read_bytes()]
    assert (home / secrets.KEY_FILE).stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        (
            f"{sys.executable} -S -c \"print('s3cret'); raise SystemExit('s3cret')\"",
            "exited with 1",
        ),
        ("echo s3cret and more", "printed no token"),
        ("true", "printed no token"),
        ("no-such-program s3cret", "cannot be run"),
        ("echo 's3cret", "cannot be run"),
    ],
)
def test_a_failing_token_command_is_explained_without_its_output(command, reason):
    with pytest.raises(SpamFilterError, match=reason) as refusal:
        secrets.token_from(command)
    assert "s3cret" not in str(refusal.value)


def test_with_several_accounts_only_the_operators_hosts_are_reached(
    dovecot, store, mailbox, login, monkeypatch
):
    other = store.add_account("other")
    with monkeypatch.context() as patch:
        patch.setattr(socket, "getaddrinfo", lambda *_: pytest.fail("a name was looked up"))
        with pytest.raises(LoginError, match="imap_hosts"):
            mailboxes.add(store, other, login())
    monkeypatch.setenv("SPAMFILTER_IMAP_HOSTS", f"{HOST}:{dovecot.port}")
    assert sign_in(login())
    with pytest.raises(LoginError, match="imap_hosts"):
        sign_in(login(port=dovecot.starttls_port, starttls=True))


def test_a_mailbox_outlasts_a_new_account_and_says_at_once_if_a_list_shuts_it_out(store, mailbox):
    store.add_account("other")
    sync(mailbox)
    mailbox.change_secret(mailbox.login().secret)
    assert mailbox.status().error is None

    store.config.imap_hosts = ["imap.example.test"]
    assert "imap_hosts" in mailbox.status().error
    with pytest.raises(LoginError, match="imap_hosts"):
        sync(mailbox)


def test_a_host_that_is_listed_without_a_port_has_only_the_imap_ports(monkeypatch):
    monkeypatch.setenv("SPAMFILTER_IMAP_HOSTS", "Mail.Example.test")
    with Store.open() as store:
        for server in ("mail.example.test", "mail.example.test.:143"):
            check_allowed(store, Login.typed(server, "me"))
        for server in ("mail.example.test:25", "x.mail.example.test"):
            with pytest.raises(LoginError):
                check_allowed(store, Login.typed(server, "me"))


@pytest.mark.parametrize(
    ("typed", "address", "starttls"),
    [
        (" IMAP.Example.test ", "imap.example.test:993", False),
        ("imaps://imap.example.test/", "imap.example.test:993", False),
        ("bücher.test:143", "xn--bcher-kva.test:143", True),
        ("[::1]:1993", "[::1]:1993", False),
    ],
)
def test_a_server_is_read_as_people_type_it(typed, address, starttls):
    login = Login.typed(typed, "me")
    assert (login.address, login.starttls) == (address, starttls)


@pytest.mark.parametrize(
    "typed",
    [
        ("", "me", "secret"),
        ("me@example.test", "me", "secret"),
        ("a..test", "me", "secret"),
        ("a.test:99999", "me", "secret"),
        ("a.test", "me\r\nA LOGOUT", "secret"),
        ("a.test", "me", ""),
    ],
)
def test_what_cannot_be_a_login_is_refused(typed):
    with pytest.raises(SpamFilterError):
        Login.typed(*typed[:2]).with_secret(typed[2])
