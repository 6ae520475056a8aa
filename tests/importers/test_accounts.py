import pytest

from spamfilter.importers import LeftOut, Mail, read_corpus
from spamfilter.importers.folder_names import Role, role_of

STAMP = "X-Spam-Checker-Version: spamfilter 0.1.0\nX-Spam-Flag: YES\n"


def mapping(path):
    return sorted(
        (entry.folder, entry.label if isinstance(entry, Mail) else "-")
        if isinstance(entry, Mail | LeftOut)
        else (entry.source.rpartition("/")[2], "skipped")
        for entry in read_corpus(path)
    )


def test_a_maildir(make):
    folders = ["", ".Junk", ".Archive.2025", ".Work", ".Sent", ".Trash.Old", ".Entw&APw-rfe"]
    folders += [".&BCEEPwQwBDw-", ".Maybe spam"]
    files = {f"{name}/cur/1:2,S".lstrip("/"): make.message(name) for name in folders}
    expected = [
        ("Archive/2025", "ham"),
        ("Entwürfe", "-"),
        ("Inbox", "ham"),
        ("Junk", "spam"),
        ("Maybe spam", "-"),
        ("Sent", "-"),
        ("Trash/Old", "-"),
        ("Work", "ham"),
        ("Спам", "spam"),
    ]
    folder = make.folder(files, "spam-filter-test")
    assert mapping(folder) == expected
    assert mapping(folder / ".Junk") == [("Junk", "spam")]
    wrapped = {f"spam backup/Maildir/{name}": content for name, content in files.items()}
    assert mapping(make.file("a.tar", make.tar(wrapped))) == expected
    assert {e.label_source for e in read_corpus(folder) if isinstance(e, Mail)} == {"folder"}


def test_a_thunderbird_profile(make):
    moved = make.message("moved to Spam", "X-Mozilla-Status: 0009\n")
    files = {
        "prefs.js": b"user_pref();",
        "places.sqlite": b"SQLite format 3\0",
        "ImapMail/example.org/INBOX": make.mbox("kept", moved),
        "ImapMail/example.org/INBOX.msf": b"// mork",
        "ImapMail/example.org/INBOX.sbd/Bills": make.mbox("bill"),
        "ImapMail/example.org/Spam": make.mbox(make.message("s", "X-Gmail-Labels: Inbox\n")),
        "Mail/Feeds/News": make.mbox("article"),
        "Mail/Local Folders/Trash": b"",
        "Mail/Local Folders/Unsent Messages": make.mbox("unsent"),
    }
    expected = [
        ("ImapMail/example.org/INBOX", "-"),
        ("ImapMail/example.org/INBOX", "ham"),
        ("ImapMail/example.org/INBOX/Bills", "ham"),
        ("ImapMail/example.org/Spam", "spam"),
        ("Mail/Feeds/News", "-"),
        ("Mail/Local Folders/Unsent Messages", "-"),
    ]
    assert mapping(make.folder(files)) == expected
    assert mapping(make.file("profile.zip", make.zip(files))) == expected


def test_gmails_all_mail_is_read_without_sent_mail(make):
    sent = make.message("sent", "Message-ID: <1@example.org>\n")
    files = {"All Mail": make.mbox(sent, "received"), "Sent Mail": make.mbox(sent)}
    assert mapping(make.folder(files)) == [
        ("All Mail", "-"),
        ("All Mail", "ham"),
        ("Sent Mail", "-"),
    ]


@pytest.mark.parametrize("header", ["", "Message-ID: <{}@example.org>\n"])
def test_all_mail_teaches_nothing_of_spam_and_trash(make, header):
    mail = {name: make.message(name, header.format(name)) for name in ("Spam", "Trash", "Phish")}
    files = {name: make.mbox(raw) for name, raw in mail.items()}
    files["All Mail"] = make.mbox(*mail.values(), "received")
    assert mapping(make.folder(files)) == [
        *[("All Mail", "-")] * 3,
        ("All Mail", "ham"),
        ("Phish", "-"),
        ("Spam", "spam"),
        ("Trash", "-"),
    ]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("INBOX.Junk.mbox", ("INBOX/Junk", "spam")),
        ("INBOX.Sent", ("INBOX/Sent", "-")),
        ("INBOX_Trash.mbox", ("INBOX/Trash", "-")),
        ("INBOX.Entw&APw-rfe.mbox", ("INBOX/Entwürfe", "-")),
        ("INBOX.Club.2025.mbox", ("INBOX/Club/2025", "ham")),
        ("[Google Mail].Sent Mail.mbox", ("[Google Mail]/Sent Mail", "-")),
        ("Trash.Old.mbox", ("Trash/Old", "-")),
        ("example.chat.mbox", ("example.chat", "ham")),
    ],
)
def test_a_backup_writes_a_folders_path_in_its_name(make, name, expected):
    files = {"INBOX.mbox": make.mbox("a"), name: make.mbox("b")}
    assert mapping(make.folder(files)) == sorted([("INBOX", "ham"), expected])


def test_mail_that_is_marked_as_junk_is_not_ham(make):
    marks = ["X-Keywords: $Label1 $Junk\n", "X-Mozilla-Keys: junk  \n", "X-Keywords: NonJunk\n"]
    box = make.mbox(*(make.message("s", mark) for mark in marks))
    mboxes = make.folder({"Inbox": box, "Junk": box}, "mboxes")
    assert [label for _, label in mapping(mboxes)] == ["-", "-", "ham", "spam", "spam", "spam"]

    files = {f"cur/1.host,S=2,W=3:2,{flags}": make.message(flags) for flags in ("Sb", "a", "bc")}
    files["dovecot-keywords"] = "0 $Forwarded\n1 $Junk\n2 $NotJunk\n"
    assert [getattr(e, "label", None) for e in read_corpus(make.folder(files))] == [
        None,
        "ham",
        "ham",
    ]


def test_takeouts_sent_mail_is_known_in_any_language(make):
    gmail, delivered = (
        "X-GM-THRID: 1\nX-Gmail-Labels: Xyzzy\n",
        "Delivered-To: Sender@example.org\n",
    )
    box = make.mbox(make.message("sent", gmail), make.message("received", gmail + delivered))
    assert mapping(make.file("takeout.mbox", box)) == [("Archived", "ham"), ("Sent", "-")]


def test_apple_mail_exported_or_in_place(make):
    emlx = b"40\n" + make.message("a")
    files = {
        "INBOX.mbox/mbox": make.mbox("a"),
        "INBOX.mbox/table_of_contents": b"\0\1",
        "Junk.mbox/0A1B/Data/3/Messages/1.emlx": emlx,
        "Junk.mbox/0A1B/Data/3/Attachments/1/2/offer.txt": b"An attachment",
        "Deleted Messages.mbox/0A1B/Data/Messages/2.emlx": emlx,
    }
    assert mapping(make.folder(files)) == [
        ("Deleted Messages", "-"),
        ("INBOX", "ham"),
        ("Junk", "spam"),
    ]


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ("Important,Inbox,Category Personal", ("Inbox", "ham")),
        ("Unread,\n Spam", ("Spam", "spam")),
        ("Archived,Opened", ("Archived", "ham")),
        ('Opened,"Bills, spam-free",Inbox', ("Inbox", "ham")),
        ("Receipts", ("Archived", "ham")),
        ("Spam,Trash", ("Trash", "-")),
        ("Inbox,Sent", ("Sent", "-")),
        ("Chat", ("Chat", "-")),
        ("Odesláno", ("Odesláno", "-")),
        ("=?UTF-8?Q?Ge=C3=B6ffnet,Entw=C3=BCrfe?=", ("Entwürfe", "-")),
    ],
)
def test_takeout_by_its_labels(make, labels, expected):
    box = make.mbox(make.message("s", f"X-GM-THRID: 1\nX-Gmail-Labels: {labels}\n"))
    assert mapping(make.file("takeout.mbox", box)) == [expected]
    files = {"Takeout/Mail/All mail Including Spam and Trash.mbox": box}
    files["Takeout/Drive/saved.eml"] = make.message("of unknown kind")
    assert mapping(make.file("a.zip", make.zip(files))) == [expected, ("saved.eml", "skipped")]


def test_junk_that_this_filter_stamped_gets_no_label(make):
    other = "X-Spam-Checker-Version: SpamAssassin 4.0\nX-Spam-Flag: YES\n"
    files = {
        "Inbox": make.mbox(make.message("rescued", STAMP)),
        "Spam": make.mbox(
            make.message("ours", STAMP),
            make.message("another filter's", other),
            make.message("missed", "X-Spam-Checker-Version: spamfilter 0.1.0\n"),
        ),
    }
    rescued, ours, *others = read_corpus(make.folder(files))
    assert rescued.label == "ham"
    assert "own verdicts" in ours.reason
    assert [entry.label for entry in others] == ["spam", "spam"]


@pytest.mark.parametrize(
    ("folder", "role"),
    [
        ("Junk E-mail", Role.JUNK),
        ("INBOX/Courrier indésirable", Role.JUNK),
        ("迷惑メール", Role.JUNK),
        ("Gereksiz E-posta", Role.JUNK),
        ("Önemsiz E-posta", Role.JUNK),
        ("İSTENMEYEN E-POSTA", Role.JUNK),
        ("Ανεπιθύμητη αλληλογραφία", Role.JUNK),
        ("Небажана пошта", Role.JUNK),
        ("Nevyžiadaná pošta", Role.JUNK),
        ("Odoslaná pošta", Role.SENT),
        ("Thư đã gửi", Role.SENT),
        ("Видалені", Role.TRASH),
        ("Recycle Bin", Role.TRASH),
        ("Διαγραμμένα", Role.TRASH),
        ("Junk/2025", Role.JUNK),
        ("Junk/Not spam", Role.UNCLEAR),
        ("Inbox/Quarantine", Role.UNCLEAR),
        ("Lists/spamassassin-users", Role.UNCLEAR),
        ("Trash/Junk", Role.TRASH),
        ("Gelo\u0308schte Elemente", Role.TRASH),
        ("Archives/2025/Sent-1", Role.SENT),
        ("Presentations", Role.OWN),
        *((name, Role.OWN) for name in ("COP28", "COP 28", "Cop", "KUKA", "Kos", "Ramps")),
        *((name, Role.TRASH) for name in ("Çöp", "ÇÖP", "Kuka", "Kuka 2025", "Kos\u030c", "BIN")),
        *((name, Role.JUNK) for name in ("Rämps", "SPAM", "Spam2")),
    ],
)
def test_a_folders_role(folder, role):
    assert role_of(folder.split("/")) is role


@pytest.mark.parametrize(
    ("name", "gmail", "others", "labels"),
    [
        ("spam.mbox", "Inbox", [], ["spam", "spam"]),
        ("ham.mbox", "Spam", [], ["ham", "ham"]),
        ("Junk.mbox", "Inbox", ["Work.mbox"], ["spam", "spam"]),
        ("Trash.mbox", "Inbox", [], [None, None]),
        ("saved.mbox", "Spam", [], ["spam", None]),
    ],
)
def test_gmail_headers_do_not_relabel_mail_sorted_since(make, name, gmail, others, labels):
    from_gmail = make.message("first", f"X-GM-THRID: 1\nX-Gmail-Labels: {gmail}\n")
    files = {name: make.mbox(from_gmail, "second")} | dict.fromkeys(others, make.mbox(from_gmail))

    entries = [entry for entry in read_corpus(make.folder(files)) if name in entry.source]

    assert [getattr(entry, "label", None) for entry in entries] == labels
