"""A verdict in the terms that mail servers know: points, of which five make spam."""

import math
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

from spamfilter.app.accounts.settings import Settings
from spamfilter.app.delivery.service import Destination
from spamfilter.app.preparation import HEADING_LENGTH
from spamfilter.app.scoring.classifier import LoadedMessage
from spamfilter.app.scoring.explanation import Explainer
from spamfilter.app.scoring.verdicts import Result
from spamfilter.mail import identity_of
from spamfilter.mail.addressing import header_id_in
from spamfilter.mail.verdict_headers import REQUIRED_POINTS, Stamp
from spamfilter.store.deliveries.records import DeliveryRecord
from spamfilter.terms import Verdict

RECORDED_TERMS = 10
MILDER_TERM = "recipients:another's milder verdict"


class Delivered(NamedTuple):
    """One account's verdict on a message, with what its log line and its record need."""

    stamp: Stamp
    account_name: str | None  # None where the recipient has no account
    header_id: str
    account_id: int | None = None
    identity: str = ""  # empty where no record is kept
    sender: str = ""
    subject: str = ""
    terms: Sequence[tuple[str, float]] = ()
    recipient: str = ""
    found_in_junk: bool = False

    def addressed(self, recipient: str | None, stamp: Stamp) -> "Delivered":
        """Return it with its recipient, and the stamp that the shared copy really got."""
        terms = self.terms
        if terms and stamp != self.stamp:
            terms = [(MILDER_TERM, stamp.score - self.stamp.score), *terms]
        named = ascii(recipient)[1:-1] if recipient and not recipient.isprintable() else recipient
        return self._replace(stamp=stamp, terms=terms, recipient=(named or "")[:HEADING_LENGTH])

    def record(self, door: str, at: datetime) -> DeliveryRecord | None:
        """Return its record, if one is kept."""
        if not self.identity:
            return None
        fields = {**self._asdict(), **self.stamp._asdict(), "door": door, "delivered_at": at}
        return DeliveryRecord._make(fields[name] for name in DeliveryRecord._fields)


def deliver(destination: Destination, raw: bytes, why: Explainer | None = None) -> Delivered:
    """Classify a message, unless `why` has, and note its terms. A fallback gets nothing of it."""
    account, is_fallback = destination
    why = why or Explainer(account, raw, is_fallback=is_fallback)
    message, (result,) = why.message, why.scores.results()
    stamp, header_id = stamp_for(result, message.settings), header_id_in(message.parsed.fields)
    name = None if is_fallback else account.name
    if not message.settings.record_days:
        return Delivered(stamp, name, header_id)
    return Delivered(
        stamp,
        name,
        header_id,
        account_id=None if is_fallback else account.id,
        identity=identity_of(raw),
        sender=message.parsed.sender_address[:HEADING_LENGTH],
        subject="" if is_fallback else message.parsed.subject[:HEADING_LENGTH],
        terms=[] if is_fallback else why.strongest(RECORDED_TERMS),
    )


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


def mildest(stamps: Iterable[Stamp]) -> Stamp:
    """Return ham before unsure before spam, and among equals the one with the fewest points."""
    order: list[str] = [Verdict.HAM, Verdict.UNSURE, Verdict.SPAM]
    return min(stamps, key=lambda stamp: (order.index(stamp.verdict), stamp.points, stamp.score))
