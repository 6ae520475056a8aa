"""Online 1-ROCA% with each token rule and each part of the adaptive engine off in turn.

python -m benchmarks.ablation [--only WORD] [CORPUS]...
"""

import argparse
import re
import statistics
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from unittest import mock

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.common import print_table
from benchmarks.labelled import CORPORA, examples
from spamfilter.app.evaluation.examples import Examples
from spamfilter.app.evaluation.trials import online
from spamfilter.app.settings import Settings
from spamfilter.bayes import adaptive, calibration
from spamfilter.bayes.counts import Vector

WHOLE = "Nothing"
# What each rule's tokens begin with.
TOKEN_RULES = {
    "Subject words": "subject:",
    "Word pairs": "subject-pair:|[^:]* ",
    "First and last words": "(subject-)?(start|end):",
    "Word shapes": "(subject-)?shape:",
    "Words in capitals": "capitals:",
    "Addresses and header words": "(from|to|reply-to|organization|x-mailer|user-agent):",
    "Header layout": "header:",
    "Received hosts": "received:",
    "Links": "(url|path|link):",
    "Parts and attachments": "(type|charset|encoding|attachment):",
    "Disguises": "(html|hidden|lookalike):",
}
ENGINE_PARTS = {
    "Correction": (adaptive, "RATE", 0.0),
    "Weight by log ratio": (adaptive, "_weights", lambda ratios: np.full_like(ratios, 2.0)),
    "Mass of unknown tokens": (adaptive, "UNKNOWN_WEIGHT", 0.0),
    "Spare mass": (adaptive, "SPARE_MASS", 1e-9),
    "Margin for good mail": (adaptive, "HAM_MARGIN", 0.0),
    "Warm-up": (adaptive, "WARM_UP", 0),
    "Shrink for lopsided labels": (adaptive, "MAX_IMBALANCE_SHRINK", 0.0),
    "Calibration": (calibration, "ROUNDS", 0),
}


def area_above_roc(read):
    trial = online(read, Settings(), ["adaptive"])
    return 100 * (
        1 - roc_auc_score([e.label == "spam" for e in trial.mail], trial.scores["adaptive"])
    )


def keeping(read, kept):
    def thinned(vector):
        return Vector(*(column[kept[vector.ids]] for column in vector))

    return Examples([e._replace(vector=thinned(e.vector)) for e in read.mail], read.tokens)


def areas(name, variants):
    """A rule that gives this corpus no tokens has no figure."""
    read, texts = examples(name)
    found = {WHOLE: area_above_roc(read)}
    for variant in variants:
        if variant in ENGINE_PARTS:
            with mock.patch.object(*ENGINE_PARTS[variant]):
                found[variant] = area_above_roc(read)
            continue
        rule = re.compile(TOKEN_RULES[variant])
        kept = np.array([not rule.match(text) for text in texts])
        if not kept.all():
            found[variant] = area_above_roc(keeping(read, kept))
    return found


def row(variant, by_corpus):
    change = statistics.geometric_mean(
        found[variant] / found[WHOLE] if variant in found else 1 for found in by_corpus
    )
    figures = (f"{found[variant]:.4f}" if variant in found else "" for found in by_corpus)
    return [variant, *figures, f"{change:.2f}"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="*", default=CORPORA)
    parser.add_argument("--only", default="", help="only the rows whose name holds this word")
    options = parser.parse_args()
    variants = [name for name in TOKEN_RULES | ENGINE_PARTS if options.only.lower() in name.lower()]
    with ProcessPoolExecutor() as pool:
        results = list(pool.map(partial(areas, variants=variants), options.corpora))
    print_table(
        "Online 1-ROCA% with one thing left out",
        ["Left out", *options.corpora, "Geometric mean, relative"],
        [row(variant, results) for variant in (WHOLE, *variants)],
    )
