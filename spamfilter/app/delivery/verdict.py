"""A verdict in the terms that mail servers know: points, of which five make spam."""

import math
from collections.abc import Sequence
from datetime import datetime
from itertools import starmap
from typing import NamedTuple

import numpy as np

from spamfilter.app.accounts.settings import Settings
from spamfilter.app.delivery.service import Destination
from spamfilter.app.preparation import HEADING_LENGTH, Parsed
from spamfilter.app.scoring.classifier import LoadedMail, LoadedMessage
from spamfilter.app.scoring.explanation import Explanation, laid_out, strongest
from spamfilter.app.scoring.score import EVIDENCE, Scores
from spamfilter.app.scoring.verdicts import Result
from spamfilter.mail import identity_of
from spamfilter.mail.addressing import header_id_in
from spamfilter.mail.verdict_headers import REQUIRED_POINTS, Stamp
from spamfilter.store.deliveries.records import DeliveryRecord
from spamfilter.terms import NOBODY, Verdict

RECORDED_TERMS = 10
SHARED_TERM = "recipients:one verdict for several accounts"
MILDEST_FIRST: list[str] = [Verdict.HAM, Verdict.UNSURE, Verdict.SPAM]


class Delivered(NamedTuple):
    """One account's verdict on a message, with what its log line and its record need."""

    stamp: Stamp
    account_name: str | None  # None where the recipient has no account
    header_id: str
    voter: int | None = None  # the id of the account that scored it, if that has an opinion
    is_private: bool = False  # as in Destination
    account_id: int | None = None
    identity: str = ""  # empty where no record is kept
    sender: str = ""
    subject: str = ""
    terms: Sequence[tuple[str, float]] = ()
    recipient: str = ""
    found_in_junk: bool = False

    def addressed(self, recipient: str | None, verdict: str) -> "Delivered":
        """Return it with its recipient, and the verdict that its copy got. Its score stays."""
        stamp, terms = self.stamp._replace(verdict=verdict), self.terms
        if self.account_id and stamp != self.stamp:
            terms = [(SHARED_TERM, 0.0), *terms]
        named = ascii(recipient)[1:-1] if recipient and not recipient.isprintable() else recipient
        return self._replace(stamp=stamp, terms=terms, recipient=(named or "")[:HEADING_LENGTH])

    def record(self, door: str, at: datetime) -> DeliveryRecord | None:
        """Return its record, if one is kept."""
        if not self.identity:
            return None
        fields = {**self._asdict(), **self.stamp._asdict(), "door": door, "delivered_at": at}
        return DeliveryRecord._make(fields[name] for name in DeliveryRecord._fields)


class ScoredMail:
    """Some messages for one destination, which are classified together."""

    def __init__(self, destination: Destination, mail: Sequence[Parsed]) -> None:
        self._destination, self._mail = destination, mail
        self._loaded = LoadedMail(destination.account, mail, destination.is_fallback)
        self._scores = self._loaded.score()
        self._results = self._scores.results()

    def copies(self) -> list[Delivered]:
        """Return each message's verdict and its terms. A fallback gets nothing of the message."""
        return list(starmap(self._copy, enumerate(self._results)))

    def explanation(self, place: int) -> Explanation:
        """Return one message's result with its sum."""
        return laid_out(self._loaded, self._scores, place, self._results[place])

    def _copy(self, place: int, result: Result) -> Delivered:
        (account, is_fallback, is_private), loaded = self._destination, self._loaded
        (raw, message), name = self._mail[place], None if is_fallback else account.name
        stamp, header_id = stamp_for(result, loaded.settings), header_id_in(message.fields)
        has_opinion = account.id != NOBODY and _has_opinion(self._scores, place, result)
        copy = Delivered(stamp, name, header_id, account.id if has_opinion else None, is_private)
        if not loaded.settings.record_days:
            return copy
        return copy._replace(
            account_id=None if is_fallback else account.id,
            identity=identity_of(raw),
            sender=message.sender_address[:HEADING_LENGTH],
            subject="" if is_fallback else message.subject[:HEADING_LENGTH],
            terms=[] if is_fallback else strongest(loaded, self._scores, place, RECORDED_TERMS),
        )


def deliver(destination: Destination, raw: bytes) -> Delivered:
    """Classify one message, and note its terms."""
    return ScoredMail(destination, [Parsed.of(raw)]).copies()[0]


def _has_opinion(scores: Scores, place: int, result: Result) -> bool:
    """Return whether the verdict rests on anything. Without labels, mail is unsure by default."""
    is_informed = np.asarray(scores.terms[EVIDENCE].informed)[place]
    has_trust = scores.inputs.senders[place].trust
    return bool(result.verdict != Verdict.UNSURE or is_informed or has_trust)


def classify_for_delivery(destination: Destination, raw: bytes) -> Stamp:
    """Return what a message's verdict headers should say."""
    message = LoadedMessage(destination.account, raw, is_fallback=destination.is_fallback)
    return stamp_for(message.classify(), message.settings)


def stamp_for(result: Result, settings: Settings) -> Stamp:
    """Add points to a result: units of log-odds, counted so that the spam cut-off lies at 5.0."""
    cutoff = math.log(settings.spam_cutoff / (1 - settings.spam_cutoff))
    points = math.floor(10 * (result.score - cutoff + REQUIRED_POINTS)) / 10
    # Exim goes by the points alone, so they must agree with the verdict.
    if result.verdict == Verdict.SPAM:
        points = max(points, REQUIRED_POINTS)
    else:
        points = min(points, REQUIRED_POINTS - 0.1)
    pretence = result.impersonation.kind.value if result.impersonation else ""
    return Stamp(result.verdict, points, result.probability, result.score, pretence)


def common_stamp(copies: Sequence[Delivered], *, for_header: bool = True) -> Stamp:
    """Return the stamp of a message that all these accounts get the same bytes of.

    Several get the mildest verdict among those with an opinion, and no figures, from which one
    recipient could read another's model. Nor does a header show those of a private fallback.
    """
    if len(copies) == 1 and not (for_header and copies[0].is_private):
        return copies[0].stamp
    # An account's own verdict comes last, to replace the one that it gave as the fallback.
    in_order = sorted(copies, key=lambda copy: copy.account_name is not None)
    votes = {copy.voter: copy.stamp.verdict for copy in in_order if copy.voter}
    verdict = min(votes.values(), key=MILDEST_FIRST.index, default=Verdict.UNSURE.value)
    return Stamp(verdict, REQUIRED_POINTS if verdict == Verdict.SPAM else 0.0)
