"""The words by which a table's columns and labels are known."""

import re
import unicodedata

from spamfilter.terms import Label

WORDS: dict[str, Label] = {
    **dict.fromkeys(("spam", "junk"), Label.SPAM),
    **dict.fromkeys(("ham", "notspam", "nonspam", "nospam", "legit", "legitimate"), Label.HAM),
}
# These mean "is spam" only by convention.
FLAGS: dict[str, Label] = {
    **dict.fromkeys(("1", "true", "yes", "y", "wahr", "vrai", "verdadero"), Label.SPAM),
    **dict.fromkeys(("0", "false", "no", "n", "falsch", "faux", "falso"), Label.HAM),
}
LABEL_VALUES = WORDS | FLAGS

LABEL_NAMES = {"label", "labels", "class", "category", "target", "spam", "isspam", "spamham", "v1"}
HAM_NAMES = {"ham", "isham", "notspam", "legit", "islegit", "legitimate", "good", "wanted"}
TEXT_NAMES = {
    *("text", "message", "messages", "msg", "body", "content", "sms", "email", "mail", "v2"),
    *("subject", "emailtext", "messagetext", "messagebody", "smstext"),
}


_UNSPACED = range(0x0E00, 0xD800)  # from Thai to Hangul
_NOISE = re.compile(r"(?<=\d)(?:[.,]0+)?(?:e\+?0+)?$|\.$|[\s_/'\"?:]|(?<=\w)-")


def key(cell: str) -> str:
    """Return one spelling for a name or a label: "Not spam" is "notspam", and "1.0" is "1"."""
    return _NOISE.sub("", unicodedata.normalize("NFKC", cell[:100]).strip().casefold())


def is_prose(cell: str, words: int = 2) -> bool:
    """Return whether a cell has several words, or as much in a script that needs no spaces."""
    found = [word for word in cell[:200].split() if any(map(str.isalpha, word))]
    unspaced = sum(ord(letter) in _UNSPACED for letter in cell[:50] if letter.isalpha())
    return len(found) >= words or unspaced >= 2 * words
