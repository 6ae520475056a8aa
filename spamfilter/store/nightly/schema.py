"""The tables behind the nightly report. They hold ids and numbers, and no word of any mail."""

from sqlalchemy import JSON, Column, Double, Index, Integer, LargeBinary, Table, Text

from spamfilter.store.schema import metadata, owner, part_of

# Every reclassify notes the verdicts that it changes. The next night takes them for its report.
changes = Table(
    "verdict_changes",
    metadata,
    part_of("messages", "message_id", primary_key=True),
    Column("run_id", Integer, primary_key=True, autoincrement=False),  # 0 until a night takes it
    owner(),
    Column("old_verdict", Text, nullable=False),
    Column("old_score", Double, nullable=False),
    Column("new_verdict", Text),
    Column("new_score", Double),
    Column("shifts", JSON(none_as_null=True)),  # [token id, change in its evidence] pairs
    Index("verdict_changes_by_run", "account_id", "run_id"),
)

# Each known token's evidence at the end of the last night, in parts.
night_terms = Table(
    "night_terms",
    metadata,
    owner(primary_key=True),
    Column("part", Integer, primary_key=True, autoincrement=False),
    Column("engine", Text, nullable=False),
    Column("ids", LargeBinary, nullable=False),
    Column("terms", LargeBinary, nullable=False),
)
