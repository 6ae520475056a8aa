"""The `imap` commands."""

import logging
import os
import signal
import sys
import threading
from contextlib import suppress
from typing import BinaryIO

import click

from spamfilter.app import upkeep
from spamfilter.cli.context import account_name, open_store, workers
from spamfilter.cli.output import progress_bar, say, say_table, warn
from spamfilter.errors import SpamFilterError
from spamfilter.formatting import counted
from spamfilter.imap import mailboxes
from spamfilter.imap.folders import INBOX, JUNK
from spamfilter.imap.login import MAX_TEXT_LENGTH, Login
from spamfilter.imap.mailboxes import Mailbox, MailboxStatus
from spamfilter.imap.sync import SyncSummary, sync
from spamfilter.imap.watcher import Watcher

PASSWORD_VARIABLE = "SPAMFILTER_IMAP_PASSWORD"

name_argument = click.argument("name", required=False)
password_file_option = click.option(
    "--password-file",
    type=click.File("rb"),
    metavar="FILE",
    help="Read the password from this file, or - for standard input.",
)
token_command_option = click.option(
    "--token-command",
    metavar="COMMAND",
    help="Sign in with XOAUTH2, with the access token that this command prints.",
)


@click.group()
def imap() -> None:
    """Learn from IMAP mailboxes, and filter them."""


@imap.command()
@click.argument("username")
@click.option("--host", required=True, help="The IMAP server, such as imap.example.org.")
@click.option("--port", type=click.IntRange(1, 65535), help="993, or 143 with STARTTLS.")
@click.option("--starttls", is_flag=True, help="Start TLS after the greeting, as on port 143.")
@click.option("--name", default="", help="What to call it, if not USERNAME.")
@click.option("--junk", default="", metavar="FOLDER", help="If its Junk folder is not found.")
@click.option("--archive", default="", metavar="FOLDER", help="If its Archive is not found.")
@password_file_option
@token_command_option
def add(
    username: str,
    host: str,
    port: int | None,
    starttls: bool,
    name: str,
    junk: str,
    archive: str,
    password_file: BinaryIO | None,
    token_command: str | None,
) -> None:
    """Add a mailbox, read-only, and show what its first sync will learn.

    The password comes from --password-file, else SPAMFILTER_IMAP_PASSWORD, else a prompt.
    """
    secret, oauth = _secret(password_file, token_command), token_command is not None
    login = Login.typed(host, username, secret, port=port, starttls=starttls, oauth=oauth)
    store = open_store()
    with progress_bar():
        mailbox = mailboxes.add(store, store.account(account_name()), login, name, junk, archive)
    _show_plan(mailbox.status())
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
    say_table([("Name", "Server", "Mode", "Last sync"), *map(_row, statuses)], "<<<<")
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
    mailbox.change_secret(_secret(password_file, token_command), oauth=token_command is not None)
    say(f"Signed in to {mailbox.record().name}, and saved it.")


@imap.command()
@click.argument("state", type=click.Choice(["on", "off"], case_sensitive=False))
@name_argument
def moving(state: str, name: str | None) -> None:
    """Let new spam and your labels move mail between Inbox and Junk, or stop that."""
    mailbox = _named(name)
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
                _show_plan(mailbox.status())
            with progress_bar() as progress:
                done = sync(mailbox, progress)
            say(f"{status.record.name}: {_summary(done) or 'nothing new'}.")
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
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    watched = _named_or_all(name)
    for mailbox in watched:
        mailbox.ask_for_sync()
    warn(f"Watching {', '.join(mailbox.record().name for mailbox in watched)}.")
    first = watched[0]

    def include(mailbox: Mailbox) -> bool:
        return mailbox.id == first.id if name else mailbox.account.id == first.account.id

    def report(mailbox: Mailbox, done: SyncSummary) -> None:
        if summary := _summary(done):
            say(f"{mailbox.record().name}: {summary}.")
            sys.stdout.flush()

    with (
        suppress(KeyboardInterrupt),
        upkeep.running(first.store, workers=workers()),
        Watcher(first.store, include, report),
    ):
        threading.Event().wait()


def _all() -> list[Mailbox]:
    store = open_store()
    return mailboxes.listed(store, store.account(account_name()))


def _named(name: str | None) -> Mailbox:
    store = open_store()
    return mailboxes.named(store, store.account(account_name()), name)


def _named_or_all(name: str | None) -> list[Mailbox]:
    found = _all() if name is None else []
    return found or [_named(name)]  # which says so if there is no mailbox


def _secret(file: BinaryIO | None, token_command: str | None) -> str:
    if token_command is not None:
        if file:
            raise click.UsageError("Give --password-file or --token-command, not both.")
        return token_command
    if file:
        return file.read(8 * MAX_TEXT_LENGTH).decode("utf-8-sig", "surrogateescape").strip("\r\n")
    return os.environ.get(PASSWORD_VARIABLE) or click.prompt("Password", hide_input=True, err=True)


def _show_plan(status: MailboxStatus) -> None:
    rows = [
        (f.name, f"{f.messages:,}", f"{f.taken:,}", f.megabytes, f"{f.label} {f.note}".strip())
        for f in status.plan
    ]
    say_table([("Folder", "Messages", "To fetch", "Size", "Learned as"), *rows], "<>>><")
    if status.record.read_only_reason:
        say(f"It stays read-only. {status.record.read_only_reason}")
    sys.stdout.flush()


def _row(status: MailboxStatus) -> tuple[str, ...]:
    record = status.record
    last = f"{record.synced_at.astimezone():%Y-%m-%d %H:%M}" if record.synced_at else "never"
    last += f", {status.waiting:,} left to fetch" if status.waiting else ""
    mode = "moves mail" if status.moves_mail else "read-only"
    return record.name, f"{record.host}:{record.port}", mode, last


def _summary(done: SyncSummary) -> str:
    parts = {
        f"stored {counted(done.stored, 'message')}": done.stored,
        f"learned {done.spam:,} spam and {done.ham:,} ham": done.spam + done.ham,
        f"left out {counted(done.left_out, 'doubtful label')} for review": done.left_out,
        f"moved {done.moved[JUNK]:,} to Junk": done.moved[JUNK],
        f"moved {done.moved[INBOX]:,} to the Inbox": done.moved[INBOX],
        f"left out {done.oversize:,} over the size limit": done.oversize,
        f"could not fetch {done.unfetched:,} yet": done.unfetched,
    }
    return ", ".join(text for text, number in parts.items() if number)
