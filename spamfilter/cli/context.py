"""The store and the account that the command line names. They close when the command ends."""

import click

from spamfilter.app.accounts import Account, Store
from spamfilter.app.parallel import default_workers
from spamfilter.config import load_config


def account_name() -> str | None:
    """Return the value of --account, if it was given."""
    name: str | None = click.get_current_context().find_root().params["account"]
    return name


def open_store() -> Store:
    """Open the configured store."""
    return click.get_current_context().with_resource(Store.open())


def open_account() -> Account:
    """Open the account that --account names, or the default one."""
    return open_store().account(account_name())


def workers() -> int:
    """Return how many processes may parse mail."""
    return load_config().workers or default_workers()
