"""spamd."""

import asyncio
import logging
import re
import signal
import socket
import sys
from contextlib import closing
from ipaddress import ip_address
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from spamfilter.app import upkeep
from spamfilter.app.accounts import Store
from spamfilter.app.delivery.pool import Pool
from spamfilter.cli.context import account_name, workers
from spamfilter.cli.output import say, warn
from spamfilter.cli.sockets import listen, listen_on_file
from spamfilter.mail import MAX_MESSAGE_BYTES
from spamfilter.spamd.server import serving
from spamfilter.spamd.verbs import Options


def _octal(_context: click.Context, _option: click.Parameter, value: str) -> int:
    if not re.fullmatch(r"0?[0-7]{3}", value):
        raise click.BadParameter("write it as three octal digits, such as 660.")
    return int(value, 8)


@click.command(context_settings={"show_default": True})
@click.option("--host", default="127.0.0.1", help="The address to listen on.")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=783,
    help="The port to listen on; 0 takes any free one.",
)
@click.option(
    "--socket", "path", type=click.Path(path_type=Path), help="Listen on this Unix socket instead."
)
@click.option(
    "--socket-mode", metavar="MODE", default="660", callback=_octal, help="Its permissions."
)
@click.option("--allow-tell", is_flag=True, help="Let clients teach, as `spamc -L` does.")
@click.option("--keep", is_flag=True, help="Store checked mail for triage on the web.")
@click.option("--strict-users", is_flag=True, help="Refuse a User that has no account.")
@click.option(
    "--max-size",
    metavar="BYTES",
    type=click.IntRange(1, MAX_MESSAGE_BYTES),
    default=Options.max_size,
    help="Larger mail passes through unchecked.",
)
@click.option(
    "--max-connections",
    metavar="N",
    type=click.IntRange(1),
    default=Options.max_connections,
    help="Past this, the slowest client makes room.",
)
@click.option(
    "--timeout",
    metavar="SECONDS",
    type=click.FloatRange(0, 3600, min_open=True),
    default=Options.timeout,
    help="The time to send a request, to score it, and to read the reply.",
)
def spamd(host: str, port: int, path: Path | None, socket_mode: int, **flags: Any) -> None:
    """Answer spamc, Exim and other clients of SpamAssassin's daemon, until Ctrl-C.

    A request's User names the account. Mail for an unknown one is scored by the account of
    --account, or else the default one.
    """
    context = click.get_current_context()
    sources = {context.get_parameter_source(name) for name in ("host", "port")}
    if path and sources != {ParameterSource.DEFAULT}:
        raise click.UsageError("Give either --socket, or --host and --port.")
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    options = Options(account=account_name(), **flags)
    with (
        listen_on_file(path, socket_mode) if path else listen(host, port) as listener,
        Store.open() as store,
    ):
        if options.account or not options.strict_users:
            store.account(options.account)
        with closing(Pool(workers())) as pool, upkeep.running(store, workers=workers()):
            asyncio.run(_run(listener, options, pool))


async def _run(listener: socket.socket, options: Options, pool: Pool) -> None:
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    await pool.start()
    async with serving(listener, options, pool):
        _announce(listener)
        await stop.wait()


def _announce(listener: socket.socket) -> None:
    address = listener.getsockname()
    if listener.family != socket.AF_UNIX:
        host, port = address[:2]
        address = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
        if not ip_address(host).is_loopback:
            warn("The protocol has no sign-in or encryption. Let only your mail servers reach it.")
    say(f"Listening on {address}")
    sys.stdout.flush()
