"""The `filter` command. Even imports happen where a failure still passes the message on."""

import shutil
import sys
from contextlib import suppress

import click

from spamfilter.cli import quick_imports
from spamfilter.cli.output import warn
from spamfilter.errors import SpamFilterError, for_log

TRY_AGAIN = 75  # EX_TEMPFAIL: the mail server keeps the message
HELD_BYTES = 64 << 20  # This holds any message that is scored. The rest is copied through.


@click.command(
    "filter", context_settings={"ignore_unknown_options": True, "allow_extra_args": True}
)
@click.option(
    "--header-prefix",
    metavar="PREFIX",
    is_flag=False,
    flag_value="",  # The message must pass even if the option's value is missing.
    help="Name the headers PREFIX-Flag and so on, and leave X-Spam headers alone.",
)
@click.pass_context
def filter_(context: click.Context, header_prefix: str | None) -> None:
    """Copy a message from standard input to standard output, with verdict headers.

    On any fault the message passes through unchanged, with a warning. The exit status is 0
    whenever the whole message was written, and 75 otherwise.
    """
    try:
        _copy(context, header_prefix)
    except (Exception, KeyboardInterrupt) as fault:
        _warn(f"The message could not be passed on, so deliver it again. {fault!r}")
        context.exit(TRY_AGAIN)


def _copy(context: click.Context, prefix: str | None) -> None:
    message = sys.stdin.buffer.read(HELD_BYTES)
    try:
        message = _stamped(context, message, prefix)
    except Exception as fault:
        _warn(f"The message passes through unchecked. {for_log(fault)}")
    # Unlike sys.stdout.buffer, this writes every byte even under PYTHONUNBUFFERED.
    with open(sys.stdout.fileno(), "wb", closefd=False) as output:
        output.write(message)
        shutil.copyfileobj(sys.stdin.buffer, output)


def _stamped(context: click.Context, message: bytes, prefix: str | None) -> bytes:
    with quick_imports():
        from spamfilter.app.accounts.accounts import DEFAULT_ACCOUNT, Store
        from spamfilter.app.delivery import verdict
        from spamfilter.app.delivery.service import Recipient, destination_of
        from spamfilter.cli.context import account_name
        from spamfilter.mail.verdict_headers import DEFAULT_PREFIX, header_prefix, stamped

    if context.args:
        raise SpamFilterError(
            f"filter takes no arguments, but got {context.args[0]!r}. "
            "Write it as `spamfilter [--account NAME] filter < MESSAGE`."
        )
    prefix = DEFAULT_PREFIX if prefix is None else header_prefix(prefix)
    name = account_name() or DEFAULT_ACCOUNT
    with Store.open(migrate=False) as store:
        destination = destination_of(store, Recipient(name, fallback=name))
        return stamped(message, verdict.classify_for_delivery(destination, message), prefix)


def _warn(text: str) -> None:
    """Print a warning if that is possible: a closed or full log must not hold up mail."""
    if sys.stderr is None or sys.stderr.closed:
        return
    try:
        warn(f"spamfilter: {text}")
    except OSError:
        with suppress(OSError):
            sys.stderr.close()  # Otherwise Python's last flush would change the exit status.
