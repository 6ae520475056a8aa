"""An account as another process, perhaps on another machine, reaches it."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Self

from spamfilter.app.accounts.accounts import Account
from spamfilter.errors import SpamFilterError
from spamfilter.store.database import Database
from spamfilter.terms import SiteSettings


@dataclass(frozen=True)
class RemoteAccount:
    """What a worker needs to open it. Dask logs a failed task's arguments, so no URL shows."""

    location: str | Path = field(repr=False)
    lock_timeout: float
    site: SiteSettings
    account_id: int
    release: str

    @classmethod
    def of(cls, account: Account) -> Self:
        """Return the way to this account."""
        database = account.database
        release = version("spamfilter")
        return cls(database.location, database.lock_timeout, database.site, account.id, release)

    @contextmanager
    def opened(self) -> Iterator[Account]:
        """Open the account, within a worker."""
        if self.release != version("spamfilter"):
            raise SpamFilterError(f"Install spamfilter {self.release} on every Dask worker.")
        with closing(Database(self.location, self.lock_timeout, self.site)) as database:
            yield Account(database, self.account_id, "")
