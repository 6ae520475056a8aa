"""The site's tables. They name accounts by id, but belong to none, and hold no token's text."""

from sqlalchemy import BigInteger, Boolean, Column, Double, Integer, Table, Text

from spamfilter.store.schema import metadata, part_of

# One is live, and there is another while the nightly job builds it.
site_models = Table(
    "site_models",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("live", Boolean, nullable=False),
    sqlite_autoincrement=True,
)

site_tokens = Table(
    "site_tokens",
    metadata,
    part_of("site_models", "model_id", primary_key=True),
    Column("key", BigInteger, primary_key=True),
    Column("ham", Integer, nullable=False),  # messages that hold it
    Column("spam", Integer, nullable=False),
    # A token that just two accounts hold counts for neither, so their ids are kept. Otherwise 0.
    Column("first_holder", Integer, nullable=False),
    Column("second_holder", Integer, nullable=False),
    sqlite_with_rowid=False,
)

# A row for each account that contributed, and one with the reader 0 for all other users.
site_weighings = Table(
    "site_weighings",
    metadata,
    part_of("site_models", "model_id", primary_key=True),
    Column("reader", Integer, primary_key=True),
    Column("log_size_ratio", Double, nullable=False),
    Column("scale", Double, nullable=False),
)

site_rules = Table(
    "site_rules",
    metadata,
    Column("pattern", Text, primary_key=True),  # an address or @domain
    Column("kind", Text, nullable=False),
    sqlite_with_rowid=False,
)
