"""The milter's packets: a length in four bytes, a letter, and the letter's data."""

import asyncio
import struct

from spamfilter.errors import SpamFilterError

# The mail server's commands.
NEGOTIATE, MACROS, QUIT, QUIT_AND_REUSE, ABORT = b"O", b"D", b"Q", b"K", b"A"
MAIL, RECIPIENT, HEADER, BODY, END_OF_MESSAGE = b"M", b"R", b"L", b"B", b"E"

VERSION = 6
ACTIONS = 0x01 | 0x10  # adding headers, and changing them
LEADING_SPACE = 0x100000  # a header's value keeps the space after its colon, in both directions

MAX_PACKET_BYTES = 2 << 20  # the largest that a milter may ask for is 1 MB


class PacketError(SpamFilterError):
    """The client does not speak the protocol."""


async def read_packet(reader: asyncio.StreamReader) -> tuple[bytes, bytes]:
    """Return the next command and its data. A connection that has ended gives QUIT."""
    try:
        length = int.from_bytes(await reader.readexactly(4))
        if not 0 < length <= MAX_PACKET_BYTES:
            raise PacketError("A packet is empty or over 2 MB. Is the client a mail server?")
        whole = await reader.readexactly(length)
    except asyncio.IncompleteReadError:
        return QUIT, b""
    return whole[:1], whole[1:]


def packet(letter: bytes, data: bytes = b"") -> bytes:
    """Return a packet."""
    return (1 + len(data)).to_bytes(4) + letter + data


CONTINUE, ACCEPT = packet(b"c"), packet(b"a")


def negotiated(offer: bytes) -> tuple[bytes, int, bool]:
    """Return the reply to an offer, the actions agreed on, and whether LEADING_SPACE holds."""
    if len(offer) < 12:
        raise PacketError("The mail server's offer is too short. Use milter protocol 2 or later.")
    version, actions, steps = struct.unpack_from("!III", offer)
    actions &= ACTIONS
    steps &= LEADING_SPACE
    reply = packet(NEGOTIATE, struct.pack("!III", min(version, VERSION), actions, steps))
    return reply, actions, bool(steps)


def insert_header(name: str, value: str) -> bytes:
    """Return the request to put a header on top."""
    return packet(b"i", (0).to_bytes(4) + f"{name}\0{value}\0".encode())


def delete_header(name: str, place: int) -> bytes:
    """Return the request to delete one of the headers of that name, which count from 1."""
    return packet(b"m", place.to_bytes(4) + f"{name}\0\0".encode())
