"""The tables about deliveries."""

from sqlalchemy import JSON, BigInteger, Column, Double, ForeignKey, Index, Integer, Table, Text

from spamfilter.store.schema import Moment, flag, metadata, owner

# A verdict as it was given. Mail for a recipient with no account has no owner, subject or terms.
delivery_records = Table(
    "delivery_records",
    metadata,
    Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    Column("account_id", ForeignKey("accounts.id", ondelete="CASCADE")),
    Column("delivered_at", Moment, nullable=False),
    Column("door", Text, nullable=False),  # spamd, milter or imap
    Column("recipient", Text, nullable=False),  # as the mail server named it
    Column("identity", Text, nullable=False),
    Column("sender", Text, nullable=False),  # the From address
    Column("header_id", Text, nullable=False),  # the Message-ID, without its brackets
    Column("verdict", Text, nullable=False),
    Column("score", Double, nullable=False),
    Column("points", Double, nullable=False),
    flag("found_in_junk"),  # A sync found it in Junk, where this filter had not put it.
    Column("subject", Text, nullable=False),
    Column("terms", JSON, nullable=False),  # pairs of name and evidence
    Index("records_by_time", "account_id", "delivered_at"),
    Index("records_by_identity", "account_id", "identity"),
    sqlite_autoincrement=True,
)

# The whole site's running totals, for /metrics. They hold nothing of any message.
delivery_counts = Table(
    "delivery_counts",
    metadata,
    Column("door", Text, primary_key=True),
    Column("outcome", Text, primary_key=True),  # a verdict, or "unchecked"
    Column("within_ms", Integer, primary_key=True, autoincrement=False),  # the latency's bucket
    Column("deliveries", BigInteger, nullable=False),
    Column("seconds", Double, nullable=False),
    Column("last_at", Moment, nullable=False),
)

# How far each account's digests have come.
digests = Table(
    "digests",
    metadata,
    owner(primary_key=True),
    Column("made_at", Moment),
    Column("last_record_id", BigInteger, nullable=False),
    Column("error", Text),
)

# Where a mail server last saw a message that its owner moved, uploaded or deleted.
sightings = Table(
    "sightings",
    metadata,
    owner(primary_key=True),
    Column("identity", Text, primary_key=True),
    flag("in_junk"),  # else in a folder for good mail
    flag("only_uploaded"),  # so its original may still lie elsewhere
    Column("seen_at", Moment, nullable=False),
    Column("folder", Text, nullable=False, server_default=""),
)
