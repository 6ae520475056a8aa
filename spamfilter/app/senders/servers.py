"""Detecting the servers that verify senders: those whose results head nearly all mail."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import takewhile

from spamfilter.app import staleness
from spamfilter.app.accounts.accounts import Account
from spamfilter.app.scoring.servers import TrustedServers, verifying_domains
from spamfilter.mail.authentication import SenderClaim, servers_in, verification
from spamfilter.mail.domains import domain_of, same_organisation
from spamfilter.store import messages
from spamfilter.store.database import Transaction
from spamfilter.store.senders import claims, facts
from spamfilter.store.senders.claims import ResultCount
from spamfilter.terms import Verification

# To be detected, a server heads this share of all mail and of the good mail, and this much of it.
MIN_SHARE, MIN_MESSAGES, MIN_DOMAINS = 0.9, 20, 10
MIN_DOMAINS_OF_NUMBERED_SERVER = 2
DETECT_AFTER_GROWTH = 0.1  # so that storing a message does not cost a pass over all the others


def update_servers(account: Account) -> None:
    """Detect the servers afresh, as labels have a part in that."""
    with account.read() as tx:
        old, (detected, _) = claims.server_record(tx), _detect(tx)
    if detected != old.detected:
        with account.write() as tx:
            _save(tx, detected)


def add_claims(tx: Transaction, by_message: Mapping[int, SenderClaim]) -> None:
    """Store the claims of new mail, which may leave other verdicts stale.

    They do if a server is now detected, or if a domain's mail is now normally verified.
    """
    old = claims.server_record(tx)
    servers = TrustedServers.of(tx, old.detected).names
    domains = {
        domain_of(claim.address)
        for claim in by_message.values()
        if servers and verification(claim.results, servers) == Verification.VERIFIED
    }
    if not (domains and facts.exist(tx)):
        domains = set()
    domains -= verifying_domains(tx, domains, servers)
    claims.add(tx, by_message)
    if verifying_domains(tx, domains, servers):
        staleness.mark(tx)
    if len(by_message) < old.detect_after:
        claims.save_servers(tx, detect_after=old.detect_after - len(by_message))
        return
    detected, total = _detect(tx)
    claims.save_servers(tx, detect_after=int(total * DETECT_AFTER_GROWTH))
    if detected != old.detected:
        _save(tx, detected)


def _save(tx: Transaction, detected: str) -> None:
    """Store newly detected servers, and mark the verdicts stale if they bear on any."""
    claims.save_servers(tx, detected=detected)
    if tx.site.trusted_authserv is None and facts.exist(tx):
        staleness.mark(tx)


def _detect(tx: Transaction) -> tuple[str, int]:
    """Return the names that head nearly all mail, and the number of messages."""
    if not claims.any_results(tx):
        return "", messages.count(tx)
    rows = claims.result_counts(tx)
    total, ham = _totals(rows)
    # mx1 and mx2 take turns, so names that differ only in their numbers are counted together.
    headed: dict[str, list[ResultCount]] = defaultdict(list)
    domains: dict[str, set[str]] = defaultdict(set)
    for row in rows:
        names = _leading(servers_in(row.results))
        for family in set(map(_without_numbers, names)):
            headed[family].append(row)
        for name in names:
            domains[name].add(row.domain)
    families = set()
    for family, its_rows in headed.items():
        its_total, its_ham = _totals(its_rows)
        is_nearly_all = its_total >= MIN_SHARE * total and its_ham >= MIN_SHARE * ham
        is_much = its_total >= MIN_MESSAGES and len({r.domain for r in its_rows}) >= MIN_DOMAINS
        if is_nearly_all and is_much:
            families.add(family)
    trusted = (
        name
        for name, seen in domains.items()
        if _without_numbers(name) in families and len(seen) >= MIN_DOMAINS_OF_NUMBERED_SERVER
    )
    return " ".join(sorted(trusted)), total


def _totals(rows: Sequence[ResultCount]) -> tuple[int, int]:
    return sum(row.messages for row in rows), sum(row.ham for row in rows)


def _leading(names: list[str]) -> list[str]:
    """Return the topmost name, and those right below it that belong to the same organisation."""
    return list(takewhile(lambda name: same_organisation(name, names[0]), names))


def _without_numbers(name: str) -> str:
    """Return the name with the numbers in its first label left out."""
    host, dot, domain = name.partition(".")
    return re.sub(r"\d+", "", host) + dot + domain if "." in domain else name
