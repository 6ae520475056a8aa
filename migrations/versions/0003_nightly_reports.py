"""Changed verdicts, and the last night's model, for the nightly report."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "verdict_changes",
        part_of("messages", "message_id", primary_key=True),
        sa.Column("run_id", sa.Integer, primary_key=True, autoincrement=False),
        part_of("accounts", "account_id"),
        sa.Column("old_verdict", sa.Text, nullable=False),
        sa.Column("old_score", sa.Double, nullable=False),
        sa.Column("new_verdict", sa.Text),
        sa.Column("new_score", sa.Double),
        sa.Column("shifts", sa.JSON),
    )
    op.create_index("verdict_changes_by_run", "verdict_changes", ["account_id", "run_id"])
    op.create_table(
        "night_terms",
        part_of("accounts", "account_id", primary_key=True),
        sa.Column("part", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("engine", sa.Text, nullable=False),
        sa.Column("ids", sa.LargeBinary, nullable=False),
        sa.Column("terms", sa.LargeBinary, nullable=False),
    )


def part_of(table: str, name: str, *, primary_key: bool = False) -> sa.Column[int]:
    parent = sa.ForeignKey(f"{table}.id", ondelete="CASCADE")
    return sa.Column(name, sa.Integer, parent, nullable=False, primary_key=primary_key)
