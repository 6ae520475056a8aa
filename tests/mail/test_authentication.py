from base64 import b64encode

import pytest

from spamfilter.mail import parse
from spamfilter.mail.authentication import claim_of, findings, message_key, verification
from spamfilter.mail.sent import SentMessage, read_sent
from tests.support.mime import forwarded, mail, multipart
from tests.support.senders import OWNER, sent

TRUSTED = ("mx.example.net", "*.icloud.com", "unnamed")
MX = "mx.example.net; "
SIGNED = "dkim=pass header.d=bank.example"


def claim_with(*headers, sender="a@bank.example", more=""):
    top = "".join(f"Authentication-Results: {header}\n" for header in headers)
    return claim_of(parse(f"{top}{more}From: {sender}\n\nHello".encode()))


def outcome(*headers, sender="a@bank.example", trusted=TRUSTED):
    return verification(claim_with(*headers, sender=sender).results, trusted)


@pytest.mark.parametrize(
    "headers",
    [
        [MX + SIGNED],
        [MX + "spf=pass smtp.mailfrom=bounce@mail.bank.example"],
        [MX + "dmarc=pass (p=reject (really)) header.from=bank.example"],
        ['"MX.Example.NET." 1;\n\tDKIM = Pass header.i="@Bank.Example"'],
        ["mx.example.net/4F2A; " + SIGNED],
        [MX + f"dkim=fail header.d=bank.example; {SIGNED}"],
        [MX + "x-ptr=fail smtp.helo=a", MX + "bimi=none", MX + SIGNED],
        [MX + "dmarc=pass", MX + "spf=fail smtp.mailfrom=bank.example", MX + SIGNED],
        ["bimi.icloud.com; bimi=none", "dkim-verifier.icloud.com; " + SIGNED],
        ["spf=pass (sender IP is 192.0.2.1) smtp.mailfrom=bank.example; dkim=none"],
        [MX + SIGNED, "relay.example; dmarc=fail"],
    ],
)
def test_an_aligned_pass_verifies(headers):
    assert outcome(*headers) == "verified"


@pytest.mark.parametrize(
    "headers",
    [
        [MX + "dmarc=fail header.from=bank.example", MX + f"{SIGNED}; dmarc=pass"],
        [MX + f"{SIGNED}; dmarc=pass", MX + "dmarc=fail header.from=bank.example"],
        [MX + "dkim=fail header.d=bank.example", MX + f"{SIGNED}; dmarc=pass"],
        [MX + "spf=fail smtp.mailfrom=bank.example; dkim=none", MX + SIGNED],
        [MX + "spf=softfail smtp.mailfrom=a@bank.example"],
        [MX + "dkim=pass header.d=evil.example; dmarc=fail"],
    ],
)
def test_a_failure_wins(headers):
    assert outcome(*headers) == "failed"


@pytest.mark.parametrize(
    "header",
    [
        MX + "none",
        MX + "dkim=pass",
        MX + "dkim=pass header.d=notbank.example; spf=pass smtp.mailfrom=bank.example.evil.example",
        MX + "dmarc=pass header.from=evil.example",
        MX + "spf=pass smtp.helo=bank.example",
        MX + "dkim=fail header.d=list.example; spf=temperror smtp.mailfrom=bank.example",
        MX + f"spf=neutral (a (b) \\); {SIGNED} ) smtp.mailfrom=evil.example",
        MX + f'spf=pass smtp.mailfrom="a; {SIGNED} "@evil.example',
        MX + 'spf=pass smtp.mailfrom="a@bank.example"@evil.example',
        MX + "=?utf-8?q?dmarc=3Dpass?=",
        "mx.example.net.evil.example; " + SIGNED,
        "evil.mx.example.net; " + SIGNED,
        "evilicloud.com; " + SIGNED,
        "(mx.example.net) evil.example; " + SIGNED,
    ],
)
def test_anything_else_is_unknown(header):
    assert outcome(header) == "unknown"


@pytest.mark.parametrize(
    ("sender", "signer", "expected"),
    [
        ("a@news.bank.co.uk", "mail.bank.co.uk", "verified"),
        ("a@bank.co.uk", "evil.co.uk", "unknown"),
        ("a@bank.co.uk", "co.uk", "unknown"),
        ("a@bank.github.io", "evil.github.io", "unknown"),
        ("a@bücher.example", "xn--bcher-kva.example", "verified"),
        ("a@bank.example\nFrom: b@bank.example", "bank.example", "unknown"),
    ],
)
def test_alignment_goes_by_the_registered_domain(sender, signer, expected):
    assert outcome(f"{MX}dkim=pass header.d={signer}", sender=sender) == expected


@pytest.mark.parametrize(
    ("trusted", "name"),
    [
        ("unnamed", "mx.microsoft.com 1; "),
        ("mx.microsoft.com", ""),
        ("phl-mx-01.messagingengine.com", "stl-mx-14.messagingengine.com; "),
        ("mailin008.protonmail.ch", "mail.protonmail.ch; "),
        ("atlas201.free.mail.ne1.yahoo.com", "mta.yahoo.com; "),
    ],
)
def test_a_providers_family_of_names_is_one_server(trusted, name):
    assert outcome(name + SIGNED, trusted=(trusted,)) == "verified"
    assert outcome(name + SIGNED, trusted=("mx.example.net",)) == "unknown"


@pytest.mark.parametrize(
    ("top", "below"),
    [
        (MX, "mx7.example.net; "),
        (MX, "other.example.net; "),
        (MX, ""),
        (MX, "spf.icloud.com; "),
        ("new.example; ", MX),
        ("mx.microsoft.com 1; ", ""),
        ("", "mx.microsoft.com 1; "),
        ("", ""),
        ("phl-mx-01.messagingengine.com; ", "phl-mx-02.messagingengine.com; "),
        ("dmarc.icloud.com; ", "other.icloud.com; "),
    ],
)
@pytest.mark.parametrize("forged", [SIGNED, "dmarc=fail"])
def test_no_header_that_a_sender_could_write_counts(top, below, forged):
    trusted = (*TRUSTED, "*.example.net", "*.messagingengine.com")

    assert outcome(top + "dmarc=none", below + forged, trusted=trusted) == "unknown"


def test_the_checks_of_one_provider_may_each_have_a_name():
    icloud = "bimi.icloud.com; bimi=none", "dmarc.icloud.com; dmarc=none"
    assert outcome(*icloud, f"dkim-verifier.icloud.com; {SIGNED}") == "verified"
    own = "arc.example.net; arc=none", f"dkim.example.net; {SIGNED}"
    assert outcome(*own, trusted=("*.example.net",)) == "verified"


@pytest.mark.parametrize(("result", "expected"), [("pass", "verified"), ("fail", "failed")])
def test_a_header_that_is_encoded_as_a_whole_is_read(result, expected):
    text = b64encode(f"spf=none; dmarc={result} header.from=bücher.example;".encode()).decode()
    header = f"=?utf-8?B?{text[:20]}?=\n =?utf-8?B?{text[20:]}?="

    assert outcome(header, sender="a@xn--bcher-kva.example") == expected


@pytest.mark.parametrize(
    ("result", "sender", "is_strict"),
    [
        ("fail (p=REJECT sp=NONE dis=NONE)", "a@bank.example", True),
        ("fail (p=REJECT sp=NONE dis=NONE)", "a@news.bank.example", False),
        ("fail (p=NONE sp=REJECT dis=NONE)", "a@bank.example", False),
        ("fail (p=NONE sp=REJECT dis=NONE)", "a@news.bank.example", True),
        ("fail(p=QUARANTINE)", "a@news.bank.example", True),
        ("fail action=oreject", "a@bank.example", True),
        ("fail action=none", "a@bank.example", False),
        ("fail policy.published-domain-policy=reject", "a@bank.example", True),
        ("fail policy.dmarc=quarantine", "a@bank.example", True),
        ('fail reason="No valid SPF" (policy=reject)', "a@bank.example", True),
        ("fail; spf=none (p=reject)", "a@bank.example", False),
        ("pass (p=reject)", "a@bank.example", False),
    ],
)
def test_a_policy_is_read_as_each_server_writes_it(result, sender, is_strict):
    claim = claim_with(f"{MX}dmarc={result}", sender=sender)

    assert ("policy:strict" in findings(claim.results, TRUSTED)) == is_strict


@pytest.mark.parametrize(
    ("marks", "route"),
    [
        ("List-Id: Talk <Talk.Lists.example>\n", "talk.lists.example"),
        ("List-Post: <mailto:talk@lists.example?subject=a>\n", "talk@lists.example"),
        ("X-Forwarded-For: old@alumni.example me@example.net\n", "old@alumni.example"),
        ("Resent-From: Me <old@alumni.example>\n", "old@alumni.example"),
        ("Return-Path: <SRS0=x=y=bank.example=a@relay.example>\n", "relay.example"),
        ("ARC-Seal: i=1; cv=none; d=relay.example; b=x\n", "relay.example"),
        ("ARC-Seal: i=2; d=example.net\nARC-Seal: i=1; d=example.net\n", "example.net"),
        ("Sender: owner-talk@lists.example\n", "lists.example"),
        ("Delivered-To: me@example.net\nDelivered-To: old@alumni.example\n", "alumni.example"),
        ("ARC-Seal: i=1; cv=none; d=example.net; b=x\n", ""),
        ("List-Unsubscribe: <https://bank.example/stop>\nSender: b@mail.bank.example\n", ""),
    ],
)
def test_a_list_or_a_forwarder_is_known_by_its_marks(marks, route):
    assert claim_with(MX + "dmarc=fail", more=marks).route == route


def written(text, headers=""):
    reply = sent("a@b.example", headers=headers, subject="Re: Offer")
    return reply.replace(b"A confidential aardvark.", text.encode())


@pytest.mark.parametrize(
    "text",
    [
        "Stop by at noon.",
        "Remove the second paragraph, please.",
        "Yes, gladly.\n\n> Unsubscribe",
        "How did you unsubscribe from that list?",
    ],
)
def test_an_ordinary_reply_has_its_recipient(text):
    assert read_sent(written(text)).recipients == ("a@b.example",)


@pytest.mark.parametrize(
    ("top", "expected"),
    [
        (f"Resent-From: {OWNER}\nResent-To: pal@home.example\n", (OWNER, ("pal@home.example",))),
        (f"Resent-From: {OWNER}\nResent-To: abuse@firm.example\n", (OWNER, ())),
        ("X-Sieve-Redirected-From: me@firm.example\n", ("", ())),
    ],
)
def test_nothing_of_a_redirected_message_is_the_owners(top, expected):
    raw = f"{top}From: a@evil.example\nTo: b@evil.example\nMessage-ID: <1@evil.example>\n\nBuy"

    assert read_sent(raw.encode())[:3] == (*expected, "")


def test_an_invitation_that_is_forwarded_in_its_organisers_name_is_from_the_owner():
    raw = f'From: a@evil.example\nSender: {OWNER}\nTo: "pal"@home.example\nSubject: FW: Talk\n\n'

    assert read_sent(raw.encode())[:2] == (OWNER, ("pal@home.example",))


def test_a_sent_message_gives_its_recipients_and_no_display_name():
    to = '"Doe, x@evil.example" <Jo@A.example>; b@b.example (c@evil.example), Team: d@d.example;'
    raw = sent(to, headers="Cc: y@evil.example <e@e.example>\nBcc: o'neil@f.example\n")

    found = read_sent(raw)

    assert [address[:3] for address in found.recipients] == ["jo@", "b@b", "d@d", "e@e", "o'n"]
    assert (found.author, found.key) == (OWNER, message_key(b"1@firm.example"))
    assert read_sent(raw.partition(b"\n\n")[0]) == found


@pytest.mark.parametrize(
    "raw",
    [
        sent("a@b.example", headers="Auto-Submitted: auto-replied\n"),
        sent("a@b.example", headers="X-Autoreply: yes\n"),
        sent("a@b.example", headers="Content-Type: multipart/report; boundary=x\n"),
        sent("a@b.example", subject="Automatic reply: Offer"),
        sent("a@b.example", subject="Fwd: [SPAM] Offer"),
        sent("abuse@b.example, a@b.example", subject="Fwd: Offer"),
        sent("a@b.example", subject="Declined: Webinar"),
        sent("a@b.example", subject="Abgelehnt: Webinar"),
        sent("a@b.example", subject="Meeting Forward Notification: Webinar"),
        sent("a@b.example", headers="Content-Type: text/calendar; method=reply\n"),
        written("BEGIN:VCALENDAR\nMETHOD:REPLY", "Content-Type: text/calendar\n"),
        written("UNSUBSCRIBE!\n\nOn Monday, Sales wrote:\n> Buy"),
        written("<p>Please unsubscribe me.</p><p>Owner</p>", "Content-Type: text/html\n"),
        written("Hi,\nplease remove me from your mailing list."),
        written("STOP\n\nSent from my phone"),
        written("Stop emailing me"),
        written("Bitte abmelden"),
        written("No.\n\nFrom: Sales <a@b.example>\nBuy").replace(b"Re:", b"Fwd:"),
        sent("submit.x1@spam.spamcop.net"),
        sent("a@b.example", subject="FW: Offer").replace(b"A confidential", b"Phishing, or an"),
        f"From: {OWNER}\nTo: a@b.example\n".encode() + multipart(forwarded(mail("Offer"))),
    ],
)
def test_automatic_mail_and_spam_reports_have_no_recipients(raw):
    assert read_sent(raw) == SentMessage(OWNER, (), "", None)


def test_a_persons_forward_has_its_recipient():
    raw = sent("spamela@b.example", subject="Fwd: Photos", headers="Auto-Submitted: no\n")

    assert read_sent(raw).recipients == ("spamela@b.example",)
