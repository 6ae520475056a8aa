"""Adding, testing, changing and removing an account's mailboxes."""

import shlex
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from spamfilter.app.accounts import DEFAULT_ACCOUNT, Account, Store
from spamfilter.errors import NotFoundError, SpamFilterError
from spamfilter.imap import secrets
from spamfilter.imap.client import connect
from spamfilter.imap.folders import ARCHIVE, JUNK
from spamfilter.imap.login import Login, LoginError, one_line
from spamfilter.imap.survey import PlannedFolder, survey
from spamfilter.store import history
from spamfilter.store.database import Transaction
from spamfilter.store.imap import deliveries, folders, mailboxes
from spamfilter.store.imap.deliveries import MOVING, TO_MOVE, UNDECIDED
from spamfilter.store.imap.mailboxes import MailboxRecord
from spamfilter.store.locks import lock
from spamfilter.terms import now

MAX_MAILBOXES = 20  # each has a thread and a connection while it is watched


@dataclass(frozen=True)
class MailboxStatus:
    """What the Mailboxes page and `imap list` show of a mailbox."""

    record: MailboxRecord
    plan: list[PlannedFolder]
    waiting: int  # messages still to be fetched
    error: str | None

    @property
    def moves_mail(self) -> bool:
        """Whether moving is on, and the server allows it."""
        return self.record.moving and not self.record.read_only_reason

    @property
    def sync_is_due(self) -> bool:
        """Whether the owner has asked for a sync since the last one began."""
        asked, synced = self.record.asked_at, self.record.synced_at
        return self.record.confirmed and not (synced and asked and synced >= asked)


class SyncTriggers(NamedTuple):
    """The values whose change makes a watcher sync at once."""

    asked_at: datetime | None  # when the owner last asked for a sync
    last_label_change: int  # 0 while moving is off, as a label then moves nothing


@dataclass(frozen=True)
class Mailbox:
    """A handle on one IMAP mailbox. Like an Account, it has no state of its own."""

    store: Store
    account: Account
    id: int

    @contextmanager
    def write(self) -> Iterator[Transaction]:
        """Yield a write transaction, or raise NotFoundError if the mailbox is gone."""
        with self.account.write() as tx:
            self.record_in(tx)  # it may have been removed in the middle of a sync
            yield tx

    def syncing(self) -> AbstractContextManager[None]:
        """Return the lock that lets one process at a time sync this mailbox."""
        return lock(self.store.database, f"imap-{self.id}")

    def record(self) -> MailboxRecord:
        """Return its stored record."""
        with self.account.read() as tx:
            return self.record_in(tx)

    def record_in(self, tx: Transaction) -> MailboxRecord:
        """Return its stored record, as this transaction sees it."""
        for record in mailboxes.listed(tx):
            if record.id == self.id:
                return record
        raise NotFoundError("That mailbox was removed, or was never added.")

    def status(self) -> MailboxStatus:
        """Return its record with its plan, backlog and last error."""
        with self.account.read() as tx:
            record, waiting = self.record_in(tx), folders.count_waiting(tx, self.id)
        readable = secrets.unseal(self.store.config, record.secret)
        error = record.error if readable else self._lost_secret(record)
        plan = [PlannedFolder(**folder) for folder in record.plan]
        return MailboxStatus(record, plan, waiting, error)

    def triggers(self) -> SyncTriggers:
        """Return the values whose change calls for a sync."""
        with self.account.read() as tx:
            record = self.record_in(tx)
            return SyncTriggers(record.asked_at, history.last_change(tx) if record.moving else 0)

    def login(self) -> Login:
        """Return its login, with the secret decrypted."""
        record = self.record()
        secret = secrets.unseal(self.store.config, record.secret)
        if secret is None:
            raise LoginError(self._lost_secret(record))
        return _login(record, secret, record.oauth)

    def test(self) -> None:
        """Connect, and bring the plan up to date."""
        self.change(
            **_survey(self.store, self.login(), self.record().named_folders), asked_at=now()
        )

    def change_secret(self, secret: str, *, oauth: bool = False) -> None:
        """Save a new password or token command, if it works."""
        record = self.record()
        login = _login(record, one_line(secret, "token command" if oauth else "password"), oauth)
        found = _survey(self.store, login, record.named_folders)
        sealed = secrets.seal(self.store.config, secret)
        self.change(**found, asked_at=now(), secret=sealed, oauth=oauth, error=None)

    def ask_for_sync(self) -> None:
        """Have whoever watches the mailbox sync it soon, and agree to a first sync's plan."""
        self.change(confirmed=True, asked_at=now())

    def set_moving(self, moving: bool) -> None:
        """Turn moving on or off. Labels and verdicts from before this moment move nothing."""
        with self.write() as tx:
            record = self.record_in(tx)
            if moving and record.read_only_reason:
                raise SpamFilterError(f"{record.name} stays read-only. {record.read_only_reason}")
            if moving != record.moving:
                pending = deliveries.matching(tx, self.id, UNDECIDED | TO_MOVE)
                for delivery in pending:
                    delivery.may_auto_move = False
                    delivery.move_target = None
                    delivery.handled_label = delivery.person_label
                deliveries.save(tx, self.id, pending)
                mailboxes.change(tx, self.id, moving=moving)

    def note_fault(self, sentence: str) -> None:
        """Show this error in its status until a sync succeeds."""
        with suppress(SpamFilterError):  # the fault may be the store's
            self.change(error=sentence)

    def change(self, **values: object) -> None:
        """Set these columns of its record."""
        with self.write() as tx:
            mailboxes.change(tx, self.id, **values)

    def remove(self) -> str | None:
        """Remove it but not its mail, and return a warning if a move may be left half done."""
        with self.write() as tx:
            unfinished = deliveries.matching(tx, self.id, MOVING)
            mailboxes.remove(tx, self.id)
        warning = "A move was under way. Look in Inbox and Junk for a message that is in both."
        return warning if unfinished else None

    def _lost_secret(self, record: MailboxRecord) -> str:
        account = "" if self.account.name == DEFAULT_ACCOUNT else f"--account {self.account.name} "
        command = f"spamfilter {account}imap password {shlex.quote(record.name)}"
        what, how = (
            ("token command", f"with `{command} --token-command COMMAND`")
            if record.oauth
            else ("password", f"on the Mailboxes page, or with `{command}`")
        )
        return (
            f"The {what} cannot be read without the {secrets.KEY_FILE} that it was saved under, "
            f"which no backup holds. Enter it again {how}."
        )


def listed(store: Store, account: Account) -> list[Mailbox]:
    """Return an account's mailboxes."""
    with account.read() as tx:
        return [Mailbox(store, account, record.id) for record in mailboxes.listed(tx)]


def failing(account: Account) -> list[str]:
    """Return the names of the mailboxes whose last sync failed."""
    with account.read() as tx:
        return [record.name for record in mailboxes.listed(tx) if record.error]


def named(store: Store, account: Account, name: str | None) -> Mailbox:
    """Return the mailbox of that name or, for None, the only one."""
    with account.read() as tx:
        records = mailboxes.listed(tx)
    if not records:
        raise NotFoundError("There is no mailbox yet. Add one with `spamfilter imap add`.")
    found = [r for r in records if name is None or r.name.casefold() == name.strip().casefold()]
    if len(found) != 1:
        start = f"There is no mailbox {name!r}." if name else "There are several mailboxes."
        raise NotFoundError(f"{start} Name one of: {', '.join(r.name for r in records)}.")
    return Mailbox(store, account, found[0].id)


def to_watch(store: Store) -> list[Mailbox]:
    """Return the mailboxes of all accounts whose first sync has been agreed to."""
    with store.database.transaction() as connection:
        owners = mailboxes.confirmed(connection)
    accounts = {account.name: account for account in store.accounts()} if owners else {}
    return [Mailbox(store, accounts[name], key) for key, name in owners.items() if name in accounts]


def add(
    store: Store, account: Account, login: Login, name: str = "", junk: str = "", archive: str = ""
) -> Mailbox:
    """Test a login and store it as a read-only mailbox. Nothing is fetched until `ask_for_sync`."""
    name = one_line(name.strip() or login.username, "mailbox's name")
    typed = {JUNK: junk.strip(), ARCHIVE: archive.strip()}
    named_folders = {place: folder for place, folder in typed.items() if folder}
    with account.read() as tx:
        _check_room(tx, login, name)
    found = _survey(store, login, named_folders)
    with account.write() as tx:
        _check_room(tx, login, name)
        mailbox_id = mailboxes.add(
            tx,
            **vars(login) | {"secret": secrets.seal(store.config, login.secret)},
            name=name,
            named_folders=named_folders,
            **found,
            confirmed=False,
            moving=False,
        )
    return Mailbox(store, account, mailbox_id)


def _check_room(tx: Transaction, login: Login, name: str) -> None:
    records = mailboxes.listed(tx)
    for record in records:
        same_server = (record.host, record.port) == (login.host, login.port)
        if same_server and record.username.casefold() == login.username.casefold():
            raise SpamFilterError(
                f"That mailbox is already added, as {record.name}. "
                "Change its password, or remove it first."
            )
        if record.name.casefold() == name.casefold():
            raise SpamFilterError(f"A mailbox is already called {name}. Give another name.")
    if len(records) >= MAX_MAILBOXES:
        raise SpamFilterError(f"An account has at most {MAX_MAILBOXES} mailboxes. Remove one.")


def _login(record: MailboxRecord, secret: str, oauth: bool) -> Login:
    return Login(record.host, record.port, record.starttls, record.username, secret, oauth)


def _survey(store: Store, login: Login, named_folders: Mapping[str, str]) -> dict[str, object]:
    """Connect, and return what was found as columns of the mailbox's record."""
    with connect(store, login) as client:
        plan, reason = survey(client, named_folders, store.config.imap_newest)
    return {"plan": [folder._asdict() for folder in plan], "read_only_reason": reason}
