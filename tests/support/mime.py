"""Building messages, and looking at their tokens."""

from pathlib import Path

from spamfilter.mail import parse
from spamfilter.tokens import Tokenizer, field_of

CASES = Path(__file__).parents[1] / "mail" / "cases"


def mail(body="", headers="", content_type="text/plain; charset=utf-8"):
    head = f"{headers}From: sender@example.org\nContent-Type: {content_type}\n\n"
    return head.encode() + (body.encode() if isinstance(body, str) else body)


def html(markup):
    return mail(markup, content_type="text/html; charset=utf-8")


def multipart(*parts, subtype="mixed", boundary="b"):
    body = b"".join(b"--%b\n%b\n" % (boundary.encode(), part) for part in parts)
    return mail(
        body + b"--%b--\n" % boundary.encode(),
        content_type=f'multipart/{subtype}; boundary="{boundary}"',
    )


def tokens(raw, stemming=False):
    return Tokenizer(stemming).tokenize(parse(raw)).counts


def words(raw, fields=("subject", "body")):
    return {token: count for token, count in tokens(raw).items() if field_of(token) in fields}


def forwarded(raw, headers="Content-Type: message/rfc822\n"):
    return f"{headers}\n".encode() + raw


def wrapped(raw, report="Content analysis details: bayes", kind="message/rfc822"):
    """The message inside SpamAssassin's report."""
    headers = f"Content-Type: {kind}; x-spam-type=original\nContent-Disposition: attachment\n"
    boundary = f"report{len(raw)}"
    return multipart(mail(report), forwarded(raw, headers), boundary=boundary)
