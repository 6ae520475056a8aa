import os
import shutil
import tarfile
from pathlib import Path

import pytest
from filelock import FileLock
from jinja2 import FileSystemBytecodeCache

pytest_plugins = ["tests.postgresql"]

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


def _missing(reason):
    """Skip on a contributor's machine, but never let CI pass without the test."""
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
        return shutil.which(name, path=path) or _missing(f"{name} is not installed")

    return find


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA.is_dir():
        _missing("the public corpora are not in ../shared/data")
    return SHARED_DATA


@pytest.fixture(scope="session")
def unpacked(shared_data, tmp_path_factory):
    """unpacked("spamassassin") is the folder into which that archive was unpacked, once a run."""
    root = tmp_path_factory.getbasetemp()
    if os.environ.get("PYTEST_XDIST_WORKER"):
        root = root.parent

    def unpack(name):
        folder = root / f"unpacked-{name}"
        with FileLock(root / f"{name}.lock"):
            if not folder.exists():
                with tarfile.open(shared_data / f"{name}.tar.xz") as archive:
                    archive.extractall(folder, filter="data")
        return folder

    return unpack
