"""Rules from a list, a table, vCards or SpamAssassin's settings. Nothing is guessed."""

import quopri
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from spamfilter.errors import SpamFilterError
from spamfilter.importers.sender_patterns import REMEDY, pattern_in
from spamfilter.tables import delimited
from spamfilter.tables.formats import OLE_MAGIC
from spamfilter.tables.reader import decoded
from spamfilter.terms import RuleKind

MAX_LIST_BYTES = 20 << 20
MAX_RULES = 100_000  # in one list
SHOWN_LENGTH = 100

_NO_KIND = "Nothing says whether to allow or block it. Choose one for the whole list."
_BOTH_KINDS = "The list both allows and blocks it, so it is allowed. Remove one of the two."
_WILDCARD = "A wildcard can only stand for a whole domain, as in *@example.org."
_WHOLE_DOMAIN = "It made no rule. To cover all mail from that domain, write {}."

_KINDS = {
    RuleKind.ALLOW: re.compile(r"allow(ed)?|(allow|white|welcome)[ -]?list(ed)?(_from)?|safe|ok"),
    RuleKind.BLOCK: re.compile(r"block(ed)?|(block|black|deny)[ -]?list(ed)?(_from)?|deny|reject"),
}
_LINE_END = re.compile(r"\r\n?|\n")
_COMMENT = re.compile(r"^\s*(?:#|//|; ).*|\s#.*")
_BULLET = re.compile(r"^\s*(?:[-*•]|\d{1,6}[.)])\s+")
_QUOTED_NAME = re.compile(r'"[^"<>]*"\s?(?=<)')
_BRACKETS = re.compile(r"\([^()@]*\)")
_BETWEEN_ITEMS = re.compile(r"[,;\t|()]|:::|: | - |(?<=>)|(?<=^allow|^block) ")
# A link, something.like a domain, or an IP address. A person's name is none of these.
_LIKE_SENDER = re.compile(r"://|[^\W_]\.[^\W\d_]{2}|\d\.\d{1,3}\.\d{1,3}\.\d")
_HOST = re.compile(r"(?:https?://)?(?:www\.)?([^/?#:@]*)(?:[/?#:][^@]*)?", re.IGNORECASE)
_BEGINS_CARD = re.compile(r"\s*begin:vcard", re.IGNORECASE)
_CARD_EMAIL = re.compile(r'(?:[\w-]+\.)?email(;(?>"[^"]*"|[^:"])*+)?:(.*)', re.IGNORECASE)
_SENDER_COLUMN = re.compile(
    r"(?:(?:primary|secondary|home|work|other|sender|from|adresse) )?"
    r"(?:e ?mails?|mail|courriel|address|senders?|domains?|pattern|from)"
    r"(?: (?:\d|address(?:es)?|adresse|value|or|domain))*"
)
_KIND_COLUMN = re.compile(r"kind|rule|action|list|policy")
_DOMAIN_COLUMN = re.compile(r"domain|sender|pattern|^address$")


class UnreadLine(NamedTuple):
    """A line that was not understood, or not all of it."""

    number: int
    text: str
    reason: str


@dataclass
class SenderList:
    """The rules in a list, and the lines that gave none."""

    default_kind: RuleKind | None
    kinds: dict[str, RuleKind] = field(default_factory=dict)  # by pattern
    unread: list[UnreadLine] = field(default_factory=list)

    def add(self, number: int, words: Iterable[str], kind: RuleKind | None = None) -> None:
        """Add a rule for each word of a line, or name the word."""
        kind = kind or self.default_kind
        for word in words:
            if not (pattern := pattern_in(word)):
                self.refuse(number, word)
            elif not kind:
                self.refuse(number, word, _NO_KIND)
            elif self.kinds.setdefault(pattern, kind) != kind:
                self.kinds[pattern] = RuleKind.ALLOW
                self.refuse(number, word, _BOTH_KINDS)

    def refuse(self, number: int, text: str, reason: str = "") -> None:
        """Name a line, or a part of one, as not understood."""
        text = text.strip()[:SHOWN_LENGTH]
        self.unread.append(UnreadLine(number, text, reason or _remedy_for(text)))


def read_sender_list(
    data: bytes | str, kind: RuleKind | None, encoding: str | None = None
) -> SenderList:
    """Read a file or pasted text. `kind` is for the lines that do not say theirs."""
    if len(data) > MAX_LIST_BYTES:
        raise SpamFilterError(f"The list is over {MAX_LIST_BYTES >> 20} MB. Split it.")
    if isinstance(data, bytes) and data.startswith((b"PK\x03\x04", OLE_MAGIC)):
        data = _sheet_of_senders(data)
    text = data if isinstance(data, str) else decoded(data, encoding)
    lines, found = _LINE_END.split(text), SenderList(kind)
    if len(lines) + text.count("@") > 10 * MAX_RULES:
        raise SpamFilterError(f"The list has over {MAX_RULES:,} senders. Split it.")
    if any(map(_BEGINS_CARD.match, lines)):
        _read_cards(lines, found)
    elif not _read_table(text, found):
        for number, line in enumerate(lines, 1):
            _read_line(number, line, found)
    if len(found.kinds) > MAX_RULES:
        raise SpamFilterError(f"The list has over {MAX_RULES:,} senders. Split it.")
    return found


def _sheet_of_senders(workbook: bytes) -> str:
    """Return the one sheet that lists senders, as text. A cover may hold an address too."""
    from spamfilter.tables.workbooks import workbook_sheets

    sheets, shares = workbook_sheets(workbook), {}
    for name, rows in sheets.items():
        sample = [row for row in rows if any(row)][:200]
        if count := sum(any("@" in cell or pattern_in(cell) for cell in row) for row in sample):
            shares[name] = count / len(sample)
    found = [name for name, share in shares.items() if share >= 0.5] or list(shares)
    if len(found) > 1:
        raise SpamFilterError(
            f"The workbook has senders on the sheets {', '.join(map(repr, found))}. "
            "Save each as a file of its own."
        )
    rows = sheets[found[0]] if found else max(sheets.values(), key=len, default=[])
    return "\n".join("\t".join(" ".join(cell.split()) for cell in row) for row in rows)


def _read_cards(lines: list[str], found: SenderList) -> None:
    """Take the EMAIL properties of vCards. Contacts are allowed, unless the caller says block."""
    properties: list[tuple[int, list[str]]] = []
    for number, line in enumerate(lines, 1):
        if properties and line.startswith((" ", "\t")) and not _CARD_EMAIL.match(line.strip()):
            properties[-1][1].append(line[1:])  # a folded line
        elif line.strip():
            properties.append((number, [line]))
    for number, pieces in properties:
        if (email := _CARD_EMAIL.match("".join(pieces).strip())) and (value := email[2]):
            if "quoted-printable" in (email[1] or "").lower():
                value = quopri.decodestring(value.encode()).decode(errors="replace")
            if "@" in value.strip()[1:]:
                found.add(number, _items(value), found.default_kind or RuleKind.ALLOW)
            else:
                found.refuse(number, value)


def _read_table(text: str, found: SenderList) -> bool:
    """Read the columns that a header names as senders. Return False if there is no such header."""
    rows = list(delimited.split(text)[0])
    start = None
    for place, row in enumerate(rows):
        if any("@" in cell for cell in row):
            break
        if any(_SENDER_COLUMN.fullmatch(_column_name(cell)) for cell in row):
            start = place
    if start is None:
        return False
    names = list(map(_column_name, rows[start]))
    senders = [place for place, name in enumerate(names) if _SENDER_COLUMN.fullmatch(name)]
    kinds = [place for place, name in enumerate(names) if _KIND_COLUMN.fullmatch(name)]
    for number, row in enumerate(rows, 1):
        line = ", ".join(filter(str.strip, row))
        if not _COMMENT.sub("", line) or list(map(_column_name, row)) == names:
            continue
        if len(names) == 1 or number <= start:
            _read_line(number, line, found)
            continue
        cells = dict(enumerate(map(str.strip, row)))
        words, others = [], []
        for place in senders:
            takes_domains = _DOMAIN_COLUMN.search(names[place])
            for item in _items(cells.get(place, "")):
                if "@" in item or (takes_domains and pattern_in(item)):
                    words.append(item)
                elif _LIKE_SENDER.search(item):
                    others.append(item)
        said = cells.get(kinds[0], "") if kinds else ""
        if not words:
            found.refuse(number, line)
        elif said and not _kind(said):
            found.refuse(number, line, f"Write allow or block in place of {said[:30]!r}.")
        else:
            found.add(number, words, _kind(said))
            for item in others:
                found.refuse(number, item)
    return True


def _read_line(number: int, line: str, found: SenderList) -> None:
    """Read senders, with names beside them or with a word that says their kind."""
    items = _items(_BULLET.sub("", _COMMENT.sub("", line)))
    words = [word for item in items for word in ([item] if "<" in item else item.split())]
    if not words:
        return None
    if (kind := _kind(words[0])) and words[0].lower().endswith("_from") and words[1:]:
        return found.add(number, words[1:], kind)
    # A kind counts only beside nothing but senders: among names, Block may be a surname.
    for said, others in ((words[0], words[1:]), (words[-1], words[:-1]), ("", words)):
        if others and (_kind(said) or not said) and all(map(pattern_in, others)):
            return found.add(number, others, _kind(said))
    return _read_mixed(number, line, items, found)


def _read_mixed(number: int, line: str, items: list[str], found: SenderList) -> None:
    """Read a line in which not all items are senders. Only names are passed over in silence."""
    addresses = [item for item in items if "@" in item]
    others = [item for item in items if "@" not in item and not _kind(item)]
    has_names = not all(map(_LIKE_SENDER.search, others))
    if not addresses and (has_names or not any(map(pattern_in, others))):
        return found.refuse(number, line)
    if set(filter(None, map(_kind, items))) - {found.default_kind}:
        return found.refuse(number, line, "Put a header above the columns: sender, action.")
    if not has_names:
        return found.add(number, addresses + others)
    # Beside a name, a bare domain may be that person's provider, so it makes no rule.
    found.add(number, addresses)
    is_list = len(addresses) > 1 and "@" in items[0]
    for item, following in pairwise([*items, ""]):
        is_stray = is_list and "<" not in following  # unlike Lee in: Lee, Ann <ann@example.org>
        if "@" not in item and not _kind(item) and (is_stray or _LIKE_SENDER.search(item)):
            found.refuse(number, item)
    return None


def _remedy_for(text: str) -> str:
    if (host := _HOST.fullmatch(text)) and (domain := pattern_in(host[1])):
        return _WHOLE_DOMAIN.format(domain)
    return _WILDCARD if "*" in text or "?" in text else REMEDY


def _items(text: str) -> list[str]:
    """Split text at commas and the like, and leave out remarks in brackets."""
    text = _BRACKETS.sub(" ", _QUOTED_NAME.sub("", text))
    return [item for piece in _BETWEEN_ITEMS.split(text) if (item := piece.strip(' "\xa0'))]


def _kind(word: str) -> RuleKind | None:
    plain = unicodedata.normalize("NFKC", word).lower().rstrip(".")
    return next((kind for kind, words in _KINDS.items() if words.fullmatch(plain)), None)


def _column_name(cell: str) -> str:
    return " ".join(re.findall(r"[^\W\d_]+|\d+", cell[:100].lower()))
