"""An address or @domain, as people type it, in the one spelling that rules have."""

import re

from spamfilter.errors import SpamFilterError
from spamfilter.mail.authentication import MAX_ADDRESS_LENGTH
from spamfilter.mail.domains import ascii_domain, has_known_suffix
from spamfilter.mail.message import unquoted

REMEDY = "Write an address such as ann@example.org, or a domain such as @example.org."

_NAMED = re.compile(r"[^<>]*<([^<>]*)>")
_WHOLE_DOMAIN = re.compile(r"(?:\*?@)?\*?\.|\*?@")  # @, *@, *@*., *. or a dot
_LOCAL_PART = re.compile(r"[\w!#$%&'+/=^`{}~.-]+")
_DOMAIN = re.compile(r"(?:[a-z0-9_][a-z0-9_-]{0,62}\.){0,9}[a-z][a-z0-9-]{1,62}")


def pattern_in(typed: str) -> str | None:
    """Return the address or @domain that the text is, or None. A bare domain is its @domain."""
    text = unquoted(typed.strip().lower().encode(errors="replace")).decode(errors="replace")
    if named := _NAMED.fullmatch(text):
        text = named[1]
    text = text.strip(" \"'“”‘’\u200b\u200e\u200f\ufeff").removeprefix("mailto:")
    if len(text) > MAX_ADDRESS_LENGTH:
        return None
    prefix = _WHOLE_DOMAIN.match(text)
    local, at, domain = ("", "@", text[prefix.end() :]) if prefix else text.rpartition("@")
    domain = ascii_domain(domain)
    if not _DOMAIN.fullmatch(domain) or (local and not _LOCAL_PART.fullmatch(local)):
        return None
    if at and "." in domain:
        return f"{local}@{domain}"
    # A domain by itself needs a known suffix, so that "j.smith" and "@jo" do not pass for one.
    is_domain = not local and (at or "." in domain) and has_known_suffix(domain)
    return f"@{domain}" if is_domain else None


def address_in(text: str) -> str | None:
    """Return the pattern for one address. A sender's "*@gmail.com" must not cover the domain."""
    pattern = pattern_in(text)
    return pattern if pattern and not pattern.startswith("@") else None


def parse_pattern(typed: str) -> str:
    """Return the address or @domain that the text is, or raise an error."""
    if pattern := pattern_in(typed):
        return pattern
    raise SpamFilterError(f"{typed[:100]!r} is no sender. {REMEDY}")
