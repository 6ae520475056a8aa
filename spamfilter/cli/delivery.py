"""What the `spamd` and `milter` commands share: their options, and how they start and stop."""

import asyncio
import os
import re
import signal
import socket
import sys
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, closing
from ipaddress import ip_address
from pathlib import Path
from typing import Any, TypeVar

import click
from click.core import ParameterSource

from spamfilter.app import server as upkeep
from spamfilter.app.accounts.accounts import Store
from spamfilter.app.activity import start_logging
from spamfilter.app.delivery.connections import ServerOptions
from spamfilter.app.delivery.pool import Pool
from spamfilter.cli.context import account_name, workers, workers_can_start
from spamfilter.cli.output import say, warn
from spamfilter.cli.sockets import address_options, listen, listen_on_file
from spamfilter.errors import SpamFilterError
from spamfilter.mail import MAX_MESSAGE_BYTES
from spamfilter.mail.verdict_headers import header_prefix

T = TypeVar("T", bound=ServerOptions)


def _octal(_context: click.Context, _option: click.Parameter, value: str) -> int:
    if not re.fullmatch(r"0?[0-7]{3}", value):
        raise click.BadParameter("write it as three octal digits, such as 660.")
    return int(value, 8)


def _prefix(_context: click.Context, _option: click.Parameter, value: str) -> str:
    try:
        return header_prefix(value)
    except SpamFilterError as error:
        raise click.BadParameter(str(error)) from None


def server_options(port: int) -> list[click.Parameter]:
    """Return the options of a server that listens on this port by default."""
    return [
        *address_options(port),
        click.Option(
            ["--socket", "path"],
            type=click.Path(path_type=Path),
            help="Listen on this Unix socket instead.",
        ),
        click.Option(
            ["--socket-mode"],
            metavar="MODE",
            default="660",
            callback=_octal,
            help="Its permissions.",
        ),
        click.Option(
            ["--header-prefix"],
            metavar="PREFIX",
            default=ServerOptions.header_prefix,
            callback=_prefix,
            help="Name the headers PREFIX-Flag and so on, and leave all others alone.",
        ),
        click.Option(
            ["--max-size"],
            metavar="BYTES",
            type=click.IntRange(1, MAX_MESSAGE_BYTES),
            default=ServerOptions.max_size,
            help="Larger mail is judged by this much of its beginning.",
        ),
        click.Option(
            ["--max-connections"],
            metavar="N",
            type=click.IntRange(1),
            default=ServerOptions.max_connections,
            help="Past this, the slowest client makes room.",
        ),
        click.Option(
            ["--timeout"],
            metavar="SECONDS",
            type=click.FloatRange(0, 3600, min_open=True),
            default=ServerOptions.timeout,
            help="Mail that takes longer to score passes through unchecked.",
        ),
    ]


def run_server(
    serving: Callable[[socket.socket, T, Pool], AbstractAsyncContextManager[None]],
    options_type: type[T],
    *,
    host: str,
    port: int,
    path: Path | None,
    socket_mode: int,
    **flags: Any,
) -> None:
    """Serve, and keep the store up to date, until Ctrl-C or SIGTERM."""
    context = click.get_current_context()
    if sys.platform == "win32":  # It lacks Unix users and sockets, and asyncio's signal handlers.
        raise SpamFilterError(
            f"`spamfilter {context.info_name}` does not run on Windows. Run it on Linux, or filter "
            "a mailbox with `spamfilter imap`."
        )
    sources = {context.get_parameter_source(name) for name in ("host", "port")}
    if path and sources != {ParameterSource.DEFAULT}:
        raise click.UsageError("Give either --socket, or --host and --port.")
    start_logging()
    options = options_type(account=account_name(), **flags)
    with (
        listen_on_file(path, socket_mode) if path else listen(host, port) as listener,
        Store.open() as store,
    ):
        if options.account:
            store.account(options.account)
        if not workers_can_start():
            os.chdir("/")
        pool = Pool(workers())
        with upkeep.running(store, workers=workers()):
            asyncio.run(_run(listener, pool, serving(listener, options, pool)))


async def _run(
    listener: socket.socket, pool: Pool, server: AbstractAsyncContextManager[None]
) -> None:
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    with closing(pool):
        await pool.start()
        async with server:
            _announce(listener)
            await stop.wait()


def _announce(listener: socket.socket) -> None:
    address = listener.getsockname()
    if listener.family != socket.AF_UNIX:
        host, port = address[:2]
        address = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
        if not ip_address(host).is_loopback:
            warn(
                "The protocol has no sign-in or encryption. Let only your mail servers reach it, "
                "and list them in trusted_clients."
            )
    say(f"Listening on {address}")
    sys.stdout.flush()
