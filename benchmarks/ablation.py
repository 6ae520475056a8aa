"""Online 1-ROCA% with each token rule and each part of the adaptive engine off in turn.

python -m benchmarks.ablation [--only WORD] [--no-start-up] [CORPUS]...
"""

import argparse
import os
import re
import statistics
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from unittest import mock

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.common import SPAMFILTER, measure, print_table
from benchmarks.labelled import CORPORA, examples
from spamfilter.app.accounts.settings import Settings
from spamfilter.app.evaluation.examples import Examples
from spamfilter.app.evaluation.trials import online
from spamfilter.app.scoring import score
from spamfilter.bayes import adaptive, calibration, correction, lift, padding, quoting
from spamfilter.bayes.counts import Vector

WHOLE, STEMMING = "Nothing", "Nothing, with stemming on"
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
    "Parts and attachments": "(type|charset|encoding|attachment|file):",
    "Disguises": "(html|hidden|lookalike):",
}
ENGINE_PARTS = {
    "Correction": (correction, "EPSILON", np.inf),
    "Weight by log ratio": (adaptive, "token_weights", lambda ratios: np.full_like(ratios, 2.0)),
    "Spare mass": (adaptive, "spare_mass", lambda _: 1e-9),
    "Margin for good mail": (correction, "HAM_MARGIN", 0.0),
    "Warm-up": (correction, "WARM_UP", 0),
    "Shrink for lopsided labels": (adaptive, "MAX_IMBALANCE_SHRINK", 0.0),
    "Lift for few spam labels": (lift, "MAX_LIFT", 0.0),
    "Discount of padding": (padding, "PADDED_CONTRAST", np.inf),
    "Ordinary good mail": (score, "ordinary_terms", lambda scores, *_: 0 * scores),
    "Quoted text": (quoting, "MIN_MORE_TOKENS", np.inf),
    "Smaller steps for likely slips": (correction, "TRUST_IN_A_LABEL", np.inf),
    "Calibration": (calibration, "FIT_ROUNDS", 0),
}


def area_above_roc(read):
    trial = online(read, Settings(), ["adaptive"])
    return 100 * (
        1 - roc_auc_score([e.label == "spam" for e in trial.mail], trial.scores["adaptive"])
    )


def keeping(read, kept):
    def thinned(example):
        vector = example.vector
        stays = kept[vector.ids]
        parts = np.split(stays, np.cumsum(vector.layout[:3]))[:-1]
        attached = (stays[:end] for end in vector.layout[3:])
        layout = tuple(int(part.sum()) for part in (*parts, *attached))
        vector = Vector(vector.ids[stays], vector.counts[stays], layout)
        return example._replace(vector=vector, ordinary=example.ordinary[stays])

    return Examples(list(map(thinned, read.mail)), read.tokens)


def areas(name, variants):
    """A rule that gives this corpus no tokens has no figure."""
    read, texts = examples(name)
    found = {WHOLE: area_above_roc(read)}
    for variant in variants:
        if variant == STEMMING:
            found[variant] = area_above_roc(examples(name, stemming=True)[0])
            continue
        if variant in ENGINE_PARTS:
            with mock.patch.object(*ENGINE_PARTS[variant]):
                found[variant] = area_above_roc(read)
            continue
        rule = re.compile(TOKEN_RULES[variant])
        kept = np.array([not rule.match(text) for text in texts])
        if not kept.all():
            found[variant] = area_above_roc(keeping(read, kept))
    return found


def start_up_rows():
    """The processor time of a whole `classify` of one message, the median of three."""
    for stemming in ("off", "on"):
        with tempfile.TemporaryDirectory() as home:
            measure([SPAMFILTER, "settings", "stemming", stemming], home=home)
            seconds = []
            for _ in range(3):
                before = os.times()
                cost = measure([SPAMFILTER, "classify", "-"], home=home, given=b"\nWinning prizes")
                after = os.times()
                user = after.children_user - before.children_user
                seconds.append(user + after.children_system - before.children_system)
        yield stemming, f"{statistics.median(seconds):.2f}", f"{cost.megabytes:.0f}"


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
    parser.add_argument("--no-start-up", action="store_true", help="do not time stemming's import")
    options = parser.parse_args()
    variants = [
        name
        for name in (STEMMING, *TOKEN_RULES, *ENGINE_PARTS)
        if options.only.lower() in name.lower()
    ]
    with ProcessPoolExecutor() as pool:
        results = list(pool.map(partial(areas, variants=variants), options.corpora))
    print_table(
        "Online 1-ROCA% with one thing left out",
        ["Left out", *options.corpora, "Geometric mean, relative"],
        [row(variant, results) for variant in (WHOLE, *variants)],
    )
    if STEMMING in variants and not options.no_start_up:
        heading = ["Stemming", "Processor seconds", "Peak MB"]
        print_table("One message from a cold start", heading, start_up_rows())
