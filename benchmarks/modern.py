"""Today's mail: good mail of kinds that no label speaks for, and slips of the hand.

python -m benchmarks.modern [--draws N] [--scale SHARE] [--no-rspamd]
"""

import argparse
import random
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import fmean

import numpy as np

from benchmarks import site, spamd, untidy
from benchmarks.common import corpus, index, missed_target, print_table
from benchmarks.untidy import SETTINGS, Corpus, Tally, of_class, verdicts_by
from spamfilter.app.evaluation.trials import retrained
from spamfilter.app.scoring.verdicts import CLASSES

# Personal labels, spam labels, whether notices are labelled too, and the two targets.
ROWS = {
    "600 personal + 300": (600, 300, False, 0.01, 0.78),
    "600 personal + 700": (600, 700, False, 0.02, 0.82),
    "600 personal + 20": (600, 20, False, 0.01, 0.55),
    "50 personal + 300": (50, 300, False, 0.05, 0.70),
    "600 personal, notices + 300": (600, 300, True, 0.02, 0.80),
}
NEWCOMER, NEWCOMER_TARGETS = "none; three colleagues with 200 personal + 100", (0.02, 0.60)
COLLEAGUES = 3
MAX_TESTED = 400  # spam
SLIP_LABELS, SLIPS = (700, 150), (1, 6)
MIN_KEPT_AT_ONCE, MIN_KEPT_RETRAINED = 0.8, 0.93


def rspamd(_, learned, tested):
    """Its Bayes classifier alone, which is told to speak from ten labels of each class."""
    mail = [(example.label, Path(example.source)) for example in learned]
    with tempfile.TemporaryDirectory() as folder, spamd.rspamd(Path(folder), mail, 10) as server:
        answers = [spamd.over_a_socket(server.port, Path(example.source)) for example in tested]
    assert None not in answers, "Rspamd did not answer"
    return ["spam" if is_spam else "unsure" for is_spam in answers]


def by_kind(mailbox):
    """Return the mail by its folder, such as people or notices-pypi."""
    kind_of = [file.parent.name for _, file in index(corpus("modern"))]
    kinds = defaultdict(list)
    for example in mailbox.mail:  # whose files are numbered in the order of the index
        kinds[kind_of[int(Path(example.source).name)]].append(example)
    return kinds


def shuffled(kinds, rng, *starts):
    mail = [example for kind in kinds if kind.startswith(starts) for example in kinds[kind]]
    return rng.sample(mail, len(mail))


def first_time_mail(mailbox, kinds, tally, rng, scaled):
    """Run each row's labels. Return the shares of good mail and spam that a newcomer junks."""
    people, spam = shuffled(kinds, rng, "people"), shuffled(kinds, rng, "spam")
    notices, others = shuffled(kinds, rng, "notices"), shuffled(kinds, rng, "notices", "letters")
    for row, (good, bad, with_notices, *_) in ROWS.items():
        learned = people[: scaled(good)] + notices * with_notices + spam[: scaled(bad)]
        judged = kinds["letters-shops"] if with_notices else others
        tally.run(mailbox, row, learned, {"ham": judged, "spam": spam[scaled(bad) :][:MAX_TESTED]})
    good, bad = scaled(200), scaled(100)
    boxes = [people[n * good :][:good] + spam[n * bad :][:bad] for n in range(COLLEAGUES)]
    colleagues = [site.contribution(box, mailbox.tokens) for box in boxes]
    tested = others + spam[COLLEAGUES * bad :][:MAX_TESTED]
    opinion = site.site_scores(colleagues, [], mailbox.tokens, tested)
    return site.caught_and_lost(site.scorer_of([], mailbox.tokens), tested, opinion)[::-1]


def slips(mailbox, kinds, rng, scaled):
    """Yield each case with the share of its verdicts that is kept, at once and after a retrain."""
    ham = shuffled(kinds, rng, "people", "notices", "letters")
    good, bad = map(scaled, SLIP_LABELS)
    for kind, label in (
        ("spam-varied", "spam"),
        ("spam-campaigns", "spam"),
        ("spam-varied", "ham"),
    ):
        spam = shuffled(kinds, rng, kind)
        learned, rest = ham[:good] + spam[:bad], of_class(label, ham[good:] + spam[bad:])
        tested, other = rest[max(SLIPS) :][:MAX_TESTED], "ham" if label == "spam" else "spam"

        def right(model, tested=tested, label=label):
            return verdicts_by(model, tested).count(label) or 1

        for number in SLIPS:
            model = retrained(learned, mailbox.tokens, SETTINGS)
            # With these identities they are the newest labels, which sway a retrain the most.
            wrong = [
                example._replace(label=other, in_bulk=False, identity=f"~{example.identity}")
                for example in rest[:number]
            ]
            before = right(model)
            for example in wrong:
                model.learn(example.vector, CLASSES[other], SETTINGS.alpha_adaptive)
            again = retrained(learned + wrong, mailbox.tokens, SETTINGS)
            case = kind, f"{number} {label} as {other}"
            yield case, (before / len(tested), right(model) / before, right(again) / before)


def main(draws, scale, no_rspamd):
    filters = {"spamfilter": untidy.spamfilter, "bogofilter": untidy.bogofilter}
    tally = Tally(filters if no_rspamd else filters | {"Rspamd": rspamd})
    newcomer, slipped = [], defaultdict(list)

    def scaled(labels):
        return max(round(labels * scale), 5)

    with tempfile.TemporaryDirectory() as folder:
        mailbox = Corpus("modern", Path(folder))
        kinds = by_kind(mailbox)
        for draw in range(draws):
            rng = random.Random(draw)
            newcomer.append(first_time_mail(mailbox, kinds, tally, rng, scaled))
            for case, figures in slips(mailbox, kinds, rng, scaled):
                slipped[case].append(figures)
    shares = {
        row: [[tally.share(row, side, of=who) for side in ("ham", "spam")] for who in tally.filters]
        for row in ROWS
    } | {NEWCOMER: [np.mean(newcomer, axis=0)]}
    print_table(
        f"First-time notices and newsletters junked / spam caught, mean of {draws} draws",
        ["Labels: good + spam", *tally.filters],
        ([row, *(f"{a:.1%} / {b:.1%}" for a, b in pairs)] for row, pairs in shares.items()),
    )
    kept = {case: list(map(fmean, zip(*drawn, strict=True))) for case, drawn in slipped.items()}
    print_table(
        "Slips: the right verdicts on the slipped class, and the share of them that is kept",
        ["Spam from", "Slips", "Right without them", "Kept at once", "After a retrain"],
        ([*case, f"{a:.1%}", f"{b:.2f}", f"{c:.2f}"] for case, (a, b, c) in kept.items()),
    )
    targets = {row: values[-2:] for row, values in ROWS.items()} | {NEWCOMER: NEWCOMER_TARGETS}
    missed = [
        row
        for row, (at_most, at_least) in targets.items()
        if shares[row][0][0] > at_most or shares[row][0][1] < at_least
    ]
    missed += [
        " ".join(case)
        for case, (_, at_once, again) in kept.items()
        if at_once < MIN_KEPT_AT_ONCE or again < MIN_KEPT_RETRAINED
    ]
    if missed:
        missed_target(f"Missed: {'; '.join(missed)}.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=5)
    parser.add_argument("--scale", type=float, default=1, help="take this share of the labels")
    parser.add_argument("--no-rspamd", action="store_true")
    main(**vars(parser.parse_args()))
