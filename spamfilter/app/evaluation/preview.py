"""What some settings would have done to an account's own mail."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np

from spamfilter.app.accounts.accounts import Account
from spamfilter.app.accounts.settings import NOT_FOR_SCORES, Settings
from spamfilter.app.evaluation import examples, trials
from spamfilter.app.evaluation.examples import Examples
from spamfilter.app.learning.retrain import replay_order
from spamfilter.app.messages.delete import expired_messages
from spamfilter.app.scoring import verdicts
from spamfilter.bayes.core import Floats, Numbers
from spamfilter.store import accounts, history

NEWEST_OF_EACH_CLASS = 1000
REPLAYS_KEPT = 64  # each is about 100 kB of numbers
# With these, a replay says "unsure" only where there was too little to go on.
_NO_GAP: dict[str, Any] = {"ham_cutoff": 0.5, "spam_cutoff": 0.5}
_AFTER_THE_REPLAY = {"engine", *NOT_FOR_SCORES, *_NO_GAP}


@dataclass(frozen=True)
class PreviewOutcome:
    """The verdicts that some settings would have given."""

    ham: int
    spam: int
    lost: int  # ham called spam
    caught: int  # spam called spam
    unsure: int
    missed: int  # spam called ham


class _Replay(NamedTuple):
    labels: list[str]
    scores: dict[str, tuple[Floats, Numbers]]  # by engine, with where there was enough to go on


_replays: dict[Any, _Replay] = {}  # the least recently used first


def preview_settings(account: Account, alternatives: Sequence[Settings]) -> list[PreviewOutcome]:
    """Replay the newest labelled mail from nothing, scoring each message before it is learned.

    Alternatives that differ only in their engine or their cut-offs share one replay, which is kept
    for the next preview.
    """
    with account.read() as tx:
        state = accounts.stamp(tx), history.last_change(tx)
    outcomes = []
    for settings in alternatives:
        basis = _basis(settings)
        engines = {each.engine for each in alternatives if _basis(each) == basis}
        key = account.id, state, basis, frozenset(engines)
        kept: _Replay | None = _replays.pop(key, None)
        replay = _replays[key] = kept or _replay(account, basis, sorted(engines))
        outcomes.append(_outcome(replay, settings))
    for key in list(_replays)[:-REPLAYS_KEPT]:
        _replays.pop(key, None)
    return outcomes


def _replay(account: Account, basis: Settings, engines: Sequence[str]) -> _Replay:
    newest = examples.of_account(account, basis.stemming, NEWEST_OF_EACH_CLASS)
    # Mixed in proportion: people often keep years of ham but only weeks of spam.
    trial = trials.online(Examples(replay_order(newest.mail), newest.tokens), basis, engines)
    scores = {}
    for engine in engines:
        informed = np.array(trial.verdicts.get(engine, []), object) != "unsure"
        scores[engine] = np.array(trial.scores.get(engine, [])), informed
    return _Replay([example.label for example in trial.mail], scores)


def count_expired(account: Account, settings: Settings) -> int:
    """Return how many messages the settings' retention period would delete now."""
    return len(expired_messages(account, settings))


def _basis(settings: Settings) -> Settings:
    kept = {
        name: value for name, value in asdict(settings).items() if name not in _AFTER_THE_REPLAY
    }
    return Settings(**kept | _NO_GAP)


def _outcome(replay: _Replay, settings: Settings) -> PreviewOutcome:
    labels, (log_odds, informed) = replay.labels, replay.scores[settings.engine]
    decided = verdicts.decide(log_odds, settings, informed, never_ham=np.array(False))
    pairs = Counter(zip(labels, decided, strict=True))
    return PreviewOutcome(
        labels.count("ham"),
        labels.count("spam"),
        pairs["ham", "spam"],
        pairs["spam", "spam"],
        decided.count("unsure"),
        pairs["spam", "ham"],
    )
