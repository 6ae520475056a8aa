"""Guards on a slice of real mail. The benchmarks measure the whole."""

import random
import statistics

import pytest
from sklearn.metrics import roc_auc_score

from spamfilter.app.accounts.settings import Settings
from spamfilter.app.evaluation.examples import of_corpus
from spamfilter.app.evaluation.trials import Trial, online, retrained
from spamfilter.app.scoring.verdicts import CLASSES
from spamfilter.importers import Mail

SETTINGS = Settings()


@pytest.fixture(scope="module")
def examples(unpacked):
    folder = unpacked("spamassassin") / "spamassassin"
    lines = [line.split() for line in (folder / "index").read_text().splitlines()[::5]]
    return of_corpus((Mail(name, (folder / name).read_bytes(), y) for y, name in lines), False)


def called_spam(model, mail):
    trial = Trial(SETTINGS, ["adaptive"])
    trial.score(model, mail)
    return trial.verdicts["adaptive"].count("spam") / len(mail)


def test_real_mail_is_ranked_well_and_few_labels_are_safe(examples):
    """One test, so that parallel runs read the mail once."""
    trial = online(examples, SETTINGS, ["adaptive"])
    area = roc_auc_score([e.label == "spam" for e in trial.mail], trial.scores["adaptive"])

    figures = []
    for draw in range(9):
        mail = random.Random(draw).sample(examples.mail, len(examples.mail))
        ham, spam = ([e for e in mail if e.label == label] for label in ("ham", "spam"))
        model = retrained(ham[:10] + spam[:10], examples.tokens, SETTINGS)
        few = called_spam(model, spam[210:]), called_spam(model, ham[10:])
        for example in spam[10:210]:
            model.learn(example.vector, CLASSES["spam"], SETTINGS.alpha_adaptive)
        figures.append((*few, called_spam(model, spam[210:]), called_spam(model, ham[10:])))
    caught, lost, caught_later, lost_later = map(statistics.median, zip(*figures, strict=True))

    assert area > 0.994
    assert min(caught, caught_later) > 0.3
    assert lost < 0.005
    assert lost_later < 0.015
