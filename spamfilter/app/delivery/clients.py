"""Who is at the other end of a connection. Neither protocol has a sign-in, so Linux is asked."""

import os
import socket
import stat
import struct
import sys
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path
from typing import NamedTuple

from spamfilter.config import Config

# The users that Postfix, Dovecot, Exim and Sendmail usually run as, in lower case.
MAIL_USERS = ("postfix", "dovecot", "vmail", "mail", "debian-exim", "exim", "smmta")

# These are from sock_diag(7): a request for one TCP socket, and the end of the answer.
_NETLINK_SOCK_DIAG, _SOCK_DIAG_BY_FAMILY, _REQUEST = 4, 20, 1
_HEAD = struct.Struct("=IHHII")
_WANTED = struct.Struct("=BBxxI2s2s16s16sIQ")
_FOUND = struct.Struct("=4xH10xxB62xII")  # the answer's type; the socket's state, user and inode
_ALL_STATES, _NO_COOKIE, _LISTENING = 2**32 - 1, 2**64 - 1, 10


class Client(NamedTuple):
    """A Unix user of this machine, or an address, or both. With neither, it is not known."""

    uid: int | None = None
    address: str | None = None

    @property
    def login(self) -> str | None:
        """The Unix user's name, or their number if they have none."""
        if self.uid is None:
            return None
        import pwd  # not on Windows

        with suppress(KeyError):
            return pwd.getpwuid(self.uid).pw_name
        return str(self.uid)

    def is_trusted(self, config: Config) -> bool:
        """Return whether it is a mail server, which may name any account."""
        if self.uid in (0, os.geteuid()):
            return True
        names = {str(self.uid), self.login.lower()} if self.login else set()
        return any(
            each in names
            if isinstance(each, str)
            else self.address is not None and ip_address(self.address) in each
            for each in (*MAIL_USERS, *config.trusted_clients)
        )


def client_of(connection: socket.socket) -> Client | None:
    """Return a connection's client, or None if a socket file's permissions have vouched for it."""
    try:
        if connection.family != socket.AF_UNIX:
            return Client(_owner_of_peer(connection), connection.getpeername()[0])
        if not Path(connection.getsockname()).stat().st_mode & stat.S_IWOTH:
            return None
        if sys.platform == "linux":
            credentials = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
            return Client(struct.unpack("iII", credentials)[1])
    except OSError:
        pass
    return Client()


def _owner_of_peer(connection: socket.socket) -> int | None:
    """Return the user who holds the other end of a TCP connection, if that is on this machine."""
    if sys.platform != "linux":
        return None
    ends = connection.getpeername(), connection.getsockname()
    ports, hosts = [e[1].to_bytes(2) for e in ends], [ip_address(e[0]).packed for e in ends]
    tcp = connection.family, socket.IPPROTO_TCP
    wanted = _WANTED.pack(*tcp, _ALL_STATES, *ports, *hosts, 0, _NO_COOKIE)
    head = _HEAD.pack(_HEAD.size + len(wanted), _SOCK_DIAG_BY_FAMILY, _REQUEST, 0, 0)
    with (
        suppress(OSError, struct.error),
        socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, _NETLINK_SOCK_DIAG) as kernel,
    ):
        kernel.send(head + wanted)
        kind, state, uid, inode = _FOUND.unpack_from(kernel.recv(4096, socket.MSG_DONTWAIT))
        # A socket that its client has closed has no inode, and would pass for root's. Where there
        # is no such socket at all, the kernel answers with any that listens on its port.
        if kind == _SOCK_DIAG_BY_FAMILY and inode and state != _LISTENING:
            return int(uid)
    return None
