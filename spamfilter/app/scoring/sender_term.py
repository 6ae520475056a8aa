"""What a rule, trust or a resemblance to a known sender adds to a score.

A term is as large as its promise needs, so the verdict still follows from the score and the
cut-offs. With s the model's score, and spam and ham the cut-offs in log-odds:

| Sender                                  | Score                                            |
|-----------------------------------------|--------------------------------------------------|
| blocked, or the GTUBE test string       | max(s, spam) + RULE_MARGIN                       |
| allowed                                 | min(s, ham) − RULE_MARGIN                        |
| allowed, unverified, and blatant spam   | a little below spam                              |
| a verified correspondent or colleague   | min(s, spam) − TRUST_MARGIN                      |
| an unverified one, or a rescued sender  | s, but at most a little below spam               |
| a bounce of the owner's mail            | the same                                         |
| anybody else who names the owner's mail | s − REPLY_EVIDENCE, but never from above to ham  |

Then, with s the score so far:

| The message                             | Score                                            |
|-----------------------------------------|--------------------------------------------------|
| is forged, against its domain's policy  | max(s, spam) + FORGERY_MARGIN                    |
| pretends in any other way               | s, but at least a little above ham               |
| is genuine, and n copies were junked    | s − n COPY_EVIDENCE, but not much below ham      |
| the same, but spam and not their text   | the same, but not much below spam                |
"""

import math
from typing import NamedTuple

from spamfilter.app.accounts.settings import Settings
from spamfilter.app.scoring.impersonation import Resemblance
from spamfilter.app.scoring.senders import DIGEST_RULE, Sender, Trust
from spamfilter.terms import Engine, RuleKind, Verdict, Verification

RULE_MARGIN = 10.0
# With the default cut-offs, blatant spam from a friend's stolen account is still unsure.
TRUST_MARGIN = 4.0
# People allow a sender whose good mail is junked, and such mail is seldom far past the cut-off.
BLATANT_MARGIN = 5.0
UNSURE_MARGIN = 1.0
REPLY_EVIDENCE = 1.0
FORGERY_MARGIN = 4.0
# Labelling one copy spam raised the score of the same text from the real sender by up to 12.
COPY_EVIDENCE = 15.0
_HAIR = 1e-6  # keeps a score off a cut-off, whatever the rounding

ALLOWED_BUT_SPAM = "The sender is allowed, but cannot be verified, and the message reads as spam."


class SenderTerm(NamedTuple):
    """What its sender adds to one message's score."""

    name: str  # "field:what", like a token
    evidence: float
    verdict: Verdict | None = None  # where the term settles it, however few the labels
    note: str | None = None  # why, if the verdict is unsure


class SenderTerms:
    """Works out terms under an account's settings."""

    def __init__(self, settings: Settings) -> None:
        self._spam, self._ham = map(_log_odds, (settings.spam_cutoff, settings.ham_cutoff))
        self._uses_trust = settings.engine == Engine.ADAPTIVE
        self._margin = max(min(UNSURE_MARGIN, (self._spam - self._ham) / 2), _HAIR)

    def term(self, sender: Sender, score: float, before: str) -> SenderTerm | None:
        """Return the sender's term for a message with this score and verdict, if there is one."""
        if sender.rule:
            whose = "site " if sender.is_site_rule else ""
            name = f"rule:{whose}{sender.rule.kind} {sender.rule.pattern}"
            name = "rule:GTUBE" if sender.has_gtube else name
            if sender.rule.kind == RuleKind.BLOCK:
                return SenderTerm(name, max(self._spam - score, 0) + RULE_MARGIN, Verdict.SPAM)
            is_proven = sender.verification == Verification.VERIFIED or sender.rule == DIGEST_RULE
            if before == Verdict.SPAM and score > self._spam + BLATANT_MARGIN and not is_proven:
                evidence = self._spam - self._margin - score
                return SenderTerm(name, evidence, Verdict.UNSURE, ALLOWED_BUT_SPAM)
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
            name = (
                "sender:unverified correspondent" if sender.trust == Trust.CORRESPONDENT else name
            )
            evidence, verdict = self._spam - self._margin - score, Verdict.UNSURE
        return SenderTerm(name, evidence, verdict) if evidence < 0 else None

    def for_resemblance(self, found: Resemblance, score: float, before: str) -> SenderTerm | None:
        """Return the term for a resemblance to a known sender, given the score and the verdict."""
        if pretence := found.impersonation:
            if pretence.is_spam:
                evidence = max(self._spam - score, 0) + FORGERY_MARGIN
                return SenderTerm(pretence.term, evidence, Verdict.SPAM)
            verdict = Verdict.SPAM if before == Verdict.SPAM else Verdict.UNSURE
            evidence = max(self._ham + self._margin - score, 0)
            return SenderTerm(pretence.term, evidence, verdict, pretence.note)
        if before == Verdict.HAM:
            return None
        may_be_ham = found.is_copied or before != Verdict.SPAM
        aim = self._ham - UNSURE_MARGIN if may_be_ham else self._spam - self._margin
        evidence = min(max(aim - score, -COPY_EVIDENCE * len(found.junked_copies)), 0)
        is_ham = found.is_copied and score + evidence <= self._ham
        return SenderTerm("sender:imitated by spam", evidence, Verdict.HAM if is_ham else None)


def _log_odds(probability: float) -> float:
    return math.log(probability / (1 - probability))
