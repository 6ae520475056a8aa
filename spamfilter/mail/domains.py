"""Domain names: their one spelling, and which of them have the same owner."""

from collections.abc import Callable
from functools import cache, lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tldextract import ExtractResult


def ascii_domain(domain: str) -> str:
    """Return a lower-case domain as the DNS spells it, without a final dot."""
    domain = domain.rstrip(".")
    try:
        return domain if domain.isascii() else domain.encode("idna").decode()
    except UnicodeError:
        return domain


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


def has_known_suffix(domain: str) -> bool:
    """Return whether a domain ends in a public suffix, or in one that is reserved for local use."""
    reserved = ("example", "test", "invalid", "local", "internal")
    return domain.rpartition(".")[2] in reserved or bool(_extractor()(domain).suffix)


@lru_cache(maxsize=4096)
def registered_domain(host: str) -> str:
    """Return example.co.uk for www.example.co.uk, or "" if the host is under no public suffix."""
    return _extractor()(host).top_domain_under_public_suffix


@cache
def _extractor() -> Callable[[str], "ExtractResult"]:
    """Return tldextract with only its bundled list. It is slow to import, so it loads late."""
    from tldextract import TLDExtract

    return TLDExtract(suffix_list_urls=(), cache_dir=None, include_psl_private_domains=True)
