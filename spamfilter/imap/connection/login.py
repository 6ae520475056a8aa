"""Where a mailbox is and who signs in to it, and whether the operator lets it be reached."""

import re
from dataclasses import dataclass, field, replace
from ipaddress import IPv6Address
from typing import Self

from spamfilter.app.accounts.accounts import Store
from spamfilter.errors import SpamFilterError
from spamfilter.imap.connection import providers

TLS_PORT, STARTTLS_PORT = 993, 143
MAX_TEXT_LENGTH = 1000

_ADDRESS = re.compile(
    r"(?:imaps?://)?(?:\[(?P<v6>[\da-f:.]+)]|(?P<name>[\w.-]+?)\.?)(?::(?P<port>[0-9]{1,5}))?/?"
)


class LoginError(SpamFilterError):
    """A sign-in that is not to be tried again at once, as that might lock the mailbox."""


@dataclass(frozen=True)
class Login:
    """A server, and the credentials for it."""

    host: str
    port: int
    starttls: bool
    username: str
    secret: str = field(repr=False)  # the password or, with `oauth`, a token command or grant
    oauth: bool = False
    oauth_provider: str | None = None  # who gave the grant
    is_added: bool = False  # it is that of a stored mailbox, whose server was allowed then

    @classmethod
    def typed(
        cls, server: str, username: str, *, port: int | None = None, starttls: bool = False
    ) -> Self:
        """Return the login that a person typed, still without a secret. `server` may have a port.

        Without a server, it is that of the large provider whose address the user name is.
        """
        if not server.strip():
            provider = providers.of_address(username)
            server = provider.host
            if not (port or starttls):
                port, starttls = provider.port, provider.starttls
        host, own_port = host_and_port(server)
        if port and own_port and port != own_port:
            raise SpamFilterError(f"Two ports are given, {own_port} and {port}. Give only one.")
        port = port or own_port or (STARTTLS_PORT if starttls else TLS_PORT)
        starttls = starttls or port == STARTTLS_PORT
        return cls(host, port, starttls, one_line(username.strip(), "user name"), "")

    def with_secret(self, secret: str, *, oauth: bool = False) -> Self:
        """Return it with a password that a person typed or, with `oauth`, a token command."""
        secret = one_line(secret, "token command" if oauth else "password")
        return replace(self, secret=secret, oauth=oauth, oauth_provider=None)

    @property
    def address(self) -> str:
        """The host and port, as they are shown."""
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def one_line(text: str, what: str) -> str:
    """Return typed text if it is one short line, or raise an error that calls it `what`."""
    if not text.strip():
        raise SpamFilterError(f"The {what} is empty. Enter it.")
    if len(text) > MAX_TEXT_LENGTH or re.search(r"[\x00-\x1f\x7f\ud800-\udfff]", text):
        raise SpamFilterError(
            f"The {what} must be one line of at most {MAX_TEXT_LENGTH:,} characters, in UTF-8."
        )
    return text


def host_and_port(text: str) -> tuple[str, int | None]:
    """Parse a server's name or address, and its port if it has one."""
    found = _ADDRESS.fullmatch(text.strip().lower()[:MAX_TEXT_LENGTH])
    try:
        port = int(found["port"]) if found and found["port"] else None
        if found and (port is None or 0 < port < 2**16):
            if found["v6"]:
                return str(IPv6Address(found["v6"])), port
            return found["name"].encode("idna").decode(), port
    except ValueError:
        pass
    raise SpamFilterError(
        f"{text[:100]!r} is not a server's name. "
        "Write it as imap.example.org or imap.example.org:993."
    )


def check_allowed(store: Store, login: Login) -> None:
    """Refuse a server that the operator has not allowed, before any look-up.

    Otherwise one user could make this machine call any address that it can reach. Where no
    server is listed, a mailbox goes on working however many accounts come after it.
    """
    if not store.config.imap_hosts and (login.is_added or len(store.accounts()) < 2):
        return
    try:
        allowed = [host_and_port(entry) for entry in store.config.imap_hosts]
    except SpamFilterError as error:
        raise LoginError(f"The setting imap_hosts is wrong. {error}") from None
    usual = login.port in (TLS_PORT, STARTTLS_PORT)
    if (login.host, login.port) not in allowed and not (usual and (login.host, None) in allowed):
        raise LoginError(
            f"{login.address} is not among the IMAP servers that may be reached from here. "
            "Whoever runs this spamfilter can add it to the setting imap_hosts, "
            "which must list every server that is in use."
        )
