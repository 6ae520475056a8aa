"""One store and one worker process serve all of these tests. Each test has its own server."""

import asyncio
import socket
import subprocess
import threading
import time
from contextlib import AsyncExitStack, closing
from itertools import count

import pytest

from spamfilter.app.accounts.accounts import Store
from spamfilter.app.delivery.pool import Pool
from spamfilter.spamd.server import serving
from spamfilter.spamd.verbs import Options
from tests.support.made_up import labelled_mail
from tests.support.spamd_client import PATIENCE
from tests.support.steps import train_on

NUMBERS = count()


@pytest.fixture(scope="session")
def store(tmp_path_factory):
    file = tmp_path_factory.mktemp("spamd") / "spamfilter.db"
    with Store.open(f"sqlite:///{file}") as opened:
        train_on(opened.account(), labelled_mail())
        yield opened


@pytest.fixture(autouse=True)
def configured(home, store, monkeypatch):
    monkeypatch.setenv("SPAMFILTER_DATABASE", str(store.database.url))


@pytest.fixture
def account(store):
    """A new and empty one."""
    return store.add_account(f"user{next(NUMBERS)}")


@pytest.fixture(scope="session")
def run():
    """Runs a coroutine in the servers' thread."""
    with closing(asyncio.new_event_loop()) as loop:
        thread = threading.Thread(target=loop.run_forever)
        thread.start()
        yield lambda job: asyncio.run_coroutine_threadsafe(job, loop).result(PATIENCE)
        loop.call_soon_threadsafe(loop.stop)
        thread.join()


@pytest.fixture(scope="session")
def workers(run, store):
    async def close():
        pool.close()

    pool = Pool(1)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPAMFILTER_HOME", str(store.database.file.parent))
        patch.delenv("SPAMFILTER_DATABASE", raising=False)
        run(pool.start())
    yield pool
    run(close())


@pytest.fixture
def start(configured, run, workers):
    """start(**options) is the port of a server with these options."""
    running = AsyncExitStack()

    def start(**options):
        listener = socket.create_server(("127.0.0.1", 0))
        run(running.enter_async_context(serving(listener, Options(**options), workers)))
        return listener.getsockname()[1]

    yield start
    run(running.aclose())


@pytest.fixture
def port(start):
    return start()


@pytest.fixture
def spamc(need_program):
    """With -x, so that an error is not hidden by passing the mail through."""

    def call(port, *options, message=b""):
        command = [need_program("spamc"), "-x", "-d", "127.0.0.1", "-p", str(port), *options]
        return subprocess.run(command, input=message, capture_output=True, timeout=PATIENCE)

    return call


@pytest.fixture
def eventually():
    def wait_for(condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.02)

    return wait_for
