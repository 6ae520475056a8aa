"""The servers whose Authentication-Results count, and the domains that they normally verify."""

from collections import Counter
from typing import NamedTuple

from spamfilter.app.accounts.accounts import Account
from spamfilter.mail.authentication import is_from_untrusted_server, verification
from spamfilter.store.database import Transaction
from spamfilter.store.senders import claims
from spamfilter.terms import Verification

# A domain normally verifies with this many verified messages, and this many for each good one
# that was not.
MIN_VERIFIED, MIN_VERIFIED_PER_UNVERIFIED = 3, 4


class TrustedServers(NamedTuple):
    """The servers whose word counts for an account."""

    names: tuple[str, ...]
    is_configured: bool  # else they were detected

    @classmethod
    def of(cls, tx: Transaction, detected: str) -> "TrustedServers":
        """Return the configured servers, if the setting is set, or else the detected ones."""
        configured = tx.site.trusted_authserv
        return cls(tuple(detected.split()), False) if configured is None else cls(configured, True)


def trusted_servers(account: Account) -> TrustedServers:
    """Return the servers that are in use."""
    with account.read() as tx:
        return TrustedServers.of(tx, claims.server_record(tx).detected)


def verifying_domains(tx: Transaction, domains: set[str], servers: tuple[str, ...]) -> set[str]:
    """Return those of these domains whose mail is normally verified.

    Only mail that is labelled good counts against that, or forgeries would wear it down.
    """
    verified: Counter[str] = Counter()
    unverified: Counter[str] = Counter()
    for row in claims.result_counts(tx, domains) if domains and servers else ():
        if verification(row.results, servers) == Verification.VERIFIED:
            verified[row.domain] += row.messages
        elif not is_from_untrusted_server(row.results, servers):
            unverified[row.domain] += row.ham
    return {
        domain
        for domain, count in verified.items()
        if count >= max(MIN_VERIFIED, MIN_VERIFIED_PER_UNVERIFIED * unverified[domain])
    }
