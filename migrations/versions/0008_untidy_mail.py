"""Which actions were made in bulk, which labels are left out, and each vector's layout."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    """Add the columns, and find the actions in bulk."""
    for table, name in (("actions", "in_bulk"), ("lessons", "doubtful"), ("lessons", "left_out")):
        op.add_column(table, sa.Column(name, sa.Boolean, nullable=False, server_default=sa.false()))
    op.add_column("model_blocks", sa.Column("left_out", sa.LargeBinary))
    op.add_column("vectors", sa.Column("layout", sa.LargeBinary))
    op.execute("""
        UPDATE actions SET in_bulk = TRUE WHERE kind IN ('train', 'label', 'sync', 'undo', 'redo')
        AND id IN (SELECT action_id FROM label_changes GROUP BY action_id HAVING count(*) > 20)""")
