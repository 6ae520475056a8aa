"""The site model: each mailbox in turn is the newcomer among the others.

python -m benchmarks.site [--small N] [--own N]... [enron | spamassassin]...

The mailboxes are the four Enron owners', and then spamassassin dealt out to four accounts. The
newcomer's own labels are drawn at random, and the rest of their mail is scored. The constants were
chosen with enron1, enron2 and spamassassin as the newcomers. Those get mail of the same kinds as
their colleagues; one whose good mail is unlike theirs can lose far more.
"""

import argparse
import random
from collections import defaultdict
from dataclasses import replace
from itertools import count

import numpy as np

from benchmarks.common import MAIL_CORPORA, missed_target, print_table
from benchmarks.labelled import examples
from spamfilter.app.accounts.settings import Settings
from spamfilter.app.evaluation.trials import distinct, retrained
from spamfilter.app.scoring.score import Inputs, score
from spamfilter.app.scoring.site import SiteSlice
from spamfilter.app.scoring.verdicts import CLASSES
from spamfilter.bayes.agreement import Contribution
from spamfilter.bayes.batch import Batch
from spamfilter.bayes.site import build, has_faded
from spamfilter.terms import NOBODY

SETTINGS = Settings()
NEWCOMER = 99  # an account id
MIN_CAUGHT, MAX_LOST, MAX_CHANGE = 0.7, 0.005, 0.05


def mailboxes(site):
    """Each one's mail in order of arrival, numbered alike, and the number of tokens."""
    ids = defaultdict(count().__next__)
    if site == "enron":
        names = [name for name in MAIL_CORPORA if name.startswith(site)]
        return {name: distinct(examples(name, ids)[0].mail) for name in names}, len(ids)
    mail = distinct(examples(site, ids)[0].mail)
    return {f"{site} {part + 1}": mail[part::4] for part in range(4)}, len(ids)


def contribution(mail, tokens):
    seen_in, class_sizes = np.zeros((tokens, 2), np.int32), np.zeros(2, np.int64)
    for example in mail:
        seen_in[example.vector.ids, CLASSES[example.label]] += 1
        class_sizes[CLASSES[example.label]] += 1
    keys = np.flatnonzero(seen_in.any(axis=1))
    return Contribution(keys, seen_in[keys], class_sizes)


def all_wrong(part):
    return Contribution(part.keys, part.seen_in[:, ::-1], part.class_sizes[::-1])


def site_scores(colleagues, own, tokens, mail):
    parts = dict(enumerate(colleagues, 1)) | ({NEWCOMER: contribution(own, tokens)} if own else {})
    model = build(parts)
    shown = ~(model.hidden_from == NEWCOMER).any(axis=1)
    weighing = model.weighings[NEWCOMER if own else NOBODY]
    site = SiteSlice(weighing, model.keys[shown], model.seen_in[shown])
    return site.opinion(Batch.of([example.vector for example in mail]))


def scorer_of(own, tokens):
    return retrained(own, tokens, SETTINGS).scorer(SETTINGS.engine, SETTINGS.alpha)


def caught_and_lost(scorer, mail, site):
    vectors = Batch.of([example.vector for example in mail])
    ordinary = np.concatenate([example.ordinary for example in mail])
    inputs = Inputs.without_store(SETTINGS, scorer, vectors, ordinary)
    scores = score(inputs if has_faded(inputs.class_sizes) else replace(inputs, site=site))
    junked = np.array([verdict == "spam" for verdict, _ in scores.verdicts()])
    is_spam = np.array([example.label == "spam" for example in mail])
    return [junked[side].sum() / max(side.sum(), 1) for side in (is_spam, ~is_spam)]


def measure(boxes, tokens, small, own_sizes):
    """Return each case's figures, with one pair for each newcomer."""
    rng, figures, untrained = random.Random(0), defaultdict(list), scorer_of([], tokens)
    whole = {name: contribution(mail, tokens) for name, mail in boxes.items()}
    for name, mail in boxes.items():
        colleagues = [part for other, part in whole.items() if other != name]
        samples = [
            rng.sample(box, min(small, len(box))) for box in boxes.values() if box is not mail
        ]
        few = [contribution(sample, tokens) for sample in samples]
        sites = {
            "no labels": colleagues,
            "no labels; one colleague all wrong": [all_wrong(colleagues[0]), *colleagues[1:]],
            f"no labels; colleagues have {small} each": few,
            f"no labels; two colleagues with {small} each": few[1:],
        }
        for case, parts in sites.items():
            site = site_scores(parts, [], tokens, mail)
            figures[case].append(caught_and_lost(untrained, mail, site))
        shuffled = rng.sample(mail, len(mail))
        sizes = [size for size in own_sizes if size < len(mail)]
        rest = shuffled[max(sizes, default=0) :]
        owns = {f"{size:,} labels": shuffled[:size] for size in sizes}
        if sizes:
            pool = shuffled[: max(sizes)]
            ham, spam = ([e for e in pool if e.label == label] for label in ("ham", "spam"))
            owns["good mail only"] = ham[:300]
            owns["good mail and 20 spam"] = ham[:300] + spam[:20]
        for case, own in owns.items():
            scorer, site = (
                scorer_of(own, tokens),
                site_scores(colleagues, own, tokens, rest),
            )
            figures[case].append(caught_and_lost(scorer, rest, site))
            figures[f"{case}, alone"].append(caught_and_lost(scorer, rest, None))
    return figures


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sites", nargs="*", default=["enron", "spamassassin"])
    parser.add_argument("--small", type=int, default=300, help="labels of a small colleague")
    parser.add_argument("--own", type=int, action="append", help="labels of the newcomer")
    options, is_met = parser.parse_args(), True
    for site in options.sites:
        boxes, tokens = mailboxes(site)
        figures = measure(boxes, tokens, options.small, options.own or [20, 200, 2000])
        print_table(
            f"Spam caught / good mail lost by a newcomer, {site}",
            ["The newcomer has", *boxes, "Mean"],
            (
                [case, *(f"{c:.1%} / {lost:.2%}" for c, lost in [*pairs, np.mean(pairs, axis=0)])]
                for case, pairs in figures.items()
            ),
        )
        plain, with_wrong = (np.mean(pairs, axis=0) for pairs in list(figures.values())[:2])
        is_met &= plain[0] >= MIN_CAUGHT and plain[1] <= MAX_LOST
        is_met &= abs(plain - with_wrong).max() <= MAX_CHANGE
    if not is_met:
        missed_target("A newcomer catches too little, loses too much, or is swayed by a colleague.")
