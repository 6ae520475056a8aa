"""A proxy in front of Dovecot that replays what providers are reported to do."""

import re
import socket
import socketserver
import ssl
import threading
import zlib
from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from tests.support.imap.dovecot import HOST

THROTTLED = "Request is throttled. Suggested Backoff Time: 299910 milliseconds"
UNAVAILABLE = "[UNAVAILABLE] Service temporarily unavailable"
OVER_QUOTA = "[OVERQUOTA] Account exceeded command or bandwidth limits. (Failure)"
DAMAGED = "Some messages could not be FETCHed (Failure)"


class Replay:
    """A server that does nothing odd, until a test sets one of its attributes."""

    allowance = None  # how many more messages it sends before it refuses all
    refusal = UNAVAILABLE  # its words then; with None, it says OK and sends nothing
    refuses_sign_in = None  # with these words
    damaged = None  # (folder, UID) of a message that fails any FETCH that holds `damaged_part`
    damaged_part = b"BODY.PEEK[]"
    hangs_up = False  # over the damaged message
    starttls, certificate = False, None
    person = None

    def __init__(self, **attributes):
        vars(self).update(attributes)
        self.downloads = Counter()  # of whole messages, by name
        self.refused = 0

    def answer(self, link, tag, command):
        """The lines that the client gets for a command."""
        if self.refuses_sign_in and command.startswith((b"AUTHENTICATE", b"LOGIN")):
            return self.no(tag, self.refuses_sign_in)
        is_body = b"BODY.PEEK[]" in command
        if is_body and self.allowance is not None and self.allowance <= 0:
            return self.no(tag, self.refusal) if self.refusal else [tag + b" OK done\r\n"]
        *lines, last = link.ask(tag, command)
        if command.startswith(b"UID FETCH") and self.damaged_part in command:
            whole = [line for line in lines if (link.folder, uid_of(line)) != self.damaged]
            if whole != lines and self.hangs_up:
                raise ConnectionResetError
            if whole != lines:
                lines, (last,) = whole, self.no(tag, DAMAGED)
        if is_body and self.allowance is not None:
            if len(lines) > self.allowance:
                lines = lines[: self.allowance]
                last = self.no(tag, self.refusal)[0] if self.refusal else last
            self.allowance -= len(lines)
        self.downloads.update(name_of(line) for line in lines if b"BODY[] {" in line)
        return [*lines, last]

    def no(self, tag, words):
        self.refused += 1
        return [tag + f" NO {words}\r\n".encode()]


class NetEase(Replay):
    def answer(self, link, tag, command):
        link.has_id |= command.startswith(b"ID (")
        if command.startswith((b"SELECT", b"EXAMINE")) and not link.has_id:
            return self.no(tag, "SELECT Unsafe Login. Please contact kefu@188.com for help")
        return super().answer(link, tag, command)


class Proton(Replay):
    """Bridge: STARTTLS, and a certificate for 127.0.0.1 that signs itself."""

    starttls = True

    def __init__(self, folder, **attributes):
        super().__init__(**attributes)
        key, today = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
        name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, HOST)])
        days = today - timedelta(days=1), today + timedelta(days=1)
        made = x509.CertificateBuilder(name, name, key.public_key(), 1, *days)
        address = x509.SubjectAlternativeName([x509.IPAddress(ip_address(HOST))])
        made = made.add_extension(address, False).sign(key, hashes.SHA256())
        self.certificate = folder / "bridge.pem"
        secret = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
        self.certificate.write_bytes(made.public_bytes(Encoding.PEM) + secret)


class Gmail(Replay):
    """All Mail shows all but Junk and Trash, and X-GM-MSGID is the same for every copy."""

    folders = ("Junk", "Trash", "Sent", "All Mail")

    def answer(self, link, tag, command):
        if command.startswith(b'EXAMINE "All Mail"'):
            self._gather()
        asked = command.replace(b"X-GM-MSGID", b"BODY.PEEK[HEADER.FIELDS (MESSAGE-ID)]")
        lines = super().answer(link, tag, asked)
        if asked != command:
            field = re.compile(rb"BODY\[HEADER.FIELDS \(MESSAGE-ID\)] \{\d+}(.*\r\n\r\n)", re.S)
            lines = [field.sub(lambda m: b"X-GM-MSGID %d" % zlib.crc32(m[1]), x) for x in lines]
        return [line.replace(b"IMAP4rev1 ", b"IMAP4rev1 X-GM-EXT-1 ") for line in lines]

    def _gather(self):
        for name, copies in self.person.contents().items():
            held = [copy for copy in copies if not copy.startswith("All Mail")]
            if any(copy.startswith(("Junk", "Trash")) for copy in held):
                if held != copies:
                    self.person.flag_deleted(name, "All Mail")
                    self.person.client.expunge()
            elif held == copies:
                self.person.copy(name, held[0].split()[0], "All Mail")


def uid_of(line):
    found = re.match(rb"\* \d+ FETCH \(.*?UID (\d+)", line)
    return found and int(found[1])


def name_of(line):
    found = re.search(rb"(?i)Message-ID: *<([^@>]*)", line)
    return found and found[1].decode(errors="replace")


class Link(socketserver.BaseRequestHandler):
    """One client's connection, and its own to Dovecot."""

    folder, has_id = None, False

    def handle(self):
        dovecot = self.server.dovecot
        with (
            suppress(OSError),
            self._secured() as self.client,
            self.client.makefile("rb") as self.commands,
            socket.create_connection((HOST, dovecot.port)) as plain,
            dovecot.context.wrap_socket(plain, server_hostname=HOST) as self.upstream,
            self.upstream.makefile("rb") as self.answers,
        ):
            greeting = self._line()
            if not self.server.provider.starttls:
                self.client.sendall(greeting)
            for line in self.commands:
                tag, _, command = line.partition(b" ")
                if opened := re.match(rb'(?:SELECT|EXAMINE) "?([^"\r]*)', command):
                    self.folder = opened[1].decode()
                self.client.sendall(b"".join(self.server.provider.answer(self, tag, command)))

    def _secured(self):
        self.request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if self.server.provider.starttls:
            self.request.sendall(b"* OK ready\r\n")
            with self.request.makefile("rb") as commands:
                for line in commands:
                    if b"STARTTLS" not in line:
                        self.request.sendall(b"* CAPABILITY IMAP4rev1 STARTTLS\r\n")
                    self.request.sendall(line.split()[0] + b" OK done\r\n")
                    if b"STARTTLS" in line:
                        break
        return self.server.context.wrap_socket(self.request, server_side=True)

    def ask(self, tag, command):
        self.upstream.sendall(tag + b" " + command)
        lines = []
        while not (line := self._line()).startswith(tag + b" "):
            if line.startswith(b"+"):
                self.client.sendall(line)
                self.upstream.sendall(self.commands.readline())
            else:
                lines.append(line)
        return [*lines, line]

    def _line(self):
        """One line of Dovecot's, with the literals in it."""
        line = rest = self.answers.readline()
        while size := re.search(rb"\{(\d+)}\r\n$", rest):
            line += self.answers.read(int(size[1]))
            line += (rest := self.answers.readline())
        if not line:
            raise ConnectionResetError
        return line


class Proxy(socketserver.ThreadingTCPServer):
    def __init__(self, dovecot, provider):
        super().__init__((HOST, 0), Link)
        self.dovecot, self.provider, self.port = dovecot, provider, self.server_address[1]
        self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.context.load_cert_chain(provider.certificate or dovecot.base / "server.pem")
        threading.Thread(target=self.serve_forever, args=[0.02]).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
