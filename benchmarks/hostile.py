"""Time and memory of `spamfilter classify` on mail that is built to be expensive.

Each shape is written at three sizes, each ten times the last. Time and memory are those of the
whole process at its worst size. Growth is the largest ratio between neighbouring sizes, in
processor time to read and tokenise, so that the start of the process cannot flatter it.
"""

import argparse
import base64
import io
import random
import resource
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

import lz4.frame

from benchmarks.common import SPAMFILTER, measure, missed_target, print_table
from spamfilter.importers import Mail, read_path
from spamfilter.mail import original_of, parse
from spamfilter.tokens import Tokenizer

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MAX_SECONDS, MAX_MEGABYTES = 2, 500
MAX_GROWTH = 20  # linear is 10, quadratic 100
CLOCK_NOISE_SECONDS = 0.01

HEAD = b"From: sender@example.org\nSubject: Hello\n"
PLAIN = HEAD + b"Content-Type: text/plain; charset=utf-8\n\n"
HTML = HEAD + b"Content-Type: text/html; charset=utf-8\n\n"
MIXED = HEAD + b"Content-Type: multipart/mixed; boundary=b\n\n"
BASE64 = HEAD + b"Content-Transfer-Encoding: base64\n\n"
QUOTED = HEAD + b"Content-Transfer-Encoding: quoted-printable\n\n"
SIGNED = HEAD + b"Content-Type: application/pkcs7-mime\nContent-Transfer-Encoding: base64\n\n"
CALENDAR = HEAD + b"Content-Type: text/calendar\n\n"

Shape = Callable[[int], bytes]


def repeated(start: bytes, unit: bytes, end: bytes = b"\n") -> Shape:
    return lambda size: start + unit * (size // len(unit)) + end


def numbered(start: bytes, unit: bytes, end: bytes = b"\n") -> Shape:
    """Each # in the unit becomes the number of its copy, so that no cache helps."""

    def write(size: int) -> bytes:
        count = size // len(unit.replace(b"#", b"000000"))
        return start + b"".join(unit.replace(b"#", b"%06x" % n) for n in range(count)) + end

    return write


def random_han(size: int) -> bytes:
    letters = random.Random(0).choices(range(0x4E00, 0x9FFF), k=min(size // 3, 1_000_000))
    return repeated(PLAIN, "".join(map(chr, letters)).encode())(size)


def large_attachment(size: int) -> bytes:
    content = base64.encodebytes(random.Random(0).randbytes(size * 7 // 10))
    return HEAD + b"Content-Type: image/png\nContent-Transfer-Encoding: base64\n\n" + content


def with_sheet(css: Shape, page: bytes = b"<p class=a>word") -> Shape:
    """A style sheet that stays just inside the limit on CSS, so that all of it is parsed."""
    return lambda size: HTML + b"<style>%b</style>%b" % (css(min(size, 95_000)), page)


def signed_in_pieces(size: int) -> bytes:
    start = bytes.fromhex(
        "308006092a864886f70d010702a08030800201013100308006092a864886f70d010701a080"
    )
    return SIGNED + base64.encodebytes(repeated(start + b"\x24\x80", b"\x04\x01a")(size * 7 // 10))


def nested_wrappers(size: int) -> bytes:
    wrapper = (
        b"Content-Type: multipart/mixed; boundary=#\n\n--#\n\nreport\n--#\n"
        b"Content-Type: message/rfc822; x-spam-type=original\n\n"
    )
    return repeated(numbered(HEAD, wrapper, b"")(3000) + PLAIN, b"word\n")(size)


def compressed(compress: Callable[[bytes], bytes]) -> Shape:
    return lambda size: compress(repeated(PLAIN, b"word ")(size))


def attached(name: str, content: Shape, copies: int = 1) -> Shape:
    """Files that stay just inside the limit on size, so that they are opened."""
    start = (
        b"--b\nContent-Type: a/b; name=%b\nContent-Transfer-Encoding: base64\n\n" % name.encode()
    )
    return lambda size: (
        MIXED + (start + base64.encodebytes(content(min(size // 6, 10**7)))) * copies
    )


def pdf(stream: bytes, more: bytes = b"") -> bytes:
    """A PDF whose one page can also draw itself as /X."""
    packed = zlib.compress(stream, 1)
    uses = b"/Resources<</Font<</F<</Subtype/Type1/BaseFont/Courier>>>>/XObject<</X 4 0 R>>>>"
    return (
        b"%%PDF-1.4\n1 0 obj<</Pages 2 0 R>>endobj\n2 0 obj<</Kids[3 0 R]/Count 1>>endobj\n"
        b"3 0 obj<</Type/Page/Contents 4 0 R%b>>endobj\n4 0 obj<</Subtype/Form%b/Length %d"
        b"/Filter/FlateDecode>>stream\n%b\nendstream endobj\n%btrailer<</Root 1 0 R>>"
    ) % (uses, uses, len(packed), packed, more)


def docx(xml: bytes, others: int = 0, compression: int = zipfile.ZIP_DEFLATED) -> bytes:
    with zipfile.ZipFile(packed := io.BytesIO(), "w", compression, compresslevel=1) as archive:
        archive.writestr("word/document.xml", xml)
        for number in range(others):
            archive.writestr(str(number), b"")
    return packed.getvalue()


ENTITIES = b"".join(b'<!ENTITY e%d "%b">' % (n + 1, b"&e%d;" % n * 10) for n in range(12))

SHAPES: dict[str, Shape] = {
    "PDF: expands to 500 MB": attached("a.pdf", lambda size: pdf(b" " * size * 50), copies=3),
    "PDF: endless text": attached("a.pdf", lambda size: pdf(b"BT/F 9 Tf(a)Tj ET " * size), 3),
    "PDF: draws itself": attached("a.pdf", lambda size: pdf(b"/X Do " * size)),
    "PDF: endless objects": attached(
        "a.pdf", lambda n: pdf(b"", b"9 0 obj[[]]endobj " * (n // 18))
    ),
    "PDF: noise": attached("a.pdf", lambda size: b"%PDF-1.4" + random.Random(0).randbytes(size)),
    "PDF: hundreds of them": attached(
        "a.pdf", lambda _: pdf(b"BT/F 9 Tf 9 9 Td(a)Tj ET " * 6000), 400
    ),
    "Word: expands to 500 MB": attached(
        "a.docx", lambda n: docx(b" " * n * 50, 0, zipfile.ZIP_BZIP2)
    ),
    "Word: entities": attached(
        "a.docx", lambda _: docx(b'<!DOCTYPE a[<!ENTITY e0 "a">%b]><a>&e12;</a>' % ENTITIES)
    ),
    "Word: deep XML": attached("a.docx", lambda size: docx(b"<a>" * size), 3),
    "Word: endless members": attached("a.docx", lambda size: docx(b"<a/>", size // 100)),
    "attached deep SVG": attached("a.svg", numbered(b"<svg>", b"<g id=#><text>a"), 4),
    "attached styles": attached("a.htm", numbered(b"", b'<i style="color:#">a</i>'), 4),
    "deep HTML with text": numbered(HTML, b"<div class=#>a"),
    "rules and styles past the limit": lambda size: (
        numbered(HTML + b"<style>", b".a#,i{top:#px}")(min(size, 10**6))
        + numbered(b"</style>", b'<i class=a# style="color:#">a</i>')(min(size, 330_000))
    ),
    "deep HTML": repeated(HTML, b"<div>"),
    "deep tables": repeated(HTML, b"<table><tr><td>"),
    "unclosed formatting": numbered(HTML, b"<p><b id=#>word"),
    "misnested formatting": repeated(HTML, b"<a><b><div>word</a></b>"),
    "HTML just within the limits": repeated(HTML, b"<div>" * 390 + b"x" * 9000 + b"</div>" * 390),
    "one tag, endless attributes": numbered(HTML + b"<p ", b"a#=1 ", b">"),
    "attributes behind a false comment": numbered(HTML + b"<xmp><!--</xmp><p ", b"a#=1 ", b">"),
    "thousands of options": repeated(HTML + b"<select>", b"<option selected>" + b"a" * 100),
    "unclosed comments": repeated(HTML, b"<!--"),
    "character references": repeated(HTML, b"&#x41;&amp"),
    "inline styles": numbered(HTML, b'<i style="color:#;' + b"top:1px;" * 25 + b'">a</i>'),
    "CSS: distinct short styles": lambda size: numbered(
        HTML, b'<i style="color:rgb(0 0 0/.1#)">a</i>'
    )(min(size, 400_000)),
    "CSS: rules for every element": with_sheet(numbered(b"", b"*,.a#{top:0}"), b"<i>a</i>" * 9000),
    "CSS: thousands of rules": with_sheet(numbered(b"", b".a#{color:red}"), b"<i>a</i>" * 9000),
    "CSS: long chains of selectors": with_sheet(
        repeated(b"", b"p * * * * * * * *,* * * * * ~ *{top:0}"), b"<div>" * 390
    ),
    "CSS: siblings past comments": with_sheet(
        repeated(b"", b"i+b{top:0}"), b"<i></i>" + b"<!---->" * 19_000 + b"<b>a"
    ),
    "CSS: counted siblings": with_sheet(
        repeated(b"", b":nth-child(2),:has(* *){top:0}"), b"<br>" * 8000
    ),
    "CSS: one long compound": with_sheet(repeated(b"", b":not(b)", b"{top:0}"), b"<br>" * 9000),
    "CSS: endless brackets": with_sheet(repeated(b"p{top:", b"calc(")),
    "CSS: rules within rules": with_sheet(repeated(b"", b"a{" * 200 + b"top:0" + b"}" * 200)),
    "CSS: rules beside rules": with_sheet(repeated(b"p{", b"a:b{}")),
    "CSS: variables": with_sheet(
        lambda _: numbered(b"*{", b"--a#:0;")(1000),
        numbered(b"", b"<font color=#>a</font>")(250_000),
    ),
    "distinct colour attributes": lambda size: numbered(HTML, b"<td bgcolor=#>a")(
        min(size, 390_000)
    ).replace(b"<td", b"<table><td", 1),
    "HTML direction overrides": repeated(HTML + b"<bdo dir=rtl>" * 390, b"word " * 25 + b"<br>"),
    "direction overrides": repeated(PLAIN, "\u202eab\u202d".encode()),
    "look-alike letters": numbered(PLAIN, "\u0430#\u13df ".encode()),
    "redirects within redirects": numbered(
        PLAIN, b"http://#.org/" + b"?u=http://a.org/" * 20 + b" "
    ),
    "S/MIME in tiny pieces": signed_in_pieces,
    "calendar lines": numbered(CALENDAR, b'SUMMARY;a="#";b=c:#\n'),
    "calendar parameters": repeated(CALENDAR + b"SUMMARY", b';a="', b":a\n"),
    "encoded forwards within forwards": repeated(
        HEAD
        + b"Content-Type: message/rfc822\nContent-Transfer-Encoding: quoted-printable\n\n" * 20,
        b"word " * 15 + b"\n",
    ),
    "wrappers within wrappers": nested_wrappers,
    "unended armour": repeated(PLAIN, b"-----BEGIN PGP MESSAGE-----\n" + b"A" * 64 + b"\n"),
    "unended uuencoding": repeated(PLAIN, b"begin 644 a\n" + b"M" * 60 + b"\n"),
    "flowed lines": repeated(HEAD + b"Content-Type: text/plain; delsp=yes\n\n", b"  \n"),
    "no declared charset": repeated(HEAD + b"\n", b"\xe0\xe1 \xa4"),
    "file names in unknown charsets": repeated(
        MIXED, b"--b\nContent-Type: a/b; name=" + b"=?a?q?=E0?==?b?q?=E1?=" * 700 + b"\n\n"
    ),
    "compressed with zstd": compressed(zstd.compress),
    "compressed with lz4": compressed(lz4.frame.compress),
    "deceptive links": numbered(HTML, b'<a href="http://#.example.org/#">#.example.com</a>'),
    "one huge header": repeated(HEAD + b"To: ", b"a@example.org, ", b"\n\nHello\n"),
    "one header, endlessly folded": repeated(HEAD + b"To: a", b"\n b", b"\n\nHello\n"),
    "endless headers": repeated(HEAD, b"Received: a\n", b"\nHello\n"),
    "endless headers in a part": repeated(MIXED + b"--b\n", b"a:\n"),
    "encoded words": repeated(b"Subject: ", b"=?utf-8?q?a?= =?koi8-r?b?YQ?=", b"\n\nHello\n"),
    "parameters": numbered(HEAD + b"Content-Type: text/plain", b';a#="', b"\n\nHello\n"),
    "thousands of parts": repeated(MIXED, b"--b\nContent-Type: text/html\n\n<p>word\n"),
    "parts with huge headers": repeated(MIXED, b"--b\nTo: a" + b"\n b" * 10_000 + b"\n\nword\n"),
    "near misses of the boundary": repeated(MIXED, b"--bb\n"),
    "deep MIME": numbered(HEAD, b"Content-Type: multipart/mixed; boundary=#\n\n--#\n"),
    "deep MIME, then line breaks": repeated(
        HEAD
        + b"".join(
            b"Content-Type: multipart/mixed; boundary=%d\n\n--%d\n" % (n, n) for n in range(19)
        ),
        b"\n-",
    ),
    "messages within messages": repeated(HEAD, b"Content-Type: message/rfc822\n\n"),
    "one endless line": repeated(PLAIN, b"a"),
    "endless empty lines": repeated(PLAIN, b"\n", b"word\n"),
    "distinct words": numbered(PLAIN, b"# "),
    "distinct Chinese": random_han,
    "combining marks": repeated(PLAIN + b"a", "\u0301\u0316".encode()),
    "expanding ligatures": repeated(PLAIN, "\ufdfa".encode()),
    "broken base64": repeated(BASE64, b"QQ="),
    "broken quoted-printable": repeated(QUOTED, b"= \t"),
    "near misses of an mbox separator": repeated(
        b"From a@example.org Mon Mar  2 09:00:00 2026\n" + PLAIN, b"From " + b"Mon " * 75 + b"\n"
    ),
    "a large attachment": large_attachment,
}


def user_seconds() -> float:
    """Without the kernel's time, which jumps at the size where the heap stops reusing pages."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_utime


def reading_seconds(path: Path) -> float:
    started = user_seconds()
    for entry in read_path(path):
        if not isinstance(entry, Mail):
            sys.exit(f"{path.name} was not read: {entry.reason}")
        Tokenizer().tokenize(parse(entry.raw))
        original_of(entry.raw)
    return user_seconds() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=float, default=48, help="the largest size")
    parser.add_argument("--only", default="", help="only the shapes with this in their name")
    options = parser.parse_args()
    sizes = [int(options.megabytes * 2**20 / divisor) for divisor in (100, 10, 1)]
    rows, missed = [], []
    with tempfile.TemporaryDirectory() as scratch:
        home, path = Path(scratch, "home"), Path(scratch, "message.eml")
        for label in ("spam", "ham"):
            measure([SPAMFILTER, "train", f"--{label}", "-"], home=home, given=label.encode())
        ordinary = measure([SPAMFILTER, "classify", "-"], home=home, given=PLAIN + b"Hello\n")
        rows.append(("(one ordinary message)", f"{ordinary[0]:.2f}", f"{ordinary[1]:.0f}", ""))
        for name in (name for name in SHAPES if options.only in name):
            costs, reading = [], []
            for size in sizes:
                path.write_bytes(SHAPES[name](size))
                costs.append(measure([SPAMFILTER, "classify", path], home=home))
                reading.append(max(reading_seconds(path), CLOCK_NOISE_SECONDS))
            seconds, megabytes = map(max, zip(*costs, strict=True))
            growth = max(larger / smaller for smaller, larger in pairwise(reading))
            rows.append((name, f"{seconds:.2f}", f"{megabytes:.0f}", f"{growth:.1f}"))
            if seconds > MAX_SECONDS or megabytes > MAX_MEGABYTES or growth > MAX_GROWTH:
                missed.append(name)
    heading = ("Shape", "Seconds", "Peak MB", "Growth at ten times the size")
    print_table(f"Hostile mail of up to {options.megabytes:g} MB", heading, rows)
    if missed:
        missed_target(
            f"Over {MAX_SECONDS} s or {MAX_MEGABYTES} MB, or not linear: {', '.join(missed)}"
        )


if __name__ == "__main__":
    main()
