"""Passwords and token commands, encrypted under a key that stays in the data folder."""

import os
import shlex
import subprocess
import tempfile
from contextlib import suppress

from cryptography.fernet import Fernet, InvalidToken

from spamfilter.config import Config
from spamfilter.errors import SpamFilterError

KEY_FILE = "imap.key"
COMMAND_SECONDS = 60


def seal(config: Config, secret: str) -> str:
    file = config.make_home() / KEY_FILE
    try:
        if not file.exists():
            # A link appears whole and replaces nothing, so processes that start together agree.
            with tempfile.NamedTemporaryFile(dir=file.parent, buffering=0) as draft:
                draft.write(Fernet.generate_key())
                os.fsync(draft.fileno())
                with suppress(FileExistsError):
                    os.link(draft.name, file)
        return Fernet(file.read_bytes()).encrypt(secret.encode()).decode()
    except OSError as error:
        raise SpamFilterError(
            f"Cannot use {file}: {error.strerror}. Check the folder's permissions and free space."
        ) from error
    except ValueError:
        raise SpamFilterError(
            f"{file} is damaged. Remove it, and enter each mailbox's password again."
        ) from None


def unseal(config: Config, sealed: str) -> str | None:
    """None without the key that sealed it, as after a restore into another data folder."""
    try:
        return Fernet((config.home / KEY_FILE).read_bytes()).decrypt(sealed).decode()
    except (OSError, ValueError, InvalidToken):
        return None


def token_from(command: str) -> str:
    """No shell runs it. Nothing that it prints is ever shown, as that may hold a secret."""
    remedy = "Run it yourself to see why: it must print an access token, and nothing else."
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
