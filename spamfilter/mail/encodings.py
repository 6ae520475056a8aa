"""Charsets and transfer encodings."""

import binascii
import codecs
import re
from functools import lru_cache

import webencodings

# Labels that mail programs read and browsers do not, or read more widely than Python does.
_MAIL_CODECS = {
    "cp874": "cp874",
    "cp932": "cp932",
    "cp949": "cp949",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "hz-gb-2312": "hz",
    "iso-2022-jp": "iso2022_jp_ext",
    "iso-2022-kr": "iso2022_kr",
    "unicode-1-1-utf-7": "utf-7",
    "utf-7": "utf-7",
}
_LIKE_ASCII = ("", "us-ascii", "iso-8859-1", "utf-8", "windows-1252")  # the commonest labels
_META_CHARSET = re.compile(rb"""(?i)<meta[^<>]+charset\s*=\s*["']?([\w-]+)""")
_SURROGATE = re.compile("[\ud800-\udfff]")

_ALPHABET = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
_NOT_BASE64 = bytes(set(range(256)) - set(_ALPHABET + b"="))
_PADDING = re.compile(rb"=+")
_MAX_PADDED_RUNS = 10_000
# A line of prose has punctuation or several words, and no long run of base64 near its start.
_PROSE_LINE = re.compile(
    rb"\n(?![^\n]{0,30}?[A-Za-z0-9+/]{24})[^\n]{0,80}?(?:[^A-Za-z0-9+/=\s]|[a-z] [a-z])"
)
_UUENCODE = ("uuencode", "x-uuencode", "x-uue")
TRANSFER_ENCODINGS = ("base64", "quoted-printable", *_UUENCODE)
_UUENCODED_LINE = re.compile(rb"^[!-M][ -`]{2,62}(?=\r?$)", re.MULTILINE)
_PADDED_SOFT_BREAK = re.compile(rb"=[ \t]+\r?\n")


def decode_text(data: bytes, label: str = "") -> str:
    """Read bytes under a charset label, or as `charset_of` has it."""
    if label in _LIKE_ASCII and data.isascii() and b"\x1b" not in data:
        return data.decode().replace("\0", "")
    text: str = webencodings.decode(data, _encoding(charset_of(data, label)) or "utf-8")[0]
    if not text.isascii():
        text = _SURROGATE.sub("\ufffd", text)
    return text.replace("\0", "")


def charset_of(data: bytes, label: str) -> str:
    """Return the label if it is known, or else the charset that Firefox's detector finds."""
    if _encoding(label) or (data.isascii() and b"\x1b" not in data):  # ISO 2022 has escapes
        return label
    from chardetng_py import detect

    return str(detect(data, allow_utf8=True)).lower()


@lru_cache(maxsize=256)
def _encoding(label: str) -> webencodings.Encoding | None:
    if codec := _MAIL_CODECS.get(label.lower()):
        return webencodings.Encoding(codec, codecs.lookup(codec))
    found = webencodings.lookup(label)
    # Under a few labels browsers show nothing at all, but mail programs show the ASCII.
    return webencodings.UTF8 if found and found.name == "replacement" else found


def declared_charset(html: bytes) -> str:
    """Return the label in a page's own <meta>. One that can be read as ASCII is not UTF-16."""
    found = _META_CHARSET.search(html, 0, 2048)
    label = found[1].decode() if found else ""
    encoding = _encoding(label)
    return "" if encoding and encoding.name.startswith("utf-16") else label


def decode_transfer(data: bytes, encoding: str) -> bytes:
    """Undo a Content-Transfer-Encoding, keeping whatever can be read of damaged data."""
    if encoding == "base64":
        return decode_base64(data)
    if encoding == "quoted-printable":
        return binascii.a2b_qp(_PADDED_SOFT_BREAK.sub(b"=\n", data))
    if encoding in _UUENCODE:
        return b"".join(map(_decode_uu_line, _UUENCODED_LINE.findall(data)))
    return data


def _decode_uu_line(line: bytes) -> bytes:
    """Decode as many characters as the first one announces. Some programs add more."""
    length = (line[0] - 32) % 64
    return binascii.a2b_uu(line[: 1 + (length * 4 + 2) // 3].ljust(2 + length * 2, b"`"))


def decode_base64(data: bytes) -> bytes:
    """Decode despite stray characters, missing padding, or padding in the middle."""
    runs = _PADDING.split(data.translate(None, _NOT_BASE64), _MAX_PADDED_RUNS)
    runs[-1] = runs[-1].replace(b"=", b"")
    # One character left over holds less than a byte.
    return b"".join(
        binascii.a2b_base64((run[:-1] if len(run) % 4 == 1 else run) + b"==") for run in runs
    )


def split_footer(data: bytes) -> tuple[bytes, bytes]:
    """Separate base64 from the plain text that a list server appended to it."""
    prose = _PROSE_LINE.search(b"\n" + data)
    # Prose decodes to noise. What decodes to text is base64 with stray characters thrown in.
    if not prose or decode_base64(data)[-100:].isascii():
        return data, b""
    return data[: prose.start()], data[prose.start() :]
