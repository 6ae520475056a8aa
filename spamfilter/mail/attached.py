"""Messages inside a message: those that were forwarded, and the one that a filter wrapped."""

from collections.abc import Iterator
from itertools import islice

from spamfilter.mail.authentication import marked_as_attached
from spamfilter.mail.headers import readable
from spamfilter.mail.limits import MAX_MIME_DEPTH, MAX_WRAPPERS
from spamfilter.mail.mime import EMBEDDED_MESSAGES, Part, Structure

_WRAPPER_MARK = b"x-spam-type"
_MESSAGE_FILES = (".eml", ".msg")


def original_of(raw: bytes) -> bytes:
    """Return the message that SpamAssassin wrapped in its report, or any other as it is.

    A sender can imitate the wrapper, so this is for learning, and never for scoring new mail.
    """
    for _ in range(MAX_WRAPPERS):
        if _WRAPPER_MARK not in raw:
            break
        structure = Structure()
        root = structure.root(readable(raw))
        if root.content_type != "multipart/mixed":
            break
        # A wrapper holds only a report and the original, so that unwrapping loses nothing.
        parts = list(islice(structure.children(root), 3))
        if len(parts) != 2 or not _is_report(parts[0]) or not _is_original(parts[1]):
            break
        if not (original := parts[1].content()).strip():
            break
        raw = marked_as_attached(original)
    return raw


def attached_messages(raw: bytes) -> Iterator[bytes]:
    """Yield the messages and Outlook files that are attached directly to this message."""
    structure = Structure()

    def below(part: Part, depth: int) -> Iterator[bytes]:
        structure.parts.append(part)
        if part.content_type.startswith("multipart/") and depth < MAX_MIME_DEPTH:
            for child in structure.children(part):
                yield from below(child, depth + 1)
        elif _is_message(part):
            yield part.content()

    return below(structure.root(readable(raw)), 0)


def _is_report(part: Part) -> bool:
    return part.content_type == "text/plain" and not part.name


def _is_original(part: Part) -> bool:
    """Return whether SpamAssassin marked the part. With `report_safe 2` its type is text/plain."""
    return part.parameters.get(_WRAPPER_MARK.decode(), b"").lower() == b"original"


def _is_message(part: Part) -> bool:
    named_as_one = part.name.lower().endswith(_MESSAGE_FILES)
    return part.content_type in EMBEDDED_MESSAGES or named_as_one or _is_original(part)
