"""Online accuracy beside bogofilter and a scikit-learn pipeline, on the same mail.

python -m benchmarks.accuracy [--warm-up N] [CORPUS]...
"""

import argparse
import statistics
import subprocess
import tempfile
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB

from benchmarks.common import MAIL_CORPORA, corpus, index, print_table
from spamfilter import SpamFilter
from spamfilter.app.evaluation.metrics import LABELS, VERDICTS, Outcomes

RETRAIN_EVERY = 500
PIPELINE_STEP = 20  # each partial_fit works through the whole vocabulary


def spamfilter(mail):
    """Through the Python API, on a real store."""
    with tempfile.TemporaryDirectory() as home, SpamFilter.open(f"sqlite:///{home}/db") as ours:
        for done, (label, file) in enumerate(mail, 1):
            result = ours.classify(raw := file.read_bytes())
            yield result.verdict, result.score
            ours.learn(raw, label)
            if done % RETRAIN_EVERY == 0:
                ours.retrain()


def bogofilter(mail):
    """With its built-in defaults. Its score is a probability, which ranks just as well."""
    with tempfile.TemporaryDirectory() as folder:
        for done, (label, file) in enumerate(mail):
            command = ["bogofilter", "-C", "-d", folder, "-I", file]
            if done:
                answer = subprocess.run([*command, "-TT"], stdout=subprocess.PIPE)
                yield ("spam", "ham", "unsure")[answer.returncode], float(answer.stdout)
            else:  # it cannot run without a word list
                yield "unsure", 0.5
            subprocess.run([*command, "-s" if label == "spam" else "-n"], check=True)


def pipeline(mail):
    """CountVectorizer and MultinomialNB, as they come, on the raw text."""
    rows = CountVectorizer(input="filename", encoding="latin-1").fit_transform(f for _, f in mail)
    model, labels = MultinomialNB(class_prior=[0.5, 0.5]), [label for label, _ in mail]
    yield from [("unsure", 0.0)] * min(PIPELINE_STEP, len(mail))
    for start in range(PIPELINE_STEP, len(mail), PIPELINE_STEP):
        learned = slice(start - PIPELINE_STEP, start)
        model.partial_fit(rows[learned], labels[learned], classes=LABELS)
        for ham, spam in model.predict_joint_log_proba(rows[start : start + PIPELINE_STEP]):
            yield "spam" if spam > ham else "ham", spam - ham


FILTERS = {"spamfilter": spamfilter, "bogofilter": bogofilter, "scikit-learn": pipeline}


def online(filter_name, folder):
    mail = index(folder)
    verdicts, scores = zip(*FILTERS[filter_name](mail), strict=True)
    labels = [LABELS.index(label) for label, _ in mail]
    return Outcomes(*map(np.array, (labels, list(map(VERDICTS.index, verdicts)), scores)))


def print_areas(outcomes, corpora):
    rows, ratios = [], []
    for name in corpora:
        areas = [outcomes[who, name].area_above_roc() for who in FILTERS]
        ratios.append(areas[0] / areas[1])
        rows.append([name, *(f"{figure:.3f}" for figure in (*areas, ratios[-1]))])
    rows.append(["geometric mean", "", "", "", f"{statistics.geometric_mean(ratios):.3f}"])
    print_table("Online 1-ROCA%", ["Corpus", *FILTERS, "spamfilter / bogofilter"], rows)


def print_verdicts(outcomes, corpora, warm_up):
    rows = []
    for name in corpora:
        for who in FILTERS:
            whole = outcomes[who, name]
            ham, figures = whole.confusion()[0], whole.figures()
            later = whole.at(slice(warm_up, None)).figures()
            rows.append(
                [
                    name,
                    who,
                    f"{ham[VERDICTS.index('spam')]} of {ham.sum():,}",
                    f"{figures['spam_caught']:.1%}",
                    f"{figures['unsure']:.1%}",
                    f"{later['spam_caught']:.1%}",
                    f"{later['unsure']:.1%}",
                    "" if who == "bogofilter" else f"{later['calibration_error']:.4f}",
                ]
            )
    heading = ["Corpus", "Filter", "Good mail lost", "Spam caught", "Unsure"]
    heading += [f"After {warm_up:,}: {what}" for what in ("caught", "unsure", "calibration error")]
    print_table("Default verdicts, online from nothing", heading, rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="*", default=MAIL_CORPORA)
    parser.add_argument("--warm-up", type=int, default=1000, help="left out of the later figures")
    options = parser.parse_args()
    folders = {name: corpus(name) for name in options.corpora}
    with ProcessPoolExecutor() as pool:
        runs = {(w, n): pool.submit(online, w, f) for w in FILTERS for n, f in folders.items()}
    results = {key: run.result() for key, run in runs.items()}
    print_areas(results, folders)
    print_verdicts(results, folders, options.warm_up)
