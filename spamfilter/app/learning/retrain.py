"""Build the next generation beside the live one, and switch to it in one commit."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from datetime import datetime
from functools import partial
from typing import Protocol, TypeVar

import numpy as np

from spamfilter.app import staleness
from spamfilter.app.accounts.accounts import Account
from spamfilter.app.accounts.settings import Settings, load_settings
from spamfilter.app.learning.update import MAX_STEPS, Relabelling, is_left_out, update_model
from spamfilter.app.learning.wrappers import raw_to_tokenise
from spamfilter.app.model import storage
from spamfilter.app.model.storage import ModelSlice
from spamfilter.app.model.vectors import stored_vectors, vectors_for_storing
from spamfilter.app.parallel import StoredMail, batched, parsed_batches
from spamfilter.app.preparation import TokenCounts, token_counts
from spamfilter.app.progress import Progress, silent
from spamfilter.app.scoring.servers import TrustedServers
from spamfilter.app.scoring.verdicts import CLASSES
from spamfilter.app.senders.known import update_known_senders
from spamfilter.app.senders.servers import update_servers
from spamfilter.bayes.counts import HAM, SPAM, Vector
from spamfilter.bayes.doubts import VectorReader
from spamfilter.bayes.model import TextModel
from spamfilter.bayes.replay import Trained, interleave, train
from spamfilter.store import history, messages, runs
from spamfilter.store.database import Transaction
from spamfilter.store.messages import Labelled
from spamfilter.store.model import generations, training_records, vectors
from spamfilter.store.model.generations import Generation
from spamfilter.store.model.training_records import TrainingRecord
from spamfilter.store.senders import claims
from spamfilter.terms import Label, now
from spamfilter.tokens import Tokenizer

KIND = "retrain"  # in the record of runs
KEPT = 30
MAX_SERVERS_FOR_TOKENS = 8  # every vector's fingerprint names them


@dataclass(frozen=True)
class Retrained:
    """What a retrain learned, and how long it took."""

    spam: int
    ham: int
    tokens: int
    mistakes: int  # labelled messages that scored on the wrong side just before they were learned
    seconds: float
    left_out: int  # doubtful labels, which all the figures above include


class _Labelled(Protocol):
    @property
    def label(self) -> str: ...
    @property
    def arrived_at(self) -> datetime | None: ...
    @property
    def identity(self) -> str: ...
    @property
    def in_bulk(self) -> bool: ...
    @property
    def is_lone(self) -> bool: ...


L = TypeVar("L", bound=_Labelled)


def is_due(account: Account) -> bool:
    """Return whether bulk labels, changed settings or a new tokeniser call for a retrain."""
    with account.read() as tx:
        return is_due_in(tx)


def is_due_in(tx: Transaction) -> bool:
    """Return whether a retrain is due, within a transaction."""
    generation, settings = generations.live(tx), load_settings(tx)
    needed = _next_tokenizer(tx, settings).fingerprint, settings.alpha_adaptive
    return generation.retrain_due or (generation.fingerprint, generation.alpha) != needed


def _next_tokenizer(tx: Transaction, settings: Settings) -> Tokenizer:
    servers = TrustedServers.of(tx, claims.server_record(tx).detected)
    is_short = len(servers.names) <= MAX_SERVERS_FOR_TOKENS
    return Tokenizer(settings.stemming, servers.names if is_short else ())


def rebuild(account: Account, workers: int = 1, progress: Progress = silent) -> Retrained:
    """Retrain, and mark the stored verdicts stale. The caller holds the account's job lock."""
    with account.retraining():
        done, fingerprint = _build_and_switch(account, workers, progress)
    _clear_away(account, fingerprint)
    return done


def _build_and_switch(account: Account, workers: int, progress: Progress) -> tuple[Retrained, str]:
    """Return the figures of the new live generation, and its fingerprint."""
    started_at, clock = now(), time.monotonic()
    update_servers(account)
    update_known_senders(account)
    with account.read() as tx:
        settings, labelled = load_settings(tx), messages.labelled(tx)
        tokenizer, last_change = _next_tokenizer(tx, settings), history.last_change(tx)
    order = replay_order(labelled)
    fingerprint = tokenizer.fingerprint
    last_id = _tokenise_again(account, tokenizer, workers, progress)
    with account.read() as tx:
        size = storage.whole_size(tx)
    trained = _train(account, fingerprint, order, size, settings.alpha_adaptive, progress)
    model = trained.model
    generation = storage.describe(model, settings.alpha_adaptive, tokenizer)
    records = records_of(order, trained)
    _write(account, generation, model, records)
    spam, ham = int(model.totals.messages[SPAM]), int(model.totals.messages[HAM])
    mistakes = sum(((t.score or 0) > 0) != (t.label == Label.SPAM) for t in records.values())
    seconds = time.monotonic() - clock
    done = Retrained(spam, ham, model.totals.tokens, mistakes, seconds, len(trained.doubtful))
    with account.write() as tx:
        _catch_up(tx, generation, records, last_change, last_id)
        training_records.find_mistakes(tx, generation.id)
        generations.make_live(tx, generation.id)
        staleness.mark(tx)
        runs.finish(tx, runs.begin(tx, KIND, started_at), asdict(done))
        runs.keep_newest(tx, KIND, KEPT)
    return done, fingerprint


def replay_order(labelled: Sequence[L]) -> list[L]:
    """Return mail in the order to learn it: by arrival, undated first, the classes interleaved.

    It depends on the mail alone, never on the order of clicks.
    """
    by_arrival = sorted(
        labelled, key=lambda m: (m.arrived_at is not None, m.arrived_at or 0, m.identity)
    )
    return interleave(*([m for m in by_arrival if m.label == name] for name in Label))


def _tokenise_again(
    account: Account, tokenizer: Tokenizer, workers: int, progress: Progress
) -> int:
    """Give all mail a vector for these token settings, and return the last message's id."""
    fingerprint = tokenizer.fingerprint
    with account.read() as tx:
        lacking, last_id = vectors.lacking(tx, fingerprint), messages.last_id(tx)

    def stored_mail() -> Iterator[StoredMail]:
        for done, message_id in enumerate(lacking):
            with account.read() as tx:
                raw = raw_to_tokenise(tx, message_id)
            yield StoredMail(message_id, raw)
            progress("Tokenising", done + 1, len(lacking))

    for batch in parsed_batches(stored_mail(), partial(token_counts, tokenizer=tokenizer), workers):
        for page in batched(batch, 100):
            with account.write() as tx:
                _add_vectors(tx, fingerprint, {mail.id: counts for mail, counts in page})
    return last_id


def _add_vectors(tx: Transaction, fingerprint: str, by_message: dict[int, TokenCounts]) -> None:
    made = vectors_for_storing(tx, list(by_message.values()))
    vectors.add(tx, fingerprint, dict(zip(by_message, made, strict=True)))


def _train(
    account: Account,
    fingerprint: str,
    order: list[Labelled],
    size: int,
    alpha: float,
    progress: Progress,
) -> Trained:
    def read(places: list[int]) -> list[Vector]:
        with account.read() as tx:
            return list(stored_vectors(tx, fingerprint, (order[at].id for at in places)).values())

    return train_on(order, read, size, alpha, lambda done: progress("Retraining", done, len(order)))


def train_on(
    order: Sequence[_Labelled],
    read: VectorReader,
    tokens: int,
    alpha: float,
    on_page: Callable[[int], None] = lambda done: None,
) -> Trained:
    """Return the model that labelled mail gives, when it is in its `replay_order`."""
    labels = np.array([CLASSES[message.label] for message in order], np.intp)
    in_bulk = np.array([message.in_bulk for message in order], bool)
    return train(read, labels, in_bulk, tokens, alpha, on_page, [each.is_lone for each in order])


def records_of(order: list[Labelled], trained: Trained) -> dict[int, TrainingRecord]:
    """Return what each message taught a new model, by its id."""
    slope, intercept = trained.model.calibration.slope, trained.model.calibration.intercept
    records = {
        order[at].id: TrainingRecord(
            order[at].label, slope * before + intercept, rescued=at in trained.rescued
        )
        for at, before in trained.learned.items()
    }
    for at, score in trained.doubtful.items():
        records[order[at].id] = TrainingRecord(order[at].label, score, doubtful=True, left_out=True)
    return records


def _write(
    account: Account, generation: Generation, model: TextModel, records: dict[int, TrainingRecord]
) -> None:
    with account.write() as tx:
        generations.create(tx, generation)
    for blocks in storage.learned_blocks(model):
        with account.write() as tx:
            generations.write_blocks(tx, generation.id, blocks)
    for page in batched(list(records), 5000):
        with account.write() as tx:
            training_records.save(tx, generation.id, {key: records[key] for key in page})


def _catch_up(
    tx: Transaction,
    generation: Generation,
    records: dict[int, TrainingRecord],
    last_change: int,
    last_id: int,
) -> None:
    """Take in the mail and the labels that came while the generation was built."""
    if late := vectors.lacking(tx, generation.fingerprint, after=last_id):
        counts = {
            key: token_counts(raw_to_tokenise(tx, key), Tokenizer.of(generation.fingerprint))
            for key in late
        }
        _add_vectors(tx, generation.fingerprint, counts)
    changed = history.changed_since(tx, last_change)
    # Labels made in bulk left no step in the live model, and call for another retrain.
    in_live = training_records.of(tx, generations.live(tx).id, changed)
    stepped = {key for key, record in in_live.items() if record.step is not None}
    for page in batched(changed):
        states = messages.states(tx, page)
        found = stored_vectors(tx, generation.fingerprint, page)
        changes = {}
        for key in page:
            record, state = records.get(key, TrainingRecord()), states[key]
            left_out = is_left_out(record, state.label, state.in_bulk)
            if (state.label, left_out) != (record.label, record.left_out):
                changes[key] = Relabelling(found[key], record.label, state.label, state.in_bulk)
        counts_only = len(changed) > MAX_STEPS or any(
            change.new and key not in stepped for key, change in changes.items()
        )
        update_model(
            tx, ModelSlice(tx, generation, found.values()), changes, counts_only=counts_only
        )


def _clear_away(account: Account, fingerprint: str) -> None:
    """Delete the generations and the vectors that are no longer live."""
    with account.read() as tx:
        retired, outdated = generations.retired(tx), vectors.outdated(tx, fingerprint)
    for model_id in retired:
        gone = False
        while not gone:
            with account.write() as tx:
                gone = generations.delete_page(tx, model_id)
    for page in batched(outdated):
        with account.write() as tx:
            vectors.keep_only(tx, fingerprint, page)
