"""Detecting the servers that verify senders: those whose results head nearly all mail."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from spamfilter.app import staleness
from spamfilter.app.accounts.accounts import Account
from spamfilter.app.scoring.servers import TrustedServers, verifying_domains
from spamfilter.mail.authentication import SenderClaim, verification
from spamfilter.mail.domains import domain_of, organisation_of
from spamfilter.mail.servers import family_of, receivers_headers
from spamfilter.store import messages
from spamfilter.store.database import Transaction
from spamfilter.store.senders import claims, facts
from spamfilter.store.senders.claims import ResultCount
from spamfilter.terms import Verification

# To be detected, a server heads this share of all mail and of the good mail, and this much of it.
MIN_SHARE, MIN_MESSAGES, MIN_DOMAINS = 0.9, 20, 10
# Each of its machines heads this share of both, or the good mail of this many domains.
MIN_SHARE_OF_MACHINE, MIN_GOOD_DOMAINS_OF_MACHINE = 0.1, 2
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
    """Store newly detected servers, and mark the verdicts stale if they are in use."""
    claims.save_servers(tx, detected=detected)
    if tx.site.trusted_authserv is None:
        staleness.mark(tx)


def _detect(tx: Transaction) -> tuple[str, int]:
    """Return the names that head nearly all mail, and the number of messages."""
    if not claims.any_results(tx):
        return "", messages.count(tx)
    rows = claims.result_counts(tx)
    by_owner: dict[tuple[str, ...], list[ResultCount]] = defaultdict(list)
    totals = _totals(rows)
    for row in rows:
        for top in receivers_headers(row.results)[:1]:
            by_owner[family_of(top.server) or (organisation_of(top.server),)].append(row)
    trusted: set[str] = set()
    for owner, headed in by_owner.items():
        is_much = _totals(headed)[0] >= MIN_MESSAGES and _domains(headed) >= MIN_DOMAINS
        if is_much and _has_share(headed, totals, MIN_SHARE):
            trusted |= set(owner) if family_of(owner[0]) else _names_in_use(headed)
    return " ".join(sorted(trusted)), totals[0]


def _names_in_use(rows: Sequence[ResultCount]) -> set[str]:
    """Return the names of one organisation's server, given the mail that it heads.

    Its machines, such as mx1 and mx2, take turns on top. A sender can write any name below that,
    so such a name must be on nearly all the mail.
    """
    on_top: dict[str, list[ResultCount]] = defaultdict(list)
    anywhere: dict[str, list[ResultCount]] = defaultdict(list)
    totals = _totals(rows)
    for row in rows:
        names = [header.server for header in receivers_headers(row.results)]
        on_top[names[0]].append(row)
        for name in set(names):
            anywhere[name].append(row)
    return {
        name
        for name, its_rows in anywhere.items()
        if _has_share(its_rows, totals, MIN_SHARE)
        or _has_share(on_top[name], totals, MIN_SHARE_OF_MACHINE)
        or _domains([row for row in on_top[name] if row.ham]) >= MIN_GOOD_DOMAINS_OF_MACHINE
    }


def _has_share(rows: Sequence[ResultCount], totals: tuple[int, int], share: float) -> bool:
    """Return whether the rows have this share of all the mail, and of the good mail."""
    return all(a >= share * b for a, b in zip(_totals(rows), totals, strict=True))


def _totals(rows: Sequence[ResultCount]) -> tuple[int, int]:
    return sum(row.messages for row in rows), sum(row.ham for row in rows)


def _domains(rows: Sequence[ResultCount]) -> int:
    return len({row.domain for row in rows})
