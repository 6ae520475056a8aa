"""A private Postfix on loopback, with the manual's recipes. It can deliver only to Dovecot."""

import re
import shutil
import smtplib
import subprocess
from contextlib import contextmanager

from tests.support.recipes import deployed, recipe
from tests.support.servers import free_port
from tests.support.site.processes import group_running
from tests.support.spamd_client import PATIENCE

# It may be unpacked and not installed, so it borrows a user and a group that every system has.
MAIN = """
compatibility_level = 3.6
queue_directory = {base}/queue
data_directory = {base}/data
command_directory = {base}/sbin
daemon_directory = {base}/lib/sbin
shlib_directory = {base}/lib
meta_directory = {base}
import_environment = MAIL_CONFIG LD_LIBRARY_PATH
export_environment = MAIL_CONFIG LD_LIBRARY_PATH
mail_owner = daemon
setgid_group = news
maillog_file = {base}/log
maillog_file_prefixes = {base}
myhostname = mx.example.org
inet_interfaces = 127.0.0.1
inet_protocols = ipv4
smtpd_peername_lookup = no
smtp_dns_support_level = disabled
local_header_rewrite_clients =
smtpd_relay_restrictions = reject_unauth_destination
default_transport = error
relay_transport = error
mydestination =
alias_maps =
recipient_delimiter = +
virtual_mailbox_domains = example.org, example.net
virtual_transport = lmtp:inet:127.0.0.1:{lmtp_port}
virtual_alias_maps = inline:{{
  {{ info@example.org = alice@example.org }},
  {{ boss@example.org = boss@example.org, deputy@example.org }} }}
"""
MASTER = """
pickup    unix  n  -  n  60   1  pickup
cleanup   unix  n  -  n  -    0  cleanup
qmgr      unix  n  -  n  300  1  qmgr
rewrite   unix  -  -  n  -    -  trivial-rewrite
bounce    unix  -  -  n  -    0  bounce
defer     unix  -  -  n  -    0  bounce
trace     unix  -  -  n  -    0  bounce
proxymap  unix  -  -  n  -    -  proxymap
error     unix  -  -  n  -    -  error
retry     unix  -  -  n  -    -  error
lmtp      unix  -  -  n  -    -  lmtp
anvil     unix  -  -  n  -    1  anvil
scache    unix  -  -  n  -    1  scache
postlog   unix-dgram  n  -  n  -  1  postlogd
"""
QUEUES = ["incoming", "active", "deferred", "hold", "bounce", "defer", "trace", "corrupt"]


class Postfix:
    def __init__(self, root, base, lmtp_port, spamc):
        """`root` is where the package's files lie, and `spamc` the command with spamd's port."""
        self.base, self.ports = base, {}
        self._spamc = spamc
        self._master = MASTER + deployed("postfix/unstamp.cf").replace("/etc/postfix", str(base))
        # Copies, since the users that it runs as may not be let into the checkout.
        shutil.copytree(root / "usr/lib/postfix", base / "lib")
        (base / "sbin").mkdir()
        for program in ("sendmail", "postdrop"):
            shutil.copy(root / "usr/sbin" / program, base / "sbin")
            (base / "sbin" / program).chmod(0o755)
        for name in ("data", *(f"queue/{q}" for q in (*QUEUES, "private", "public", "maildrop"))):
            (base / name).mkdir(parents=True)
            shutil.chown(base / name, "daemon")
        (base / "queue/pid").mkdir()
        (base / "queue/maildrop").chmod(0o733)  # this postdrop is not set-gid
        main = MAIN.format(base=base, lmtp_port=lmtp_port) + recipe("_recipient_limit")
        (base / "unstamp").write_text(deployed("postfix/unstamp"))
        (base / "main.cf").write_text(main)

    def add_service(self, name, lines):
        """Have a recipe's `smtp` service listen on a port of its own."""
        self.ports[name] = port = free_port()
        lines = lines.replace("/usr/sbin", f"{self.base}/sbin")
        lines = lines.replace("/usr/bin/spamc", self._spamc)
        self._master += re.sub(r"(?m)^smtp\b", f"127.0.0.1:{port}", lines)

    @contextmanager
    def running(self):
        (self.base / "master.cf").write_text(self._master)
        subprocess.run(["touch", "-d", "1 minute ago", *self.base.glob("*.cf")], check=True)
        environment = {"MAIL_CONFIG": self.base, "LD_LIBRARY_PATH": self.base / "lib"}
        command = [self.base / "lib/sbin/master", "-d"]
        with group_running(command, next(iter(self.ports.values())), environment):
            yield self

    def send(self, service, raw, *recipients, sender="sender@example.com"):
        with smtplib.SMTP("127.0.0.1", self.ports[service], "client.example.com", PATIENCE) as smtp:
            assert smtp.sendmail(sender, recipients, raw.replace(b"\n", b"\r\n")) == {}
