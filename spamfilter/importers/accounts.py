"""A whole account: labels from the folder, or the Gmail labels, that each message is under."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import takewhile

from spamfilter.errors import Option
from spamfilter.importers.entries import Entry, LeftOut, Mail, Skipped
from spamfilter.importers.file import File
from spamfilter.importers.folder_names import (
    LEFT_OUT,
    NOT_KEPT,
    Role,
    decoded,
    role_of,
    role_of_name,
)
from spamfilter.importers.kinds import Kind, in_maildir
from spamfilter.importers.messages import read_file
from spamfilter.mail import identity_of
from spamfilter.mail.headers import decode_header, find_header_block, topmost_fields
from spamfilter.mail.sent import read_sent
from spamfilter.terms import Label, LabelSource

FolderPath = tuple[str, ...]

NO_LABEL = ("Nothing says whether it is spam. Give it ", Option.LABEL, ".")
_OWN_VERDICT = "this filter called it spam, and it never learns from its own verdicts"
_MARKED = "a mail program marked it as junk, but did not move it"
_STAMP = (
    re.compile(rb"(?im)^x-spam-checker-version:\s*spamfilter"),
    re.compile(rb"(?im)^x-spam-flag:\s*yes"),
)
# Mail that was moved here keeps the labels that it had in Gmail.
_OUTRANK_GMAIL_LABELS = (Role.JUNK, Role.TRASH, Role.DRAFTS, Role.SENT)
_MAILBOX_SUFFIX = re.compile(r"(?i)\.(sbd|mbox|imapmbox|mbx|mbs)$")
_BELOW_A_ROOT = re.compile(r"(?i)(inbox|\[g(?:oogle )?mail\])([._-])(.+)")


@dataclass
class AccountFolders:
    """The mail folders of an account. `note` every file, then `settle`, then `read` each.

    Where there is an All Mail, `note_not_kept` every file before the first is read.
    """

    name: str  # of the folder given: a Maildir may itself be the Junk folder
    folders: set[FolderPath] = field(default_factory=set)
    maildirs: set[FolderPath] = field(default_factory=set)
    has_takeout: bool = False
    own_addresses: set[bytes] = field(default_factory=set)  # to which a Takeout was delivered
    not_kept: dict[bytes, Role] = field(default_factory=dict)  # by `_copy_key`
    keywords: dict[FolderPath, dict[str, bytes]] = field(default_factory=dict)  # by their letters
    _wrapper_depth: int = 0
    _is_whole_account: bool = False

    def note(self, kind: Kind, file: File) -> None:
        """Record a file's folder."""
        if _is_takeout(kind, file):
            self.has_takeout = True
            recipients = re.findall(rb"(?m)^Delivered-To: *(\S+@\S+)", file.head)
            self.own_addresses.update(address.lower() for address in recipients)
        elif not file.named:
            folder = _folder(kind, file)
            self.folders.add(folder)
            if in_maildir(file):
                self.maildirs.add(folder)

    def note_keywords(self, file: File) -> None:
        """Record a Maildir's dovecot-keywords, whose line "0 $Junk" names the flag "a"."""
        lines = re.findall(rb"(?m)^(\d\d?) (\S+)", file.head)
        self.keywords[file.parts[:-1]] = {chr(ord("a") + int(n)): word for n, word in lines}

    def note_not_kept(self, kind: Kind, file: File) -> None:
        """Record a file's mail if it is sent, junked or deleted, as All Mail may show it too."""
        if (role := role_of(self._shown(_folder(kind, file)))) in NOT_KEPT:
            for entry in read_file(file):
                if isinstance(entry, Mail):
                    self.not_kept[_copy_key(entry)] = role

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
            elif takeout and (gmail := _gmail_folder(entry.raw, self.own_addresses)):
                yield _labelled(entry, *gmail)
            elif takeout and role is Role.OWN:
                yield Skipped(entry.source, NO_LABEL)
            elif kind is Kind.TEXT or (
                role is Role.OWN and not (self._is_whole_account and folder)
            ):
                yield Skipped(file.source, NO_LABEL)
                return
            elif role is Role.ALL and (elsewhere := self.not_kept.get(_copy_key(entry))):
                is_junk = elsewhere is Role.JUNK
                yield LeftOut(
                    entry.source, name, "it is in Junk too" if is_junk else elsewhere.value
                )
            elif role not in (Role.JUNK, *LEFT_OUT) and marked_as_junk(self._keywords(file, entry)):
                yield LeftOut(entry.source, name, _MARKED)
            else:
                yield _labelled(entry, name, role)

    def _keywords(self, file: File, mail: Mail) -> list[bytes]:
        """Return a message's IMAP keywords, from its name in a Maildir or else from its header."""
        if in_maildir(file):
            known = self.keywords.get(file.parts[:-2], {})
            flags = re.search(r"[:;!_]2,([A-Za-z]*)$", file.name)
            return [known[flag] for flag in flags[1] if flag in known] if flags else []
        fields = topmost_fields(mail.raw)
        return (fields.get("x-keywords", b"") + b" " + fields.get("x-mozilla-keys", b"")).split()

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


def _copy_key(mail: Mail) -> bytes:
    """Return what a message's copies share. A sent one and the server's may differ in the rest."""
    return topmost_fields(mail.raw).get("message-id", b"").strip() or identity_of(mail.raw).encode()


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
    is_own = label is Label.HAM and role_of_name(folder.rpartition("/")[2]) is Role.OWN
    return Mail(mail.source, mail.raw, label, LabelSource.FOLDER, folder, in_own_folder=is_own)


def stamped_as_spam(raw: bytes) -> bool:
    """Return whether the message carries this filter's own spam verdict."""
    # Another filter further along may have put a stamp of its own on top.
    start, end, _ = find_header_block(raw)
    return all(line.search(raw[start:end]) for line in _STAMP)


def marked_as_junk(keywords: Iterable[bytes]) -> bool:
    """Return whether these IMAP keywords call a message junk, and no person has said otherwise.

    NonJunk is no person's word: Thunderbird sets it on all new mail that it lets through.
    """
    words = {keyword.lower().strip(b"$,") for keyword in keywords}
    return b"junk" in words and b"notjunk" not in words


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
    """Return the folder names in a file's or directory's name.

    Maildir++ writes ".Archive.2025", and backups "INBOX.Sent", "INBOX_Sent" or "Trash.Old.mbox".
    """
    part, is_mailbox = _MAILBOX_SUFFIX.subn("", part)
    names, below = [part], _BELOW_A_ROOT.fullmatch(part)
    if below and (below[2] == "." or role_of_name(decoded(below[3])) is not Role.OWN):
        names = [below[1], *below[3].split(".")]
    elif (maildir and part.startswith(".")) or (
        is_mailbox and role_of_name(decoded(part.partition(".")[0])) is not Role.OWN
    ):
        names = part.split(".")
    return tuple(decoded(name) for name in names if name)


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


def _gmail_folder(raw: bytes, own_addresses: set[bytes]) -> tuple[str, Role] | None:
    """Return the Gmail label that decides, and its role. Mail with none is archived."""
    fields = topmost_fields(raw)
    if fields.keys().isdisjoint(("x-gm-thrid", "x-gmail-labels")):
        return None
    value = decode_header(fields.get("x-gmail-labels", b"")[:4096])
    labels = [label.strip(' "') for label in re.findall(r'\s*"[^"]*"|[^,]+', value)]
    roles = {role_of_name(label.removeprefix("[Imap]/")): label for label in reversed(labels)}
    role = next((role for role in Role if role in roles), Role.OWN)
    # The label of sent mail may be in an unknown language, but such mail was never delivered.
    if role in (Role.ARCHIVE, Role.ALL, Role.OWN) and "delivered-to" not in fields:
        sender = fields.get("from", b"").rpartition(b"<")[2].strip(b"> \t\r\n")
        if sender.lower() in own_addresses:
            return "Sent", Role.SENT
    return ("Archived", Role.ARCHIVE) if role in (Role.OWN, Role.ALL) else (roles[role], role)
