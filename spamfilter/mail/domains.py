"""Domain names: their one spelling, and which of them have the same owner."""

from collections.abc import Callable
from functools import cache, lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tldextract import ExtractResult

MAX_LABEL_LENGTH = 63


def ascii_domain(domain: str) -> str:
    """Return a lower-case domain as the DNS spells it, without a final dot.

    Python's own codec follows IDNA 2003, which takes straße.example for strasse.example.
    """
    domain = domain.rstrip(".")
    if domain.isascii():
        return domain
    from idna import uts46_remap

    try:
        labels = uts46_remap(domain, std3_rules=False).split(".")
    except UnicodeError:
        return domain
    if any(len(label) > MAX_LABEL_LENGTH for label in labels):
        return domain
    return ".".join(x if x.isascii() else f"xn--{x.encode('punycode').decode()}" for x in labels)


def normal_address(address: str) -> str:
    """Return a lower-case address with its domain in ASCII, or "" if it is no address."""
    local, _, domain = address.rpartition("@")
    return f"{local}@{ascii_domain(domain)}" if local and domain else ""


def domain_of(address: str) -> str:
    """Return a lower-case address's domain in ASCII, or "" if it is no address."""
    return normal_address(address).rpartition("@")[2]


def same_organisation(one: str, other: str) -> bool:
    """Return whether two domains lie under one registered domain: DMARC's relaxed alignment."""
    if one == other:
        return True
    if one.split(".")[-2:] != other.split(".")[-2:]:
        return False
    if registered := registered_domain(one) or registered_domain(other):
        return registered_domain(one) == registered == registered_domain(other)
    # Under an unlisted suffix, such as .test, the last two labels are the registered domain.
    return not _extractor()(one).suffix


def organisation_of(domain: str) -> str:
    """Return a domain's registered domain, or under an unlisted suffix its last two labels."""
    if domain.count(".") < 2:
        return domain
    return registered_domain(domain) or ".".join(domain.split(".")[-2:])


def has_known_suffix(domain: str) -> bool:
    """Return whether a domain ends in a public suffix, or in one that is reserved for local use."""
    reserved = ("example", "test", "invalid", "local", "internal")
    return domain.rpartition(".")[2] in reserved or bool(_extractor()(domain).suffix)


def is_public_suffix(domain: str) -> bool:
    """Return whether anybody can register a name right under it, as under co.uk or web.app."""
    return _extractor()(domain).suffix == domain


@lru_cache(maxsize=4096)
def registered_domain(host: str) -> str:
    """Return example.co.uk for www.example.co.uk, or "" if the host is under no public suffix."""
    return _extractor()(host).top_domain_under_public_suffix


@cache
def _extractor() -> Callable[[str], "ExtractResult"]:
    """Return tldextract with only its bundled list. It is slow to import, so it loads late."""
    from tldextract import TLDExtract

    return TLDExtract(suffix_list_urls=(), cache_dir=None, include_psl_private_domains=True)
