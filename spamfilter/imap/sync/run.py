"""One sync: read the folders, learn from the owner's moves, then make this filter's own."""

from collections import defaultdict
from collections.abc import Container
from datetime import timedelta
from functools import cached_property, partial

from imapclient import exceptions

from spamfilter.app.learning.kept import inferring
from spamfilter.app.learning.labels import Action
from spamfilter.app.learning.stats import account_stats
from spamfilter.app.progress import Progress, silent
from spamfilter.app.upkeep.refresh import refresh
from spamfilter.errors import SpamFilterError
from spamfilter.imap import survey
from spamfilter.imap.connection.refusals import ThrottledError, is_closed, throttled
from spamfilter.imap.connection.session import Flags, ImapSession
from spamfilter.imap.mailboxes import Mailbox
from spamfilter.imap.moves import by_filter, by_owner, kept
from spamfilter.imap.moves.junk_marks import learn_from_marks
from spamfilter.imap.places import JUNK, OWN, SENT, UNSURE, Choices
from spamfilter.imap.sync import listing, storing
from spamfilter.imap.sync.download import Downloader, SyncSummary
from spamfilter.store.imap import folders
from spamfilter.store.imap.folders import AGAIN, FIRST, Folder, NewUids
from spamfilter.terms import ActionKind, now

# In a folder that is new to it, a sync looks for rescued and filed mail among this many messages.
MAX_RESCUES_IN_NEW_FOLDER = 500
# If a server will not send more messages than this, a first sync takes that for throttling, and
# stays open for up to MAX_THROTTLE_TIME.
MAX_DAMAGED = 3
MAX_THROTTLE_TIME = timedelta(days=3)


def sync(mailbox: Mailbox, progress: Progress = silent) -> SyncSummary:
    """Connect, and sync a mailbox once."""
    with mailbox.syncing(), mailbox.connect() as session:
        return Sync(mailbox, session, progress).run()


class Sync:
    """One sync, for a caller that holds `mailbox.syncing()`. It may be killed at any point."""

    def __init__(self, mailbox: Mailbox, session: ImapSession, progress: Progress) -> None:
        self.mailbox, self.session, self.progress = mailbox, session, progress
        self.started_at = now()
        self.record = mailbox.record()
        self.folder_map = survey.read_folder_map(session.client, Choices.of(self.record))
        self.flags: dict[str, Flags] = defaultdict(lambda: Flags(set(), set(), set()))  # by folder
        self.downloader = Downloader(mailbox, session, self.folder_map, progress)
        self.summary = self.downloader.summary

    def run(self) -> SyncSummary:
        """Learn from the folders, make the moves that are due, and return what was done."""
        reason = survey.read_only_reason(self.session.client, self.folder_map)
        self.mailbox.change(read_only_reason=reason)
        self._list_all()
        self._first_sync()
        self._catch_up()
        if due := by_filter.decide(self.mailbox):
            for move in due:
                self._move(move)
            self._list_all()
            self._catch_up()
        self.summary.unfetched = self.mailbox.status().waiting
        self.mailbox.change(synced_at=self.started_at, error=None)
        return self.summary

    def _first_sync(self) -> None:
        """Fetch what the first sync lacks. Mail that the server cannot read does not hold it open.

        Such mail stays queued, and gets its folder's label whenever it does come.
        """
        action = Action(ActionKind.SYNC, counts_only=True)
        is_open = not self.record.learned_at
        if is_open:
            storing.first_action(self.mailbox)
        try:
            self.downloader.fetch_first(action, partial(self._learn_folders, action))
            self._learn_folders(action)
            if is_open and self._lacks_much():
                raise throttled("it refuses many messages")
        except ThrottledError as error:
            self._learned(action)
            if is_open:
                left = f"The first sync is unfinished, with {self.mailbox.status().waiting:,} left"
                error.args = (f"{error} {left} to fetch, and will resume where it stopped.",)
            raise
        self._learned(action)
        if is_open and not self.summary.over_budget:
            refresh(self.mailbox.account, progress=self.progress)
            storing.end_first_sync(self.mailbox)
            self.summary.left_out = account_stats(self.mailbox.account).left_out

    def _learn_folders(self, action: Action) -> None:
        """Judge the owner's folders by what else the first sync has learned, and learn them."""
        if not self.record.learned_at and (to_judge := self._followed(self.folder_map.to_judge)):
            action.id = storing.first_action(self.mailbox)
            self._leave_out(kept.learn_folders(self.mailbox, action, to_judge, self.flags))

    def _leave_out(self, like_junk: list[str]) -> None:
        """Stop reading the folders that have turned out to be like Junk."""
        if not like_junk:
            return
        if not self.record.learned_at:
            action = inferring()
            for folder in self._followed(like_junk).values():
                kept.forget_folder(self.mailbox, action, folder)
            self._learned(action)
        choices = Choices.of(self.mailbox.record())
        for name in like_junk:
            choices = choices.with_folder(name, learned=False, like_junk=True)
        self.mailbox.change(left_out_folders=choices.left_out_folders)
        self.folder_map = survey.read_folder_map(self.session.client, choices)
        self.downloader.folder_map = self.folder_map
        listing.unfollow_outdated(self.mailbox, self.folder_map)
        self.summary.like_junk += like_junk

    def _followed(self, names: Container[str]) -> dict[str, Folder]:
        followed = listing.followed_folders(self.mailbox)
        return {name: folder for name, folder in followed.items() if name in names}

    def _lacks_much(self) -> bool:
        """Return whether so much of the first sync was refused that damage does not explain it.

        A throttle passes, so what is still refused after some days is taken for damaged too.
        """
        if self.summary.over_budget or now() - self.record.created_at > MAX_THROTTLE_TIME:
            return False
        return len(self.downloader.queue(first_sync=True)) > MAX_DAMAGED

    def _catch_up(self) -> None:
        """Fetch new mail, close this filter's moves, and learn from the owner's."""
        action = Action(ActionKind.MOVE, counts_only=False)
        sent_before = self.summary.sent
        self.downloader.fetch_new(action)
        if self.summary.sent > sent_before:  # trust changes verdicts
            refresh(self.mailbox.account, progress=self.progress)
        self._expunge_originals()
        by_filter.finish(self.mailbox)
        self._learn_from_owner(action)

    def _learn_from_owner(self, action: Action) -> None:
        """Learn from the owner's moves, then their junk marks, then the mail that they keep."""
        mailbox, inferred = self.mailbox, inferring()
        with mailbox.account.read() as tx:
            changed = folders.with_events(tx, mailbox.id)
        to_judge = self._followed(changed & self.folder_map.to_judge)
        self._leave_out([name for name, f in to_judge.items() if kept.is_like_junk(mailbox, f)])
        filed = by_owner.learn_from_moves(mailbox, action)
        uids = kept.really_filed(self.session, self.folder_map, filed)
        for name, folder in self._followed(self.flags).items():
            flags = self.flags[name]
            learn_from_marks(
                mailbox, self.session, folder, flags.junk, by_person=action, inferred=inferred
            )
            kept.learn_kept(mailbox, inferred, folder, uids.get(folder, set()), flags)
        self._learned(action, inferred)

    def _learned(self, *actions: Action) -> None:
        self.summary.spam += sum(action.spam for action in actions)
        self.summary.ham += sum(action.ham for action in actions)
        if any(action.changed for action in actions):
            refresh(self.mailbox.account, progress=self.progress)

    def _list_all(self) -> None:
        followed = listing.followed_folders(self.mailbox)
        for name, place in self.folder_map.places.items():
            try:
                self._list(name, followed.get(name))
            except exceptions.IMAPClientError as error:
                if place not in (OWN, SENT) or not is_closed(error):
                    raise
        listing.unfollow_outdated(self.mailbox, self.folder_map)

    def _list(self, name: str, folder: Folder | None) -> None:
        place, uidvalidity = self.folder_map.places[name], self.session.examine(name)
        followed = listing.followed(self.mailbox, folder) if folder else []
        if folder is None or (folder.place, folder.uidvalidity) != (place, uidvalidity):
            uids = self.session.search("ALL")
            reason = FIRST if self._is_learned_whole(name, folder) else AGAIN
            if place != OWN or reason == FIRST:
                taken = self._to_follow(uids, len(followed))
            elif folder is None and self._may_be_rescues:
                taken = dict.fromkeys(uids[-MAX_RESCUES_IN_NEW_FOLDER:])
            else:
                taken = {}
            next_uid = max(uids, default=0) + 1
            folder = listing.start(self.mailbox, name, place, uidvalidity, next_uid, taken, reason)
            followed = list(taken)
        lowest = min(followed, default=folder.next_uid)
        present = set(self.session.search("ALL", lowest))
        flagged = set(self.session.search("DELETED", lowest) if present else ())
        listing.update(self.mailbox, folder, present, flagged)
        if present and place not in (JUNK, SENT):
            self.flags[name] = self.session.flags(lowest)

    def _is_learned_whole(self, name: str, before: Folder | None) -> bool:
        """Return whether the mail that a folder holds already is to get the folder's label."""
        place = self.folder_map.places[name]
        if place == OWN:  # One that is found later may be Junk by another name.
            return self.record.first_action is None
        is_newly_chosen = self.folder_map.chosen.get(name, False) and not (
            before and before.place != OWN
        )
        return place not in (SENT, UNSURE) and (is_newly_chosen or not self.record.learned_at)

    def _to_follow(self, uids: list[int], followed: int) -> NewUids:
        """Return a folder's newest mail: after the first sync, as much as before and all new."""
        limit = max(self.mailbox.store.config.imap_newest, followed)
        uids = survey.candidates(uids, limit)
        infos = sorted(self.session.infos(uids), reverse=True)
        unreadable = sorted({*uids} - {info.uid for info in infos}, reverse=True)
        infos = [info for info in infos if b"\\deleted" not in info.flags]
        if self.record.learned_at:
            since = listing.new_since(self.record)
            limit = max(limit, sum(info.arrived >= since for info in infos))
        return dict.fromkeys(unreadable[:limit]) | {i.uid: i.arrived for i in infos[:limit]}

    @cached_property
    def _may_be_rescues(self) -> bool:
        """Whether a newly found folder may hold rescued mail, and is no old one by another name.

        A folder of the owner's counts too, as it may once have been Junk.
        """
        followed = listing.followed_folders(self.mailbox).values()
        return self.record.first_action is not None and all(
            self.folder_map.places.get(folder.name) == folder.place
            and (folder.place == OWN or self._uidvalidity(folder) == folder.uidvalidity)
            for folder in followed
            if folder.place in (JUNK, UNSURE, OWN)
        )

    def _uidvalidity(self, folder: Folder) -> int:
        return int(self.session.client.folder_status(folder.name, ["UIDVALIDITY"])[b"UIDVALIDITY"])

    def _move(self, move: by_filter.Move) -> None:
        self.session.reopen(move.source, write=True)
        present = set(self.session.search("UNDELETED", move.all_uids[0]))
        move = by_filter.begin(self.mailbox, move, present)
        if move.uids:
            self.session.move_or_copy(move.all_uids, self.folder_map.folder_for(move.to) or "")
            by_filter.note_accepted(self.mailbox, move)
            self.summary.moved[move.to] += len(move.all_uids)

    def _expunge_originals(self) -> None:
        if not self.session.client.has_capability("UIDPLUS"):
            return
        for folder, uids in by_filter.originals_to_expunge(self.mailbox).items():
            self.session.reopen(folder, write=True)
            self.session.expunge(uids)
            self._list(folder.name, listing.followed_folders(self.mailbox)[folder.name])
            if set(uids) & set(listing.followed(self.mailbox, folder)):
                raise SpamFilterError(
                    f"The server lets mail be copied from {folder.name}, but not removed. "
                    "Get that right, or turn moving off and delete the second copies."
                )
