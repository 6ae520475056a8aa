"""A whole account: labels from the folder, or the Gmail labels, that each message is under."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import takewhile

from spamfilter.errors import Option
from spamfilter.importers.entries import Entry, LeftOut, Mail, Skipped
from spamfilter.importers.file import File
from spamfilter.importers.folder_names import LEFT_OUT, Role, decoded, role_of, role_of_name
from spamfilter.importers.kinds import Kind, in_maildir
from spamfilter.importers.messages import read_file
from spamfilter.mail.headers import decode_header, find_header_block, topmost_fields
from spamfilter.mail.sent import read_sent
from spamfilter.terms import Label, LabelSource

FolderPath = tuple[str, ...]

NO_LABEL = ("Nothing says whether it is spam. Give it ", Option.LABEL, ".")
_OWN_VERDICT = "this filter called it spam, and it never learns from its own verdicts"
_STAMP = (
    re.compile(rb"(?im)^x-spam-checker-version:\s*spamfilter"),
    re.compile(rb"(?im)^x-spam-flag:\s*yes"),
)
# Mail that was moved here keeps the labels that it had in Gmail.
_OUTRANK_GMAIL_LABELS = (Role.JUNK, Role.TRASH, Role.DRAFTS, Role.SENT)
_MAILBOX_SUFFIX = re.compile(r"(?i)\.(sbd|mbox|imapmbox|mbx|mbs)$")


@dataclass
class AccountFolders:
    """The mail folders of an account. `note` every file, then `settle`, then `read` each."""

    name: str  # of the folder given: a Maildir may itself be the Junk folder
    folders: set[FolderPath] = field(default_factory=set)
    maildirs: set[FolderPath] = field(default_factory=set)
    has_takeout: bool = False
    sent_ids: set[bytes] = field(default_factory=set)
    _wrapper_depth: int = 0
    _is_whole_account: bool = False

    def note(self, kind: Kind, file: File) -> None:
        """Record a file's folder, and the Message-IDs in it if it holds sent mail."""
        if _is_takeout(kind, file):
            self.has_takeout = True
        elif not file.named:
            folder = _folder(kind, file)
            self.folders.add(folder)
            if in_maildir(file):
                self.maildirs.add(folder)
            if role_of(folder) in (Role.SENT, Role.DRAFTS):
                for entry in read_file(file):
                    if isinstance(entry, Mail) and (message_id := _message_id(entry)):
                        self.sent_ids.add(message_id)

    def settle(self) -> set[Role]:
        """End the survey, and return the roles found."""
        levels = zip(*self.folders, strict=False)
        self._wrapper_depth = len(list(takewhile(_only_wraps, levels)))
        roles = {role_of(self._shown(folder)) for folder in self.folders}
        self._is_whole_account = bool(
            roles & {Role.INBOX, Role.ALL} or (self.maildirs and Role.JUNK in roles)
        )
        return roles

    def read(self, kind: Kind, file: File) -> Iterator[Entry]:
        """Yield a file's mail, labelled by its folder or its Gmail labels."""
        folder = self._shown(_folder(kind, file))
        role = role_of(folder)
        takeout = _is_takeout(kind, file) and role not in _OUTRANK_GMAIL_LABELS
        name = "/".join(folder)
        for entry in read_file(file):
            if isinstance(entry, Skipped):
                yield entry
            elif isinstance(entry, LeftOut):
                yield replace(entry, folder=name)
            elif takeout and (gmail := _gmail_folder(entry.raw)):
                yield _labelled(entry, *gmail)
            elif takeout and role is Role.OWN:
                yield Skipped(entry.source, NO_LABEL)
            elif kind is Kind.TEXT or (
                role is Role.OWN and not (self._is_whole_account and folder)
            ):
                yield Skipped(file.source, NO_LABEL)
                return
            elif role is Role.ALL and _message_id(entry) in self.sent_ids:
                yield LeftOut(entry.source, name, Role.SENT.value)
            else:
                yield _labelled(entry, name, role)

    def _shown(self, folder: FolderPath) -> FolderPath:
        """Return the folder without the directories that wrap the whole account."""
        if inner := folder[self._wrapper_depth :]:
            return inner
        own = folder[-1:] or _names(self.name, maildir=True)
        role = role_of(own)
        if folder in self.maildirs:
            # Above other folders, a Maildir is the Inbox whatever its directory is called.
            return own if role is not Role.OWN and len(self.folders) == 1 else ("Inbox",)
        return own if folder and role is not Role.OWN else ()


def _message_id(mail: Mail) -> bytes:
    return topmost_fields(mail.raw).get("message-id", b"").strip()


def _only_wraps(names: tuple[str, ...]) -> bool:
    """Return whether a directory holds all the folders, and is no Inbox or Junk itself."""
    return len(set(names)) == 1 and role_of_name(names[0]) not in (Role.INBOX, Role.JUNK)


def _labelled(mail: Mail, folder: str, role: Role) -> Mail | LeftOut:
    if role in LEFT_OUT:
        sent = read_sent(mail.raw) if role is Role.SENT else None
        return LeftOut(mail.source, folder, role.value, sent)
    if role is Role.JUNK and stamped_as_spam(mail.raw):
        return LeftOut(mail.source, folder, _OWN_VERDICT)
    label = Label.SPAM if role is Role.JUNK else Label.HAM
    return Mail(mail.source, mail.raw, label, LabelSource.FOLDER, folder)


def stamped_as_spam(raw: bytes) -> bool:
    """Return whether the message carries this filter's own spam verdict."""
    # Another filter further along may have put a stamp of its own on top.
    start, end, _ = find_header_block(raw)
    return all(line.search(raw[start:end]) for line in _STAMP)


def _folder(kind: Kind, file: File) -> FolderPath:
    """Return the mail folder that a file is, or lies in, from its path."""
    parts = file.parts
    if in_maildir(file):
        parts = parts[:-2]
    elif kind is not Kind.MBOX or file.name == "mbox" or file.suffix == ".eml":
        parts = parts[:-1]
    if kind is Kind.EMLX:  # Junk.mbox/<id>/Data/4/Messages/1.emlx
        boxes = [place for place, part in enumerate(parts) if _MAILBOX_SUFFIX.search(part)]
        parts = parts[: boxes[-1] + 1] if boxes else parts
    return tuple(name for part in parts for name in _names(part, in_maildir(file)))


def _names(part: str, maildir: bool) -> FolderPath:
    """Return the folder names in a directory's name. Maildir++ writes ".Archive.2025"."""
    part = _MAILBOX_SUFFIX.sub("", part)
    dotted = maildir and (part.startswith(".") or part.upper().startswith(("INBOX.", "[GMAIL].")))
    return tuple(decoded(name) for name in (part.split(".") if dotted else [part]) if name)


def _is_takeout(kind: Kind, file: File) -> bool:
    """Return whether the file is a Gmail export.

    Google writes its thread id first. Labels alone can be forged, so they never outrank a folder.
    """
    if kind is not Kind.MBOX or in_maildir(file):
        return False
    if file.head[:1024].partition(b"\n")[2].startswith(b"X-GM-THRID:"):
        return True
    fields = topmost_fields(file.head)
    if "x-gmail-labels" not in fields or "x-mozilla-status" in fields:
        return False
    return file.named or role_of(_folder(kind, file)) in (Role.OWN, Role.UNCLEAR, Role.ALL)


def _gmail_folder(raw: bytes) -> tuple[str, Role] | None:
    """Return the Gmail label that decides, and its role. Mail with none is archived."""
    fields = topmost_fields(raw)
    if fields.keys().isdisjoint(("x-gm-thrid", "x-gmail-labels")):
        return None
    value = decode_header(fields.get("x-gmail-labels", b"")[:4096])
    labels = [label.strip(' "') for label in re.findall(r'\s*"[^"]*"|[^,]+', value)]
    roles = {role_of_name(label.removeprefix("[Imap]/")): label for label in reversed(labels)}
    role = next((role for role in Role if role in roles), Role.OWN)
    return ("Archived", Role.ARCHIVE) if role in (Role.OWN, Role.ALL) else (roles[role], role)
