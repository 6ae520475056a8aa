"""Working through a mailbox's queue: in which order, how far, and what need not be downloaded."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from imapclient import exceptions

from spamfilter.app.learning.labels import Action
from spamfilter.app.parallel import batched
from spamfilter.app.progress import Progress
from spamfilter.app.senders.sent import record_sent
from spamfilter.app.upkeep.refresh import refresh
from spamfilter.imap.budget import Budget
from spamfilter.imap.connection.message_info import Fetched, MessageInfo
from spamfilter.imap.connection.refusals import says_throttled
from spamfilter.imap.connection.session import ImapSession
from spamfilter.imap.mailboxes import Mailbox
from spamfilter.imap.moves import own_folders
from spamfilter.imap.places import ALL, JUNK, OWN, SENT, FolderMap
from spamfilter.imap.sync import listing, storing
from spamfilter.mail import MAX_MESSAGE_BYTES, parse
from spamfilter.store.imap import folders
from spamfilter.store.imap.folders import FIRST, Folder, QueuedCopy
from spamfilter.terms import now

FIRST_BATCH_SIZE, BATCH_SIZE = 25, 250
ROUNDS_BEFORE_RETRAIN = 3
MAX_DROPS = 3  # a message over which the connection was lost this often is tried once a day


@dataclass
class SyncSummary:
    """What one sync did."""

    stored: int = 0
    spam: int = 0  # labels
    ham: int = 0
    left_out: int = 0  # doubtful labels, after a first sync
    moved: Counter[str] = field(default_factory=Counter)  # by the place they went to
    like_junk: list[str] = field(default_factory=list)  # the folders that it left out for that
    sent: int = 0  # sent messages whose recipients were noted
    oversize: int = 0
    unfetched: int = 0  # the server would not give them, or they are over budget
    over_budget: bool = False


class _Item(NamedTuple):
    folder: Folder
    copy: QueuedCopy


class Downloader:
    """Fetches and stores the queued mail of one sync."""

    def __init__(
        self, mailbox: Mailbox, session: ImapSession, folder_map: FolderMap, progress: Progress
    ) -> None:
        self.mailbox, self.session, self.folder_map = mailbox, session, folder_map
        self.progress, self.summary = progress, SyncSummary()
        self.budget = Budget(mailbox.store.config, mailbox.record().downloaded)
        self._not_kept: set[str] = set()  # fingerprints
        self._looked_at: dict[str, set[int]] = defaultdict(set)

    def fetch_first(self, action: Action, learn_folders: Callable[[], None]) -> None:
        """Fetch what the first sync still lacks, the newest of both classes in turn."""
        queue = self.queue(first_sync=True)
        done = 0
        for number, items in enumerate(_rounds(queue)):
            # An early retrain makes the filter useful before the first sync ends.
            if number == ROUNDS_BEFORE_RETRAIN:
                learn_folders()
                if action.changed:
                    refresh(self.mailbox.account, progress=self.progress)
            self._fetch_all(items, action, done, len(queue))
            done += len(items)
            if self.summary.over_budget:
                return

    def fetch_new(self, action: Action) -> None:
        """Fetch all other queued mail."""
        queue = self.queue(first_sync=False)
        self._fetch_all(queue, action, 0, len(queue))

    def queue(self, *, first_sync: bool) -> list[_Item]:
        """Return the copies that the first sync still lacks, or else all other queued ones."""
        by_name, yesterday = listing.followed_folders(self.mailbox), now() - timedelta(days=1)
        with self.mailbox.account.read() as tx:
            return [
                _Item(by_name[name], copy)
                for name in reversed(self.folder_map.places)
                if name in by_name
                for copy in folders.waiting(tx, by_name[name].id)
                if (copy.queue == FIRST) == first_sync
                if copy.drops < MAX_DROPS or (copy.dropped_at or yesterday) <= yesterday
            ]

    def _fetch_all(self, items: list[_Item], action: Action, done: int, total: int) -> None:
        for folder, page in _pages(items):
            self.progress("Fetching", done, total)
            done += len(page)
            if folder.name not in self.folder_map.places:  # It has just been left out.
                continue
            if not self.budget.allows(1, first_sync=page[0].queue == FIRST):
                self.summary.over_budget = True
                return
            try:
                self._fetch(folder, {copy.uid: copy for copy in page}, action)
            except (OSError, exceptions.IMAPClientAbortError) as error:
                if not says_throttled(error):
                    with self.mailbox.write() as tx:
                        folders.note_drop(tx, folder.id, (copy.uid for copy in page))
                raise
            finally:
                self._count_traffic()

    def _count_traffic(self) -> None:
        if self.session.downloaded:
            self.budget.spend(self.session.downloaded)
            self.session.downloaded = 0
            self.mailbox.change(downloaded=self.budget.by_hour)

    def _fetch(self, folder: Folder, page: dict[int, QueuedCopy], action: Action) -> None:
        self.session.reopen(folder)
        if folder.place == SENT:
            for headers in self.session.headers(list(page)):
                # Only its first words tell a reply from a request to unsubscribe.
                replies = [uid for uid, header in headers.items() if parse(header).is_reply]
                starts = self.session.starts(replies)
                mail = (header + starts.get(uid, b"") for uid, header in headers.items())
                self.summary.sent += record_sent(self.mailbox.account, mail).messages
                listing.leave_out(self.mailbox, folder, headers)
            return
        infos = self.session.infos(list(page), fingerprints=True)
        wanted = self._wanted(folder, infos, page)
        listing.leave_out(self.mailbox, folder, [info.uid for info in {*infos} - {*wanted}])
        is_first = next(iter(page.values())).queue == FIRST
        for batch in self._batches(wanted, first_sync=is_first):
            kept = [c for c in batch if c.raw.strip() and len(c.raw) <= MAX_MESSAGE_BYTES]
            skipped = {copy.info.uid for copy in batch} - {copy.info.uid for copy in kept}
            listing.leave_out(self.mailbox, folder, skipped)
            if is_first:  # The owner may have undone the earlier batches meanwhile.
                action.id = storing.first_action(self.mailbox)
            elif folder.place == OWN:
                kept = own_folders.follow(self.mailbox, folder, kept, page)
            self.summary.stored += storing.store_batch(
                self.mailbox, folder, kept, page, action, self.folder_map
            )

    def _wanted(
        self, folder: Folder, infos: list[MessageInfo], page: dict[int, QueuedCopy]
    ) -> list[MessageInfo]:
        """Return the messages that are to be stored or followed."""
        if folder.place == OWN:  # Old mail that turns up there matters only if it was seen before.
            known = own_folders.known(self.mailbox, infos)
            infos = [
                info
                for info in infos
                if page[info.uid].queue == FIRST
                or info.fingerprint in known
                or info.arrived >= page[info.uid].new_since
            ]
        if folder.place == ALL and infos:
            for name in self.folder_map.not_kept:
                self._not_kept |= self.session.fingerprints_in(name, infos, self._looked_at[name])
            self.session.reopen(folder)
            infos = [info for info in infos if info.fingerprint not in self._not_kept]
            infos = [info for info in infos if b"\\draft" not in info.flags]
        small = [
            info
            for info in infos
            if info.size <= MAX_MESSAGE_BYTES and not self.budget.is_beyond(info.size)
        ]
        self.summary.oversize += len(infos) - len(small)
        return [info for info in small if info.size]

    def _batches(self, infos: list[MessageInfo], *, first_sync: bool) -> Iterator[list[Fetched]]:
        """Yield the messages: from the store if they are there, else as the budget allows."""
        # Without MOVE an original is expunged for its copy, so that copy must be seen whole.
        is_moving_safe = self.session.client.has_capability("MOVE")
        missing = {info.uid: info for info in infos}
        for batch in storing.from_store(self.mailbox, infos, even_if_moving=is_moving_safe):
            yield batch
            for copy in batch:
                del missing[copy.info.uid]
        self._count_traffic()
        affordable, size = [], 0
        for info in sorted(missing.values(), reverse=True):
            size += info.size
            if not self.budget.allows(size, first_sync=first_sync):
                self.summary.over_budget = True
                break
            affordable.append(info)
        yield from self.session.download(affordable)


def _rounds(queue: list[_Item]) -> Iterator[list[_Item]]:
    """Yield ever larger shares of the queue, each with the newest of Junk and of the rest."""
    undated = datetime.min.replace(tzinfo=UTC)
    newest = sorted(
        queue,
        key=lambda i: (i.copy.arrived_at or undated, -_turn(i.folder), i.copy.uid),
        reverse=True,
    )
    spam = [item for item in newest if item.folder.place == JUNK and not item.copy.drops]
    ham = [item for item in newest if item.folder.place != JUNK and not item.copy.drops]
    # A share is fetched folder by folder, so among many folders a small one would make tiny pages.
    limit = BATCH_SIZE * max(len({item.folder for item in ham}) - 1, 1)
    start, size = 0, min(FIRST_BATCH_SIZE, BATCH_SIZE)
    while items := spam[start : start + size] + ham[start : start + size]:
        yield items
        start += size
        size = min(2 * size, limit)
    if dropped := [item for item in newest if item.copy.drops]:
        yield dropped


def _pages(items: list[_Item]) -> Iterator[tuple[Folder, list[QueuedCopy]]]:
    """Yield the copies by folder. Any that may have cost a connection come last, and alone."""
    by_folder = defaultdict(list)
    for folder, copy in items:
        if not copy.drops:
            by_folder[folder].append(copy)
    for folder, copies in sorted(by_folder.items(), key=lambda item: _turn(item[0])):
        for page in batched(copies, BATCH_SIZE):
            yield folder, page
    for folder, copy in sorted(items, key=lambda item: item.copy.drops):
        if copy.drops:
            yield folder, [copy]


def _turn(folder: Folder) -> int:
    """Return how late a folder's copy of a message is fetched.

    A copy gives no label to mail that an earlier one left without. So own folders, which may yet be
    left out, come after the others, and the folder of all mail after those.
    """
    return {OWN: 1, ALL: 2}.get(folder.place, 0)
