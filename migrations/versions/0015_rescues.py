"""A note of the good labels that went against a sure score, and a retrain for the new engine."""

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    """Add the column, and mark every account's verdicts stale and its retrain due."""
    rescued = sa.Column("rescued", sa.Boolean, nullable=False, server_default=sa.false())
    op.add_column("training_records", rescued)
    op.execute("CREATE INDEX rescues ON training_records (account_id) WHERE rescued")
    op.execute("""
        UPDATE models SET retrain_due = TRUE
        WHERE EXISTS (SELECT 1 FROM messages WHERE account_id = models.account_id)""")
    op.execute("""
        INSERT INTO pending_work SELECT id, 'reclassify', created_at FROM accounts
        WHERE EXISTS (SELECT 1 FROM messages WHERE account_id = accounts.id)
        ON CONFLICT DO NOTHING""")
