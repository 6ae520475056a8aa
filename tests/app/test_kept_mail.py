"""Labels that are inferred from keeping mail, and folders of an import that are like Junk."""

import mailbox

import pytest

from spamfilter.app.inbox import lists
from spamfilter.app.learning.kept import inferring, label_kept
from spamfilter.app.learning.labels import undo_action
from spamfilter.app.messages.add import add_message
from spamfilter.app.scoring.classifier import classify
from spamfilter.app.upkeep.refresh import refresh
from tests.support.command_line import run, run_json
from tests.support.made_up import labelled_mail, message
from tests.support.senders import received
from tests.support.steps import find_faults, learn, train_on


def sent_by(address, label, number):
    return f"From: {address}\n".encode() + message(label, number).replace(b"From:", b"X-Was:", 1)


def keep(account, raw):
    ids = add_message(account, raw, None, "test").ids
    with account.write() as tx:
        label_kept(tx, action := inferring(), ids)
    return action


def doubtful(account):
    assert find_faults(account) == []
    return len(lists.everything_in(account, "doubtful"))


def test_kept_spam_is_left_out_at_once_and_after_a_retrain(account):
    train_on(account, labelled_mail())
    before = classify(account, probe := message("spam", 99)).score
    actions = [keep(account, sent_by(f"a@spam{n}.example", "spam", 100 + n)) for n in range(8)]
    assert (doubtful(account), classify(account, probe).score) == (8, pytest.approx(before))
    undo_action(account, actions[0].id)
    assert doubtful(account) == 7
    run("check")
    refresh(account, force_retrain=True)
    assert (doubtful(account), classify(account, probe).score) == (7, pytest.approx(before))


def test_kept_mail_counts_if_it_looks_good_or_its_sender_is_kept_again(account):
    train_on(account, labelled_mail())
    keep(account, sent_by("new@friend.example", "ham", 100))
    assert doubtful(account) == 0
    receipts = [
        b"From: till@shop.example\n\nreceipt order total %d cash prize" % n for n in (1, 2, 3)
    ]
    before = classify(account, receipts[2]).score
    assert before > 0
    keep(account, receipts[0])
    assert doubtful(account) == 1
    keep(account, receipts[1])
    assert classify(account, receipts[2]).score < before - 1
    refresh(account, force_retrain=True)
    assert doubtful(account) == 0


def test_keeping_a_look_alike_does_not_end_its_warning(account):
    train_on(account, labelled_mail())
    learn(account, received("desk@quaybank.example", "pass", "ham"), "ham")
    lure = received("desk@quaybnak.example", "pass", "ham")
    assert keep(account, lure).changed == 0
    assert classify(account, lure).impersonation


@pytest.mark.parametrize("engine", ["adaptive", "multinomial"])
@pytest.mark.parametrize("in_inbox", [25, 0])
def test_an_import_learns_own_folders_but_not_one_like_junk(tmp_path, engine, in_inbox):
    root = mailbox.Maildir(tmp_path / "Maildir")
    folders = {"Junk": ("spam", 25), "Work": ("ham", 30), "Archive.Evidence": ("spam", 32)}
    for number in range(in_inbox):
        root.add(message("ham", number))
    for place, (name, (label, size)) in enumerate(folders.items(), 1):
        folder = root.add_folder(name)
        for number in range(100 * place, 100 * place + size):
            folder.add(sent_by(f"a@sender{number}.example", label, number))
    run("settings", "engine", engine)

    said = run("train", tmp_path / "Maildir").stdout

    assert "most of it looks like spam" in said
    assert f"Learned 25 spam and {30 + in_inbox} ham; stored 32 without a label;" in said
    (stats,) = run_json("stats")
    assert (stats["spam"], stats["ham"]) == (25, 30 + in_inbox)


def test_a_folder_with_a_copy_of_all_mail_takes_no_label_from_junk(tmp_path):
    root = mailbox.Maildir(tmp_path / "Maildir")
    junk, backup = root.add_folder("Junk"), root.add_folder("Backup")
    for mail in labelled_mail(6):
        (junk if mail.label == "spam" else root).add(mail.raw)
        backup.add(mail.raw)
    run("train", tmp_path / "Maildir")
    (stats,) = run_json("stats")
    assert (stats["spam"], stats["ham"]) == (6, 6)
