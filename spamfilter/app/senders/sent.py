"""Recording whom the owner wrote to. Nothing of the mail's text is kept, and nothing is learned."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from itertools import islice

from spamfilter.app import staleness
from spamfilter.app.accounts.accounts import Account
from spamfilter.app.parallel import BATCH_MESSAGES
from spamfilter.app.senders.known import add_addresses
from spamfilter.mail.domains import domain_of
from spamfilter.mail.sent import SentMessage, read_sent
from spamfilter.store.database import Transaction
from spamfilter.store.senders import correspondents, facts
from spamfilter.store.senders.correspondents import Correspondent


@dataclass
class RecordedSent:
    """What recording some sent mail did."""

    messages: int = 0
    new_correspondents: int = 0


def record_sent(account: Account, mail: Iterable[bytes | SentMessage]) -> RecordedSent:
    """Record sent messages: each its raw bytes, its header alone, or what `read_sent` made of it.

    A repeat changes nothing. Stored verdicts follow at the next refresh.
    """
    done = RecordedSent()
    read = (read_sent(each) if isinstance(each, bytes) else each for each in mail)
    while batch := list(islice(read, BATCH_MESSAGES)):
        with account.write() as tx:
            done.new_correspondents += _record(tx, _without_reports(tx, batch))
        done.messages += len(batch)
    return done


def last_written(account: Account, address: str) -> datetime | None:
    """Return when the owner last wrote to an address, if that is known."""
    with account.read() as tx:
        return correspondents.of(tx, [address]).get(address, Correspondent()).written_at


def count_correspondents(account: Account) -> int:
    """Return the number of addresses that the owner wrote to."""
    with account.read() as tx:
        return correspondents.count(tx)


def _without_reports(tx: Transaction, batch: list[SentMessage]) -> list[SentMessage]:
    """Keep only the author of each forward of a message that is labelled spam."""
    subjects = {sent.forwarded_subject for sent in batch} - {""}
    of_spam = facts.subjects_of_spam(tx, subjects) if subjects else set()
    return [sent.author_only() if sent.forwarded_subject in of_spam else sent for sent in batch]


def _record(tx: Transaction, batch: list[SentMessage]) -> int:
    """Store what is new in the batch, and return the number of new correspondents."""
    named = {address for sent in batch for address in (sent.author, *sent.recipients) if address}
    old = dict.fromkeys(named, Correspondent()) | correspondents.of(tx, named)
    new, ids = dict(old), set()
    for author, recipients, key, sent_at, _ in batch:
        if author:
            new[author] = new[author]._replace(is_own=True)
        for address in recipients:
            latest = max(filter(None, (new[address].written_at, sent_at)), default=None)
            new[address] = new[address]._replace(is_recipient=True, written_at=latest)
        if key:
            ids |= {(key, domain_of(address)) for address in (author, *recipients)}
    changed = {address: now for address, now in new.items() if now != old[address]}
    correspondents.save(tx, changed)
    add_addresses(tx, (address for address in changed if old[address] == Correspondent()))
    if correspondents.add_sent(tx, ids) or changed:
        staleness.mark(tx)
    return sum(now.is_recipient and not old[address].is_recipient for address, now in new.items())
