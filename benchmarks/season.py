"""A season of today's mail, for an owner who corrects only some mistakes and labels nothing else.

python -m benchmarks.season [--draws N] [--weeks N]

The owner moves half of the misplaced mail, marks 30% of the spam that is left as junk, answers 30%
of personal mail, stars 5% of good mail and files half of it. Spam that is left gets a tenth as much
of that, by mistake. The first sync finds a quarter of each kind of mail, with the notices and
newsletters in the owner's own folders. The model is in memory, and is retrained weekly.
"""

import argparse
import random
import tempfile
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

from benchmarks.common import print_table
from benchmarks.modern import by_kind, shuffled
from benchmarks.untidy import SETTINGS, Corpus, raw_of
from spamfilter.app.evaluation.trials import Trial, retrained
from spamfilter.app.parallel import batched
from spamfilter.app.preparation import summarise
from spamfilter.app.scoring.verdicts import CLASSES
from spamfilter.tokens import Tokenizer

DAYS_A_WEEK = 7


class Owner(NamedTuple):
    """The chance that the owner does each thing to a message."""

    # before the first sync: personal mail is in the Inbox, spam in Junk, the rest in own folders
    has_already: float = 0.25
    corrects: float = 0.5  # by a move: spam in the Inbox, or good mail in Junk
    marks: float = 0.3  # as junk, of the spam that is then left in the Inbox
    answers: float = 0.3  # personal mail
    stars: float = 0.05  # good mail
    files: float = 0.5  # good mail
    keeps_spam: float = 0.1  # by mistake, as a share of the chance to do that to good mail


OWNERS = {
    "files half of the good mail": Owner(),
    "archives all that is left in the Inbox": Owner(marks=0, files=1, keeps_spam=1),
    "files half, and starts with 16 good and 22 spam": Owner(has_already=0.02),
}
HABITS = ("answers", "stars", "files", "marks", "own folders")
ROWS = {"corrections alone": (), **{f"and {name}": (name,) for name in HABITS}, "all": HABITS}


def label_from(owner, habits, example, verdict, is_personal, dice):
    """Return the message as the owner's actions label it, or None if they teach nothing."""
    did = {name: dice[name] < chance for name, chance in owner._asdict().items()}
    is_spam, in_junk = example.label == "spam", verdict == "spam"
    if is_spam != in_junk and did["corrects"]:
        return example._replace(in_bulk=False)
    if in_junk:
        return None
    if is_spam and did["marks"]:
        return example._replace(in_bulk=False) if "marks" in habits else None
    did["answers"] &= is_personal or is_spam
    kept = any(did[name] for name in ("answers", "stars", "files") if name in habits)
    if kept and (not is_spam or did["keeps_spam"]):
        return example._replace(label="ham", in_bulk=True)
    return None


def with_lone_labels(mail, senders, good_by_sender):
    """Mark the labels that were only inferred, and whose sender has no other good one."""
    return [
        example._replace(is_lone=is_kept and good_by_sender[senders[example.identity]] == 1)
        for example, is_kept in mail
    ]


def play(mailbox, kinds, senders, owner, habits, draw, weeks):
    """Return the number of each (label, verdict). Labels teach at once, and a retrain is weekly."""
    rng, learned, coming = random.Random(draw), [], []
    for kind in ("people", "spam", "notices", "letters"):
        mail = shuffled(kinds, rng, kind)
        first = round(owner.has_already * len(mail))
        if kind in ("people", "spam") or "own folders" in habits:
            learned += [(example, False) for example in mail[:first]]
        coming += [(example, kind == "people") for example in mail[first:]]
    rng.shuffle(coming)
    outcomes, good = Counter(), Counter(senders[e.identity] for e, _ in learned if e.label == "ham")
    for day, mail in enumerate(batched(coming, -(-len(coming) // (weeks * DAYS_A_WEEK)))):
        if day % DAYS_A_WEEK == 0:
            model = retrained(with_lone_labels(learned, senders, good), mailbox.tokens, SETTINGS)
        today = Trial(SETTINGS, ["adaptive"])
        today.score(model, [example for example, _ in mail])
        judged = zip(mail, today.verdicts["adaptive"], today.scores["adaptive"], strict=True)
        for (example, is_personal), verdict, score in judged:
            outcomes[example.label, verdict] += 1
            dice = {name: rng.random() for name in Owner._fields}  # the same in every row
            if taught := label_from(owner, habits, example, verdict, is_personal, dice):
                learned.append((taught, taught.in_bulk))
                good[senders[taught.identity]] += taught.label == "ham"
                if not (with_lone_labels(learned[-1:], senders, good)[0].is_lone and score > 0):
                    model.learn(taught.vector, CLASSES[taught.label], SETTINGS.alpha_adaptive)
    return outcomes


def shares(outcomes):
    """Return the good mail that was junked and unsure, and the spam caught and missed."""
    totals = Counter()
    for (label, _), number in outcomes.items():
        totals[label] += number
    cells = ("ham", "spam"), ("ham", "unsure"), ("spam", "spam"), ("spam", "ham")
    return [outcomes[cell] / totals[cell[0]] for cell in cells]


def main(draws, weeks):
    outcomes = defaultdict(Counter)
    with tempfile.TemporaryDirectory() as folder:
        mailbox = Corpus("modern", Path(folder))
        kinds = by_kind(mailbox)
        senders = {
            e.identity: summarise(raw_of(e), Tokenizer())[0].sender_address or e.identity
            for e in mailbox.mail
        }
        for name, owner in OWNERS.items():
            for row, habits in ROWS.items():
                for draw in range(draws):
                    outcomes[name, row] += play(mailbox, kinds, senders, owner, habits, draw, weeks)
    print_table(
        f"{weeks} weeks, over {draws} draws",
        ["The owner", "Learned from", "Good mail junked", "unsure", "Spam caught", "called good"],
        ([*key, *(f"{share:.2%}" for share in shares(each))] for key, each in outcomes.items()),
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=5)
    parser.add_argument("--weeks", type=int, default=12)
    main(**vars(parser.parse_args()))
