"""Charsets and transfer encodings."""

import binascii
import codecs
import re
from functools import lru_cache

import webencodings

# What the detector chooses from, besides Unicode. With the charsets of DOS and the old Mac as
# well, it misreads a third of short English tables that hold a few signs such as "£".
_LEGACY_CODECS = (
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp1258"),
    *("cp866", "cp874", "iso8859-2", "iso8859-7", "koi8-r", "koi8-u"),
    *("big5hkscs", "cp932", "cp949", "euc_jis_2004", "gb18030", "iso2022_jp_2", "iso2022_jp_ext"),
)
# Labels that mail programs read and browsers do not, or read more widely than Python does.
_MAIL_CODECS = {
    **{codec: codec for codec in _LEGACY_CODECS},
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
    return _decode(data, charset_of(data, label))


def decode_runs(runs: list[tuple[str, bytes]]) -> str:
    """Read a header's runs of bytes, each under its label, with at most one detection for all."""
    undeclared = b" ".join(data for label, data in runs if _is_undeclared(data, label))
    detected = detect_charset(undeclared) if undeclared else ""
    return "".join(
        _decode(data, detected) if _is_undeclared(data, label) else decode_text(data, label)
        for label, data in runs
    )


def _decode(data: bytes, charset: str) -> str:
    text, encoding = webencodings.decode(data, _encoding(charset) or "utf-8")
    if encoding.name == "utf-7":  # No other decoder lets half of a surrogate pair through.
        text = _SURROGATE.sub("\ufffd", text)
    return str(text).replace("\0", "")


def charset_of(data: bytes, label: str) -> str:
    """Return the label if it is known, or else the charset that is detected."""
    return detect_charset(data) if _is_undeclared(data, label) else label


def _is_undeclared(data: bytes, label: str) -> bool:
    # ISO 2022 is ASCII with escapes.
    return not _encoding(label) and (not data.isascii() or b"\x1b" in data)


def detect_charset(data: bytes) -> str:
    """Return Python's name for the likeliest charset of some text. For binary data it is UTF-8."""
    import chardet  # It takes a tenth of a second to load, and most mail does not need it.

    # Only a byte order mark selects "utf-16" or "utf-32", so stray NULs cannot disguise a text.
    candidates = ("ascii", "utf-8", "utf-16", "utf-32", *_LEGACY_CODECS)
    found = chardet.detect(
        data, max_bytes=len(data) + 1, include_encodings=candidates, compat_names=False
    )
    return found["encoding"] or "utf-8"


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
