"""settings."""

import click

from spamfilter.app.accounts.accounts import Account
from spamfilter.app.accounts.settings import DESCRIPTIONS, NOT_FOR_SCORES, Settings, setting_names
from spamfilter.app.accounts.site_defaults import change_site_default, site_defaults
from spamfilter.app.delivery.records import count_expiring
from spamfilter.app.messages.delete import expired_messages
from spamfilter.cli.context import account_name, all_option, is_for_all, open_account, open_store
from spamfilter.cli.model import refresh_now, rescoring_summary
from spamfilter.cli.output import progress_bar, say, say_table, warn
from spamfilter.formatting import counted
from spamfilter.terms import NOBODY


# Unknown options pass through, so that a negative VALUE gets the setting's own message.
@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("name", required=False)
@click.argument("value", required=False)
@click.option("--site", is_flag=True, help="The defaults, which accounts inherit.")
@click.option("--unset", is_flag=True, help="Go back to the default for NAME.")
@all_option
def settings(name: str | None, value: str | None, site: bool, unset: bool) -> None:
    """Show the account's settings, or one of them, or change one.

    A change rescores the stored mail, after a retrain if it needs one.
    """
    if unset and (name is None or value is not None):
        raise click.UsageError("--unset takes a NAME, and no VALUE.")
    if site and (account_name() or is_for_all()):
        raise click.UsageError("--site is for no one account. Leave out --account and --all.")
    account = None if site else open_account()
    current = account.settings() if account else site_defaults(open_store())
    if name is None:
        names = setting_names(open_store().config.site)
        say_table([(key, _shown(current, key), DESCRIPTIONS[key]) for key in names], "<<<")
        return
    field = current.field_named(name)
    if value is None and not unset:
        say(_shown(current, field))
    elif account:
        changed = f"{field} is now {_shown(account.change_settings({field: value}), field)}."
        with progress_bar() as progress:
            done = refresh_now(account, progress).reclassified
        say(changed if field in NOT_FOR_SCORES else f"{changed} {rescoring_summary(done)}")
        _warn_of_deletion(field, current, account.settings(), [account])
    else:
        _change_default(field, value, current)


def _change_default(field: str, value: str | None, before: Settings) -> None:
    store = open_store()
    keeping = change_site_default(store, field, value)
    with progress_bar() as progress:
        for account in store.accounts():
            refresh_now(account, progress)
    say(f"{field} is now {_shown(site_defaults(store), field)} by default.")
    following = [account for account in store.accounts() if account.name not in keeping]
    _warn_of_deletion(field, before, site_defaults(store), following, is_site=True)
    if keeping:
        warn(
            f"These accounts keep their own value: {', '.join(keeping)}. "
            f"`spamfilter settings --all --unset {field}` makes them follow."
        )


def _warn_of_deletion(
    field: str, before: Settings, after: Settings, accounts: list[Account], *, is_site: bool = False
) -> None:
    """Say what a changed period will have the next night delete, while that can be stopped."""
    count, what = 0, "message"
    if after.record_days < before.record_days:
        owners = [account.id for account in accounts] + ([NOBODY] if is_site else [])
        count = sum(count_expiring(open_store().database, key, after.record_days) for key in owners)
        what = "delivery record"
    elif field.startswith("retention_"):
        for account in accounts:
            its = account.settings()
            earlier = its.changed({field: getattr(before, field)})
            count += len({*expired_messages(account, its)} - {*expired_messages(account, earlier)})
    if count:
        warn(
            f"The next night will delete {counted(count, what)}, for good. "
            f"To prevent that, set {field} back to {_shown(before, field)} before then."
        )


def _shown(values: Settings, field: str) -> str:
    return str(getattr(values, field)).lower()
