import bz2
import gzip
import io
import lzma
import random
import tarfile

import openpyxl
import pytest

from spamfilter.errors import SpamFilterError
from spamfilter.importers import LeftOut, Mail, Skipped, archives, read_corpus, read_path


@pytest.mark.parametrize("compress", [bytes, gzip.compress, bz2.compress, lzma.compress])
@pytest.mark.parametrize("pack", ["zip", "tar"])
def test_archives_are_known_by_their_content(make, pack, compress):
    files = {"./x/a.eml": make.message("a"), "box.gz": gzip.compress(make.mbox("b", "c"))}
    path = make.file("saved", compress(getattr(make, pack)(files)))
    assert list(read_path(path, name="a.bin")) == [
        Mail("a.bin/x/a.eml", make.message("a")),
        Mail("a.bin/box.gz#1", make.message("b")),
        Mail("a.bin/box.gz#2", make.message("c")),
    ]


@pytest.mark.parametrize("name", ["../out.eml", "/tmp/out.eml", "a/../../out.eml", "C:\\out.eml"])
@pytest.mark.parametrize("pack", ["zip", "tar"])
def test_a_path_that_leaves_its_archive_is_refused(make, pack, name):
    files = {name: make.message("out"), "in.eml": make.message("in")}
    refused, read = read_path(make.file("a", getattr(make, pack)(files)))
    assert "leads out of the archive" in refused.reason
    assert read.raw == make.message("in")


def test_a_link_in_an_archive_is_not_followed(make):
    link = tarfile.TarInfo("a.eml")
    link.type, link.linkname = tarfile.SYMTYPE, str(make.file("private", make.message("private")))
    (entry,) = read_path(make.file("a.tar", link.tobuf() + bytes(1024)))
    assert "link" in entry.reason


def test_nesting_stops_at_four_layers(make):
    data = make.message("deep")
    for _ in range(4):
        data = make.zip({"inner": data})
    assert [entry.raw for entry in read_path(make.file("a.zip", data))] == [make.message("deep")]
    (entry,) = read_path(make.file("b.zip", make.zip({"inner": data})))
    assert "more than 4 deep" in entry.reason


def test_an_archive_that_expands_too_far_is_refused_and_the_batch_goes_on(make, monkeypatch):
    monkeypatch.setattr(archives, "EXPANSION_ALLOWANCE", 100_000)
    bomb = make.message("bomb", body="x" * 5_000_000)
    folder = make.folder(
        {
            "a.gz": gzip.compress(bomb),
            "b.zip": make.zip({"bomb": bomb, "fine": make.message("fine")}),
            "c.tgz": gzip.compress(make.tar({"bomb": bomb})),
            "d.zip": make.zip({"inner.gz": gzip.compress(bomb)}),
        }
    )
    entries = list(read_path(folder))
    assert [type(entry) for entry in entries] == [Skipped, Skipped, Mail, Skipped, Skipped]
    assert all("200 times" in entry.reason for entry in entries if isinstance(entry, Skipped))


def test_a_bomb_of_tiny_messages_is_refused_before_any_is_read(make, monkeypatch):
    monkeypatch.setattr(archives, "EXPANSION_ALLOWANCE", 1_000_000)
    (refused,) = read_path(make.file("a.xz", lzma.compress(make.mbox("again") * 20_000, preset=1)))
    assert "200 times" in refused.reason


@pytest.mark.parametrize("damage", [lambda tar: tar[:1100], lambda tar: tar[:1024] + tar[1030:]])
def test_damage_is_named_after_what_came_before_it(make, damage):
    tar = make.tar({"a.eml": make.message("a"), "b.eml": make.message("b")})
    read, refused = read_path(make.file("a.tar", damage(tar)))
    assert read.raw == make.message("a")
    assert "damaged or cut short" in refused.reason


def _samples(make):
    box = make.mbox("one", make.message("two", "X-Gmail-Labels: =?UTF-8?Q?Spam?=\n"))
    files = {"index": b"spam spam/a\nham ham/b\n", "spam/a": make.message("a"), "ham/b": box}
    account = {".Entw&APw-rfe/cur/1": make.message("a"), "cur/2": box, "Junk.mbox/mbox": box}
    workbook, saved = openpyxl.Workbook(), io.BytesIO()
    workbook.active.append(["spam", "Win money now"])
    workbook.save(saved)
    return {
        "a.mbox": make.mbox(make.message("s", "X-Gmail-Labels: =?UTF-8?Q?Spam?=\n"), "two"),
        "a.zip": make.zip(files),
        "b.zip": make.zip({"inner.tar": make.tar(account)}),
        "a.tar": make.tar(files)[:3584],
        "a.tgz": gzip.compress(make.tar(account), mtime=0),
        "a.xz": lzma.compress(box),
        "a.bz2": bz2.compress(box),
        "a.emlx": b"50\n" + make.message("a") + b"<?xml?><plist/>",
        "a.csv": b'Title\n\nlabel,text\nspam,"Win, ""now"""\nham,See you, then\n',
        "a.tsv": 'spam\t"Win now\nham\tSee you\n'.encode("utf-16"),
        "a.jsonl": b'{"text": "Win now", "label": 1}\n{"text": "See you", "label": 0}\n',
        "a.xlsx": saved.getvalue(),
    }


def _mutated(data, rng):
    data = bytearray(data)
    for _ in range(rng.randint(1, 4)):
        start = rng.randrange(len(data) + 1)
        piece = rng.choice([b"", b"\0", b"\n", b'"', b"\xff" * 4, rng.randbytes(3), data[:start]])
        data[start : start + rng.choice([0, len(piece), len(piece), 40, len(data)])] = piece
    return bytes(data)


def test_mutated_containers_give_entries_or_a_refusal_and_nothing_else(make):
    rng = random.Random(3)
    kinds = set()
    for name, data in _samples(make).items():
        for _ in range(60):
            path = make.file(name, _mutated(data, rng))
            kinds |= set(map(type, read_path(path)))
            try:
                corpus = read_corpus(path)
            except SpamFilterError:
                continue
            assert all(entry.label for entry in corpus if isinstance(entry, Mail))
    assert kinds - {LeftOut} == {Mail, Skipped}
