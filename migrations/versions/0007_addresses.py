"""The addresses whose mail belongs to an account."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    """Make the table."""
    owner = sa.ForeignKey("accounts.id", ondelete="CASCADE")
    op.create_table(
        "addresses",
        sa.Column("address", sa.Text, primary_key=True),
        sa.Column("account_id", sa.Integer, owner, nullable=False),
    )
