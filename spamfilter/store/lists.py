"""The inbox's lists. Ids are found from indexes alone; only a page's own rows are read."""

from collections.abc import Sequence
from datetime import datetime
from functools import cache
from typing import Any, NamedTuple

import sqlalchemy as sa

from spamfilter.store import list_sizes, search
from spamfilter.store.bulk import among, rows_among
from spamfilter.store.database import ACCOUNT, Transaction
from spamfilter.store.schema import (
    is_labelled,
    is_left_out,
    is_sample,
    is_to_review,
    message_date,
    messages,
    models,
    standing,
    stands_as_ham,
    stands_as_unsure,
)
from spamfilter.store.schema import training_records as records
from spamfilter.terms import Label, Verdict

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
    whole_words: Sequence[str] = ()  # Unlike `words`, these never match a longer word.
    # The index cannot answer these two, so `ids` leaves them to app/messages/search.py.
    phrases: Sequence[str] = ()
    excluded: Sequence[str] = ()  # words or phrases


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


_MINE = sa.select(messages.c.id).where(messages.c.account_id == ACCOUNT)
_ROWS = _MINE.add_columns(*messages.c[MessageRow._fields[1:-1]], message_date.label("date"))
_OF_SAMPLE = _MINE.where(is_sample).limit(1)
_FROM_SENDER = _MINE.where(messages.c.sender_address == sa.bindparam("address"))
_COUNT_FROM_SENDER = _FROM_SENDER.with_only_columns(sa.func.count())
_LIVE = sa.select(models.c.id).where(models.c.account_id == ACCOUNT, models.c.live)
_RECORDS = sa.select(records.c.message_id).where(records.c.model_id == _LIVE.scalar_subquery())
_DOUBTFUL, _MISTAKES = _RECORDS.where(is_left_out), _RECORDS.where(is_to_review)
_EITHER = sa.union(_DOUBTFUL, _MISTAKES).subquery()  # Unlike OR, this reads only their two indexes.
_TO_REVIEW = {
    "review": _RECORDS.where(records.c.message_id.in_(sa.select(_EITHER))),
    "doubtful": _DOUBTFUL,
    "mistakes": _MISTAKES,
}
_COUNT_TO_REVIEW = sa.select(
    _MISTAKES.with_only_columns(sa.func.count()).scalar_subquery(),
    _DOUBTFUL.where(~records.c.to_review).with_only_columns(sa.func.count()).scalar_subquery(),
)


def counts(tx: Transaction) -> dict[str, int]:
    """Return each list's length. Those of Labelled and Doubtful are in the model's totals."""
    found = list_sizes.of(tx)
    mistakes, only_doubtful = tx.run(_COUNT_TO_REVIEW)[0]
    to_review = {"mistakes": mistakes, "review": mistakes + only_doubtful}
    return found | {"all": sum(found.values())} | to_review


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
    from_end = bool(length and limit and wanted is None and offset > length / 2)
    if length and limit and from_end:
        offset, limit = max(length - offset - limit, 0), max(min(limit, length - offset), 0)
    if wanted is None:
        query = _ordered(name, scarce, from_end, by_index=True)
    else:
        query = _searched(tx, name, scarce, wanted)
    found = (
        tx.execute(query.offset(offset).limit(limit), {"account": tx.account_id}).scalars().all()
    )
    return list(reversed(found) if from_end else found)


def first_of_many(
    tx: Transaction, name: str, wanted: Search, scarce: Label | None, number: int, many: int
) -> list[int] | None:
    """Return the first ids that a search finds, if it plainly finds far more. That is quicker."""
    words, others = (wanted.words, wanted.whole_words), wanted._replace(words=(), whole_words=())
    if tried := search.rows_to_try(tx, *words, number):
        top = ids(tx, name, others, 0, tried, scarce)
        found = search.first_matching(tx, top, *words, number) if len(top) == tried else []
        if len(found) == number:
            return found
    if name != "all" or any(others) or not any(words):
        return None
    matching, mine = search.matching(tx, *words), {"account": tx.account_id}
    is_mine = _MINE.where(messages.c.id == matching.selected_columns[0]).exists()
    if not tx.execute(matching.where(is_mine).offset(many - 1).limit(1), mine).first():
        return None
    query = _ordered(name, scarce, False, by_index=True).where((messages.c.id + 0).in_(matching))
    return list(tx.execute(query.limit(number), mine).scalars())


def rows(tx: Transaction, message_ids: Sequence[int]) -> list[MessageRow]:
    """Return the rows of those of these messages that are stored, in the order asked for."""
    found = rows_among(tx, _ROWS, messages.c.id, message_ids)
    by_id = {row.id: MessageRow(*row) for row in found}
    return [by_id[key] for key in message_ids if key in by_id]


def from_sender(tx: Transaction, address: str) -> list[int]:
    """Return the ids of the messages from an address."""
    return [key for (key,) in tx.run(_FROM_SENDER, address=address)]


def senders(tx: Transaction, before: datetime | None) -> list[tuple[int, str]]:
    """Return the id and sender of every message, or of those from before a time."""
    query = sa.select(messages.c.id, messages.c.sender_address).where(tx.owns(messages))
    rows = tx.rows(query.where(*in_period(message_date, Search(before=before))))
    return [(key, sender) for key, sender in rows]


def count_from_sender(tx: Transaction, address: str) -> int:
    """Return the number of messages from an address."""
    return int(tx.run(_COUNT_FROM_SENDER, address=address)[0][0])


def has_sample(tx: Transaction) -> bool:
    """Return whether any of the sample mailbox is stored."""
    return bool(tx.run(_OF_SAMPLE))


@cache
def _ordered(name: str, scarce: Label | None, backwards: bool, *, by_index: bool) -> sa.Select[int]:
    """Select a list's ids in order: by walking its index, or else by sorting them."""

    def rising(key: sa.ColumnElement[Any]) -> sa.ColumnElement[Any]:
        return key.desc() if backwards else key.asc()

    def falling(key: sa.ColumnElement[Any]) -> sa.ColumnElement[Any]:
        return key.asc() if backwards else key.desc()

    key, label, score = messages.c["id", "label", "score"]
    # Adding 0 to a column keeps SQLite from using any index that starts with it.
    mine = _MINE if by_index else sa.select(key).where(messages.c.account_id + 0 == ACCOUNT)
    if name == Verdict.UNSURE and scarce:
        most_like_it = falling(score) if scarce == Label.SPAM else rising(score)
        return mine.where(standing == name, label.is_(None)).order_by(most_like_it, falling(key))
    if name == Verdict.UNSURE:
        return mine.where(stands_as_unsure).order_by(falling(-sa.func.abs(score)), falling(key))
    if name == Verdict.SPAM:  # what a person has labelled is certain, so it comes last
        unlabelled = label.desc().nulls_last() if backwards else label.nulls_first()
        return mine.where(standing == name).order_by(unlabelled, rising(score), rising(key))
    if name in _TO_REVIEW:
        most_doubtful = (
            falling(sa.func.abs(records.c.score)),
            falling(records.c.message_id),
        )
        left_out_first = [falling(records.c.left_out)] if name == "review" else []
        return _TO_REVIEW[name].order_by(*left_out_first, *most_doubtful)
    conditions = {"ham": [stands_as_ham], "labelled": [is_labelled], "all": []}[name]
    return mine.where(*conditions).order_by(falling(message_date), falling(key))


def _searched(tx: Transaction, name: str, scarce: Label | None, wanted: Search) -> sa.Select[int]:
    """Select the ids in a list that a search finds."""
    has_words = bool(wanted.words or wanted.whole_words)
    matching = search.matching(tx, wanted.words, wanted.whole_words)
    few = search.few(tx, matching) if has_words else None
    query = _ordered(name, scarce, False, by_index=few is None)
    key = query.selected_columns[0]
    if few is not None:
        query = query.where(among(tx, key, few))
    elif has_words:
        query = query.where((key + 0).in_(matching))
    return query.where(
        *(contains(messages.c.sender, text) for text in wanted.senders),
        *(contains(messages.c.subject, text) for text in wanted.subjects),
        *(contains(messages.c.recipients, text) for text in wanted.recipients),
        *(contains(messages.c.header_id, text) for text in wanted.header_ids),
        *in_period(message_date, wanted),
        messages.c.id == key if name in _TO_REVIEW else sa.true(),
    )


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
