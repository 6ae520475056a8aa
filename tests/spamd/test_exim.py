"""Against Debian's Exim, with the recipe that the manual gives."""

import re
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from spamfilter.app.scoring import classifier
from tests.support.made_up import labelled_mail, message
from tests.support.recipes import deployed, recipe
from tests.support.spamd_client import PATIENCE
from tests.support.steps import train_on

SETTINGS = """
primary_hostname = mail.example.net
spool_directory = {folder}
log_file_path = {folder}/%slog
keep_environment =
host_lookup =
acl_smtp_rcpt = accept
acl_smtp_data = acl_check_data
{main}
begin acl
acl_check_data:
{acl}
  accept
"""


@pytest.fixture
def deliver(need_program):
    """Holds an SMTP dialogue with `exim -bh`, which starts no daemon and delivers nothing."""

    def deliver(port, raw):
        acl = deployed("exim/acl.conf").replace("add_header =", "logwrite = added")
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            folder.chmod(0o777)  # Exim gives up root
            main = recipe("spamd_address").replace("783", str(port))
            (folder / "exim.conf").write_text(SETTINGS.format(folder=folder, main=main, acl=acl))
            dialogue = (
                b"HELO client.example.org\nMAIL FROM:<a@example.org>\nRCPT TO:<b@example.net>\n"
                b"DATA\n" + raw + b".\nQUIT\n"
            )
            ended = subprocess.run(
                [need_program("exim4"), "-C", folder / "exim.conf", "-bh", "127.0.0.1"],
                input=dialogue.replace(b"\n", b"\r\n"),
                capture_output=True,
                timeout=PATIENCE,
            )
        assert b"250 OK id=" in ended.stdout, ended.stderr.decode()
        return dict(re.findall(r"(?m)^LOG: \S+ added ([\w-]+): (.*)", ended.stderr.decode()))

    return deliver


def test_exim_flags_spam_and_not_ham(deliver, port):
    spam, ham = deliver(port, message("spam", 100)), deliver(port, message("ham", 100))
    assert spam["X-Spam-Flag"] == "YES"
    assert re.match(r"Yes, score=\d+\.\d required=5\.0", spam["X-Spam-Status"])
    assert "X-Spam-Flag" not in ham
    assert re.match(r"No, score=-?\d+\.\d required=5\.0", ham["X-Spam-Status"])


def test_exim_does_not_flag_an_unsure_verdict_with_a_high_score(deliver, start, account):
    account.change_settings({"engine": "multinomial"})
    train_on(account, labelled_mail(4))
    assert classifier.classify(account, message("spam", 100)).score > 10
    added = deliver(start(account=account.name), message("spam", 100))
    assert added["X-Spam-Status"].startswith("No, score=4.9 ")


def test_exim_accepts_mail_that_could_not_be_checked(deliver, start):
    added = deliver(start(account="removed"), message("spam", 100))
    assert added["X-Spam-Status"].startswith("No, score=0.0 ")


def test_exim_accepts_mail_while_spamd_is_down(deliver):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        assert deliver(silent.getsockname()[1], message("spam", 100)) == {}
