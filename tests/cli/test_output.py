import os
import subprocess
import sys
from pathlib import Path

import pytest

from spamfilter.cli.output import say, say_table
from spamfilter.errors import SpamFilterError


def test_a_pipe_that_nobody_reads_ends_the_command_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-E", "-m", "spamfilter", "corpus", "list"]

    result = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, check=False)
    os.close(writer)

    assert (result.returncode, result.stderr) == (1, b"")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no /dev/full")
def test_a_full_disk_names_the_remedy(monkeypatch):
    with Path("/dev/full").open("w") as full:
        monkeypatch.setattr("sys.stdout", full)
        with pytest.raises(SpamFilterError, match="Free space"):
            say("lost")


def test_a_closed_output_names_the_remedy(monkeypatch):
    monkeypatch.setattr("sys.stdout", None)
    with pytest.raises(SpamFilterError, match="Send it to a file"):
        say("lost")


def test_columns_line_up_in_any_script(capsys):
    say_table([("迷惑", "1"), ("Inbox", "20")], "<>")

    assert capsys.readouterr().out == "迷惑    1\nInbox  20\n"
