import io
import random
import re

import pytest

from spamfilter.errors import SpamFilterError
from spamfilter.mail import identity_of, parse, verdict_headers
from spamfilter.mail.verdict_headers import Stamp, stamped, stamped_pieces
from spamfilter.tokens import Tokenizer

SPAM, UNSURE = Stamp("spam", 7.1, 0.99, 5.1), Stamp("unsure", 4.9, 0.94, 2.9)
ENVELOPE = b"From a@example.org Mon Mar  2 09:00:00 2026\n"
FORGED = [
    b"X-Spam-Flag: YES\n",
    b"x-spam-status: No,\n\tscore=-9\n  required=5.0\n",
    b"X-SPAM-LEVEL:\n",
    b"X-Spam-Checker-Version: spamfilter\n",
]


def lines(stamp, line_end=b"\n"):
    return b"".join(f"{name}: {value}".encode() + line_end for name, value in stamp.fields())


def reading(raw):
    return identity_of(raw), Tokenizer().tokenize(parse(raw)).counts


def test_the_headers_that_rules_read():
    version, *others = lines(SPAM).decode().splitlines()
    assert re.fullmatch(r"X-Spam-Checker-Version: spamfilter \S+", version)
    assert others == [
        "X-Spam-Flag: YES",
        "X-Spam-Level: *******",
        "X-Spam-Status: Yes, score=7.1 required=5.0 verdict=spam "
        "probability=0.990000 log-odds=5.100000",
    ]


def test_mail_that_is_not_spam_never_says_yes():
    assert b"yes" not in lines(UNSURE).lower()
    assert b"X-Spam-Status: No, score=4.9 required=5.0 verdict=unsure" in lines(UNSURE)


@pytest.mark.parametrize(("points", "stars"), [(-30.0, 0), (0.9, 0), (4.9, 4), (9000.0, 50)])
def test_a_star_for_each_point(points, stars):
    assert lines(SPAM._replace(points=points)).count(b"*") == stars


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n", b"\r"])
@pytest.mark.parametrize("above", [b"", ENVELOPE, b"From root\n", b"\xef\xbb\xbf"])
def test_forged_headers_go_and_every_other_byte_stays(above, line_end):
    kept = [b"Subject: caf\xe9 \n  more\n", b"X-Spam-Flagged: mine\n", b"To: b\n", b"X-Spam: 1\n"]
    body = b"\nX-Spam-Flag: YES\n\x00\nFrom here\n\n\nno line end"
    mixed = b"".join(ours + theirs for ours, theirs in zip(FORGED, kept, strict=True)) + FORGED[1]
    raw = (above + mixed + body).replace(b"\n", line_end)
    expected = above + lines(UNSURE) + b"".join(kept) + body
    assert stamped(raw, UNSURE) == expected.replace(b"\n", line_end)


def test_the_line_end_is_the_messages_and_not_the_envelopes():
    raw = b"Subject: a\r\n\r\nb\r\n"
    assert stamped(ENVELOPE + raw, SPAM) == ENVELOPE + lines(SPAM, b"\r\n") + raw


@pytest.mark.parametrize(
    ("raw", "below"),
    [
        (b"", b"\n"),
        (b"just text", b"\njust text"),
        (b"\nX-Spam-Flag: YES\n", b"\nX-Spam-Flag: YES\n"),
        (b"From me to you\nwith love\n", b"\nFrom me to you\nwith love\n"),
        (b"Subject: a\ntext at once\n", b"Subject: a\ntext at once\n"),
        (b"Subject: a\nprice : low\ntext\n", b"Subject: a\nprice : low\ntext\n"),
        (b"Subject: a\nX-Spam-Flag : YES\n\nb\n", b"Subject: a\n\nb\n"),
        (b"Subject: no body", b"Subject: no body"),
        (b"Subject: a\nX-Spam-Flag: YES", b"Subject: a\n"),
        (b"X-Spam-Flag: YES\n\nbody\n", b"\nbody\n"),
        (b"To: a\nbroken\nX-Spam-Flag: YES\n\nb\n", b"To: a\nbroken\nX-Spam-Old-Flag: YES\n\nb\n"),
    ],
)
def test_odd_messages(raw, below):
    assert stamped(raw, UNSURE) == lines(UNSURE) + below
    assert reading(stamped(raw, UNSURE)) == reading(raw)


@pytest.mark.parametrize(
    "header", [b"To: a\nX-Spam-Flag : YES\n", b"To: a\n1\n2\n3\n4\n5\nX-Spam-Flag: YES\n"]
)
def test_forgeries_that_only_a_delivery_agent_would_read_go_too(header):
    assert not re.search(rb"(?m)^X-Spam-Flag", stamped(header + b"\nbody\n", UNSURE))


@pytest.mark.parametrize("above", [b"", b"To: a\n", b"broken\n", b"To: a\nbroken\n"])
def test_without_a_verdict_only_the_forged_headers_go(above):
    kept = above + b"Subject: a\n\nX-Spam-Flag: YES\n"
    assert stamped(kept, None) == kept
    copy = stamped(kept.replace(b"Subject", b"".join(FORGED) + b"Subject"), None)
    assert re.findall(rb"(?im)^x-spam-(?!old).*", copy) == [b"X-Spam-Flag: YES"]
    assert copy.startswith(above) and copy.endswith(kept.removeprefix(above))


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
@pytest.mark.parametrize("stamp", [None, UNSURE])
def test_a_header_of_any_size_loses_its_forgeries_wherever_it_is_cut(monkeypatch, stamp, line_end):
    header = b"To: a\n" + (b"".join(FORGED) + b"Cc: %b\n" % (b"b" * 150)) * 3
    body = b"\n" + b"".join(FORGED) * 3
    raw, body = ((text).replace(b"\n", line_end) for text in (header + body, body))
    ours = lines(stamp, line_end) if stamp else b""
    for size in range(30, len(raw) + 2):
        monkeypatch.setattr(verdict_headers, "PIECE_BYTES", size)
        source = io.BytesIO(raw)
        copy = b"".join(stamped_pieces(source.read(size), source, stamp, "X-Spam"))
        assert copy.startswith(ours) and copy.endswith(body), size
        assert not re.search(rb"(?im)^x-spam-(?!old)", copy[len(ours) : -len(body)]), size
        is_renamed = copy.replace(b"X-Spam-Old-", b"X-Spam-").lower() == (ours + raw).lower()
        assert is_renamed or copy == stamped(raw, stamp), size


def test_utf_16_cannot_be_stamped():
    with pytest.raises(SpamFilterError, match="UTF-16"):
        stamped("Subject: a\n\nb\n".encode("utf-16"), SPAM)


def test_a_stamped_copy_reads_as_its_original_and_can_be_stamped_again():
    rng = random.Random(7)
    fields = [b"From: a@b.org\n", b"Subject: hi\n there\n", b"Note: x\n", b"X-Mailer: z\n", *FORGED]
    bodies = [b"", b"\n", b"\nwords here\n", b"\n\nSubject: inner\n\nmore", b"no blank line\n"]
    for _ in range(1000):
        header = rng.choices(fields, k=rng.randrange(6))
        body = rng.choice(bodies)
        if header and body[:1] == b"\n" and rng.random() < 0.3:
            header = [b"To: b\n", *header, b"Cc: c\n"]
            header.insert(rng.randrange(1, len(header) - 1), b"broken\nX-Spam-Flag: YES\n")
        raw = rng.choice([b"", ENVELOPE]) + b"".join(header) + body
        raw = raw.replace(b"\n", rng.choice([b"\n", b"\r\n"]))
        copy = stamped(raw, SPAM)
        assert reading(copy) == reading(raw), raw
        again = stamped(copy, UNSURE)
        assert reading(again) == reading(raw), raw
        assert len(re.findall(rb"(?i)x-spam-(?!old-)", again)) == len(UNSURE.fields()), raw


def test_real_mail_keeps_its_bytes_and_its_reading(unpacked):
    for file in sorted(unpacked("spamassassin").rglob("*/0*"))[::25]:
        raw = file.read_bytes()
        copy = stamped(raw, SPAM)
        assert reading(copy) == reading(raw), file
        assert copy.endswith(raw.partition(b"\n\n")[2]), file


def test_a_prefix_of_its_own_leaves_another_filters_headers_alone():
    theirs = b"".join(FORGED) + b"Subject: lunch\n\nat noon\n"
    copy = stamped(b"x-spamfilter-FLAG: YES\n" + theirs, UNSURE, "X-Spamfilter")
    assert copy == lines(UNSURE).replace(b"X-Spam-", b"X-Spamfilter-") + theirs
    assert reading(copy) == reading(theirs)
