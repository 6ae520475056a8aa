"""Compressed vectors and blocks, a search index with no copy of the words, and quicker lists."""

import re
from collections.abc import Callable
from typing import Any

import lz4.block
import numpy as np
import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"

PAGE = 500
PLANE_BYTES = 128
COUNT_COLUMNS = ("ham_occurrences", "spam_occurrences", "ham_messages", "spam_messages")
INDEXED_WORD = re.compile(rb"[0-9a-z\x80-\xff]+")
# A value that was damaged becomes this, which cannot be unpacked either.
DAMAGED = b"\xff"


def part_of(table: str, column: str, **options: Any) -> sa.Column[int]:
    """Return a column that refers to the row which this one is deleted with."""
    parent = sa.ForeignKey(f"{table}.id", ondelete="CASCADE")
    return sa.Column(column, sa.Integer, parent, nullable=False, **options)


def upgrade() -> None:
    """Pack what is stored anew, and add the tables and indexes."""
    on_sqlite = op.get_bind().dialect.name == "sqlite"
    op.add_column("accounts", sa.Column("stamp", sa.BigInteger, nullable=False, server_default="0"))
    anything = "random()" if on_sqlite else "CAST(random() * 2 ^ 62 AS bigint)"
    op.execute(f"UPDATE accounts SET stamp = {anything}")
    op.create_table(
        "strong_tokens",
        part_of("models", "model_id", primary_key=True),
        part_of("accounts", "account_id"),
        sa.Column("engine", sa.Text, nullable=False),
        sa.Column("alpha", sa.Double, nullable=False),
        sa.Column("ham", sa.Integer, nullable=False),
        sa.Column("spam", sa.Integer, nullable=False),
        sa.Column("token_keys", sa.JSON, nullable=False),
    )
    _repack("vectors", ("message_id", "fingerprint"), ("ids", "counts"), _vector)
    _repack("model_blocks", ("model_id", "block"), ("counts", "correction"), _block)
    _repack("night_terms", ("account_id", "part"), ("ids", "terms"), _terms)
    _replace_word_counts(on_sqlite)
    _replace_search_index(on_sqlite)
    _keep_list_sizes(on_sqlite)
    _index_review_lists()
    for name, order, condition in (
        ("labelled_by_date", "coalesce(arrived_at, stored_at)", "label IS NOT NULL"),
        ("ham_by_date", "coalesce(arrived_at, stored_at)", "coalesce(label, verdict) = 'ham'"),
        ("unsure_by_doubt", "(-abs(score))", "coalesce(label, verdict) = 'unsure'"),
    ):
        op.execute(f"CREATE INDEX {name} ON messages (account_id, {order}) WHERE {condition}")
    op.execute("""
        CREATE INDEX changes_of_shown_mail ON label_changes (account_id, id)
        WHERE verdict_before IS NOT NULL""")


def _repack(
    name: str,
    key: tuple[str, str],
    columns: tuple[str, str],
    convert: Callable[[bytes, bytes], tuple[bytes, bytes]],
) -> None:
    """Convert two columns of every row, a page at a time."""
    connection = op.get_bind()
    # SQLite lets damage turn a value into text that cannot be read, so only bytes are asked for.
    names = ("rowid",) if connection.dialect.name == "sqlite" else key
    table = sa.table(name, *map(sa.column, (*names, *columns)))
    keys, bound = table.c[names], [f"key_{each}" for each in names]
    values = (sa.cast(column, sa.LargeBinary) for column in table.c[columns])
    page = sa.select(*keys, *values).order_by(*keys).limit(PAGE)
    update = table.update().where(sa.tuple_(*keys) == sa.tuple_(*map(sa.bindparam, bound)))
    rows = connection.execute(page).all()
    while rows:
        changes = []
        for *place, first, second in rows:
            try:
                new = convert(first, second)
            except (ValueError, TypeError):  # damage must not keep the store from opening
                new = DAMAGED, DAMAGED
            changes.append(dict(zip((*bound, *columns), (*place, *new), strict=True)))
        connection.execute(update, changes)
        rows = connection.execute(page.where(sa.tuple_(*keys) > sa.tuple_(*place))).all()


def _planes(data: bytes, width: int = 4) -> bytes:
    """Return the lowest byte of each integer, then the next byte of each, and so on up to four."""
    integers = np.frombuffer(data, f"<u{width}").astype("<u4")
    return integers.view(np.uint8).reshape(-1, 4).T.tobytes()


def _vector(ids: bytes, counts: bytes) -> tuple[bytes, bytes]:
    width = 4 * len(counts) // len(ids) if ids else 1
    return lz4.block.compress(_planes(ids)), lz4.block.compress(_planes(counts, width))


def _block(counts: bytes, correction: bytes) -> tuple[bytes, bytes]:
    planes = _planes(counts)
    if len(planes) != 4 * PLANE_BYTES:
        raise ValueError("a block has another size")
    used = max(-(-len(planes.rstrip(b"\0")) // PLANE_BYTES), 1)
    return planes[: used * PLANE_BYTES], lz4.block.compress(correction)


def _terms(ids: bytes, terms: bytes) -> tuple[bytes, bytes]:
    return lz4.block.compress(_planes(ids)), lz4.block.compress(terms)


def _replace_word_counts(on_sqlite: bool) -> None:
    """Spell out the live model: a block is up to four planes of 32 tokens' four counts."""

    def byte(offset: int) -> str:
        place = f"tokens.id % 32 * 4 + {offset}"
        if not on_sqlite:
            return f"CASE WHEN {place} < length(counts) THEN get_byte(counts, {place}) ELSE 0 END"
        digits = f"hex(substr(counts, {place} + 1, 1)) || '00'"
        high, low = (f"instr('123456789ABCDEF', substr({digits}, {at}, 1))" for at in (1, 2))
        return f"({high} * 16 + {low})"

    columns = ", ".join(
        " + ".join(f"{byte(PLANE_BYTES * plane + number)} * {256**plane}" for plane in range(4))
        + f" AS {name}"
        for number, name in enumerate(COUNT_COLUMNS)
    )
    query = f"""
        SELECT * FROM (
            SELECT accounts.name AS account, tokens.text AS token, {columns}
            FROM accounts
            JOIN models ON models.account_id = accounts.id AND models.live
            JOIN tokens ON tokens.account_id = accounts.id
            JOIN model_blocks ON model_id = models.id AND block = tokens.id / 32
        ) AS all_tokens WHERE ham_messages + spam_messages > 0"""
    if on_sqlite:
        op.execute("DROP VIEW word_counts")
    # Replacing it keeps what was granted on it, and the views that were built on it.
    op.execute(f"CREATE {'' if on_sqlite else 'OR REPLACE'} VIEW word_counts AS {query}")


def _replace_search_index(on_sqlite: bool) -> None:
    checksums = op.create_table(
        "search_checksums",
        part_of("messages", "message_id", primary_key=True),
        part_of("accounts", "account_id"),
        sa.Column("checksum", sa.Integer, nullable=False),
    )
    connection = op.get_bind()
    as_bytes = "CAST(words AS BLOB)" if on_sqlite else "convert_to(words, 'UTF8')"
    query = sa.text(f"""
        SELECT messages.id, account_id, {as_bytes} FROM messages
        JOIN message_words ON message_words.rowid = messages.id
        WHERE messages.id > :last AND account_id + 0 IN (SELECT id FROM accounts)
        ORDER BY messages.id LIMIT {PAGE}""")
    last = 0
    while rows := connection.execute(query, {"last": last}).all():
        sums = [
            {"message_id": key, "account_id": account_id, "checksum": _checksum(words or b"")}
            for key, account_id, words in rows
        ]
        connection.execute(checksums.insert(), sums)
        last = rows[-1][0]
    if on_sqlite:
        options = "content = '', tokenize = 'ascii', detail = none"
        op.execute("ALTER TABLE message_words RENAME TO old_words")
        op.execute(f"CREATE VIRTUAL TABLE message_words USING fts5(words, {options})")
        op.execute("INSERT INTO message_words (rowid, words) SELECT rowid, words FROM old_words")
        op.execute("DROP TABLE old_words")


def _checksum(words: bytes) -> int:
    return sum(b"".join(set(INDEXED_WORD.findall(words.lower()))))


def _index_review_lists() -> None:
    flag = sa.Column("to_review", sa.Boolean, nullable=False, server_default=sa.false())
    op.add_column("lessons", flag)
    op.execute("""
        UPDATE lessons SET to_review = TRUE WHERE (score > 0) <> (label = 'spam')
        AND label = (SELECT label FROM messages WHERE id = lessons.message_id)
        AND NOT EXISTS (
            SELECT 1 FROM label_changes JOIN actions ON actions.id = action_id
            WHERE label_changes.message_id = lessons.message_id AND new_label = lessons.label
            AND kind = 'review' AND undone_at IS NULL)""")
    op.drop_index("mistakes")
    for name, condition in (("doubtful_labels", "left_out"), ("possible_mistakes", "to_review")):
        columns = "model_id, abs(score), message_id"
        op.execute(f"CREATE INDEX {name} ON lessons ({columns}) WHERE {condition}")


def _keep_list_sizes(on_sqlite: bool) -> None:
    op.create_table(
        "list_sizes",
        part_of("accounts", "account_id", primary_key=True),
        sa.Column("standing", sa.Text, primary_key=True),
        sa.Column("messages", sa.Integer, nullable=False),
    )

    def add(rows: str) -> str:
        return f"""
            INSERT INTO list_sizes SELECT account_id, coalesce(label, verdict), count(*)
            FROM {rows} AS added WHERE account_id IN (SELECT id FROM accounts) GROUP BY 1, 2
            ON CONFLICT (account_id, standing)
            DO UPDATE SET messages = list_sizes.messages + excluded.messages"""

    op.execute(add("messages"))
    if on_sqlite:
        _make_row_triggers()
        return
    # A trigger for each row would make PostgreSQL keep a version of the size for each.
    op.execute(f"""
        CREATE FUNCTION keep_list_sizes() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            IF TG_OP <> 'INSERT' THEN
                UPDATE list_sizes SET messages = messages - gone.number FROM (
                    SELECT account_id, coalesce(label, verdict) AS standing, count(*) AS number
                    FROM old_rows GROUP BY 1, 2
                ) AS gone
                WHERE list_sizes.account_id = gone.account_id
                AND list_sizes.standing = gone.standing;
            END IF;
            IF TG_OP <> 'DELETE' THEN {add("new_rows")}; END IF;
            RETURN NULL;
        END $$""")
    old, new = "OLD TABLE AS old_rows", "NEW TABLE AS new_rows"
    for event, tables in (("insert", new), ("update", f"{old} {new}"), ("delete", old)):
        op.execute(f"""
            CREATE TRIGGER list_sizes_on_{event} AFTER {event} ON messages REFERENCING {tables}
            FOR EACH STATEMENT EXECUTE FUNCTION keep_list_sizes()""")


def _make_row_triggers() -> None:
    add = """
        INSERT INTO list_sizes SELECT id, coalesce(new.label, new.verdict), 1
        FROM accounts WHERE id = new.account_id
        ON CONFLICT (account_id, standing) DO UPDATE SET messages = messages + 1;"""
    take = """
        UPDATE list_sizes SET messages = messages - 1
        WHERE account_id = old.account_id AND standing = coalesce(old.label, old.verdict);"""
    for name, event, statements in (
        ("insert", "INSERT", add),
        ("update", "UPDATE OF label, verdict", take + add),
        ("delete", "DELETE", take),
    ):
        op.execute(
            f"CREATE TRIGGER list_sizes_on_{name} AFTER {event} ON messages BEGIN {statements} END"
        )
