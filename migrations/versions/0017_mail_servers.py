"""An address may belong to several accounts, and a mail server's users' moves are followed."""

import sqlalchemy as sa
from alembic import op

revision = "0017"
down_revision = "0016"


def upgrade() -> None:
    """Widen the key of the addresses, and make the table of sightings."""
    op.execute("CREATE TABLE old_addresses AS SELECT address, account_id FROM addresses")
    op.drop_table("addresses")
    op.create_table("addresses", sa.Column("address", sa.Text, primary_key=True), _owner())
    op.execute("""
        INSERT INTO addresses SELECT address, account_id FROM old_addresses
        WHERE account_id IN (SELECT id FROM accounts)""")
    op.drop_table("old_addresses")
    op.create_table(
        "sightings",
        _owner(),
        sa.Column("identity", sa.Text, primary_key=True),
        sa.Column("in_junk", sa.Boolean, nullable=False, server_default=sa.false()),
        sa.Column("only_uploaded", sa.Boolean, nullable=False, server_default=sa.false()),
        sa.Column("seen_at", sa.DateTime, nullable=False),
    )


def _owner() -> sa.Column[int]:
    account = sa.ForeignKey("accounts.id", ondelete="CASCADE")
    return sa.Column("account_id", sa.Integer, account, primary_key=True)
