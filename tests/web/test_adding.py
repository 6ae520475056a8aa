import io
import tarfile
import tempfile
from concurrent.futures import ThreadPoolExecutor

import pytest
from selectolax.lexbor import LexborHTMLParser

from spamfilter.app.inbox import lists, uploads
from spamfilter.app.learning.labels import label_messages
from spamfilter.app.learning.stats import account_stats
from spamfilter.app.messages.add import add_mail
from spamfilter.app.scoring import classifier
from spamfilter.formatting import percentage
from spamfilter.importers import Mail
from tests.support.forms import upload_mail
from tests.support.made_up import labelled_mail, message
from tests.support.mime import CASES, forwarded, mail, multipart
from tests.support.steps import train_on

SPAM, HAM = message("spam", 1), message("ham", 1)
SEPARATOR = b"From desk@example.org Mon Mar  3 09:00:00 2025\n"


def totals(account):
    stats = account_stats(account)
    return stats.messages, stats.spam, stats.ham


def archive(files, links=()):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as tar:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
        for name, target in links:
            member = tarfile.TarInfo(name)
            member.type, member.linkname = tarfile.SYMTYPE, str(target)
            tar.addfile(member)
    return packed.getvalue()


@pytest.mark.parametrize(
    ("labels", "expected"), [("none", (3, 0, 0)), ("spam", (3, 3, 0)), ("ham", (3, 0, 3))]
)
def test_an_upload_says_what_it_read_and_skipped(client, account, labels, expected):
    files = [
        ("mail.eml", SPAM),
        ("mail.eml", HAM),
        ("box.mbox", SEPARATOR + SPAM + b"\n" + SEPARATOR + message("ham", 2)),
        ("<i>photo.png", b"\x89PNG\r\n\x1a\n"),
    ]
    status, summary = upload_mail(client, files, labels)
    assert (status, totals(account)) == (200, expected)
    assert "Read 4 messages: 3 new, 1 stored already." in summary
    assert "Skipped: 1 <i>photo.png It is a picture" in summary


@pytest.mark.parametrize(
    "files",
    [
        {"corpus/spam/1.eml": SPAM, "corpus/ham/1.eml": HAM},
        {"spam/1.eml": SPAM, "ham/1.eml": HAM},
        {"index": b"spam a\nham b\n", "a": SPAM, "b": HAM},
        {"t/full/index": b"spam ../data/a\nham ../data/b\n", "t/data/a": SPAM, "t/data/b": HAM},
        {"Mail/Junk": SEPARATOR + SPAM, "Mail/Inbox": SEPARATOR + HAM},
        {"corpus.tar.gz": archive({"spam/1": SPAM, "ham/1": HAM})},
        {"sms.csv": b"label;text\nspam;Win a prize\nham;See you at lunch\n"},
        {"a.csv": b"label,text\nspam,Win a prize\n", "b.csv": b"label,text\nham,See you soon\n"},
    ],
    ids=lambda files: next(iter(files)),
)
def test_mail_can_bring_its_own_labels(client, account, files):
    status, summary = upload_mail(client, files, "own")
    assert (status, totals(account)) == (200, (2, 1, 1))
    assert "Learned 1 spam and 1 good." in summary
    assert len(lists.history(account)) == 1


def test_a_refusal_names_the_forms_own_fields(client, account):
    table = {"t.csv": b"label,text\nred,Win a prize\nblue,See you at lunch\n"}
    for files, labels, remedy in [
        ({"one.eml": SPAM}, "own", "by choosing “All spam” or “All good”"),
        (table, "own", "the table option “spam value”"),
        ({"empty.eml": b""}, "none", "No message could be read"),
        ({}, "none", "No file was chosen"),
        (table, "maybe", "Choose how"),
    ]:
        status, summary = upload_mail(client, files, labels)
        assert status == 400
        assert remedy in summary
    assert totals(account) == (0, 0, 0)
    upload_mail(client, table, "own", spam_value="red")
    assert totals(account) == (2, 1, 1)


def test_an_upload_reaches_no_file_outside_itself(client, account, tmp_path, monkeypatch):
    scratch = tmp_path / "scratch"
    private = [tmp_path / "private.eml", scratch / "data" / "private.eml"]
    private[1].parent.mkdir(parents=True)
    for path in private:
        path.write_bytes(HAM)
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    ways = [*map(str, private)]
    ways += ["../" * up + end for up in range(1, 5) for end in ("private.eml", "data/private.eml")]
    corpus = {"index": "".join(f"ham {way}\n" for way in [*ways, "link"]).encode() + b"spam a\n"}
    corpus["a"] = SPAM

    upload_mail(client, corpus, "own")
    upload_mail(client, {"index": corpus["index"]}, "own")
    upload_mail(client, {f"folder/{name}": content for name, content in corpus.items()}, "own")
    upload_mail(client, {"c.tar.gz": archive(corpus, [("link", private[0])])}, "own")
    upload_mail(client, dict.fromkeys([*ways, "..", "x" * 300, "a/" * 3000 + "b"], SPAM))

    assert totals(account) == (1, 1, 0)
    assert [path.read_bytes() for path in private] == [HAM, HAM]
    assert sorted(scratch.rglob("*")) == [private[1].parent, private[1]]


def test_only_its_own_account_sees_an_uploads_progress(client_for, store, account, monkeypatch):
    watchers = [client_for(account), client_for(store.add_account("other"))]
    receive, seen = uploads.receive, []

    def watched(*arguments):
        received = receive(*arguments)
        with ThreadPoolExecutor(1) as pool:
            seen.extend(pool.map(lambda watcher: watcher.get("/add/progress").json, watchers))
        return received

    monkeypatch.setattr(uploads, "receive", watched)
    upload_mail(client_for(account), {"a.eml": SPAM, "b.eml": HAM})
    assert seen == [{"stage": "Storing", "done": 2, "total": None}, {}]
    assert watchers[0].get("/add/progress").json == {}


@pytest.mark.parametrize(
    ("pasted", "raw"),
    [(SPAM, SPAM), (b"\n" + SEPARATOR + HAM, HAM), (b"Winner: lunch", b"\nWinner: lunch")],
    ids=["message", "from a mailbox", "text"],
)
def test_a_pasted_message_gets_its_verdict_and_is_not_stored(client, account, pasted, raw):
    train_on(account, labelled_mail(5, start=10))
    answer = client.post("/check", data={"text": pasted.decode().replace("\n", "\r\n")})
    page, expected = LexborHTMLParser(answer.text), classifier.classify(account, raw)
    assert percentage(expected.probability) in page.css_first(".standing").text()
    score = page.css_first(".total .number").text().replace("−", "-")
    assert float(score) == pytest.approx(expected.score, abs=0.005)
    assert totals(account) == (10, 5, 5)


def test_the_sample_has_verdicts_and_mail_to_triage(client, account):
    assert "model-labelled" in client.post("/sample", follow_redirects=True).text
    ids = lists.everything_in(account, "all")
    rows = lists.rows(account, ids)
    assert {row.verdict for row in rows if not row.label} == {"spam", "unsure", "ham"}
    assert {row.label_source for row in rows} == {"sample", None}
    assert all(row.sender_address.endswith(".example.org") for row in rows)
    assert not any(b"X-Sample-Label" in lists.raw(account, key) for key in ids)


def test_removing_the_sample_leaves_no_trace(client, account, home):
    train_on(account, labelled_mail(5))
    add_mail(account, [Mail("own", message("spam", 40))])
    probe = message("spam", 41, "wheelbarrow lottery")
    before = account_stats(account), classifier.classify(account, probe).score

    client.post("/sample")
    label_messages(account, lists.everything_in(account, "all", "wheelbarrow"), "ham")
    assert "model-labelled" not in client.post("/sample/remove", follow_redirects=True).text

    assert account_stats(account) == before[0]
    assert classifier.classify(account, probe).score == pytest.approx(before[1])
    assert len(lists.history(account)) == 1
    stored = b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())
    assert b"casino" in stored
    assert b"wheelbarrow" not in stored


def test_an_upload_can_be_read_for_its_attached_messages(client, account):
    files = {"report.eml": multipart(mail("Block"), forwarded(SPAM)), "bare.eml": HAM}
    status, summary = upload_mail(client, files, "spam", attached="on")

    assert (status, totals(account)) == (200, (1, 1, 0))
    assert lists.raw(account, 1) == SPAM
    assert "give it without “Read the attached messages”" in summary


@pytest.mark.parametrize(
    "name", ["smime-opaque", "calendar-only", "reversed-text", "hidden-selector"]
)
def test_the_reader_shows_the_text_that_is_scored(client, name):
    upload_mail(client, {"a.eml": (CASES / f"{name}.eml").read_bytes()})
    shown = LexborHTMLParser(client.get("/messages/1").text).css_first("div.text").text()
    assert " ".join(shown.split()).endswith("Claim your cheap loan today before the offer closes")
