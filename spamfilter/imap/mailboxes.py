"""Adding, testing, changing and removing an account's mailboxes."""

import shlex
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass

from spamfilter.app.accounts import DEFAULT_ACCOUNT, Account, Store
from spamfilter.errors import NotFoundError, SpamFilterError
from spamfilter.imap import secrets
from spamfilter.imap.client import connect
from spamfilter.imap.login import Login, LoginError, one_line
from spamfilter.imap.survey import Planned, Survey, survey
from spamfilter.store import history
from spamfilter.store.database import Transaction
from spamfilter.store.imap import deliveries as imap_deliveries
from spamfilter.store.imap import folders, mailboxes
from spamfilter.store.imap.mailboxes import MailboxRecord
from spamfilter.store.locks import lock
from spamfilter.terms import now

MAX_MAILBOXES = 20  # each has a thread and a connection while it is watched


@dataclass(frozen=True)
class MailboxStatus:
    record: MailboxRecord
    plan: list[Planned]
    waiting: int  # messages still to be fetched
    error: str | None

    @property
    def moves_mail(self) -> bool:
        return self.record.moving and not self.record.obstacle

    @property
    def sync_is_due(self) -> bool:
        asked, synced = self.record.asked_at, self.record.synced_at
        return self.record.confirmed and not (synced and asked and synced >= asked)


@dataclass(frozen=True)
class Mailbox:
    """A handle with no state of its own, like an Account."""

    store: Store
    account: Account
    id: int

    @contextmanager
    def write(self) -> Iterator[Transaction]:
        with self.account.write() as tx:
            self.record_in(tx)  # it may have been removed in the middle of a sync
            yield tx

    def syncing(self) -> AbstractContextManager[None]:
        """Wait until no other process syncs this mailbox."""
        return lock(self.store.database, f"imap-{self.id}")

    def record(self) -> MailboxRecord:
        with self.account.read() as tx:
            return self.record_in(tx)

    def record_in(self, tx: Transaction) -> MailboxRecord:
        for record in mailboxes.listed(tx):
            if record.id == self.id:
                return record
        raise NotFoundError("That mailbox was removed, or was never added.")

    def status(self) -> MailboxStatus:
        with self.account.read() as tx:
            record, waiting = self.record_in(tx), folders.count_waiting(tx, self.id)
        readable = secrets.unseal(self.store.config, record.secret)
        error = record.error if readable else self._lost_secret(record)
        return MailboxStatus(record, [Planned(**folder) for folder in record.plan], waiting, error)

    def wishes(self) -> tuple[object, object]:
        """These change when the owner asks for a sync, and when a label may call for a move."""
        with self.account.read() as tx:
            record = self.record_in(tx)
            return record.asked_at, record.moving and history.last_change(tx)

    def login(self) -> Login:
        record = self.record()
        secret = secrets.unseal(self.store.config, record.secret)
        if secret is None:
            raise LoginError(self._lost_secret(record))
        return _login(record, secret, record.oauth)

    def test(self) -> None:
        """Connect, and bring the plan up to date."""
        self._keep(_survey(self.store, self.login(), self.record().chosen))

    def change_secret(self, secret: str, *, oauth: bool = False) -> None:
        """The old one stays unless the new one works."""
        record = self.record()
        login = _login(record, one_line(secret, "token command" if oauth else "password"), oauth)
        found = _survey(self.store, login, record.chosen)
        self._keep(found, secret=secrets.seal(self.store.config, secret), oauth=oauth, error=None)

    def ask_for_sync(self) -> None:
        """Whoever watches the mailbox syncs it soon. It also agrees to a first sync's plan."""
        self.change(confirmed=True, asked_at=now())

    def set_moving(self, moving: bool) -> None:
        """Labels and verdicts from before this moment move nothing."""
        with self.write() as tx:
            record = self.record_in(tx)
            if moving and record.obstacle:
                raise SpamFilterError(f"{record.name} stays read-only. {record.obstacle}")
            if moving != record.moving:
                for query in (imap_deliveries.fresh_or_relabelled, imap_deliveries.wanted):
                    deliveries = query(tx, self.id)
                    for delivery in deliveries:
                        delivery.fresh, delivery.wanted = False, None
                        delivery.label = delivery.own_label
                    imap_deliveries.save(tx, self.id, deliveries)
                mailboxes.change(tx, self.id, moving=moving)

    def note_fault(self, sentence: str) -> None:
        """For its status, until a sync succeeds."""
        with suppress(SpamFilterError):  # the fault may be the store's
            self.change(error=sentence)

    def change(self, **values: object) -> None:
        with self.write() as tx:
            mailboxes.change(tx, self.id, **values)

    def remove(self) -> str | None:
        """Its stored mail and labels stay. Returns a warning if a move may be left half done."""
        with self.write() as tx:
            unfinished = bool(imap_deliveries.begun(tx, self.id))
            mailboxes.remove(tx, self.id)
        warning = "A move was under way. Look in Inbox and Junk for a message that is in both."
        return warning if unfinished else None

    def _keep(self, found: Survey, **values: object) -> None:
        self.change(plan=_stored(found), obstacle=found.obstacle, asked_at=now(), **values)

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
    with account.read() as tx:
        return [Mailbox(store, account, record.id) for record in mailboxes.listed(tx)]


def failing(account: Account) -> list[str]:
    """The names of those whose last sync failed."""
    with account.read() as tx:
        return [record.name for record in mailboxes.listed(tx) if record.error]


def named(store: Store, account: Account, name: str | None) -> Mailbox:
    """An only mailbox needs no name."""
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
    """Of all accounts."""
    with store.database.transaction() as connection:
        owners = mailboxes.confirmed(connection)
    accounts = {account.name: account for account in store.accounts()} if owners else {}
    return [Mailbox(store, accounts[name], key) for key, name in owners.items() if name in accounts]


def add(
    store: Store, account: Account, login: Login, name: str = "", junk: str = "", archive: str = ""
) -> Mailbox:
    """Test the connection and keep it, read-only. Nothing is fetched before `ask_for_sync`."""
    name = one_line(name.strip() or login.username, "mailbox's name")
    chosen = {place: n.strip() for place, n in (("junk", junk), ("archive", archive)) if n.strip()}
    with account.read() as tx:
        _check_room(tx, login, name)
    found = _survey(store, login, chosen)
    with account.write() as tx:
        _check_room(tx, login, name)
        mailbox_id = mailboxes.add(
            tx,
            **vars(login) | {"secret": secrets.seal(store.config, login.secret)},
            name=name,
            chosen=chosen,
            plan=_stored(found),
            obstacle=found.obstacle,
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


def _survey(store: Store, login: Login, chosen: Mapping[str, str]) -> Survey:
    with connect(store, login) as client:
        return survey(client, chosen, store.config.imap_newest)


def _stored(found: Survey) -> list[dict[str, object]]:
    return [folder._asdict() for folder in found.plan]
