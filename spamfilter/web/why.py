"""The Why view: an explanation as the bars of a chart, and as tinted words."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from spamfilter.app.accounts.accounts import Account
from spamfilter.app.scoring.descriptions import DESCRIPTIONS
from spamfilter.app.scoring.explanation import Explainer, TokenEvidence, Working
from spamfilter.app.scoring.senders import sender_of
from spamfilter.app.scoring.verdicts import CLASSES, Result
from spamfilter.app.senders.sent import last_written
from spamfilter.terms import Engine, Label
from spamfilter.web.reasons import Reason, Reasons
from spamfilter.web.spellings import Span, spellings

STRONGEST = 8
MAX_TINTED_CHARACTERS = 20_000
MAX_TINTED_WORDS = 30
# A word's strength is how many of these shares of the strongest word's evidence it reaches.
_SHARES = (0.25, 0.5, 0.75)
_GROUPS = {"subject": "Other words", "body": "Other words", "pair": "Other word pairs"}
_LAST_GROUP = "Other tokens"


class Step(NamedTuple):
    """A bar of the chart: one stretch of the way from nought to the score."""

    name: str
    start: float
    end: float
    working: Working | None = None


class Piece(NamedTuple):
    """A stretch of text. With a token, it is a word of strength 1 to 3."""

    text: str
    token: TokenEvidence | None = None
    strength: int = 0


class Why(Explainer):
    """An explanation laid out for a reader."""

    def __init__(self, account: Account, raw: bytes, engine: str | None = None) -> None:
        super().__init__(account, raw, engine)
        self.sender = sender = sender_of(account, self.message.claim)
        self._found_spans: dict[tuple[str, str], list[Span]] = {}
        self.written_at = last_written(account, sender.address) if sender.trust else None

    @cached_property
    def own_engine(self) -> str:
        """The account's engine, which gives the verdict whichever one is explained."""
        return self.message.settings.engine

    @cached_property
    def own_result(self) -> Result:
        """The result by the account's engine."""
        return self.by_engine[self.own_engine]

    def reasons(self, label: str | None = None) -> dict[Label, list[Reason]]:
        """Return, for each side, the few terms that a person would recognise."""
        mail, sizes = self.message.parsed, self.message.model.totals.messages.tolist()
        labels = {side: sizes[CLASSES[side]] for side in Label}
        written = {
            "body": self._spellings(mail.attached.text, "body")
            | self._spellings(mail.text, "body"),
            "subject": self._spellings(mail.subject, "subject"),
            "from": self._spellings(mail.sender_name, "from"),
        }
        return Reasons(self.explanation, labels, written, label).by_side()

    @staticmethod
    def source_of(token: TokenEvidence) -> str:
        """Return in plain words which part of a message a token comes from."""
        return DESCRIPTIONS[token.field]

    @cached_property
    def by_engine(self) -> dict[str, Result]:
        """The message's result by each engine."""
        return {engine: self.message.classify(engine) for engine in Engine}

    def steps(self) -> list[Step]:
        """Return the chart's bars: the prior, the strongest tokens, the others, named terms."""
        steps = [Step("Prior", 0.0, self.explanation.base_prior)]
        tokens = [token for token in self.explanation.tokens if token.is_token]
        for working in self.workings(tokens[:STRONGEST]):
            if evidence := working.token.evidence:
                reached = steps[-1].end
                steps.append(Step(working.token.token, reached, reached + evidence, working))
        others = dict.fromkeys([*_GROUPS.values(), _LAST_GROUP], 0.0)
        for token in tokens[STRONGEST:]:
            others[_GROUPS.get(token.field, _LAST_GROUP)] += token.evidence
        for name, evidence in others.items():
            if evidence:
                steps.append(Step(name, steps[-1].end, steps[-1].end + evidence))
        for name, amount in self.explanation.prior_terms.items():
            steps.append(Step(name.capitalize(), steps[-1].end, steps[-1].end + amount))
        for term in self.explanation.tokens:
            if not term.is_token:
                name = term.token.replace(":", ": ", 1).capitalize()
                steps.append(Step(name, steps[-1].end, steps[-1].end + term.evidence))
        return steps

    def tinted(self, text: str, field: str) -> Iterator[Piece]:
        """Yield all of the subject's or the body's text, with each strong word a piece."""
        words, reached = self._strong_words, 0
        for start, end, tokens in self._spans(text, field):
            found = [words[token] for token in tokens if token in words]
            if found and start >= reached and end < MAX_TINTED_CHARACTERS:
                yield Piece(text[reached:start])
                yield max(found, key=lambda word: word.strength)._replace(text=text[start:end])
                reached = end
        yield Piece(text[reached:])

    def _spellings(self, text: str, field: str) -> dict[str, str]:
        return spellings(text, self._spans(text, field))

    def _spans(self, text: str, field: str) -> list[Span]:
        """Return where the words of a text lie. Both the tints and the reasons need that."""
        if (text, field) not in self._found_spans:
            spans = self.message.tokenizer.word_spans(text[:MAX_TINTED_CHARACTERS], field)
            self._found_spans[text, field] = list(spans)
        return self._found_spans[text, field]

    @cached_property
    def _strong_words(self) -> dict[str, Piece]:
        words = [
            t for t in self.explanation.tokens if t.field in ("subject", "body") and t.evidence
        ]
        strongest = max((abs(word.evidence) for word in words), default=0.0)
        return {
            word.token: Piece("", word, strength)
            for word in words[:MAX_TINTED_WORDS]
            if (strength := sum(abs(word.evidence) >= share * strongest for share in _SHARES))
        }
