"""The few terms of a verdict's sum that a person would recognise as reasons."""

from typing import NamedTuple

from spamfilter.app.scoring.explanation import Explanation, TokenEvidence

MAX_REASONS = 4
# A token that is also in this share of the other class's mail is too common to be a reason.
MAX_SHARE_OF_OTHER_CLASS = 0.15
MIN_LETTERS = 4  # This applies to ASCII words only, as other scripts say more in fewer letters.
_FILLERS = """about after again also been before being both could does doing down each even from
    have here into just like many more most much only other over same should some such than that
    their them then there these they this those under very were what when where which while will
    with would your yours"""
_FILLER_WORDS = frozenset(_FILLERS.split())
_KINDS = {
    "body": "The word",
    "subject": "The subject’s word",
    "url": "Links to",
    "from": "Mail from",
    "attachment": "An attachment ending in",
}
_TERMS = {
    "rule": "A rule",
    "sender": "What is known of the sender",
    "site": "Colleagues’ labels",
    "ordinary": "It reads more like ordinary good mail, such as a receipt, than like your spam",
    "quoted": "What looks like spam in it is quoted or forwarded",
}


class Reason(NamedTuple):
    """A term of the sum in words, such as "The word" and "prize"."""

    kind: str
    text: str  # from the message; "" for a named term
    token: TokenEvidence


def reasons(explanation: Explanation, spam: int, ham: int) -> list[Reason]:
    """Return the strongest reasons for the verdict; for an unsure one, those of both sides.

    `spam` and `ham` are the numbers of labelled messages.
    """
    found: dict[str, Reason] = {}
    for token in explanation.tokens:
        side = "spam" if token.evidence > 0 else "ham"
        if not token.evidence or explanation.verdict not in (side, "unsure"):
            continue
        if token.field in _TERMS:
            found.setdefault(_TERMS[token.field], Reason(_TERMS[token.field], "", token))
        elif (text := _recognisable(token)) and _is_telling(token, spam, ham):
            # One link or address makes a token for each of its parent domains.
            key = token.field if token.field in ("url", "from") else text
            found.setdefault(key, Reason(_KINDS[token.field], text, token))
    return list(found.values())[:MAX_REASONS]


def _recognisable(token: TokenEvidence) -> str | None:
    """Return the token as it stands in the message, if it is a real word, a host or a file type."""
    text = token.token.removeprefix(f"{token.field}:")
    if token.field in ("body", "subject"):
        is_long = len(text) >= MIN_LETTERS or not text.isascii()
        return text if is_long and not text.isdecimal() and text not in _FILLER_WORDS else None
    is_named = {"url": "." in text, "from": "@" in text, "attachment": text.startswith(".")}
    return text.removeprefix("@") if is_named.get(token.field) else None


def _is_telling(token: TokenEvidence, spam: int, ham: int) -> bool:
    """Return whether the token is rare in the class that it speaks against, and not in its own."""
    in_spam, in_ham = token.spam_messages / max(spam, 1), token.ham_messages / max(ham, 1)
    own, other = (in_spam, in_ham) if token.evidence > 0 else (in_ham, in_spam)
    return other <= MAX_SHARE_OF_OTHER_CLASS and own > 2 * other
