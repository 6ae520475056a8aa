"""What each stored message claims of its sender, and the servers whose word counts."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import sqlalchemy as sa

from spamfilter.mail.authentication import DMARC_FAILED, SenderClaim
from spamfilter.mail.domains import domain_of
from spamfilter.store.bulk import among, rows_among
from spamfilter.store.database import ACCOUNT, Transaction
from spamfilter.store.schema import is_sample, messages
from spamfilter.store.senders.schema import sender_claims as claims
from spamfilter.store.senders.schema import trusted_servers
from spamfilter.terms import Label


class ResultCount(NamedTuple):
    """How many of a domain's messages have the same results."""

    domain: str
    results: str
    messages: int
    ham: int  # labelled so


class ServerRecord(NamedTuple):
    """An account's row of `trusted_servers`."""

    detected: str = ""
    detect_after: int = 0


SERVER_RECORD = sa.select(*trusted_servers.c[ServerRecord._fields]).where(
    trusted_servers.c.account_id == ACCOUNT
)
CHANGE_SERVERS = (
    trusted_servers.update()
    .where(trusted_servers.c.account_id == ACCOUNT)
    .returning(trusted_servers.c.account_id)
)
ADD = claims.insert()
# Adding 0 keeps SQLite from reading all of the account's mail through an index on the account.
_CLAIMS = (
    sa.select(messages.c.id, messages.c.sender_address, *claims.c[SenderClaim._fields[1:]])
    .join(claims)
    .where(claims.c.account_id + 0 == ACCOUNT)
)


def add(tx: Transaction, by_message: Mapping[int, SenderClaim]) -> None:
    """Store the claims of new messages."""
    rows = [{"message_id": key, **claim._asdict()} for key, claim in by_message.items()]
    for row in rows:
        row["domain"] = domain_of(row.pop("address"))
    if rows:
        tx.execute(ADD, [{"account_id": tx.account_id, **row} for row in rows])


def of(tx: Transaction, message_ids: Sequence[int]) -> list[SenderClaim]:
    """Return these messages' claims, in order. A message that is not stored claims nothing."""
    rows = rows_among(tx, _CLAIMS, claims.c.message_id, message_ids) if message_ids else ()
    found = {row[0]: SenderClaim._make(row[1:]) for row in rows}
    nothing = SenderClaim("", "", "")
    return [found.get(key, nothing) for key in message_ids]


def result_counts(tx: Transaction, domains: Iterable[str] | None = None) -> list[ResultCount]:
    """Count the results of these domains' mail, or of all mail that names a sender."""
    group = claims.c.domain, claims.c.results
    query = sa.select(
        *group, sa.func.count(), sa.func.count().filter(messages.c.label == Label.HAM)
    )
    wanted = claims.c.domain != "" if domains is None else among(tx, claims.c.domain, domains)
    query = query.join_from(claims, messages).where(tx.owns(claims), wanted)
    query = query.where(sa.text(f"NOT {is_sample.text}"))
    return list(map(ResultCount._make, tx.rows(query.group_by(*group))))


def good_failures(tx: Transaction, domains: Iterable[str]) -> list[int]:
    """Return the ids of these domains' good mail that failed DMARC, and came by no route."""
    failed = claims.c.results.contains(DMARC_FAILED), claims.c.route == ""
    query = sa.select(messages.c.id).join_from(claims, messages).where(tx.owns(claims), *failed)
    query = query.where(among(tx, claims.c.domain, domains), messages.c.label == Label.HAM)
    return list(tx.execute(query).scalars())


def any_results(tx: Transaction) -> bool:
    """Return whether any stored message has an Authentication-Results header."""
    found = sa.exists().where(tx.owns(claims), claims.c.results != "")
    return bool(tx.execute(sa.select(found)).scalar())


def server_record(tx: Transaction) -> ServerRecord:
    """Return what is noted of the account's servers."""
    return next(map(ServerRecord._make, tx.run(SERVER_RECORD)), ServerRecord())


def save_servers(tx: Transaction, **values: str | int) -> None:
    """Change some fields of the account's ServerRecord."""
    if not tx.run(CHANGE_SERVERS, **values):
        new = ServerRecord()._asdict() | values
        tx.execute(trusted_servers.insert().values(account_id=tx.account_id, **new))
