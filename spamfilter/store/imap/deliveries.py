"""What is known of the mail that passed through a mailbox."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from spamfilter.store.bulk import among, execute_many
from spamfilter.store.database import Transaction
from spamfilter.store.imap.schema import imap_deliveries as deliveries
from spamfilter.store.imap.schema import imap_digests as digests
from spamfilter.store.schema import actions, label_changes, messages


@dataclass
class Delivery:
    """A row of `imap_deliveries`, and its message unless that was erased."""

    digest: str
    identity: str
    in_junk: bool | None
    news: str | None
    fresh: bool
    label: str | None
    wanted: str | None
    came_from: str | None
    begun: dict[str, Any] | None
    message_id: int | None
    own_label: str | None  # a person's
    standing: str | None  # its verdict, but ham if it has any ham label


_STATE = ("in_junk", "news", "fresh", "label", "wanted", "came_from", "begun")
_own_label = sa.case((messages.c.label_source == "person", messages.c.label))
_standing = sa.case((messages.c.label == "ham", "ham"), else_=messages.c.verdict)


def with_news(tx: Transaction, mailbox_id: int) -> list[Delivery]:
    return _where(tx, mailbox_id, deliveries.c.news.is_not(None))


def fresh_or_relabelled(tx: Transaction, mailbox_id: int) -> list[Delivery]:
    relabelled = deliveries.c.label.is_distinct_from(_own_label)
    return _where(tx, mailbox_id, deliveries.c.fresh | relabelled)


def wanted(tx: Transaction, mailbox_id: int) -> list[Delivery]:
    return _where(tx, mailbox_id, deliveries.c.wanted.is_not(None))


def begun(tx: Transaction, mailbox_id: int) -> list[Delivery]:
    return _where(tx, mailbox_id, deliveries.c.begun.is_not(None))


def find(tx: Transaction, mailbox_id: int, wanted_digests: Iterable[str]) -> list[Delivery]:
    return _where(tx, mailbox_id, among(tx, deliveries.c.digest, wanted_digests))


def _where(tx: Transaction, mailbox_id: int, condition: sa.ColumnElement[bool]) -> list[Delivery]:
    columns = (deliveries.c[name] for name in ("digest", "identity", *_STATE))
    query = sa.select(*columns, messages.c.id, _own_label, _standing).outerjoin_from(
        deliveries, messages, tx.owns(messages) & (messages.c.identity == deliveries.c.identity)
    )
    rows = tx.rows(query.where(deliveries.c.mailbox_id == mailbox_id, condition))
    return [Delivery(*row) for row in rows]


def add(tx: Transaction, mailbox_id: int, rows: Iterable[tuple[str, str, bool, bool]]) -> None:
    """Rows of (digest, identity, in_junk, fresh). Known ones stay as they are."""
    execute_many(
        tx,
        "INSERT INTO imap_deliveries "
        "(mailbox_id, account_id, digest, identity, in_junk, fresh, news) "
        "VALUES (?, ?, ?, ?, ?, ?, 'found') ON CONFLICT DO NOTHING",
        [(mailbox_id, tx.account_id, *row) for row in rows],
    )


def note_change(tx: Transaction, mailbox_id: int, changed: Iterable[str | None]) -> None:
    chosen = among(tx, deliveries.c.digest, [digest for digest in changed if digest])
    rows = deliveries.update().where(deliveries.c.mailbox_id == mailbox_id, chosen)
    tx.execute(rows.where(deliveries.c.news.is_(None)).values(news="changed"))


def save(tx: Transaction, mailbox_id: int, changed: Collection[Delivery]) -> None:
    if changed:
        row = deliveries.c.mailbox_id == mailbox_id, deliveries.c.digest == sa.bindparam("key")
        values = [{"key": d.digest} | {name: getattr(d, name) for name in _STATE} for d in changed]
        tx.execute(deliveries.update().where(*row), values)


def undone(tx: Transaction, message_ids: Iterable[int]) -> set[int]:
    """Those whose last change of label was an undo."""
    chosen = among(tx, label_changes.c.message_id, message_ids)
    last = sa.select(sa.func.max(label_changes.c.id)).where(chosen).correlate(None)
    query = sa.select(label_changes.c.message_id).join(actions).where(actions.c.kind == "undo")
    latest = label_changes.c.id.in_(last.group_by(label_changes.c.message_id))
    return set(tx.execute(query.where(latest)).scalars())


def ever_synced(tx: Transaction, identities: Iterable[str]) -> dict[str, bool]:
    """For each that was, whether this filter moved it to Junk."""
    query = sa.select(digests.c.identity, digests.c.junked)
    return dict(tx.rows(query.where(tx.owns(digests), among(tx, digests.c.identity, identities))))


def note_synced(tx: Transaction, identities: Iterable[str]) -> None:
    execute_many(
        tx,
        "INSERT INTO imap_digests (account_id, identity, junked) VALUES (?, ?, FALSE) "
        "ON CONFLICT DO NOTHING",
        [(tx.account_id, identity) for identity in identities],
    )


def note_junked(tx: Transaction, identities: Iterable[str]) -> None:
    rows = digests.update().where(tx.owns(digests), among(tx, digests.c.identity, identities))
    tx.execute(rows.values(junked=True))
