"""An account's totals, and the labels that it still needs."""

from dataclasses import dataclass

from spamfilter.app.accounts.accounts import Account
from spamfilter.app.accounts.settings import load_settings
from spamfilter.app.learning.retrain import is_due_in
from spamfilter.app.model import storage
from spamfilter.app.scoring.site import has_site_term
from spamfilter.app.scoring.verdicts import labels_needed
from spamfilter.bayes.counts import HAM, SPAM
from spamfilter.store import messages
from spamfilter.store.database import Transaction
from spamfilter.store.model import generations


@dataclass(frozen=True)
class Stats:
    """An account's totals."""

    messages: int
    spam: int
    ham: int
    tokens: int
    engine: str
    retrain_due: bool
    left_out: int  # doubtful labels, which `spam` and `ham` include


def account_stats(account: Account) -> Stats:
    """Return an account's totals."""
    with account.read() as tx:
        generation = generations.live(tx)
        stored = messages.count(tx)
        settings, due = load_settings(tx), is_due_in(tx)
    totals = storage.totals_of(generation)
    spam, ham = int(totals.messages[SPAM]), int(totals.messages[HAM])
    return Stats(stored, spam, ham, totals.tokens, settings.engine, due, int(totals.left_out.sum()))


def labels_to_ask_for(account: Account) -> str | None:
    """Return a sentence that asks for labels, if the account gets no verdicts without them."""
    with account.read() as tx:
        return labels_to_ask_for_in(tx)


def labels_to_ask_for_in(tx: Transaction) -> str | None:
    """Return the same within a transaction. An account that the site model covers needs none."""
    sizes = storage.totals_of(generations.live(tx)).messages
    return None if has_site_term(tx) else labels_needed(sizes[SPAM], sizes[HAM])
