"""The files that an account has uploaded to the Gaussian tab."""

import hashlib
import zlib
from typing import NamedTuple

from sqlalchemy import Column, LargeBinary, Table, Text, select

from spamfilter.store.database import Transaction
from spamfilter.store.schema import metadata, owner

lab_uploads = Table(
    "lab_uploads",
    metadata,
    owner(primary_key=True),
    Column("page", Text, primary_key=True),  # each page of the tab keeps one file
    Column("name", Text, nullable=False),
    Column("compressed", LargeBinary, nullable=False),  # the original bytes, through zlib
)


class StoredTable(NamedTuple):
    """An uploaded file's name and bytes."""

    name: str
    data: bytes

    @property
    def checksum(self) -> str:
        """A short hash, by which a page can tell whether its file has been replaced."""
        return hashlib.sha256(self.data).hexdigest()[:12]


def find(tx: Transaction, page: str) -> StoredTable | None:
    """Return a page's file, or None if it has none."""
    query = select(lab_uploads.c.name, lab_uploads.c.compressed)
    row = tx.execute(query.where(tx.owns(lab_uploads), lab_uploads.c.page == page)).first()
    return None if row is None else StoredTable(row.name, zlib.decompress(row.compressed))


def replace(tx: Transaction, page: str, upload: StoredTable) -> None:
    """Store a page's file in place of any earlier one."""
    delete(tx, page)
    row = {"page": page, "name": upload.name, "compressed": zlib.compress(upload.data, 1)}
    tx.execute(lab_uploads.insert().values(account_id=tx.account_id, **row))


def delete(tx: Transaction, page: str) -> None:
    """Delete a page's file."""
    tx.execute(lab_uploads.delete().where(tx.owns(lab_uploads), lab_uploads.c.page == page))
