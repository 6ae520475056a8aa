"""Folders of one's own, the unsure folder, Sent, and bringing mail back from Junk."""

import re

import pytest

from spamfilter.app.accounts.accounts import Store
from spamfilter.app.learning.labels import undo_action
from spamfilter.app.senders.sent import count_correspondents
from spamfilter.errors import SpamFilterError
from spamfilter.imap.moves.unsure_folder import set_unsure_folder
from spamfilter.imap.sync.download import SyncSummary
from spamfilter.imap.sync.run import sync
from tests.support.imap.commands import run
from tests.support.imap.replays import Gmail
from tests.support.imap.steps import add, fill, give_label, label_of, raw, state


def test_a_rescue_into_ones_own_folder_is_ham_but_not_one_named_like_junk(account, person, mailbox):
    for folder in ("Projects", "Phishing", "Trash/Old", "Mixed"):
        person.client.create_folder(folder)
    person.move("spam0", "Junk", "Projects")
    person.move("spam1", "Junk", "Phishing")
    person.move("spam2", "Junk", "Trash/Old")
    person.copy("spam3", "Junk", "Mixed")
    person.receive("Projects", raw("ham7"), raw("spam2").replace(b"\n\n", b"\n\nanother "))
    assert sync(mailbox) == SyncSummary(stored=2, ham=1)
    assert state(account, "spam0")[:2] == ("ham", "person")
    person.move("spam3", "Junk", "Trash")
    person.move("spam1", "Phishing", "Projects")
    person.move("spam0", "Projects", "Junk")
    assert sync(mailbox) == SyncSummary(spam=1, ham=1)
    assert [label_of(account, f"spam{n}") for n in range(4)] == ["spam", "ham", "spam", "spam"]


def test_junk_that_is_renamed_and_made_anew_is_no_rescue(person, mailbox):
    person.client.rename_folder("Junk", "Old things")
    person.client.create_folder("Junk")
    assert sync(mailbox) == sync(mailbox) == SyncSummary()
    person.client.rename_folder("Old things", "Older things")
    assert sync(mailbox) == SyncSummary()


def test_a_copy_that_was_filed_on_delivery_hides_no_rescue(person, mailbox):
    person.client.create_folder("Backup")
    sync(mailbox)
    for folder in ("Backup", "Junk"):
        person.receive(folder, raw("ham7"), raw("spam7"))
    assert sync(mailbox) == SyncSummary(stored=2)
    person.move("ham7", "Junk", "INBOX")
    person.empty("Junk")
    assert sync(mailbox) == SyncSummary(ham=1)


def test_the_first_sync_learns_chosen_folders(store, new_person):
    person = fill(new_person(folders=("Junk", "Projects", "Projects/2025", "Lists", "Phishing")))
    for number, folder in enumerate(["Projects", "Projects/2025", "Lists"], 7):
        person.receive(folder, raw(f"ham{number}"), days_ago=9)
    with pytest.raises(SpamFilterError, match="no folder for good mail"):
        add(store, person, ham_folders=["Phishing"])
    assert sync(add(store, person, ham_folders=["projects "])) == SyncSummary(15, spam=6, ham=9)


@pytest.mark.parametrize("kind", ["no-move"])
def test_unsure_mail_has_a_folder_from_which_either_move_teaches(account, client, person, moving):
    assert "another use" in run("imap", "options", "--unsure-folder", "Archive", status=1)
    assert "goes to Review" in run("imap", "options", "--unsure-folder", "Review")
    person.receive("INBOX", *(raw(f"odd{n}") for n in range(4)), raw("ham7"))
    assert sync(moving) == SyncSummary(stored=5, moved={"unsure": 4})
    person.move("odd0", "Review", "INBOX")
    person.move("odd1", "Review", "Junk")
    person.move("spam0", "Junk", "Review")
    action = give_label(account, "odd2", "ham")
    assert sync(moving) == SyncSummary(spam=1, ham=1, moved={"inbox": 1})
    undo_action(account, action.id)
    assert sync(moving) == SyncSummary(moved={"unsure": 1})
    run("imap", "options", "--unsure-folder", "")
    assert sync(moving) == SyncSummary()
    assert [label_of(account, f"odd{n}") for n in range(4)] == ["ham", "spam", None, None]
    contents = person.contents()
    assert [contents[f"odd{n}"] for n in range(4)] == [["INBOX"], ["Junk"], ["Review"], ["Review"]]

    history = " ".join(re.sub("<[^>]*>", "", client.get("/history").text).split())
    for line in (
        "6 messages in Junk",
        "4 messages from INBOX to Review",
        "1 message from Review to Junk",
    ):
        assert f"{person.username}: {line}" in history


def test_gmail_showing_unsure_mail_among_all_mail_is_no_move(store, new_person, replay):
    person = fill(new_person(folders=Gmail.folders))
    server = replay(person, Gmail(damaged_part=b"RFC822.SIZE"))
    sync(mailbox := add(store, person))
    mailbox.account.change_settings({"engine": "multinomial"})
    mailbox.set_moving(True)
    set_unsure_folder(mailbox, "Unsure")
    person.receive("INBOX", raw("odd1"))
    assert sync(mailbox) == SyncSummary(stored=1, moved={"unsure": 1})
    assert sync(mailbox) == SyncSummary()
    person.receive("INBOX", raw("odd2"))
    server.damaged = ("Unsure", 2)  # so that All Mail has the only copy in sight
    assert sync(mailbox) == SyncSummary(stored=1, moved={"unsure": 1}, unfetched=1)
    server.damaged = None
    person.move("odd1", "Unsure", "INBOX")
    assert sync(mailbox) == SyncSummary(ham=1)


def checked(name, outcome, sender):
    domain = sender.partition("@")[2]
    header = f"Authentication-Results: mx.example.net; dmarc={outcome} header.from={domain}\n"
    return header.encode() + re.sub(rb"From: .*", f"From: {sender}".encode(), raw(name))


def test_sent_mail_makes_trust_and_good_mail_is_brought_back_once(person, moving, monkeypatch):
    monkeypatch.setenv("SPAMFILTER_TRUSTED_AUTHSERV", '["mx.example.net"]')
    person.client.create_folder("Sent")
    sent = b"From: owner@example.net\nTo: ann@client.test\nMessage-ID: <sent1@example.net>\n\nhi\n"
    person.receive("Sent", sent, days_ago=30)
    person.receive("Junk", raw("ham7"))
    assert run("imap", "sync").endswith("1 message, read the recipients of 1 sent message.\n")
    assert count_correspondents(moving.account) == 1

    run("imap", "options", "--bring-back")
    person.receive("Junk", raw("ham8"), checked("spam7", "pass", "ann@client.test"))
    person.receive("Junk", raw("spam8"), raw("odd1"), checked("ham9", "fail", "bank@bank.test"))
    program = b"begin 644 plan.pdf.exe\n#35H`\n`\nend\n"
    person.receive("Junk", checked("ham12", "pass", "ann@client.test") + program)
    person.receive("Junk", raw("ham10"), flags=["$Junk"])
    person.receive("Junk", raw("ham11"), flags=["\\Seen"])
    person.move("ham0", "INBOX", "Junk")
    before = person.contents()
    with Store.open() as store:
        mailbox = type(moving)(store, store.account(), moving.id)
        assert sync(mailbox) == SyncSummary(stored=8, spam=1, moved={"inbox": 2})
        assert person.contents() == before | {"ham8": ["INBOX"], "spam7": ["INBOX"]}
        assert label_of(moving.account, "ham8") is None
        person.move("ham8", "INBOX", "Junk")
        assert sync(mailbox) == SyncSummary(spam=1)


def test_before_moving_is_on_it_shows_what_it_would_have_moved(account, client, person, mailbox):
    person.receive("INBOX", raw("spam7"), raw("spam8"), raw("ham7"))
    person.receive("INBOX", raw("spam9"), days_ago=8)
    person.receive("Junk", raw("spam10"))
    sync(mailbox)
    give_label(account, "spam8", "ham")
    sentence = "Of 4 messages from the last week, moving would have moved 2 to Junk."
    assert sentence in client.get("/mailboxes").text
    shown = run("imap", "moving", "on")
    assert re.match(rf"{sentence}\nTo .*\nJunk +ham +spam1@example.org .*\nJunk +spam0@", shown)
    assert sentence not in client.get("/mailboxes").text


def test_a_request_to_unsubscribe_in_sent_makes_no_correspondent(person, mailbox):
    person.client.create_folder("Sent")
    for to, text in (("sales@cold.test", "Unsubscribe"), ("ann@client.test", "Gladly.")):
        reply = f"From: owner@example.net\nTo: {to}\nSubject: Re: A question\n\n{text}\n"
        person.receive("Sent", reply.encode(), days_ago=30)

    assert sync(mailbox).sent == 2

    assert count_correspondents(mailbox.account) == 1
