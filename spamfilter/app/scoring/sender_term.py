"""What a rule or trust adds to a score.

A term is as large as its promise needs, so the verdict still follows from the score and the
cut-offs. With s the model's score, and spam and ham the cut-offs in log-odds:

| Sender                                  | Score                                            |
|-----------------------------------------|--------------------------------------------------|
| blocked, or the GTUBE test string       | max(s, spam) + RULE_MARGIN                       |
| allowed                                 | min(s, ham) − RULE_MARGIN                        |
| a verified correspondent or colleague   | min(s, spam) − TRUST_MARGIN                      |
| an unverified one, or a rescued sender  | s, but at most a little below spam               |
| anybody else who names the owner's mail | s − REPLY_EVIDENCE, but never from above to ham  |
"""

import math
from typing import NamedTuple

from spamfilter.app.accounts.settings import Settings
from spamfilter.app.scoring.senders import Sender, Trust
from spamfilter.terms import Engine, RuleKind, Verdict

RULE_MARGIN = 10.0
# With the default cut-offs, blatant spam from a friend's stolen account is still unsure.
TRUST_MARGIN = 4.0
UNSURE_MARGIN = 1.0
REPLY_EVIDENCE = 1.0
_HAIR = 1e-6  # keeps a score off a cut-off, whatever the rounding


class SenderTerm(NamedTuple):
    """What a rule or trust adds to one message's score."""

    name: str  # "field:what", like a token
    evidence: float
    verdict: Verdict | None = None  # where the term settles it, however few the labels


class SenderTerms:
    """Works out terms under an account's settings."""

    def __init__(self, settings: Settings) -> None:
        self._spam, self._ham = map(_log_odds, (settings.spam_cutoff, settings.ham_cutoff))
        self._uses_trust = settings.engine == Engine.ADAPTIVE
        self._margin = max(min(UNSURE_MARGIN, (self._spam - self._ham) / 2), _HAIR)

    def term(self, sender: Sender, score: float) -> SenderTerm | None:
        """Return the sender's term for a message with this score, if there is one."""
        if sender.rule:
            whose = "site " if sender.is_site_rule else ""
            name = f"rule:{whose}{sender.rule.kind} {sender.rule.pattern}"
            name = "rule:GTUBE" if sender.has_gtube else name
            if sender.rule.kind == RuleKind.BLOCK:
                return SenderTerm(name, max(self._spam - score, 0) + RULE_MARGIN, Verdict.SPAM)
            return SenderTerm(name, min(self._ham - score, 0) - RULE_MARGIN, Verdict.HAM)
        if not (sender.trust and self._uses_trust):
            return None
        name, verdict = f"sender:{sender.trust}", None
        if sender.trust == Trust.REPLY:
            room = score - self._ham - _HAIR if score > self._ham else math.inf
            evidence = -min(REPLY_EVIDENCE, room)
        elif sender.is_trusted:
            evidence = min(self._spam - score, 0) - TRUST_MARGIN
            verdict = Verdict.HAM if score + evidence <= self._ham else Verdict.UNSURE
        else:
            name = name if sender.trust == Trust.RESCUED else "sender:unverified correspondent"
            evidence, verdict = self._spam - self._margin - score, Verdict.UNSURE
        return SenderTerm(name, evidence, verdict) if evidence < 0 else None


def _log_odds(probability: float) -> float:
    return math.log(probability / (1 - probability))
