import subprocess

import pytest

from spamfilter.spamd.server import serving
from spamfilter.spamd.verbs import Options
from tests.support.fixtures.daemons import (  # noqa: F401 (fixtures)
    account,
    another_unix_user,
    configured,
    eventually,
    run,
    start,
    store,
    workers,
)
from tests.support.spamd_client import PATIENCE


@pytest.fixture
def serve():
    return lambda listener, pool, **options: serving(listener, Options(**options), pool)


@pytest.fixture
def port(start):  # noqa: F811
    return start()


@pytest.fixture
def spamc(need_program):
    """With -x, so that an error is not hidden by passing the mail through."""

    def call(port, *options, message=b""):
        command = [need_program("spamc"), "-x", "-d", "127.0.0.1", "-p", str(port), *options]
        return subprocess.run(command, input=message, capture_output=True, timeout=PATIENCE)

    return call
