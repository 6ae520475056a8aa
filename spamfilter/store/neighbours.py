"""The mail whose verdicts a few labels are most likely to change, found from indexes alone."""

from collections.abc import Iterable

import sqlalchemy as sa

from spamfilter.store.database import Transaction
from spamfilter.store.lists import MessageRow
from spamfilter.store.schema import messages, standing
from spamfilter.terms import Verdict


def of(tx: Transaction, labelled: Iterable[MessageRow], number: int) -> set[int]:
    """Return the ids of up to so many messages of each of these kinds.

    They are the newest mail, and the unlabelled mail on each side of each cut-off. For each of the
    `labelled`, they are its sender's newest mail and the mail that had about its score, as its
    copies did.
    """
    mine, score = sa.select(messages.c.id).where(tx.owns(messages)), messages.c.score

    def called(verdict: str) -> sa.Select[int]:
        return mine.where(standing == verdict, messages.c.label.is_(None))

    newest = mine.order_by(messages.c.id.desc())
    queries = [
        newest,
        called(Verdict.HAM).order_by(score.desc()),
        called(Verdict.UNSURE).order_by(score),
        called(Verdict.UNSURE).order_by(score.desc()),
        called(Verdict.SPAM).order_by(score),
    ]
    for row in labelled:
        queries += [
            called(row.verdict).where(score >= row.score).order_by(score),
            called(row.verdict).where(score < row.score).order_by(score.desc()),
            newest.where(messages.c.sender_address == row.sender_address),
        ]
    return {key for query in queries for key in tx.execute(query.limit(number)).scalars()}
