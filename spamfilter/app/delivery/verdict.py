"""A verdict in the terms that mail servers know: points, of which five make spam."""

import math
from collections.abc import Iterable

from spamfilter.app.delivery.service import Destination
from spamfilter.app.model.classifier import LoadedMessage
from spamfilter.app.model.verdicts import Result
from spamfilter.app.settings import Settings
from spamfilter.mail.verdict_headers import REQUIRED_POINTS, Stamp
from spamfilter.terms import Verdict


def classify_for_delivery(destination: Destination, raw: bytes) -> Stamp:
    """Return what a message's verdict headers should say."""
    message = LoadedMessage.of(destination.account, raw, is_fallback=destination.is_fallback)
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
    return Stamp(result.verdict, points, result.probability, result.score)


def mildest(stamps: Iterable[Stamp]) -> Stamp:
    """Return ham before unsure before spam, and among equals the one with the fewest points."""
    order: list[str] = [Verdict.HAM, Verdict.UNSURE, Verdict.SPAM]
    return min(stamps, key=lambda stamp: (order.index(stamp.verdict), stamp.points, stamp.score))
