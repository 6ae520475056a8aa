"""The inbox's lists. Ids are found from indexes alone; only a page's own rows are read."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from spamfilter.store import search
from spamfilter.store.bulk import among
from spamfilter.store.database import Transaction
from spamfilter.store.schema import (
    actions,
    is_mistake,
    is_sample,
    label_changes,
    lessons,
    message_date,
    messages,
    models,
    standing,
)

Condition = sa.ColumnElement[bool]

REVIEW = "review"  # the kind of action by which a person settles a possible mistake


class Search(NamedTuple):
    """All of `words` anywhere, and each of the others as typed within its field."""

    words: Sequence[str] = ()
    senders: Sequence[str] = ()
    subjects: Sequence[str] = ()


class MessageRow(NamedTuple):
    id: int
    sender: str
    sender_address: str
    subject: str
    snippet: str
    label: str | None
    label_source: str | None
    verdict: str
    score: float
    origin: str
    date: datetime


def counts(tx: Transaction) -> dict[str, int]:
    """The length of each list but Labelled, which the model's totals give for nothing."""
    found = {name: _count(tx, _standing_under(tx, name)) for name in ("unsure", "spam", "ham")}
    return found | {"all": sum(found.values()), "mistakes": _count(tx, _mistakes(tx))}


def ids(
    tx: Transaction, name: str, wanted: Search | None, offset: int = 0, limit: int | None = None
) -> list[int]:
    """A stretch of a list, in its order."""
    query = _ordered(tx, name)
    if wanted is not None:
        query = query.where(_one_of(search.matching(tx, wanted.words)))
        query = query.where(*(_holds(messages.c.sender, text) for text in wanted.senders))
        query = query.where(*(_holds(messages.c.subject, text) for text in wanted.subjects))
    return list(tx.execute(query.offset(offset).limit(limit)).scalars())


def rows(tx: Transaction, message_ids: Sequence[int]) -> list[MessageRow]:
    """In the order asked for."""
    query = sa.select(*(messages.c[name] for name in MessageRow._fields[:-1]), message_date)
    found = tx.rows(query.where(tx.owns(messages), among(tx, messages.c.id, message_ids)))
    by_id = {row[0]: MessageRow(*row) for row in found}
    return [by_id[key] for key in message_ids if key in by_id]


def from_sender(tx: Transaction, address: str) -> list[int]:
    return list(tx.execute(_from_sender(tx, address)).scalars())


def count_from_sender(tx: Transaction, address: str) -> int:
    return _count(tx, _from_sender(tx, address))


def has_sample(tx: Transaction) -> bool:
    return bool(tx.rows(sa.select(messages.c.id).where(tx.owns(messages), is_sample).limit(1)))


def _ordered(tx: Transaction, name: str) -> sa.Select[int]:
    newest = messages.c.id.desc()
    if name == "unsure":
        return _standing_under(tx, name).order_by(sa.func.abs(messages.c.score), newest)
    if name == "spam":  # what a person has labelled is certain, so it comes last
        order = messages.c.label.nulls_first(), messages.c.score, messages.c.id
        return _standing_under(tx, name).order_by(*order)
    if name == "mistakes":
        return _mistakes(tx)
    query = sa.select(messages.c.id).where(tx.owns(messages)).order_by(message_date.desc(), newest)
    if name == "ham":
        return query.where(_one_of(_standing_under(tx, name)))
    if name == "labelled":
        labelled = _standing_under(tx, "spam", "ham").where(messages.c.label.is_not(None))
        return query.where(_one_of(labelled))
    return query


def _standing_under(tx: Transaction, *names: str) -> sa.Select[int]:
    query = sa.select(messages.c.id).where(tx.owns(messages), standing.in_(names))
    return query.correlate(None)


def _from_sender(tx: Transaction, address: str) -> sa.Select[int]:
    return sa.select(messages.c.id).where(tx.owns(messages), messages.c.sender_address == address)


def _mistakes(tx: Transaction) -> sa.Select[int]:
    """Mail that scored against its label just before the last retrain learned it.

    A label that a person has reviewed is left out, for as long as it stands.
    """
    reviewed = sa.exists().where(
        label_changes.c.message_id == messages.c.id,
        label_changes.c.new_label == messages.c.label,
        actions.c.id == label_changes.c.action_id,
        actions.c.kind == REVIEW,
        actions.c.undone_at.is_(None),
    )
    live = sa.select(models.c.id).where(tx.owns(models), models.c.live).scalar_subquery()
    query = sa.select(lessons).where(tx.owns(lessons), lessons.c.model_id == live, is_mistake)
    wrong = query.subquery()
    # The sum keeps SQLite from starting at the account's messages and looking up each lesson.
    query = sa.select(messages.c.id).join(wrong, wrong.c.message_id + 0 == messages.c.id)
    most_doubtful = sa.func.abs(wrong.c.score).desc(), messages.c.id.desc()
    return query.where(messages.c.label == wrong.c.label, ~reviewed).order_by(*most_doubtful)


def _one_of(chosen: sa.Select[int]) -> Condition:
    """The sum makes SQLite walk the list's own index, and not read and sort every chosen row."""
    return (messages.c.id + 0).in_(chosen)


def _holds(column: sa.Column[Any], text: str) -> Condition:
    """SQLite folds only ASCII letters, so the usual cases of other scripts are spelled out."""
    spellings = {text} if text.isascii() else {text, text.lower(), text.upper(), text.capitalize()}
    return sa.or_(*(column.icontains(each, autoescape=True) for each in sorted(spellings)))


def _count(tx: Transaction, query: sa.Select[int]) -> int:
    counting = query.with_only_columns(sa.func.count(), maintain_column_froms=True).order_by(None)
    return int(tx.execute(counting).scalar_one())
