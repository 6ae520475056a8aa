"""A private Dovecot on loopback, with the manual's recipe, and its users' mail clients."""

import shutil
import subprocess

from imapclient import IMAPClient

from tests.support.imap.dovecot import wait_until
from tests.support.recipes import DEPLOY, deployed
from tests.support.servers import free_port
from tests.support.site.processes import group_running
from tests.support.spamd_client import PATIENCE

CONFIG = """
base_dir = {base}/run
state_dir = {base}/run
log_path = {base}/log
listen = 127.0.0.1
protocols = imap lmtp
ssl = no
postmaster_address = postmaster@example.org
auth_username_chars =
mail_location = maildir:~/Maildir
mail_fsync = never
first_valid_uid = 1
passdb {{
  driver = static
  args = password=secret
}}
userdb {{
  driver = static
  args = uid=mail gid=mail home={base}/mail/%u allow_all_users=yes
}}
service imap-login {{
  inet_listener imap {{
    port = {imap_port}
  }}
}}
service lmtp {{
  inet_listener lmtp {{
    port = {lmtp_port}
  }}
}}
namespace inbox {{
  inbox = yes
  mailbox Heap {{
    special_use = \\Trash
  }}
  mailbox Posted {{
    special_use = \\Sent
  }}
}}
"""


class SiteDovecot:
    def __init__(self, program, base, spamc):
        self.program, self.base = program, base
        self.imap_port, self.lmtp_port = free_port(), free_port()
        self.sieve, self.conf = base / "sieve", base / "conf"
        shutil.copytree(DEPLOY / "dovecot/sieve", self.sieve)
        (base / "mail").mkdir()
        shutil.chown(base / "mail", "mail")
        printed = deployed("dovecot/2.3.conf").replace("/etc/dovecot", str(base))
        self.conf.write_text(CONFIG.format(**vars(self)) + printed)
        for script in self.sieve.glob("*-spamd"):
            script.write_text(script.read_text().replace("/usr/bin/spamc", spamc))

    def running(self):
        return group_running([self.program, "-F", "-c", self.conf], self.imap_port)

    def install_scripts(self, *, stamping):
        """Write deliver.sieve, whole or only to file the mail, and compile all scripts."""
        name = "sieve/deliver.sieve" if stamping else "file-only.sieve"
        (self.sieve / "deliver.sieve").write_text(deployed(f"dovecot/{name}"))
        for compiled in self.sieve.glob("*.svbin"):
            compiled.unlink()
        subprocess.run(["sievec", "-c", self.conf, self.sieve], check=True)


class Colleague:
    """A person at their mail client."""

    def __init__(self, dovecot, login):
        self.login = login
        self.client = IMAPClient("127.0.0.1", dovecot.imap_port, ssl=False, timeout=PATIENCE)
        self.client.login(login, "secret")

    def copies(self, raw):
        """The folder, UID and bytes of each copy of a message."""
        message_id = raw.partition(b"Message-ID: ")[2].partition(b"\n")[0].decode()
        found = []
        listed = self.client.list_folders()
        for folder in (name for flags, _, name in listed if rb"\Noselect" not in flags):
            self.client.select_folder(folder)
            uids = self.client.search(["HEADER", "Message-ID", message_id])
            fetched = self.client.fetch(uids, ["BODY.PEEK[]"])
            found += [(folder, uid, parts[b"BODY[]"]) for uid, parts in fetched.items()]
        return found

    def received(self, raw):
        """The folder and bytes of the message's only copy, once it is there."""
        wait_until(lambda: self.copies(raw))
        ((folder, _, copy),) = self.copies(raw)
        return folder, copy

    def drag(self, raw, target, how="MOVE"):
        """Move the message's only copy, by MOVE or by the commands that are named."""
        ((folder, uid, copy),) = self.copies(raw)
        if not self.client.folder_exists(target):
            self.client.create_folder(target)
        self.client.select_folder(folder)
        steps = {
            "MOVE": lambda: self.client.move([uid], target),
            "COPY": lambda: self.client.copy([uid], target),
            "APPEND": lambda: self.client.append(target, copy),
            "delete": lambda: (self.client.delete_messages([uid]), self.client.expunge()),
        }
        for step in how.split():
            steps[step]()
