"""The tables as they are now. Every change here needs a migration."""

from datetime import UTC, datetime
from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    DateTime,
    Dialect,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TextClause,
    TypeDecorator,
    UniqueConstraint,
    false,
    func,
    text,
)

from spamfilter.terms import now

metadata = MetaData()


class Moment(TypeDecorator[datetime]):
    """An aware time, stored as UTC."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        """Return the time as UTC, without its zone."""
        return None if value is None else value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        """Return the stored time with its zone."""
        return None if value is None else value.replace(tzinfo=UTC)


def part_of(table: str, column: str, **options: Any) -> Column[int]:
    """Return a column that refers to the row which this one is deleted with."""
    return Column(column, ForeignKey(f"{table}.id", ondelete="CASCADE"), nullable=False, **options)


def owner(**options: Any) -> Column[int]:
    """Return the column that gives a row its account."""
    return part_of("accounts", "account_id", **options)


def flag(name: str) -> Column[bool]:
    """Return a column that is false unless it is set."""
    return Column(name, Boolean, nullable=False, server_default=false())


def partial_index(name: str, condition: TextClause, *columns: Any) -> None:
    """Declare an index of some rows. It serves only a query that has the very same condition.

    Migrations make it on either database. Naming PostgreSQL here would slow every start.
    """
    Index(name, *columns, sqlite_where=condition)


accounts = Table(
    "accounts",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    Column("password_hash", Text),
    Column("settings", JSON, nullable=False),  # only those that were changed
    Column("next_token_id", Integer, nullable=False),
    Column("created_at", Moment, nullable=False, default=now),
    flag("is_operator"),
    flag("is_disabled"),
    Column("stamp", BigInteger, nullable=False, server_default="0"),  # see store/model/cache.py
    Column("scored_under", Text, nullable=False, server_default=""),  # see app/staleness.py
    # A digest's link works only while this is the number that it was made with.
    Column("link_series", Integer, nullable=False, server_default="0"),
    sqlite_autoincrement=True,
)

# See store/site_values.py.
site_values = Table(
    "site_values",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", JSON, nullable=False),
)

addresses = Table(
    "addresses",
    metadata,
    Column("address", Text, primary_key=True),  # as `canonical_recipient` spells it
    owner(primary_key=True),
)

api_tokens = Table(
    "api_tokens",
    metadata,
    Column("id", Integer, primary_key=True),
    owner(),
    Column("name", Text, nullable=False),
    Column("digest", Text, key="secret_hash", nullable=False, unique=True),
    Column("created_at", Moment, nullable=False, default=now),
    sqlite_autoincrement=True,
)

# The browsers that are signed in.
sessions = Table(
    "sessions",
    metadata,
    Column("id", Integer, primary_key=True),
    owner(),
    Column("digest", Text, key="secret_hash", nullable=False, unique=True),
    Column("browser", Text, nullable=False),
    Column("address", Text, nullable=False),
    Column("created_at", Moment, nullable=False, default=now),
    sqlite_autoincrement=True,
)

# An account's one invitation or reset link.
password_links = Table(
    "password_links",
    metadata,
    owner(primary_key=True),
    Column("digest", Text, key="secret_hash", nullable=False, unique=True),
    Column("expires_at", Moment, nullable=False),
)

# Every token of every stored message. Ids are dense, start at 1 and are never used again.
tokens = Table(
    "tokens",
    metadata,
    owner(primary_key=True),
    Column("key", BigInteger, primary_key=True),  # a hash of the text
    Column("text", Text, nullable=False),
    Column("id", Integer, nullable=False),
    sqlite_with_rowid=False,
)

messages = Table(
    "messages",
    metadata,
    Column("id", Integer, primary_key=True),
    owner(),
    Column("identity", Text, nullable=False),
    Column("origin", Text, nullable=False),  # the door it came through, or "sample"
    Column("arrived_at", Moment),
    Column("stored_at", Moment, nullable=False, default=now),
    Column("size", Integer, nullable=False),
    Column("label", Text),
    Column("label_source", Text),
    Column("verdict", Text, nullable=False),
    Column("score", Double, nullable=False),
    Column("sender", Text, nullable=False),
    Column("sender_address", Text, nullable=False),
    Column("subject", Text, nullable=False),
    Column("snippet", Text, nullable=False),
    Column("recipients", Text, nullable=False, server_default=""),  # see mail/addressing.py
    Column("header_id", Text, nullable=False, server_default=""),  # the Message-ID
    UniqueConstraint("account_id", "identity"),
    Index("messages_by_account", "account_id", "id"),
    Index("messages_by_sender", "account_id", "sender_address"),
    sqlite_autoincrement=True,
)

# A labelled message stands under its label, whatever the model thinks.
standing = func.coalesce(messages.c.label, messages.c.verdict)
message_date = func.coalesce(messages.c.arrived_at, messages.c.stored_at)
Index("messages_by_standing", messages.c.account_id, standing, messages.c.label, messages.c.score)
Index("messages_by_date", messages.c.account_id, message_date)
is_sample = text("origin = 'sample'")
is_labelled = text("messages.label IS NOT NULL")
stands_as_ham = text("coalesce(messages.label, messages.verdict) = 'ham'")
stands_as_unsure = text("coalesce(messages.label, messages.verdict) = 'unsure'")
partial_index("sample_messages", is_sample, messages.c.account_id)
partial_index("labelled_by_date", is_labelled, messages.c.account_id, message_date)
partial_index("ham_by_date", stands_as_ham, messages.c.account_id, message_date)
partial_index(
    "unsure_by_doubt", stands_as_unsure, messages.c.account_id, -func.abs(messages.c.score)
)

# How many messages stand in each list. Triggers on `messages` keep it.
list_sizes = Table(
    "list_sizes",
    metadata,
    owner(primary_key=True),
    Column("standing", Text, primary_key=True),
    Column("messages", Integer, nullable=False),
)

contents = Table(
    "contents",
    metadata,
    part_of("messages", "message_id", primary_key=True),
    owner(),
    Column("compressed", LargeBinary, nullable=False),  # the original bytes, through zlib
)

# A message has one vector, and a second while a retrain changes the fingerprint.
vectors = Table(
    "vectors",
    metadata,
    part_of("messages", "message_id", primary_key=True),
    Column("fingerprint", Text, primary_key=True),
    owner(),
    Column("ids", LargeBinary, nullable=False),  # see pack_integers in store/model/packing.py
    Column("counts", LargeBinary, nullable=False),
    Column("layout", LargeBinary),
)

# One row a generation. An account has one live model, and another while a retrain builds it.
models = Table(
    "models",
    metadata,
    Column("id", Integer, primary_key=True),
    owner(index=True),
    Column("live", Boolean, nullable=False),
    Column("fingerprint", Text, nullable=False),
    Column("stemming", Boolean, nullable=False),
    Column("alpha", Double, nullable=False),  # with which the correction was learned
    Column("retrain_due", Boolean, nullable=False),
    Column("calibration", JSON, nullable=False),
    Column("totals", JSON, nullable=False),
    Column("histogram", LargeBinary, nullable=False),
    Column("created_at", Moment, nullable=False, default=now),
    sqlite_autoincrement=True,
)

# Counts and corrections of 32 consecutive token ids. The view word_counts spells them out.
model_blocks = Table(
    "model_blocks",
    metadata,
    part_of("models", "model_id", primary_key=True),
    Column("block", Integer, primary_key=True),
    owner(),
    Column("counts", LargeBinary, nullable=False),
    Column("correction", LargeBinary, nullable=False),
    Column("left_out", LargeBinary),  # the counts of messages that are left out; null if all are 0
)

# What a message taught a generation: `label` and `score` in its retrain, `step` since.
training_records = Table(
    "training_records",
    metadata,
    part_of("models", "model_id", primary_key=True),
    part_of("messages", "message_id", primary_key=True, index=True),
    owner(),
    Column("label", Text),
    Column("score", Double),
    Column("step", LargeBinary),
    flag("doubtful"),  # The retrain left the label out.
    flag("left_out"),  # Nobody has confirmed or changed a doubtful label since.
    flag("to_review"),  # see `find_mistakes` in store/model/training_records.py
    flag("rescued"),
)
is_left_out, is_to_review = text("training_records.left_out"), text("training_records.to_review")
_record = training_records.c
_by_doubt = _record.model_id, func.abs(_record.score), _record.message_id
is_rescued = text("training_records.rescued")
partial_index("rescues", is_rescued, _record.account_id)
partial_index("doubtful_labels", is_left_out, *_by_doubt)
partial_index("possible_mistakes", is_to_review, *_by_doubt)

# Actions and runs hold nothing from the mail itself, so deleting a message leaves no trace.
actions = Table(
    "actions",
    metadata,
    Column("id", Integer, primary_key=True),
    owner(index=True),
    Column("kind", Text, nullable=False),
    Column("created_at", Moment, nullable=False, default=now),
    Column("undone_at", Moment),
    flag("in_bulk"),
    sqlite_autoincrement=True,
)

label_changes = Table(
    "label_changes",
    metadata,
    Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    owner(),
    part_of("actions", "action_id", index=True),
    part_of("messages", "message_id", index=True),
    Column("old_label", Text),
    Column("old_source", Text),
    Column("new_label", Text),
    Column("new_source", Text),
    # What the filter had said; null where the message came in bulk with its label.
    Column("verdict_before", Text),
    Column("score_before", Double),
    sqlite_autoincrement=True,
)

was_shown = text("label_changes.verdict_before IS NOT NULL")
partial_index("changes_of_shown_mail", was_shown, label_changes.c.account_id, label_changes.c.id)

# Work that a change has left to do, and when it was last called for. See store/pending.py.
pending_work = Table(
    "pending_work",
    metadata,
    owner(primary_key=True),
    Column("kind", Text, primary_key=True),
    Column("marked_at", Moment, nullable=False),
)

runs = Table(
    "runs",
    metadata,
    Column("id", Integer, primary_key=True),
    owner(index=True),
    Column("kind", Text, nullable=False),
    Column("started_at", Moment, nullable=False),
    Column("finished_at", Moment),
    Column("error", Text),
    Column("figures", JSON, nullable=False),
    sqlite_autoincrement=True,
)
