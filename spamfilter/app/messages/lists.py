"""The inbox's lists: what stands where, in which order, and what a search finds."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from spamfilter.app.accounts import Account
from spamfilter.app.messages.labels import PERSON
from spamfilter.app.model import reclassify, storage
from spamfilter.app.model.verdicts import labels_needed
from spamfilter.bayes.counts import HAM, SPAM
from spamfilter.errors import NotFoundError
from spamfilter.store import lists, messages, timeline
from spamfilter.store.lists import MessageRow, Search
from spamfilter.store.model import generations, training_records
from spamfilter.store.timeline import ActionSummary
from spamfilter.tokens import split_words

LISTS = ("unsure", "spam", "ham", "labelled", "all", "mistakes")
PAGE_SIZE = 40
MAX_COUNTED = 1000  # search results past the page in hand
MAX_SEARCH_TERMS = 20

_IN_FIELD = re.compile(r'(?<!\S)(from|subject):\s*(?:"([^"]*)"|(\S+))', re.IGNORECASE)
_NO_MESSAGE = "That message is not in the store. It may have been deleted."


@dataclass(frozen=True)
class ListPage:
    rows: list[MessageRow]
    start: int  # the first row's place in the list, from 0
    cursor: int  # the place asked for, moved to where there is a row
    total: int
    has_uncounted: bool  # a search found more than `total`
    counts: dict[str, int]
    labels_needed: str | None
    has_sample: bool
    scores_before: dict[int, float | None]  # of possible mistakes, before they were learned


class HistoryEntry(NamedTuple):
    action: ActionSummary
    message: MessageRow | None  # where the action touched just one


def page(account: Account, name: str, query: str = "", at: int = 0, past: int = 0) -> ListPage:
    """The page with place `at` on it, or the next place if the message `past` is still there."""
    wanted, start = _search(query), max(at // PAGE_SIZE * PAGE_SIZE, 0)
    with account.read() as tx:
        live = generations.live(tx)
        sizes = storage.totals_of(live).messages
        counts = lists.counts(tx) | {"labelled": int(sizes.sum())}
        if wanted is None:
            total = counts[name]
            start = min(start, _last_start(total))
            ids = lists.ids(tx, name, None, start, 2 * PAGE_SIZE) if total else []
        else:
            found = lists.ids(tx, name, wanted, 0, start + MAX_COUNTED + 1)
            total = len(found)
            start = min(start, _last_start(total))
            ids = found[start:]
        place = max(min(at - start, len(ids) - 1), 0)
        place += past in ids[place : place + 1] and place + 1 < len(ids)
        turned = place // PAGE_SIZE * PAGE_SIZE
        shown = ids[turned : turned + PAGE_SIZE]
        taught = training_records.of(tx, live.id, shown) if name == "mistakes" else {}
        has_uncounted = wanted is not None and len(ids) > MAX_COUNTED
        return ListPage(
            rows=lists.rows(tx, shown),
            start=start + turned,
            cursor=start + place,
            total=total - has_uncounted,
            has_uncounted=has_uncounted,
            counts=counts,
            labels_needed=labels_needed(sizes[SPAM], sizes[HAM]),
            has_sample=lists.has_sample(tx),
            scores_before={key: lesson.score for key, lesson in taught.items()},
        )


def size(account: Account) -> int:
    with account.read() as tx:
        return messages.count(tx)


def everything_in(account: Account, name: str, query: str = "") -> list[int]:
    with account.read() as tx:
        return lists.ids(tx, name, _search(query))


def rows(account: Account, message_ids: Sequence[int]) -> list[MessageRow]:
    with account.read() as tx:
        return lists.rows(tx, message_ids)


def row(account: Account, message_id: int) -> MessageRow:
    if not (found := rows(account, [message_id])):
        raise NotFoundError(_NO_MESSAGE)
    return found[0]


def raw(account: Account, message_id: int) -> bytes:
    with account.read() as tx:
        found = messages.raw(tx, message_id)
    if found is None:
        raise NotFoundError(_NO_MESSAGE)
    return found


def count_from_sender(account: Account, message: MessageRow) -> int:
    """Mail that names no sender has none in common."""
    if not message.sender_address:
        return 1
    with account.read() as tx:
        return lists.count_from_sender(tx, message.sender_address)


def from_same_sender(account: Account, message_id: int, label: str) -> tuple[list[int], int]:
    """The messages to give this label, and how many others keep the opposite one.

    Anybody can forge a friend's address, so what a person labelled otherwise is left alone.
    """
    address = row(account, message_id).sender_address
    with account.read() as tx:
        states = messages.states(tx, lists.from_sender(tx, address) if address else [message_id])
    ids = [
        key
        for key, state in states.items()
        if key == message_id or state.label == label or state.label_source != PERSON
    ]
    return ids, len(states) - len(ids)


def rescore_queue(account: Account, at: int = 0) -> None:
    """Rescore the part of Unsure around a place. Copies score alike, so they stand together."""
    with account.read() as tx:
        ids = lists.ids(tx, "unsure", None, max(at - PAGE_SIZE // 2, 0), PAGE_SIZE)
    reclassify.rescore(account, ids)


def history(
    account: Account, up_to: int | None = None, limit: int = PAGE_SIZE
) -> list[HistoryEntry]:
    """Actions, newest first, from the action `up_to` back."""
    with account.read() as tx:
        actions = timeline.latest(tx, up_to, limit)
        singles = {done.id: done.first_message_id or 0 for done in actions if done.changed == 1}
        by_id = {found.id: found for found in lists.rows(tx, list(singles.values()))}
    return [HistoryEntry(done, by_id.get(singles.get(done.id, 0))) for done in actions]


def _last_start(total: int) -> int:
    return max(total - 1, 0) // PAGE_SIZE * PAGE_SIZE


def _search(query: str) -> Search | None:
    query = query.replace("\0", " ")
    if not query.strip():
        return None
    terms = _IN_FIELD.findall(query)[:MAX_SEARCH_TERMS]
    fields = [(name.lower(), quoted or bare) for name, quoted, bare in terms]
    return Search(
        split_words(_IN_FIELD.sub(r"\2\3", query))[:MAX_SEARCH_TERMS],
        [text for name, text in fields if name == "from"],
        [text for name, text in fields if name == "subject"],
    )
