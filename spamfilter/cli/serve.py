"""serve."""

import logging
import signal
import socket
import sys
from contextlib import ExitStack, suppress
from ipaddress import ip_address

import click
from flask import Flask

from spamfilter.app import server as upkeep
from spamfilter.app.accounts import credentials
from spamfilter.app.accounts.accounts import DEFAULT_ACCOUNT, Account, Store
from spamfilter.app.activity import start_logging
from spamfilter.cli.context import account_name, open_store, workers
from spamfilter.cli.output import say
from spamfilter.cli.sockets import address_options, listen
from spamfilter.imap.watcher import Watcher
from spamfilter.web import create_app
from spamfilter.web.auth import sign_in
from spamfilter.web.server import WebServer
from spamfilter.web.views import jobs


@click.command(params=address_options(port=8025), context_settings={"show_default": True})
def serve(host: str, port: int) -> None:
    """Run the web inbox and the API, until Ctrl-C."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    start_logging()
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # a short queue is no fault
    with suppress(KeyboardInterrupt), ExitStack() as running:
        listener = running.enter_context(listen(host, port))
        store = open_store()
        app, owner = create_app(store), _owner(store)
        server = WebServer(app, listener)
        running.callback(server.close)
        running.enter_context(upkeep.running(store, jobs.of(app), workers()))
        running.enter_context(Watcher(store))
        _announce(app, store.config.public_url or _address(listener), owner)
        server.run()


def _address(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    if ip_address(host).is_unspecified:
        host = "::1" if ":" in host else "127.0.0.1"
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _owner(store: Store) -> Account | None:
    """Return the account for the sign-in link, or None if the site uses only named accounts."""
    if account_name() or store.find_account(DEFAULT_ACCOUNT) or not credentials.any_password(store):
        return store.account(account_name())
    return None


def _announce(app: Flask, address: str, owner: Account | None) -> None:
    say(f"Serving on {address}/")
    if owner and not credentials.has_password(owner):
        say(f"Sign in with this link: {address}{sign_in.owner_link(app, owner)}")
    sys.stdout.flush()
