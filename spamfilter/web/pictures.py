"""A message's own pictures, as data addresses, so that showing them makes no request."""

import base64
import re
from urllib.parse import unquote

from spamfilter.mail import Message
from spamfilter.mail.mime import Part

MAX_SHOWN_BYTES = 20 << 20  # of one message; a picture counts each time that it is shown
MAX_DESCRIPTIONS = 30
# The bytes decide, never the declared type. SVG, which is a document, has no entry.
_SIGNATURES = {
    "png": re.compile(rb"\x89PNG\r\n\x1a\n"),
    "jpeg": re.compile(rb"\xff\xd8\xff"),
    "gif": re.compile(rb"GIF8[79]a"),
    "webp": re.compile(rb"RIFF....WEBP", re.DOTALL),
    "bmp": re.compile(rb"BM....\0\0\0\0", re.DOTALL),
}
_NAMED_AS_PICTURE = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp")


def picture_parts(mail: Message) -> list[Part]:
    """Return the parts that say they are pictures, other than SVG."""
    return [
        part
        for part in mail.parts
        if (part.content_type.startswith("image/") and "svg" not in part.content_type)
        or part.name.lower().endswith(_NAMED_AS_PICTURE)
    ]


def descriptions(mail: Message) -> list[str]:
    """Return the alt texts of the message's pictures, each once."""
    from selectolax.lexbor import LexborHTMLParser

    pictures = LexborHTMLParser(mail.html).css("img[alt]") if mail.html else []
    texts = (" ".join((picture.attrs["alt"] or "").split())[:500] for picture in pictures)
    return list(dict.fromkeys(filter(None, texts)))[:MAX_DESCRIPTIONS]


class Pictures:
    """The pictures of one message, for one showing of it."""

    def __init__(self, parts: list[Part]) -> None:
        self._parts = parts
        self._addresses: dict[int, str | None] = {}  # by the part's place
        self._bytes_left = MAX_SHOWN_BYTES
        self._places = {
            "cid:" + value.decode(errors="replace").strip().strip("<>").lower(): place
            for place, part in enumerate(parts)
            for name, value in part.fields
            if name == "content-id"
        }

    def address(self, source: str) -> str | None:
        """Return the address to show for an img's src, or None unless the message holds it."""
        if source[:5].lower() == "data:":
            try:
                return self._spent(_data_address(base64.b64decode(source.partition(",")[2])))
            except ValueError:
                return None
        place = self._places.get(unquote(source).strip().lower())
        return None if place is None else self._of_part(place)

    def others(self) -> list[str]:
        """Return the addresses of the attached pictures that no img has asked for."""
        unused = [place for place in range(len(self._parts)) if place not in self._addresses]
        return list(filter(None, map(self._of_part, unused)))

    def _of_part(self, place: int) -> str | None:
        if place not in self._addresses:
            self._addresses[place] = _data_address(self._parts[place].content())
        return self._spent(self._addresses[place])

    def _spent(self, address: str | None) -> str | None:
        if address is None or len(address) > self._bytes_left:
            return None
        self._bytes_left -= len(address)
        return address


def _data_address(content: bytes) -> str | None:
    kind = next((kind for kind, start in _SIGNATURES.items() if start.match(content)), None)
    return kind and f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
