import gzip
from collections import Counter

import pytest

from spamfilter.errors import SpamFilterError
from spamfilter.importers import Mail, Skipped, read_corpus
from spamfilter.mail import parse
from spamfilter.mail.encodings import decode_text


@pytest.fixture(params=["folder", "zip", "tar.gz"])
def corpus(request, make):
    """Reads the same files as a folder and as archives."""

    def read(files):
        if request.param == "folder":
            return list(read_corpus(make.folder(files)))
        files = {f"wrapper/{name}": content for name, content in files.items()}
        data = make.zip(files) if request.param == "zip" else gzip.compress(make.tar(files))
        return list(read_corpus(make.file(f"corpus.{request.param}", data)))

    return read


def labelled(entries):
    return [(e.label, e.source.rpartition("/")[2]) for e in entries if isinstance(e, Mail)]


def test_an_index_gives_the_order_and_the_labels(corpus, make):
    index = "\ufeffSPAM\tdata\\z\r\n\r\n# note\r\nham data/a b\r\nspam ./data/m\r\n".encode()
    files = {"data/a b": b"Plain text", "data/m": make.mbox("1", "2"), "data/z": make.message("z")}
    entries = corpus({**files, "data/unlisted": make.message("u"), "index": index})
    assert labelled(entries) == [("spam", "z"), ("ham", "a b"), ("spam", "m")]
    assert {entry.label_source for entry in entries} == {"corpus"}


def test_bad_index_lines_are_named_and_the_rest_is_read(corpus, make):
    outside = make.file("private", make.message("private"))
    index = f"eggs a\nspam absent\nspam ../../private\nspam {outside}\nspam n\0l\nham a\n"
    entries = corpus({"index": index.encode(), "a": make.message("a")})
    assert [type(entry) for entry in entries] == [Skipped] * 5 + [Mail]
    assert entries[0].source.endswith("index, line 1")
    assert all("points out of the corpus" in entry.reason for entry in entries[2:4])


def test_an_index_cannot_leave_its_folder_through_a_link(make):
    folder = make.folder({"index": "spam link\nspam out/private\n"})
    (folder / "link").symlink_to(make.file("private", make.message("private")))
    (folder / "out").symlink_to(make.root)
    assert [type(entry) for entry in read_corpus(folder)] == [Skipped, Skipped]


def test_trecs_layout_is_read_once_from_any_level(corpus, make):
    files = {
        "data/inmail.1": make.message("1"),
        "data/inmail.2": make.message("2"),
        "delay/index": b"ham ../data/inmail.2\n",
        "full/index": b"spam ../data/inmail.1\nham ../data/inmail.2\n",
    }
    expected = [("spam", "inmail.1"), ("ham", "inmail.2")]
    assert labelled(corpus(files)) == expected
    folder = make.folder(files, "trec")
    assert labelled(read_corpus(folder / "full")) == expected
    assert labelled(read_corpus(folder / "full" / "index")) == expected


def test_class_folders_in_any_case_and_in_spamassassins_style(corpus, make):
    entries = corpus(
        {
            "Ham/inbox/a": make.message("a"),
            "SPAM/b": b"Win money",
            "SPAM/picture": b"GIF89a",
            "easy_ham_2/c": make.message("c"),
            "spam_2/cmds": b"mv 1 2",
            "spam_2/d": make.message("d"),
            "README": b"About this",
        }
    )
    assert labelled(entries) == [("ham", "a"), ("spam", "b"), ("ham", "c"), ("spam", "d")]
    assert sum(isinstance(entry, Skipped) for entry in entries) == 2


def test_a_table_beside_its_readme(corpus):
    entries = corpus({"Collection": b"ham\tSee you\nspam\tWin now\n", "readme": b"About this"})
    assert labelled(entries) == [("ham", "Collection#1"), ("spam", "Collection#2")]


def test_a_corpus_on_standard_input(stdin):
    stdin(b"ham,See you\nspam,Win now\n")
    assert labelled(read_corpus("-")) == [("ham", "-#1"), ("spam", "-#2")]


def test_mail_without_labels_is_refused_before_anything_is_read(make):
    folder = make.folder({"a.eml": make.message("a"), "box": make.mbox("b", "c")})
    inbox = make.file("inbox.mbox", make.mbox("b", "c"))
    texts = [make.file("a.txt", "Just text"), make.file("b.txt", "Hello, you\nBye, now\n")]
    for path in (folder, folder / "a.eml", inbox, *texts):
        with pytest.raises(SpamFilterError, match=r"(what it is|whole table) LABEL"):
            read_corpus(path)


def test_a_refusal_gives_the_cause(make):
    with pytest.raises(SpamFilterError, match="absent: There is no such file"):
        read_corpus(make.root / "absent")
    with pytest.raises(SpamFilterError, match="readpst"):
        read_corpus(make.file("a.pst", b"!BDN\0"))
    with pytest.raises(SpamFilterError, match="several tables"):
        read_corpus(make.folder({"a.csv": "ham,a b\n", "b.csv": "spam,c d\n"}))


def test_the_spamassassin_archive_is_read_whole_in_index_order(need_data, unpacked):
    folder = unpacked("spamassassin") / "spamassassin"
    packed = list(read_corpus(need_data("spamassassin.tar.xz")))
    lines = [f"{e.label} {e.source.partition('.xz/spamassassin/')[2]}" for e in packed]
    assert lines == (folder / "index").read_text().splitlines()
    assert Counter(entry.label for entry in packed) == {"spam": 1896, "ham": 4150}
    assert (folder / lines[-1].split()[1]).read_bytes().endswith(packed[-1].raw)


def test_the_four_enron_sets_are_read_whole_as_a_subject_and_a_body(need_data):
    entries = list(read_corpus(need_data("enron.tar.xz")))
    assert Counter(map(type, entries)) == {Mail: 22_204}
    for entry in entries[::10]:
        message, body = parse(entry.raw), entry.raw.partition(b"\n")[2].replace(b"\0", b"")
        assert [name for name, _ in message.fields] == ["subject"]
        assert message.text.split() == decode_text(body).split()
