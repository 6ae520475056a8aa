"""Where a mail server last saw the messages that their owner moved, uploaded or deleted."""

from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa

from spamfilter.store.bulk import insert
from spamfilter.store.database import Transaction
from spamfilter.store.deliveries.schema import sightings
from spamfilter.store.schema import messages
from spamfilter.terms import now


class Sighting(NamedTuple):
    """A row of `sightings`, where the columns are explained."""

    in_junk: bool
    only_uploaded: bool = False
    folder: str = ""


def last(tx: Transaction, identity: str) -> Sighting | None:
    """Return where the message was last seen, if it was."""
    query = sa.select(*sightings.c[Sighting._fields])
    rows = tx.rows(query.where(tx.owns(sightings), sightings.c.identity == identity))
    return next(map(Sighting._make, rows), None)


def stored_in(tx: Transaction, folder: str) -> list[int]:
    """Return the ids of the stored messages that were last seen in a folder."""
    is_its = tx.owns(messages) & (messages.c.identity == sightings.c.identity)
    query = sa.select(messages.c.id).join_from(sightings, messages, is_its).order_by(messages.c.id)
    return list(tx.execute(query.where(tx.owns(sightings), sightings.c.folder == folder)).scalars())


def save(tx: Transaction, identity: str, sighting: Sighting) -> None:
    """Note where the message is now."""
    values = sighting._asdict() | {"seen_at": now()}
    row = insert(tx, sightings).values(account_id=tx.account_id, identity=identity, **values)
    tx.execute(row.on_conflict_do_update(index_elements=sightings.primary_key, set_=values))


def delete_before(tx: Transaction, moment: datetime) -> None:
    """Delete the sightings from before a time."""
    tx.execute(sightings.delete().where(tx.owns(sightings), sightings.c.seen_at < moment))
