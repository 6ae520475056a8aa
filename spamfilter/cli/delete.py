"""delete."""

from collections.abc import Callable
from datetime import datetime
from functools import partial
from itertools import chain

import click

from spamfilter.app.accounts.accounts import Account
from spamfilter.app.learning.wrappers import identities_of
from spamfilter.app.messages import selection
from spamfilter.app.messages.delete import count_stored
from spamfilter.app.messages.query import parse_day, start_of
from spamfilter.app.messages.selection import Selection
from spamfilter.cli.context import every_account, open_account
from spamfilter.cli.inputs import Inputs, with_inputs
from spamfilter.cli.model import refresh_now
from spamfilter.cli.output import progress_bar, say, warn
from spamfilter.errors import StoreError
from spamfilter.formatting import counted
from spamfilter.importers.sender_patterns import parse_pattern


@click.command()
@click.argument("paths", metavar="[PATH]...", nargs=-1)
@click.option("--from", "senders", metavar="SENDER", multiple=True, help="An address or @domain.")
@click.option("--older-than", metavar="AGE", help="Days, such as 90, or 2y, or a date.")
@click.option("--all", "for_all", is_flag=True, help="In every account.")
@click.option("--dry-run", is_flag=True, help="Count what would be deleted, and delete nothing.")
@with_inputs
def delete(
    inputs: Inputs,
    paths: tuple[str, ...],
    senders: tuple[str, ...],
    older_than: str | None,
    for_all: bool,
    dry_run: bool,
) -> None:
    """Unlearn messages and delete them from the store, with the records of their deliveries.

    Give the messages, or choose them by sender, by age, or by both. Your own files and mailboxes
    are not touched.
    """
    if bool(paths) == bool(senders or older_than is not None):
        raise click.UsageError("Give either PATH, or --from and --older-than, alone or together.")
    select: Callable[..., Selection]
    given = 0
    if paths:
        read = dict.fromkeys(identities_of(mail.raw) for mail in inputs.paths(paths))
        inputs.require_some()
        select = partial(selection.by_identity, identities=list(chain.from_iterable(read)))
        given = len({identities[-1] for identities in read})  # a wrapper and its original are one
    else:
        patterns, before = list(map(parse_pattern, senders)), _cutoff(older_than)
        select = partial(selection.by_sender_and_age, patterns=patterns, before=before)
    accounts = every_account() if for_all else [open_account()]
    for account in accounts:
        chosen = select(account, with_unowned=for_all and account == accounts[0])
        labelled = 0 if paths else count_stored(account, chosen.message_ids, labelled=True)
        number = len(chosen.message_ids) if dry_run else _delete(account, chosen)
        done = f"{'Would delete' if dry_run else 'Deleted'} {counted(number, 'message')}"
        if labelled:
            done += f" ({labelled:,} labelled)"
        if chosen.record_ids:
            done += f" and {counted(len(chosen.record_ids), 'delivery record')}"
        absent = f"{given - number:,} not in the store" if given > number else ""
        summary = inputs.summary(done, absent) if paths else f"{done}."
        say(f"{account.name}: {summary}" if for_all else summary)


def _cutoff(age: str | None) -> datetime | None:
    if age is None:
        return None
    return start_of(parse_day(f"{age.strip()}d" if age.strip().isdigit() else age))


def _delete(account: Account, chosen: Selection) -> int:
    with progress_bar() as progress:
        try:
            deleted = selection.delete_selection(account, chosen)
            refresh_now(account, progress)
        except StoreError:
            left = count_stored(account, chosen.message_ids)
            if gone := len(chosen.message_ids) - left:
                still = f"; {left:,} still stored" if left else ""
                say(f"Deleted {counted(gone, 'message')}{still}.")
                warn("Traces of the deleted mail stay in the store's files for now.")
            raise
    return deleted
