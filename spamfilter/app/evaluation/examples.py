"""Labelled mail as vectors with ids of their own, in arrival order."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from itertools import count, pairwise
from typing import NamedTuple

import numpy as np

from spamfilter.app.accounts.accounts import Account
from spamfilter.app.learning.retrain import replay_order
from spamfilter.app.model.vectors import numbered_vector, stored_vectors
from spamfilter.app.parallel import batched, parsed_batches
from spamfilter.app.preparation import Heading, TokenCounts, summarise
from spamfilter.app.progress import Progress, silent
from spamfilter.app.scoring.ordinary import ordinary_counts
from spamfilter.bayes.core import Ints
from spamfilter.bayes.counts import Vector
from spamfilter.bayes.replay import interleave
from spamfilter.importers import Mail
from spamfilter.mail import original_of
from spamfilter.store import messages
from spamfilter.store.model import generations, vocabulary
from spamfilter.terms import Label
from spamfilter.tokens import Tokenizer

# A corpus whose label changes this few times, or after runs this long, is sorted by class.
MAX_CHANGES_IF_SORTED = 8
MIN_RUN_IF_SORTED = 200


class Example(NamedTuple):
    """One labelled message and its vector."""

    source: str
    subject: str
    label: str
    arrived_at: datetime | None
    identity: str
    vector: Vector
    ordinary: Ints  # for each of its tokens, the ordinary messages that hold it
    in_bulk: bool = False  # so a retrain may find its label doubtful
    is_lone: bool = False  # It was only kept, and its sender has no other good mail.


@dataclass(frozen=True)
class Examples:
    """The mail to evaluate on."""

    mail: list[Example]
    tokens: int  # every id is below this


def example_of(
    mail: Mail, summary: tuple[Heading, TokenCounts], ids: defaultdict[str, int], stemming: bool
) -> Example:
    """Return a corpus's message as an example. `ids` gives the next number to each new token."""
    heading, tokens = summary
    about = mail.source, heading.subject, str(mail.label), mail.arrived or heading.arrived_at
    ordinary = ordinary_counts(stemming).by_key(np.frombuffer(tokens.keys, np.int64))
    return Example(*about, heading.identity, numbered_vector(tokens, ids), ordinary, in_bulk=True)


def of_corpus(
    mails: Iterable[Mail], stemming: bool, workers: int = 1, progress: Progress = silent
) -> Examples:
    """Return a corpus's mail in its own order, or by arrival if it is sorted by class."""
    ids: defaultdict[str, int] = defaultdict(count().__next__)
    read = []
    mails = (replace(mail, raw=original_of(mail.raw)) for mail in mails)
    for batch in parsed_batches(mails, partial(summarise, tokenizer=Tokenizer(stemming)), workers):
        read += [example_of(mail, summary, ids, stemming) for mail, summary in batch]
        progress("Reading", len(read), None)
    changes = sum(one.label != other.label for one, other in pairwise(read))
    by_class = changes <= max(MAX_CHANGES_IF_SORTED, len(read) / MIN_RUN_IF_SORTED)
    return Examples(_by_arrival(read) if by_class else read, len(ids))


def of_account(
    account: Account,
    stemming: bool,
    newest: int | None = None,
    workers: int = 1,
    progress: Progress = silent,
) -> Examples:
    """Return the account's labelled mail; with `newest`, at most that many of each class."""
    with account.read() as tx:
        if newest:
            labelled = [m for name in Label for m in messages.newest_labelled(tx, name, newest)]
        else:
            labelled = messages.labelled(tx)
        labelled = replay_order(labelled)
        live = generations.live(tx).fingerprint
        if live != Tokenizer.of(live)._replace(stemming=stemming).fingerprint:

            def stored_mail() -> Iterator[Mail]:
                for message in labelled:
                    raw = messages.raw(tx, message.id) or b""
                    label = Label.parse(message.label)
                    yield Mail(f"message {message.id}", raw, label, arrived=message.arrived_at)

            again = of_corpus(stored_mail(), stemming, workers, progress)
            single = {message.identity for message in labelled if not message.in_bulk}
            lone = {message.identity for message in labelled if message.is_lone}
            mail = [
                e._replace(in_bulk=e.identity not in single, is_lone=e.identity in lone)
                for e in again.mail
            ]
            return Examples(_by_arrival(mail), again.tokens)
        read, ordinary = [], ordinary_counts(stemming).by_id(tx)
        for page in batched(labelled):
            vectors = stored_vectors(tx, live, (message.id for message in page))
            subjects = messages.subjects(tx, vectors)
            for key, label, arrived, identity, *weight in page:
                about = f"message {key}", subjects[key], label
                held_by = ordinary.take(vectors[key].ids)
                read.append(Example(*about, arrived, identity, vectors[key], held_by, *weight))
        return _renumbered(_by_arrival(read), vocabulary.size(tx))


def _renumbered(mail: Sequence[Example], size: int) -> Examples:
    """Leave out the ids of tokens that only other mail has, so that each retrain is small."""
    used = np.zeros(size, bool)
    for example in mail:
        used[example.vector.ids] = True
    new_ids = used.cumsum(dtype=np.int32) - 1
    renumbered = [e._replace(vector=e.vector.with_ids(new_ids[e.vector.ids])) for e in mail]
    return Examples(renumbered, int(used.sum()))


def _by_arrival(mail: Sequence[Example]) -> list[Example]:
    """Sort mail by arrival, and spread undated mail evenly among the rest."""
    dated = sorted((e for e in mail if e.arrived_at), key=lambda e: (e.arrived_at, e.identity))
    return interleave(dated, replay_order([e for e in mail if not e.arrived_at]))
