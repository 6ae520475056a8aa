"""Which attached files are read, and how much of them."""

import re
from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

from spamfilter.mail import limits
from spamfilter.mail.body import Attachment
from spamfilter.mail.calendars import CALENDARS, calendar_texts
from spamfilter.mail.direction import in_reading_order
from spamfilter.mail.encodings import declared_charset, decode_text
from spamfilter.mail.html.text import HtmlReader, Link

_BY_ENDING = {
    "pdf": "pdf",
    **dict.fromkeys(("docx", "docm", "dotx", "dotm"), "word"),
    **dict.fromkeys(("htm", "html", "shtml", "xhtml", "xht", "svg"), "html"),
    **dict.fromkeys(("ics", "vcs"), "calendar"),
    "txt": "text",
}
_BY_TYPE = {
    "application/pdf": "pdf",
    "application/vnd.openxmlformats-officedocument.wordprocessingml.document": "word",
    **dict.fromkeys(("text/html", "application/xhtml+xml", "image/svg+xml"), "html"),
    **dict.fromkeys(CALENDARS, "calendar"),
}
_NOT_PROSE = ("text/rtf", "text/vcard", "text/x-vcard")
# An attached page often shows nothing, and only sends the browser on.
_REDIRECT = re.compile(
    r"""(?:url ?= ?["']?|location[.\w]{0,10} ?[=(] ?["'`])(https?://[^\s"'`<>]{1,500})""", re.I
)
# A picture that is written into a page, or a run of blanks, must not push its text past the limit.
_FILLER = re.compile(rb";base64,[A-Za-z0-9+/=]{100,}+|\s(?<!\s\s)\s{100,}+")
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")


class File(NamedTuple):
    """What was read of an attachment."""

    attachment: Attachment
    text: str
    links: list[Link]
    problem: str  # "damaged", "encrypted", "too-large" or "too-complex", if it was not read


def read_files(attachments: Iterable[Attachment]) -> list[File]:
    """Read the first attachments that may hold text. Their texts share one limit."""
    wanted = ((each, kind) for each in attachments if (kind := _kind(each)))
    files, page = [], HtmlReader()
    for attachment, kind in islice(wanted, limits.MAX_FILES):
        files.append(_read(attachment, kind, page))
        if files[-1].problem == "too-complex":  # Each such file costs the whole time limit.
            break
    room = limits.MAX_FILE_CHARACTERS // max(sum(bool(file.text) for file in files), 1)
    return [file._replace(text=_start_of(file.text, room)) for file in files]


def _kind(attachment: Attachment) -> str:
    """Return how to read it: as a mail program would open it, by its name or else its type."""
    ending = attachment.name.lower().rstrip(". ").rpartition(".")[2]
    kind, content_type = _BY_ENDING.get(ending), attachment.content_type
    if kind := kind or _BY_TYPE.get(content_type):
        return kind
    if content_type == "application/octet-stream" and b"%PDF-" in attachment.content(2000):
        return "pdf"
    return "text" if content_type.startswith("text/") and content_type not in _NOT_PROSE else ""


def _read(attachment: Attachment, kind: str, page: HtmlReader) -> File:
    if kind in ("pdf", "word"):
        if attachment.size > limits.MAX_DOCUMENT_BYTES:
            return File(attachment, "", [], "too-large")
        from spamfilter.mail.files.process import read_document

        text, urls, problem = read_document(kind, attachment.content())
        return File(attachment, text, [Link(_NOT_TEXT.sub("", url), "") for url in urls], problem)
    data = _FILLER.sub(b" ", attachment.content(limits.MAX_SOURCE_BYTES))[: limits.MAX_FILE_BYTES]
    content = decode_text(data, attachment.charset or declared_charset(data))
    texts = [(content, kind == "html")]
    if kind == "calendar":
        texts = calendar_texts(content[: limits.MAX_CALENDAR_CHARACTERS // limits.MAX_FILES])
    first_link = len(page.links)
    text = "\n".join(page.read(each) if is_html else each for each, is_html in texts)
    redirects = _REDIRECT.findall(content)[: limits.MAX_LINKS] if kind == "html" else []
    links = page.links[first_link:] + [Link(url, "") for url in redirects]
    return File(attachment, text, links, "")


def _start_of(text: str, length: int) -> str:
    """Return the start of a text, without the blanks that could be used to push it away."""
    lines = (" ".join(line.split()) for line in _NOT_TEXT.sub("", text).splitlines())
    text = "\n".join(filter(None, lines))
    if len(text) > length:
        text = re.sub(r"\s\S{0,40}\Z", "", text[:length])
    return in_reading_order(text)
