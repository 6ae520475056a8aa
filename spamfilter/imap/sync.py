"""One sync: read the folders, learn from the owner's moves, then make this filter's own."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from spamfilter.app.messages.labels import Action
from spamfilter.app.model.check import account_stats
from spamfilter.app.parallel import batched
from spamfilter.app.progress import Progress, silent
from spamfilter.app.refresh import refresh
from spamfilter.errors import SpamFilterError
from spamfilter.imap import fetch, filter_moves, survey, tracking, user_moves
from spamfilter.imap.client import connect
from spamfilter.imap.fetch import Fetched
from spamfilter.imap.folders import ALL
from spamfilter.imap.mailboxes import Mailbox
from spamfilter.imap.session import Session
from spamfilter.imap.tracking import AGAIN, FIRST, NEW
from spamfilter.mail import MAX_MESSAGE_BYTES
from spamfilter.store.imap import folders
from spamfilter.store.imap.folders import Folder
from spamfilter.terms import ActionKind, now

BATCH_SIZE = 250


@dataclass
class SyncSummary:
    """What one sync did."""

    stored: int = 0
    spam: int = 0  # labels
    ham: int = 0
    left_out: int = 0  # doubtful labels, after a first sync
    moved: Counter[str] = field(default_factory=Counter)  # by the place they went to
    oversize: int = 0
    unfetched: int = 0  # the server would not give them; the next sync asks again


def sync(mailbox: Mailbox, progress: Progress = silent) -> SyncSummary:
    """Connect, and sync a mailbox once."""
    with mailbox.syncing(), connect(mailbox.store, mailbox.login()) as client:
        return Sync(mailbox, Session(client), progress).run()


class Sync:
    """One sync, for a caller that holds `mailbox.syncing()`. It may be killed at any point."""

    def __init__(self, mailbox: Mailbox, session: Session, progress: Progress) -> None:
        self.mailbox, self.session, self.progress = mailbox, session, progress
        self.started_at = now()
        self.record = mailbox.record()
        self.layout = survey.read_layout(session.client, self.record.named_folders)
        self.summary = SyncSummary()
        self._not_kept: set[bytes] = set()  # Message-IDs
        self._looked_at: dict[str, set[int]] = defaultdict(set)

    def run(self) -> SyncSummary:
        """Learn from the folders, make the moves that are due, and return what was done."""
        reason = survey.read_only_reason(self.session.client, self.layout)
        self.mailbox.change(read_only_reason=reason)
        tracking.unfollow_outdated(self.mailbox, self.layout)
        self._catch_up()
        if due := filter_moves.decide(self.mailbox):
            for move in due:
                self._move(move)
            self._catch_up()
        self.summary.unfetched = self.mailbox.status().waiting
        self.mailbox.change(synced_at=self.started_at, error=None)
        return self.summary

    def _catch_up(self) -> None:
        """List and fetch every folder, close this filter's moves, and learn from the owner's."""
        for name in self.layout.places:
            self._list(name)
        if not self.mailbox.record().learned_at:
            first = fetch.first_action(self.mailbox)
            self._fetch_waiting(first, FIRST)
            fetch.end_first_sync(self.mailbox, self.progress)
            self._count(first)
            self.summary.left_out = account_stats(self.mailbox.account).left_out
        action = Action(ActionKind.MOVE, bulk=False)
        self._fetch_waiting(action, FIRST, AGAIN, NEW)
        self._expunge_originals()
        filter_moves.finish(self.mailbox)
        user_moves.learn_from_moves(self.mailbox, action)
        self._count(action)
        if action.changed:
            refresh(self.mailbox.account, progress=self.progress)

    def _count(self, action: Action) -> None:
        self.summary.spam += action.spam
        self.summary.ham += action.ham

    def _list(self, name: str) -> None:
        uidvalidity = self.session.examine(name)
        folder = tracking.followed_folders(self.mailbox).get(name)
        followed = tracking.followed(self.mailbox, folder) if folder else []
        if folder is None or folder.uidvalidity != uidvalidity:
            folder = self._start(name, uidvalidity, len(followed))
            followed = tracking.followed(self.mailbox, folder)
        lowest = min(followed, default=folder.next_uid)
        present = set(self.session.search("ALL", lowest))
        tracking.update(self.mailbox, folder, present, set(self.session.search("DELETED", lowest)))

    def _start(self, name: str, uidvalidity: int, followed: int) -> Folder:
        """Follow a folder's newest mail: after the first sync, as much as before and all new."""
        limit = max(self.mailbox.store.config.imap_newest, followed)
        uids = self.session.search("ALL")
        infos = survey.newest_first(self.session.client, uids, limit)
        infos = [info for info in infos if b"\\deleted" not in info.flags]
        if self.record.learned_at:
            since = fetch.new_since(self.record)
            limit = max(limit, sum(info.arrived >= since for info in infos))
        taken = [info.uid for info in infos[:limit]]
        next_uid = max(uids, default=0) + 1
        place = self.layout.places[name]
        return tracking.start(self.mailbox, name, place, uidvalidity, next_uid, taken)

    def _fetch_waiting(self, action: Action, *reasons: str) -> None:
        """Fetch the queued mail, Junk first, so that mail on both sides ends up as ham."""
        by_name = tracking.followed_folders(self.mailbox)
        work = []
        for name in reversed(self.layout.places):
            with self.mailbox.account.read() as tx:
                waiting = folders.waiting(tx, by_name[name].id)
            for reason in reasons:
                uids = [uid for uid, why in waiting.items() if why == reason]
                work += [(by_name[name], page, reason) for page in batched(uids, BATCH_SIZE)]
        fetched, total = 0, sum(len(page) for _, page, _ in work)
        for folder, page, reason in work:
            self.progress("Fetching", fetched, total)
            late = reason == FIRST and NEW in reasons  # the first sync could not get it
            self._fetch(folder, page, AGAIN if late else reason, action)
            fetched += len(page)

    def _fetch(self, folder: Folder, uids: list[int], reason: str, action: Action) -> None:
        self.session.reopen(folder)
        infos = survey.message_infos(self.session.client, uids)
        oversize = [info.uid for info in infos if info.size > MAX_MESSAGE_BYTES]
        tracking.leave_out(self.mailbox, folder, oversize)
        self.summary.oversize += len(oversize)
        if folder.place == ALL and infos:
            for name in self.layout.not_kept:
                self._not_kept |= self.session.message_ids(name, infos, self._looked_at[name])
            self.session.reopen(folder)
        for batch in self.session.fetch([info for info in infos if info.uid not in oversize]):
            skipped = [copy.info.uid for copy in batch if not self._is_storable(folder, copy)]
            tracking.leave_out(self.mailbox, folder, skipped)
            kept = [copy for copy in batch if copy.info.uid not in skipped]
            if reason == FIRST:  # its owner may have undone the earlier batches meanwhile
                action.id = fetch.first_action(self.mailbox).id
            self.summary.stored += fetch.store_batch(self.mailbox, folder, kept, reason, action)

    def _is_storable(self, folder: Folder, copy: Fetched) -> bool:
        if not copy.raw.strip() or len(copy.raw) > MAX_MESSAGE_BYTES:
            return False
        return folder.place != ALL or not (
            b"\\draft" in copy.info.flags or fetch.header(copy.raw, "message-id") in self._not_kept
        )

    def _move(self, move: filter_moves.Move) -> None:
        self.session.reopen(move.source, write=True)
        present = set(self.session.search("UNDELETED", move.all_uids[0]))
        move = filter_moves.begin(self.mailbox, move, present)
        if move.uids:
            self.session.move_or_copy(move.all_uids, self.layout.folder_for(move.to) or "")
            filter_moves.note_accepted(self.mailbox, move)
            self.summary.moved[move.to] += len(move.all_uids)

    def _expunge_originals(self) -> None:
        if not self.session.client.has_capability("UIDPLUS"):
            return
        for folder, uids in filter_moves.originals_to_expunge(self.mailbox).items():
            self.session.reopen(folder, write=True)
            self.session.expunge(uids)
            self._list(folder.name)
            if set(uids) & set(tracking.followed(self.mailbox, folder)):
                raise SpamFilterError(
                    f"The server lets mail be copied from {folder.name}, but not removed. "
                    "Get that right, or turn moving off and delete the second copies."
                )
