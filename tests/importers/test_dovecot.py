"""Stores that only Dovecot can read are named, with a command that makes them readable."""

import grp
import os
import pwd
import re
import subprocess
import tempfile
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import (
    Encoding,
    NoEncryption,
    PrivateFormat,
    PublicFormat,
)

from spamfilter.errors import SpamFilterError
from spamfilter.importers import read_corpus, read_path

MANUAL = Path(__file__).parents[2] / "docs" / "importing.md"
CONFIG = """
base_dir = {base}/run
log_path = {base}/log
stats_writer_socket_path =
ssl = no
first_valid_uid = 1
mail_uid = {user}
mail_gid = {group}
mail_location = {form}:{base}/store
"""
ENCRYPTION = """
mail_plugins = mail_crypt
plugin {{
  mail_crypt_global_private_key = <{base}/private.pem
  mail_crypt_global_public_key = <{base}/public.pem
  mail_crypt_save_version = 2
}}
"""


@pytest.fixture
def base():
    """A folder with a pair of keys, which Dovecot's user can reach."""
    with tempfile.TemporaryDirectory() as name:
        folder, key = Path(name), ec.generate_private_key(ec.SECP256R1())
        folder.chmod(0o777)
        private = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
        public = key.public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)
        (folder / "private.pem").write_bytes(private)
        (folder / "public.pem").write_bytes(public)
        yield folder


@pytest.mark.parametrize(
    ("form", "named"),
    [("sdbox", "dbox format"), ("mdbox", "dbox format"), ("maildir", "encrypted")],
)
def test_the_advice_makes_a_readable_copy(need_program, make, base, form, named):
    program = need_program("doveadm")
    user = pwd.getpwuid(os.geteuid()) if os.geteuid() else pwd.getpwnam("nobody")
    config = CONFIG + (ENCRYPTION if form == "maildir" else "")
    group = grp.getgrgid(user.pw_gid).gr_name
    (base / "conf").write_text(config.format(base=base, user=user.pw_name, group=group, form=form))

    def doveadm(*arguments, message=None):
        environment = {"HOME": str(base), "USER": user.pw_name, "PATH": os.environ["PATH"]}
        command = [program, "-c", base / "conf", *arguments]
        subprocess.run(command, input=message, env=environment, check=True, timeout=60)

    doveadm("mailbox", "create", "Junk")
    for folder in ("INBOX", "Junk"):
        doveadm("save", "-m", folder, message=make.message(folder))

    assert {named in entry.reason for entry in read_path(base / "store")} == {True}
    with pytest.raises(SpamFilterError, match=named) as refusal:
        read_corpus(base / "store")
    advice = re.search(r"`doveadm (.*)`", str(refusal.value))[1]
    assert advice.removesuffix(":LAYOUT=fs") in MANUAL.read_text()

    # With no server running to look a user up, doveadm takes the one in its environment.
    doveadm(*advice.replace("-u USER", "").replace("FOLDER", str(base / "copy")).split())
    assert {mail.label: mail.raw for mail in read_corpus(base / "copy")} == {
        "ham": make.message("INBOX"),
        "spam": make.message("Junk"),
    }
