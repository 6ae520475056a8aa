"""Making the search index anew from the stored mail, as a backup does not hold it."""

from dataclasses import replace

from spamfilter.app.parallel import StoredMail, parsed_batches
from spamfilter.app.preparation import search_words
from spamfilter.app.progress import Progress
from spamfilter.store import accounts, messages, search
from spamfilter.store.database import Transaction


def rebuild_search_index(site: Transaction, workers: int, progress: Progress) -> None:
    """Index the mail of every account. A damaged message has no words."""
    search.clear(site.connection)
    for account_id in accounts.ids_by_name(site.connection).values():
        tx = replace(site, account_id=account_id)
        ids, done = messages.ids(tx), 0
        mails = (StoredMail(key, raw or b"") for key, _, _, raw in messages.with_bytes(tx, ids))
        for batch in parsed_batches(mails, search_words, workers):
            search.add(tx, {mail.id: words for mail, words in batch})
            done += len(batch)
            progress("Indexing", done, len(ids))
