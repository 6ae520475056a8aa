"""An Outlook .msg file as a MIME message. The same file always gives the same bytes."""

import base64
import re
from email.header import Header
from email.utils import encode_rfc2231, format_datetime, formataddr
from typing import TYPE_CHECKING

from spamfilter.errors import SpamFilterError, missing_extra

if TYPE_CHECKING:
    from oxmsg import Message
    from oxmsg.attachment import Attachment

# Property ids, from [MS-OXPROPS].
_TRANSPORT_HEADERS = 0x007D
_MESSAGE_ID = 0x1035
_RECIPIENT_TYPE = 0x0C15
_SHORT_FILE_NAME = 0x3704
_DISPLAY_NAME = 0x3001
_SENDER_NAME = 0x0C1A
_SENDER_ADDRESSES = (0x5D01, 0x0C1F)

_BOUNDARY = "=_outlook"  # cannot occur in base64
_HEADER = re.compile(r"^([!-9;-~]+):.*(?:\n[ \t].*)*", re.MULTILINE)
_NOT_MAIL_CLASSES = ("ipm.contact", "ipm.appointment", "ipm.task", "ipm.stickynote", "ipm.distlist")


def from_outlook(data: bytes) -> bytes:
    """Return the MIME message for a .msg file."""
    try:
        from oxmsg import Message
    except ImportError:
        raise SpamFilterError(missing_extra("An Outlook .msg file", "outlook")) from None
    try:
        message = Message.load(data)
        is_mail = not message.message_class.lower().startswith(_NOT_MAIL_CLASSES)
        raw = _compose(message)
    except Exception as error:  # the library has no error type of its own
        raise SpamFilterError(
            "It is a damaged Outlook message, or another kind of Office file. "
            "Save the message again, as .msg or .eml."
        ) from error
    if not is_mail:
        raise SpamFilterError("It is an Outlook contact, appointment or note. Give only mail.")
    return raw


def _compose(message: "Message") -> bytes:
    headers = [*_headers(message), "MIME-Version: 1.0"]
    # The HTML is mostly locked inside RTF, so the plain body comes first.
    text, subtype = _clean(message.body), "plain"
    if not text:
        text, subtype = _clean(message.html_body), "html"
    body = _part(f"text/{subtype}; charset=utf-8", text.encode(errors="replace"))
    if message.attachments:
        parts = [body, *map(_attachment, message.attachments)]
        body = f'Content-Type: multipart/mixed; boundary="{_BOUNDARY}"\n\n'
        body += "".join(f"--{_BOUNDARY}\n{part}" for part in parts) + f"--{_BOUNDARY}--\n"
    return "\n".join([*headers, body]).encode(errors="replace")


def _headers(message: "Message") -> list[str]:
    """Return the headers that it arrived with, completed from Outlook's own fields."""
    text = message.properties.str_prop_value
    transport = _clean(text(_TRANSPORT_HEADERS)).replace("\r\n", "\n").partition("\n\n")[0]
    kept = [
        found
        for found in _HEADER.finditer(transport)
        if not found[1].lower().startswith(("content-", "mime-version"))
    ]
    addresses = [_clean(text(field)) for field in _SENDER_ADDRESSES]
    fields = {
        "From": _address(_clean(text(_SENDER_NAME)), addresses[0] or addresses[1]),
        "To": _recipients(message, 1),
        "Cc": _recipients(message, 2),
        "Subject": _encoded(_clean(message.subject)),
        "Date": format_datetime(message.sent_date) if message.sent_date else "",
        "Message-ID": "".join(_clean(text(_MESSAGE_ID)).split()),
    }
    present = {found[1].lower() for found in kept}
    return [found[0] for found in kept] + [
        f"{name}: {value}"
        for name, value in fields.items()
        if value and name.lower() not in present
    ]


def _recipients(message: "Message", kind: int) -> str:
    return ",\n ".join(
        _address(_clean(recipient.name), _clean(recipient.email_address))
        for recipient in message.recipients
        if (recipient.properties.int_prop_value(_RECIPIENT_TYPE) or 1) == kind
    )


def _address(name: str, address: str) -> str:
    if re.fullmatch(r"[!-~]+@[!-~]+", address):  # An Exchange directory name is no address.
        return formataddr((" ".join(name.split()), address))
    return _encoded(name)


def _attachment(attachment: "Attachment") -> str:
    text = attachment.properties.str_prop_value
    name = _clean(attachment.file_name or text(_SHORT_FILE_NAME) or text(_DISPLAY_NAME))
    kind = _clean(attachment.mime_type)
    if not re.fullmatch(r"(?!multipart/|message/)[\w.+-]+/[\w.+-]+", kind, re.ASCII | re.I):
        kind = "application/octet-stream"
    disposition = f"Content-Disposition: attachment; filename*={encode_rfc2231(name, 'utf-8')}\n"
    return disposition + _part(kind, attachment.file_bytes or b"")


def _part(content_type: str, content: bytes) -> str:
    encoded = base64.encodebytes(content).decode()
    return f"Content-Type: {content_type}\nContent-Transfer-Encoding: base64\n\n{encoded}\n"


def _encoded(value: str) -> str:
    value = " ".join(value.split())
    return value if value.isascii() else Header(value, "utf-8").encode()


def _clean(text: str | None) -> str:
    return (text or "").replace("\0", "").strip()
