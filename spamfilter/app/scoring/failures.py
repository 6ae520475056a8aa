"""Whether a known sender's own mail fails DMARC, so that a failure says nothing against it."""

from collections.abc import Iterable

from spamfilter.app.scoring.known_senders import indexed_address, sender_and_domain
from spamfilter.mail.authentication import DMARC_FAILED, findings
from spamfilter.store import messages
from spamfilter.store.database import Transaction
from spamfilter.store.senders import claims

# Failing is a domain's habit with this many good messages that fail, and this share of them all.
MIN_FAILED, MIN_SHARE_FAILED = 3, 0.2


def has_failure(good_mail: Iterable[str], servers: tuple[str, ...]) -> bool:
    """Return whether the trusted server found a DMARC failure in any of these results."""
    return any(DMARC_FAILED in findings(results, servers) for results in good_mail)


def fails_honestly(
    tx: Transaction, sender: str, domains: set[str], servers: tuple[str, ...]
) -> bool:
    """Return whether it does, given the domains from which its good mail has failed.

    A label in bulk is not enough, since a whole Inbox that is learned as good may hold a forgery.
    """
    states = messages.states(tx, claims.good_failures(tx, domains))
    for claim in claims.of(tx, [key for key, state in states.items() if not state.in_bulk]):
        is_its = sender_and_domain(indexed_address(claim.address))[0] == sender
        if is_its and has_failure([claim.results], servers):
            return True
    rows = claims.result_counts(tx, domains)
    failed = sum(row.ham for row in rows if has_failure([row.results], servers))
    return failed >= max(MIN_FAILED, MIN_SHARE_FAILED * sum(row.ham for row in rows))
