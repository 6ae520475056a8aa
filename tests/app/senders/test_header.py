"""The header that tells a mail server of an impersonation."""

import subprocess
import sys
import tempfile
from pathlib import Path

from spamfilter.app.messages.add import add_message
from tests.support.recipes import recipe
from tests.support.senders import received

HEADER = "X-Spam-Impersonation"


def test_the_manuals_sieve_script_flags_a_copy_and_no_sender_can_set_the_header(
    trained, need_program
):
    add_message(trained, received("desk@quaybank.example", "pass", "ham"), "ham", "test")
    copy = received("desk@quaybnak.example", "pass", "ham")
    real = received("desk@quaybank.example", "pass", "ham", f"{HEADER}: forged\n")

    command = [Path(sys.executable).with_name("spamfilter"), "filter"]
    stamped = [subprocess.check_output(command, input=raw).decode() for raw in (copy, real)]

    assert f"\n{HEADER}: look-alike\n" in stamped[0]
    assert [is_flagged(need_program("sieve-test"), text) for text in stamped] == [True, False]


def is_flagged(sieve_test, text):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o777)  # Dovecot does not run as root.
        (folder / "mail").write_text(text)
        (folder / "script").write_text(recipe(HEADER, "sorting-mail.md"))
        (folder / "conf").write_text(
            f"mail_uid = nobody\nmail_gid = nogroup\nmail_location = maildir:{folder}/box\n"
        )
        command = [sieve_test, "-c", folder / "conf", folder / "script", folder / "mail"]
        return b"\\flagged" in subprocess.check_output(command).lower()
