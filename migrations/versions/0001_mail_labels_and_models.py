"""Accounts, mail, labels and models."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

COUNT_COLUMNS = ("ham_occurrences", "spam_occurrences", "ham_messages", "spam_messages")


def upgrade() -> None:
    create_accounts()
    create_mail()
    create_models()
    create_history()
    on_sqlite = op.get_bind().dialect.name == "sqlite"
    create_search_index(on_sqlite)
    create_word_counts_view(on_sqlite)


def required(name: str, kind: Any, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False, **options)


def part_of(table: str, name: str, **options: Any) -> sa.Column[int]:
    parent = sa.ForeignKey(f"{table}.id", ondelete="CASCADE")
    return sa.Column(name, sa.Integer, parent, nullable=False, **options)


def owner(**options: Any) -> sa.Column[int]:
    return part_of("accounts", "account_id", **options)


def create_numbered(name: str, *columns: Any, id_type: Any = sa.Integer) -> None:
    number = sa.Column("id", id_type, primary_key=True)
    op.create_table(name, number, *columns, sqlite_autoincrement=True)


def create_accounts() -> None:
    create_numbered(
        "accounts",
        required("name", sa.Text, unique=True),
        sa.Column("password_hash", sa.Text),
        required("settings", sa.JSON),
        required("next_token_id", sa.Integer),
        required("created_at", sa.DateTime),
    )
    create_numbered(
        "api_tokens",
        owner(),
        required("name", sa.Text),
        required("digest", sa.Text, unique=True),
        required("created_at", sa.DateTime),
    )


def create_mail() -> None:
    op.create_table(
        "tokens",
        owner(primary_key=True),
        sa.Column("key", sa.BigInteger, primary_key=True),
        required("text", sa.Text),
        required("id", sa.Integer),
        sqlite_with_rowid=False,
    )
    create_numbered(
        "messages",
        owner(),
        required("identity", sa.Text),
        required("origin", sa.Text),
        sa.Column("arrived_at", sa.DateTime),
        required("stored_at", sa.DateTime),
        required("size", sa.Integer),
        sa.Column("label", sa.Text),
        sa.Column("label_source", sa.Text),
        required("verdict", sa.Text),
        required("score", sa.Double),
        required("sender", sa.Text),
        required("sender_address", sa.Text),
        required("subject", sa.Text),
        required("snippet", sa.Text),
        sa.UniqueConstraint("account_id", "identity"),
    )
    standing, date = sa.text("coalesce(label, verdict)"), sa.text("coalesce(arrived_at, stored_at)")
    op.create_index("messages_by_account", "messages", ["account_id", "id"])
    op.create_index("messages_by_sender", "messages", ["account_id", "sender_address"])
    op.create_index("messages_by_standing", "messages", ["account_id", standing, "label", "score"])
    op.create_index("messages_by_date", "messages", ["account_id", date])
    create_partial_index("sample_messages", "messages", "account_id", "origin = 'sample'")
    op.create_table(
        "contents",
        part_of("messages", "message_id", primary_key=True),
        owner(),
        required("compressed", sa.LargeBinary),
    )
    op.create_table(
        "vectors",
        part_of("messages", "message_id", primary_key=True),
        sa.Column("fingerprint", sa.Text, primary_key=True),
        owner(),
        required("ids", sa.LargeBinary),
        required("counts", sa.LargeBinary),
    )


def create_models() -> None:
    create_numbered(
        "models",
        owner(index=True),
        required("live", sa.Boolean),
        required("fingerprint", sa.Text),
        required("stemming", sa.Boolean),
        required("alpha", sa.Double),
        required("retrain_due", sa.Boolean),
        required("calibration", sa.JSON),
        required("totals", sa.JSON),
        required("spectrum", sa.LargeBinary),
        required("created_at", sa.DateTime),
    )
    op.create_table(
        "model_blocks",
        part_of("models", "model_id", primary_key=True),
        sa.Column("block", sa.Integer, primary_key=True),
        owner(),
        required("counts", sa.LargeBinary),
        required("correction", sa.LargeBinary),
    )
    op.create_table(
        "lessons",
        part_of("models", "model_id", primary_key=True),
        part_of("messages", "message_id", primary_key=True, index=True),
        owner(),
        sa.Column("label", sa.Text),
        sa.Column("score", sa.Double),
        sa.Column("error", sa.Double),
        sa.Column("step", sa.LargeBinary),
    )
    create_partial_index("mistakes", "lessons", "model_id", "(score > 0) <> (label = 'spam')")


def create_history() -> None:
    create_numbered(
        "actions",
        owner(index=True),
        required("kind", sa.Text),
        required("created_at", sa.DateTime),
        sa.Column("undone_at", sa.DateTime),
    )
    create_numbered(
        "label_changes",
        owner(),
        part_of("actions", "action_id", index=True),
        part_of("messages", "message_id", index=True),
        sa.Column("old_label", sa.Text),
        sa.Column("old_source", sa.Text),
        sa.Column("new_label", sa.Text),
        sa.Column("new_source", sa.Text),
        sa.Column("verdict_before", sa.Text),
        sa.Column("score_before", sa.Double),
        id_type=sa.BigInteger().with_variant(sa.Integer, "sqlite"),
    )
    create_numbered(
        "runs",
        owner(index=True),
        required("kind", sa.Text),
        required("started_at", sa.DateTime),
        sa.Column("finished_at", sa.DateTime),
        sa.Column("error", sa.Text),
        required("figures", sa.JSON),
    )


def create_partial_index(name: str, table: str, column: str, condition: str) -> None:
    where = sa.text(condition)
    op.create_index(name, table, [column], sqlite_where=where, postgresql_where=where)


def create_search_index(on_sqlite: bool) -> None:
    if on_sqlite:
        options = "tokenize = 'ascii', detail = none, columnsize = 0"
        op.execute(f"CREATE VIRTUAL TABLE message_words USING fts5(words, {options})")
        return
    op.create_table(
        "message_words", part_of("messages", "rowid", primary_key=True), required("words", sa.Text)
    )
    words = "array_to_tsvector(array_remove(string_to_array(words, ' '), ''))"
    op.execute(f"CREATE INDEX message_words_by_word ON message_words USING gin ({words})")


def create_word_counts_view(on_sqlite: bool) -> None:
    """Spell out the live model: a block is 32 tokens of four little-endian 32-bit counts."""

    def byte(offset: int) -> str:
        place = f"tokens.id % 32 * 16 + {offset}"
        if not on_sqlite:
            return f"get_byte(counts, {place})"
        high, low = (
            f"instr('123456789ABCDEF', substr(hex(substr(counts, {place} + 1, 1)), {digit}, 1))"
            for digit in (1, 2)
        )
        return f"({high} * 16 + {low})"

    columns = ", ".join(
        " + ".join(f"{byte(4 * number + place)} * {256**place}" for place in range(4))
        + f" AS {name}"
        for number, name in enumerate(COUNT_COLUMNS)
    )
    op.execute(f"""
        CREATE VIEW word_counts AS SELECT * FROM (
            SELECT accounts.name AS account, tokens.text AS token, {columns}
            FROM accounts
            JOIN models ON models.account_id = accounts.id AND models.live
            JOIN tokens ON tokens.account_id = accounts.id
            JOIN model_blocks ON model_id = models.id AND block = tokens.id / 32
        ) AS all_tokens WHERE ham_messages + spam_messages > 0""")
