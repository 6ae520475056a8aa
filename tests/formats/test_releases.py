"""The two promises, against what each release itself wrote.

`interface.txt` is what tests/support/interface.py printed under that release, and `examples.txt`
is its manual's Python code. The `furnished` store and backup hold what its tests' `furnish` makes.
"""

import lzma
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from spamfilter.store import repairs
from spamfilter.store.whole_schema import metadata
from tests.support.command_line import run
from tests.support.interface import interface
from tests.support.made_up import write_corpus
from tests.support.pages import pages_of, zero

RELEASES = {"0.1.0": "0004", "0.2.0": "0013"}
FOLDERS = [Path(__file__).with_name(revision) for revision in RELEASES.values()]
REMADE = {"verdict", "score", "stamp", "scored_under", "next_token_id"}  # columns
each_release = pytest.mark.parametrize("kept", FOLDERS, ids=list(RELEASES))


def test_every_released_command_option_field_header_route_and_setting_is_still_there():
    today = interface()
    for kept in FOLDERS:
        released = set((kept / "interface.txt").read_text().splitlines())
        assert len(released) > 100
        assert released - today == set()


@each_release
def test_its_python_examples_run_as_printed(kept, tmp_path, monkeypatch, capsys):
    write_corpus(tmp_path / "corpus", 3)
    monkeypatch.chdir(tmp_path)

    exec((kept / "examples.txt").read_text(), {})

    verdict, best = capsys.readouterr().out.splitlines()
    assert verdict.startswith("unsure 0.") and "nb__alpha" in best


@each_release
@pytest.mark.parametrize("how", ["opened", "restored", "repaired"])
def test_every_row_that_follows_from_nothing_is_kept(kept, home, tmp_path, how):
    released, file = tmp_path / "released.db", home / "spamfilter.db"
    released.write_bytes(data := lzma.decompress((kept / "furnished.db.xz").read_bytes()))
    if how == "restored":
        run("restore", kept / "furnished.backup")
    else:
        home.mkdir()
        file.write_bytes(data)
    if how == "repaired":
        zero(file, pages_of(file, "models") + pages_of(file, "tokens"))
        run("repair")
    run("check")

    with closing(sqlite3.connect(released)) as old, closing(sqlite3.connect(file)) as new:
        compared = []
        for table in metadata.tables.keys() - repairs.DERIVED - repairs.EXPENDABLE:
            had = {column[1] for column in old.execute(f"PRAGMA table_info({table})")}
            if columns := had - REMADE & {column.name for column in metadata.tables[table].c}:
                query = f"""SELECT "{'", "'.join(columns)}" FROM {table}"""
                rows = set(old.execute(query))
                assert set(new.execute(query)) == rows, table
                compared += [table] if rows else []
    assert {"api_tokens", "contents", "imap_mailboxes", "lab_uploads"} <= set(compared)
