"""Detecting the servers that verify senders: those whose results head nearly all mail."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import takewhile

from spamfilter.app.accounts.accounts import Account
from spamfilter.mail.authentication import servers_in
from spamfilter.mail.domains import same_organisation
from spamfilter.store import messages, pending
from spamfilter.store.database import Transaction
from spamfilter.store.pending import Work
from spamfilter.store.senders import claims, facts
from spamfilter.store.senders.claims import ResultCount

# To be detected, a server heads this share of all mail and of the good mail, and this much of it.
MIN_SHARE, MIN_MESSAGES, MIN_DOMAINS = 0.9, 20, 10
MIN_DOMAINS_OF_NUMBERED_SERVER = 2
DETECT_AFTER_GROWTH = 0.1  # so that storing a message does not cost a pass over all the others


def mark_if_reconfigured(account: Account) -> None:
    """Mark the stored verdicts stale if they followed another `trusted_authserv`."""
    with account.read() as tx:
        if claims.server_record(tx).configured == _configured(tx) or not facts.exist(tx):
            return
    with account.write() as tx:
        pending.mark(tx, Work.RECLASSIFY)


def update_servers(account: Account) -> None:
    """Detect the servers afresh and note the configured ones, before all mail is reclassified."""
    with account.read() as tx:
        old, new = claims.server_record(tx), (_detect(tx)[0], _configured(tx))
    if (old.detected, old.configured) != new:
        with account.write() as tx:
            claims.save_servers(tx, detected=new[0], configured=new[1])


def note_new_mail(tx: Transaction, count: int) -> bool:
    """Detect the servers if enough mail has come. Return whether that left verdicts stale."""
    old = claims.server_record(tx)
    if count < old.detect_after:
        claims.save_servers(tx, detect_after=old.detect_after - count)
        return False
    detected, total = _detect(tx)
    claims.save_servers(tx, detected=detected, detect_after=int(total * DETECT_AFTER_GROWTH))
    if is_stale := detected != old.detected and _configured(tx) is None and facts.exist(tx):
        pending.mark(tx, Work.RECLASSIFY)
    return is_stale


def _configured(tx: Transaction) -> str | None:
    names = tx.site.trusted_authserv
    return None if names is None else " ".join(names)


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
