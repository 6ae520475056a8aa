"""Adding, testing, changing and removing an account's mailboxes."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from spamfilter.app.accounts.accounts import DEFAULT_ACCOUNT, Account, Store
from spamfilter.errors import NotFoundError, SpamFilterError
from spamfilter.imap import budget, survey
from spamfilter.imap.connection import oauth, secrets
from spamfilter.imap.connection.client import connect
from spamfilter.imap.connection.login import Login, LoginError, check_allowed, one_line
from spamfilter.imap.connection.session import ImapSession
from spamfilter.imap.places import ARCHIVE, JUNK, Choices
from spamfilter.imap.survey import PlannedFolder
from spamfilter.store import history
from spamfilter.store.database import Transaction
from spamfilter.store.imap import actions, deliveries, folders, mailboxes
from spamfilter.store.imap.actions import FolderCount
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
    budget_note: str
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
        """Yield a write transaction, or raise NotFoundError if it is gone or disabled."""
        self.account.require_enabled()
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
        try:  # A connection that is open would hide this until it is next made.
            check_allowed(self.store, login_of(record, ""))
        except LoginError as refusal:
            error = str(refusal)
        plan = [PlannedFolder(**folder) for folder in record.plan]
        note = budget.plan_note(self.store.config, sum(folder.size for folder in plan))
        return MailboxStatus(record, plan, note, waiting, error)

    def triggers(self) -> SyncTriggers:
        """Return the values whose change calls for a sync."""
        self.account.require_enabled()
        with self.account.read() as tx:
            record = self.record_in(tx)
            return SyncTriggers(record.asked_at, history.last_change(tx) if record.moving else 0)

    def login(self) -> Login:
        """Return its login, with the secret decrypted."""
        record = self.record()
        secret = secrets.unseal(self.store.config, record.secret)
        if secret is None:
            raise LoginError(self._lost_secret(record))
        return login_of(record, secret)

    @contextmanager
    def connect(self) -> Iterator[ImapSession]:
        """Yield a signed-in session."""
        self.account.require_enabled()
        login = self.login()

        def keep(secret: str) -> None:
            if self.login() == login:  # The owner may have signed in anew meanwhile.
                self.change(secret=secrets.seal(self.store.config, secret))

        try:
            with connect(self.store, login, keep) as client:
                yield ImapSession(client)
        except oauth.ExpiredGrantError as error:
            command = self._command("sign-in", self.record())
            raise LoginError(
                f"{error} Sign in again on the Mailboxes page, or with `{command}`."
            ) from None

    def test(self, ham_folders: Sequence[str] = (), leave_out: Sequence[str] = ()) -> None:
        """Connect, and bring the plan up to date, with any more folders to learn or leave out."""
        choices = Choices.of(self.record())
        with self.connect() as session:
            found = survey.findings(self.store, session, choices, _typed(ham_folders, leave_out))
        self.change(**found, asked_at=now())

    def change_secret(self, secret: str, *, oauth: bool = False) -> None:
        """Save a new password or token command, if it works."""
        self.change_login(login_of(self.record(), "").with_secret(secret, oauth=oauth))

    def oauth_client(self, **typed: str) -> oauth.OAuthClient:
        """Return the client to sign in with: the one that is typed, else that of its grant."""
        record = self.record()
        grant = record.oauth_provider and secrets.unseal(self.store.config, record.secret)
        if grant and not typed["client_id"]:
            return oauth.OAuthClient.of_grant(grant)
        return oauth.OAuthClient.typed(login_of(record, ""), **typed)

    def change_login(self, login: Login) -> None:
        """Save a new way of signing in, if it works."""
        found = survey.try_login(self.store, login, Choices.of(self.record()))
        self.change(**found, asked_at=now(), error=None)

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
                    delivery.clear_target()
                    delivery.handled_label = delivery.person_label
                deliveries.save(tx, self.id, pending)
                mailboxes.change(tx, self.id, moving=moving)

    def note_labels(self, tx: Transaction, action_id: int | None, folder: str, count: int) -> None:
        """Add to an action in the history how many labels one of this mailbox's folders gave."""
        actions.add(tx, action_id, self.record_in(tx).name, {("", folder): count})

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
        with self.account.write() as tx:
            self.record_in(tx)
            unfinished = deliveries.matching(tx, self.id, MOVING)
            mailboxes.remove(tx, self.id)
        warning = "A move was under way. Look in Inbox and Junk for a message that is in both."
        return warning if unfinished else None

    def _command(self, verb: str, record: MailboxRecord) -> str:
        account = [] if self.account.name == DEFAULT_ACCOUNT else ["--account", self.account.name]
        return shlex.join(["spamfilter", *account, "imap", verb, record.name])

    def _lost_secret(self, record: MailboxRecord) -> str:
        command = self._command("password", record)
        what, how = (
            ("token command", f"with `{command} --token-command COMMAND`")
            if record.oauth
            else ("password", f"on the Mailboxes page, or with `{command}`")
        )
        if record.oauth_provider:
            what = "client id"
            command = self._command("sign-in", record)
            how = f"on the Mailboxes page, or with `{command} --client-id ID`"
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


def folders_of_action(account: Account, action_id: int) -> list[FolderCount]:
    """Return the mailboxes and folders that an action of the history concerns, with counts."""
    with account.read() as tx:
        return actions.folders_of(tx, action_id)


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
    store: Store,
    account: Account,
    login: Login,
    name: str = "",
    junk: str = "",
    archive: str = "",
    ham_folders: Sequence[str] = (),
    leave_out: Sequence[str] = (),
) -> Mailbox:
    """Test a login and store it as a read-only mailbox. Nothing is fetched until `ask_for_sync`."""
    name = one_line(name.strip() or login.username, "mailbox's name")
    typed = {JUNK: junk.strip(), ARCHIVE: archive.strip()}
    named_folders = {place: folder for place, folder in typed.items() if folder}
    with account.read() as tx:
        _check_room(tx, login, name)
    found = survey.try_login(
        store, login, Choices(named_folders, [], {}), _typed(ham_folders, leave_out)
    )
    with account.write() as tx:
        _check_room(tx, login, name)
        found |= {"name": name, "named_folders": named_folders}
        mailbox_id = mailboxes.add(tx, **found, confirmed=False, moving=False)
    return Mailbox(store, account, mailbox_id)


def _typed(ham_folders: Sequence[str], leave_out: Sequence[str]) -> dict[str, bool]:
    """Return whether each of these folders is to be learned."""
    typed = dict.fromkeys(ham_folders, True) | dict.fromkeys(leave_out, False)
    return {name: learned for name, learned in typed.items() if name.strip()}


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


def login_of(record: MailboxRecord, secret: str) -> Login:
    """Return a mailbox's login with that secret."""
    server = record.host, record.port, record.starttls
    return Login(
        *server, record.username, secret, record.oauth, record.oauth_provider, is_added=True
    )
