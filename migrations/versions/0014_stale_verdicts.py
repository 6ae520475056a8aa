"""The site's settings that each account's stored verdicts follow."""

import hashlib
import zlib

import sqlalchemy as sa
from alembic import op

from spamfilter.mail.headers import topmost_fields

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    """Bring the tables up to date."""
    _note_site_settings()
    _drop_strong_tokens()
    _rename_to_match_the_code()
    _fill_in_what_schema_0004_lacked()
    _decide_waiting_moves_again()


def _note_site_settings() -> None:
    """Leave every account that has mail stale, as earlier releases did not mark every change."""
    op.add_column("accounts", sa.Column("scored_under", sa.Text, nullable=False, server_default=""))
    op.execute("""
        UPDATE accounts SET scored_under = 'unknown'
        WHERE id IN (SELECT account_id FROM messages)""")
    op.execute("ALTER TABLE trusted_servers DROP COLUMN configured")


def _drop_strong_tokens() -> None:
    """Drop the ranking of tokens, which a server now keeps in memory."""
    op.drop_table("strong_tokens")


def _rename_to_match_the_code() -> None:
    """Rename two things, and drop the error that only the rough reverse of a step needed."""
    op.execute("ALTER TABLE models RENAME COLUMN spectrum TO histogram")
    op.execute("ALTER TABLE lessons RENAME TO training_records")
    op.execute("ALTER TABLE training_records DROP COLUMN error")
    op.drop_index("ix_lessons_message_id")
    op.create_index("ix_training_records_message_id", "training_records", ["message_id"])


def _fill_in_what_schema_0004_lacked() -> None:
    """Give vectors an empty layout, copies their `new_since`, and deliveries fingerprints."""
    connection = op.get_bind()
    layouts = sa.text("UPDATE vectors SET layout = :empty WHERE layout IS NULL")
    connection.execute(layouts, {"empty": bytes(12)})

    synced = "coalesce(synced_at, created_at)"
    on_sqlite = connection.dialect.name == "sqlite"
    day_before = f"datetime({synced}, '-1 day')" if on_sqlite else f"{synced} - interval '1 day'"
    op.execute(f"""
        UPDATE imap_copies SET new_since = (
            SELECT {day_before} FROM imap_mailboxes m JOIN imap_folders f ON f.mailbox_id = m.id
            WHERE f.id = imap_copies.folder_id)
        WHERE new_since IS NULL""")

    lacking = sa.text("""
        SELECT mailbox_id, digest, messages.id FROM imap_deliveries
        JOIN messages USING (account_id, identity) WHERE fingerprint IS NULL""")
    content = sa.text("SELECT compressed FROM contents WHERE message_id = :id")
    update = sa.text("""
        UPDATE imap_deliveries SET fingerprint = :fingerprint
        WHERE mailbox_id = :mailbox_id AND digest = :digest""")
    for row in connection.execute(lacking).mappings().all():
        try:
            fields = topmost_fields(zlib.decompress(connection.scalar(content, {**row}) or b""))
        except (zlib.error, TypeError):  # Damage must not keep the store from opening.
            continue
        names = "message-id", "received", "date", "from", "subject"
        unfolded = b"\n".join(b" ".join(fields.get(name, b"").split()) for name in names)
        connection.execute(
            update, {**row, "fingerprint": hashlib.sha256(unfolded).hexdigest()[:32]}
        )


def _decide_waiting_moves_again() -> None:
    """Count as new the unlabelled mail that waits to be moved, so that its verdict is checked."""
    op.execute("""
        UPDATE imap_deliveries SET fresh = true
        WHERE side = 'inbox' AND wanted IN ('junk', 'unsure') AND label IS NULL""")
