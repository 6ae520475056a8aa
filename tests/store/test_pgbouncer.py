"""PostgreSQL behind Debian's PgBouncer, in session mode."""

import os
import subprocess
import tempfile
from pathlib import Path

import pytest
import sqlalchemy as sa

from spamfilter.app.accounts.accounts import Store
from spamfilter.errors import BusyError, StoreError
from spamfilter.store.locks import lock
from tests.support.command_line import run, run_json
from tests.support.made_up import message, write_corpus
from tests.support.servers import free_port, wait_for_port

SETTINGS = """
[databases]
{name} = host=127.0.0.1 port={server_port} user=test
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = any
pool_mode = session
"""


@pytest.fixture
def pooled(postgresql, need_program, monkeypatch):
    url, port = sa.make_url(postgresql), free_port()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        file = Path(folder, "pgbouncer.ini")
        file.write_text(SETTINGS.format(name=url.database, server_port=url.port, port=port))
        user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        with subprocess.Popen([need_program("pgbouncer"), "-q", file], user=user) as process:
            try:
                wait_for_port(process, port)
                monkeypatch.setenv("SPAMFILTER_DATABASE", str(url.set(port=port)))
                yield
            finally:
                process.kill()


def test_postgresql_learns_locks_and_times_out_through_it(pooled, tmp_path, monkeypatch):
    run("train", write_corpus(tmp_path / "corpus"))
    for command in (["nightly"], ["check"], ["backup", tmp_path / "backup"]):
        run(*command)
    assert run_json("classify", "-", given=message("spam", 100))[0]["verdict"] == "spam"

    monkeypatch.setenv("SPAMFILTER_LOCK_TIMEOUT", "0.05")
    with Store.open() as store:
        account = store.account()
        with account.write(), pytest.raises(StoreError, match="locked"):
            account.change_settings({"ham_cutoff": 0.1})
        with lock(store.database, "test"), pytest.raises(BusyError):
            lock(store.database, "test", wait=False).__enter__()
