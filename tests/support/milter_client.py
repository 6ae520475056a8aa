"""The mail server's side of the milter protocol."""

import re
import struct
from typing import NamedTuple

from tests.support.spamd_client import connect


class Outcome(NamedTuple):
    reply: bytes  # c to go on with the changes, a to accept as it is
    added: bytes = b""
    deleted: tuple = ()


class MailServer:
    def __init__(self, port, version=6, actions=0x1FF, steps=0x1FFFFF):
        self.connection = connect(port)
        self.stream = self.connection.makefile("rb")
        _, agreed = self.ask(b"O", struct.pack("!III", version, actions, steps))
        self.keeps_space = struct.unpack("!III", agreed)[2] & 0x100000

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stream.close()
        self.connection.close()

    def tell(self, letter, data=b""):
        self.connection.sendall(struct.pack("!I", len(data) + 1) + letter + data)

    def read(self):
        whole = self.stream.read(int.from_bytes(self.stream.read(4)))
        return whole[:1], whole[1:]

    def ask(self, letter, data=b""):
        self.tell(letter, data)
        return self.read()

    def packets(self, raw, recipients):
        """A message's packets but the last, with the line ends that Postfix gives them."""
        text = re.sub(rb"\AFrom .*\n", b"", raw.replace(b"\r\n", b"\n"))
        header, _, body = text.partition(b"\n\n")
        yield b"M", b"<sender@example.org>\0"
        yield from ((b"R", f"<{recipient}>\0NOTIFY=NEVER\0".encode()) for recipient in recipients)
        for field in re.split(rb"\n(?![ \t])", header):
            name, _, value = field.partition(b":")
            yield b"L", name + b"\0" + (value if self.keeps_space else value.lstrip()) + b"\0"
        yield b"N", b""
        body = body.replace(b"\n", b"\r\n")
        yield from ((b"B", body[at : at + 65535]) for at in range(0, len(body), 65535))

    def send(self, raw, *recipients):
        for packet in self.packets(raw, recipients or ["owner@example.net"]):
            if (letter := self.ask(*packet)[0]) != b"c":
                return Outcome(letter)
        added, deleted = b"", ()
        letter, data = self.ask(b"E")
        while letter in (b"i", b"m"):
            name, value, _ = data[4:].split(b"\0")
            if letter == b"i":
                added = name + (b":" if self.keeps_space else b": ") + value + b"\n" + added
            else:
                deleted += ((name.decode(), int.from_bytes(data[:4])),)
            letter, data = self.read()
        return Outcome(letter, added, deleted)
