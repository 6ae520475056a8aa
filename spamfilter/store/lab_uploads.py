"""The files that an account has uploaded to the Gaussian tab."""

import zlib
from typing import NamedTuple

import sqlalchemy as sa

from spamfilter.store.database import Transaction
from spamfilter.store.lab_schema import lab_uploads


class StoredTable(NamedTuple):
    name: str
    data: bytes


def find(tx: Transaction, page: str) -> StoredTable | None:
    query = sa.select(lab_uploads.c.name, lab_uploads.c.compressed)
    row = tx.execute(query.where(tx.owns(lab_uploads), lab_uploads.c.page == page)).first()
    return None if row is None else StoredTable(row.name, zlib.decompress(row.compressed))


def replace(tx: Transaction, page: str, upload: StoredTable) -> None:
    remove(tx, page)
    row = {"page": page, "name": upload.name, "compressed": zlib.compress(upload.data, 1)}
    tx.execute(lab_uploads.insert().values(account_id=tx.account_id, **row))


def remove(tx: Transaction, page: str) -> None:
    tx.execute(lab_uploads.delete().where(tx.owns(lab_uploads), lab_uploads.c.page == page))
