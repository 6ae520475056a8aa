"""The `spamd` command."""

from typing import Any

import click

from spamfilter.cli.delivery import run_server, server_options
from spamfilter.spamd.server import serving
from spamfilter.spamd.verbs import Options


@click.command(params=server_options(port=783), context_settings={"show_default": True})
@click.option("--allow-tell", is_flag=True, help="Let clients teach, as `spamc -L` does.")
@click.option("--keep", is_flag=True, help="Store checked mail for triage on the web.")
@click.option("--strict-users", is_flag=True, help="Refuse a User that has no account.")
def spamd(**flags: Any) -> None:
    """Answer spamc, Exim and other clients of SpamAssassin's daemon, until Ctrl-C.

    A request's User names the account, or one of its addresses. Mail for an unknown one is scored
    by the account of --account, or else the default one.
    """
    run_server(serving, Options, **flags)
