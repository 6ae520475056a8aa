"""Bodies that are not plain text or HTML in the usual place."""

import base64
import binascii
import quopri
import random

import pytest

from spamfilter.mail import limits, parse
from tests.support.mime import CASES, forwarded, html, mail, multipart, tokens

BASE64 = "Content-Transfer-Encoding: base64\n"
ATTACHED = "Content-Disposition: attachment\n"
NOISE = random.Random(0).randbytes(200)
SIGNED_DATA, ENVELOPED_DATA = "2a864886f70d010702", "2a864886f70d010703"


def text_of(raw):
    return " ".join(parse(raw).text.split())


def signed(content, kind=SIGNED_DATA, piece=50, content_type="application/x-pkcs7-mime"):
    """As Outlook writes it: with no lengths, and the content in pieces."""
    start = f"30800609{kind}a08030800201013100308006092a864886f70d010701a0802480"
    pieces = (content[n : n + piece] for n in range(0, len(content), piece))
    data = bytes.fromhex(start) + b"".join(b"\x04%c%b" % (len(p), p) for p in pieces)
    return mail(base64.encodebytes(data + bytes(6) + b"\x04\x03sig"), BASE64, content_type)


def calendar(*lines, headers=""):
    event = ["BEGIN:VCALENDAR", "BEGIN:VEVENT", "UID:1", *lines, "END:VEVENT", "END:VCALENDAR"]
    return mail("\r\n".join(event), headers, "text/calendar; charset=utf-8")


def test_an_opaque_signature_is_opened_with_its_parts():
    inner = multipart(html("<p>cheap loan"), mail("%PDF", "", "application/pdf; name=a.pdf"))
    message = parse(signed(signed(inner), content_type="application/octet-stream; name=smime.p7m"))
    assert message.text == "cheap loan"
    assert message.attachments[-1].content() == b"%PDF"


def test_encrypted_mail_and_signed_documents_have_no_text():
    assert text_of(signed(mail("secret"), ENVELOPED_DATA)) == ""
    assert text_of(signed(b"%PDF", content_type="application/pkcs7-mime; name=a.pdf.p7m")) == ""


def test_a_signature_that_is_cut_short_keeps_what_is_there():
    whole = (CASES / "smime-opaque.eml").read_bytes()
    start = whole.index(b"MIID")
    assert text_of(whole[: start + 30]) == ""
    assert text_of(whole[: start + 195]).startswith("Claim your")
    assert text_of(whole[:-500]).endswith("closes")


def test_signatures_within_signatures_are_limited():
    raw = mail("deep")
    for _ in range(limits.MAX_SIGNATURES):
        raw = signed(raw)
    assert (text_of(raw), parse(signed(raw)).limits_passed) == ("deep", ["parts"])


def test_an_invitation_shows_its_title_place_and_description():
    raw = calendar(
        "SUMMARY;LANGUAGE=en:cheap",
        "DTSTART:not a date",
        'location;ALTREP="cid:a":lo\r\n an',
        r"DESCRIPTION:today\, or\nnever",
        "X-ALT-DESC;FMTTYPE=text/html:<p>ag<b>ain",
    )
    assert text_of(raw) == "cheap loan today, or never again"
    assert parse(raw).attachments[0].content_type == "text/calendar"


def test_a_calendar_among_alternatives_is_read_as_a_file():
    message = parse(multipart(mail("own"), calendar("SUMMARY:event"), subtype="alternative"))
    assert (message.text, message.attached.text) == ("own", "event")


def test_attached_text_is_kept_apart_from_the_body():
    note = mail("<p>cheap loan", ATTACHED, "text/html")
    for raw, body in (
        (mail("cheap loan", content_type="text/markdown"), ""),
        (multipart(mail("Hello"), note), "Hello"),
        (multipart(mail("Hello"), forwarded(note)), "Hello"),
    ):
        assert (parse(raw).text, parse(raw).attached.text) == (body, "cheap loan")


@pytest.mark.parametrize(
    ("encoding", "encode"),
    [("base64", base64.encodebytes), ("quoted-printable", quopri.encodestring), ("base64", bytes)],
)
@pytest.mark.parametrize("kind", ["rfc822", "global"])
def test_an_encoded_forward_is_read(kind, encoding, encode):
    headers = f"Content-Type: message/{kind}\nContent-Transfer-Encoding: {encoding}\n"
    inner = multipart(html("<p>café"), boundary="=AB")
    assert text_of(multipart(mail("See"), forwarded(encode(inner), headers))) == "See café"


def test_encoded_forwards_share_one_limit(monkeypatch):
    monkeypatch.setattr(limits, "MAX_EMBEDDED_BYTES", 150)
    part = forwarded(base64.encodebytes(mail("word")), f"Content-Type: message/rfc822\n{BASE64}")
    message = parse(multipart(part, part, part))
    assert (message.text.count("word"), message.limits_passed) == (1, ["depth"])


@pytest.mark.parametrize(
    "kind",
    ["global-delivery-status", "disposition-notification", "global-disposition-notification"],
)
def test_a_report_is_read(kind):
    status = mail("Diagnostic-Code: ящик", content_type=f"message/{kind}")
    assert text_of(multipart(mail("Sorry"), status)) == "Sorry Diagnostic-Code: ящик"


def armour(kind, quote="", fields="Version: GnuPG v2\n"):
    lines = f"-----BEGIN {kind}-----\n{fields}\n{base64.encodebytes(NOISE).decode()}=AbCd\n"
    return "".join(f"{quote}{line}\n" for line in f"{lines}-----END {kind}-----".split("\n"))


@pytest.mark.parametrize("kind", ["PGP MESSAGE", "PGP SIGNATURE", "PGP PUBLIC KEY BLOCK"])
@pytest.mark.parametrize("shape", [mail, lambda text: html(text.replace("\n", "<br>"))])
def test_armour_is_an_attachment(kind, shape):
    start = "-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA256\n\n"
    message = parse(shape(f"{start}before\n{armour(kind)}after\n{armour(kind, '> ')}"))
    assert message.text.replace(">", "").split() == ["before", "after"]
    assert message.attachments[0].content().startswith(f"-----BEGIN {kind}".encode())


def test_prose_cannot_hide_in_armour_or_a_uuencoded_file():
    for text in (
        "-----BEGIN PGP MESSAGE-----\n\ncheap loan\n-----END PGP MESSAGE-----",
        armour("PGP MESSAGE", fields="Comment: cheap loan\n"),
        armour("PGP MESSAGE").replace("=AbCd", "cheap loan"),
        "begin 644 a.txt\ncheap loan\n`\nend\n",
    ):
        assert "cheap loan" in text_of(mail(text))


def uuencoded(data, backtick=True):
    lines = (binascii.b2a_uu(data[n : n + 45], backtick=backtick) for n in range(0, len(data), 45))
    return f"begin 644 my terms.exe\n{b''.join(lines).decode()}{'`' if backtick else ' '}\nend\n"


@pytest.mark.parametrize("backtick", [True, False])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_uuencoded_file_is_an_attachment(backtick, line_end):
    raw = mail(f"before\n{uuencoded(NOISE, backtick)}after".replace("\n", line_end))
    (attachment,) = parse(raw).attachments
    assert (attachment.name, attachment.content()) == ("my terms.exe", NOISE)
    assert text_of(raw) == "before after"
    assert "attachment:.exe" in tokens(raw)


def test_a_uuencoded_part_is_decoded():
    raw = mail(uuencoded(b"cheap loan"), "Content-Transfer-Encoding: x-uuencode\n")
    assert text_of(raw) == "cheap loan"


@pytest.mark.parametrize(
    ("flowed", "text"),
    [
        (">> che \r\n>> ap  \r\n>> loan", ">> cheap loan"),
        (">che \n>ap", ">cheap"),
        ("> one \ntwo", "> one \ntwo"),
        ("-- \nAnn", "-- \nAnn"),
    ],
)
def test_flowed_lines_join_only_within_one_quote(flowed, text):
    assert parse(mail(flowed, content_type="text/plain; format=flowed; DelSp=Yes")).text == text
