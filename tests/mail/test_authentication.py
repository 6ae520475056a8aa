import pytest

from spamfilter.mail import parse
from spamfilter.mail.authentication import claim_of, message_key, verification
from spamfilter.mail.sent import SentMessage, read_sent
from tests.support.mime import forwarded, mail, multipart
from tests.support.senders import OWNER, sent

TRUSTED = ("mx.example.net", "*.icloud.com", "unnamed")
MX = "mx.example.net; "
SIGNED = "dkim=pass header.d=bank.example"


def outcome(*headers, sender="a@bank.example"):
    top = "".join(f"Authentication-Results: {header}\n" for header in headers)
    claim = claim_of(parse(f"{top}From: {sender}\n\nHello".encode()))
    return verification(claim.results, TRUSTED)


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
