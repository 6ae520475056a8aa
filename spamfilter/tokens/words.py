"""Text to words."""

import re
import unicodedata

WORD = re.compile(r"\w{1,40}")


def split_words(text: str) -> list[str]:
    return WORD.findall(unicodedata.normalize("NFKC", text).casefold())
