"""Who a message claims to be from, and what Authentication-Results (RFC 8601) say of that.

Each header is reduced to one word, such as "mx.example.net=dkim:pass,spf:fail": its server, and
what it found about the From domain. Stores keep these words, and decide later whom to believe.
"""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from xxhash import xxh3_64_hexdigest

from spamfilter.mail.domains import ascii_domain, domain_of, same_organisation
from spamfilter.mail.gtube import has_gtube
from spamfilter.mail.headers import find_header_block, readable
from spamfilter.mail.limits import MAX_FIELD_BYTES
from spamfilter.mail.message import Message, parse
from spamfilter.terms import Verification

MAX_ADDRESS_LENGTH = 300
MAX_RESULT_HEADERS = 20  # the receiving side's own come first
MAX_REFERENCES = 20
UNNAMED_SERVER = "unnamed"  # Microsoft's servers leave their name out
_ATTACHED_FIELD = "X-Was-Attached"
_ATTACHED_WORD = "(attached)"  # no server has such a name

_PIECE = re.compile(r'\\.|[\\"();]|[^\\"();]+', re.DOTALL)
_SYNTAX = re.compile(r"[\s;=]")
_PAIR = re.compile(r"(?<!\S)([\w./-]{1,40})\s{0,5}=\s{0,5}(\S+)")
_SERVER = re.compile(r"([\w.-]{1,253})(?:/\S*)?(?:\s|$)")  # OpenDKIM may add /JOB-ID
_MESSAGE_ID = re.compile(rb"<([^<>]{1,998})>")
# The properties that name the domain which a method checked.
_CHECKED = {
    "dmarc": ("header.from",),
    "dkim": ("header.d", "header.i"),
    "spf": ("smtp.mailfrom", "smtp.mail", "envelope-from"),
}


class SenderClaim(NamedTuple):
    """What a message's header says of its sender. None of it is believed yet."""

    address: str
    results: str  # a word for each Authentication-Results header, from the top
    replies_to: str  # the keys of the Message-IDs that it names, between spaces
    has_gtube: bool = False  # The test string acts as a rule, so it is kept with the claim.


def claim_of(message: Message) -> SenderClaim:
    """Return a message's claim."""
    address = message.sender_address[:MAX_ADDRESS_LENGTH]
    named: list[bytes] = []
    headers, from_fields, was_attached = [], 0, False
    for name, value in message.fields:
        if name == "authentication-results":
            headers.append(value)
        elif name == "in-reply-to":
            named[:0] = _MESSAGE_ID.findall(value)
        elif name == "references":
            named += reversed(_MESSAGE_ID.findall(value))  # the newest is last
        elif name == "from":
            from_fields += 1
        elif name == _ATTACHED_FIELD.lower():
            was_attached = True
    # With two From fields, the server may have checked the other one.
    domain = domain_of(address) if headers and from_fields == 1 else ""
    words = [word for value in headers[:MAX_RESULT_HEADERS] if (word := _summary(value, domain))]
    if words and was_attached:
        words.append(_ATTACHED_WORD)
    keys = map(message_key, list(dict.fromkeys(named))[:MAX_REFERENCES])
    return SenderClaim(address, " ".join(words), " ".join(keys), has_gtube(message))


def marked_as_attached(raw: bytes) -> bytes:
    """Return a message that was taken out of another, with a field on top that says so.

    No server removes forged results from an attachment, so they must verify nobody. The field
    keeps that with the stored bytes. A message with no results needs none.
    """
    text = readable(raw)
    start, end, _ = find_header_block(text)
    if b"authentication-results" not in text[start:end].lower():
        return raw
    line_end = b"\r\n" if b"\r\n" in text[start:end] else b"\n"
    return b"".join((text[:start], f"{_ATTACHED_FIELD}: yes".encode(), line_end, text[start:]))


def parse_header(raw: bytes) -> Message:
    """Parse a message without its body."""
    raw = readable(raw)
    return parse(raw[: find_header_block(raw).body])


def message_key(message_id: bytes) -> str:
    """Return the short key under which a Message-ID is stored. It must never change."""
    return xxh3_64_hexdigest(b"".join(message_id.split()))


def own_message_key(value: bytes) -> str:
    """Return the key of the id in a Message-ID field, or "" if it holds none."""
    found = _MESSAGE_ID.findall(value) or value.split()
    return message_key(found[0]) if found else ""


def servers_in(results: str) -> list[str]:
    """Return the server that each header names, from the top."""
    return [word.partition("=")[0] for word in results.split() if word != _ATTACHED_WORD]


def is_among(server: str, names: Iterable[str]) -> bool:
    """Return whether a server has one of these names. *.example.net stands for all below it."""
    return any(server == n or (n.startswith("*.") and server.endswith(n[1:])) for n in names)


def trusted_findings(results: str, trusted: tuple[str, ...]) -> list[list[str]]:
    """Return the findings, such as "spf:pass", of each header that names a trusted server."""
    words = (word.partition("=") for word in results.split())
    return [found.split(",") for server, _, found in words if is_among(server, trusted)]


@lru_cache(maxsize=4096)
def verification(results: str, trusted: tuple[str, ...]) -> Verification:
    """Return what the trusted servers' headers say together. The first case that fits decides.

    | The headers hold                                                  | The sender is |
    |-------------------------------------------------------------------|---------------|
    | a DMARC failure                                                   | failed        |
    | a DKIM or SPF pass, where no other header says fail or none of it | verified      |
    | a failure, in a header without a DMARC pass                       | failed        |
    | a DMARC pass, where no other header says none of it               | verified      |

    A message that was attached to another is unknown where it would be verified.
    """
    verified = Verification.UNKNOWN if _ATTACHED_WORD in results.split() else Verification.VERIFIED
    headers = trusted_findings(results, trusted)
    found = {finding for header in headers for finding in header}

    def passed(method: str) -> bool:
        return f"{method}:pass" in found and found.isdisjoint((f"{method}:fail", f"{method}:none"))

    if "dmarc:fail" in found:
        return Verification.FAILED
    if passed("dkim") or passed("spf"):
        return verified
    if any("dmarc:pass" not in h and ("dkim:fail" in h or "spf:fail" in h) for h in headers):
        return Verification.FAILED
    return verified if passed("dmarc") else Verification.UNKNOWN


def _summary(value: bytes, domain: str) -> str:
    """Return one header's word, or "" if it cannot be read."""
    clauses = list(_clauses(value.decode(errors="replace").lower()))
    if len(value) >= MAX_FIELD_BYTES:  # it was cut short, perhaps within a domain
        clauses[-1] = ""
    named = _SERVER.match(clauses[0])
    if not named and not _PAIR.match(clauses[0]):
        return ""
    findings: dict[str, str] = {}
    for clause in clauses[1:] if named else clauses:
        if pairs := _PAIR.findall(clause):
            method, result = pairs[0][0].partition("/")[0], pairs[0][1]
            finding = method in _CHECKED and _finding(method, result, dict(pairs[:0:-1]), domain)
            # One good signature is enough, but a DMARC failure is final.
            if finding and findings.get(method) != ("fail" if method == "dmarc" else "pass"):
                findings[method] = finding
    server = ascii_domain(named[1]) if named else UNNAMED_SERVER
    return f"{server}={','.join(map(':'.join, sorted(findings.items())))}"


def _finding(method: str, result: str, properties: dict[str, str], domain: str) -> str | None:
    """Return "pass", "fail" or "none", if a method's result bears on the From domain."""
    checked = next((properties[name] for name in _CHECKED[method] if name in properties), "")
    checked = ascii_domain(checked.strip("<>").rpartition("@")[2])
    if method == "spf" and not checked and "smtp.helo" in properties:
        return None  # This result is about the sending host's own name.
    if result == "none":
        return result
    if result not in ("pass", "fail", "hardfail", "softfail"):
        return None
    aligned = bool(domain) and (
        same_organisation(checked, domain) if checked else method == "dmarc"
    )
    if result == "pass":
        return result if aligned else None
    # A list's broken signature, or a forwarder's soft failure, says nothing of the author.
    is_elsewhere = checked and not aligned and (method == "dkim" or result == "softfail")
    return None if is_elsewhere else "fail"


def _clauses(text: str) -> Iterator[str]:
    """Yield what lies between semicolons, without comments, and with quoted text made one word.

    Servers copy the sender's own text into both, so neither may pass for a result.
    """
    clause: list[str] = []
    depth, quoted = 0, False
    for piece in _PIECE.findall(text):
        if depth:
            depth += {"(": 1, ")": -1}.get(piece, 0)
        elif piece == '"':
            quoted = not quoted
        elif quoted:
            clause.append(_SYNTAX.sub("_", piece))
        elif piece == "(":
            depth = 1
            clause.append(" ")
        elif piece == ";":
            yield "".join(clause).strip()
            clause = []
        else:
            clause.append(piece)
    yield "".join(clause).strip()
