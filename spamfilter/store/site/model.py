"""The stored site model. Every query for an account leaves out the tokens hidden from it."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import sqlalchemy as sa

from spamfilter.store.bulk import among, execute_many
from spamfilter.store.database import Transaction
from spamfilter.store.model.packing import Array, Arrays
from spamfilter.store.schema import is_sample, messages, tokens
from spamfilter.store.site.schema import site_models, site_tokens, site_weighings
from spamfilter.terms import NOBODY

PAGE = 20_000  # tokens written or deleted in one transaction

_WEIGHING = (
    sa.select(*site_weighings.c["model_id", "log_size_ratio", "scale"])
    .join(site_models)
    .where(site_models.c.live, site_weighings.c.reader.in_([NOBODY, sa.bindparam("account")]))
    .order_by(site_weighings.c.reader.desc())
)


def weighing(tx: Transaction) -> Any:
    """Return the live model's id with the account's weighing of it, or None with no model."""
    return tx.execute(_WEIGHING, {"account": tx.account_id}).first()


def counts_by_key(tx: Transaction, model_id: int, keys: Array) -> Arrays:
    """Return those of these keys that count for the account, ascending, with their counts."""
    wanted = among(tx, site_tokens.c.key, keys.tolist())
    return _counts(tx, model_id, site_tokens.c.key, wanted)


def counts_by_id(tx: Transaction, model_id: int, ids: Array | None) -> Arrays:
    """Return those of these token ids, or of all, that count for the account, with their counts."""
    wanted = sa.true() if ids is None else among(tx, tokens.c.id, ids.tolist())
    in_both = sa.and_(tx.owns(tokens), tokens.c.key == site_tokens.c.key, wanted)
    return _counts(tx, model_id, tokens.c.id, in_both)


def _counts(
    tx: Transaction, model_id: int, name: sa.Column[int], wanted: sa.ColumnElement[bool]
) -> Arrays:
    query = sa.select(name, site_tokens.c.ham, site_tokens.c.spam)
    query = query.where(site_tokens.c.model_id == model_id, wanted)
    if tx.account_id != NOBODY:
        holders = site_tokens.c["first_holder", "second_holder"]
        query = query.where(*(holder != tx.account_id for holder in holders))
    rows = np.array(list(map(tuple, tx.rows(query))), np.int64).reshape(-1, 3)
    rows = rows[rows[:, 0].argsort()]
    return rows[:, 0], rows[:, 1:]


def newest_labelled(tx: Transaction, label: str, limit: int) -> list[int]:
    """Return the ids of the account's newest messages with a label, without the sample mail."""
    query = sa.select(messages.c.id).where(tx.owns(messages), messages.c.label == label)
    query = query.where(sa.text(f"NOT {is_sample.text}"))
    query = query.order_by(messages.c.arrived_at.desc().nulls_last(), messages.c.identity)
    return list(tx.execute(query.limit(limit)).scalars())


def model_ids(tx: Transaction) -> list[int]:
    """Return the ids of all site models, with any that a killed job left behind."""
    return list(tx.execute(sa.select(site_models.c.id)).scalars())


def create(tx: Transaction, weighings: Mapping[int, tuple[float, float]]) -> int:
    """Add a model that is not yet live and has no tokens, and return its id."""
    row = site_models.insert().values(live=False).returning(site_models.c.id)
    model_id: int = tx.execute(row).scalar_one()
    sql = "INSERT INTO site_weighings (model_id, reader, log_size_ratio, scale) VALUES (?, ?, ?, ?)"
    execute_many(tx, sql, ((model_id, reader, *values) for reader, values in weighings.items()))
    return model_id


def add_tokens(tx: Transaction, model_id: int, rows: Iterable[Iterable[int]]) -> None:
    """Add tokens, each as its key, its two counts and its two holders."""
    sql = """INSERT INTO site_tokens (model_id, key, ham, spam, first_holder, second_holder)
        VALUES (?, ?, ?, ?, ?, ?)"""
    execute_many(tx, sql, ((model_id, *row) for row in rows))


def make_live(tx: Transaction, model_id: int | None) -> None:
    """Make a model the live one, or with None leave none live."""
    tx.execute(site_models.update().values(live=site_models.c.id == (model_id or 0)))


def delete_page(tx: Transaction, model_id: int) -> bool:
    """Delete a page of a model, so that no writer waits long. Return whether it is gone."""
    its_own = site_tokens.c.model_id == model_id
    last = sa.select(site_tokens.c.key).where(its_own).order_by(site_tokens.c.key)
    if (key := tx.execute(last.offset(PAGE).limit(1)).scalar()) is not None:
        tx.execute(site_tokens.delete().where(its_own, site_tokens.c.key < key))
        return False
    tx.execute(site_models.delete().where(site_models.c.id == model_id))
    return True
