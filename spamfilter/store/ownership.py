"""Making a store's files so that its servers can use them, even if root ran the command."""

import os
import sys
from contextlib import suppress
from pathlib import Path


def make_if_missing(path: Path, store: Path, mode: int) -> None:
    """Make an empty file. Root gives it to the store's owner, or else to that of its folder."""
    with suppress(FileExistsError):
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
        try:
            if sys.platform != "win32" and os.geteuid() == 0:
                owner = (store if path != store and store.exists() else store.parent).stat()
                with suppress(OSError):  # Some disks know no owners.
                    os.fchown(descriptor, owner.st_uid, owner.st_gid)
        finally:
            os.close(descriptor)
