"""One sync: read the folders, learn from the owner's moves, then make this filter's own."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import UTC, datetime

from spamfilter.app.messages.labels import Action
from spamfilter.app.model import reclassify
from spamfilter.app.parallel import batched
from spamfilter.app.progress import Progress, silent
from spamfilter.errors import SpamFilterError
from spamfilter.imap import fetch, filter_moves, survey, user_moves
from spamfilter.imap import uids as tracking
from spamfilter.imap.client import connect
from spamfilter.imap.fetch import Fetched
from spamfilter.imap.folders import ALL
from spamfilter.imap.mailboxes import Mailbox
from spamfilter.imap.session import Session
from spamfilter.imap.uids import AGAIN, FIRST, NEW
from spamfilter.mail import MAX_MESSAGE_BYTES
from spamfilter.store.imap.folders import Folder

PAGE = 250


@dataclass
class Synced:
    stored: int = 0
    spam: int = 0  # labels
    ham: int = 0
    moved: Counter[str] = field(default_factory=Counter)  # by the place they went to
    oversize: int = 0
    unread: int = 0  # the server would not give them; the next sync asks again


def sync(mailbox: Mailbox, progress: Progress = silent) -> Synced:
    with mailbox.syncing(), connect(mailbox.store, mailbox.login()) as client:
        return Sync(mailbox, Session(client), progress).run()


class Sync:
    """For a caller that holds `mailbox.syncing()`. It may be killed at any point."""

    def __init__(self, mailbox: Mailbox, session: Session, progress: Progress) -> None:
        self.mailbox, self.session, self.progress = mailbox, session, progress
        self.started_at, self.record = datetime.now(UTC), mailbox.record()
        self.layout = survey.read_layout(session.client, self.record.chosen)
        self.done = Synced()
        self._not_kept: set[bytes] = set()  # Message-IDs
        self._looked_at: dict[str, set[int]] = defaultdict(set)

    def run(self) -> Synced:
        self.mailbox.change(obstacle=survey.obstacle(self.session.client, self.layout))
        tracking.keep_to(self.mailbox, self.layout)
        self._catch_up()
        if due := filter_moves.decide(self.mailbox):
            for move in due:
                self._move(move)
            self._catch_up()
        self.done.unread = self.mailbox.status().waiting
        self.mailbox.change(synced_at=self.started_at, error=None)
        return self.done

    def _catch_up(self) -> None:
        for name in self.layout.places:
            self._list(name)
        if not self.mailbox.record().learned_at:
            first = fetch.first_action(self.mailbox)
            self._fetch_waiting(first, FIRST)
            fetch.end_first_sync(self.mailbox, self.progress)
            self._count(first)
        action = Action("move", bulk=False)
        self._fetch_waiting(action, FIRST, AGAIN, NEW)
        self._expunge_originals()
        filter_moves.finish(self.mailbox)
        user_moves.learn_from_moves(self.mailbox, action)
        self._count(action)
        if action.changed:
            reclassify.refresh(self.mailbox.account, progress=self.progress)

    def _count(self, action: Action) -> None:
        self.done.spam += action.spam
        self.done.ham += action.ham

    def _list(self, name: str) -> None:
        uidvalidity = self.session.examine(name)
        folder = next((f for f in tracking.folders(self.mailbox) if f.name == name), None)
        followed = tracking.followed(self.mailbox, folder) if folder else []
        if folder is None or folder.uidvalidity != uidvalidity:
            folder = self._start(name, uidvalidity, len(followed))
            followed = tracking.followed(self.mailbox, folder)
        lowest = min(followed, default=folder.next_uid)
        present = set(self.session.search("ALL", lowest))
        tracking.update(self.mailbox, folder, present, set(self.session.search("DELETED", lowest)))

    def _start(self, name: str, uidvalidity: int, followed: int) -> Folder:
        """Its newest mail; after the first sync also as much as before, and all that is new."""
        most, uids = (
            max(self.mailbox.store.config.imap_newest, followed),
            self.session.search("ALL"),
        )
        glances = survey.by_age(self.session.client, uids, most)
        glances = [glance for glance in glances if b"\\deleted" not in glance.flags]
        if self.record.learned_at:
            since = fetch.new_since(self.record)
            most = max(most, sum(glance.arrived >= since for glance in glances))
        taken, next_uid = [glance.uid for glance in glances[:most]], max(uids, default=0) + 1
        place = self.layout.places[name]
        return tracking.start(self.mailbox, name, place, uidvalidity, next_uid, taken)

    def _fetch_waiting(self, action: Action, *reasons: str) -> None:
        """Junk comes first, so that a first sync leaves mail that is on both sides as ham."""
        folders = {folder.name: folder for folder in tracking.folders(self.mailbox)}
        work = []
        for name in reversed(self.layout.places):
            waiting = tracking.waiting(self.mailbox, folders[name])
            for reason in reasons:
                uids = [uid for uid, why in waiting.items() if why == reason]
                work += [(folders[name], page, reason) for page in batched(uids, PAGE)]
        fetched, total = 0, sum(len(page) for _, page, _ in work)
        for folder, page, reason in work:
            self.progress("Fetching", fetched, total)
            late = reason == FIRST and NEW in reasons  # the first sync could not get it
            self._fetch(folder, page, AGAIN if late else reason, action)
            fetched += len(page)

    def _fetch(self, folder: Folder, uids: list[int], reason: str, action: Action) -> None:
        self.session.reopen(folder)
        glances = survey.glances(self.session.client, uids)
        oversize = [glance.uid for glance in glances if glance.size > MAX_MESSAGE_BYTES]
        tracking.leave_out(self.mailbox, folder, oversize)
        self.done.oversize += len(oversize)
        if folder.place == ALL and glances:
            for name in self.layout.not_kept:
                self._not_kept |= self.session.message_ids(name, glances, self._looked_at[name])
            self.session.reopen(folder)
        for batch in self.session.fetch([g for g in glances if g.uid not in oversize]):
            unfit = [copy.glance.uid for copy in batch if not self._is_fit(folder, copy)]
            tracking.leave_out(self.mailbox, folder, unfit)
            fit = [copy for copy in batch if copy.glance.uid not in unfit]
            self.done.stored += fetch.take_in(self.mailbox, folder, fit, reason, action)

    def _is_fit(self, folder: Folder, copy: Fetched) -> bool:
        if not copy.raw.strip() or len(copy.raw) > MAX_MESSAGE_BYTES:
            return False
        return folder.place != ALL or not (
            b"\\draft" in copy.glance.flags or fetch.field(copy.raw, "message-id") in self._not_kept
        )

    def _move(self, move: filter_moves.Move) -> None:
        self.session.reopen(move.source, write=True)
        present = set(self.session.search("UNDELETED", move.all_uids[0]))
        move = filter_moves.begin(self.mailbox, move, present)
        if move.uids:
            self.session.move_or_copy(move.all_uids, self.layout.folder_for(move.to) or "")
            filter_moves.accepted(self.mailbox, move)
            self.done.moved[move.to] += len(move.all_uids)

    def _expunge_originals(self) -> None:
        if not self.session.client.has_capability("UIDPLUS"):
            return
        for folder, uids in filter_moves.copied(self.mailbox).items():
            self.session.reopen(folder, write=True)
            self.session.expunge(uids)
            self._list(folder.name)
            if set(uids) & set(tracking.followed(self.mailbox, folder)):
                raise SpamFilterError(
                    f"The server lets mail be copied from {folder.name}, but not removed. "
                    "Get that right, or turn moving off and delete the second copies."
                )
