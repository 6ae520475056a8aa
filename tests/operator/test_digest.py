import hmac
import re
import time
from datetime import timedelta

import pytest

from spamfilter import SpamFilter
from spamfilter.app import operators
from spamfilter.app.accounts import addresses, credentials
from spamfilter.app.digest import links, sending
from spamfilter.app.inbox import lists
from spamfilter.app.learning.labels import (
    Action,
    SourcedLabel,
    apply_labels,
    label_messages,
    undo_action,
)
from spamfilter.app.learning.stats import account_stats
from spamfilter.app.messages.add import add_message
from spamfilter.app.messages.delete import delete_messages
from spamfilter.app.scoring.classifier import classify
from spamfilter.app.senders.rules import change_rules, list_rules
from spamfilter.errors import NotFoundError, SpamFilterError
from spamfilter.formatting import percentage
from spamfilter.mail import identity_of
from spamfilter.terms import now
from tests.support.command_line import run, run_json
from tests.support.fixtures.stores import on_both_databases
from tests.support.forms import form_in
from tests.support.made_up import message
from tests.support.nights import newsletter, teach_newsletters
from tests.support.operator_steps import delivered, links_in, submit, text_of
from tests.support.rows import all_that_is_owned

BLATANT, MILD = message("spam", 500), message("spam", 501, "meeting agenda zzbody")
UNSURE = b"From: who@else.test\nSubject: <b>see</b> http://evil.example/x\n\nzzbody"


def kept(account, raw):
    delivered(account, raw)
    return add_message(account, raw, None, "spamd").ids[0]


@pytest.fixture
def rescue(store, ann, smtp):
    """The link of a digest of one junked message, and that message's id."""
    key = kept(ann, MILD)
    sending.send_digest(store, ann)
    ((_, path),) = links_in(smtp.mail[0])
    return path, key


@on_both_databases
def test_a_digest_lists_the_likeliest_mistakes_first_and_each_message_once(store, ann, smtp):
    scores = {raw: classify(ann, raw).score for raw in (BLATANT, MILD)}
    for raw in (BLATANT, MILD, message("ham", 500)):
        kept(ann, raw)
    add_message(ann, UNSURE, None, "file")

    assert "3 messages to ann@firm.example" in run("--account", ann.name, "digest").stdout
    assert "Nothing new" in run("--account", ann.name, "digest").stdout

    (mail,) = smtp.mail
    text = text_of(mail)
    senders = [raw.split()[1].decode() for raw in [*sorted(scores, key=scores.get), UNSURE]]
    assert [line[6:] for line in text.splitlines() if line.startswith("From: ")] == senders
    assert [name for name, _ in links_in(mail)] == ["Rescue", "Rescue", "Rescue", "It is spam"]
    assert (mail.rcpt_tos, mail.content.isascii()) == (["ann@firm.example"], True)
    assert "zzbody" not in text and "http://evil" not in text
    assert b"&lt;b&gt;see" in mail.content.replace(b"=\r\n", b"")


def test_the_night_sends_when_it_is_due_and_tries_again_after_a_fault(
    store, ann, boss, smtp, monkeypatch
):
    def night(days_on):
        kept(ann, message("spam", 600 + days_on))
        monkeypatch.setattr(sending, "now", lambda: now() + timedelta(days=days_on))
        sending.send_due_digests(store, store.accounts())
        return len(smtp.mail)

    assert night(0) == 0  # it is off
    ann.change_settings({"digest": "Weekly"})
    smtp.refusal = "451 later"
    assert night(1) == 0
    assert "451" in operators.account_states(store)[0].digest_error
    smtp.refusal = None
    assert [night(day) for day in (2, 3, 8, 9)] == [1, 1, 1, 2]
    assert [len(links_in(mail)) for mail in smtp.mail] == [3, 3]
    assert operators.account_states(store)[0].digest_error is None
    operators.set_disabled(ann, True)
    assert night(30) == 2


def test_a_digest_goes_only_to_the_accounts_own_address(store, boss, smtp):
    assert sending.send_digest(store, boss) == (0, "")
    delivered(boss, MILD)
    with pytest.raises(SpamFilterError, match="has no address"):
        sending.send_digest(store, boss)
    addresses.add_address(boss, "chief@firm.example")
    assert sending.send_digest(store, boss) == (1, "chief@firm.example")
    addresses.add_address(boss, "boss@elsewhere.example")
    assert sending.send_digest(store, boss) == (0, "chief@firm.example")
    addresses.remove_address(boss, "chief@firm.example")
    with pytest.raises(SpamFilterError, match="not an address of boss"):
        sending.send_digest(store, boss)


def test_a_digest_never_goes_to_an_address_that_colleagues_share(store, ann, boss, smtp):
    delivered(boss, MILD)
    addresses.add_address(boss, "info@firm.example")
    assert sending.send_digest(store, boss) == (1, "info@firm.example")
    addresses.add_address(ann, "info@firm.example")
    delivered(boss, MILD)
    with pytest.raises(SpamFilterError, match="no address of its own"):
        sending.send_digest(store, boss)


def test_no_password_is_sent_without_tls(ann, smtp, monkeypatch):
    kept(ann, MILD)
    monkeypatch.setenv("SPAMFILTER_SMTP_USER", "filter")
    assert "STARTTLS" in run("--account", ann.name, "digest", status=1).stderr
    assert smtp.mail == []


def test_a_digest_is_known_by_its_signature_and_is_neither_junked_nor_learned(
    ann, smtp, rescue, tmp_path
):
    change_rules(ann, {"@firm.example": "block"})
    raw = b"Received: by mx; Mon, 3 Mar 2025 09:00:00 +0000\n" + smtp.mail[0].content
    raw = raw.replace(b"\r\n", b"\n")
    forged = raw.replace(b"likeliest", b"cheapest")
    as_ann, before = ("--account", ann.name), account_stats(ann)

    assert [classify(ann, each).verdict for each in (raw, forged)] == ["ham", "spam"]
    assert delivered(ann, raw).stamp.verdict == "ham"
    (tmp_path / "mail").mkdir()
    for name, each in (("1.eml", raw), ("2.eml", forged)):
        (tmp_path / "mail" / name).write_bytes(each)
    assert [r["verdict"] for r in run_json(*as_ann, "classify", tmp_path / "mail")] == [
        "ham",
        "spam",
    ]
    run(*as_ann, "train", "--spam", "-", given=raw)
    with SpamFilter.open() as default, pytest.raises(SpamFilterError, match="own digest"):
        default.learn(raw, "spam")
    assert account_stats(ann) == before


def test_a_link_shows_a_button_that_does_one_thing_and_signs_nobody_in(app, ann, stranger, rescue):
    (path, key), other = rescue, kept(ann, BLATANT)
    before = all_that_is_owned(app, ann)

    page = stranger.get(path)
    assert "spam4@example.org" in page.text and "zzbody" not in page.text
    assert stranger.post(path).status_code == 400  # as from a scanner, without the form
    assert all_that_is_owned(app, ann) == before

    done = submit(stranger, path, action="spam", label="spam", message_id=other)
    assert "was not moved, as no IMAP mailbox" in done.text
    assert [row.label for row in lists.rows(ann, [key, other])] == ["ham", None]
    token = path.partition("=")[2]
    assert stranger.get("/").status_code == 302
    assert (
        stranger.get("/api/v1/messages", headers={"Authorization": f"Bearer {token}"}).status_code
        == 401
    )
    assert stranger.get(f"/sign-in/password?secret={token}").status_code == 404


def test_a_link_ends_when_changed_expired_disabled_or_deleted(ann, stranger, rescue, monkeypatch):
    path, key = rescue
    start = path.index("=") + 1
    for at in range(start, len(path) - 1, 9):
        changed = path[:at] + ("A" if path[at] != "A" else "B") + path[at + 1 :]
        assert stranger.get(changed).status_code == 404
    assert stranger.get("/digest?token=é").status_code == 404
    with monkeypatch.context() as patch:
        later = time.time() + 15 * 86400
        patch.setattr("itsdangerous.TimestampSigner.get_timestamp", lambda _: int(later))
        assert stranger.get(path).status_code == 404
    operators.set_disabled(ann, True)
    assert stranger.get(path).status_code == 404
    operators.set_disabled(ann, False)
    assert stranger.get(path).status_code == 200
    delete_messages(ann, [key])
    assert stranger.get(path).status_code == 404


def test_of_mail_that_was_not_kept_the_sender_can_be_allowed(store, ann, smtp, stranger):
    delivered(ann, MILD)
    delivered(ann, BLATANT.replace(b"spam3@example.org", b"*@example.org"))
    sending.send_digest(store, ann)

    ((name, path),) = links_in(smtp.mail[0])
    assert "was not moved" in submit(stranger, path).text
    assert (name, list_rules(ann)) == ("Allow the sender", [("spam4@example.org", "allow")])


def presser(client, path):
    """Open a link's page now, and return a function that presses its button at any later time."""
    action, fields = form_in(client.get(path))
    del fields["form_id"]  # or a second press would only be given the first one's answer
    return lambda: client.post(action, data=fields)


@on_both_databases
@pytest.mark.parametrize("since", ["use", "use and undo", "use and label", "label", "block"])
def test_a_link_is_spent_by_its_use_or_by_a_later_decision(app, ann, stranger, rescue, since):
    path, key = rescue
    press = presser(stranger, path)
    if "use" in since:
        assert press().status_code == 200
    if "undo" in since:
        undo_action(ann, lists.history(ann)[0].action.id)
    if "label" in since:
        label_messages(ann, [key], "spam")
    if "block" in since:
        change_rules(ann, {"@example.org": "block"})
    before = lists.history(ann)[0].action

    for answer in (stranger.get(path), press()):
        assert (answer.status_code, "<button" in answer.text) == (410, False)
        assert "This link is spent" in answer.text
    assert lists.history(ann)[0].action == before


def test_a_link_outlasts_a_rule_that_agrees_with_it_and_an_inferred_label(ann, stranger, rescue):
    path, key = rescue
    change_rules(ann, {"spam4@example.org": "allow", "@other.example": "block"})
    with ann.write() as tx:
        apply_labels(tx, Action("sync"), {key: SourcedLabel("spam", "mark")})
    assert lists.row(ann, key).label == "spam"

    assert submit(stranger, path).status_code == 200
    assert lists.row(ann, key).label == "ham"


@pytest.mark.parametrize(
    "later", [{}, *({"spam4@example.org": k} for k in ("block", None)), {"@example.org": "block"}]
)
def test_an_allow_link_replaces_no_later_rule(store, ann, smtp, stranger, later):
    delivered(ann, MILD)
    sending.send_digest(store, ann)
    press = presser(stranger, links_in(smtp.mail[0])[0][1])
    if "@example.org" not in later:
        press()
    change_rules(ann, later)
    before = list_rules(ann)

    assert (press().status_code, list_rules(ann)) == (410, before)


@on_both_databases
def test_a_digest_goes_by_todays_scores_and_claims_no_move(store, ann, smtp):
    for raw in (MILD, newsletter(20)):
        kept(ann, raw)
    delivered(ann, message("spam", 502))
    add_message(ann, BLATANT, None, "file")
    assert classify(ann, MILD).score < classify(ann, newsletter(20)).score
    teach_newsletters(ann)
    change_rules(ann, {"spam3@example.org": "block"})

    sending.send_digest(store, ann)

    text = text_of(smtp.mail[0])
    assert b"Subject: Your spam digest: 3 marked as spam, 1 suspected\r" in smtp.mail[0].content
    chances = re.findall(r"Chance of spam: (.*?)\r?\n", text)
    assert chances[0] == percentage(classify(ann, newsletter(20)).probability)
    assert sum(chance.endswith("when it came") for chance in chances) == 1
    assert "junked" not in text.lower()


def relayed(raw):
    """As Amazon SES passes it on."""
    raw = re.sub(rb"(?m)^(Date|Message-ID):.*\n(\s.*\n)?", b"", raw)
    return b"Message-ID: <1@relay.example>\r\nDate: Mon, 3 Mar 2025 09:00:00 +0000\r\n" + raw


def with_date_and_id_signed(account, raw):
    """As a store of schema 0013 signed it."""
    with account.write() as tx:
        key = sending.signing_key(tx).encode()
    signature = hmac.new(key, f"digest {identity_of(raw)}".encode(), "sha256").hexdigest()
    return re.sub(rb"[0-9a-f]{64}", signature.encode(), raw, count=1)


@pytest.mark.parametrize("is_older", [False, True])
def test_a_signature_survives_a_relay_or_an_upgrade_and_carries_nothing_else(
    ann, smtp, rescue, is_older
):
    change_rules(ann, {"@firm.example": "block"})
    sent = smtp.mail[0].content
    raw = with_date_and_id_signed(ann, sent) if is_older else relayed(sent)
    added = ["Subject: Cash", "From: a@b.example", "Reply-To: a@b.example", "Cash!\r\nX-A: b"]
    added += ["X-A: b\r\n" * 5000 + "Subject: Cash", "X-A: b\r\rCash!", "X-A: b\rSubject: Cash"]
    forged = [raw.replace(b"Auto-Sub", f"{lines}\r\nAuto-Sub".encode()) for lines in added]
    forged += [raw + b"Cash", raw.replace(b"Your spam digest:", b"Cash:")]
    forged.append(raw.replace(b"multipart/alternative", b"text/html"))

    assert classify(ann, raw).verdict == "ham"
    with pytest.raises(SpamFilterError, match="never learned"):
        add_message(ann, raw, "ham", "file")
    assert [classify(ann, each).verdict for each in forged] == ["spam"] * len(forged)


@pytest.mark.parametrize("how", ["reset", "command", "kept"])
def test_a_new_password_ends_links_and_tokens_unless_they_are_kept(store, ann, smtp, rescue, how):
    link, token = rescue[0].partition("token=")[2], credentials.new_token(ann)

    if how == "reset":
        credentials.use_link(store, operators.password_link(ann), "a new password")
    else:
        keep = ["--keep-tokens"] * (how == "kept")
        said = run("account", "password", ann.name, *keep, given="a new password").stderr
        assert ("Revoked 1 API token" in said) != bool(keep)

    assert bool(credentials.token_owner(store, token)) == (how == "kept")
    if how != "kept":
        with pytest.raises(NotFoundError, match="password changes"):
            links.read_link(store, link)
        kept(ann, BLATANT)
        sending.send_digest(store, ann)
        link = links_in(smtp.mail[1])[0][1].partition("token=")[2]
    assert links.read_link(store, link).account == ann
