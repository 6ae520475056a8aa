"""The words by which a table's columns and labels are known."""

import re

from spamfilter.mail.sources.entries import Label

WORDS: dict[str, Label] = {
    **dict.fromkeys(("spam", "junk"), "spam"),
    **dict.fromkeys(("ham", "notspam", "nonspam", "nospam", "legit", "legitimate"), "ham"),
}
# These mean "is spam" only by convention.
FLAGS: dict[str, Label] = {
    **dict.fromkeys(("1", "true", "yes", "y", "wahr", "vrai", "verdadero"), "spam"),
    **dict.fromkeys(("0", "false", "no", "n", "falsch", "faux", "falso"), "ham"),
}
LABEL_VALUES = WORDS | FLAGS

LABEL_NAMES = {"label", "labels", "class", "category", "target", "spam", "isspam", "spamham", "v1"}
HAM_NAMES = {"ham", "isham", "notspam", "legit", "islegit", "legitimate", "good", "wanted"}
TEXT_NAMES = {
    *("text", "message", "messages", "msg", "body", "content", "sms", "email", "mail", "v2"),
    *("subject", "emailtext", "messagetext", "messagebody", "smstext"),
}


def key(cell: str) -> str:
    """ "Not spam" is "notspam", and a spreadsheet's "1.0" is "1"."""
    return re.sub(r"(?<=\d)[.,]0+$|[\s_/'\"?:]|(?<=\w)-", "", cell[:100].strip().casefold())
