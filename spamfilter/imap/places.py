"""Which of a mailbox's folders are synced, and what each is for."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from spamfilter.errors import SpamFilterError
from spamfilter.importers.folder_names import NOT_KEPT, Role, role_of, role_of_name
from spamfilter.store.imap.mailboxes import MailboxRecord

# Places. ALL is Gmail's stand-in for an Archive, which shows the mail of other folders too.
INBOX, JUNK, ARCHIVE, ALL = "inbox", "junk", "archive", "all"
UNSURE = "unsure"  # the folder that the owner chose for unsure mail
OWN = "own"  # a folder of the owner's, which is learned unless it is like Junk
SENT = "sent"  # the Sent folder, of which only headers are read

Listing = Iterable[tuple[Iterable[bytes], bytes | None, str]]  # flags, separator and name
_FLAGS = {
    b"\\trash": Role.TRASH,
    b"\\drafts": Role.DRAFTS,
    b"\\sent": Role.SENT,
    b"\\junk": Role.JUNK,
    b"\\archive": Role.ARCHIVE,
    b"\\all": Role.ALL,
    b"\\flagged": Role.OTHER,  # Flagged and Important show mail that lies elsewhere.
    b"\\important": Role.OTHER,
}
_FOR_GOOD_MAIL = (Role.OWN, Role.INBOX, Role.ARCHIVE)


def side_of(place: str) -> str:
    """Return a place's side: JUNK, UNSURE, or INBOX for every folder in which mail is kept."""
    return place if place in (JUNK, UNSURE) else INBOX


class ListedFolder(NamedTuple):
    """A folder as the server lists it, with the role that its flags give it."""

    name: str
    path: tuple[str, ...]
    flagged: Role | None

    @property
    def role(self) -> Role:
        """Its role by flag, else by a top folder's name: Projects/Spam is somebody's work."""
        return self.flagged or (role_of_name(self.path[0]) if len(self.path) == 1 else Role.OWN)


class Choices(NamedTuple):
    """What the owner has said of a mailbox's folders, as columns of its record."""

    named_folders: dict[str, str]
    ham_folders: list[str]  # learned as good, whatever their mail looks like
    left_out_folders: dict[str, bool]

    @classmethod
    def of(cls, record: MailboxRecord) -> "Choices":
        """Return the choices in a mailbox's record."""
        return cls(record.named_folders, record.ham_folders, record.left_out_folders)

    def with_folder(self, name: str, *, learned: bool, like_junk: bool = False) -> "Choices":
        """Return the choices with one folder learned as good, or left out."""
        ham = [other for other in self.ham_folders if other != name]
        left_out = {other: why for other, why in self.left_out_folders.items() if other != name}
        if learned:
            return Choices(self.named_folders, [*ham, name], left_out)
        return Choices(self.named_folders, ham, left_out | {name: like_junk})


@dataclass(frozen=True)
class FolderMap:
    """The folders that are synced, each with its place."""

    # Folders are listed in this order. Junk follows the kept mail, so that a message which is
    # rescued meanwhile is missed until the next sync, and never seen on both sides.
    places: dict[str, str]
    not_kept: list[str]  # what also lies in one of these folders does not count as archived
    folders: list[ListedFolder]  # all that there are, beside the Inbox
    chosen: dict[str, bool]  # whether to learn it, where the owner said so of it or of its parent
    to_judge: set[str]  # learned as good only if they are not like Junk
    left_out: list[str]  # the folders for good mail that are not read

    def folder_for(self, place: str) -> str | None:
        """Return the name of the first folder in that place, if there is one."""
        return next((name for name, its in self.places.items() if its == place), None)

    def own_folder(self, typed: str) -> str:
        """Return the server's name for a folder that the owner wants learned, or left out."""
        name = _named(self.folders, typed.strip()).name
        if self.places.get(name) not in (OWN, ARCHIVE) and name not in self.left_out:
            problem = f"{name!r} is no folder for good mail that you received."
            raise SpamFilterError(f"{problem} Name another, or rename it.")
        return name


def map_folders(listing: Listing, choices: Choices, shared: tuple[str, ...] = ()) -> FolderMap:
    """Map the folders in an answer to LIST, by the owner's choice, else flags, else names.

    Those whose names start as in `shared` are other people's, and left out unless they are chosen.
    """
    folders, (named_folders, ham_folders, _) = _selectable(listing), choices

    def having(role: Role) -> list[ListedFolder]:
        flagged = [folder for folder in folders if folder.flagged is role]
        return flagged or [folder for folder in folders if folder.role is role]

    junk = [_named(folders, named_folders[JUNK])] if JUNK in named_folders else having(Role.JUNK)
    tops = (
        [_named(folders, named_folders[ARCHIVE])]
        if ARCHIVE in named_folders
        else having(Role.ARCHIVE)
    )
    everything = [folder for folder in folders if folder.flagged is Role.ALL]
    if everything and ARCHIVE not in named_folders and not any(top.flagged for top in tops):
        tops = everything[:1]
    # A top folder may hold nothing but folders, and then it is not among those listed.
    by_name = [f.path[:1] for f in folders if role_of_name(f.path[0]) is Role.ARCHIVE]
    roots = {top.path for top in tops} or set(by_name)
    roots |= {folder.path for folder in folders if folder.name in ham_folders}
    places = {
        folder.name: ALL if folder in everything else ARCHIVE
        for folder in folders
        if folder in tops or any(_is_filed_under(folder, root) for root in roots)
        if folder not in junk
    }
    unsure = [f for f in folders if f.name == named_folders.get(UNSURE) and f not in junk]
    aside = {folder.path for folder in folders if folder.flagged in NOT_KEPT}
    aside |= {folder.path for folder in junk + unsure}
    not_kept = [
        folder.name
        for folder in folders
        if folder in unsure or folder.name not in places
        if role_of(folder.path) in NOT_KEPT or any(folder.path[: len(p)] == p for p in aside)
    ]
    own = {
        folder.name: OWN
        for folder in folders
        if not folder.flagged and role_of(folder.path) in _FOR_GOOD_MAIL
        if folder.name not in not_kept and folder.name not in places
    }
    places, chosen = own | places, _chosen(folders, choices)
    left_out = [
        name
        for name, place in places.items()
        if place != ALL and not chosen.get(name, not name.startswith(shared))
    ]
    not_kept += [name for name in left_out if name in chosen]
    places = {name: place for name, place in places.items() if name not in left_out}
    to_judge = {
        folder.name
        for folder in folders
        if places.get(folder.name) in (OWN, ARCHIVE) and folder not in tops + unsure
        if folder.name not in chosen
    }
    places |= {"INBOX": INBOX} | {folder.name: UNSURE for folder in unsure}
    places |= {folder.name: JUNK for folder in junk}
    places |= {f.name: SENT for f in folders if f.role is Role.SENT and f.name not in places}
    return FolderMap(places, not_kept, folders, chosen, to_judge, left_out)


def _chosen(folders: list[ListedFolder], choices: Choices) -> dict[str, bool]:
    """Return whether to learn each folder, by the choice for it or else for its nearest parent."""
    said = dict.fromkeys(choices.ham_folders, True) | dict.fromkeys(choices.left_out_folders, False)
    by_path = sorted((folder.path, said[folder.name]) for folder in folders if folder.name in said)
    return {
        f.name: is_ham for f in folders for path, is_ham in by_path if f.path[: len(path)] == path
    }


def _selectable(listing: Listing) -> list[ListedFolder]:
    folders = []
    for flags, separator, name in listing:
        lowered = {flag.lower() for flag in flags}
        if name.upper() != "INBOX" and not lowered & {b"\\noselect", b"\\nonexistent"}:
            path = name.split(separator.decode()) if separator else [name]
            role = next((role for flag, role in _FLAGS.items() if flag in lowered), None)
            # Some servers keep every folder under the Inbox.
            folders.append(ListedFolder(name, tuple(path[path[0].upper() == "INBOX" :]), role))
    return sorted(folders, key=lambda folder: folder.name)


def _is_filed_under(folder: ListedFolder, root: tuple[str, ...]) -> bool:
    """Return whether it is part of that archive, as Archive/2025 is and Archive/Sent is not."""
    below = folder.path[len(root) :]
    return (
        folder.path[: len(root)] == root
        and not folder.flagged
        and all(role_of_name(name) in _FOR_GOOD_MAIL for name in below)
    )


def _named(folders: list[ListedFolder], name: str) -> ListedFolder:
    exact = [folder for folder in folders if folder.name == name]
    found = exact or [folder for folder in folders if folder.name.casefold() == name.casefold()]
    if not found:
        names = ", ".join(folder.name for folder in folders[:40]) or "none"
        raise SpamFilterError(
            f"The mailbox has no folder {name!r} beside its Inbox. Add the mailbox with one of "
            f"those that it has: {names}."
        )
    if found[0].role is Role.TRASH:
        raise SpamFilterError(f"{name!r} is the Trash, which teaches nothing. Name another folder.")
    return found[0]
