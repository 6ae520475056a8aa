"""The marks that a mailing list or a forwarder leaves on a message. Both break DMARC."""

import re
from collections.abc import Iterator

from spamfilter.mail.domains import same_organisation
from spamfilter.mail.message import Message
from spamfilter.mail.servers import family_of, headers_in

MAX_ROUTE_LENGTH = 100
MAX_SEALS = 10

# Each of these names the list or the forwarder. List-Unsubscribe is on firms' own mail too.
_NAMING_FIELDS = (
    *("list-id", "list-post", "mailing-list", "x-mailing-list", "x-beenthere"),
    *("x-forwarded-for", "x-forwarded-to", "resent-from", "resent-sender"),
    *("x-sieve-redirected-from", "x-ms-exchange-forwardingloop"),
)
_NAME = re.compile(r"<(?:mailto:)?([^<>\s?]+)|(?<![^\s,;])([^\s,;<>@]+@[^\s,;<>]+)")
_DOMAIN = re.compile(r"@([\w.-]+)")
# Forwarders rewrite the envelope's sender: by the Sender Rewriting Scheme, or in Gmail's way.
_REWRITTEN = re.compile(
    rb"(?:\bsrs[01][=+-]|\+srs=|\+caf_=)[^\s@]{0,200}@([\w.-]+)", re.IGNORECASE | re.ASCII
)
_SEALER = re.compile(rb"(?:^|;)\s*d\s*=\s*([\w.-]+)")
_FIRST_SEAL = re.compile(rb"(?:^|;)\s*i\s*=\s*1\s*(?:;|$)")


def route_of(message: Message, results: str) -> str:
    """Return the name of the list or forwarder that a message says it came through, or ""."""
    return next(filter(None, _routes(message, results)), "").lower()[:MAX_ROUTE_LENGTH]


def _routes(message: Message, results: str) -> Iterator[str]:
    """Yield the name that each kind of mark gives, the most telling first."""
    for name in _NAMING_FIELDS:
        if value := message.header(name)[:1000]:
            yield "".join(found.groups("")) if (found := _NAME.search(value)) else value
    for envelope in message.values("return-path") + message.values("authentication-results")[:1]:
        if rewritten := _REWRITTEN.search(envelope):
            yield rewritten[1].decode()
    receiver = headers_in(results)[0].server
    for seal in reversed(message.values("arc-seal")[:MAX_SEALS]):
        # Large providers seal all mail as it arrives, so a seal of the receiver's must be a second.
        sealer = b"".join(_SEALER.findall(seal)[:1]).decode().lower()
        if not (_FIRST_SEAL.search(seal) and _is_receivers(sealer, receiver)):
            yield sealer
    author = message.sender_address.rpartition("@")[2]
    for agent in _DOMAIN.findall(message.header("sender").lower())[-1:]:
        yield "" if same_organisation(agent, author) else agent
    mailboxes = _DOMAIN.findall(b" ".join(message.values("delivered-to")).decode("latin-1").lower())
    if mailboxes and not same_organisation(mailboxes[0], mailboxes[-1]):
        yield mailboxes[-1]
    if message.header("precedence").lower() == "list":
        yield "".join(_DOMAIN.findall(message.header("return-path"))[-1:]) or "a list"


def _is_receivers(domain: str, receiver: str) -> bool:
    return any(same_organisation(domain, name) for name in (receiver, *family_of(receiver)))
