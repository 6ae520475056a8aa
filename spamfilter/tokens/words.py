"""Text to words, in any script."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from itertools import groupby, pairwise

from spamfilter.mail.limits import MAX_TEXT_CHARACTERS
from spamfilter.tokens.lookalikes import may_hold_lookalikes, unmasked, unstyled

MAX_WORD_LENGTH = 40
# One ligature can stand for a phrase of 18 letters.
_MAX_EXPANDED_CHARACTERS = 2 * MAX_TEXT_CHARACTERS

# These draw nothing, or only decorate a letter that normalising has not joined them to.
_NO_PART_OF_A_WORD = re.compile(
    r"[\u0300-\u036f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u20d0-\u20ff\ufe00-\ufe0f"
    r"\U000e0100-\U000e01ef]"
)
# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul: spaces do not set their words apart.
_UNSPACED = (
    r"[\u0e01-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u3007\u3041-\u30ff\u3400-\u9fff"
    r"\uac00-\ud7a3\U00020000-\U000323af]+"
)
_LETTER_WITH_MARKS = re.compile(r".\W*")
_WORD = re.compile(r"[^\W_]+")
_LONG_RUN = re.compile(r"[^\x00-\x7f]{200}")

# They look like a c, which normalising would spoil. The Cyrillic letter stands in for them.
_LUNATE_SIGMAS = str.maketrans("\u03f2\u03f9", "\u0441\u0421")
_MAX_TABLE_SIZE = 50_000


class CharacterTable(dict[int, str | None]):
    """A table for str.translate that fills as characters are met. Empty text drops one."""

    def __init__(self, replace: Callable[[str], str]) -> None:
        self._replace = replace

    def __missing__(self, code: int) -> str | None:
        if len(self) > _MAX_TABLE_SIZE:
            self.clear()
        self[code] = replacement = self._replace(chr(code)) or None
        return replacement


def _in_a_word(character: str) -> str:
    category = unicodedata.category(character)
    if category == "Cf" or _NO_PART_OF_A_WORD.match(character):
        return ""
    if plain := unstyled(character):
        return plain
    if category[0] in "LMN":
        return character
    if category in ("Sc", "So") and not character.isascii() and character != "\ufffd":
        return f" {character} "
    return " "


def _kind(character: str) -> str:
    """Return a letter for `_STRETCH`: i (ignored), m (mark), u (unspaced), w (word), s (symbol)."""
    plain = _folded(_expanded(character))
    if not plain:
        return "i"
    if unicodedata.category(plain[0])[0] == "M":
        return "m"
    if not plain.strip():
        return " "
    return "u" if re.match(_UNSPACED, plain) else "s" if " " in plain else "w"


_WORD_CHARACTERS = CharacterTable(_in_a_word)
_VISIBLE_CHARACTERS = CharacterTable(lambda character: _in_a_word(character) and character)
_ASCII_WORD_CHARACTERS = bytes(ord(_in_a_word(chr(code).lower())) for code in range(128)).ljust(256)
_LETTERS_AS_X = bytes(code if code == ord(" ") else ord("x") for code in range(256))
_TOO_LONG = b"x" * (MAX_WORD_LENGTH + 1)
_KINDS = CharacterTable(_kind)
_STRETCH = re.compile(r"u[im]*(?=(u[im]*)?)|[wm][wim]*|s")


def split_words(text: str) -> list[str]:
    """Return the normalised words of a text, in order."""
    return _split_ascii(text) if text.isascii() else _split_by_lines(text)


def _split_ascii(text: str) -> list[str]:
    spaced = text.encode().translate(_ASCII_WORD_CHARACTERS)
    words = spaced.decode().split()
    return _cut_short(words) if _TOO_LONG in spaced.translate(_LETTERS_AS_X) else words


def _cut_short(words: list[str]) -> list[str]:
    return [word[:MAX_WORD_LENGTH] for word in words]


def _split_by_lines(text: str) -> list[str]:
    """Split text line by line, as most lines are ASCII, which is split far faster."""
    words: list[str] = []
    room = _MAX_EXPANDED_CHARACTERS
    for is_ascii, lines in groupby(text.split("\n"), str.isascii):
        run = "\n".join(lines)
        run = (run if is_ascii else _expanded(run))[: max(room, 0)]
        room -= len(run)
        words += _split_ascii(run) if run.isascii() else _cut_short(_split_unicode(run))
    return words


def _split_unicode(text: str) -> list[str]:
    if may_hold_lookalikes(text):
        # Before case folding, as a capital may look like another letter than its small form.
        spaced = re.sub(_UNSPACED, " \\g<0> ", text.translate(_VISIBLE_CHARACTERS))
        text = _WORD.sub(lambda word: unmasked(word[0]), spaced)
    return re.sub(_UNSPACED, _in_pairs, _folded(text)).split()


def _expanded(text: str) -> str:
    if unicodedata.is_normalized("NFKC", text):
        return text
    text = text.translate(_LUNATE_SIGMAS) if "\u03f2" in text or "\u03f9" in text else text
    # Sorting a run of marks takes quadratic time, so a joiner breaks up long ones.
    return unicodedata.normalize("NFKC", _LONG_RUN.sub("\\g<0>\u034f", text))


def _folded(text: str) -> str:
    return text.casefold().translate(_WORD_CHARACTERS)


def _in_pairs(run: re.Match[str]) -> str:
    """Return a run's overlapping pairs of letters, which recur wherever a word does."""
    letters = _LETTER_WITH_MARKS.findall(run[0])
    return f" {' '.join(map(''.join, pairwise(letters))) or run[0]} "


def stretches(text: str) -> Iterator[tuple[int, int, list[str]]]:
    """Yield where in the text each word lies. A pair of unspaced letters lies on both."""
    pair: list[str] = []
    for stretch in _STRETCH.finditer(text.translate(_KINDS)):
        start, end = stretch.span()
        earlier, pair = pair, split_words(text[start : stretch.end(1)]) if stretch[1] else []
        if words := earlier + pair or split_words(text[start:end]):
            yield start, end, words


@lru_cache(maxsize=100_000)
def stem(word: str) -> str:
    """Return the word's English stem."""
    return _stemmer()(word) or word


@cache
def _stemmer() -> Callable[[str], str]:
    from nltk.stem.snowball import EnglishStemmer

    stemmer: Callable[[str], str] = EnglishStemmer().stem
    return stemmer
