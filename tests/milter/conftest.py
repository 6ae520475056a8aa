"""The same store, thread and worker as for spamd, with a milter in its place."""

import socket
from contextlib import AsyncExitStack

import pytest

from spamfilter.app.delivery.connections import ServerOptions
from spamfilter.milter.server import serving
from tests.spamd.conftest import account, configured, run, store, workers  # noqa: F401
from tests.support.milter_client import MailServer


@pytest.fixture
def start(configured, run, workers):  # noqa: F811
    """start(**options) is the port of a milter with these options."""
    running = AsyncExitStack()

    def start(**options):
        listener = socket.create_server(("127.0.0.1", 0))
        run(running.enter_async_context(serving(listener, ServerOptions(**options), workers)))
        return listener.getsockname()[1]

    yield start
    run(running.aclose())


@pytest.fixture
def server(start):
    with MailServer(start()) as connected:
        yield connected
