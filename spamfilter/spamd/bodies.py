"""The body of the reply to each verb that classifies. The pool's processes run this."""

from typing import NamedTuple

from spamfilter.app.accounts import Account
from spamfilter.app.delivery.verdict import classify_for_delivery, stamp_for
from spamfilter.app.model.explanation import Explainer, Explanation
from spamfilter.formatting import percentage
from spamfilter.mail.verdict_headers import REQUIRED_POINTS, Stamp, stamped
from spamfilter.spamd.protocol import ECHO_VERBS, REPORT_VERBS

REPORTED_TOKENS = 10
REPORTED_LENGTH = 60


class Classified(NamedTuple):
    """A message's verdict, and what follows the reply's headers."""

    stamp: Stamp
    body: bytes


def classify(verb: str, account: Account, raw: bytes) -> Classified:
    """Classify a message, and write the body that the verb asks for."""
    if verb in REPORT_VERBS:
        why = Explainer(account, raw)
        stamp = stamp_for(why.explanation, why.message.settings)
        is_wanted = verb == "REPORT" or stamp.is_spam
        return Classified(stamp, _report(why.explanation, stamp.points) if is_wanted else b"")
    stamp = classify_for_delivery(account, raw)
    if verb == "SYMBOLS":
        return Classified(stamp, f"SPAMFILTER_{stamp.verdict.upper()}".encode())
    return Classified(stamp, stamped(raw, stamp) if verb in ECHO_VERBS else b"")


def _report(why: Explanation, points: float) -> bytes:
    """Return the sum in ASCII, since servers copy it into headers and logs."""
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
    return "".join(f"{line}\n" for line in lines).encode()
