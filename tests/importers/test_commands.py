"""Real containers through the command line."""

import json

import pytest

from tests.support.command_line import run, run_json

STAMP = "X-Spam-Checker-Version: spamfilter 1\nX-Spam-Flag: YES\n"
# Folder, subject, headers.
ACCOUNT = [
    ("Inbox", "lunch", ""),
    ("Spam", "prize", ""),
    ("Spam", "stamped", STAMP),
    ("Sent", "reply", ""),
    ("Trash", "old", ""),
]


def maildir(make):
    return make.folder(
        {
            f"{'' if folder == 'Inbox' else f'.{folder}/'}cur/{subject}:2,S": make.message(
                subject, headers
            )
            for folder, subject, headers in ACCOUNT
        }
    )


def thunderbird(make):
    files = {"prefs.js": b"//", "key4.db": b"\0", "Mail/Local Folders/Inbox.msf": b"// mork"}
    for folder, subject, headers in ACCOUNT:
        name = f"Mail/Local Folders/{folder}"
        files[name] = files.get(name, b"") + make.mbox(make.message(subject, headers))
    return make.folder(files)


def takeout(make):
    messages = [
        make.message(subject, f"X-GM-THRID: 1\nX-Gmail-Labels: Opened,{folder}\n{headers}")
        for folder, subject, headers in ACCOUNT
    ]
    return make.file("takeout.zip", make.zip({"Takeout/Mail/All mail.mbox": make.mbox(*messages)}))


@pytest.mark.parametrize("account", [maildir, thunderbird, takeout])
def test_train_shows_an_accounts_mapping_and_a_dry_run_stores_nothing(make, home, account):
    path = account(make)
    *mapping, summary = run("train", "--dry-run", path).stdout.splitlines()
    assert [line.split()[:3] for line in mapping[1:]] == [
        ["Inbox", "1", "ham"],
        ["Sent", "1", "left"],
        ["Spam", "1", "left"],
        ["Spam", "1", "spam"],
        ["Trash", "1", "left"],
    ]
    assert summary == "Would learn 1 spam and 1 ham; would note 1 sent message; 3 left out."
    assert not home.exists()
    assert run("train", path).stdout.splitlines()[:-1] == mapping
    (stats,) = run_json("stats")
    assert (stats["messages"], stats["spam"], stats["ham"]) == (2, 1, 1)


def test_the_archive_of_sample_formats_is_classified_but_for_its_licences(need_data):
    result = run("classify", "--json", need_data("mail-formats.tar.xz"))
    sources = {json.loads(line)["source"] for line in result.stdout.splitlines()}
    assert len(sources) == 195
    assert result.stderr.count("no mail headers") == result.stderr.count("Skipped") == 9


def test_an_ambiguous_table_stops_train_until_flags_settle_it(make):
    path = make.file("a.csv", "тема,текст,вид\nс утра,вы выиграли,плохое\n".encode("cp1251"))
    assert "The columns are" in run("train", path, status=1).stderr
    flags = ["--text-column", "текст", "--label-column", "3", "--spam-value", "плохое"]
    assert "1 spam and 0 ham" in run("train", path, *flags).stdout
