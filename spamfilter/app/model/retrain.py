"""Build the next generation beside the live one, and switch to it in one commit."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from datetime import datetime
from functools import partial
from typing import NamedTuple, Protocol, TypeVar

from spamfilter.app import settings
from spamfilter.app.accounts import Account
from spamfilter.app.messages.preparation import TokenCounts, token_counts
from spamfilter.app.model import storage
from spamfilter.app.model.storage import ModelSlice
from spamfilter.app.model.update import Relabelling, update_model
from spamfilter.app.model.vectors import stored_vectors, vectors_for_storing
from spamfilter.app.model.verdicts import CLASSES
from spamfilter.app.parallel import batched, parsed_batches
from spamfilter.app.progress import Progress, silent
from spamfilter.bayes.adaptive import PreUpdateScore
from spamfilter.bayes.counts import HAM, SPAM, Vector
from spamfilter.bayes.model import TextModel
from spamfilter.bayes.replay import interleave, replay
from spamfilter.store import history, messages, runs
from spamfilter.store.database import Transaction
from spamfilter.store.messages import Labelled
from spamfilter.store.model import generations, training_records, vectors
from spamfilter.store.model.generations import Generation
from spamfilter.store.model.training_records import TrainingRecord
from spamfilter.terms import now
from spamfilter.tokens import Tokenizer


@dataclass(frozen=True)
class Retrained:
    spam: int
    ham: int
    tokens: int
    mistakes: int  # labelled messages that scored on the wrong side just before they were learned
    seconds: float


class Orderable(Protocol):
    @property
    def label(self) -> str: ...
    @property
    def arrived_at(self) -> datetime | None: ...
    @property
    def identity(self) -> str: ...


L = TypeVar("L", bound=Orderable)


class Stored(NamedTuple):
    id: int
    raw: bytes


def retrain_account(
    account: Account, *, workers: int = 1, progress: Progress = silent
) -> Retrained:
    with account.job():
        return rebuild(account, workers, progress)


def is_due(account: Account) -> bool:
    with account.read() as tx:
        return storage.retrain_due(generations.live(tx), settings.load(tx))


def retrain_if_due(
    account: Account, *, workers: int = 1, progress: Progress = silent
) -> Retrained | None:
    """Bulk labels, a changed older label, some settings and a new tokeniser make one due."""
    if not is_due(account):
        return None
    with account.job():  # whoever held the lock may have done it
        return rebuild(account, workers, progress) if is_due(account) else None


def rebuild(account: Account, workers: int = 1, progress: Progress = silent) -> Retrained:
    """Retrain, for a caller that holds the job lock."""
    started_at, clock = now(), time.monotonic()
    with account.read() as tx:
        chosen, labelled, last_change = (
            settings.load(tx),
            messages.labelled(tx),
            history.last_change(tx),
        )
    order = replay_order(labelled)
    fingerprint = Tokenizer(chosen.stemming).fingerprint
    tokenised_to = _tokenise_again(account, chosen.stemming, workers, progress)
    with account.read() as tx:
        size = storage.whole_size(tx)
    examples = _examples(account, fingerprint, order, progress)
    model, learned = replay(examples, size, chosen.alpha_adaptive)
    generation = storage.describe(model, chosen)
    taught = _taught(order, learned, model)
    _write(account, generation, model, taught)
    spam, ham = int(model.totals.messages[SPAM]), int(model.totals.messages[HAM])
    mistakes = sum(((t.score or 0) > 0) != (t.label == "spam") for t in taught.values())
    done = Retrained(spam, ham, model.totals.tokens, mistakes, time.monotonic() - clock)
    with account.write() as tx:
        _catch_up(tx, generation, taught, last_change, tokenised_to)
        generations.make_live(tx, generation.id)
        runs.finish(tx, runs.begin(tx, "retrain", started_at), asdict(done))
    _clear_away(account, fingerprint)
    return done


def replay_order(labelled: Sequence[L]) -> list[L]:
    """It depends on the mail alone, never on the order of clicks. Undated mail comes first."""
    by_arrival = sorted(
        labelled, key=lambda m: (m.arrived_at is not None, m.arrived_at or 0, m.identity)
    )
    return interleave(*([m for m in by_arrival if m.label == name] for name in ("ham", "spam")))


def _tokenise_again(account: Account, stemming: bool, workers: int, progress: Progress) -> int:
    """Give all mail a vector for these token settings. Returns the last id that is seen to."""
    fingerprint = Tokenizer(stemming).fingerprint
    with account.read() as tx:
        lacking, last_id = vectors.lacking(tx, fingerprint), messages.last_id(tx)

    def stored_mail() -> Iterator[Stored]:
        for done, message_id in enumerate(lacking):
            with account.read() as tx:
                raw = messages.raw(tx, message_id)
            yield Stored(message_id, raw or b"")
            progress("Tokenising", done + 1, len(lacking))

    for batch in parsed_batches(
        stored_mail(), partial(token_counts, tokenizer=Tokenizer(stemming)), workers
    ):
        for page in batched(batch, 100):
            with account.write() as tx:
                _add_vectors(tx, fingerprint, {mail.id: counts for mail, counts in page})
    return last_id


def _add_vectors(tx: Transaction, fingerprint: str, by_message: dict[int, TokenCounts]) -> None:
    made = vectors_for_storing(tx, list(by_message.values()))
    vectors.add(tx, fingerprint, dict(zip(by_message, made, strict=True)))


def _examples(
    account: Account, fingerprint: str, order: list[Labelled], progress: Progress
) -> Iterator[tuple[Vector, int]]:
    done = 0
    for page in batched(order):
        with account.read() as tx:
            found = stored_vectors(tx, fingerprint, (message.id for message in page))
        for message in page:
            yield found[message.id], CLASSES[message.label]
        done += len(page)
        progress("Retraining", done, len(order))


def _taught(
    order: list[Labelled], learned: list[PreUpdateScore], model: TextModel
) -> dict[int, TrainingRecord]:
    slope, intercept = model.calibration.slope, model.calibration.intercept
    return {
        message.id: TrainingRecord(message.label, slope * lesson.score + intercept, lesson.error)
        for message, lesson in zip(order, learned, strict=True)
    }


def _write(
    account: Account, generation: Generation, model: TextModel, taught: dict[int, TrainingRecord]
) -> None:
    with account.write() as tx:
        generations.create(tx, generation)
    for blocks in storage.learned_blocks(model):
        with account.write() as tx:
            generations.write_blocks(tx, generation.id, blocks)
    for page in batched(list(taught), 5000):
        with account.write() as tx:
            training_records.save(tx, generation.id, {key: taught[key] for key in page})


def _catch_up(
    tx: Transaction,
    generation: Generation,
    taught: dict[int, TrainingRecord],
    last_change: int,
    last_id: int,
) -> None:
    """Take in the mail and the labels that came while the generation was built."""
    if late := vectors.lacking(tx, generation.fingerprint, after=last_id):
        counts = {
            key: token_counts(messages.raw(tx, key) or b"", Tokenizer(generation.stemming))
            for key in late
        }
        _add_vectors(tx, generation.fingerprint, counts)
    changed = history.changed_since(tx, last_change)
    # Labels made in bulk left no step in the live model, and call for another retrain.
    in_live = training_records.of(tx, generations.live(tx).id, changed)
    stepped = {key for key, lesson in in_live.items() if lesson.step is not None}
    for page in batched(changed):
        states, found = (
            messages.states(tx, page),
            stored_vectors(tx, generation.fingerprint, page),
        )
        moves = {
            key: Relabelling(found[key], taught.get(key, TrainingRecord()).label, states[key].label)
            for key in page
        }
        moves = {key: move for key, move in moves.items() if move.old != move.new}
        bulk = any(move.new and key not in stepped for key, move in moves.items())
        update_model(tx, ModelSlice(tx, generation, found.values()), moves, bulk=bulk)


def _clear_away(account: Account, fingerprint: str) -> None:
    with account.read() as tx:
        retired, outdated = generations.retired(tx), vectors.outdated(tx, fingerprint)
    for model_id in retired:
        gone = False
        while not gone:
            with account.write() as tx:
                gone = generations.drop_some(tx, model_id)
    for page in batched(outdated):
        with account.write() as tx:
            vectors.keep_only(tx, fingerprint, page)
