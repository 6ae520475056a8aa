"""Damage each table in turn: a command then gives the right result or a clear error."""

import random
import re
import shutil
import sqlite3
from contextlib import closing

import pytest
from click.testing import CliRunner

from spamfilter.app.accounts.accounts import Store
from spamfilter.app.inbox import lists
from spamfilter.app.upkeep.refresh import refresh
from spamfilter.cli import main
from spamfilter.store import repairs
from spamfilter.store.whole_schema import metadata
from tests.support.furnishing import furnish
from tests.support.rows import fill_empty_tables
from tests.support.steps import PROBES

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")  # of sums with damaged numbers

TABLES = metadata.tables
# Each of these is damaged in every run; of the other tables' columns, one is drawn.
MUST_BE_NOTICED = {
    "accounts": ["settings"],
    "messages": ["label", "identity"],
    "contents": ["compressed"],
    "vectors": ["ids", "counts"],
    "tokens": ["key", "text"],
    "models": ["totals", "histogram"],
    "model_blocks": ["counts"],
    "list_sizes": ["messages"],
}


def cases():
    for name, table in TABLES.items():
        drawn = random.Random(name).choice([column.name for column in table.c])
        yield from ((name, column) for column in MUST_BE_NOTICED.get(name, [drawn]))


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    """A store's file with rows in every table, and what commands make of it."""
    folder = tmp_path_factory.mktemp("sound")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPAMFILTER_HOME", str(folder))
        patch.delenv("SPAMFILTER_DATABASE", raising=False)
        with Store.open() as store:
            furnish(store, store.account())
            refresh(store.account(), force_retrain=True)
            fill_empty_tables(store.account(), site=True)
        assert run("check").exit_code == 0
        return folder / "spamfilter.db", results(folder)


def run(*arguments, given=None):
    """With a traceback, this raises."""
    result = CliRunner().invoke(main, list(map(str, arguments)), given, catch_exceptions=False)
    assert result.exit_code == 0 or "`spamfilter " in result.stderr, result.output
    return result


def results(folder):
    """A score and the labelled mail, each None if its command failed."""
    score = run("classify", "--json", "-", given=PROBES[0])
    shutil.rmtree(out := folder / "out", ignore_errors=True)
    failed = run("export", "corpus", out).exit_code
    mail = None if failed else {(f.parent.name, f.read_bytes()) for f in out.glob("*/*.eml")}
    return None if score.exit_code else score.stdout, mail


def damage(file, table, column, rng):
    """Flip one bit of one value. Return False if the column holds none, or refuses the change."""
    with closing(sqlite3.connect(file)) as store, store:
        query = f"SELECT \"{column}\" FROM {table} WHERE \"{column}\" NOT IN ('', x'')"
        if not (values := sorted(store.execute(query))):
            return False
        (old,) = rng.choice(values)
        if isinstance(old, int | float):
            new = old ^ 1 << rng.randrange(20) if isinstance(old, int) else old * 2.0**64
        else:
            new = bytearray(old.encode() if isinstance(old, str) else old)
            new[rng.randrange(len(new))] ^= 1 << rng.randrange(8)
        stored = "CAST(? AS TEXT)" if isinstance(old, str) else "?"
        keys = ", ".join(f'"{key.name}"' for key in TABLES[table].primary_key) or "rowid"
        one_row = f'({keys}) IN (SELECT {keys} FROM {table} WHERE "{column}" = ? LIMIT 1)'
        statement = f'UPDATE OR IGNORE {table} SET "{column}" = {stored} WHERE {one_row}'
        return bool(store.execute(statement, (new, old)).rowcount)


def check_one(sound, home, table, column, seed):
    file, right = sound
    home.mkdir()
    shutil.copy(file, home)
    if not damage(home / file.name, table, column, random.Random(f"{table}{column}{seed}")):
        return None
    checked, seen = run("check"), results(home)
    assert seen[1] in (None, right[1])
    for command in ("stats", "report"):
        run(command)
    if checked.exit_code == 0:
        assert seen == right
        assert run("nightly").exit_code == 0
        return False
    remedy = re.search(r"`spamfilter (repair[^`]*)`", checked.stderr)[1].split()
    assert run(*remedy).exit_code == run("check").exit_code == 0
    if table in repairs.DERIVED | repairs.EXPENDABLE or remedy == ["repair"]:
        assert results(home) == right
    return True


@pytest.mark.parametrize(("table", "column"), list(cases()))
def test_a_flipped_bit_is_harmless_or_noticed_and_repaired(sound, home, table, column):
    noticed = check_one(sound, home, table, column, seed=0)
    assert noticed or table not in MUST_BE_NOTICED


def test_a_repair_mends_a_changed_word_in_the_search_index(home):
    run("import", "-", given=b"Subject: news\n\nthe winner is here")
    with closing(sqlite3.connect(home / "spamfilter.db")) as store, store:
        for key, block in store.execute("SELECT id, block FROM message_words_data").fetchall():
            statement = "UPDATE message_words_data SET block = ? WHERE id = ?"
            store.execute(statement, (block.replace(b"winner", b"winnes"), key))

    assert run("repair").exit_code == run("check").exit_code == 0
    with Store.open() as store:
        assert lists.everything_in(store.account(), "all", "winner") == [1]
