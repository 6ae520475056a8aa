"""The work that changes have left to do."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    """Make the table, and mark all verdicts stale: until now, labels could leave them so."""
    owner = sa.ForeignKey("accounts.id", ondelete="CASCADE")
    op.create_table(
        "pending_work",
        sa.Column("account_id", sa.Integer, owner, primary_key=True),
        sa.Column("kind", sa.Text, primary_key=True),
        sa.Column("marked_at", sa.DateTime, nullable=False),
    )
    op.execute("INSERT INTO pending_work SELECT id, 'reclassify', created_at FROM accounts")
