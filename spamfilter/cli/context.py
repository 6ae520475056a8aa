"""The store and the account that the command line names. They close when the command ends."""

import click

from spamfilter.app.accounts import Account, Store
from spamfilter.app.parallel import all_cores
from spamfilter.config import load_config


def account_name() -> str | None:
    name: str | None = click.get_current_context().find_root().params["account"]
    return name


def open_store() -> Store:
    return click.get_current_context().with_resource(Store.open())


def open_account() -> Account:
    return open_store().account(account_name())


def workers() -> int:
    return load_config().workers or all_cores()
