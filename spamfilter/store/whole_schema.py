"""The metadata with every feature's tables in it. Most commands need only a few of them."""

import spamfilter.store.deliveries.schema
import spamfilter.store.imap.schema
import spamfilter.store.lab
import spamfilter.store.nightly.schema
import spamfilter.store.senders.schema
import spamfilter.store.site.schema  # noqa: F401
from spamfilter.store.schema import metadata

__all__ = ["metadata"]
