"""The store and the account that the command line names. They close when the command ends."""

import os
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from spamfilter.app.accounts.accounts import Account, Store
from spamfilter.app.parallel import MAX_WORKERS
from spamfilter.cli.output import say, warn
from spamfilter.config import load_config
from spamfilter.errors import SpamFilterError

OPEN_STORE, CURRENT_OF_ALL = "spamfilter.store", "spamfilter.account"  # keys of click's `meta`


def account_name() -> str | None:
    """Return the value of --account, if it was given."""
    name: str | None = click.get_current_context().find_root().params["account"]
    return name


def open_store() -> Store:
    """Open the configured store, once for a command."""
    context = click.get_current_context()
    if OPEN_STORE not in context.meta:
        context.meta[OPEN_STORE] = context.with_resource(Store.open())
    store: Store = context.meta[OPEN_STORE]
    return store


def open_account() -> Account:
    """Open the account that --account names, or else the default one, with a warning if needed."""
    context = click.get_current_context()
    if is_for_all():
        current: Account = context.meta[CURRENT_OF_ALL]
        return current
    store = open_store()
    account = store.account(account_name())
    if not account_name() and (others := len(store.accounts()) - 1):
        takes_all = any("--all" in option.opts for option in context.command.params)
        warn(
            f"This is for the account {account.name!r} alone, of {others + 1:,}. "
            f"Choose with `spamfilter --account NAME`{', or add --all' if takes_all else ''}."
        )
    return account


def is_for_all() -> bool:
    """Return whether the command is being run for every account in turn."""
    return CURRENT_OF_ALL in click.get_current_context().meta


def account_field() -> dict[str, str]:
    """Return the field that tells the accounts apart in the JSON of --all."""
    return {"account": open_account().name} if is_for_all() else {}


def all_option(command: Callable[..., None]) -> Callable[..., None]:
    """Add --all, which runs a command for each account. One's failure does not stop the others."""

    @click.option("--all", "for_all", is_flag=True, help="Do it for every account.")
    @wraps(command)
    def run(for_all: bool, **arguments: Any) -> None:
        if not for_all:
            command(**arguments)
            return
        context, has_failed = click.get_current_context(), False
        for account in every_account():
            context.meta[CURRENT_OF_ALL] = account
            if not arguments.get("as_json"):
                say(f"{account.name}:")
            try:
                command(**arguments)
            except SpamFilterError as error:
                warn(f"{account.name}: failed. {error}")
                has_failed = True
        context.exit(int(has_failed))

    return run


def every_account() -> list[Account]:
    """Return the accounts that --all stands for."""
    if account_name():
        raise click.UsageError("Give either --account or --all.")
    store = open_store()
    return store.accounts() or [store.account()]


def workers() -> int:
    """Return how many processes may parse mail."""
    if not workers_can_start():
        return 1
    return load_config().workers or min(os.cpu_count() or 1, MAX_WORKERS)


def workers_can_start() -> bool:
    """Return whether a new process can enter the current folder, as each worker does first.

    After `sudo -u`, that is often somebody else's private folder.
    """
    try:
        return os.access(Path.cwd(), os.X_OK)
    except OSError:
        return False
