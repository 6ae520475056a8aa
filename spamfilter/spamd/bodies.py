"""The body of the reply to each verb that classifies. The pool's processes run this."""

from collections import defaultdict
from typing import NamedTuple

from spamfilter.app.delivery.service import Destination
from spamfilter.app.delivery.verdict import Delivered, deliver
from spamfilter.app.scoring.explanation import Explainer, Explanation
from spamfilter.formatting import percentage
from spamfilter.mail.verdict_headers import REQUIRED_POINTS, stamped
from spamfilter.spamd.protocol import ECHO_VERBS, REPORT_VERBS

REPORTED_TOKENS = 10
REPORTED_LENGTH = 60
FALLBACK_FIELDS = ("subject", "body", "pair", "rule", "site", "ordinary", "quoted")


class Classified(NamedTuple):
    """A message's verdict, and what follows the reply's headers."""

    delivered: Delivered
    body: bytes


def classify(verb: str, header_prefix: str, destination: Destination, raw: bytes) -> Classified:
    """Classify a message, and write the body that the verb asks for."""
    if verb in REPORT_VERBS:
        why = Explainer(destination.account, raw, is_fallback=destination.is_fallback)
        delivered = deliver(destination, raw, why)
        is_wanted = verb == "REPORT" or delivered.stamp.is_spam
        report = _report(why.explanation, delivered.stamp.points, destination.is_fallback)
        return Classified(delivered, report if is_wanted else b"")
    delivered = deliver(destination, raw)
    if verb == "SYMBOLS":
        return Classified(delivered, f"SPAMFILTER_{delivered.stamp.verdict.upper()}".encode())
    echo = stamped(raw, delivered.stamp, header_prefix) if verb in ECHO_VERBS else b""
    return Classified(delivered, echo)


def _report(why: Explanation, points: float, is_fallback: bool) -> bytes:
    """Return the sum in ASCII, since servers copy it into headers and logs.

    A fallback names no header's token, as that would tell a stranger who writes to its owner.
    """
    named = [token for token in why.tokens if not is_fallback or token.field in FALLBACK_FIELDS]
    shown = [token for token in named[:REPORTED_TOKENS] if token.evidence]
    rows = [
        *((t.evidence, t.token.encode("unicode_escape").decode()[:REPORTED_LENGTH]) for t in shown),
        (why.score - why.prior - sum(token.evidence for token in shown), "(other tokens)"),
        (why.base_prior, "(prior)"),
        *((amount, f"({name})") for name, amount in why.prior_terms.items()),
        (why.score, "= score, in log-odds"),
    ]
    lines = [
        f"spamfilter: {why.verdict}, {percentage(why.probability)} likely spam "
        f"({points:.1f} points, {REQUIRED_POINTS:.1f} required)",
        *([why.note] if why.note else []),
        *(f"{amount:+z9.3f} {name}" for amount, name in rows),
        "",
        *_rule_table(why, points),
    ]
    return "".join(f"{line}\n" for line in lines).encode()


def _rule_table(why: Explanation, points: float) -> list[str]:
    """Return SpamAssassin's table, with a row for each field's evidence.

    Postal takes all below the dashes for rows and adds them up, so the table ends the report, and
    its last row brings the sum to the points exactly.
    """
    by_field: defaultdict[str, float] = defaultdict(float)
    for token in why.tokens:
        by_field[token.field] += token.evidence
    rows = [
        (round(evidence, 1), field, f"Evidence of the field {field}")
        for field, evidence in sorted(by_field.items(), key=lambda item: -abs(item[1]))
        if round(evidence, 1)
    ]
    rows.append((round(why.base_prior, 1), "prior", "The prior"))
    for name, amount in why.prior_terms.items():
        rows.append((round(amount, 1), name.split()[0], name.capitalize()))
    rest = points - sum(amount for amount, _, _ in rows)
    rows.append((rest, "cutoff", f"Puts spam, and only spam, at {REQUIRED_POINTS:.1f} or more"))
    return [
        f"Content analysis details:   ({points:.1f} points, {REQUIRED_POINTS:.1f} required)",
        "",
        f" pts {'rule name':22} description",
        f"---- {'-' * 22} {'-' * 50}",
        *(
            f"{amount:z4.1f} SPAMFILTER_{name.upper().replace('-', '_'):11} {description}"
            for amount, name, description in rows
        ),
    ]
