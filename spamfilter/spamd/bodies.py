"""The body of the reply to each verb that classifies. The pool's processes run this."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import compress
from typing import NamedTuple

from spamfilter.app.accounts.accounts import Store
from spamfilter.app.delivery.service import Recipient, destinations_of
from spamfilter.app.delivery.verdict import Delivered, ScoredMail, common_stamp
from spamfilter.app.preparation import Parsed
from spamfilter.app.scoring.descriptions import DESCRIPTIONS
from spamfilter.app.scoring.explanation import Explanation
from spamfilter.formatting import percentage
from spamfilter.mail.verdict_headers import REQUIRED_POINTS, Stamp
from spamfilter.spamd.protocol import ECHO_VERBS, REPORT_VERBS

REPORTED_TOKENS = 10
REPORTED_LENGTH = 60
FALLBACK_FIELDS = ("subject", "body", "pair", "rule", "site", "ordinary", "quoted", "attached")

Row = tuple[float, str, str]  # of the rule table: points, name and description


class Classified(NamedTuple):
    """A message's verdict, each account's record of it, and any text that follows the reply."""

    stamp: Stamp | None = None  # None if it passes unchecked
    copies: Sequence[Delivered] = ()
    body: bytes = b""


def classify(verb: str, recipient: Recipient, store: Store, raw: bytes) -> Classified:
    """Classify a message, and write any report or symbol that the verb asks for."""
    return next(_classify(verb, recipient, store, [Parsed.of(raw)]))


def classify_batch(
    verb: str, recipient: Recipient, store: Store, raws: Sequence[bytes]
) -> list[Classified | None]:
    """Classify messages together. Among several, one with attachments gets None instead.

    Reading a document can take seconds, and the others must not wait for that.
    """
    mail = list(map(Parsed.of, raws))
    are_taken = [len(mail) == 1 or not message.attachments for _, message in mail]
    answers = _classify(verb, recipient, store, list(compress(mail, are_taken)))
    return [next(answers) if is_taken else None for is_taken in are_taken]


def _classify(
    verb: str, recipient: Recipient, store: Store, mail: Sequence[Parsed]
) -> Iterator[Classified]:
    first, *others = destinations_of(store, recipient)
    scored = ScoredMail(first, mail)
    by_account = scored.copies(), *(ScoredMail(other, mail).copies() for other in others)
    for place, copies in enumerate(zip(*by_account, strict=True)):
        stamp, body = common_stamp(copies, for_header=verb in ECHO_VERBS), ""
        if verb == "SYMBOLS":
            body = f"SPAMFILTER_{stamp.verdict.upper()}"
        elif verb == "REPORT" or (verb in REPORT_VERBS and stamp.is_spam):
            why = None if others else scored.explanation(place)
            lines = _report(why, stamp.points, first.is_fallback) if why else _shared(stamp)
            body = "".join(f"{line}\n" for line in lines)
        addressed = [copy.addressed(recipient.user, stamp.verdict) for copy in copies]
        yield Classified(stamp, addressed, body.encode())


def _shared(stamp: Stamp) -> list[str]:
    """Return the report for an address of several accounts, which shows nobody's evidence."""
    return [
        f"spamfilter: {stamp.verdict}, for several accounts",
        "",
        *_rule_table([], stamp.points),
    ]


def _report(why: Explanation, points: float, is_fallback: bool) -> list[str]:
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
    return [
        f"spamfilter: {why.verdict}, {percentage(why.probability)} likely spam "
        f"({points:.1f} points, {REQUIRED_POINTS:.1f} required)",
        *([why.note] if why.note else []),
        *(f"{amount:+z9.3f} {name}" for amount, name in rows),
        "",
        *_rule_table(_rows(why), points),
    ]


def _rows(why: Explanation) -> list[Row]:
    """Return a row for each field's evidence, and for each part of the prior."""
    by_field: defaultdict[str, float] = defaultdict(float)
    for token in why.tokens:
        by_field[token.field] += token.evidence
    rows = [
        (round(evidence, 1), field, DESCRIPTIONS[field])
        for field, evidence in sorted(by_field.items(), key=lambda item: -abs(item[1]))
        if round(evidence, 1)
    ]
    rows.append((round(why.base_prior, 1), "prior", DESCRIPTIONS["prior"]))
    for name, amount in why.prior_terms.items():
        term = name.split()[0]
        rows.append((round(amount, 1), term, DESCRIPTIONS[term]))
    return rows


def _rule_table(rows: list[Row], points: float) -> list[str]:
    """Return SpamAssassin's table.

    Postal takes all below the dashes for rows and adds them up, so the table ends the report, and
    its last row brings the sum to the points exactly.
    """
    rest = points - sum(amount for amount, _, _ in rows)
    rows = [*rows, (rest, "cutoff", f"Puts spam, and only spam, at {REQUIRED_POINTS:.1f} or more")]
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
