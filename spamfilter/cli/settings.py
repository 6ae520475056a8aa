"""settings."""

import click

from spamfilter.app.settings import Settings, setting_names
from spamfilter.cli.context import open_account
from spamfilter.cli.model import refresh_now, rescoring_summary
from spamfilter.cli.output import progress_bar, say, say_table


# Unknown options pass through, so that a negative VALUE gets the setting's own message.
@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("name", required=False)
@click.argument("value", required=False)
def settings(name: str | None, value: str | None) -> None:
    """Show the account's settings, or one of them, or change one.

    A change rescores the stored mail, after a retrain if it needs one.
    """
    account = open_account()
    current = account.settings()
    if name is None:
        fields = [(key, Settings.model_fields[key]) for key in setting_names(account.database.site)]
        say_table([(key, _shown(current, key), f.description or "") for key, f in fields], "<<<")
        return
    field = current.field_named(name)
    if value is None:
        say(_shown(current, field))
        return
    changed = account.change_settings({field: value})
    with progress_bar() as progress:
        done = refresh_now(account, progress).reclassified
    say(f"{field} is now {_shown(changed, field)}. {rescoring_summary(done)}")


def _shown(values: Settings, field: str) -> str:
    return str(getattr(values, field)).lower()
