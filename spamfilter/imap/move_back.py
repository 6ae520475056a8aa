"""Moving one message back to the Inbox at its owner's request, even while moving is off."""

from spamfilter.app.accounts.accounts import Account, Store
from spamfilter.errors import SpamFilterError
from spamfilter.imap import mailboxes
from spamfilter.imap.mailboxes import Mailbox
from spamfilter.imap.places import INBOX, JUNK, UNSURE
from spamfilter.imap.sync.run import sync
from spamfilter.store.imap import deliveries


def synced_mailboxes(store: Store, account: Account) -> list[Mailbox]:
    """Return the account's mailboxes whose first sync is over."""
    return [each for each in mailboxes.listed(store, account) if each.record().learned_at]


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
            outcome = f"It was not moved, as the mail server could not be used just now. {by_hand}"
    return outcome


def _ask_for_move(mailbox: Mailbox, identity: str) -> bool:
    """Have the next sync move the message, and return whether it is known to need that."""
    with mailbox.write() as tx:
        known = deliveries.find(tx, mailbox.id, [identity], by="identity")
        set_aside = [delivery for delivery in known if delivery.side in (JUNK, UNSURE)]
        for delivery in set_aside:
            delivery.move_target, delivery.may_auto_move = INBOX, False
            delivery.handled_label = delivery.person_label
        deliveries.save(tx, mailbox.id, set_aside)
    return bool(set_aside)


def _sides(mailbox: Mailbox, identity: str) -> set[str | None]:
    with mailbox.account.read() as tx:
        return {d.side for d in deliveries.find(tx, mailbox.id, [identity], by="identity")}
