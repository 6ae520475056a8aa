"""The `milter` command."""

from typing import Any

import click

from spamfilter.app.delivery.connections import ServerOptions
from spamfilter.cli.delivery import run_server, server_options
from spamfilter.milter.server import serving


@click.command(params=server_options(port=7831), context_settings={"show_default": True})
@click.option("--strict-users", is_flag=True, help="Give no verdict if a recipient has no account.")
def milter(**flags: Any) -> None:
    """Add verdict headers to the mail that Postfix receives, until Ctrl-C.

    A recipient's address names the account. Mail for an unknown one is scored by the account of
    --account, or else the default one. Several accounts share one copy, which gets the mildest
    verdict of those that have an opinion. No mail is ever rejected.
    """
    run_server(serving, ServerOptions, **flags)
