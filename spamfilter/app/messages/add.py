"""Bringing mail into the store, with or without labels."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice

from spamfilter.app import staleness
from spamfilter.app.accounts.accounts import Account
from spamfilter.app.learning import kept
from spamfilter.app.learning.labels import Action, SourcedLabel, apply_labels, label_messages
from spamfilter.app.learning.wrappers import identities_of, tokenise_originals, unwrapped
from spamfilter.app.model.vectors import vectors_for_storing
from spamfilter.app.parallel import parsed_batches
from spamfilter.app.preparation import Prepared, prepare
from spamfilter.app.progress import Progress, silent
from spamfilter.app.scoring.classifier import RawMail, Tokenised
from spamfilter.app.scoring.digest_signature import is_digest, may_be_digest
from spamfilter.app.senders.servers import add_claims
from spamfilter.errors import SpamFilterError
from spamfilter.importers import Mail
from spamfilter.mail.authentication import SenderClaim
from spamfilter.store import messages, search
from spamfilter.store.database import Transaction
from spamfilter.store.model import generations, vectors
from spamfilter.store.model.generations import Generation
from spamfilter.terms import ActionKind, Label, LabelSource, Verdict, now
from spamfilter.tokens import Tokenizer


class NotStoredError(SpamFilterError):
    """A message holds nothing but white space, or is a digest of this site."""


@dataclass
class Added:
    """What adding some mail did."""

    action: Action
    ids: list[int] = field(default_factory=list)  # one for each mail but digests, in order
    stored: int = 0  # the others were copies of stored mail
    like_junk: list[str] = field(default_factory=list)  # own folders that were not learned
    unlabelled: int = 0  # the messages in those


def add_message(
    account: Account, raw: bytes, label: str | None, origin: str, *, unwrap: bool = True
) -> Added:
    """Store one message, and learn it if it has a label. Python, spamd and the API all use this."""
    mail = Mail("message", raw, None if label is None else Label.parse(label))
    if not raw.strip():
        raise NotStoredError("The message is empty, so it was not stored. Give its raw bytes.")
    if _is_digest(account, raw):
        raise NotStoredError("The message is this filter's own digest, which is never learned.")
    return add_mail(account, [mail], origin=origin, unwrap=unwrap)


def forget_message(account: Account, raw: bytes) -> Action:
    """Remove the label of the stored copy of a message, if there is one, and unlearn it."""
    return label_messages(account, find_messages(account, identities_of(raw)).values(), None)


def add_mail(
    account: Account,
    mails: Iterable[Mail],
    *,
    origin: str = "file",
    source: str | None = None,
    action: Action | None = None,
    workers: int = 1,
    progress: Progress = silent,
    unwrap: bool = True,
) -> Added:
    """Store each mail with a verdict, and label those that bring a label. Each batch commits.

    A label's source is `source`, else the mail's own, else a person.
    Pass the same `action` to several calls to have them undone as one.
    With `unwrap`, mail in another filter's wrapper is stored as its original.
    The owner's own folders are labelled last, when the rest can tell which are like Junk. What is
    in Junk too stays spam, since a rule may file a copy of all mail.
    """
    mails = unwrapped(account, mails) if unwrap else iter(mails)
    mails = (mail for mail in mails if not _is_digest(account, mail.raw))
    first = list(islice(mails, 2))
    # Files bring one class after the other, which only a retrain learns well.
    done = Added(action or Action(ActionKind.TRAIN, counts_only=len(first) > 1))
    with account.read() as tx:
        tokenizer = Tokenizer.of(generations.live(tx).fingerprint)
    own_folders: dict[str, list[int]] = defaultdict(list)
    spam: set[int] = set()
    for batch in parsed_batches(
        chain(first, mails), partial(prepare, tokenizer=tokenizer), workers
    ):
        with account.write() as tx:
            generation = generations.live(tx)
            if (live := Tokenizer.of(generation.fingerprint)) != tokenizer:
                # A retrain switched the tokeniser meanwhile.
                batch = [(mail, prepare(mail.raw, live)) for mail, _ in batch]
            ids, new = _store(tx, generation, batch, origin, done.action.counts_only)
            if new:
                add_claims(tx, new)
            labels = {
                message_id: SourcedLabel(
                    mail.label, source or mail.label_source or LabelSource.PERSON
                )
                for message_id, (mail, _) in zip(ids, batch, strict=True)
                if mail.label and not mail.in_own_folder
            }
            if done.action.counts_only and not unwrap:  # apply_labels would miss new wrappers
                tokenise_originals(tx, generation, sorted(labels.keys() & new))
            for message_id, (mail, _) in zip(ids, batch, strict=True):
                if mail.in_own_folder:
                    own_folders[mail.folder or ""].append(message_id)
            apply_labels(tx, done.action, labels, new)
        spam.update(key for key, label in labels.items() if label.name == Label.SPAM)
        done.ids += ids
        done.stored += len(new)
        progress("Storing", len(done.ids), None)
    _learn_own_folders(account, done, own_folders, spam)
    return done


def _learn_own_folders(
    account: Account, done: Added, folders: Mapping[str, list[int]], spam: set[int]
) -> None:
    """Label as good the mail of each folder that is not like Junk, except for this spam."""
    for name in kept.least_like_junk_first(account, folders):
        ids = [key for key in folders[name] if key not in spam]
        with account.read() as tx:
            is_like_junk = kept.is_like_junk(tx, folders[name])
        if is_like_junk:
            done.like_junk.append(name)
            done.unlabelled += len(ids)
        else:
            kept.learn_folder(account, done.action, ids)


def find_messages(account: Account, identities: Iterable[str]) -> dict[str, int]:
    """Return the ids of the messages that are stored, by identity."""
    with account.read() as tx:
        return messages.find(tx, identities)


def _is_digest(account: Account, raw: bytes) -> bool:
    if not may_be_digest(raw):
        return False
    with account.read() as tx:
        return is_digest(tx, raw)


def _store(
    tx: Transaction,
    generation: Generation,
    batch: Sequence[tuple[Mail, Prepared]],
    origin: str,
    counts_only: bool,
) -> tuple[list[int], dict[int, SenderClaim]]:
    """Store what is new, the first of any copies. Return all the ids, and the new ones' claims."""
    identities = [prepared.heading.identity for _, prepared in batch]
    ids = messages.find(tx, identities)
    new: dict[str, tuple[Mail, Prepared]] = {}
    for identity, pair in zip(identities, batch, strict=True):
        if identity not in ids:
            new.setdefault(identity, pair)
    # Labels in bulk make a retrain due, which scores this mail. Until then it stands under them.
    is_scored = not (counts_only and all(m.label and not m.in_own_folder for m, _ in batch))
    new_ids = _insert(tx, generation, list(new.values()), origin, is_scored) if new else []
    ids.update(zip(new, new_ids, strict=True))
    return [ids[identity] for identity in identities], {ids[key]: new[key][1].claim for key in new}


def _insert(
    tx: Transaction,
    generation: Generation,
    new: Sequence[tuple[Mail, Prepared]],
    origin: str,
    is_scored: bool,
) -> list[int]:
    parts = [prepared for _, prepared in new]
    verdicts = [(Verdict.UNSURE.value, 0.0)] * len(new)
    if is_scored:
        staleness.note_site_settings(tx)
        tokenised = [Tokenised(mail.raw, prepared.tokens, prepared.claim) for mail, prepared in new]
        verdicts = RawMail(tx, generation, tokenised).score().verdicts()
    new_vectors = vectors_for_storing(tx, [prepared.tokens for prepared in parts])
    stored_at, rows = now(), []
    for (mail, prepared), (verdict, score) in zip(new, verdicts, strict=True):
        row = prepared.heading._asdict()
        if mail.arrived and mail.arrived <= stored_at:
            row["arrived_at"] = mail.arrived
        rows.append(
            row | {"origin": origin, "stored_at": stored_at, "verdict": verdict, "score": score}
        )
    ids = messages.add(tx, rows, [prepared.compressed for prepared in parts])
    vectors.add(tx, generation.fingerprint, dict(zip(ids, new_vectors, strict=True)))
    search.add(tx, {key: prepared.search_words for key, prepared in zip(ids, parts, strict=True)})
    return ids
