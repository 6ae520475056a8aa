"""Debian's Dovecot on loopback, with a private CA, and a person's mail client."""

import itertools
import os
import pwd
import shutil
import signal
import socket
import ssl
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from imapclient import IMAPClient

from tests.support.servers import free_port

HOST = "127.0.0.1"
PASSWORD = 'hunter"2\\ pässword'
TOKEN = "ya29.made-up-token"

# The part of a user's name after the @ chooses what the server is like. A value here can hold no
# space, so the longer ones come from the environment.
KINDS = {
    "full": "",
    "no-move": "userdb_imap_capability=%{env:NO_MOVE}",
    "no-uidplus": "userdb_imap_capability=%{env:NO_UIDPLUS}",
    "bare": "userdb_imap_capability=IMAP4rev1",
    "small": "userdb_imap_capability=%{env:NO_MOVE} userdb_quota_rule=*:messages=13",
    "oauth": "",
}
CAPABILITIES = {"NO_MOVE": "IMAP4rev1 IDLE UIDPLUS", "NO_UIDPLUS": "IMAP4rev1 IDLE MOVE"}
SPECIAL_USE = {
    "Junk": "Junk",
    "Trash": "Trash",
    "Archive": "Archive",
    "Sent": "Sent",
    "Drafts": "Drafts",
    "All Mail": "All",
    "Непрошеное": "Junk",
    "Ältere Post": "Archive",
    "Spam (gelöscht)": "Trash",
}
CONFIG = """
base_dir = {base}/run
state_dir = {base}/run
log_path = {base}/log
listen = {host}
protocols = imap
import_environment = $import_environment NO_MOVE NO_UIDPLUS
ssl = required
ssl_cert = <{base}/server.pem
ssl_key = <{base}/server.pem
auth_mechanisms = plain xoauth2
auth_failure_delay = 0
default_internal_user = {user}
default_internal_group = {group}
default_login_user = {user}
first_valid_uid = 1
mail_location = maildir:{base}/mail/%n:LAYOUT=fs
mail_fsync = never
mail_plugins = quota
plugin {{
  quota = maildir
}}
passdb {{
  driver = passwd-file
  args = username_format=%d {base}/users
  override_fields = nodelay=y
}}
userdb {{
  driver = passwd-file
  args = username_format=%d {base}/users
}}
service anvil {{
  chroot =
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
service imap-login {{
  chroot =
  service_count = 0
  inet_listener imap {{
    port = {starttls_port}
  }}
  inet_listener imaps {{
    port = {port}
  }}
}}
namespace inbox {{
  inbox = yes
  separator = /
{mailboxes}
}}
"""
numbers = itertools.count()


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.03)


def write_certificates(folder):
    def made(name, key, extension):
        def named(text):
            return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, text)])

        now = datetime.now(UTC)
        builder = x509.CertificateBuilder(
            named("Test CA"),
            named(name),
            key.public_key(),
            x509.random_serial_number(),
            now - timedelta(days=1),
            now + timedelta(days=1),
        )
        for value in (
            *extension,
            x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
            x509.AuthorityKeyIdentifier.from_issuer_public_key(ca_key.public_key()),
        ):
            builder = builder.add_extension(value, isinstance(value, x509.BasicConstraints))
        return builder.sign(ca_key, hashes.SHA256()).public_bytes(pem)

    pem = serialization.Encoding.PEM
    ca_key, key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
    signs = x509.KeyUsage(*[False] * 5, True, True, False, False)
    (folder / "ca.pem").write_bytes(
        made("Test CA", ca_key, [x509.BasicConstraints(True, 0), signs])
    )
    address = x509.SubjectAlternativeName([x509.IPAddress(ip_address(HOST))])
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (folder / "server.pem").write_bytes(made("Test server", key, [address]) + secret)


class Dovecot:
    def __init__(self, program, base):
        self.program, self.base, self.ca_file = program, base, base / "ca.pem"
        self.port, self.starttls_port = free_port(), free_port()
        write_certificates(base)
        self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        self.context.load_verify_locations(self.ca_file)
        user = pwd.getpwnam("nobody") if os.geteuid() == 0 else pwd.getpwuid(os.geteuid())
        base.chmod(0o755)
        (base / "mail").mkdir()
        shutil.chown(base / "mail", user.pw_uid, user.pw_gid)
        (base / "users").write_text(
            "".join(
                f"{kind}:{{PLAIN}}{TOKEN if kind == 'oauth' else PASSWORD}:"
                f"{user.pw_uid}:{user.pw_gid}::{base}/mail::{fields}\n"
                for kind, fields in KINDS.items()
            )
        )
        mailboxes = "\n".join(
            f'mailbox "{name}" {{\n special_use = \\{use}\n}}' for name, use in SPECIAL_USE.items()
        )
        names = {"user": user.pw_name, "group": (base / "mail").group(), "host": HOST}
        (base / "conf").write_text(CONFIG.format(mailboxes=mailboxes, **names, **vars(self)))

    @classmethod
    @contextmanager
    def running(cls, program):
        with tempfile.TemporaryDirectory(prefix="dovecot-", ignore_cleanup_errors=True) as folder:
            server = cls(program, Path(folder))
            command = [program, "-F", "-c", server.base / "conf"]
            with subprocess.Popen(
                command, env=os.environ | CAPABILITIES, process_group=0
            ) as process:
                try:
                    wait_until(lambda: process.poll() is not None or server.answers())
                    assert process.poll() is None, "Dovecot did not start"
                    yield server
                finally:
                    with suppress(ProcessLookupError):  # asked politely, it takes seconds
                        os.killpg(process.pid, signal.SIGKILL)

    def answers(self):
        with socket.socket() as probe:
            return probe.connect_ex((HOST, self.port)) == 0


class Person:
    """A new user of the server, at their mail client."""

    def __init__(self, server, kind="full", folders=("Junk", "Archive", "Trash")):
        self.server, self.name = server, f"user{next(numbers)}"
        self.username = f"{self.name}@{kind}"
        self.port = server.port  # at which the filter reaches it
        self.client = self._connect()
        for folder in folders:
            self.client.create_folder(folder)

    def _connect(self):
        client = IMAPClient(HOST, self.server.port, ssl_context=self.server.context, timeout=60)
        client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        client.plain_login(f"{self.name}@full", PASSWORD)
        return client

    def receive(self, folder, *messages, days_ago=0, flags=()):
        for raw in messages:
            self.client.append(folder, raw, flags, datetime.now(UTC) - timedelta(days=days_ago))

    def contents(self):
        """Each message's id, with the folder of each copy of it. Flags follow the folder."""
        found = {}
        for flags, _, folder in self.client.list_folders():
            if b"\\Noselect" in flags:
                continue
            self.client.select_folder(folder, readonly=True)
            for facts in self.client.fetch(self.client.search(), ["ENVELOPE", "FLAGS"]).values():
                marks = [flag.decode() for flag in facts[b"FLAGS"] if flag != b"\\Recent"]
                name = facts[b"ENVELOPE"].message_id.decode().strip("<").partition("@")[0]
                found[name] = sorted([*found.get(name, []), " ".join([folder, *marks])])
        return found

    def find(self, name, folder):
        self.client.select_folder(folder)
        uids = self.client.search(["HEADER", "Message-ID", f"<{name}@"])
        assert uids, f"{name} is not in {folder}"
        return uids

    def move(self, name, source, destination):
        self.client.move(self.find(name, source), destination)

    def copy(self, name, source, destination):
        self.client.copy(self.find(name, source), destination)

    def flag_deleted(self, name, folder):
        self.client.add_flags(self.find(name, folder), ["\\Deleted"])

    def empty(self, folder):
        self.client.select_folder(folder)
        self.client.move(self.client.search(), "Trash")

    def renumber(self):
        """Give every folder a new UIDVALIDITY."""
        before = self.client.folder_status("INBOX")[b"UIDVALIDITY"]
        self.client.logout()
        home = self.server.base / "mail" / self.name
        for file in [*home.rglob("dovecot-uidlist"), *home.rglob("dovecot*.index*")]:
            file.unlink(missing_ok=True)
        self.client = self._connect()
        assert self.client.folder_status("INBOX")[b"UIDVALIDITY"] != before
