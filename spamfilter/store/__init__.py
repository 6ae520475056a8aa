"""The schema and every query. A `Transaction` confines each query to one account."""

from spamfilter.store import imap_schema  # noqa: F401  (so that `schema.metadata` is always whole)
