"""The inbox's lists: what stands where, in which order, and what a search finds."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from spamfilter.app.accounts.accounts import Account
from spamfilter.app.learning.precedence import Scope, narrower
from spamfilter.app.learning.stats import labels_to_ask_for_in
from spamfilter.app.messages.search import find, search_for
from spamfilter.app.model import storage
from spamfilter.app.parallel import batched
from spamfilter.app.scoring.site import has_site_term
from spamfilter.app.scoring.verdicts import MIN_LABELS, scarce_label
from spamfilter.app.upkeep.reclassify import current_rows, update_all_verdicts, update_verdicts
from spamfilter.bayes.counts import HAM, SPAM
from spamfilter.errors import NotFoundError, StoreError
from spamfilter.store import lists, messages
from spamfilter.store.database import Transaction
from spamfilter.store.faults import decoding
from spamfilter.store.history import ActionSummary, latest
from spamfilter.store.lists import MessageRow
from spamfilter.store.model import generations, training_records
from spamfilter.store.model.training_records import TrainingRecord
from spamfilter.store.senders.rules import RuleChange, first_changes
from spamfilter.terms import Label, Verdict

REVIEW_LISTS = ("review", "doubtful", "mistakes")  # The API also offers the first one's two parts.
LISTS = ("unsure", "spam", "ham", "labelled", "all", *REVIEW_LISTS)
PAGE_SIZE = 40
MAX_COUNTED = 1000  # search results, from the current page's first

_RESCORED_IN_ROUNDS = [2 * PAGE_SIZE * 4**power for power in range(9)]  # up to five million
_NO_MESSAGE = "That message is not in the store. It may have been deleted."
_CUT_SHORT = (
    "The search stopped early, as so many messages have the words of that phrase. "
    "Add another word, from: or after: to search the rest."
)


@dataclass(frozen=True)
class ListPage:
    """One page of a list or of a search, with the figures shown around it."""

    rows: list[MessageRow]
    start: int  # the first row's place in the list, from 0
    cursor: int  # the place asked for, moved to where there is a row
    total: int
    has_uncounted: bool  # a search found more than `total`
    why_cut_short: str | None  # a search gave up, so there may be more than `total`
    counts: dict[str, int]
    labels_needed: str | None
    scarce: Label | None  # the one class that has too few labels; Unsure starts with its like
    has_sample: bool
    records: dict[int, TrainingRecord]  # what the last retrain made of each label to review


class HistoryEntry(NamedTuple):
    """An action as the History page lists it."""

    action: ActionSummary
    message: MessageRow | None  # where the action touched just one
    rule: RuleChange | None = None  # the first of those that it changed
    rules: int = 0


def page(account: Account, name: str, query: str = "", at: int = 0, past: int = 0) -> ListPage:
    """Return the page that holds place `at`, or the next place if message `past` is still there.

    Mail whose verdict has changed first leaves the list. Other mail takes its place, and may have
    changed too, so each round rescores a longer stretch.
    """
    found = _page(account, name, query, at, past)
    with suppress(StoreError):  # a store that is full or damaged must still show its mail
        for length in _RESCORED_IN_ROUNDS if name in list(Verdict) else ():
            if all((row.label or row.verdict) == name for row in found.rows):
                break
            start = max(found.start - length // 4, 0)
            with account.write() as tx, decoding("A vector"):
                ids = lists.ids(tx, name, search_for(query), start, length, found.scarce)
                update_verdicts(tx, ids)
            found = _page(account, name, query, at, past)
    return found


def _page(account: Account, name: str, query: str, at: int, past: int) -> ListPage:
    search = search_for(query)
    start = _page_start(at)
    with account.read() as tx:
        live = generations.live(tx)
        totals = storage.totals_of(live)
        sizes = totals.messages
        counts = lists.counts(tx) | {
            "labelled": int(sizes.sum()),
            "doubtful": int(totals.left_out.sum()),
        }
        scarce = _scarce(tx)
        if search is None:
            total, stopped, is_cut_short = counts[name], False, False
            start = min(start, _page_start(total - 1))
            ids = lists.ids(tx, name, None, start, 2 * PAGE_SIZE, scarce, total) if total else []
        else:
            enough, limit = start + 2 * PAGE_SIZE + 1, start + MAX_COUNTED + 1
            found, stopped = find(tx, name, search, scarce, enough, limit)
            total, is_cut_short = len(found), stopped and len(found) < enough
            start = min(start, _page_start(total - 1))
            ids = found[start:]
        has_uncounted = stopped and not is_cut_short
        place = max(min(at - start, len(ids) - 1), 0)
        if place + 1 < len(ids) and ids[place] == past:
            place += 1
        page_offset = _page_start(place)  # that step may have turned the page
        shown = ids[page_offset : page_offset + PAGE_SIZE]
        records = training_records.of(tx, live.id, shown) if name in REVIEW_LISTS else {}
        return ListPage(
            rows=current_rows(tx, shown),
            start=start + page_offset,
            cursor=start + place,
            total=total - 1 if has_uncounted else total,
            has_uncounted=has_uncounted,
            why_cut_short=_CUT_SHORT if is_cut_short else None,
            counts=counts,
            labels_needed=labels_to_ask_for_in(tx),
            scarce=scarce,
            has_sample=lists.has_sample(tx),
            records=records,
        )


def to_label_next(account: Account) -> tuple[Label | None, list[MessageRow]]:
    """Return the one class that has too few labels, if any, and the unsure mail most like it."""
    with account.read() as tx:
        scarce = _scarce(tx)
        ids = lists.ids(tx, "unsure", None, 0, MIN_LABELS, scarce) if scarce else []
        return scarce, current_rows(tx, ids)


def size(account: Account) -> int:
    """Return the number of stored messages."""
    with account.read() as tx:
        return messages.count(tx)


def everything_in(account: Account, name: str, query: str = "") -> list[int]:
    """Return the ids of all messages in a list, or in a search within it.

    They may be deleted unseen, so a list of verdicts is first brought up to date.
    """
    if name in list(Verdict):
        update_all_verdicts(account)
    with account.read() as tx:
        return find(tx, name, search_for(query))[0]


def rows(account: Account, message_ids: Sequence[int]) -> list[MessageRow]:
    """Return the rows of those of these messages that are stored, in the order asked for."""
    with account.read() as tx:
        return current_rows(tx, message_ids)


def row(account: Account, message_id: int) -> MessageRow:
    """Return a message's row, or raise NotFoundError."""
    if not (found := rows(account, [message_id])):
        raise NotFoundError(_NO_MESSAGE)
    return found[0]


def raw(account: Account, message_id: int) -> bytes:
    """Return a message's original bytes, or raise NotFoundError."""
    with account.read() as tx:
        found = messages.raw(tx, message_id)
    if found is None:
        raise NotFoundError(_NO_MESSAGE)
    return found


def is_left_out(account: Account, message_id: int) -> bool:
    """Return whether the message's label is doubtful, so that the adaptive engine leaves it out."""
    with account.read() as tx:
        records = training_records.of(tx, generations.live(tx).id, [message_id])
    return any(record.left_out for record in records.values())


def count_from_sender(account: Account, message: MessageRow) -> int:
    """Return how many messages share this one's sender: 1 if it names no sender."""
    if not message.sender_address:
        return 1
    with account.read() as tx:
        return lists.count_from_sender(tx, message.sender_address)


def from_same_sender(account: Account, message_id: int) -> list[int]:
    """Return the messages that share this one's sender: only itself if it names no sender."""
    address = row(account, message_id).sender_address
    with account.read() as tx:
        return lists.from_sender(tx, address) if address else [message_id]


def labelled_otherwise(account: Account, message_ids: list[int], label: str) -> set[int]:
    """Return those of these messages to which a person gave the other label singly."""
    found = set()
    with account.read() as tx:
        for batch in batched(message_ids):
            contrary = {k: s for k, s in messages.states(tx, batch).items() if s.label != label}
            found |= narrower(tx, contrary, Scope.SELECTION)
    return found


def history(
    account: Account, up_to: int | None = None, limit: int = PAGE_SIZE
) -> list[HistoryEntry]:
    """Return actions, newest first, from the action `up_to` back."""
    with account.read() as tx:
        actions = latest(tx, up_to, limit)
        alone = {a.id: a.first_message_id or 0 for a in actions if a.changed + a.same == 1}
        by_id = {found.id: found for found in current_rows(tx, list(alone.values()))}
        rules = first_changes(tx, (action.id for action in actions))
    return [
        HistoryEntry(action, by_id.get(alone.get(action.id, 0)), *rules.get(action.id, (None, 0)))
        for action in actions
    ]


def _scarce(tx: Transaction) -> Label | None:
    sizes = storage.totals_of(generations.live(tx)).messages
    scarce = scarce_label(sizes[SPAM], sizes[HAM])
    return scarce if scarce and not has_site_term(tx) else None


def _page_start(place: int) -> int:
    return max(place, 0) // PAGE_SIZE * PAGE_SIZE
