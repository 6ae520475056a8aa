"""Opening a store, and an account within it."""

import re
from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Self

from spamfilter.app import settings
from spamfilter.app.model import storage
from spamfilter.app.settings import Settings
from spamfilter.bayes.model import TextModel
from spamfilter.config import Config, load_config
from spamfilter.errors import NotFoundError, SpamFilterError
from spamfilter.store import accounts
from spamfilter.store.database import Database, Transaction
from spamfilter.store.locks import lock
from spamfilter.store.migrate import ensure_current
from spamfilter.store.model import generations

DEFAULT_ACCOUNT = "default"
ACCOUNT_NAME = re.compile(r"\w[\w.@+-]{0,99}")


@dataclass(frozen=True)
class Account:
    """A handle with no state of its own, so threads may share it and it is never out of date."""

    database: Database
    id: int
    name: str

    def read(self) -> AbstractContextManager[Transaction]:
        return self.database.read(self.id)

    def write(self) -> AbstractContextManager[Transaction]:
        return self.database.write(self.id)

    def job(self) -> AbstractContextManager[None]:
        """Wait for the store's job lock, which retrain, reclassify and delete hold."""
        return lock(self.database, "job")

    def settings(self) -> Settings:
        with self.read() as tx:
            return settings.load(tx)

    def change_settings(self, changes: Mapping[str, object]) -> Settings:
        """Stored verdicts, and stemming, follow at the next `reclassifying.refresh`."""
        with self.write() as tx:
            return settings.change(tx, changes)


@dataclass(frozen=True)
class Store:
    database: Database
    config: Config

    @classmethod
    def open(cls, url: str | None = None, *, migrate: bool = True) -> Self:
        """The store at `url`, else the configured one. With `migrate` off, nothing is made."""
        config = load_config()
        location = url or config.database or config.home / "spamfilter.db"
        if migrate and not isinstance(location, str):
            config.make_home()
        database = Database(location, config.lock_timeout)
        try:
            ensure_current(database, migrate=migrate)
        except BaseException:
            database.close()
            raise
        return cls(database, config)

    def close(self) -> None:
        self.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def accounts(self) -> list[Account]:
        with self.database.transaction() as connection:
            ids = accounts.ids_by_name(connection)
        return [Account(self.database, account_id, name) for name, account_id in ids.items()]

    def find_account(self, name: str) -> Account | None:
        return next((account for account in self.accounts() if account.name == name), None)

    def account(self, name: str | None = None) -> Account:
        """A single user never names their account; it is made when first needed."""
        if found := self.find_account(name or DEFAULT_ACCOUNT):
            return found
        if name and name != DEFAULT_ACCOUNT:
            raise NotFoundError(
                f"There is no account {name!r}. See `spamfilter account list`, "
                "or make it with `spamfilter account add`."
            )
        return self._create(DEFAULT_ACCOUNT)

    def add_account(self, name: str) -> Account:
        if not ACCOUNT_NAME.fullmatch(name):
            raise SpamFilterError(
                "An account's name is 1 to 100 letters, digits or . _ @ + -, "
                "and starts with a letter or digit."
            )
        if self.find_account(name):
            raise SpamFilterError(f"The account {name!r} already exists. Choose another name.")
        return self._create(name)

    def _create(self, name: str) -> Account:
        with lock(self.database, "migration"), self.database.transaction(write=True) as connection:
            account_id = accounts.ids_by_name(connection).get(name)  # another process may be first
            if account_id is None:
                tx = accounts.create(connection, name)
                generation = storage.describe(TextModel.empty(0), Settings())
                generations.create(tx, generation)
                generations.make_live(tx, generation.id)
                account_id = tx.account_id
        return Account(self.database, account_id, name)
