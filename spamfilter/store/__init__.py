"""The schema and every query. A query keeps to one account by asking for `tx.owns` or ACCOUNT."""

# So that `schema.metadata` is always whole.
import spamfilter.store.deliveries.schema
import spamfilter.store.imap.schema
import spamfilter.store.lab
import spamfilter.store.nightly.schema
import spamfilter.store.senders.schema
import spamfilter.store.site.schema  # noqa: F401
