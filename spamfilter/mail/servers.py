"""Which of a message's Authentication-Results headers the receiving server wrote.

A server puts its headers on top, and removes only those that bear its own name (RFC 8601,
section 5). So any other name below its own may be the sender's work.
"""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from spamfilter.mail.domains import same_organisation

UNNAMED_SERVER = "unnamed"  # Microsoft's servers used to leave their name out
# Each of these providers is one server, whichever of its names it goes by.
_FAMILIES = (
    ("mx.microsoft.com", UNNAMED_SERVER),
    ("*.messagingengine.com",),
    ("*.protonmail.ch",),
    ("*.yahoo.com",),
    ("*.icloud.com",),
)
# iCloud writes these below its header for DMARC.
_BELOW_DMARC = ("dkim-verifier.icloud.com", "spf.icloud.com")
_NUMBERS = re.compile(r"[\d-]+")


class Header(NamedTuple):
    """One header's server, and its findings, such as "spf:pass"."""

    server: str
    findings: list[str]


def headers_in(results: str) -> list[Header]:
    """Return the headers that a claim's results stand for, from the top."""
    words = (word.partition("=") for word in results.split())
    return [Header(server, found.split(",")) for server, is_header, found in words if is_header]


def is_among(server: str, names: Iterable[str]) -> bool:
    """Return whether a server has one of these names. *.example.net stands for all below it."""
    return any(server == n or (n.startswith("*.") and server.endswith(n[1:])) for n in names)


def family_of(server: str) -> tuple[str, ...]:
    """Return all the names of the large provider that a server belongs to, if it does."""
    return next((names for names in _FAMILIES if is_among(server, names)), ())


def is_trusted(server: str, trusted: Sequence[str]) -> bool:
    """Return whether a server has a trusted name, or is of the same family as one that has."""
    if is_among(server, trusted):
        return True
    return bool(family := family_of(server)) and any(is_among(name, family) for name in trusted)


def receivers_headers(results: str) -> list[Header]:
    """Return the topmost header, and those right below it that the same server may have written.

    They bear its name, or that of another check of its organisation's, which stands above DMARC's.
    A name that differs from it only in its numbers is another machine's.
    """
    own: list[Header] = []
    for header in headers_in(results):
        if own and not _may_follow(header.server, own):
            break
        own.append(header)
    return own


def believed_headers(results: str, trusted: Sequence[str]) -> list[Header]:
    """Return the receiver's headers that name a trusted server: none, unless the topmost does."""
    headers = receivers_headers(results)
    if not (headers and is_trusted(headers[0].server, trusted)):
        return []
    return [header for header in headers if is_trusted(header.server, trusted)]


def _may_follow(server: str, above: list[Header]) -> bool:
    names = [header.server for header in above]
    if server in names:
        return server != UNNAMED_SERVER  # Nobody can remove a header by a name that it lacks.
    if _NUMBERS.sub("", server) in (_NUMBERS.sub("", name) for name in names):
        return False
    has_dmarc = any(found.startswith("dmarc:") for header in above for found in header.findings)
    return (not has_dmarc or server in _BELOW_DMARC) and same_organisation(server, names[0])
