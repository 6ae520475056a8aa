"""A verified, signed-in connection, whose faults become sentences."""

import logging
import socket
import ssl
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from importlib.metadata import version

from imapclient import IMAPClient, SocketTimeout, exceptions

from spamfilter.app.accounts.accounts import Store
from spamfilter.errors import SpamFilterError
from spamfilter.imap.connection import oauth, providers, secrets
from spamfilter.imap.connection.login import Login, LoginError, check_allowed
from spamfilter.imap.connection.refusals import error_text, refused, says_throttled, throttled

GREETING_SECONDS, ANSWER_SECONDS = 15, 120

logging.getLogger("imapclient").setLevel(logging.ERROR)  # Lower levels log what it sends.


@contextmanager
def connect(
    store: Store, login: Login, keep: Callable[[str], None] = lambda _: None
) -> Iterator[IMAPClient]:
    """Yield a signed-in client, and turn the connection's faults into SpamFilterError.

    `keep` is given the login's new secret, if the provider replaces the grant in it.
    """
    check_allowed(store, login)
    context = store.config.tls_context("imap_ca_file")
    if login.oauth_provider:
        secret = oauth.access_token(store.config, login.secret, keep)
    else:
        secret = secrets.token_from(login.secret) if login.oauth else login.secret
    timeout = SocketTimeout(GREETING_SECONDS, ANSWER_SECONDS)
    try:
        client = IMAPClient(
            login.host, login.port, ssl=not login.starttls, ssl_context=context, timeout=timeout
        )
        client.normalise_times = False
        try:
            # The library sends a line's end separately, which would wait for an acknowledgement.
            client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if login.starttls:
                _start_tls(client, login, context)
            _sign_in_by_either_name(client, login, secret)
            _introduce(client)
            yield client
            with suppress(OSError, exceptions.IMAPClientError):
                client.logout()
        finally:
            with suppress(OSError):
                client.shutdown()
    except (OSError, exceptions.IMAPClientError) as error:
        if says_throttled(error):
            raise throttled(error_text(error)) from None
        raise SpamFilterError(_describe(login, error)) from None


def _describe(login: Login, error: Exception) -> str:
    where = login.address
    if "authenticated but not connected" in str(error):  # Microsoft's words
        return (
            f"{where} accepted the sign-in, but does not open the mailbox. Turn IMAP on, at "
            "Outlook.com under Settings, Mail, Forwarding and IMAP, and check that you signed in "
            f"as {login.username}. If both are so, try again later."
        )
    match error:
        case ssl.SSLCertVerificationError():
            return (
                f"The certificate of {where} cannot be trusted: "
                f"{error.verify_message.rstrip('.')}. Check the server's name; "
                "for a private CA, name its certificate in the setting imap_ca_file."
                f"{providers.advice_for(login.host, login.port)}"
            )
        case ssl.SSLError(reason="WRONG_VERSION_NUMBER" | "RECORD_LAYER_FAILURE"):
            return f"{where} does not begin with TLS. Use port 993, or choose STARTTLS."
        case socket.gaierror():
            return f"The server {login.host} cannot be found. Check its name, and the network."
        case ConnectionRefusedError():
            return (
                f"Nothing answers at {where}. Check the port, and that the server is running."
                + providers.advice_for(login.host, login.port)
            )
        case TimeoutError():
            return f"{where} did not answer in time. Check the port, STARTTLS and the network."
        case OSError() | exceptions.IMAPClientAbortError():
            return f"The connection to {where} failed: {error_text(error)}. Try again."
    return f"{where} answered: {error_text(error)}. Check the mailbox there, and try again."


def _start_tls(client: IMAPClient, login: Login, context: ssl.SSLContext) -> None:
    if not client.has_capability("STARTTLS"):
        raise SpamFilterError(
            f"{login.address} offers no STARTTLS, and nothing is sent unencrypted. Try port 993."
        )
    client.starttls(context)


def _sign_in_by_either_name(client: IMAPClient, login: Login, secret: str) -> None:
    """Sign in with the user name or, where the provider may want that, its part before the @."""
    try:
        _sign_in(client, login, secret)
    except LoginError:
        provider = providers.of_server(login.host, login.port)
        local_part = login.username.rpartition("@")[0]
        if not (provider and provider.takes_local_part and local_part):
            raise
        _sign_in(client, replace(login, username=local_part), secret)


def _sign_in(client: IMAPClient, login: Login, secret: str) -> None:
    try:
        if login.oauth:
            client.oauth2_login(login.username, secret)
        elif client.has_capability("AUTH=PLAIN"):
            client.plain_login(login.username, secret)
        elif (login.username + secret).isascii():  # the library quotes only the password
            name = login.username.replace("\\", "\\\\").replace('"', '\\"')
            client.login(f'"{name}"', secret)
        else:
            raise LoginError(f"{login.address} takes only ASCII names and passwords. Change them.")
    except exceptions.LoginError as error:
        # The library reports a lost connection as a failed sign-in too.
        if isinstance(error.__context__, exceptions.IMAPClientAbortError):
            raise exceptions.IMAPClientAbortError(error_text(error, secret)) from None
        if says_throttled(answer := error_text(error, secret)):
            raise throttled(answer) from None
        remedy = (
            "Check the user name, and that the token is for IMAP and has not expired."
            if login.oauth
            else "Check the user name and password; many providers want an app password, or OAuth."
        )
        kind = SpamFilterError if "[UNAVAILABLE]" in str(error) else LoginError
        raise kind(
            f"{login.address} refused to sign {login.username} in: {answer}. {remedy}"
            f"{'' if login.oauth else providers.advice_for(login.host, login.port)}"
        ) from None


def _introduce(client: IMAPClient) -> None:
    """Send ID, without which NetEase opens no folder. Other servers may refuse it."""
    if client.has_capability("ID"):
        try:
            client.id_({"name": "spamfilter", "version": version("spamfilter")})
        except exceptions.IMAPClientError as error:
            if not refused(error):
                raise
