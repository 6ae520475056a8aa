"""`spamfilter spamd` itself."""

import socket
import subprocess
import tempfile
from pathlib import Path

import pytest
from click.testing import CliRunner

from spamfilter.cli import main
from tests.support.made_up import message
from tests.support.spamd_client import PATIENCE, daemon


@pytest.fixture
def path():
    with tempfile.TemporaryDirectory() as folder:  # a socket's path must be short
        yield Path(folder, "spamd.sock")


def refusal(*arguments):
    ended = CliRunner().invoke(main, list(map(str, arguments)))
    return ended.exit_code, ended.stderr


def test_a_unix_socket_replaces_an_abandoned_one_and_is_removed(path, need_program, monkeypatch):
    monkeypatch.setenv("SPAMFILTER_WORKERS", "1")
    with socket.socket(socket.AF_UNIX) as abandoned:
        abandoned.bind(str(path))
    with daemon("--socket", path) as (process, address), socket.socket(socket.AF_UNIX) as idle:
        assert (address, path.stat().st_mode & 0o777) == (str(path), 0o660)
        idle.connect(address)
        command = [need_program("spamc"), "-x", "-y", "-U", path]
        assert subprocess.check_output(command, input=message("spam", 100)) == b"SPAMFILTER_SPAM"
        assert "in use" in refusal("spamd", "--socket", path)[1]
        process.terminate()
        assert process.wait(PATIENCE) == 0
    assert not path.exists()


def test_a_file_in_the_sockets_place_is_left_alone(path):
    path.write_text("mine")
    code, said = refusal("spamd", "--socket", path)
    assert (code, path.read_text()) == (1, "mine")
    assert "--socket" in said


def test_a_port_in_use_is_named(port):
    code, said = refusal("spamd", "--port", port)
    assert code == 1
    assert f"Port {port} is in use" in said


def test_an_unknown_account_stops_the_start():
    code, said = refusal("--account", "nobody", "spamd", "--port", 0)
    assert code == 1
    assert "no account 'nobody'" in said


@pytest.mark.parametrize("wrong", [("--port", 0), ("--socket-mode", "rw"), ("--timeout", 0)])
def test_wrong_usage(path, wrong):
    assert refusal("spamd", "--socket", path, *wrong)[0] == 2
