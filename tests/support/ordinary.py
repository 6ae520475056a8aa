"""Count the tokens of the built-in ordinary good mail: python -m tests.support.ordinary

Run it after any change to that mail or to the tokeniser.
"""

from collections import Counter
from functools import cache

import numpy as np

from spamfilter.app.preparation import TokenCounts
from spamfilter.app.scoring.ordinary import COUNT_TYPE, KEY_TYPE, file_name
from spamfilter.importers import read_path
from spamfilter.mail import parse
from spamfilter.tokens import Tokenizer
from tests.support.recipes import ROOT

FOLDER = ROOT / "corpora" / "ordinary"


@cache
def ordinary_mail():
    return [parse(mail.raw) for file in sorted(FOLDER.glob("*.mbox")) for mail in read_path(file)]


def packed_counts(stemming):
    """Without tokens of structure or of the invented domains, and pairs that occur only once."""
    held_by = Counter()
    for message in ordinary_mail():
        counts, _, layout = Tokenizer(stemming).tokenize(message)
        held_by.update(
            token for token in list(counts)[: sum(layout[:3])] if "example." not in token
        )
    kept = {token: n for token, n in held_by.items() if n > 1 or " " not in token}
    keys = np.frombuffer(TokenCounts.of(kept).keys, np.int64)
    order = keys.argsort()
    counts = np.array(list(kept.values()), COUNT_TYPE)
    return keys[order].astype(KEY_TYPE).tobytes() + counts[order].tobytes()


if __name__ == "__main__":
    for stemming in (False, True):
        (FOLDER / file_name(stemming)).write_bytes(packed_counts(stemming))
