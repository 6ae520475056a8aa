"""The two entrances to the score, for raw mail and for stored mail.

Each gathers all the inputs itself, so that no caller can leave out the sender or the site.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple, Self

from spamfilter.app.accounts.accounts import Account
from spamfilter.app.accounts.settings import Settings, load_settings
from spamfilter.app.model.storage import describe, model_for_scoring, whole_scorer
from spamfilter.app.model.vectors import by_key, vectors_for_scoring
from spamfilter.app.parallel import M, batched, parsed_batches
from spamfilter.app.preparation import Parsed, TokenCounts, tokens_and_claim
from spamfilter.app.scoring.copies import with_copied_text
from spamfilter.app.scoring.digest_signature import is_digest
from spamfilter.app.scoring.held_out import take_out_own_labels
from spamfilter.app.scoring.impersonation import NO_RESEMBLANCE, resemblances_of
from spamfilter.app.scoring.ordinary import ordinary_counts
from spamfilter.app.scoring.score import Inputs, Scores, score, with_resemblances
from spamfilter.app.scoring.senders import OWN_DIGEST, senders_of
from spamfilter.app.scoring.site import SiteSlice
from spamfilter.app.scoring.verdicts import Result
from spamfilter.bayes.batch import Batch
from spamfilter.bayes.core import Ints
from spamfilter.bayes.model import TextModel
from spamfilter.bayes.scoring import Scorer
from spamfilter.mail.authentication import SenderClaim
from spamfilter.store import messages
from spamfilter.store.database import Transaction
from spamfilter.store.model import generations, vectors
from spamfilter.store.model.generations import Generation
from spamfilter.store.senders import claims
from spamfilter.terms import NOBODY, Verdict
from spamfilter.tokens import Tokenizer

SCORED_AT_ONCE = 500  # raw messages; each of their tokens takes about 100 bytes meanwhile


class Tokenised(NamedTuple):
    """A raw message, with its tokens and its claim."""

    raw: bytes
    tokens: TokenCounts
    claim: SenderClaim


class RawMail:
    """The entrance for raw mail. It reads the store once, and can then score by any engine.

    A fallback lends its model to somebody else's mail, but not its rules or correspondents.
    """

    def __init__(
        self,
        tx: Transaction,
        generation: Generation,
        mail: Sequence[Tokenised],
        is_fallback: bool = False,
    ) -> None:
        raws, tokens, its_claims = zip(*mail, strict=True)
        self.settings = load_settings(tx)
        keyed = by_key(tokens)
        by_id = vectors_for_scoring(tx, keyed)
        self.model = model_for_scoring(tx, generation, by_id.ids)
        self.vectors = by_id.with_own_rows()
        owner = replace(tx, account_id=NOBODY) if is_fallback else tx
        senders = zip(raws, senders_of(owner, its_claims, terms_only=True), strict=True)
        self._senders = [OWN_DIGEST if is_digest(tx, raw) else sender for raw, sender in senders]
        found = resemblances_of(owner, its_claims, self._senders)
        self._resemblances = with_copied_text(tx, generation.fingerprint, found, by_id)
        self._ordinary = lambda places: ordinary_counts(generation.stemming).by_key(
            keyed.select(keyed.ids, places)
        )
        site = SiteSlice.by_key(tx, keyed.ids)
        self._site = site.opinion(keyed) if site else None

    def score(self, engine: str | None = None) -> Scores:
        """Return the scores by that engine, or by the account's."""
        settings = self.settings.with_engine(engine)
        scorer = self.model.scorer(settings.engine, settings.alpha)
        of_senders = self._senders, self._resemblances
        return score(
            Inputs(settings, scorer, self.vectors, self._ordinary, *of_senders, self._site)
        )


class WholeModel(NamedTuple):
    """All of an account's model and of the site's, which pays for thousands of stored messages."""

    settings: Settings
    scorer: Scorer
    ordinary: Ints
    site: SiteSlice | None

    @classmethod
    def read(cls, tx: Transaction) -> Self:
        """Read the live models."""
        settings = load_settings(tx)
        scorer = whole_scorer(tx, settings.engine, settings.alpha)
        ordinary = ordinary_counts(generations.live(tx).stemming).by_id(tx)
        return cls(settings, scorer, ordinary, SiteSlice.by_id(tx))


class Rescored(NamedTuple):
    """A stored message's label, verdict and score, with the verdict and score that it has now."""

    id: int
    label: str | None
    old_verdict: str
    old_score: float
    verdict: str
    score: float


def score_stored(
    tx: Transaction,
    message_ids: Iterable[int],
    whole: WholeModel | None = None,
    without: Collection[str] = (),
    held_out: bool = False,
    by_default: bool = False,
) -> list[Rescored]:
    """Score stored mail from its vectors. This is the entrance for stored mail.

    With no `whole` model, it reads what these messages need. `without` names terms to leave out.
    `held_out` scores each message without its own label, and `by_default` with the default engine
    and cut-offs. Neither takes a `whole` model.
    """
    generation = generations.live(tx)
    rows = messages.to_rescore(tx, generation.fingerprint, message_ids)
    if not rows:
        return []
    *stored, token_ids, counts, layouts = zip(*rows, strict=True)
    needs_counts = not whole or whole.scorer.engine.counts_repeats
    by_id = by_row = Batch(*vectors.unpack(token_ids, counts if needs_counts else None, layouts))
    if whole:
        settings, scorer, ordinary, site = whole
    else:
        settings, site = load_settings(tx), SiteSlice.by_id(tx, by_id.ids)
        if by_default:
            settings = Settings(alpha_adaptive=settings.alpha_adaptive)
        model, by_row = model_for_scoring(tx, generation, by_id.ids), by_id.with_own_rows()
        if held_out:
            take_out_own_labels(tx, model, by_row, dict(zip(stored[0], stored[1], strict=True)))
        scorer = model.scorer(settings.engine, settings.alpha)
        ordinary = ordinary_counts(generation.stemming).by_id(tx)
    its_claims = claims.of(tx, stored[0])
    senders = senders_of(tx, its_claims, terms_only=True)
    opinion, none = site.opinion(by_id) if site else None, [NO_RESEMBLANCE] * len(rows)

    def held_by(places: Ints) -> Ints:
        return ordinary.take(by_id.select(by_id.ids, places))

    scores = score(Inputs(settings, scorer, by_row, held_by, senders, none, opinion))
    not_spam = {
        c
        for c, (verdict, _) in zip(its_claims, scores.verdicts(), strict=True)
        if verdict != Verdict.SPAM
    }
    found = resemblances_of(tx, its_claims, senders, of_spam={*its_claims} - not_spam)
    scores = with_resemblances(scores, with_copied_text(tx, generation.fingerprint, found, by_id))
    verdicts = zip(*scores.without(*without).verdicts(), strict=True)
    return list(map(Rescored, *stored, *verdicts))


class LoadedMail(RawMail):
    """Some parsed messages, ready to be scored. The rows of `model` are their tokens."""

    def __init__(self, account: Account, mail: Sequence[Parsed], is_fallback: bool = False) -> None:
        with account.read() as tx:
            generation = _live(tx)
            self.tokenizer = Tokenizer.of(generation.fingerprint)
            self.tokenised = [Tokenised(m.raw, *m.tokens_and_claim(self.tokenizer)) for m in mail]
            super().__init__(tx, generation, self.tokenised, is_fallback)


class LoadedMessage(LoadedMail):
    """One raw message, parsed and ready to be scored."""

    def __init__(self, account: Account, raw: bytes, *, is_fallback: bool = False) -> None:
        super().__init__(account, [parsed := Parsed.of(raw)], is_fallback)
        self.parsed = parsed.message
        _, self.tokens, self.claim = self.tokenised[0]

    def classify(self, engine: str | None = None) -> Result:
        """Return its result, by that engine or the account's."""
        return self.score(engine).results()[0]


def classify(account: Account, raw: bytes, engine: str | None = None) -> Result:
    """Return one message's result, by that engine or the account's."""
    return LoadedMessage(account, raw).classify(engine)


def classify_all(
    account: Account, mails: Iterable[M], engine: str | None = None, workers: int = 1
) -> Iterator[tuple[M, Result]]:
    """Yield each mail with its result, in order."""
    with account.read() as tx:
        tokenizer = Tokenizer.of(_live(tx).fingerprint)
    parsed = parsed_batches(mails, partial(tokens_and_claim, tokenizer=tokenizer), workers)
    for batch in (page for whole in parsed for page in batched(whole, SCORED_AT_ONCE)):
        with account.read() as tx:
            generation = _live(tx)
            if (live := Tokenizer.of(generation.fingerprint)) != tokenizer:
                # A retrain switched the tokeniser meanwhile.
                batch = [(mail, tokens_and_claim(mail.raw, live)) for mail, _ in batch]
            loaded = RawMail(tx, generation, [Tokenised(mail.raw, *parts) for mail, parts in batch])
        yield from zip((mail for mail, _ in batch), loaded.score(engine).results(), strict=True)


def _live(tx: Transaction) -> Generation:
    """Return the live generation. NOBODY has learned nothing, and only the site speaks for it."""
    if tx.account_id == NOBODY:
        return describe(TextModel.empty(0), Settings.alpha_adaptive, Tokenizer())
    return generations.live(tx)
