"""Mail that the owner keeps is learned as good: what they answer, star or file.

People also keep spam, so a folder of their own that is mostly like Junk is left out.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from spamfilter.app.learning import kept
from spamfilter.app.learning.labels import NO_LABEL, Action, apply_labels
from spamfilter.app.parallel import batched
from spamfilter.imap.connection.session import Flags, ImapSession
from spamfilter.imap.mailboxes import Mailbox
from spamfilter.imap.places import ALL, JUNK, FolderMap
from spamfilter.store import history, messages
from spamfilter.store.imap import folders
from spamfilter.store.imap.deliveries import CAME_STARRED, not_from
from spamfilter.store.imap.folders import Copy, Folder
from spamfilter.terms import Label, LabelSource


def learn_kept(
    mailbox: Mailbox, action: Action, folder: Folder, filed: set[int], flags: Flags
) -> None:
    """Label a folder's kept mail as good, unless it is marked as junk or was last in Junk."""
    by_owner, starred = (filed | flags.answered) - flags.junk, flags.starred - flags.junk
    if not (by_owner or starred):
        return
    with mailbox.account.read() as tx:
        stored = folders.stored_in(tx, folder, by_owner, not_from(JUNK))
        stored |= folders.stored_in(tx, folder, starred, not_from(JUNK), ~CAME_STARRED)
        ids = history.never_labelled(tx, stored.values())
    for page in batched(ids):
        with mailbox.write() as tx:
            labelled = kept.label_kept(tx, action, page)
            mailbox.note_labels(tx, action.id, folder.name, len(labelled))


def really_filed(
    session: ImapSession, folder_map: FolderMap, filed: Iterable[Copy]
) -> dict[Folder, set[int]]:
    """Return these copies' UIDs by folder, less those among all mail that were not archived.

    Some servers show the Trash among all mail, so that deleting looks like archiving.
    """
    uids: dict[Folder, set[int]] = defaultdict(set)
    for copy in filed:
        uids[copy.folder].add(copy.uid)
    for folder in [folder for folder in uids if folder.place == ALL]:
        session.reopen(folder)
        infos, elsewhere = session.infos(sorted(uids[folder]), fingerprints=True), set()
        for name in ["INBOX", *folder_map.not_kept] if infos else ():
            elsewhere |= session.fingerprints_in(name, infos, set())
        uids[folder] = {info.uid for info in infos if info.fingerprint not in elsewhere}
    return uids


def learn_folders(
    mailbox: Mailbox, action: Action, to_judge: Mapping[str, Folder], flags: dict[str, Flags]
) -> list[str]:
    """Label what the first sync has stored of these folders. Return those that are like Junk."""
    ids: dict[str, list[int]] = {}
    waiting: dict[str, list[int]] = {}
    with mailbox.account.read() as tx:
        for name, folder in to_judge.items():
            stored = folders.stored_in(tx, folder)
            unmarked = (key for uid, key in stored.items() if uid not in flags[name].junk)
            # A first sync may last for days, and a folder with nothing to learn is not scored.
            if unlabelled := history.never_labelled(tx, unmarked):
                ids[name], waiting[name] = list(stored.values()), unlabelled
    like_junk = []
    for name in kept.least_like_junk_first(mailbox.account, ids):
        with mailbox.account.read() as tx:
            unlabelled = history.never_labelled(tx, waiting[name])  # Another may hold them too.
            is_spam = unlabelled and kept.is_like_junk(tx, ids[name])
        if is_spam:
            like_junk.append(name)
        elif unlabelled:
            kept.learn_folder(mailbox.account, action, unlabelled)
            with mailbox.write() as tx:
                mailbox.note_labels(tx, action.id, name, len(unlabelled))
    return like_junk


def forget_folder(mailbox: Mailbox, action: Action, folder: Folder) -> None:
    """Take off the good labels that a folder gave before enough of it had come to judge it."""
    with mailbox.account.read() as tx:
        ids = set(folders.stored_in(tx, folder).values())
        for other in folders.listed(tx, mailbox.id):
            if other != folder and other.place != ALL:  # It may have given the label.
                ids -= set(folders.stored_in(tx, other).values())
    for page in batched(sorted(ids)):
        with mailbox.write() as tx:
            labels = {
                key: NO_LABEL
                for key, state in messages.states(tx, page).items()
                if (state.label, state.label_source) == (Label.HAM, LabelSource.FOLDER)
            }
            apply_labels(tx, action, labels)
            mailbox.note_labels(tx, action.id, folder.name, len(labels))


def is_like_junk(mailbox: Mailbox, folder: Folder) -> bool:
    """Return whether the mail that is followed in a folder is mostly spam."""
    with mailbox.account.read() as tx:
        return kept.is_like_junk(tx, list(folders.stored_in(tx, folder).values()))
