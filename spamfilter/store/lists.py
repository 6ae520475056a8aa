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
from spamfilter.terms import ActionKind, Label, Verdict

Condition = sa.ColumnElement[bool]


class Search(NamedTuple):
    """A search: all of `words` anywhere, and each of the others as typed within its field."""

    words: Sequence[str] = ()
    senders: Sequence[str] = ()
    subjects: Sequence[str] = ()
    recipients: Sequence[str] = ()
    header_ids: Sequence[str] = ()
    after: datetime | None = None  # from this time on
    before: datetime | None = None


class MessageRow(NamedTuple):
    """What a list shows of a message."""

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
    """Return each list's length. Those of Labelled and Doubtful are in the model's totals."""
    found = {verdict.value: _count(tx, _in_class(tx, verdict)) for verdict in Verdict}
    return found | {"all": sum(found.values()), "mistakes": _count(tx, _mistakes(tx))}


def ids(
    tx: Transaction,
    name: str,
    wanted: Search | None,
    offset: int = 0,
    limit: int | None = None,
    scarce: Label | None = None,
) -> list[int]:
    """Return the ids in a part of a list, or of a search within it, in the list's order.

    While labels of one class are `scarce`, Unsure starts with the mail that is most like it.
    """
    query = _ordered(tx, name, scarce)
    if wanted is not None:
        query = query.where(*_conditions(tx, wanted))
    return list(tx.execute(query.offset(offset).limit(limit)).scalars())


def rows(tx: Transaction, message_ids: Sequence[int]) -> list[MessageRow]:
    """Return the rows of those of these messages that are stored, in the order asked for."""
    query = sa.select(*(messages.c[name] for name in MessageRow._fields[:-1]), message_date)
    found = tx.rows(query.where(tx.owns(messages), among(tx, messages.c.id, message_ids)))
    by_id = {row.id: MessageRow(*row) for row in found}
    return [by_id[key] for key in message_ids if key in by_id]


def from_sender(tx: Transaction, address: str) -> list[int]:
    """Return the ids of the messages from an address."""
    return list(tx.execute(_from_sender(tx, address)).scalars())


def senders(tx: Transaction, before: datetime | None) -> list[tuple[int, str]]:
    """Return the id and sender of every message, or of those from before a time."""
    query = sa.select(messages.c.id, messages.c.sender_address).where(tx.owns(messages))
    rows = tx.rows(query.where(*in_period(message_date, Search(before=before))))
    return [(key, sender) for key, sender in rows]


def count_from_sender(tx: Transaction, address: str) -> int:
    """Return the number of messages from an address."""
    return _count(tx, _from_sender(tx, address))


def has_sample(tx: Transaction) -> bool:
    """Return whether any of the sample mailbox is stored."""
    return bool(tx.rows(sa.select(messages.c.id).where(tx.owns(messages), is_sample).limit(1)))


def _ordered(tx: Transaction, name: str, scarce: Label | None) -> sa.Select[int]:
    newest = messages.c.id.desc()
    if name == Verdict.UNSURE:
        score = messages.c.score
        orders = {Label.SPAM: score.desc(), Label.HAM: score.asc(), None: sa.func.abs(score)}
        return _in_class(tx, name).order_by(orders[scarce], newest)
    if name == Verdict.SPAM:  # what a person has labelled is certain, so it comes last
        order = messages.c.label.nulls_first(), messages.c.score, messages.c.id
        return _in_class(tx, name).order_by(*order)
    if name == "doubtful":
        return _against_label(tx, lessons.c.left_out)
    if name == "mistakes":
        return _mistakes(tx)
    query = sa.select(messages.c.id).where(tx.owns(messages)).order_by(message_date.desc(), newest)
    if name == Verdict.HAM:
        return query.where(_one_of(_in_class(tx, name)))
    if name == "labelled":
        labelled = _in_class(tx, *Label).where(messages.c.label.is_not(None))
        return query.where(_one_of(labelled))
    return query


def _in_class(tx: Transaction, *names: str) -> sa.Select[int]:
    """Select the messages whose label, or else verdict, is one of these."""
    query = sa.select(messages.c.id).where(tx.owns(messages), standing.in_(names))
    return query.correlate(None)


def _from_sender(tx: Transaction, address: str) -> sa.Select[int]:
    return sa.select(messages.c.id).where(tx.owns(messages), messages.c.sender_address == address)


def _mistakes(tx: Transaction) -> sa.Select[int]:
    """Select the mail that scored against its label just before the last retrain learned it.

    A label that a person has reviewed is left out, for as long as it stands.
    """
    reviewed = sa.exists().where(
        label_changes.c.message_id == messages.c.id,
        label_changes.c.new_label == messages.c.label,
        actions.c.id == label_changes.c.action_id,
        actions.c.kind == ActionKind.REVIEW,
        actions.c.undone_at.is_(None),
    )
    return _against_label(tx).where(~reviewed)


def _against_label(tx: Transaction, *conditions: Condition) -> sa.Select[int]:
    """Select the mail that the last retrain scored against its label, the furthest first."""
    live = sa.select(models.c.id).where(tx.owns(models), models.c.live).scalar_subquery()
    query = sa.select(lessons).where(tx.owns(lessons), lessons.c.model_id == live, is_mistake)
    wrong = query.where(*conditions).subquery()
    # The sum keeps SQLite from starting at the account's messages and looking up each lesson.
    query = sa.select(messages.c.id).join(wrong, wrong.c.message_id + 0 == messages.c.id)
    most_doubtful = sa.func.abs(wrong.c.score).desc(), messages.c.id.desc()
    return query.where(messages.c.label == wrong.c.label).order_by(*most_doubtful)


def _one_of(id_query: sa.Select[int]) -> Condition:
    """Return the condition that a message's id is among those that a query selects.

    Adding 0 makes SQLite walk the list's own index, and not read and sort every selected row.
    """
    return (messages.c.id + 0).in_(id_query)


def _conditions(tx: Transaction, wanted: Search) -> list[Condition]:
    return [
        *([_one_of(search.matching(tx, wanted.words))] if wanted.words else []),
        *(contains(messages.c.sender, text) for text in wanted.senders),
        *(contains(messages.c.subject, text) for text in wanted.subjects),
        *(contains(messages.c.recipients, text) for text in wanted.recipients),
        *(contains(messages.c.header_id, text) for text in wanted.header_ids),
        *in_period(message_date, wanted),
    ]


def in_period(time: sa.ColumnElement[Any], wanted: Search) -> list[Condition]:
    """Return the conditions that a time lies between a search's dates."""
    from_start = [time >= wanted.after] if wanted.after else []
    return from_start + ([time < wanted.before] if wanted.before else [])


def contains(column: sa.Column[Any], text: str) -> Condition:
    """Return the condition that a column contains a text, in any letter case.

    SQLite folds only ASCII letters, so the usual cases of other scripts are spelled out.
    """
    spellings = {text} if text.isascii() else {text, text.lower(), text.upper(), text.capitalize()}
    return sa.or_(*(column.icontains(each, autoescape=True) for each in sorted(spellings)))


def _count(tx: Transaction, query: sa.Select[int]) -> int:
    counting = query.with_only_columns(sa.func.count(), maintain_column_froms=True).order_by(None)
    return int(tx.execute(counting).scalar_one())
