"""One spelling for all the ways in which people and mail servers write a recipient."""

import re
import unicodedata
from contextlib import suppress

_IN_BRACKETS = re.compile(r"<([^<>]*)>\Z")
_TAG = re.compile(r"(?<=.)\+.*")
_ADDRESS = re.compile(r'[^\s@<>(),;:"\\]{1,64}@[^\W_][\w.-]{0,254}')


def canonical_recipient(written: str) -> str:
    """Return an address or a login in lower case, without a name, brackets, quotes or a +tag."""
    text = unicodedata.normalize("NFC", written.strip().lower())
    if bracketed := _IN_BRACKETS.search(text):
        text = bracketed[1].strip()
    local, at, domain = text.rpartition("@") if "@" in text else (text, "", "")
    return _TAG.sub("", local.strip('"')) + at + canonical_domain(domain)


def canonical_domain(written: str) -> str:
    """Return a domain in lower case and in its own script, without a final dot."""
    domain = written.lower().removesuffix(".")
    with suppress(UnicodeError):
        return domain.encode("ascii").decode("idna")
    return domain


def is_address(recipient: str) -> bool:
    """Return whether a canonical recipient is one whole address."""
    return recipient.isprintable() and bool(_ADDRESS.fullmatch(recipient))
