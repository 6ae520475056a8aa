"""A message's words and phrases as it spells them, leaving out those that mean nothing alone."""

import re
import unicodedata
from collections.abc import Iterable

MIN_LETTERS = 4
# Scripts from Hebrew on say more in fewer letters than Latin, Greek and Cyrillic do.
_FIRST_DENSE_LETTER = "\u0590"
# Words that only hold a sentence together, in English and six other languages.
_FILLERS = """
    about above after again against almost along already also although always among another anyone
    anything around because been before being below between both cannot could didn does doesn doing
    done down during each either else enough even ever every everything from further have having
    here however instead into itself just least less like made make many maybe might more most much
    must once only other others over perhaps probably quite rather really same seems several shall
    should since some something still such than that their them then there therefore these they
    thing things this those though through under unless until upon used using very well were what
    whatever when where whether which while whose will with within without would your yours
    aber alle auch dass dein deine dies diese diesem diesen dieser dieses durch eine einem einen
    einer haben keine
    hier ihnen ihre ihrem ihren ihrer kann können mehr nach nicht noch oder sich sind über unsere
    wenn werden wird wurde aussi avec avez cette comme dans elle être leur mais notre nous plus pour
    sans sont tous tout toutes votre vous aquí como cuando desde está esta este esto hasta para pero
    puede sobre todo todos usted ainda apenas aqui essa esse isso mais muito nossa nosso pela pelo
    seus suas você alla anche come della delle nella questa questo sono deze door heeft maar naar
    niet onze voor wordt zijn
"""
_FILLER_WORDS = frozenset(_FILLERS.split())
_ADDRESS_SIGN = re.compile(r"[@/=_\\]|[a-zA-Z0-9]\.[a-zA-Z0-9]")

Span = tuple[int, int, list[str]]  # a word's start and end, and its tokens


def spellings(text: str, spans: Iterable[Span]) -> dict[str, str]:
    """Return how the text first spells each word and pair of words, by token without its field."""
    found: dict[str, str] = {}
    last_start, last_end, last = 0, -2, ""
    for start, end, tokens in spans:
        written, word = text[start:end], tokens[-1].rpartition(":")[2]
        if word[0] >= _FIRST_DENSE_LETTER and word[0].isalpha():
            # These scripts have no case, and some are cut into pairs of letters that overlap.
            found[word] = word
        elif _has_meaning(written) and not _ADDRESS_SIGN.search(text, max(start - 2, 0), end + 2):
            found.setdefault(word, written)
            if last_end + 1 == start and text[last_end] == " ":
                found.setdefault(f"{last} {word}", text[last_start:end])
            last_start, last_end, last = start, end, word
    return found


def _has_meaning(word: str) -> bool:
    word = unicodedata.normalize("NFKC", word).lower()
    return len(word) >= MIN_LETTERS and word[0].isalpha() and word not in _FILLER_WORDS
