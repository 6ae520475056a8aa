"""The tables that people upload to the Gaussian tab."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    owner = sa.ForeignKey("accounts.id", ondelete="CASCADE")
    op.create_table(
        "lab_uploads",
        sa.Column("account_id", sa.Integer, owner, primary_key=True),
        sa.Column("page", sa.Text, primary_key=True),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("compressed", sa.LargeBinary, nullable=False),
    )
