import pytest

from spamfilter.app.delivery.connections import ServerOptions
from spamfilter.milter.server import serving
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
from tests.support.milter_client import MailServer


@pytest.fixture
def serve():
    return lambda listener, pool, **options: serving(listener, ServerOptions(**options), pool)


@pytest.fixture
def server(start):  # noqa: F811
    with MailServer(start()) as connected:
        yield connected
