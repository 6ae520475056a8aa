"""What a file is, going by its first block and its name."""

import codecs
import re
from dataclasses import replace
from enum import Enum, auto

from spamfilter.importers import mbox
from spamfilter.importers.file import BLOCK_BYTES, File, as_stream
from spamfilter.importers.headers import starts_with_headers
from spamfilter.tables.formats import OLE_MAGIC, TABLE_SUFFIXES, WORKBOOK_SUFFIXES


class Kind(Enum):
    """What a file holds."""

    MESSAGE = auto()
    MBOX = auto()
    EMLX = auto()
    OUTLOOK = auto()
    TABLE = auto()
    TEXT = auto()
    EMPTY = auto()
    NOT_MAIL = auto()


MAIL_KINDS = (Kind.MESSAGE, Kind.MBOX, Kind.EMLX, Kind.OUTLOOK)

_DOCUMENTS = (".docx", ".pptx", ".odt", ".odp", ".epub", ".pages", ".numbers", *WORKBOOK_SUFFIXES)
DOVECOT_LZ4 = b"Dovecot-LZ4\r*\x9b\xc5"
_ARCHIVE = re.compile(
    rb"(?P<gzip>\x1f\x8b\x08)|(?P<bzip2>BZh[1-9]1AY&SY)|(?P<xz>\xfd7zXZ\0)"
    rb"|(?P<zstd>\x28\xb5\x2f\xfd)|(?P<lz4>\x04\x22\x4d\x18)|(?P<dovecot_lz4>%b)"
    rb"|(?P<zip>PK\x03\x04|PK\x05\x06)|(?P<tar>.{257}ustar(?:\0|  \0))" % re.escape(DOVECOT_LZ4),
    re.DOTALL,
)

_GIVE_MAIL = "Give the message that it came in, as .eml or mbox."
_DOVEADM = (
    "On the server, copy the account to a new folder with `doveadm -o "
    "plugin/mail_crypt_save_version=0 backup -u USER maildir:FOLDER{}`, and give that folder. "
    "Or connect the mailbox by IMAP."
)
_DOVECOT = [
    (
        re.compile(rb"CRYPTED\x03\x07"),
        f"It is mail that Dovecot's mail_crypt has encrypted. {_DOVEADM.format('')}",
    ),
    (
        re.compile(rb"2 M[0-9a-f]+ C[0-9a-f]+\n"),
        # A dbox separates folders with "/", and doveadm wants the same of the copy.
        f"It is in Dovecot's dbox format (sdbox or mdbox). {_DOVEADM.format(':LAYOUT=fs')}",
    ),
]
_NOT_MAIL = [
    *_DOVECOT,
    (
        re.compile(rb"!BDN"),
        "It is an Outlook data file (PST or OST). Convert it with `readpst -r`, "
        "and give the folder that this makes.",
    ),
    (
        re.compile(rb"\xcf\xad\x12\xfe"),
        "It is an Outlook Express folder (DBX). Convert it with `undbx`, and give the .eml files.",
    ),
    (
        re.compile(rb"7z\xbc\xaf|Rar!\x1a"),
        "It is a 7z or RAR archive. Unpack it, and give the folder.",
    ),
    (
        re.compile(
            rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*|RIFF....WEBP|BM....\0\0\0\0"
            rb"|(?:<\?xml[^>]*>\s*)?(?:<!DOCTYPE svg|<svg\b)",
            re.DOTALL,
        ),
        f"It is a picture, not mail. {_GIVE_MAIL}",
    ),
    (re.compile(rb"%PDF-|%!PS"), f"It is a PDF or PostScript file, not mail. {_GIVE_MAIL}"),
    (
        re.compile(rb"PK\x03\x04|\{\\rtf|" + OLE_MAGIC),
        f"It is an office document, not mail. {_GIVE_MAIL}",
    ),
]
_BINARY = "It is a binary file, not mail. Export the mail as mbox or .eml, and give that."
_CONTROLS = bytes([*range(9), *range(0x10, 0x1B), *range(0x1C, 0x20)])

_BOOKKEEPING = re.compile(
    r"""
      .*\.(msf|emlxpart|mozmsgs|wdseml|ibex\.index(\.data)?|cmeta|ev-summary(-meta)?)
    | (msgfilterrules|popstate|rules|hostinfo)\.dat | (filter|junk)log\.html | feed(item)?s\.json
    | \.?dovecot[.-].* | courier(imap|pop).* | maildir(folder|size) | \.?subscriptions
    | \.(uidvalidity|mbsyncstate.*|isyncuidmap\.db|mh_sequences|claws_\w+|sylpheed_\w+)
    | \..*\.index(\.\w+)? | table_of_contents | info\.plist | envelope\ index.*
    | (profiles|installs)\.ini | archive_browser\.html | index | cmds
    | \.ds_store | \._.* | thumbs\.db | desktop\.ini
    """,
    re.VERBOSE | re.IGNORECASE,
)
_MAILDIR_NAME = re.compile(r"\d{9,}[._]")
_EMLX = re.compile(rb"\d{1,10} *\r?\n")
_LABELLED_ROW = re.compile(rb'(?i)"?(?:sp|h)am"?[\t,;|]|.*[\t,;|]"?(?:sp|h)am"?$|\{".*\}$')
_MARKS = {
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


def archive_format(file: File) -> str | None:
    """Return the format's name, such as "zip" or "gzip", or None if the file is no archive."""
    magic = _ARCHIVE.match(file.head)
    return magic.lastgroup if magic and file.suffix not in _DOCUMENTS else None


def is_bookkeeping(file: File) -> bool:
    """Return whether a client, server or system keeps this file beside the mail for itself."""
    parts = file.parts
    if _BOOKKEEPING.fullmatch(file.name):
        # A mail folder may be called "Subscriptions" or "Index".
        return not file.head.startswith(b"From ")
    if parts[-2:-1] == ("tmp",) and _MAILDIR_NAME.match(file.name):
        return True  # The message is still being delivered.
    return "Attachments" in parts and "Data" in parts and any(p.endswith(".mbox") for p in parts)


def in_maildir(file: File) -> bool:
    """Return whether the file lies in a Maildir's cur or new."""
    return len(file.parts) > 1 and file.parts[-2] in ("cur", "new")


def identify(file: File) -> tuple[Kind, File]:
    """Return the file's kind, and the file without the marks that an editor left in it."""
    if file.suffix in TABLE_SUFFIXES and file.head and not mbox.starts_with_separator(file.head):
        return Kind.TABLE, file
    file = _without_editor_marks(file)
    return _kind(file), file


def why_not_mail(file: File) -> str:
    """Return what the file is instead of mail, and the remedy."""
    return next((reason for magic, reason in _NOT_MAIL if magic.match(file.head)), _BINARY)


def needs_doveadm(file: File) -> bool:
    """Return whether the file is mail in a form that only Dovecot can read."""
    return any(magic.match(file.head) for magic, _ in _DOVECOT)


def _kind(file: File) -> Kind:
    head = file.head
    if mbox.starts_with_separator(head):
        return Kind.MBOX
    if starts_with_headers(head):
        return Kind.MESSAGE
    if not head.strip():
        return Kind.EMPTY if len(head) < BLOCK_BYTES else Kind.TEXT
    if head.startswith(OLE_MAGIC) and file.suffix not in (".doc", ".ppt"):
        return Kind.OUTLOOK
    count = _EMLX.match(head)
    if count and (file.suffix == ".emlx" or starts_with_headers(head[count.end() :])):
        return Kind.EMLX
    if _is_binary(head) or any(magic.match(head) for magic, _ in _NOT_MAIL):
        return Kind.NOT_MAIL
    if file.suffix == ".eml" or (in_maildir(file) and _MAILDIR_NAME.match(file.name)):
        return Kind.MESSAGE
    rows = [line.strip() for line in head.splitlines()[:50] if line.strip()]
    labelled = sum(1 for row in rows if _LABELLED_ROW.match(row))
    return Kind.TABLE if labelled >= max(2, len(rows) / 2) else Kind.TEXT


def _is_binary(head: bytes) -> bool:
    controls = len(head) - len(head.translate(None, _CONTROLS))
    return b"\0" in head or controls > max(1, len(head) // 25)


def _without_editor_marks(file: File) -> File:
    """Undo a byte-order mark, UTF-16, bare CR line ends and blank lines above the headers."""
    head = file.head
    if head[:1].isalpha() and b"\n" in head:
        return file
    for mark, encoding in _MARKS.items():
        if head.startswith(mark):
            texts = codecs.iterdecode(file.blocks(), encoding, "replace")
            stream = as_stream(text.encode() for text in texts)
            file = replace(file, head=stream.read(BLOCK_BYTES), stream=stream, size=None)
            head = file.head
            break
    if b"\r" in head and b"\n" not in head and not _is_binary(head):
        stream = as_stream(block.replace(b"\r", b"\n") for block in file.blocks())
        file = replace(file, head=stream.read(BLOCK_BYTES), stream=stream)
        head = file.head
    start = head.lstrip()
    if start != head and (mbox.starts_with_separator(start) or starts_with_headers(start, 2)):
        stream = as_stream(file.blocks())
        stream.read(len(head) - len(start))
        file = replace(file, head=stream.read(BLOCK_BYTES), stream=stream)
    return file
