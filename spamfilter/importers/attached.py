"""The messages attached to each message, in its place: spam that colleagues have forwarded."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from spamfilter.errors import Option
from spamfilter.importers.entries import Entry, Mail, Skipped
from spamfilter.importers.file import READ_ERRORS, unreadable
from spamfilter.mail.attached import attached_messages
from spamfilter.mail.authentication import marked_as_attached
from spamfilter.tables.formats import OLE_MAGIC

_NONE = (
    "No message is attached to it. Have it forwarded as an attachment",
    (", or give it without ", Option.ATTACHED),
    ".",
)


def attached_to(entries: Iterable[Entry]) -> Iterator[Entry]:
    """Yield each message's attached ones, with its label. One that has none is skipped."""
    for entry in entries:
        if not isinstance(entry, Mail):
            yield entry
            continue
        number = 0
        for number, raw in enumerate(filter(bytes.strip, attached_messages(entry.raw)), 1):
            yield _as_mail(replace(entry, source=f"{entry.source}/{number}", raw=raw, arrived=None))
        if not number:
            yield Skipped(entry.source, _NONE)


def _as_mail(mail: Mail) -> Entry:
    if not mail.raw.startswith(OLE_MAGIC):
        return replace(mail, raw=marked_as_attached(mail.raw))
    from spamfilter.importers.outlook import from_outlook

    try:
        return replace(mail, raw=marked_as_attached(from_outlook(mail.raw)))
    except READ_ERRORS as error:
        return unreadable(mail.source, error)
