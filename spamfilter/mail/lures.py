"""What a message wants its reader to do: follow a link, reply elsewhere, or open a program."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import chain, islice

from spamfilter.formatting import strip_bidi
from spamfilter.mail.body import Attachment
from spamfilter.mail.domains import ascii_domain
from spamfilter.mail.limits import MAX_LINKS
from spamfilter.mail.message import Message

ANYWHERE = "."  # the root, under which every domain lies

_URL_HOST = re.compile(r"(?:https?:[/\\]*|//)(?:[^/\\?#\s]*@)?([\w.%-]{1,253})", re.IGNORECASE)
# A search for a rare character skips through text much faster than one for a choice of schemes.
_URL_IN_TEXT = re.compile(r"://(?:[^/\\?#\s]{0,300}@)?([\w.%-]{1,253})")
_WWW_IN_TEXT = re.compile(r"www\.(?<![\w/.]www\.)([\w.-]{1,253})")
# Mail programs make a link of "host.example/path" too.
_PATH_IN_TEXT = re.compile(r"/(?<=[a-z]{2}/)\w")
_BARE_HOST = re.compile(r"(?<![^\s(<\[])(?:[\w-]{1,63}\.){1,8}[a-z]{2,10}\Z")
_AT_DOMAIN = re.compile(r"@(?<=\w@)([\w-]{1,63}\.[\w.-]{1,190})")
_NO_PLACE = ("#", "cid:", "data:", "tel:", "sms:", "mailto:")

_PROGRAMS = """exe scr com pif bat cmd msi msp msix appx cpl dll hta js jse vbs vbe wsf wsh ps1 jar
    lnk url scf reg chm msc xll application gadget apk app command dmg pkg desktop sh iso img vhd"""
_DOCUMENTS = """pdf doc docx docm rtf odt txt xls xlsx xlsm ods csv ppt pptx pps odp xps xml htm
    html eml msg jpg jpeg png gif bmp tif tiff heic mp3 wav m4a mp4 avi mov zip rar 7z"""
_PROGRAM = re.compile(rf"\.(?:{'|'.join(_PROGRAMS.split())})\Z")
_DOCUMENT = re.compile(rf"[._,·](?:{'|'.join(_DOCUMENTS.split())})[\W_]*(?:\(\d+\)\s*)?\Z")
_DOCUMENT_TYPES = ("application/pdf", "application/msword", "application/vnd.openxml", "image/")
# Padding pushes the real ending out of sight. A run of spaces has been read as one.
_PADDING = re.compile(r"(?:\s|_{8})\Z")


def leads_to(message: Message) -> str:
    """Return the narrowest domain that holds all the message's links and other reply addresses.

    It is "" if there are none, and ANYWHERE if they have nothing in common.
    """
    common = ""
    attached = _hosts(message.attached) if message.files else ()
    for host in islice(chain(_hosts(message), attached), 3 * MAX_LINKS):
        host = ascii_domain(host.lower()) or ANYWHERE
        common = common or host
        while common != ANYWHERE and not f".{host}".endswith(f".{common}"):
            common = common.partition(".")[2] or ANYWHERE
        if "." not in common[1:]:
            return ANYWHERE
    return common


def _hosts(message: Message) -> Iterator[str]:
    """Yield the host of each link, and the domain of each address to which a reply is asked."""
    asked = []
    for link in message.links:
        url = link.url[:1000].strip()
        if not url.lower().startswith(_NO_PLACE):
            yield found[1] if (found := _URL_HOST.match(url)) else ANYWHERE
        elif url.lower().startswith("mailto:"):
            asked.append(url)
    for pattern in (_URL_IN_TEXT, _WWW_IN_TEXT):
        yield from (found[1] for found in pattern.finditer(message.text))
    for path in islice(_PATH_IN_TEXT.finditer(message.text), MAX_LINKS):
        if found := _BARE_HOST.search(message.text, max(path.start() - 100, 0), path.start()):
            yield found[0]
    reply_to = message.header("reply-to").lower()
    if reply_to.count("@") > 1 or message.address("reply-to") != message.sender_address:
        yield from _AT_DOMAIN.findall(reply_to)
    # A signature or a quotation repeats the addresses of those who have the message anyway.
    parties = " ".join([message.sender_address, message.header("to"), message.header("cc")]).lower()
    text = " ".join([*asked, message.text])
    for found in islice(_AT_DOMAIN.finditer(text), MAX_LINKS):
        local = re.split(r"[^\w.+-]", text[max(found.start() - 64, 0) : found.start()])[-1]
        if f"{local}@{found[1]}".lower().rstrip(".") not in parties:
            yield found[1]


def has_disguised_program(message: Message) -> bool:
    """Return whether an attachment is a program whose name or type makes it pass for a document."""
    return any(map(_is_disguised_program, message.attachments))


def _is_disguised_program(attachment: Attachment) -> bool:
    written = attachment.name[-500:]
    visible = "".join(letter for letter in written if unicodedata.category(letter) != "Cf")
    # Windows drops dots and spaces from the end of a name.
    name = unicodedata.normalize("NFKC", visible).lower().rstrip(". ")
    if not _PROGRAM.search(name):
        return False
    stem = name.rpartition(".")[0]
    # "Tickets from example.com" may be a document whose name has no ending.
    has_false_type = attachment.content_type.startswith(_DOCUMENT_TYPES) and name[-4:] != ".com"
    is_turned = strip_bidi(written) != written
    return bool(is_turned or has_false_type or _DOCUMENT.search(stem) or _PADDING.search(stem))
