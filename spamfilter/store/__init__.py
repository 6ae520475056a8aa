"""The schema and every query. A `Transaction` confines each query to one account."""

# So that `schema.metadata` is always whole.
from spamfilter.store import imap_schema, lab_schema, night_schema  # noqa: F401
