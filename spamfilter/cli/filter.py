"""The `filter` command. Even imports happen where a failure still passes the message on."""

import shutil
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

import click

from spamfilter.cli import quick_imports
from spamfilter.cli.output import warn
from spamfilter.errors import SpamFilterError, for_log

if TYPE_CHECKING:
    from spamfilter.mail.verdict_headers import Stamp

TRY_AGAIN = 75  # EX_TEMPFAIL: the mail server keeps the message
HELD_BYTES = 64 << 20  # This holds all that is scored of a message. The rest is copied through.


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

    On any fault the message passes through without a verdict, with a warning. The exit status is
    0 whenever the whole message was written, and 75 otherwise.
    """
    try:
        _copy(context, header_prefix)
    except (Exception, KeyboardInterrupt) as fault:
        _warn(f"The message could not be passed on, so deliver it again. {fault!r}")
        context.exit(TRY_AGAIN)


def _copy(context: click.Context, prefix: str | None) -> None:
    beginning = sys.stdin.buffer.read(HELD_BYTES)
    pieces: Iterator[bytes] = iter(())
    for with_verdict in (True, False):  # Without one, forged headers are still removed.
        try:
            stamp = _stamp(context, beginning) if with_verdict else None
            pieces = _stamped(beginning, stamp, prefix)
            beginning = next(pieces)
            break
        except Exception as fault:
            if with_verdict:
                _warn(f"The message passes through unchecked. {for_log(fault)}")
    # Unlike sys.stdout.buffer, this writes every byte even under PYTHONUNBUFFERED.
    with open(sys.stdout.fileno(), "wb", closefd=False) as output:
        output.write(beginning)
        output.writelines(pieces)
        shutil.copyfileobj(sys.stdin.buffer, output)


def _stamp(context: click.Context, beginning: bytes) -> "Stamp":
    with quick_imports():
        from spamfilter.app.accounts.accounts import DEFAULT_ACCOUNT, Store
        from spamfilter.app.delivery import verdict
        from spamfilter.app.delivery.service import Recipient, destinations_of
        from spamfilter.cli.context import account_name
        from spamfilter.mail import MAX_MESSAGE_BYTES

    if context.args:
        raise SpamFilterError(
            f"filter takes no arguments, but got {context.args[0]!r}. "
            "Write it as `spamfilter [--account NAME] filter < MESSAGE`."
        )
    name = account_name() or DEFAULT_ACCOUNT
    with Store.open(migrate=False) as store:
        destination, *others = destinations_of(store, Recipient(name, fallback=name))
        if others:
            raise SpamFilterError(f"Several accounts have {name}. Give --account one's name.")
        return verdict.classify_for_delivery(destination, beginning[:MAX_MESSAGE_BYTES])


def _stamped(beginning: bytes, stamp: "Stamp | None", prefix: str | None) -> Iterator[bytes]:
    from spamfilter.mail.verdict_headers import DEFAULT_PREFIX, header_prefix, stamped_pieces

    prefix = DEFAULT_PREFIX if prefix is None else header_prefix(prefix)
    return stamped_pieces(beginning, sys.stdin.buffer, stamp, prefix)


def _warn(text: str) -> None:
    """Print a warning if that is possible: a closed or full log must not hold up mail."""
    if sys.stderr is None or sys.stderr.closed:
        return
    try:
        warn(f"spamfilter: {text}")
    except OSError:
        with suppress(OSError):
            sys.stderr.close()  # Otherwise Python's last flush would change the exit status.
