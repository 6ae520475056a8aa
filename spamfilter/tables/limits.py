"""Limits on tables. docs/importing.md states them."""

MAX_TABLE_BYTES = 100 << 20
MAX_TABLE_ROWS = 1_000_000
MAX_TABLE_CELLS = 5_000_000
MAX_TABLE_COLUMNS = 2_000
