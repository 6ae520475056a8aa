import os
import shutil
import tarfile

import pytest
from filelock import FileLock
from jinja2 import FileSystemBytecodeCache

from benchmarks.common import data_folder
from benchmarks.data import FILES

pytest_plugins = ["tests.postgresql"]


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
