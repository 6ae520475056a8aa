"""check and repair."""

import click

from spamfilter.app.accounts.accounts import Store
from spamfilter.app.damage import mail
from spamfilter.app.damage import repair as repairing
from spamfilter.app.damage.faults import Check
from spamfilter.app.learning.stats import account_stats
from spamfilter.cli.context import account_name, every_account, open_store, workers
from spamfilter.cli.output import progress_bar, say, warn
from spamfilter.errors import DamageError
from spamfilter.formatting import counted


@click.command()
@click.option("--all", "for_all", is_flag=True, help="Check every account, as is the default.")
def check(for_all: bool) -> None:
    """Verify the database, the mail, its tokens and the model. Exits 1 if any is damaged.

    It checks every account, unless --account names one.
    """
    store, name = open_store(), account_name()
    accounts = every_account() if for_all or not name else [store.account(name)]
    with progress_bar() as progress:
        faults = Check(workers=workers(), progress=progress).everything(store, accounts)
    if faults:
        raise DamageError("\n".join(faults))
    totals = [account_stats(account) for account in accounts]
    stored = counted(sum(each.messages for each in totals), "stored message")
    labelled = counted(sum(each.spam + each.ham for each in totals), "labelled message")
    if len(accounts) > 1:
        warn(f"Checked all {len(accounts):,} accounts.")
    say(f"Found no damage in the {stored}. The counts match the {labelled}.")


@click.command()
@click.option(
    "--delete-damaged", is_flag=True, help="Also delete the messages and rows that cannot be read."
)
def repair(delete_damaged: bool) -> None:
    """Rebuild the tokens, the models, the verdicts and the indexes from the stored mail.

    It rebuilds the whole store, while servers go on classifying. With --account, only that
    account's damaged messages are named or deleted. Exits 1 if damage remains, or if anything is
    lost without --delete-damaged.
    """
    name = account_name()
    with Store.open(as_it_is=True) as store, progress_bar() as progress:
        done = repairing.repair(
            store, name, delete_damaged=delete_damaged, workers=workers(), progress=progress
        )
        accounts = [store.account(name)] if name else None
        faults = Check(quick=True, progress=progress).everything(store, accounts)
    say(f"Rebuilt all that follows from {counted(done.messages, 'stored message')}.")
    if done.deleted_messages:
        say(f"Deleted the damaged {mail.named(done.deleted_messages)}.")
    for reset in done.reset_settings:
        warn(f"{reset}: damaged settings are back at their defaults. See `spamfilter settings`.")
    for loss in repairing.describe(done.losses):
        warn(loss)
    if done.kept_file:
        warn(
            f"The damaged store is kept as {done.kept_file}. It holds everybody's mail, so remove "
            "it once you have all that you need."
        )
    if faults:
        raise DamageError(
            "Some damage cannot be repaired from the mail. If this command does not remove it, "
            "only a backup will.\n" + "\n".join(faults)
        )
    if done.losses and not delete_damaged:
        raise DamageError("The store is sound again. Only a backup can bring back what is lost.")
