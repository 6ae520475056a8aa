"""What the stored records say of an account's mailboxes. No server is asked."""

from datetime import timedelta

from spamfilter.app.accounts.accounts import Account, Store
from spamfilter.app.doctor import Finding
from spamfilter.imap import mailboxes
from spamfilter.imap.mailboxes import MailboxStatus
from spamfilter.terms import now

MAX_TIME_UNSYNCED = timedelta(days=1)


def check_mailboxes(store: Store, account: Account) -> list[Finding]:
    """Check that each mailbox is synced, and filtered."""
    found = [_check(mailbox.status()) for mailbox in mailboxes.listed(store, account)]
    return found or [Finding("mailboxes", "ok", "No IMAP mailbox is connected.")]


def _check(status: MailboxStatus) -> Finding:
    record, name = status.record, status.record.name
    if status.error:
        remedy = "Put that right, then press Test on the Mailboxes page."
        return Finding("mailboxes", "problem", f"{name} cannot be synced: {status.error}", remedy)
    if not record.confirmed:
        remedy = "Start it on the Mailboxes page, or run `spamfilter imap sync`."
        return Finding("mailboxes", "warning", f"{name} has had no first sync.", remedy)
    if now() - (record.synced_at or record.created_at) > MAX_TIME_UNSYNCED:
        remedy = "Leave `spamfilter serve` or `spamfilter imap watch` running."
        return Finding("mailboxes", "problem", f"{name} was not synced for over a day.", remedy)
    if not status.moves_mail:
        remedy = record.read_only_reason or "Turn moving on, on the Mailboxes page."
        text = f"{name} is read-only, so spam stays in its Inbox."
        return Finding("mailboxes", "warning", text, remedy)
    return Finding("mailboxes", "ok", f"{name} is filtered.")
