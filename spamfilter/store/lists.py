"""The inbox's lists. Ids are found from indexes alone; only a page's own rows are read."""

from collections.abc import Sequence
from datetime import datetime
from functools import cache
from typing import Any, NamedTuple

import sqlalchemy as sa

from spamfilter.store import list_sizes, search
from spamfilter.store.bulk import among
from spamfilter.store.database import ACCOUNT, Transaction
from spamfilter.store.schema import (
    actions,
    is_labelled,
    is_mistake,
    is_sample,
    label_changes,
    lessons,
    message_date,
    messages,
    models,
    standing,
    stands_as_ham,
    stands_as_unsure,
)
from spamfilter.terms import ActionKind, Label, Verdict

Condition = sa.ColumnElement[bool]

# A search that finds up to this many reads their rows and sorts them. With more, it is quicker to
# walk the list's index until enough are found.
MAX_SORTED = 4000


class Search(NamedTuple):
    """A search: all of `words` anywhere, and each of the others as typed within its field."""

    words: Sequence[str] = ()
    senders: Sequence[str] = ()
    subjects: Sequence[str] = ()
    recipients: Sequence[str] = ()
    header_ids: Sequence[str] = ()
    after: datetime | None = None  # from this time on
    before: datetime | None = None
    whole_words: Sequence[str] = ()  # which, unlike `words`, are no starts of longer ones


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
    found = list_sizes.of(tx)
    return found | {"all": sum(found.values()), "mistakes": _count(tx, _mistakes())}


def ids(
    tx: Transaction,
    name: str,
    wanted: Search | None,
    offset: int = 0,
    limit: int | None = None,
    scarce: Label | None = None,
    length: int | None = None,
) -> list[int]:
    """Return the ids in a part of a list, or of a search within it, in the list's order.

    While labels of one class are `scarce`, Unsure starts with the mail that is most like it.
    Given the list's `length`, a part is counted off from whichever end is nearer.
    """
    from_end = bool(length and limit and offset > length / 2)
    if length and limit and from_end:
        offset, limit = max(length - offset - limit, 0), max(min(limit, length - offset), 0)
    query = _ordered(name, scarce, from_end)
    if wanted is not None:
        query = query.where(*_conditions(tx, wanted))
    found = list(
        tx.execute(query.offset(offset).limit(limit), {"account": tx.account_id}).scalars()
    )
    return found[::-1] if from_end else found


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


@cache
def _ordered(name: str, scarce: Label | None, backwards: bool) -> sa.Select[int]:
    """Select a list's ids in the order of its index."""

    def rising(key: sa.ColumnElement[Any]) -> sa.ColumnElement[Any]:
        return key.desc() if backwards else key.asc()

    def falling(key: sa.ColumnElement[Any]) -> sa.ColumnElement[Any]:
        return key.asc() if backwards else key.desc()

    key, label, score = messages.c["id", "label", "score"]
    mine = sa.select(key).where(messages.c.account_id == ACCOUNT)
    if name == Verdict.UNSURE and scarce:
        most_like_it = falling(score) if scarce == Label.SPAM else rising(score)
        return mine.where(standing == name, label.is_(None)).order_by(most_like_it, falling(key))
    if name == Verdict.UNSURE:
        return mine.where(stands_as_unsure).order_by(falling(-sa.func.abs(score)), falling(key))
    if name == Verdict.SPAM:  # what a person has labelled is certain, so it comes last
        unlabelled = label.desc().nulls_last() if backwards else label.nulls_first()
        return mine.where(standing == name).order_by(unlabelled, rising(score), rising(key))
    if name in ("doubtful", "mistakes"):
        query = _mistakes() if name == "mistakes" else _against_label().where(lessons.c.left_out)
        return query.order_by(falling(sa.func.abs(lessons.c.score)), falling(key))
    conditions = {"ham": [stands_as_ham], "labelled": [is_labelled], "all": []}[name]
    return mine.where(*conditions).order_by(falling(message_date), falling(key))


def _from_sender(tx: Transaction, address: str) -> sa.Select[int]:
    return sa.select(messages.c.id).where(tx.owns(messages), messages.c.sender_address == address)


@cache
def _mistakes() -> sa.Select[int]:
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
    return _against_label().where(~reviewed)


def _against_label() -> sa.Select[int]:
    """Select the mail that the last retrain scored against the label which it still has."""
    live = sa.select(models.c.id).where(models.c.account_id == ACCOUNT, models.c.live)
    # The sum keeps SQLite from starting at the account's messages and looking up each lesson.
    query = sa.select(messages.c.id).join(lessons, lessons.c.message_id + 0 == messages.c.id)
    query = query.where(lessons.c.model_id == live.scalar_subquery(), is_mistake)
    return query.where(messages.c.label == lessons.c.label)


def _has_words(tx: Transaction, wanted: Search) -> Condition:
    matching = search.matching(tx, wanted.words, wanted.whole_words)
    few = tx.execute(matching.limit(MAX_SORTED + 1)).scalars().all()
    if len(few) <= MAX_SORTED:
        return among(tx, messages.c.id, few)
    # Adding 0 makes SQLite walk the list's own index, and not read and sort every selected row.
    return (messages.c.id + 0).in_(matching)


def _conditions(tx: Transaction, wanted: Search) -> list[Condition]:
    return [
        *([_has_words(tx, wanted)] if wanted.words or wanted.whole_words else []),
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
    return int(tx.execute(counting, {"account": tx.account_id}).scalar_one())
