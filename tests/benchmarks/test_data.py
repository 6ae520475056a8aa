"""`make data`, against a loopback server whose archives are laid out as the publishers' are."""

import hashlib
import io
import tarfile
import threading
import zipfile
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from benchmarks import common, data
from spamfilter.app import corpora

SMS = b"ham\tSee you at six\nspam\tClaim your prize\n"


def received(day):
    return b"Received: by mx.example.org; %d Aug 2002 09:00:00 +0000\n\nHello\n" % day


def published_files(name):
    """What the publisher's archive of this name holds."""
    if name.startswith("enron"):
        files = "Summary.txt", "ham/0001.a.ham.txt", "ham/0003.a.ham.txt", "spam/0002.b.spam.txt"
        return {f"{name[:6]}/{file}": b"Subject: hello\r\n" + file.encode() for file in files}
    folder = name.partition("_")[2].removesuffix(".tar.bz2")
    day = ["spam_2", "easy_ham", "spam", "hard_ham", "easy_ham_2"].index(folder) + 1
    return {f"{folder}/00001.abc": received(day), f"{folder}/cmds": b"mv 1 00001.abc\n"}


def publish(path):
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("SMSSpamCollection", SMS)
            archive.writestr("readme", "About this collection")
    else:
        with tarfile.open(path, f"w:{path.suffix[1:]}") as archive:
            for name, content in published_files(path.name).items():
                member = tarfile.TarInfo(name)
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))
    return hashlib.sha256(path.read_bytes()).hexdigest()


@pytest.fixture
def site(tmp_path, monkeypatch):
    """The folder of a server that stands in for every address in the catalog."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("SPAMFILTER_BENCH_DATA", str(tmp_path / "data"))
    monkeypatch.setattr(common, "UNPACKED", tmp_path / "unpacked")
    (folder := tmp_path / "site").mkdir()
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        catalog = corpora.catalog()
        for key, corpus in catalog.items():
            names = [address.rpartition("/")[2] for address in corpus.files]
            files = {
                f"http://127.0.0.1:{server.server_port}/{n}": publish(folder / n) for n in names
            }
            catalog[key] = replace(corpus, files=files)
        monkeypatch.setattr(corpora, "catalog", lambda: catalog)
        thread = threading.Thread(target=server.serve_forever, args=[0.01])
        thread.start()
        yield folder
        server.shutdown()
        thread.join()


def test_the_whole_catalog_is_built_as_the_benchmarks_read_it(site):
    data.main()

    assert {name for name, _ in data.FILES.values()} == set(corpora.catalog())
    mail = common.index(common.corpus("spamassassin"))
    assert [label for label, _ in mail] == ["spam", "ham", "spam", "ham", "ham"]
    assert [file.read_bytes() for _, file in mail] == [received(day) for day in range(1, 6)]
    for name in ("enron1", "enron2", "enron4", "enron5"):
        assert (common.corpus(name) / "index").read_text().splitlines() == [
            "ham ham/0001.a.ham.txt",
            "spam spam/0002.b.spam.txt",
            "ham ham/0003.a.ham.txt",
        ]
    assert common.data_file("SMSSpamCollection").read_bytes() == SMS


def test_one_failed_download_costs_one_corpus_and_the_next_run_builds_only_that(site):
    (site / "enron2.tar.gz").rename(site / "away")
    with pytest.raises(SystemExit, match=r"Cannot download .*enron2"):
        data.main()
    with pytest.raises(SystemExit, match=r"enron\.tar\.xz is missing\. Run `make data`"):
        common.corpus("enron1")
    common.data_file("SMSSpamCollection").write_bytes(b"my own")

    (site / "away").rename(site / "enron2.tar.gz")
    data.main()

    assert len(common.index(common.corpus("enron2"))) == 3
    assert common.data_file("SMSSpamCollection").read_bytes() == b"my own"


def test_without_the_variable_the_shared_folder_is_used_where_it_exists(tmp_path, monkeypatch):
    monkeypatch.delenv("SPAMFILTER_BENCH_DATA", raising=False)
    monkeypatch.setattr("tests.support.corpora.CHECKOUT", tmp_path / "clone")
    assert common.data_folder() == tmp_path / "clone" / "build" / "data"

    (tmp_path / "shared" / "data").mkdir(parents=True)
    assert common.data_folder() == tmp_path / "shared" / "data"
