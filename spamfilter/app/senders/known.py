"""Keeping the index of known senders, and the note of the spam that imitates them."""

from collections import Counter
from collections.abc import Iterable, Sequence

from spamfilter.app import staleness
from spamfilter.app.accounts.accounts import Account
from spamfilter.app.parallel import batched
from spamfilter.app.scoring.impersonation import resemblances_of
from spamfilter.app.scoring.known_senders import Entry, entries_of_address, entries_of_good_mail
from spamfilter.app.scoring.senders import STRANGER
from spamfilter.mail.authentication import DMARC_FAILED
from spamfilter.store import messages
from spamfilter.store.database import Transaction
from spamfilter.store.history import LabelChange
from spamfilter.store.senders import claims, correspondents, known
from spamfilter.terms import Label


def follow_labels(tx: Transaction, changes: Sequence[LabelChange], *, in_bulk: bool) -> None:
    """Follow labels that have changed. Among labels `in_bulk`, the retrain finds the imitations."""
    good = {
        change.message_id: 1 if change.new_label == Label.HAM else -1
        for change in changes
        if Label.HAM in (change.old_label, change.new_label)
    }
    entries: Counter[Entry] = Counter()
    for sign, claim in zip(good.values(), claims.of(tx, list(good)), strict=True):
        for entry in entries_of_good_mail(claim):
            entries[entry] += sign
    known.add(tx, entries)
    known.set_imitations(tx, {c.message_id: None for c in changes if c.old_label == Label.SPAM})
    junked = [change.message_id for change in changes if change.new_label == Label.SPAM]
    known.set_imitations(tx, {} if in_bulk else _imitations(tx, junked))


def follow_confirmations(tx: Transaction, message_ids: Sequence[int]) -> None:
    """Follow labels that start or cease to be in bulk, which matters if their mail failed DMARC."""
    if any(DMARC_FAILED in claim.results for claim in claims.of(tx, message_ids)):
        staleness.mark(tx)


def add_addresses(tx: Transaction, addresses: Iterable[str]) -> None:
    """Index addresses that are new in sent mail."""
    known.add(tx, Counter(entry for address in addresses for entry in entries_of_address(address)))


def update_known_senders(account: Account) -> None:
    """Work both out afresh, so that they depend on the labels and not on their order.

    It also follows a new list of public suffixes. Labelling waits only if something differs.
    """
    with account.read() as tx:
        is_right = not _corrections(tx)
    if not is_right:
        with account.write() as tx:
            known.add(tx, _corrections(tx))
            staleness.mark(tx)
    with account.read() as tx:
        old, new = known.imitations(tx), _imitations(tx, messages.with_label(tx, Label.SPAM))
    if differing := [key for key in old.keys() | new.keys() if old.get(key) != new.get(key)]:
        with account.write() as tx:
            still_spam = messages.with_label(tx, Label.SPAM, differing)
            known.set_imitations(tx, dict.fromkeys(differing) | _imitations(tx, still_spam))
            staleness.mark(tx)


def _corrections(tx: Transaction) -> dict[Entry, int]:
    """Return what must be added to each entry's sources to make them right."""
    right = Counter(
        e for address in correspondents.everybody(tx) for e in entries_of_address(address)
    )
    for page in batched(messages.with_label(tx, Label.HAM)):
        for claim, number in Counter(claims.of(tx, page)).items():
            for entry in entries_of_good_mail(claim):
                right[entry] += number
    right.subtract(known.whole(tx))
    return {entry: number for entry, number in right.items() if number}


def _imitations(tx: Transaction, message_ids: list[int]) -> dict[int, str]:
    """Return the known sender whom each of these messages imitates, where it does."""
    found = {}
    for page in batched(message_ids):
        resemblances = resemblances_of(tx, claims.of(tx, page), [STRANGER] * len(page))
        for key, (impersonation, *_) in zip(page, resemblances, strict=True):
            if impersonation and impersonation.known:
                found[key] = impersonation.known
    return found
