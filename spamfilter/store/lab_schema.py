"""The tables that people upload to the Gaussian tab."""

from sqlalchemy import Column, LargeBinary, Table, Text

from spamfilter.store.schema import metadata, owner

lab_uploads = Table(
    "lab_uploads",
    metadata,
    owner(primary_key=True),
    Column("page", Text, primary_key=True),  # each page of the tab keeps one file
    Column("name", Text, nullable=False),
    Column("compressed", LargeBinary, nullable=False),  # the original bytes, through zlib
)
