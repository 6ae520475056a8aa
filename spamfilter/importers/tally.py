"""Keeping count of what a reader yields, so that every door can say what it left out."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from spamfilter.errors import Option, Wording, worded
from spamfilter.importers import Entry, LeftOut, Mail, Skipped
from spamfilter.importers.attached import attached_to
from spamfilter.mail.sent import SentMessage, read_sent
from spamfilter.terms import Label

LIKE_JUNK = ("none: most of it looks like spam; if it is not, give it ", Option.LABEL)


@dataclass
class Tally:
    """The numbers of messages read, skipped and left out."""

    on_skip: Callable[[Skipped], None]
    attached: bool = False  # take the messages attached to each message, in its place
    read: int = 0
    skipped: int = 0
    left_out: int = 0
    labels: Counter[str | None] = field(default_factory=Counter)
    # (folder, its label or why it was left out): messages
    folders: Counter[tuple[str, Wording]] = field(default_factory=Counter)
    sent: list[SentMessage] = field(default_factory=list)  # from an account's Sent folder

    def mails(self, entries: Iterable[Entry], label: Label | None = None) -> Iterator[Mail]:
        """Count the entries and yield the mail, with a person's `label` if one is given."""
        return self._counted(attached_to(entries) if self.attached else entries, label)

    def add_sent(self, entries: Iterable[Entry]) -> None:
        """Count and note mail that the owner wrote, never the messages attached to it."""
        self.sent += [read_sent(mail.raw) for mail in self._counted(entries, None)]

    def _counted(self, entries: Iterable[Entry], label: Label | None) -> Iterator[Mail]:
        for entry in entries:
            if isinstance(entry, Skipped):
                self.skipped += 1
                self.on_skip(entry)
            elif isinstance(entry, LeftOut):
                self.left_out += 1
                self.folders[entry.folder, ("left out: ", entry.reason)] += 1
                if entry.sent:
                    self.sent.append(entry.sent)
            else:
                mail = (
                    replace(entry, label=label, label_source=None, in_own_folder=False)
                    if label
                    else entry
                )
                self.read += 1
                self.labels[mail.label] += 1
                if mail.folder and mail.label:
                    self.folders[mail.folder, mail.label] += 1
                yield mail

    def leave_unlabelled(self, folders: Iterable[str]) -> None:
        """Record that these folders turned out to be like Junk."""
        for folder in folders:
            self.folders[folder, LIKE_JUNK] += self.folders.pop((folder, Label.HAM))

    def by_folder(self, names: Mapping[Option, str]) -> list[tuple[tuple[str, str], int]]:
        """Return the items of `folders`, sorted, with a door's names for the options."""
        items = self.folders.items()
        return sorted(((folder, worded(fate, names)), count) for (folder, fate), count in items)
