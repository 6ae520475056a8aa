"""A private Dovecot on loopback, with the manual's recipe, and its users' mail clients."""

import shutil
import subprocess

from imapclient import IMAPClient

from tests.support.imap.dovecot import wait_until
from tests.support.recipes import recipe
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
passdb {{
  driver = static
  args = password=secret
}}
userdb {{
  driver = static
  args = uid=nobody gid=nogroup home={base}/mail/%u allow_all_users=yes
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
}}
"""


class SiteDovecot:
    def __init__(self, program, base, spamc):
        self.program, self.base = program, base
        self.imap_port, self.lmtp_port = free_port(), free_port()
        self.sieve, self.conf = base / "sieve", base / "conf"
        self.sieve.mkdir(parents=True)
        (base / "mail").mkdir()
        shutil.chown(base / "mail", "nobody")
        printed = recipe("imapsieve_mailbox1").replace("/etc/dovecot", str(base))
        self.conf.write_text(CONFIG.format(**vars(self)) + printed)
        (self.sieve / "ask-spamd").write_text(recipe("$USER").replace("/usr/bin/spamc", spamc))
        (self.sieve / "ask-spamd").chmod(0o755)
        (self.sieve / "spam.sieve").write_text(recipe('"-L", "spam"'))
        (self.sieve / "ham.sieve").write_text(recipe('"-L", "ham"'))

    def running(self):
        return group_running([self.program, "-F", "-c", self.conf], self.imap_port)

    def install_scripts(self, *, stamping):
        """Write deliver.sieve with or without its `filter` line, and compile all scripts."""
        script = recipe("fileinto")
        (self.sieve / "deliver.sieve").write_text(
            script if stamping else script.replace('filter "ask-spamd";\n', "")
        )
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
        for folder in ("INBOX", "Junk"):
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

    def drag(self, raw, target):
        ((folder, uid, _),) = self.copies(raw)
        self.client.select_folder(folder)
        self.client.move([uid], target)
