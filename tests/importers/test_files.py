import email
import email.policy
import os
import subprocess
import sys
from collections import Counter

import pytest

from spamfilter.importers import LeftOut, Mail, Skipped, read_path
from spamfilter.mail import MAX_MESSAGE_BYTES, from_text


def test_a_message_is_read_unchanged_under_the_path_given(make):
    path = make.file("a.eml", make.message("one"))
    assert list(read_path(path)) == [Mail(str(path), make.message("one"))]


def test_a_name_stands_in_for_the_path_and_gives_the_type(make):
    entries = read_path(make.file("upload", "text\nSee you, then\n"), name="texts.csv")
    assert list(entries) == [Mail("texts.csv#1", from_text("See you, then"))]


def test_standard_input_may_be_text_a_mailbox_or_an_archive(make, stdin):
    stdin(b"Winner: call now")
    assert list(read_path("-")) == [Mail("-", from_text("Winner: call now"))]
    stdin(make.mbox("one", "two"))
    assert [entry.source for entry in read_path("-")] == ["-#1", "-#2"]
    stdin(make.zip({"a.eml": make.message("one")}))
    assert list(read_path("-")) == [Mail("-/a.eml", make.message("one"))]


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: ("\ufeff" + text).encode("utf-16-be"),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: b"\n\n" + text.encode(),
    ],
)
def test_what_an_editor_adds_is_undone(make, saved):
    raw = make.message("café", body="déjà vu\n" * 20_000)
    assert [entry.raw for entry in read_path(make.file("a", saved(raw.decode())))] == [raw]
    box = make.file("box", saved(make.mbox(raw, raw).decode()))
    assert [entry.raw for entry in read_path(box)] == [raw, raw]


def test_a_folder_is_read_by_name_without_index_files_or_stray_text(make):
    folder = make.folder(
        {
            "b.eml": make.message("b"),
            "a/final-notice.txt": "Pay now",
            "Inbox.msf": "// <!-- <mdb:mork:z",
            "dovecot.index.cache": b"\0\1",
            "._b.eml": b"\0\5\x16\7",
            "Subscriptions": make.mbox("a mail folder"),
            "README.txt": "About this",
            "notes": "Some notes",
            "contacts.csv": "name,address\n",
        }
    )
    found = [(type(e), e.source.removeprefix(f"{folder}/")) for e in read_path(folder)]
    assert found == [
        (Skipped, "README.txt"),
        (Mail, "Subscriptions"),
        (Mail, "a/final-notice.txt"),
        (Mail, "b.eml"),
        (Skipped, "contacts.csv"),
        (Skipped, "notes"),
    ]


def test_a_maildir_without_deleted_or_half_delivered_mail(make):
    folder = make.folder(
        {
            "cur/1700000001.M1.host:2,S": make.message("kept"),
            "cur/1700000002.M1.host:2,ST": make.message("deleted"),
            "tmp/1700000003.M1.host": make.message("half"),
            ".Work/new/1700000004.M1.host": make.mbox("filed", "quoted in it"),
            ".Work/maildirfolder": "",
        }
    )
    assert [type(entry) for entry in read_path(folder)] == [Mail, Mail, LeftOut]


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("old.pst", b"!BDN" + bytes(100), "readpst"),
        ("photo.eml", b"\x89PNG\r\n\x1a\n", "picture"),
        ("logo.txt", b'<?xml version="1.0"?>\n<svg width="1"/>', "picture"),
        ("a.pdf", b"%PDF-1.4\n1 0 obj", "PDF"),
        ("a.7z", b"7z\xbc\xaf\x27\x1c", "Unpack"),
        ("a.docx", b"PK\3\4", "office document"),
        ("a.bin", bytes(range(1, 256)), "binary"),
        ("a.msg", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(2000), "damaged Outlook"),
        ("a.eml", b" \n", "empty"),
        ("Inbox.msf", b"// <!-- <mdb:mork:z", "index"),
    ],
)
def test_what_is_not_mail_is_named(make, name, content, reason):
    (entry,) = read_path(make.file(name, content))
    assert reason in entry.reason


@pytest.mark.parametrize("path", ["absent", "", "nul\0", "x" * 5000])
def test_a_path_that_leads_nowhere_is_skipped(path):
    (entry,) = read_path(path)
    assert "Check the path" in entry.reason


def test_an_oversize_message_is_refused_and_the_batch_goes_on(make):
    folder = make.folder({"a.eml": make.message("huge"), "b.eml": make.message("fine")})
    os.truncate(folder / "a.eml", MAX_MESSAGE_BYTES + 1)
    refused, read = read_path(folder)
    assert "50 MB" in refused.reason
    assert read.raw == make.message("fine")


def test_links_pipes_and_odd_names_do_no_harm(make):
    folder = make.folder({"a/one.eml": make.message("one"), os.fsdecode(b"\xff"): make.mbox("2")})
    (folder / "a" / "up").symlink_to(folder.parent)
    (folder / "alias").symlink_to("a")
    (folder / "itself").symlink_to("itself")
    os.mkfifo(folder / "pipe")
    found = [(type(e), e.source.removeprefix(f"{folder}/")) for e in read_path(folder)]
    assert found == [(Mail, "a/one.eml"), (Skipped, "itself"), (Skipped, "pipe"), (Mail, "?")]


def test_apples_count_and_property_list_are_removed(make):
    raw = make.message("apple")
    emlx = b"9999    \n" + raw + b'<?xml version="1.0"?>\n<plist version="1.0"><dict/></plist>\n'
    assert [entry.raw for entry in read_path(make.file("1.emlx", emlx))] == [raw]


def test_every_sample_format_is_read_and_only_licences_are_skipped(unpacked):
    folder = unpacked("mail-formats") / "mail-formats"
    entries = list(read_path(folder))
    skipped = [entry for entry in entries if not isinstance(entry, Mail)]
    assert len(skipped) == 9
    for entry in skipped:
        assert any(word in entry.source.upper() for word in ("LICENSE", "NOTICE", "COPYING"))
        assert "no mail headers" in entry.reason
    files = Counter(entry.source.partition("#")[0] for entry in entries)
    assert set(files) == {str(path) for path in folder.rglob("*") if path.is_file()}
    assert {path.rpartition("/")[2]: count for path, count in files.items() if count > 1} == {
        "small.gmail.mbox": 6,
        "mbox_mboxrd": 2,
        "mbox_modern": 2,
        "mbox_unquoted": 2,
    }


def test_an_outlook_message_keeps_its_headers_text_and_attachments(unpacked):
    folder = unpacked("mail-formats") / "mail-formats" / "outlook-msg"
    path = folder / "testgetmsgAttch.msg"
    (entry,) = read_path(path)
    message = email.message_from_bytes(entry.raw, policy=email.policy.default)
    assert message["Subject"] == "测试多人邮件抄送msg格式"
    assert message.get_body().get_content().startswith("AAAA")
    assert next(message.iter_attachments()).get_filename() == "剑来.jpg"
    assert list(read_path(path)) == [entry]


def test_without_the_outlook_extra_the_reason_says_how_to_install_it(make, monkeypatch):
    monkeypatch.setitem(sys.modules, "oxmsg", None)
    (entry,) = read_path(make.file("a.msg", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(2000)))
    assert "pip install '.[outlook]'" in entry.reason
    assert "pipx install --force '.[outlook]'" in entry.reason


def test_reading_a_message_loads_no_table_or_archive_library(make):
    script = (
        "import sys; from spamfilter.importers import read_path; list(read_path(sys.argv[1]));"
        "print(sorted({'pandas', 'tarfile', 'oxmsg', 'imapclient'} & set(sys.modules)))"
    )
    path = make.file("a.eml", make.message("one"))
    assert subprocess.check_output([sys.executable, "-c", script, path]).strip() == b"[]"


def test_a_closed_standard_input_is_empty(monkeypatch):
    monkeypatch.setattr("sys.stdin", None)

    assert ["empty" in entry.reason for entry in read_path("-")] == [True]
