"""The `account` commands."""

import shlex
import sys
from itertools import compress

import click

from spamfilter.app import operators
from spamfilter.app.accounts import addresses, credentials
from spamfilter.app.accounts.accounts import Account
from spamfilter.app.learning.stats import account_stats
from spamfilter.cli.context import account_name, open_store
from spamfilter.cli.output import say, say_table, warn
from spamfilter.errors import SpamFilterError
from spamfilter.formatting import counted

optional_account = click.argument("name", metavar="[ACCOUNT]", required=False)


@click.group()
def account() -> None:
    """Manage accounts, with their addresses, passwords, API tokens and roles."""


@account.command()
@click.argument("name", metavar="ACCOUNT")
def add(name: str) -> None:
    """Add an account, with its own mail, model and settings."""
    open_store().add_account(name)
    command = f"spamfilter account password {shlex.quote(name)}"
    say(f"Added {name}. To let it sign in, run `{command}`.")


@account.command("list")
def list_() -> None:
    """List the accounts."""
    rows = [
        (
            each.name,
            f"{account_stats(each).messages:,}",
            "set" if credentials.has_password(each) else "none",
            str(len(credentials.tokens(each))),
            ", ".join(compress(("operator", "disabled"), each.access())),
        )
        for each in open_store().accounts()
    ]
    say_table([("Account", "Messages", "Password", "Tokens", ""), *rows], "<><><")


@account.command()
@optional_account
@click.option("--keep-tokens", is_flag=True, help="Keep its API tokens and its digests' links.")
def password(name: str | None, keep_tokens: bool) -> None:
    """Set an account's password, which signs it out everywhere.

    That also ends its API tokens and its digests' links. It asks on a terminal. Otherwise the
    password is the first line of standard input.
    """
    named = _named(name)
    if sys.stdin.isatty():
        typed = click.prompt("New password", hide_input=True, confirmation_prompt=True, err=True)
    else:
        typed = _piped_password()
    revoked = credentials.set_password(named, typed, keep_tokens=keep_tokens)
    say(f"The password of {named.name} is set.")
    if revoked:
        warn(f"Revoked {counted(revoked, 'API token')}. `spamfilter account token` makes another.")


@account.command(short_help="Delete an account with all that it holds.")
@click.argument("name", metavar="ACCOUNT")
@click.option("--yes", is_flag=True, help="Do not ask first.")
def remove(name: str, yes: bool) -> None:
    """Delete an account with all of its mail, labels, model and tokens."""
    if not name:  # a script's unset variable must not mean the default account
        raise click.UsageError("Name the account to remove. See `spamfilter account list`.")
    named = _named(name)
    mail = counted(account_stats(named).messages, "message")
    if not yes:
        click.confirm(f"Delete {name} and its {mail} for good?", abort=True, err=True)
    named.delete()
    say(f"Removed {name} and its {mail}.")


@account.command()
@optional_account
@click.option("--name", "purpose", default="", help="What the new token is for.")
@click.option("--list", "listing", is_flag=True, help="List the account's tokens.")
@click.option("--revoke", type=int, metavar="ID", help="Revoke the token with this id.")
def token(name: str | None, purpose: str, listing: bool, revoke: int | None) -> None:
    """Print a new bearer token for the API. It is shown only this once."""
    if [bool(purpose), listing, revoke is not None].count(True) > 1:
        raise click.UsageError("Give only one of --name, --list and --revoke.")
    named = _named(name)
    if revoke is not None:
        credentials.revoke_token(named, revoke)
        say(f"Revoked token {revoke}.")
    elif not listing:
        say(credentials.new_token(named, purpose))
    elif tokens := credentials.tokens(named):
        rows = [(str(t.id), f"{t.created_at.astimezone():%Y-%m-%d %H:%M}", t.name) for t in tokens]
        say_table([("Id", "Made", "Name"), *rows], "><<")
    else:
        warn(f"{named.name} has no tokens.")


@account.command(short_help="Let an account manage the others on the web.")
@click.argument("name", metavar="ACCOUNT")
@click.option("--revoke", is_flag=True, help="Take the role away.")
def operator(name: str, revoke: bool) -> None:
    """Let an account manage the others on the web, and see who sent them mail when."""
    operators.set_operator(named := _named(name), not revoke)
    if revoke:
        say(f"{named.name} is not an operator.")
        return
    say(f"{named.name} is an operator, from its next sign-in.")
    if open_store().config.imap_sign_in and not credentials.has_password(named):
        warn("Operators cannot sign in by IMAP. Set a password: `spamfilter account password`.")


@account.command()
@click.argument("name", metavar="ACCOUNT")
def disable(name: str) -> None:
    """Stop an account's sign-ins, sessions, tokens and syncs. Its mail is still filtered."""
    operators.set_disabled(named := _named(name), True)
    say(f"{named.name} is disabled. Its mail is still filtered, and nothing is deleted.")


@account.command()
@click.argument("name", metavar="ACCOUNT")
def enable(name: str) -> None:
    """Let a disabled account in again. Its password, tokens and syncs work as before."""
    operators.set_disabled(named := _named(name), False)
    say(f"{named.name} is enabled.")


@account.group()
def address() -> None:
    """Say which accounts the mail for an address belongs to."""


@address.command("add")
@click.argument("name", metavar="ACCOUNT")
@click.argument("written", metavar="ADDRESS")
def add_address(name: str, written: str) -> None:
    """Give an account an address, which others may have too. Letter case and a +tag are ignored."""
    added = addresses.add_address(_named(name), written)
    names = " and ".join(holder.name for holder in addresses.holders_of(open_store(), added))
    say(f"Mail for {added} belongs to {names}.")


@address.command("remove")
@click.argument("name", metavar="ACCOUNT")
@click.argument("written", metavar="ADDRESS")
def remove_address(name: str, written: str) -> None:
    """Take an address from an account, whose mail and labels stay."""
    named = _named(name)
    say(f"Removed the address {addresses.remove_address(named, written)} from {named.name}.")


@address.command("list")
@optional_account
def list_addresses(name: str | None) -> None:
    """List the addresses of one account, or of all."""
    only = _named(name).name if name or account_name() else None
    given = addresses.all_addresses(open_store()).items()
    if rows := [(holder, each) for holder, its in given if only in (None, holder) for each in its]:
        say_table([("Account", "Address"), *rows], "<<")
    else:
        warn("There are no addresses. Add one with `spamfilter account address add`.")


def _named(name: str | None) -> Account:
    if name and account_name() not in (None, name):
        raise click.UsageError("Two accounts are named. Leave out --account.")
    return open_store().account(name or account_name())


def _piped_password() -> str:
    try:
        return sys.stdin.buffer.readline().decode("utf-8-sig").rstrip("\r\n")
    except UnicodeDecodeError:
        raise SpamFilterError("The password is not UTF-8 text. Save it as UTF-8.") from None
