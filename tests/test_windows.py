"""What differs on Windows, as far as it can be imitated on another system."""

import mimetypes
import os
import sys
from contextvars import ContextVar
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace

import pytest

from spamfilter.app.messages import query
from spamfilter.cli import delivery
from spamfilter.imap.connection import secrets
from spamfilter.importers.walk import walk
from spamfilter.web import create_app
from tests.support.command_line import run

WINDOWS = SimpleNamespace(platform="win32")


@pytest.mark.parametrize("command", ["spamd", "milter"])
def test_the_servers_for_mail_servers_say_where_they_run(command, monkeypatch):
    monkeypatch.setattr(delivery, "sys", WINDOWS)

    refusal = run(command, "--port", 0, status=1).stderr

    assert f"`spamfilter {command}` does not run on Windows. Run it on Linux" in refusal


def test_a_token_command_keeps_its_backslashes(monkeypatch):
    monkeypatch.setattr(secrets, "sys", WINDOWS)
    command = rf'"{sys.executable}" -c "import sys; print(sys.argv[1])" C:\Users\ann\token'

    assert secrets.token_from(command) == r"C:\Users\ann\token"


def test_scripts_are_served_as_scripts_whatever_the_registry_says(store):
    mimetypes.add_type("text/plain", ".js")

    with create_app(store).test_client().get("/static/inbox.js") as response:
        assert response.mimetype == "text/javascript"


def test_every_folder_is_read_on_a_drive_without_inode_numbers(tmp_path, monkeypatch):
    for name in "ab":
        (tmp_path / "mail" / name).mkdir(parents=True)
        (tmp_path / "mail" / name / "1.eml").write_text("Subject: Hello\n\nHello")

    def stat(path, **options):
        mode, _inode, *rest = os.stat(path, **options)  # noqa: PTH116
        return os.stat_result((mode, 0, *rest))

    monkeypatch.setattr(Path, "stat", stat)

    assert [file.parts for file in walk(tmp_path / "mail")] == [("a", "1.eml"), ("b", "1.eml")]


class WindowsTime(datetime):
    def astimezone(self, tz=None):
        if not (tz and self.tzinfo) and self.timestamp() < 86_400:
            raise OSError(22, "Invalid argument")
        return super().astimezone(tz)


@pytest.mark.parametrize("zone", [None, UTC])
@pytest.mark.parametrize("year", [1900, 1969, 1970])
def test_a_search_takes_days_that_have_no_local_time(monkeypatch, zone, year):
    monkeypatch.setattr(query, "datetime", WindowsTime)
    monkeypatch.setattr(query, "ZONE", ContextVar("zone", default=zone))

    assert query.parse_query(f"after:{year}-01-01").after == datetime(year, 1, 1, tzinfo=UTC)
