import os
import shutil
import sqlite3
import tarfile
from contextlib import closing

import pytest
from filelock import FileLock
from jinja2 import FileSystemBytecodeCache

from benchmarks.common import data_folder
from benchmarks.data import FILES
from spamfilter.store import migrate
from spamfilter.store.database import Database

pytest_plugins = ["tests.support.postgresql"]


def missing(reason):
    """Skip on a contributor's machine, but never let CI pass without a program."""
    if os.environ.get("SPAMFILTER_TEST_ALL"):
        pytest.fail(reason)
    pytest.skip(reason)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Keep every test away from the real data folder."""
    folder = tmp_path / "home"
    monkeypatch.setenv("SPAMFILTER_HOME", str(folder))
    monkeypatch.delenv("SPAMFILTER_DATABASE", raising=False)
    return folder


@pytest.fixture(scope="session")
def migrated_file(tmp_path_factory):
    file = tmp_path_factory.mktemp("migrated") / "empty.db"
    with closing(Database(file, lock_timeout=5)) as database:
        migrate.ensure_current(database)
    return file


@pytest.fixture(autouse=True)
def quick_new_stores(migrated_file, monkeypatch):
    """A new SQLite store is a copy of one that the migrations made, as they take 0.1 s a time."""
    upgrade = migrate.upgrade

    def copy_or_upgrade(database, revision="head"):
        if database.file and revision == "head":
            with closing(sqlite3.connect(database.file)) as store:
                if not store.execute("SELECT 1 FROM sqlite_master").fetchall():
                    with closing(sqlite3.connect(migrated_file)) as migrated:
                        return migrated.backup(store)
        return upgrade(database, revision)

    monkeypatch.setattr(migrate, "upgrade", copy_or_upgrade)


@pytest.fixture(scope="session")
def compiled_templates(tmp_path_factory):
    return FileSystemBytecodeCache(tmp_path_factory.mktemp("templates"))


@pytest.fixture(scope="session")
def need_program():
    def find(name):
        path = os.pathsep.join([os.environ["PATH"], "/usr/sbin"])
        return shutil.which(name, path=path) or missing(f"{name} is not installed")

    return find


@pytest.fixture(scope="session")
def need_data():
    """need_data(name) is that file of the data folder. Without it the test skips, even in CI."""
    folder = data_folder()

    def find(name):
        if not (folder / name).exists():
            remedy = "run `make data`" if name in FILES else "see docs/contributing.md"
            pytest.skip(f"{name} is not in {folder}: {remedy}")
        return folder / name

    return find


@pytest.fixture(scope="session")
def unpacked(need_data, tmp_path_factory):
    """unpacked("spamassassin") is the folder into which that archive was unpacked, once a run."""
    root = tmp_path_factory.getbasetemp()
    if os.environ.get("PYTEST_XDIST_WORKER"):
        root = root.parent

    def unpack(name):
        folder = root / f"unpacked-{name}"
        with FileLock(root / f"{name}.lock"):
            if not folder.exists():
                with tarfile.open(need_data(f"{name}.tar.xz")) as archive:
                    archive.extractall(folder, filter="data")
        return folder

    return unpack
