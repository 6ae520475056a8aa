"""What the `imap` commands print."""

from spamfilter.cli.output import say, say_table
from spamfilter.formatting import counted
from spamfilter.imap.mailboxes import Mailbox, MailboxStatus
from spamfilter.imap.moves.preview import PLACE_NAMES, preview_moves
from spamfilter.imap.sync.download import SyncSummary


def show_plan(status: MailboxStatus) -> None:
    """Print what a first sync will take from each folder."""
    rows = [
        (
            f.name,
            *(("",) * 3 if f.is_left_out else (f"{f.messages:,}", f"{f.taken:,}", f.megabytes)),
            f"{f.label or 'nothing:'} {f.note}".strip(),
        )
        for f in status.plan
    ]
    say_table([("Folder", "Messages", "To fetch", "Size", "Learned as"), *rows], "<>>><")
    if status.budget_note:
        say(status.budget_note)
    if status.record.read_only_reason:
        say(f"It stays read-only. {status.record.read_only_reason}")


def show_preview(mailbox: Mailbox) -> None:
    """Print what moving would have moved in the last week."""
    found = preview_moves(mailbox)
    say(found.summary)
    rows = [
        (target, row.label or "", row.sender_address[:30], row.subject[:50])
        for row, target in found.shown
    ]
    if rows:
        say_table([("To", "Label", "From", "Subject"), *rows], "<<<<")
    if found.more:
        say(f"There are {found.more:,} more.")


def status_row(status: MailboxStatus) -> tuple[str, ...]:
    """Return a mailbox's row in `imap list`."""
    record = status.record
    last = f"{record.synced_at.astimezone():%Y-%m-%d %H:%M}" if record.synced_at else "never"
    last += ", first sync unfinished" if record.first_action and not record.learned_at else ""
    last += f", {status.waiting:,} left to fetch" if status.waiting else ""
    mode = "moves mail" if status.moves_mail else "read-only"
    return record.name, f"{record.host}:{record.port}", mode, last


def sync_summary(done: SyncSummary) -> str:
    """Return what a sync did, or nothing."""
    parts = {
        f"stored {counted(done.stored, 'message')}": done.stored,
        f"learned {done.spam:,} spam and {done.ham:,} ham": done.spam + done.ham,
        f"left out {counted(done.left_out, 'doubtful label')} for review": done.left_out,
        **{f"left out {name} as it is like Junk": True for name in done.like_junk},
        f"read the recipients of {counted(done.sent, 'sent message')}": done.sent,
        **{
            f"moved {done.moved[place]:,} to {name}": done.moved[place]
            for place, name in PLACE_NAMES.items()
        },
        f"left out {done.oversize:,} over the size limit": done.oversize,
        f"could not fetch {done.unfetched:,} yet": done.unfetched and not done.over_budget,
        f"left {done.unfetched:,} to fetch when the daily budget allows": done.over_budget,
    }
    return ", ".join(text for text, number in parts.items() if number)
