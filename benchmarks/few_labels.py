"""Default verdicts after a few random labels, on all the mail that was not labelled.

python -m benchmarks.few_labels [--draws N] [--more N] [CORPUS]...
"""

import argparse
import random

import numpy as np

from benchmarks.common import print_table
from benchmarks.labelled import CORPORA, examples
from spamfilter.app.accounts.settings import Settings
from spamfilter.app.evaluation.trials import distinct, retrained
from spamfilter.app.parallel import batched
from spamfilter.app.scoring import verdicts
from spamfilter.app.scoring.score import Inputs, score
from spamfilter.bayes.batch import Batch
from spamfilter.bayes.model import TextModel

FIRST = 10
SETTINGS = Settings()


def one_by_one(model, mail):
    for example in mail:
        model.learn(example.vector, verdicts.CLASSES[example.label], SETTINGS.alpha_adaptive)
    return model


def scenarios(ham, spam, tokens, rng, more):
    """Each one's name, its model, and how many of the ham and of the spam it learned."""
    first = ham[:FIRST] + spam[:FIRST]
    more_ham, more_spam = (mail[FIRST : FIRST + more] for mail in (ham, spam))
    shuffled, most = rng.sample(first, len(first)), FIRST + more

    def bulk(mail):
        return retrained(mail, tokens, SETTINGS)

    yield f"{FIRST} + {FIRST}, in bulk", bulk(first), FIRST, FIRST
    yield (
        f"{FIRST} + {FIRST}, one by one",
        one_by_one(TextModel.empty(tokens), shuffled),
        FIRST,
        FIRST,
    )
    yield f"{more} more spam, one by one", one_by_one(bulk(first), more_spam), FIRST, most
    yield f"{more} more spam, retrained", bulk(first + more_spam), FIRST, most
    yield f"{more} more ham, one by one", one_by_one(bulk(first), more_ham), most, FIRST


def shares(scorer, mail):
    """Of the verdicts on this mail: spam, then unsure."""
    decided = []
    for page in batched(mail):
        vectors = Batch.of([example.vector for example in page])
        ordinary = np.concatenate([example.ordinary for example in page])
        scores = score(Inputs.without_store(SETTINGS, scorer, vectors, ordinary))
        decided += [verdict for verdict, _ in scores.verdicts()]
    return decided.count("spam") / len(mail), decided.count("unsure") / len(mail)


def rows_for(name, draws, more):
    read, _ = examples(name)
    mail, figures = distinct(read.mail), {}
    for draw in range(draws):
        rng = random.Random(draw)
        rng.shuffle(mail)
        ham, spam = ([e for e in mail if e.label == label] for label in ("ham", "spam"))
        for scenario, model, used_ham, used_spam in scenarios(ham, spam, read.tokens, rng, more):
            scorer = model.scorer(SETTINGS.engine, SETTINGS.alpha)
            caught, spam_unsure = shares(scorer, spam[used_spam:])
            lost, _ = shares(scorer, ham[used_ham:])
            figures.setdefault(scenario, []).append((caught, spam_unsure, lost))
    for scenario, drawn in figures.items():
        caught, spam_unsure, lost = np.median(drawn, axis=0)
        worst = max(lost for _, _, lost in drawn)
        yield name, scenario, f"{caught:.1%}", f"{spam_unsure:.1%}", f"{lost:.2%}", f"{worst:.2%}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="*", default=CORPORA)
    parser.add_argument("--draws", type=int, default=20)
    parser.add_argument("--more", type=int, default=200, help="later labels of one class")
    options = parser.parse_args()
    print_table(
        f"Default verdicts after few labels, median of {options.draws} draws",
        ["Corpus", "Labels", "Spam caught", "Spam unsure", "Good mail lost", "Lost, worst draw"],
        (row for name in options.corpora for row in rows_for(name, options.draws, options.more)),
    )
