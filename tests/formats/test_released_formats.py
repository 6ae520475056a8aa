"""What any release stored must open, whole, in every later one."""

import json
import lzma
from pathlib import Path

import pytest

from spamfilter.app import credentials
from spamfilter.app.accounts import Store
from spamfilter.app.messages import lists
from spamfilter.app.messages.labels import undo_action
from spamfilter.store.migrate import known_revisions
from tests.command_line import run
from tests.formats.contents import PASSWORD, contents

FORMATS = sorted(Path(__file__).parent.glob("[0-9]*"))
each_format = pytest.mark.parametrize("kept", FORMATS, ids=lambda folder: folder.name)


def assert_whole_and_usable(kept):
    with Store.open() as store:
        assert contents(store) == json.loads((kept / "contents.json").read_text())
        assert credentials.password_matches(store.account("other"), PASSWORD)
        run("check")
        undo_action(store.account(), lists.history(store.account())[0].action.id)
    for command in ("report", "nightly", "check"):
        run(command)


def test_todays_format_is_kept():
    assert FORMATS[-1].name == known_revisions()[-1], "run: python -m tests.formats.make"


@each_format
def test_a_kept_store_opens(kept, home):
    home.mkdir()
    (home / "spamfilter.db").write_bytes(lzma.decompress((kept / "sample.db.xz").read_bytes()))

    assert_whole_and_usable(kept)


@each_format
def test_a_kept_backup_restores(kept, database_url, monkeypatch):
    monkeypatch.setenv("SPAMFILTER_DATABASE", database_url)

    run("restore", kept / "sample.backup")

    assert_whole_and_usable(kept)
