"""The `imap` commands."""

import signal
import sys
import time
from contextlib import suppress
from typing import BinaryIO

import click

from spamfilter.app import server as upkeep
from spamfilter.app.activity import start_logging
from spamfilter.cli.context import account_name, open_store, workers
from spamfilter.cli.imap_output import show_plan, show_preview, status_row, sync_summary
from spamfilter.cli.imap_sign_in import (
    oauth_options,
    password_file_option,
    sign_in_with_oauth,
    token_command_option,
    typed_secret,
)
from spamfilter.cli.output import progress_bar, say, say_table, warn
from spamfilter.errors import SpamFilterError
from spamfilter.imap import mailboxes
from spamfilter.imap.connection import providers
from spamfilter.imap.connection.login import Login
from spamfilter.imap.connection.oauth import OAuthClient
from spamfilter.imap.mailboxes import Mailbox
from spamfilter.imap.moves.unsure_folder import set_unsure_folder
from spamfilter.imap.places import UNSURE
from spamfilter.imap.sync.download import SyncSummary
from spamfilter.imap.sync.run import sync
from spamfilter.imap.watcher import Watcher

name_argument = click.argument("name", required=False)
ham_folder_option = click.option(
    "--ham-folder",
    "ham_folders",
    multiple=True,
    metavar="FOLDER",
    help="Learn this folder as ham, even if it is like Junk. May be repeated.",
)
leave_out_option = click.option(
    "--leave-out", multiple=True, metavar="FOLDER", help="Do not read this folder. May be repeated."
)


@click.group()
def imap() -> None:
    """Learn from IMAP mailboxes, and filter them."""


@imap.command(short_help="Add a mailbox, read-only at first.")
@click.argument("username")
@click.option("--host", default="", help="The IMAP server, unless USERNAME is at a large provider.")
@click.option("--port", type=click.IntRange(1, 65535), help="993, or 143 with STARTTLS.")
@click.option("--starttls", is_flag=True, help="Start TLS after the greeting, as on port 143.")
@click.option("--name", default="", help="What to call it, if not USERNAME.")
@click.option("--junk", default="", metavar="FOLDER", help="If its Junk folder is not found.")
@click.option("--archive", default="", metavar="FOLDER", help="If its Archive is not found.")
@ham_folder_option
@leave_out_option
@password_file_option
@token_command_option
@oauth_options
def add(
    username: str,
    host: str,
    port: int | None,
    starttls: bool,
    name: str,
    junk: str,
    archive: str,
    ham_folders: tuple[str, ...],
    leave_out: tuple[str, ...],
    password_file: BinaryIO | None,
    token_command: str | None,
    paste: bool,
    **client: str,
) -> None:
    """Add a mailbox, read-only, and show what its first sync will learn.

    The password comes from --password-file, else SPAMFILTER_IMAP_PASSWORD, else a prompt.
    With --client-id, you sign in to Google or Microsoft in a browser instead.
    """
    login = Login.typed(host, username, port=port, starttls=starttls)
    store = open_store()
    if client["client_id"] or client["provider"]:
        if password_file or token_command is not None:
            raise click.UsageError(
                "Give --client-id, --password-file or --token-command: only one."
            )
        login = sign_in_with_oauth(store, login, OAuthClient.typed(login, **client), paste=paste)
    else:
        provider = providers.of_server(login.host, login.port)
        if provider and not host and token_command is None:
            if not provider.takes_password:
                raise SpamFilterError(f"{provider.advice} Give --client-id, or --token-command.")
            warn(f"The server is {login.address}. {provider.advice}")
        secret = typed_secret(password_file, token_command)
        login = login.with_secret(secret, oauth=token_command is not None)
    with progress_bar():
        mailbox = mailboxes.add(
            store, store.account(account_name()), login, name, junk, archive, ham_folders, leave_out
        )
    show_plan(mailbox.status())
    if sys.stdin.isatty() and not click.confirm("Add it?", default=True, err=True):
        mailbox.remove()
        raise click.Abort
    mailbox.ask_for_sync()
    say(f"Added {mailbox.record().name}, read-only. `spamfilter imap sync` learns from it.")


@imap.command("list")
def list_() -> None:
    """Show the mailboxes, each with its last sync or error."""
    statuses = [mailbox.status() for mailbox in _all()]
    if not statuses:
        warn("There is no mailbox yet. Add one with `spamfilter imap add`.")
        return
    say_table([("Name", "Server", "Mode", "Last sync"), *map(status_row, statuses)], "<<<<")
    for status in statuses:
        if status.error:
            say(f"{status.record.name}: {status.error}")
        if status.record.read_only_reason:
            say(f"{status.record.name} stays read-only. {status.record.read_only_reason}")


@imap.command()
@click.argument("name")
def remove(name: str) -> None:
    """Forget a mailbox and its password. Its mail and labels stay, here and on the server."""
    if warning := _named(name).remove():
        warn(warning)
    say(f"Removed {name}.")


@imap.command()
@name_argument
@password_file_option
@token_command_option
def password(name: str | None, password_file: BinaryIO | None, token_command: str | None) -> None:
    """Enter a mailbox's password, or its token command, again."""
    mailbox = _named(name)
    mailbox.change_secret(
        typed_secret(password_file, token_command), oauth=token_command is not None
    )
    say(f"Signed in to {mailbox.record().name}, and saved it.")


@imap.command("sign-in", short_help="Sign in to a mailbox with OAuth.")
@name_argument
@oauth_options
def sign_in(name: str | None, paste: bool, **client: str) -> None:
    """Sign in to a mailbox with OAuth, or do so again when that has expired."""
    mailbox = _named(name)
    login = mailboxes.login_of(mailbox.record(), "")
    mailbox.change_login(
        sign_in_with_oauth(mailbox.store, login, mailbox.oauth_client(**client), paste=paste)
    )
    say(f"Signed in to {mailbox.record().name}, and saved it.")


@imap.command()
@name_argument
def preview(name: str | None) -> None:
    """Show what moving would have moved in the last week."""
    show_preview(_named(name))


@imap.command(short_help="Show or change which folders are read, and what moves.")
@name_argument
@click.option("--unsure-folder", metavar="FOLDER", help='Move unsure mail there; "" for nowhere.')
@click.option(
    "--bring-back/--no-bring-back",
    default=None,
    help="Move good mail that the provider junked to the Inbox.",
)
@ham_folder_option
@leave_out_option
def options(
    name: str | None,
    unsure_folder: str | None,
    bring_back: bool | None,
    ham_folders: tuple[str, ...],
    leave_out: tuple[str, ...],
) -> None:
    """Show or change which folders are read, and what else moves while moving is on."""
    mailbox = _named(name)
    if ham_folders or leave_out:
        mailbox.test(ham_folders, leave_out)
    if unsure_folder is not None:
        set_unsure_folder(mailbox, unsure_folder)
    if bring_back is not None:
        mailbox.change(brings_back=bring_back)
    record = mailbox.record()
    for left_out, like_junk in record.left_out_folders.items():
        say(f"{left_out} is left out{', as its mail is like Junk' * like_junk}.")
    folder = record.named_folders.get(UNSURE)
    say(f"Unsure mail goes to {folder}." if folder else "Unsure mail stays in the Inbox.")
    fate = "is brought back" if record.brings_back else "stays in Junk"
    say(f"Good mail that the provider junks {fate}.")
    if not record.moving:
        say("Nothing moves until you run `spamfilter imap moving on`.")


@imap.command("moving", short_help="Turn the moving of mail between Inbox and Junk on or off.")
@click.argument("state", type=click.Choice(["on", "off"], case_sensitive=False))
@name_argument
def moving_(state: str, name: str | None) -> None:
    """Let new spam and your labels move mail between Inbox and Junk, or stop that."""
    mailbox = _named(name)
    record = mailbox.record()
    if state == "on" and not record.moving and not record.read_only_reason:
        show_preview(mailbox)
        if sys.stdin.isatty():
            click.confirm("Turn moving on?", default=True, abort=True, err=True)
    mailbox.set_moving(state == "on")
    name = mailbox.record().name
    say(
        f"From now on, new spam in {name} goes to Junk."
        if state == "on"
        else f"{name} is read-only."
    )


@imap.command("sync")
@name_argument
def sync_(name: str | None) -> None:
    """Sync a mailbox, or all of them, once. The first time, it learns from the folders."""
    failed = False
    for mailbox in _named_or_all(name):
        status = mailbox.status()
        try:
            if not status.record.confirmed:
                mailbox.ask_for_sync()
            if status.record.first_action is None:
                mailbox.test()
                show_plan(mailbox.status())
            with progress_bar() as progress:
                done = sync(mailbox, progress)
            say(f"{status.record.name}: {sync_summary(done) or 'nothing new'}.")
        except SpamFilterError as error:
            warn(f"{status.record.name}: {error}")
            mailbox.note_fault(str(error))
            failed = True
    if failed:
        raise click.exceptions.Exit(1)


@imap.command()
@name_argument
def watch(name: str | None) -> None:
    """Keep a mailbox, or all of them, in sync until Ctrl-C. `serve` does this too."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    start_logging()
    watched = _named_or_all(name)
    for mailbox in watched:
        mailbox.ask_for_sync()
    warn(f"Watching {', '.join(mailbox.record().name for mailbox in watched)}.")
    first = watched[0]

    def include(mailbox: Mailbox) -> bool:
        return mailbox.id == first.id if name else mailbox.account.id == first.account.id

    def report(mailbox: Mailbox, done: SyncSummary) -> None:
        if summary := sync_summary(done):
            say(f"{mailbox.record().name}: {summary}.")
            sys.stdout.flush()

    with (
        suppress(KeyboardInterrupt),
        upkeep.running(first.store, workers=workers()),
        Watcher(first.store, include, report),
    ):
        while True:  # On Windows, Ctrl-C interrupts a sleep, but not a wait for a lock.
            time.sleep(3600)


def _all() -> list[Mailbox]:
    store = open_store()
    return mailboxes.listed(store, store.account(account_name()))


def _named(name: str | None) -> Mailbox:
    store = open_store()
    return mailboxes.named(store, store.account(account_name()), name)


def _named_or_all(name: str | None) -> list[Mailbox]:
    found = _all() if name is None else []
    return found or [_named(name)]  # `_named` raises the error if there is no mailbox.
