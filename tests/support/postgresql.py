"""A private PostgreSQL server on loopback, and a fresh database on it for each test."""

import itertools
import socket
import time
from pathlib import Path

import psycopg
import pytest

from benchmarks import servers

numbers = itertools.count()


def wait_for_port(process, port):
    deadline = time.monotonic() + 60
    while True:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        assert process.poll() is None and time.monotonic() < deadline, "the server did not start"
        time.sleep(0.03)


@pytest.fixture(scope="session")
def postgresql_server(need_program):
    if not any(Path("/usr/lib/postgresql").glob("*/bin/initdb")):
        need_program("initdb")
    with servers.postgresql("-c fsync=off") as url:
        yield url


@pytest.fixture
def postgresql(postgresql_server):
    """The URL of an empty database."""
    name = f"test{next(numbers)}"
    with psycopg.connect(f"{postgresql_server}/postgres", autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return f"{postgresql_server}/{name}"


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/mail.db"
    return request.getfixturevalue("postgresql")
