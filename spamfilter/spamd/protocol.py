"""Reading a request, within limits, and spelling a reply."""

import asyncio
import re
import zlib
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from typing import IO

from spamfilter.app.delivery.clients import Client
from spamfilter.app.delivery.moves import Move
from spamfilter.mail.verdict_headers import REQUIRED_POINTS, Stamp

NO_USER, UNAVAILABLE, TRY_LATER, PROTOCOL, NOT_ALLOWED, TIME_OUT = 67, 69, 75, 76, 77, 79

BARE_VERBS = ("PING", "SKIP")
ECHO_VERBS = ("PROCESS", "HEADERS")
REPORT_VERBS = ("REPORT", "REPORT_IFSPAM")
VERBS = ("CHECK", "SYMBOLS", "TELL", *REPORT_VERBS, *ECHO_VERBS, *BARE_VERBS)

MAX_LINE_BYTES = 8192
MAX_HEADERS = 64
CHUNK_BYTES = 1 << 16
MAX_ECHO_BYTES = 256 << 20  # the most that spamc sends; it waits on disk to be sent back

_REQUEST_LINE = re.compile(r"([A-Z_]+) SPAMC/(\d{1,3})\.(\d{1,3})", re.ASCII)
_LENGTH = re.compile(r"\d{1,18}", re.ASCII)
_BLANK_LINE = re.compile(rb"\r\n\r\n|\n\n")


class RefusalError(Exception):
    """An error reply. Its text never repeats the client's."""

    def __init__(self, code: int, text: str) -> None:
        super().__init__(code, text)
        self.line = f"SPAMD/1.0 {code} {text}\r\n".encode()


@dataclass
class Request:
    """One request, with its message in a spool."""

    verb: str
    version: tuple[int, int]
    message: IO[bytes]
    headers: dict[str, str] = field(default_factory=dict)  # by lower-case name
    oversize: bool = False  # An oversize `message` is kept whole only for ECHO_VERBS.
    client: Client | None = None

    def raw(self, size: int = -1) -> bytes:
        """Return the message, or that many of its first bytes."""
        self.message.seek(0)
        return self.message.read(size)

    def user_and_move(self) -> tuple[str | None, Move | None]:
        """Return the user, and any move that a TELL reports.

        spamc sends no header of a script's choosing, so its parts follow the user, after tabs.
        """
        user = self.headers.get("user")
        if self.verb != "TELL" or not user or "\t" not in user:
            return user, None
        user, source, target, flags, *_ = f"{user}\t\t".split("\t")
        return user, Move(source, target, flags)

    def is_local(self, header: str) -> bool:
        """Return whether a Set or Remove header lists this server, which is the local place."""
        return "local" in self.headers.get(header, "").lower().replace(",", " ").split()


async def read_request(reader: asyncio.StreamReader, spool: IO[bytes], max_size: int) -> Request:
    """Read a request, or raise RefusalError."""
    found = _REQUEST_LINE.fullmatch(await _line(reader))
    if not found or found[1] not in VERBS:
        raise RefusalError(PROTOCOL, "Bad header line: expected a verb and SPAMC/1.5")
    request = Request(found[1], (int(found[2]), int(found[3])), spool)
    if request.verb not in BARE_VERBS:
        request.headers = await _headers(reader)
        await _read_message(reader, request, max_size)
    return request


async def _line(reader: asyncio.StreamReader) -> str:
    try:
        return (await reader.readuntil(b"\n")).decode(errors="replace").rstrip()
    except asyncio.IncompleteReadError:
        raise RefusalError(PROTOCOL, "Bad header line: the request ends early") from None
    except asyncio.LimitOverrunError:
        raise RefusalError(PROTOCOL, "Bad header line: too long") from None


async def _headers(reader: asyncio.StreamReader) -> dict[str, str]:
    headers: dict[str, str] = {}
    for _ in range(MAX_HEADERS + 1):
        if not (line := await _line(reader)):
            return headers
        name, colon, value = line.partition(":")
        if not colon:
            raise RefusalError(PROTOCOL, "Bad header line: no colon")
        headers[name.strip().lower()] = value.strip()
    raise RefusalError(PROTOCOL, "Bad header line: too many headers")


async def _read_message(reader: asyncio.StreamReader, request: Request, max_size: int) -> None:
    length, compression = request.headers.get("content-length"), request.headers.get("compress")
    if length is not None and not _LENGTH.fullmatch(length):
        raise RefusalError(PROTOCOL, "Bad header line: Content-length is not a number")
    if compression and compression.lower() != "zlib":
        raise RefusalError(PROTOCOL, "Bad header line: only zlib compression is known")
    sent = _chunks(reader, None if length is None else int(length))
    echoed, size = request.verb in ECHO_VERBS, 0
    async for chunk in _expanded(sent) if compression else sent:
        size += len(chunk)
        request.oversize = size > max_size
        if size > MAX_ECHO_BYTES:
            raise RefusalError(UNAVAILABLE, "The message is too large to send back")
        try:
            request.message.write(chunk)
        except OSError:
            raise RefusalError(TRY_LATER, "The temporary folder is full") from None
        if request.oversize and not echoed:
            break
    async for _ in sent:  # clients read the reply only when they have sent everything
        pass


async def _chunks(reader: asyncio.StreamReader, length: int | None) -> AsyncIterator[bytes]:
    if length is None:
        while chunk := await reader.read(CHUNK_BYTES):
            yield chunk
    while length:
        if not (chunk := await reader.read(min(length, CHUNK_BYTES))):
            raise RefusalError(PROTOCOL, "The message is shorter than its Content-length")
        length -= len(chunk)
        yield chunk


async def _expanded(chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    """Decompress a piece at a time, so that the reader can stop at its limit."""
    stream = zlib.decompressobj()
    try:
        async for chunk in chunks:
            while piece := stream.decompress(chunk, CHUNK_BYTES):
                yield piece
                if stream.eof:
                    break
                chunk = stream.unconsumed_tail
                await asyncio.sleep(0)  # other clients get their turn
            if stream.eof:
                return
    except zlib.error:
        pass
    raise RefusalError(PROTOCOL, "The compressed message is damaged")


def body_length(message: IO[bytes]) -> int:
    """Return how much of its own copy spamc appends to the reply to HEADERS."""
    size, before = message.seek(0, 2), b""
    message.seek(0)
    while chunk := message.read(CHUNK_BYTES):
        if blank := _BLANK_LINE.search(before + chunk):
            return size - message.tell() + len(before) + len(chunk) - blank.end()
        before = chunk[-3:]
    return 0


def reply_head(*headers: str) -> bytes:
    """Return the head of a successful reply."""
    return "\r\n".join(("SPAMD/1.1 0 EX_OK", *headers, "", "")).encode()


def verdict_head(request: Request, stamp: Stamp | None, length: int) -> bytes:
    """Return the head of a reply with a verdict. With no stamp, the message passes as ham."""
    is_spam, points = (stamp.is_spam, stamp.points) if stamp else (False, 0.0)
    spam = f"Spam: {is_spam} ; {points:.1f} / {REQUIRED_POINTS:.1f}"
    content_length = f"Content-length: {length}"
    if request.verb != "CHECK" and request.version >= (1, 3):
        return reply_head(content_length, spam)
    # Older clients, Exim among them, expect a single header.
    return reply_head(content_length if request.verb in ECHO_VERBS else spam)
