"""Mail in SpamAssassin's report, and mail that was forwarded as an attachment."""

import base64
from pathlib import Path

import pytest

from spamfilter import SpamFilter
from spamfilter.app.accounts.accounts import Store
from spamfilter.app.inbox import lists
from spamfilter.app.learning.labels import label_messages
from spamfilter.app.messages.add import add_mail
from spamfilter.importers import Mail
from spamfilter.mail import original_of
from tests.support.command_line import run, run_json
from tests.support.made_up import message
from tests.support.mime import forwarded, mail, multipart, wrapped
from tests.support.recipes import recipe

SPAM = message("spam", 1)
WRAPPED = wrapped(SPAM, " ".join(f"rule{number}" for number in range(50)))


def totals():
    (stats,) = run_json("stats")
    return stats["messages"], stats["spam"], stats["tokens"]


def store_whole(label=None):
    """As the first release did, and as a sync does with new mail."""
    with Store.open() as store:
        return add_mail(store.account(), [Mail("a", WRAPPED, label)], unwrap=False).ids


@pytest.fixture
def learned(tmp_path, monkeypatch):
    """The totals of a store that has learned the original."""
    with monkeypatch.context() as patch:
        patch.setenv("SPAMFILTER_HOME", str(tmp_path / "other"))
        run("train", "--spam", "-", given=SPAM)
        return totals()


@pytest.mark.parametrize(
    "raw",
    [WRAPPED, wrapped(WRAPPED), wrapped(SPAM, kind="text/plain")],
    ids=["once", "twice", "text"],
)
def test_the_original_comes_out_byte_for_byte(raw):
    assert original_of(raw) == SPAM
    assert original_of(raw.replace(b"\n", b"\r\n")) == SPAM.replace(b"\n", b"\r\n")


def test_nothing_is_unwrapped_that_would_lose_more_than_a_report():
    original = forwarded(SPAM, "Content-Type: message/rfc822; x-spam-type=original\n")
    for raw in (
        multipart(mail("report"), original, mail("more")),
        multipart(mail("%PDF", content_type="application/pdf"), original),
        multipart(mail("Look: x-spam-type=original"), forwarded(SPAM)),
        multipart(mail("Look"), forwarded(WRAPPED)),
        wrapped(b" "),
    ):
        assert original_of(raw) is raw


def test_the_original_is_stored_learned_forgotten_and_deleted(learned):
    run("import", "-", given=WRAPPED)
    with Store.open() as store:
        assert lists.raw(store.account(), 1) == SPAM
    run("train", "--spam", "-", given=WRAPPED)
    assert totals() == learned
    assert run("forget", "-", given=WRAPPED).stdout == "Forgot 1 label.\n"
    with SpamFilter.open() as spam_filter:
        spam_filter.learn(WRAPPED, "spam")
        assert totals() == learned
        spam_filter.forget(WRAPPED)
    assert totals() == (1, 0, 0)
    assert run("delete", "-", given=WRAPPED).stdout == "Deleted 1 message.\n"


def test_scoring_reads_all_of_a_wrapper_unless_asked():
    def words(*options):
        (explained,) = run_json("explain", "-", *options, given=wrapped(mail("hello"), "pills"))
        return {token["token"] for token in explained["tokens"] if token["field"] == "body"}

    assert (words(), words("--attached")) == ({"pills", "hello"}, {"hello"})


def test_a_wrapper_that_is_stored_whole_keeps_its_identity_and_teaches_its_original(learned):
    ids = store_whole()
    run("train", "--spam", "-", given=WRAPPED)
    assert totals() == learned
    run("forget", "-", given=WRAPPED)
    run("check")
    with Store.open() as store:
        assert lists.raw(store.account(), ids[0]) == WRAPPED
        label_messages(store.account(), ids, "spam")
    assert totals() == learned
    run("check")
    run("repair")
    assert totals() == learned
    run("delete", "-", given=WRAPPED)
    assert totals() == (0, 0, 0)


def test_a_wrapper_that_is_stored_whole_and_labelled_in_bulk_teaches_its_original(learned):
    with Store.open() as store:
        mails = [Mail("a", WRAPPED, "spam"), Mail("b", message("ham", 1))]
        add_mail(store.account(), mails, unwrap=False)
    assert totals()[1:] == learned[1:]
    run("check")


def test_a_wrapper_that_an_older_tokeniser_learned_whole_is_learned_anew(learned, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("spamfilter.tokens.tokenizer._VERSION", 2)
        patch.setattr("spamfilter.app.learning.labels.tokenise_originals", lambda *_: None)
        store_whole("spam")
    assert totals() != learned
    run("train", "--spam", "-", given=WRAPPED)
    assert totals() == learned
    run("check")


def test_attached_messages_are_read_in_their_reporters_place(tmp_path):
    as_file = (
        "Content-Type: application/octet-stream; name=b.EML\nContent-Transfer-Encoding: base64\n"
    )
    nested = multipart(forwarded(base64.encodebytes(message("spam", 2)), as_file), boundary="in")
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.eml").write_bytes(multipart(mail("Block these"), forwarded(SPAM), nested))
    (tmp_path / "in/b.eml").write_bytes(mail("I forgot to attach it"))

    trained = run("train", "--attached", "--spam", tmp_path / "in")

    assert "Learned 2 spam" in trained.stdout
    assert "b.eml: No message is attached to it" in trained.stderr
    results = run_json("classify", "--attached", tmp_path / "in/a.eml")
    assert [Path(result["source"]).name for result in results] == ["1", "2"]
    assert run("forget", "-", given=SPAM).stdout == "Forgot 1 label.\n"
    assert "Deleted 2" in run("delete", "--attached", tmp_path / "in").stdout


def test_spam_that_the_owner_forwarded_is_never_taken_for_sent_mail():
    report = b"From: me@example.net\nTo: it@example.net\n" + multipart(forwarded(SPAM))
    trained = run("train", "--attached", "--sent", "-", given=report)
    assert "1 sent message, with 0 new correspondents" in trained.stdout


def test_the_recipe_for_reports_runs_as_printed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    separator = b"From desk@example.org Mon Mar  2 09:00:00 2026\n"
    Path("reports.mbox").write_bytes(separator + multipart(mail("Block it"), forwarded(SPAM)))
    _program, *arguments = recipe("--attached", "importing.md").split()
    assert "Learned 1 spam" in run(*arguments).stdout


def test_an_attached_outlook_file_is_read(unpacked):
    file = min(unpacked("mail-formats").glob("**/*.msg"), key=lambda path: path.stat().st_size)
    headers = (
        "Content-Type: application/vnd.ms-outlook; name=a.msg\nContent-Transfer-Encoding: base64\n"
    )
    report = multipart(mail("See"), forwarded(base64.encodebytes(file.read_bytes()), headers))
    (attached,) = run_json("explain", "--attached", "-", given=report)
    assert attached["tokens"] == run_json("explain", file)[0]["tokens"]
