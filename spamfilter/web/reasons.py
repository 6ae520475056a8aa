"""The few terms of a verdict's sum that a person would recognise as reasons."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from spamfilter.app.scoring.descriptions import DESCRIPTIONS, TERMS
from spamfilter.app.scoring.explanation import Explanation, NamedTerm, TokenEvidence
from spamfilter.mail.domains import is_public_suffix
from spamfilter.terms import Label

MAX_REASONS, MAX_ON_EACH_SIDE = 4, 3
# A token that is also in this share of the other class's mail is too common to be a reason.
MAX_SHARE_OF_OTHER_CLASS = 0.15
MIN_PRIOR_TERM = 0.5
# Reasons are ranked by their evidence times this. A sender, a site or a known sign means more to a
# person than a word of the same strength, and a word's place in the text means least.
_PLAINNESS = {
    "body": 1.0,
    "pair": 1.5,
    "subject": 1.5,
    "subject-pair": 2.0,
    "start": 0.4,
    "end": 0.4,
}
_PLAINNESS_OF_OTHERS = 3.0

_WORDS = {
    "body": "The word",
    "pair": "The phrase",
    "start": "Near its start, the word",
    "end": "Near its end, the word",
    "subject": "In the subject, the word",
    "subject-pair": "In the subject, the phrase",
    "from": "In the sender’s name, the word",
}
_HOSTS = {"url": "Links to", "received": "Sent by way of"}
# Each is a reason only on the side where a person would expect it.
_SIGNS = {
    Label.SPAM: {
        "auth:dmarc=fail": "It failed your server’s check of the sender",
        "file:encrypted": "An attachment is locked with a password",
        "html:hidden-text": "It has text that is hidden from the reader",
        "link:escaped-host": "A link disguises the name of its site",
        "link:names-another-domain": "A link names one site, but leads to another",
        "link:numeric-host": "A link leads to a number instead of a site’s name",
        "link:redirect": "A link leads on to another site",
        "link:user-name": "A link has a false start before its real site",
        "lookalike:invisible-characters": "Invisible characters break up its words",
        "lookalike:mixed-scripts": "Its words hold look-alike letters from another alphabet",
        "lookalike:reversed-text": "Some of its text is written backwards",
        "lookalike:styled-letters": "It is written in decorative letters",
    },
    Label.HAM: {
        "auth:dmarc=pass": "It passed your server’s check of the sender",
        "header:in-reply-to": "It answers an earlier message",
        "header:list-post": "It came through a mailing list",
        "subject-start:re": "It answers an earlier message",
    },
}
_NAMED_TERMS = {
    "rule:GTUBE": "The GTUBE test string, which is always spam",
    "rule:allow own digest": "It is one of this filter’s own digests",
    "sender:correspondent": "You have written to this sender",
    "sender:unverified correspondent": "You have written to this sender",
    "sender:colleague": "A colleague replies to your message",
    "sender:rescued": "You marked this sender’s mail as good before",
    "sender:bounce": "It returns a message that you sent",
    "sender:reply": "It refers to a message that you sent",
    "sender:imitated by spam": "It is from the real sender, whom some of your spam imitates",
    "sender:disguised program": "It carries a program that is disguised as a document",
}


class Reason(NamedTuple):
    """A term of the sum in words, such as "The word" and "prize"."""

    kind: str
    text: str = ""  # from the message or a rule
    token: TokenEvidence | None = None  # if labelled mail has been counted for it
    topics: frozenset[str] = frozenset()  # No later reason repeats one of these.


@dataclass(frozen=True)
class Reasons:
    """Finds the reasons in one explanation."""

    explanation: Explanation
    labels: Mapping[Label, int]  # the number of labelled messages in each class
    spellings: Mapping[str, Mapping[str, str]]  # of the "body", the "subject" and the "from" name
    label: str | None = None  # the message's own, which comes before any rule

    def by_side(self) -> dict[Label, list[Reason]]:
        """Return the reasons for the verdict, or in doubt for both sides, the likelier first."""
        verdict = self.explanation.verdict
        if verdict in list(Label) and self.label in (None, verdict):
            found = {Label(verdict): self._strongest(Label(verdict), MAX_REASONS)}
        else:
            sides = sorted(Label, key=lambda side: -_toward(side, self.explanation.score))
            found = {side: self._strongest(side, MAX_ON_EACH_SIDE) for side in sides}
        return {side: reasons for side, reasons in found.items() if reasons}

    def _strongest(self, side: Label, most: int) -> list[Reason]:
        found: list[Reason] = []
        topics: set[str] = set()
        for reason in self._candidates(side):
            if topics.isdisjoint(its_topics := reason.topics or {reason.kind}):
                found.append(reason)
                topics |= its_topics
            if len(found) == most:
                break
        return found or self._strongest_field(side)

    def _candidates(self, side: Label) -> Iterator[Reason]:
        """Yield a side's recognisable reasons, the best first."""
        terms = [
            NamedTerm(name, name.split()[0], 1, amount, 0, 0)
            for name, amount in self.explanation.prior_terms.items()
            if abs(amount) >= MIN_PRIOR_TERM
        ]
        for token in sorted([*terms, *self.explanation.tokens], key=_rank):
            if _toward(side, token.evidence) <= 0 or (self.label and token.field == "rule"):
                continue
            if not token.is_token:
                yield self._of_term(token)
                if token.field == "rule" and self.explanation.verdict == side:
                    return  # Nothing else has a say.
            elif self._is_telling(token, side) and (reason := self._of_token(token, side)):
                yield reason

    def _of_term(self, term: TokenEvidence) -> Reason:
        if term.token in _NAMED_TERMS:
            return Reason(_NAMED_TERMS[term.token])
        if term.field == "rule":
            *site, kind, pattern = term.token.removeprefix("rule:").split()
            return Reason(f"{'The site’s' if site else 'Your'} rule that {kind}s", pattern)
        if term.field == "sender" and (pretence := self.explanation.impersonation):
            return Reason("It may only pretend to be from", pretence.known)
        return Reason(TERMS[term.field])

    def _of_token(self, token: TokenEvidence, side: Label) -> Reason | None:
        """Return the token in words, if it is a known sign or stands whole in the message."""
        field, text = token.field, token.token.removeprefix(f"{token.field}:")
        if token.token in _SIGNS[side]:
            return Reason(_SIGNS[side][token.token], "", token)
        if field in ("from", "to") and "@" in text:
            kind = "Mail from" if field == "from" else "Mail to"
            return Reason(kind, text.removeprefix("@"), token, frozenset([field]))
        if field in _WORDS:
            place = field.removesuffix("-pair")
            written = self.spellings.get(place, self.spellings["body"]).get(text)
            topics = frozenset([text, field] if field == "from" else text.split())
            return Reason(_WORDS[field], f"“{written}”", token, topics) if written else None
        if field in _HOSTS and _is_whole_host(text):
            return Reason(_HOSTS[field], text, token)
        if field == "attachment" and text.startswith("."):
            return Reason("An attachment ending in", text, token)
        return None

    def _is_telling(self, token: TokenEvidence, side: Label) -> bool:
        """Return whether the token is rare in the other class, and not in its own."""
        counts = {Label.SPAM: token.spam_messages, Label.HAM: token.ham_messages}
        if side == self.label and counts[side] < 2:
            return False  # The message is no reason for its own label.
        shares = {label: count / max(self.labels[label], 1) for label, count in counts.items()}
        own, (other,) = shares.pop(side), shares.values()
        return other <= MAX_SHARE_OF_OTHER_CLASS and own > 2 * other

    def _strongest_field(self, side: Label) -> list[Reason]:
        """Return the part of the message that says most for a side that has no plain reason."""
        sums: defaultdict[str, float] = defaultdict(float)
        for token in self.explanation.tokens:
            if token.is_token and _toward(side, token.evidence) > 0:
                sums[token.field] += abs(token.evidence)
        fields = sorted(sums, key=lambda field: -sums[field])[:1]
        return [Reason(f"{DESCRIPTIONS[field]}, in small ways") for field in fields]


def _rank(token: TokenEvidence) -> tuple[bool, float]:
    """Return a key that sorts a rule first, and then the plainest and strongest terms."""
    is_name = token.field == "from" and "@" not in token.token
    plainness = _PLAINNESS.get("body" if is_name else token.field, _PLAINNESS_OF_OTHERS)
    return token.field != "rule", -abs(token.evidence) * plainness


def _toward(side: Label, evidence: float) -> float:
    return evidence if side == Label.SPAM else -evidence


def _is_whole_host(name: str) -> bool:
    """Return whether it names a site. Tokens also name endings, such as co.uk, and networks."""
    if name.replace(".", "").isdecimal():
        return name.count(".") == 3
    return "." in name and not is_public_suffix(name)
