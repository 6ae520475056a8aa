"""Passwords and token commands, encrypted under a key that stays in the data folder."""

import os
import shlex
import subprocess
import sys

from cryptography.fernet import Fernet, InvalidToken

from spamfilter.app.files import key_file
from spamfilter.config import Config
from spamfilter.errors import SpamFilterError

KEY_FILE = "imap.key"
COMMAND_SECONDS = 60


def seal(config: Config, secret: str) -> str:
    """Encrypt a secret, making the key if there is none yet."""
    file = config.make_home() / KEY_FILE
    try:
        return Fernet(key_file(file, Fernet.generate_key)).encrypt(secret.encode()).decode()
    except ValueError:
        raise SpamFilterError(
            f"{file} is damaged. Remove it, and enter each mailbox's password again."
        ) from None


def unseal(config: Config, sealed: str) -> str | None:
    """Decrypt a secret, or return None without its key, as after a restore elsewhere."""
    try:
        return Fernet((config.home / KEY_FILE).read_bytes()).decrypt(sealed).decode()
    except (OSError, ValueError, InvalidToken):
        return None


def token_from(command: str) -> str:
    """Run a token command, without a shell, and return the access token that it prints.

    Nothing that it prints is ever shown, as that may hold a secret.
    """
    remedy = "Run it yourself to see why: it must print an access token, and nothing else."
    if sys.platform == "win32":  # There a backslash separates folders, and escapes nothing.
        command = command.replace("\\", "\\\\")
    try:
        words = [os.path.expanduser(word) for word in shlex.split(command)]  # noqa: PTH111
        done = subprocess.run(
            words, stdin=subprocess.DEVNULL, capture_output=True, timeout=COMMAND_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise SpamFilterError(f"The token command took over a minute. {remedy}") from None
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", error)
        raise SpamFilterError(f"The token command cannot be run: {reason}. {remedy}") from None
    if done.returncode:
        raise SpamFilterError(f"The token command exited with {done.returncode}. {remedy}")
    token = done.stdout.strip().decode(errors="replace")
    if not (token.isascii() and token.isprintable() and len(token.split()) == 1):
        raise SpamFilterError(f"The token command printed no token. {remedy}")
    return token
