"""Who a message claims to be from, and what Authentication-Results (RFC 8601) say of that.

Each header is reduced to one word, such as "mx.example.net=dkim:pass,spf:fail": its server, and
what it found about the From domain. Stores keep these words, and decide later whom to believe.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from xxhash import xxh3_64_hexdigest

from spamfilter.mail.bounces import returned_by
from spamfilter.mail.domains import ascii_domain, domain_of, organisation_of, same_organisation
from spamfilter.mail.gtube import has_gtube
from spamfilter.mail.headers import decode_header, find_header_block, readable
from spamfilter.mail.limits import MAX_FIELD_BYTES
from spamfilter.mail.lures import has_disguised_program, leads_to
from spamfilter.mail.message import Message, parse
from spamfilter.mail.routes import route_of
from spamfilter.mail.servers import UNNAMED_SERVER, believed_headers, headers_in, is_trusted
from spamfilter.terms import Verification

MAX_ADDRESS_LENGTH = 300
MAX_NAME_LENGTH = 100
MAX_RESULT_HEADERS = 20  # the receiving side's own come first
MAX_REFERENCES = 20
DMARC_FAILED = "dmarc:fail"
STRICT_POLICY = "policy:strict"  # The domain asks that mail which fails be refused or set aside.
_ATTACHED_FIELD = "X-Was-Attached"
_ATTACHED_WORD = "(attached)"  # no server has such a name

_PIECE = re.compile(r'\\.|[\\"();]|[^\\"();]+', re.DOTALL)
_SYNTAX = re.compile(r"[\s;=]")
_PAIR = re.compile(r"(?<!\S)([\w./-]{1,40})\s{0,5}=\s{0,5}(\S+)")
_SERVER = re.compile(r"([\w.-]{1,253})(?:/\S*)?(?:\s|$)")  # OpenDKIM may add /JOB-ID
_ALL_ENCODED = re.compile(rb"(?:\s*=\?[^?\s]+\?[bBqQ]\?[^?]*\?=)+\s*")
# Servers show a policy in a property or a comment: "p=reject", "action=oreject" and the like.
_STRICT = r"\s?=\s?(?:o\.?|pct\.)?(?:reject|quarantine)\b"
_PUBLISHED = re.compile(rf"(?<![\w.-])(?:p|policy(?:\.dmarc|\.published-domain-policy)?){_STRICT}")
_APPLIED = re.compile(rf"(?<![\w.-])(?:action|dis|d|policy\.applied-disposition){_STRICT}")
_FOR_SUBDOMAINS = re.compile(r"(?<![\w.-])(?:sp|policy\.published-subdomain-policy)=([a-z]+)")
_MESSAGE_ID = re.compile(rb"<([^<>]{1,998})>")
# The properties that name the domain which a method checked.
_CHECKED = {
    "dmarc": ("header.from",),
    "dkim": ("header.d", "header.i"),
    "spf": ("smtp.mailfrom", "smtp.mail", "envelope-from"),
}


class SenderClaim(NamedTuple):
    """What a message says of its sender, and the signs of a pretence. Nothing is believed yet."""

    address: str
    results: str  # a word for each Authentication-Results header, from the top
    replies_to: str  # the keys of the Message-IDs that it names, between spaces
    has_gtube: bool = False  # The test string acts as a rule, so it is kept with the claim.
    name: str = ""  # the display name
    route: str = ""  # the list or forwarder that it came through; noted only where DMARC failed
    leads_to: str = ""  # see mail/lures.py; noted only where there is a display name
    has_program: bool = False  # disguised as a document
    bounced: str = ""  # in a bounce, the domains that the returned message went to, between spaces


def results_of(message: Message) -> str:
    """Return a word for each Authentication-Results header, the topmost first."""
    headers = message.values("authentication-results")[:MAX_RESULT_HEADERS]
    # With two From fields, the server may have checked the other one.
    is_checked = headers and len(message.values("from")) == 1
    domain = domain_of(message.sender_address[:MAX_ADDRESS_LENGTH]) if is_checked else ""
    words = [word for value in headers if (word := summary(_decoded(value), domain))]
    if words and message.values(_ATTACHED_FIELD.lower()):
        words.append(_ATTACHED_WORD)
    return " ".join(words)


def claim_of(message: Message) -> SenderClaim:
    """Return a message's claim."""
    address = message.sender_address[:MAX_ADDRESS_LENGTH]
    results, returned = results_of(message), returned_by(message)
    named = returned.message_ids[:1] + _MESSAGE_ID.findall(b" ".join(message.values("in-reply-to")))
    named += reversed(_MESSAGE_ID.findall(b" ".join(message.values("references"))))  # newest first
    name = "".join(filter(str.isprintable, message.sender_name))[:MAX_NAME_LENGTH]
    return SenderClaim(
        address,
        results,
        " ".join(map(message_key, list(dict.fromkeys(named))[:MAX_REFERENCES])),
        has_gtube(message),
        name,
        route_of(message, results) if DMARC_FAILED in results else "",
        leads_to(message) if name else "",
        has_disguised_program(message),
        " ".join(returned.domains),
    )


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


def is_from_untrusted_server(results: str, trusted: tuple[str, ...]) -> bool:
    """Return whether the topmost header has a name that is not trusted, such as a new server's."""
    return any(not is_trusted(header.server, trusted) for header in headers_in(results)[:1])


@lru_cache(maxsize=4096)
def findings(results: str, trusted: tuple[str, ...]) -> frozenset[str]:
    """Return all that the trusted server found, such as "spf:pass"."""
    return frozenset().union(*(header.findings for header in believed_headers(results, trusted)))


@lru_cache(maxsize=4096)
def verification(results: str, trusted: tuple[str, ...]) -> Verification:
    """Return what the trusted server's headers say together. The first case that fits decides.

    | The headers hold                                                  | The sender is |
    |-------------------------------------------------------------------|---------------|
    | a DMARC failure                                                   | failed        |
    | a DKIM or SPF pass, where no other header says fail or none of it | verified      |
    | a failure, in a header without a DMARC pass                       | failed        |
    | a DMARC pass, where no other header says none of it               | verified      |

    A message that was attached to another is unknown where it would be verified.
    """
    verified = Verification.UNKNOWN if _ATTACHED_WORD in results.split() else Verification.VERIFIED
    headers = [header.findings for header in believed_headers(results, trusted)]
    found = findings(results, trusted)

    def passed(method: str) -> bool:
        return f"{method}:pass" in found and found.isdisjoint((f"{method}:fail", f"{method}:none"))

    if DMARC_FAILED in found:
        return Verification.FAILED
    if passed("dkim") or passed("spf"):
        return verified
    if any("dmarc:pass" not in h and ("dkim:fail" in h or "spf:fail" in h) for h in headers):
        return Verification.FAILED
    return verified if passed("dmarc") else Verification.UNKNOWN


def summary(value: bytes, domain: str) -> str:
    """Return one header's word, or "" if it cannot be read."""
    clauses = list(_clauses(value.decode(errors="replace").lower()))
    if len(value) >= MAX_FIELD_BYTES:  # it was cut short, perhaps within a domain
        clauses[-1] = "", ""
    named = _SERVER.match(clauses[0][0])
    if not named and not _PAIR.match(clauses[0][0]):
        return ""
    found: dict[str, str] = {}
    for clause, written in clauses[1:] if named else clauses:
        if pairs := _PAIR.findall(clause):
            method, result = pairs[0][0].partition("/")[0], pairs[0][1]
            finding = method in _CHECKED and _finding(method, result, dict(pairs[:0:-1]), domain)
            # One good signature is enough, but a DMARC failure is final.
            if finding and found.get(method) != ("fail" if method == "dmarc" else "pass"):
                found[method] = finding
                if (method, finding) == ("dmarc", "fail") and _is_strict(written, domain):
                    found["policy"] = "strict"
    server = ascii_domain(named[1]) if named else UNNAMED_SERVER
    return f"{server}={','.join(map(':'.join, sorted(found.items())))}"


def _decoded(value: bytes) -> bytes:
    """Decode a header that is encoded as a whole, as Microsoft's is for a From outside ASCII.

    Encoded words within a header stay as they are, since they may be the sender's own text.
    """
    is_encoded = len(value) < MAX_FIELD_BYTES and _ALL_ENCODED.fullmatch(value)
    return decode_header(value).encode() if is_encoded else value


def _is_strict(clause: str, domain: str) -> bool:
    """Return whether a DMARC result shows a policy to reject or quarantine this domain's mail."""
    if _APPLIED.search(clause):
        return True
    for_subdomains = _FOR_SUBDOMAINS.search(clause)
    if for_subdomains and organisation_of(domain) != domain:
        return for_subdomains[1] in ("reject", "quarantine")
    return bool(_PUBLISHED.search(clause))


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


def _clauses(text: str) -> Iterator[tuple[str, str]]:
    """Yield what lies between semicolons: cleaned, and as it is written.

    Cleaning drops comments and makes quoted text one word. Servers copy the sender's own text into
    both, so neither may pass for a result.
    """
    clause: list[str] = []
    written: list[str] = []
    depth, quoted = 0, False
    for piece in _PIECE.findall(text):
        written.append(piece)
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
            yield "".join(clause).strip(), "".join(written)
            clause, written = [], []
        else:
            clause.append(piece)
    yield "".join(clause).strip(), "".join(written)
