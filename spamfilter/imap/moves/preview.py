"""What moving would have done with the mail of the last week."""

from contextlib import suppress
from datetime import timedelta
from typing import NamedTuple

from spamfilter.app import staleness
from spamfilter.app.inbox import lists
from spamfilter.app.parallel import batched
from spamfilter.app.scoring.classifier import score_stored
from spamfilter.app.upkeep.reclassify import update_verdicts
from spamfilter.errors import StoreError
from spamfilter.formatting import counted
from spamfilter.imap.mailboxes import Mailbox
from spamfilter.imap.moves.by_filter import target_of_new
from spamfilter.imap.places import INBOX, JUNK, UNSURE
from spamfilter.store.imap import deliveries
from spamfilter.store.lists import MessageRow
from spamfilter.terms import now

PLACE_NAMES = {JUNK: "Junk", UNSURE: "the unsure folder", INBOX: "the Inbox"}
MAX_SHOWN = 50
MAX_SCORED_AT_ONCE = 200


class MovePreview(NamedTuple):
    """A sentence that counts the moves, and the first of the messages."""

    summary: str
    shown: list[tuple[MessageRow, str]]  # with where each would have gone; good mail first
    more: int


def preview_moves(mailbox: Mailbox) -> MovePreview:
    """Return the moves that last week's mail would have had, with today's options.

    No message is judged by a model that knows its label, which would nearly always agree.
    """
    account, last_week = mailbox.account, deliveries.arrived_since(now() - timedelta(days=7))
    with account.read() as tx:  # A page waits for the write lock only if it must.
        stale = deliveries.matching(tx, mailbox.id, last_week) if staleness.is_stale(tx) else []
    if stale:
        with suppress(StoreError), account.write() as tx:  # A full disk must not hide the page.
            update_verdicts(tx, {d.message_id for d in stale if d.message_id})
    with account.read() as tx:
        record = mailbox.record_in(tx)
        recent = {d.message_id or 0: d for d in deliveries.matching(tx, mailbox.id, last_week)}
        verdicts = deliveries.first_verdicts(tx, recent)
        unscored = [key for key, verdict in verdicts.items() if verdict is None]
        for batch in batched(unscored, MAX_SCORED_AT_ONCE):
            verdicts |= {m.id: m.verdict for m in score_stored(tx, batch, held_out=True)}
        targets = {
            key: target
            for key, d in recent.items()
            if (target := target_of_new(tx, record, d, d.first_side, verdicts[key]))
        }
    moves = [
        f"{count:,} to {name}"
        for place, name in PLACE_NAMES.items()
        if (count := list(targets.values()).count(place))
    ]
    summary = (
        f"Of {counted(len(recent), 'message')} from the last week, "
        f"moving would have moved {', '.join(moves) or 'none'}."
    )
    ids = sorted(targets, key=lambda key: (recent[key].effective_class != "ham", -key))[:MAX_SHOWN]
    shown = [(row, PLACE_NAMES[targets[row.id]]) for row in lists.rows(account, ids)]
    return MovePreview(summary, shown, len(targets) - len(shown))
