import random
import sys
import tracemalloc

import lz4.block
import lz4.frame
import pytest

from spamfilter.importers import Mail, Skipped, archives, read_corpus, read_path
from spamfilter.importers.kinds import DOVECOT_LZ4

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd


def dovecot_lz4(data, size=65536):
    starts = range(0, len(data), size)
    chunks = [lz4.block.compress(data[n : n + size], store_size=False) for n in starts]
    return DOVECOT_LZ4 + size.to_bytes(4) + b"".join(len(c).to_bytes(4) + c for c in chunks)


def zstd_frames(data):
    return zstd.compress(data[:20]) + zstd.compress(data[20:])


each_format = pytest.mark.parametrize(
    "compress", [zstd.compress, zstd_frames, lz4.frame.compress, dovecot_lz4]
)


@pytest.fixture
def long_message(make):
    return make.message("long", body=random.Random(0).randbytes(100_000).hex())


@each_format
def test_a_compressed_maildir_is_read_with_its_labels(make, compress, long_message):
    files = {
        "cur/1798303926.M1.host:2,S": compress(long_message),
        ".Junk/new/1798303926.M2.host": compress(make.message("junk")),
    }
    found = {(mail.label, mail.raw) for mail in read_corpus(make.folder(files, "Maildir"))}
    assert found == {("ham", long_message), ("spam", make.message("junk"))}


@each_format
def test_a_compressed_tar_is_read(make, compress):
    path = make.file("saved", compress(make.tar({"a.eml": make.message("a")})))
    assert list(read_path(path, name="a")) == [Mail("a/a.eml", make.message("a"))]


@each_format
def test_a_file_that_is_cut_short_or_garbled_is_named(make, compress, long_message):
    whole = compress(long_message)
    for data in (whole[:-9], whole[:15] + b"\xff" * 50):
        (entry,) = read_path(make.file("a", data))
        assert "damaged or cut short" in entry.reason


@each_format
def test_the_limit_on_expansion_holds(make, compress, monkeypatch):
    monkeypatch.setattr(archives, "EXPANSION_ALLOWANCE", 100_000)
    (entry,) = read_path(make.file("a", compress(make.message("bomb", body="x" * 5_000_000))))
    assert "200 times" in entry.reason


def test_a_zstd_bomb_is_never_held_whole(make):
    compressor = zstd.ZstdCompressor(level=1)
    blocks = [compressor.compress(bytes(1 << 20)) for _ in range(300)]
    path = make.file("a", b"".join(blocks) + compressor.flush())
    tracemalloc.start()
    (entry,) = read_path(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert isinstance(entry, Skipped)
    assert peak < 100 << 20
