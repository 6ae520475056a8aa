"""The entries of the index of known senders: those with good mail, and those the owner wrote to.

A sender is a registered domain or, at a large provider, one address.

| Key                    | Value                                                           |
|------------------------|-----------------------------------------------------------------|
| sender SENDER          | none                                                            |
| like KEY               | a registered domain that is indexed under that key              |
| name KEY               | a sender, and a display name that is indexed under that key     |
| passes DOMAIN          | the results of good mail from it that some server passed        |
| fails SENDER           | a domain, and those of its good mail that failed by no route    |
| route ROUTE            | those of good mail that failed DMARC by that route              |
| good ADDRESS           | none; it has good mail                                          |
| program ADDRESS        | none; its good mail has carried a program named like a document |

Results are kept, and not what they mean, so that the index holds whichever servers are trusted.
"""

import re
from functools import lru_cache
from urllib.parse import quote

from spamfilter.app.scoring.lookalikes import keys_of_domain, keys_of_name
from spamfilter.app.scoring.providers import is_provider
from spamfilter.mail.authentication import DMARC_FAILED, MAX_NAME_LENGTH, SenderClaim
from spamfilter.mail.domains import ascii_domain, domain_of, organisation_of
from spamfilter.mail.servers import receivers_headers

Entry = tuple[str, str]
MAX_LOCAL_LENGTH, MAX_DOMAIN_LENGTH = 64, 253
MAX_RESULTS_LENGTH = 1000  # PostgreSQL cannot index much longer values.

_DOMAIN = re.compile(r"[a-z0-9_-]+(?:\.[a-z0-9_-]+)+")


def entries_of_good_mail(claim: SenderClaim) -> list[Entry]:
    """Return what a message that is labelled good adds to the index."""
    if not (address := indexed_address(claim.address)):
        return []
    sender, domain = sender_and_domain(address)
    entries = [*entries_of_address(claim.address), (f"good {address}", "")]
    if claim.has_program:
        entries.append((f"program {address}", ""))
    for key in keys_of_name(claim.name, sender):
        entries.append((f"name {key[:MAX_NAME_LENGTH]}", f"{sender} {claim.name}"))
    results = _receivers_results(claim.results)
    if DMARC_FAILED in results:
        by_route = f"route {claim.route}", results
        direct = f"fails {sender}", f"{domain_of(claim.address)} {results}"
        entries.append(by_route if claim.route else direct)
    elif ":pass" in results:
        entries.append((f"passes {domain}", results))
    return entries


@lru_cache(maxsize=4096)
def entries_of_address(written: str) -> tuple[Entry, ...]:
    """Return what an address in good mail or in sent mail adds to the index."""
    if not (address := indexed_address(written)):
        return ()
    sender, domain = sender_and_domain(address)
    return (f"sender {sender}", ""), *((f"like {key}", domain) for key in keys_of_domain(domain))


@lru_cache(maxsize=4096)
def indexed_address(written: str) -> str:
    """Return an address as one word in ASCII, or "" if it has no proper domain."""
    local, at, domain = written.rpartition("@")
    domain = ascii_domain(domain.strip())
    is_proper = at and len(domain) <= MAX_DOMAIN_LENGTH and _DOMAIN.fullmatch(domain)
    return f"{quote(local[:MAX_LOCAL_LENGTH], safe='+=%')}@{domain}" if is_proper else ""


def sender_and_domain(address: str) -> tuple[str, str]:
    """Return the sender that an indexed address belongs to, and its registered domain."""
    host = address.rpartition("@")[2]
    domain = organisation_of(host)
    return address if is_provider(host) else domain, domain


@lru_cache(maxsize=4096)
def _receivers_results(results: str) -> str:
    """Leave out the headers that never count, which would make many more entries."""
    words = results.split()
    attached = [word for word in words if "=" not in word]
    kept = " ".join(words[: len(receivers_headers(results))] + attached)
    return kept if len(kept.encode()) <= MAX_RESULTS_LENGTH else ""
