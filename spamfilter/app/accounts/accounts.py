"""Opening a store, and an account within it."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from typing import Self

from spamfilter.app import staleness
from spamfilter.app.accounts.settings import NOT_FOR_SCORES, Settings, load_settings, with_changes
from spamfilter.app.model import storage
from spamfilter.bayes.model import TextModel
from spamfilter.config import Config, load_config
from spamfilter.errors import NotFoundError, SpamFilterError, StoreError
from spamfilter.mail.recipients import canonical_recipient
from spamfilter.store import accounts, addresses, maintenance
from spamfilter.store.accounts import Access
from spamfilter.store.database import Database, Transaction
from spamfilter.store.locks import is_held, lock
from spamfilter.store.migrate import ensure_current, refuse_if_emptied
from spamfilter.store.model import generations
from spamfilter.tokens import Tokenizer

DEFAULT_ACCOUNT = "default"
ACCOUNT_NAME = re.compile(r"\w[\w.@+'-]{0,99}")


class DisabledError(NotFoundError):
    """The account is disabled: its mail is filtered, but its owner is shut out."""


@dataclass(frozen=True)
class Account:
    """A handle on one account. It has no state, so threads may share it and it never goes stale."""

    database: Database
    id: int
    name: str

    def read(self) -> AbstractContextManager[Transaction]:
        """Read one snapshot of the account."""
        return self.database.read(self.id)

    def write(self) -> AbstractContextManager[Transaction]:
        """Write to the account, as its only writer."""
        return self.database.write(self.id)

    @contextmanager
    def job(self) -> Iterator[None]:
        """Wait for the account's job lock, which a refresh, a reclassify and its night hold.

        No job begins during a repair, which gives every token another id.
        """
        while True:
            with lock(self.database, f"job-{self.id}"):
                if not is_held(self.database, "repair"):
                    yield
                    return
            with lock(self.database, "repair"):
                pass

    def retraining(self) -> AbstractContextManager[None]:
        """Wait for the lock that keeps deletes apart from a retrain, which is reading the mail."""
        return lock(self.database, f"retrain-{self.id}")

    def settings(self) -> Settings:
        """Return the account's settings."""
        with self.read() as tx:
            return load_settings(tx)

    def change_settings(self, changes: Mapping[str, object]) -> Settings:
        """Save the changes; None goes back to the site's default. Verdicts follow at a refresh."""
        with self.write() as tx:
            fields = set(map(load_settings(tx).field_named, changes))
            accounts.change(tx, settings=with_changes(*accounts.setting_layers(tx), changes))
            if fields - NOT_FOR_SCORES or not fields:
                staleness.mark(tx)
            return load_settings(tx)

    def needs_refresh(self) -> bool:
        """Return whether a change has left the account any work for a refresh."""
        return self.id in staleness.accounts_with_work(self.database)

    def access(self) -> Access:
        """Return whether the account is an operator's, and whether it is disabled."""
        with self.read() as tx:
            return accounts.access(tx)

    def require_enabled(self) -> None:
        """Raise DisabledError if the account is disabled."""
        if self.access().is_disabled:
            raise DisabledError(
                f"The account {self.name!r} is disabled. See `spamfilter account enable`."
            )

    def delete(self) -> None:
        """Delete the account with all that it holds, and scrub the store's files."""
        with self.job():
            with self.write() as tx:
                accounts.delete(tx)
            try:
                maintenance.scrub(self.database)
            except StoreError as error:
                raise StoreError(
                    "The account is removed, but traces of it remain in the store's files, which "
                    "are in use or short of disk space. Once that is put right, add the account "
                    "and remove it again."
                ) from error


@dataclass(frozen=True)
class Store:
    """An open database, with the operator's settings."""

    database: Database
    config: Config

    @classmethod
    def open(cls, url: str | None = None, *, migrate: bool = True, as_it_is: bool = False) -> Self:
        """Open the store at `url`, else the configured one. With `migrate` off, nothing is made.

        With `as_it_is`, it may be missing, damaged or out of date, and the caller sees to that.
        """
        config = load_config()
        location = url or config.database or config.home / "spamfilter.db"
        if migrate and not isinstance(location, str):
            config.make_home()
        database = Database(location, config.lock_timeout, config.site)
        try:
            refuse_if_emptied(database, is_own_file=not isinstance(location, str))
            if not as_it_is:
                ensure_current(database, migrate=migrate)
        except BaseException:
            database.close()
            raise
        return cls(database, config)

    def close(self) -> None:
        """Close the store's connections."""
        self.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def accounts(self) -> list[Account]:
        """Return all accounts, in the order of their names."""
        with self.database.transaction() as connection:
            ids = accounts.ids_by_name(connection)
        return [Account(self.database, account_id, name) for name, account_id in ids.items()]

    def find_account(self, name: str) -> Account | None:
        """Return the account of that name, in any letter case, if there is one."""
        return named(self.accounts(), name)

    def account(self, name: str | None = None) -> Account:
        """Return the named account, or the default one, which is made when first needed."""
        if found := self.find_account(name or DEFAULT_ACCOUNT):
            return found
        if name and name.casefold() != DEFAULT_ACCOUNT:
            raise NotFoundError(
                f"There is no account {name!r}. See `spamfilter account list`, "
                "or make it with `spamfilter account add`."
            )
        return self._create(DEFAULT_ACCOUNT)

    def add_account(self, name: str) -> Account:
        """Make an account with a new name."""
        if not ACCOUNT_NAME.fullmatch(name):
            raise SpamFilterError(
                "An account's name is 1 to 100 letters, digits or . _ @ + ' -, "
                "and starts with a letter or digit."
            )
        if any(account.name == name for account in self.accounts()):
            raise SpamFilterError(f"The account {name!r} already exists. Choose another name.")
        return self._create(name)

    def _create(self, name: str) -> Account:
        with lock(self.database, "migration"), self.database.transaction(write=True) as connection:
            ids = accounts.ids_by_name(connection)
            account_id = ids.get(name)  # another process may be first
            if account_id is None:
                _refuse_clash(name, ids)
                if holders := addresses.holders(connection, canonical_recipient(name)):
                    raise SpamFilterError(
                        f"Mail for {name} belongs to the account {holders[0]!r}. Take the address "
                        "from there first, with `spamfilter account address remove`."
                    )
                tx = accounts.create(connection, name)
                settings, servers = load_settings(tx), tx.site.trusted_authserv or ()
                tokenizer = Tokenizer(settings.stemming, trusted_servers=servers)
                generation = storage.describe(
                    TextModel.empty(0), settings.alpha_adaptive, tokenizer
                )
                generations.create(tx, generation)
                generations.make_live(tx, generation.id)
                staleness.start(replace(tx, site=self.database.site))
                account_id = tx.account_id
        return Account(self.database, account_id, name)


def wait_for_jobs(database: Database, account_ids: Iterable[int]) -> None:
    """Wait for the jobs that have begun, as they know tokens by ids that are about to change."""
    for account_id in account_ids:
        with lock(database, f"job-{account_id}"):
            pass


def named(among: Iterable[Account], name: str) -> Account | None:
    """Return the account of exactly that name, or the only one that differs in letter case."""
    folded = name.casefold()
    alike = [account for account in among if account.name.casefold() == folded]
    return alike[0] if len(alike) == 1 else next((a for a in alike if a.name == name), None)


def _refuse_clash(name: str, taken: Iterable[str]) -> None:
    """Refuse a name that differs from another only in letter case, which mail servers ignore.

    The default account's name is always taken, since any command may make that account.
    """
    for other in (*taken, DEFAULT_ACCOUNT):
        if name not in (other, DEFAULT_ACCOUNT) and name.casefold() == other.casefold():
            raise SpamFilterError(
                f"{name!r} differs from the account {other!r} only in letter case, which mail "
                "servers ignore. Choose another name."
            )
