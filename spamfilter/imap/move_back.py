"""Rescue's move: one message goes back to the Inbox, even while moving is off."""

from spamfilter.app.accounts.accounts import Account, Store
from spamfilter.errors import SpamFilterError
from spamfilter.formatting import counted
from spamfilter.imap import mailboxes
from spamfilter.imap.mailboxes import Mailbox
from spamfilter.imap.places import INBOX, JUNK, UNSURE
from spamfilter.imap.sync.run import sync
from spamfilter.store import history, messages
from spamfilter.store.imap import deliveries
from spamfilter.store.imap.deliveries import Delivery
from spamfilter.terms import Label

_ASIDE = {JUNK, UNSURE}


def synced_mailboxes(store: Store, account: Account) -> list[Mailbox]:
    """Return the account's mailboxes whose first sync is over."""
    return [each for each in mailboxes.listed(store, account) if each.record().learned_at]


def after_good_label(store: Store, account: Account, ids: list[int], *, rescue: bool) -> str:
    """Return a sentence on where mail lies that was just labelled good, if one is called for.

    A `rescue` of one message moves it first.
    """
    if rescue and len(ids) == 1:
        with account.read() as tx:
            identity = messages.identity(tx, ids[0])
        return move_back(store, account, identity)
    junked = {d.message_id for d in _not_moving(store, account, ids) if d.side == JUNK}
    if not junked:
        return ""
    which = "It stays" if len(ids) == 1 else f"{counted(len(junked), 'message')} will stay"
    return f"{which} in Junk, as moving is off. An open message has Rescue under More."


def after_undo(store: Store, account: Account, action_id: int) -> str:
    """Return a sentence if this undo took back a rescue's label, but cannot take back its move."""
    with account.read() as tx:
        ids = history.messages_of(tx, action_id)
    stays = len(ids) == 1 and any(
        d.side == INBOX and d.came_from in _ASIDE and d.person_label != Label.HAM
        for d in _not_moving(store, account, ids)
    )
    return "It stays in your Inbox, as moving is off." if stays else ""


def move_back(store: Store, account: Account, identity: str) -> str:
    """Move a message from Junk or the unsure folder, and return a sentence on what happened."""
    by_hand = "If it is in Junk, move it in your mail program."
    if not (synced := synced_mailboxes(store, account)):
        return f"It was not moved, as no IMAP mailbox is connected. {by_hand}"
    outcome = "It was not moved, as it is not in Junk."
    for mailbox in synced:
        try:
            if not _ask_for_move(mailbox, identity):
                sync(mailbox)  # it may have come, or been junked, since the last one
                if not _ask_for_move(mailbox, identity):
                    continue
            sync(mailbox)
            if _sides(mailbox, identity) == {INBOX}:
                return "It was moved to your Inbox."
            if mailbox.record().read_only_reason:
                outcome = f"It was not moved, as the mail server does not allow that. {by_hand}"
        except SpamFilterError:
            outcome = "It was not moved, as the mail server could not be used just now. " + (
                "It will be at the next sync." if _sides(mailbox, identity) & _ASIDE else by_hand
            )
    return outcome


def _not_moving(store: Store, account: Account, ids: list[int]) -> list[Delivery]:
    """Return these messages' deliveries that stay where they are because moving is off."""
    found = []
    for mailbox in synced_mailboxes(store, account):
        if not mailbox.record().moving:
            with account.read() as tx:
                found += deliveries.matching(tx, mailbox.id, deliveries.of_messages(tx, ids))
    return [delivery for delivery in found if not delivery.move_target]


def _ask_for_move(mailbox: Mailbox, identity: str) -> bool:
    """Have the next sync move the message, and return whether it is known to need that."""
    with mailbox.write() as tx:
        known = deliveries.find(tx, mailbox.id, [identity], by="identity")
        set_aside = [delivery for delivery in known if delivery.side in _ASIDE]
        for delivery in set_aside:
            delivery.move_target, delivery.may_auto_move = INBOX, False
            delivery.came_from = delivery.side  # While moving is on, an undo takes it back.
            delivery.handled_label = delivery.person_label
        deliveries.save(tx, mailbox.id, set_aside)
    return bool(set_aside)


def _sides(mailbox: Mailbox, identity: str) -> set[str | None]:
    with mailbox.account.read() as tx:
        return {d.side for d in deliveries.find(tx, mailbox.id, [identity], by="identity")}
