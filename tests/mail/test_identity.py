import hashlib

import pytest

from spamfilter.mail import from_text, identity_of

FIELDS = {
    "From": "a@example.org",
    "To": "b@example.org",
    "Cc": "c@example.org",
    "Date": "Mon, 02 Mar 2026 09:00:00 +0000",
    "Subject": "Plans for May",
    "Message-ID": "<1@example.org>",
    "Content-Type": "text/plain",
}
HEAD = "".join(f"{name}: {value}\n" for name, value in FIELDS.items()).encode()
BODY = b"Hello,\n\nFrom here on, all is ready.\n"
RAW = HEAD + b"\n" + BODY


def test_the_digest_is_the_one_that_stores_keep():
    hashed = "".join(f"{value}\n" for value in FIELDS.values()).encode() + BODY.strip()
    assert identity_of(RAW) == f"1:{hashlib.sha256(hashed).hexdigest()}"


COPIES = {
    "CRLF": RAW.replace(b"\n", b"\r\n"),
    "CR": RAW.replace(b"\n", b"\r"),
    "trailing blanks": RAW.replace(b"\n", b" \t\n", 1).replace(b"Hello,", b"Hello,  ") + b"\n\n",
    "no last line end": RAW.rstrip(),
    "escaped": RAW.replace(b"\nFrom here", b"\n>From here"),
    "escaped twice": RAW.replace(b"\nFrom here", b"\n>>From here"),
    "separator": b"From a@example.org Mon Mar  2 09:00:00 2026\n" + RAW,
    "byte-order mark": b"\xef\xbb\xbf" + RAW,
    "UTF-16": RAW.decode().encode("utf-16"),
    "delivered": b"Received: by mx.example.org\nX-Spam-Flag: YES\n"
    + HEAD
    + b"Status: RO\n\n"
    + BODY,
    "refolded": RAW.replace(b"Plans for", b"Plans\n\tfor"),
    "other case in names": RAW.replace(b"Message-ID", b"Message-Id"),
    "reordered": b"".join(reversed(HEAD.splitlines(keepends=True))) + b"\n" + BODY,
}


@pytest.mark.parametrize("name", COPIES)
def test_a_copy_keeps_its_identity(name):
    assert identity_of(COPIES[name]) == identity_of(RAW)


@pytest.mark.parametrize("text", [*FIELDS.values(), "Hello"])
def test_any_of_the_senders_fields_or_the_body_tells_messages_apart(text):
    assert identity_of(RAW.replace(text.encode(), b"other")) != identity_of(RAW)


def test_a_value_cannot_move_to_another_field():
    assert identity_of(b"To: a@example.org\n\nHi") != identity_of(b"Cc: a@example.org\n\nHi")


def test_plain_text_is_the_same_message_as_a_string_or_as_bytes():
    assert identity_of(from_text("Winner: call now")) == identity_of(b"Winner: call now\n")
    assert identity_of(from_text("Subject: one")) != identity_of(from_text("Subject: two"))


def test_line_ends_do_not_matter_in_a_body_of_very_many_lines():
    raw = RAW + b"line\n" * 100_010
    assert (
        identity_of(raw.replace(b"\n", b"\r\n")) == identity_of(raw) != identity_of(raw + b"more")
    )
