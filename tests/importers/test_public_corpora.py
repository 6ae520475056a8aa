import hashlib
import re
import shlex
import threading
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
from click.testing import CliRunner

from spamfilter.app import corpora
from spamfilter.cli import main
from spamfilter.errors import SpamFilterError
from spamfilter.importers import read_corpus


@pytest.fixture
def served(make, monkeypatch):
    """A corpus of two archives on a loopback server, in place of the whole catalog."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    archives = {f"{c}.tar": make.tar({f"{c}_2/1": make.message(c)}) for c in ("ham", "spam")}
    handler = partial(SimpleHTTPRequestHandler, directory=make.folder(archives, "site"))
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        thread = threading.Thread(target=server.serve_forever, args=[0.01])
        thread.start()
        files = {
            f"http://127.0.0.1:{server.server_port}/{name}": hashlib.sha256(data).hexdigest()
            for name, data in archives.items()
        }
        corpus = replace(corpora.find("sms"), name="tiny", files=files)
        monkeypatch.setattr(corpora, "catalog", lambda: {"tiny": corpus})
        yield corpus
        server.shutdown()
        thread.join()


def test_every_file_in_the_catalog_has_a_checksum():
    catalog = corpora.catalog()
    assert list(catalog) == ["spamassassin", "enron", "sms"]
    for address, sha256 in (file for c in catalog.values() for file in c.files.items()):
        assert address.startswith("https://")
        assert re.fullmatch("[0-9a-f]{64}", sha256)


def test_a_download_is_a_corpus_and_only_damaged_files_are_fetched_again(served, home):
    folder = corpora.download(served, home)
    assert [entry.label for entry in read_corpus(folder)] == ["ham", "spam"]
    (folder / "spam.tar").write_bytes(b"damaged")
    assert not served.is_downloaded(home)
    progress = []
    corpora.download(served, home, lambda *step: progress.append(step))
    assert progress == [("spam.tar (kB)", 10, 10)]
    assert served.is_downloaded(home)


def test_a_file_that_differs_from_its_checksum_is_not_kept(served, home, make):
    make.file("site/ham.tar", b"something else")
    with pytest.raises(SpamFilterError, match="does not match its checksum"):
        corpora.download(served, home)
    assert [path for path in home.rglob("*") if path.is_file()] == []


def test_a_missing_file_names_the_address_and_another_way(served, home, make):
    (make.root / "site" / "ham.tar").unlink()
    with pytest.raises(SpamFilterError, match=r"ham\.tar \(File not found\).*put it in"):
        corpora.download(served, home)


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(SpamFilterError, match="spamassassin, enron, sms"):
        corpora.find("trec")


def test_get_prints_a_train_command_that_works(served):
    run = CliRunner().invoke
    assert "Saved in" not in run(main, ["corpus", "list"]).stdout
    printed = run(main, ["corpus", "get", "Tiny"]).stdout
    assert served.credit in printed
    command = shlex.split(printed.partition("with: spamfilter ")[2])
    assert "1 spam and 1 ham" in run(main, command).stdout
    assert "Saved in" in run(main, ["corpus", "list"]).stdout
