"""What answering, starring, filing and junk marks teach, and folders of one's own."""

import re
from types import SimpleNamespace

import pytest

from spamfilter.app.accounts.accounts import Store
from spamfilter.app.inbox import lists
from spamfilter.app.learning.labels import undo_action
from spamfilter.imap.sync import download
from spamfilter.imap.sync.download import SyncSummary
from spamfilter.imap.sync.run import sync
from spamfilter.store.imap.folders import Folder
from tests.support.forms import text_of
from tests.support.imap.commands import run
from tests.support.imap.replays import Gmail
from tests.support.imap.steps import add, fill, give_label, label_of, raw, state

KEPT = ("ham", "kept")
EVIDENCE = [f"spam{n}" for n in range(20, 32)]


def flag(person, name, *flags, folder="INBOX"):
    person.client.add_flags(person.find(name, folder), flags)


def from_anybody(name):
    return f"From: {name}@{name}.example\n".encode() + raw(name).replace(b"From:", b"X-Was:", 1)


def labels(account):
    return sorted(
        row.label or "" for row in lists.rows(account, lists.everything_in(account, "all"))
    )


@pytest.mark.parametrize(
    ("deed", "expected"),
    [
        (lambda p: flag(p, "ham7", "\\Answered"), KEPT),
        (lambda p: flag(p, "ham7", "\\Flagged"), KEPT),
        (lambda p: p.move("ham7", "INBOX", "Archive"), KEPT),
        (lambda p: p.copy("ham7", "INBOX", "Archive"), KEPT),
        (lambda p: (p.client.create_folder("Bills"), p.move("ham7", "INBOX", "Bills")), KEPT),
        (lambda p: flag(p, "ham7", "\\Seen", "NonJunk"), (None, None)),
        (lambda p: p.move("ham7", "INBOX", "Trash"), (None, None)),
        (lambda p: flag(p, "ham7", "\\Seen", "$Junk"), ("spam", "person")),
        (lambda p: flag(p, "ham7", "Junk"), ("spam", "mark")),
        (lambda p: flag(p, "ham7", "\\Flagged", "$Junk"), ("spam", "mark")),
    ],
)
def test_what_the_owner_does_to_new_mail(account, person, moving, deed, expected):
    person.receive("INBOX", raw("ham7"))
    sync(moving)
    deed(person)
    before = person.contents()
    sync(moving)
    assert state(account, "ham7")[:2] == expected
    assert sync(moving) == SyncSummary()
    assert person.contents() == before


def test_what_rules_do_on_arrival_teaches_nothing_until_the_owner_acts(account, person, mailbox):
    for folder in ("Lists", "Backup"):
        person.client.create_folder(folder)
    sync(mailbox)
    person.receive("Lists", raw("ham7"))
    person.receive("INBOX", raw("ham8"), flags=["\\Flagged"])
    person.receive("INBOX", raw("ham9"), flags=["$Junk"])
    for folder in ("INBOX", "Archive", "Backup"):
        person.receive(folder, raw("spam7"))
    assert sync(mailbox) == SyncSummary(stored=4)
    person.move("spam7", "INBOX", "Trash")
    flag(person, "ham8", "\\Seen")
    assert sync(mailbox) == SyncSummary()

    flag(person, "ham7", "\\Flagged", folder="Lists")
    flag(person, "ham8", "\\Answered")
    person.client.remove_flags(person.find("ham9", "INBOX"), ["$Junk"])
    assert sync(mailbox) == SyncSummary(ham=3)
    assert state(account, "ham9")[:2] == ("ham", "person")


def test_a_copy_in_an_own_folder_hides_no_move_to_junk(store, account, person):
    person.client.create_folder("Backup")
    person.copy("ham0", "INBOX", "Backup")
    sync(mailbox := add(store, person))
    person.move("ham0", "INBOX", "Junk")
    assert sync(mailbox) == SyncSummary(spam=1)
    person.empty("Junk")
    assert sync(mailbox) == SyncSummary()
    assert label_of(account, "ham0") == "spam"


def test_an_inferred_label_yields_to_the_owner_and_is_undone_for_good(
    account, client, person, mailbox
):
    person.receive("INBOX", raw("ham7"), raw("ham8"))
    sync(mailbox)
    give_label(account, "ham8", "spam")
    for name in ("ham7", "ham8"):
        flag(person, name, "\\Flagged")
    flag(person, "spam0", "\\Flagged", folder="Junk")
    assert sync(mailbox) == SyncSummary(ham=1)
    assert [label_of(account, name) for name in ("ham8", "spam0")] == ["spam", "spam"]
    assert "Learned from what you kept or marked 1 good" in text_of(client.get("/history"), "main")

    undo_action(account, lists.history(account)[0].action.id)
    person.move("ham7", "INBOX", "Archive")
    assert sync(mailbox) == SyncSummary()
    assert label_of(account, "ham7") is None


@pytest.mark.parametrize("is_gmail", [True, False])  # Other servers show the Trash among all mail.
def test_with_all_mail_archiving_teaches_and_deleting_does_not(
    store, account, new_person, replay, is_gmail
):
    person = fill(new_person(folders=Gmail.folders))
    if is_gmail:
        replay(person, Gmail())
    sync(mailbox := add(store, person))
    for folder in ("INBOX", "All Mail"):
        person.receive(folder, raw("ham7"), raw("ham8"))
    assert sync(mailbox) == SyncSummary(stored=2)
    person.flag_deleted("ham7", "INBOX")
    person.client.expunge()
    person.move("ham8", "INBOX", "Trash")
    assert sync(mailbox) == SyncSummary(ham=1)
    assert [label_of(account, name) for name in ("ham7", "ham8")] == ["ham", None]


@pytest.fixture
def keeper(new_person):
    """Somebody with folders of their own, one of which holds spam."""
    person = fill(new_person(folders=("Junk", "Bills", "Private", "Private/Letters", "Evidence")))
    person.receive("Bills", raw("ham7"), raw("ham8"), days_ago=9)
    person.receive("Private/Letters", raw("ham9"), days_ago=9)
    person.receive("INBOX", *(raw(f"ham{n}") for n in range(40, 60)), days_ago=9)
    person.receive("Junk", *(raw(f"spam{n}") for n in range(40, 60)), days_ago=9)
    person.receive("Evidence", *map(from_anybody, EVIDENCE), days_ago=9)
    return person


def test_the_first_sync_learns_own_folders_but_not_one_like_junk(database_url, keeper):
    with Store.open(database_url) as store:
        mailbox, account = add(store, keeper, leave_out=["private"]), store.account()
        plan = {folder.name: folder.label for folder in mailbox.status().plan}
        assert (plan["Bills"], plan["Private"], plan["Private/Letters"]) == ("ham", None, None)

        assert sync(mailbox) == SyncSummary(66, spam=26, ham=28, like_junk=["Evidence"])
        assert (label_of(account, "ham7"), state(account, "ham9")) == ("ham", None)
        keeper.move("spam0", "Junk", "Evidence")
        keeper.receive("INBOX", raw("ham10"), raw("ham11"))
        assert sync(mailbox) == SyncSummary(stored=2)
        keeper.move("ham10", "INBOX", "Bills")
        flag(keeper, "ham11", "$Junk")
        assert sync(mailbox) == SyncSummary(spam=1, ham=1)

        undo_action(account, mailbox.record().first_action)
        assert [label for label in labels(account) if label] == ["ham", "spam"]


def test_a_folder_that_passed_for_good_early_in_the_first_sync_keeps_no_label(
    store, account, keeper, monkeypatch
):
    monkeypatch.setattr(download, "ROUNDS_BEFORE_RETRAIN", 1)
    monkeypatch.setattr(download, "FIRST_BATCH_SIZE", 10)
    keeper.receive("Evidence", raw("spam70"), days_ago=2)
    keeper.copy("ham0", "INBOX", "Evidence")
    done = sync(add(store, keeper))
    assert (done.like_junk, label_of(account, "spam70")) == (["Evidence"], None)
    assert labels(account).count("ham") == 29


def test_a_first_sync_of_many_folders_fetches_no_tiny_pages():
    queue = [
        download._Item(Folder(n, f"F{n}", "own", 1, 1), copy)
        for copy in (SimpleNamespace(uid=uid, arrived_at=None, drops=0) for uid in range(500))
        for n in range(50)
    ]
    pages = [page for items in download._rounds(queue) for _, page in download._pages(items)]
    assert sum(map(len, pages)) == len(queue)
    assert len(pages) < len(queue) / 25


def test_gmails_all_mail_does_not_teach_what_is_left_out(store, keeper, replay):
    keeper.client.create_folder("All Mail")
    replay(keeper, Gmail())
    mailbox = add(store, keeper, leave_out=["Private"])
    assert sync(mailbox) == SyncSummary(66, spam=26, ham=28, like_junk=["Evidence"])


def test_the_owner_can_overrule_either_choice(store, account, client, keeper):
    mailbox = add(store, keeper)
    client.post(f"/mailboxes/{mailbox.id}/folders", data={"leave_out": "Private"})
    assert "Private/Letters left out" in text_of(client.get("/mailboxes"), "main")
    assert re.search(r"Private/Letters +nothing: left out", run("imap", "sync"))
    shown = text_of(client.get("/mailboxes"), "main")
    assert "Evidence is left out, as its mail is like Junk." in shown

    client.post(f"/mailboxes/{mailbox.id}/folders", data={"learn": "Evidence"})
    said = run("imap", "options", "--ham-folder", "Private", "--leave-out", "Bills")
    assert said.startswith("Bills is left out.\nUnsure")
    assert sync(mailbox) == SyncSummary(stored=1, ham=len(EVIDENCE) + 1)
    assert label_of(account, "ham7") == "ham"


@pytest.mark.parametrize(("one_sender", "rescues"), [(False, 0), (True, len(EVIDENCE))])
def test_spam_dragged_to_a_new_folder_is_no_rescue_but_one_senders_mail_is(
    store, keeper, one_sender, rescues
):
    sync(mailbox := add(store, keeper))
    names = [f"spam{n}" for n in range(70, 70 + len(EVIDENCE))]
    mail = [from_anybody(name) for name in names]
    keeper.receive("Junk", *(b"From: a@shop.example\n" * one_sender + each for each in mail))
    sync(mailbox)
    keeper.client.create_folder("Saved")
    for name in names:
        keeper.move(name, "Junk", "Saved")
    assert sync(mailbox).ham == rescues
