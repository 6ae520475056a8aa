"""Each known token's evidence at the end of the last night, to tell which tokens have moved."""

from collections.abc import Iterator

import numpy as np
import sqlalchemy as sa

from spamfilter.store.database import Transaction
from spamfilter.store.model import vocabulary
from spamfilter.store.model.packing import (
    Array,
    Arrays,
    compress,
    decompress,
    pack_integers,
    unpack_integers,
)
from spamfilter.store.nightly.schema import night_terms

PART_TOKENS = 50_000
TERM_TYPE = np.dtype("<f4")


def replace(tx: Transaction, engine: str, ids: Array, terms: Array) -> None:
    """Store the terms of `ids` in place of the last night's. `terms` has shape (k, all ids)."""
    tx.execute(night_terms.delete().where(tx.owns(night_terms)))
    insert = night_terms.insert().values(account_id=tx.account_id, engine=engine)
    for part, start in enumerate(range(0, len(ids), PART_TOKENS)):
        some = ids[start : start + PART_TOKENS]
        row = {
            "ids": pack_integers(some),
            "terms": compress(terms[:, some].astype(TERM_TYPE).tobytes()),
        }
        tx.execute(insert.values(part=part), row)


def parts(tx: Transaction, engine: str) -> Iterator[Arrays]:
    """Yield token ids with their terms, shape (k, ids), unless that night used another engine."""
    query = sa.select(night_terms.c.ids, night_terms.c.terms)
    for row in tx.execute(query.where(tx.owns(night_terms), night_terms.c.engine == engine)):
        (ids, _), (terms,) = unpack_integers([row.ids]), decompress([row.terms])
        yield ids, np.frombuffer(terms, TERM_TYPE).reshape(-1, len(ids))


def verify(tx: Transaction) -> None:
    """Raise ValueError unless every engine's terms unpack, and are those of possible token ids."""
    engines = sa.select(night_terms.c.engine).where(tx.owns(night_terms)).distinct()
    for engine in tx.execute(engines).scalars().all():
        for ids, terms in parts(tx, engine):
            if ids.min() < 0 or ids.max() >= vocabulary.size(tx) or not np.isfinite(terms).all():
                raise ValueError("an id or a term is out of range")
