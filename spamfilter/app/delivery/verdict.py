"""Verdicts on live mail, in the terms that mail servers know: points, headers and a report."""

import math

from spamfilter.app.accounts import DEFAULT_ACCOUNT, Account, Store
from spamfilter.app.messages.add import add_mail, find_messages
from spamfilter.app.messages.labels import label_messages
from spamfilter.app.model import classifier
from spamfilter.app.model.classifier import Explanation
from spamfilter.app.model.verdicts import Result, percentage
from spamfilter.app.settings import Settings
from spamfilter.errors import NotFoundError
from spamfilter.importers import Mail
from spamfilter.mail import identity_of
from spamfilter.mail.verdict_headers import REQUIRED_POINTS, Stamp
from spamfilter.terms import Label

REPORTED_TOKENS = 10
REPORTED_LENGTH = 60


def existing_account(store: Store, *names: str | None) -> Account:
    """The first of these that exists; None is the default account. Delivery never makes one."""
    wanted = [name or DEFAULT_ACCOUNT for name in names]
    exact = {account.name: account for account in store.accounts()}
    folded = {name.casefold(): account for name, account in exact.items()}
    for name in wanted:
        if account := exact.get(name) or folded.get(name.casefold()):
            return account
    raise NotFoundError(f"There is no account {wanted[-1]!r}. See `spamfilter account list`.")


def judge(account: Account, raw: bytes) -> Stamp:
    reading = classifier.read(account, raw)
    return stamp_for(reading.results()[0], reading.settings)


def judge_and_report(account: Account, raw: bytes) -> tuple[Stamp, str]:
    reading = classifier.read(account, raw)
    why = reading.explanation()
    stamp = stamp_for(why, reading.settings)
    return stamp, _report(why, stamp.points)


def stamp_for(result: Result, settings: Settings) -> Stamp:
    """A point is one unit of log-odds, counted so that the spam cut-off lies at 5.0."""
    cutoff = math.log(settings.spam_cutoff / (1 - settings.spam_cutoff))
    points = math.floor(10 * (result.score - cutoff + REQUIRED_POINTS)) / 10
    # Exim goes by the points alone, so they must agree with the verdict.
    if result.verdict == "spam":
        points = max(points, REQUIRED_POINTS)
    else:
        points = min(points, REQUIRED_POINTS - 0.1)
    return Stamp(result.verdict, points, result.probability, result.score)


def _report(why: Explanation, points: float) -> str:
    """In ASCII, since servers copy it into headers and logs."""
    shown = [token for token in why.tokens[:REPORTED_TOKENS] if token.evidence]
    rows = [
        *((t.evidence, t.token.encode("unicode_escape").decode()[:REPORTED_LENGTH]) for t in shown),
        (why.score - why.prior - sum(token.evidence for token in shown), "(other tokens)"),
        (why.prior, "(prior)"),
        (why.score, "= score, in log-odds"),
    ]
    lines = [
        f"spamfilter: {why.verdict}, {percentage(why.probability)} likely spam "
        f"({points:.1f} points, {REQUIRED_POINTS:.1f} required)",
        *([why.note] if why.note else []),
        *(f"{amount:+z9.3f} {name}" for amount, name in rows),
    ]
    return "\n".join(lines) + "\n"


def keep(account: Account, raw: bytes) -> None:
    """Store it, unlabelled, for triage."""
    if raw.strip():
        add_mail(account, [Mail("message", raw)], origin="spamd")


def tell(account: Account, raw: bytes, label: str | None) -> bool:
    """Give the message a person's label, or with None forget it. True if that changed anything."""
    if label is None:
        found = find_messages(account, [identity_of(raw)])
        return label_messages(account, found.values(), None).changed > 0
    if not raw.strip():
        return False
    mail = Mail("message", raw, Label.parse(label))
    return add_mail(account, [mail], origin="spamd").action.changed > 0
