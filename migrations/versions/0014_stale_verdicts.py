"""The site's settings that each account's stored verdicts follow."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    """Bring the tables up to date."""
    _note_site_settings()
    _drop_strong_tokens()
    _rename_to_match_the_code()


def _note_site_settings() -> None:
    """Start with the defaults. Where a site has other settings, its mail is reclassified."""
    op.add_column("accounts", sa.Column("scored_under", sa.Text, nullable=False, server_default=""))
    op.execute("""
        UPDATE accounts SET scored_under = 'unknown'
        WHERE id IN (SELECT account_id FROM trusted_servers WHERE configured IS NOT NULL)
            OR EXISTS (SELECT 1 FROM site_models)""")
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
