"""Wrong labels, few labels and padded spam, beside bogofilter, as means of seeded draws.

python -m benchmarks.untidy [--draws N] [--labels N] [CORPUS]...

The guard is 60 invented, model-labelled good messages from senders never seen. Padding is running
text from unseen good mail. A reply is three words above 1,000 quoted ones, a quote is a good
message with a whole spam below it, and a forward has the spam's subject and three words of its own.
"""

import argparse
import random
import re
import subprocess
import tempfile
import textwrap
from collections import defaultdict
from itertools import count
from pathlib import Path
from statistics import fmean

import numpy as np

from benchmarks import guard
from benchmarks.common import print_table
from benchmarks.labelled import CORPORA, mails
from spamfilter.app.accounts.settings import Settings
from spamfilter.app.evaluation.examples import example_of
from spamfilter.app.evaluation.trials import Trial, distinct, retrained
from spamfilter.app.parallel import batched
from spamfilter.app.preparation import summarise
from spamfilter.importers import Mail
from spamfilter.mail import parse
from spamfilter.tokens import Tokenizer

SETTINGS = Settings()
FILTERS = ("spamfilter", "bogofilter")
MAX_TESTED = 1500
MAX_ALTERED = 60  # messages of each padded or quoting kind, in each draw
# The shares of the good mail and of the spam that get the other label.
WRONG_LABELS = {"A tenth of the spam as ham": (0, 0.1), "3% flipped": (0.03, 0.03)}
FEW_LABELS = {"700 good, 20 spam": (700, 20), "10 and 10": (10, 10)}
FEW_DRAWS = 3  # for each of the other cases' draws, as these vary more
PADDING_WORDS = (100, 500, 2000)
# The share of the padding that goes before the spam.
PADDING_PLACES = {"after": 0, "before": 1, "around": 0.5}
CLEAN, PLAIN = "Clean labels", "No padding"
# The Enron mail has no blank line after its header.
HEADER_AND_BODY = re.compile(rb"((?:(?:From |[!-9;-~]+:|[ \t]).*\n)*(?:\r?\n)?)((?s:.*))")
SUBJECT = re.compile(rb"(?im)^subject:(.*)")
NOT_PLAIN_BODY = re.compile(rb"(?im)^content-type: *multipart|^content-transfer-encoding: *base64")


class Corpus:
    """Mail as vectors for spamfilter, and as files for bogofilter."""

    def __init__(self, name, folder):
        self.folder, self.numbers = folder, count()
        self.ids = defaultdict(count(1).__next__)
        self.mail = distinct([self.example(mail.raw, str(mail.label)) for mail in mails(name)])
        self.tokens = len(self.ids) + 1
        self.ids.default_factory = int  # later tokens share id 0, which is never learned

    def example(self, raw, label):
        file = self.folder / str(next(self.numbers))
        file.write_bytes(raw)
        return example_of(Mail(str(file), raw, label), summarise(raw, Tokenizer()), self.ids, False)


def raw_of(example):
    return Path(example.source).read_bytes()


def of_class(label, mail):
    return [example for example in mail if example.label == label]


def spamfilter(corpus, learned, tested):
    return verdicts_by(retrained(learned, corpus.tokens, SETTINGS), tested)


def verdicts_by(model, tested):
    trial = Trial(SETTINGS, ["adaptive"])
    for page in batched(tested):
        trial.score(model, page)
    return trial.verdicts["adaptive"]


def bogofilter(corpus, learned, tested):
    with tempfile.TemporaryDirectory() as folder:

        def run(option, mail):
            command = ["bogofilter", "-C", "-d", folder, "-b", option]
            names = "".join(f"{example.source}\n" for example in mail)
            return subprocess.run(command, input=names, stdout=subprocess.PIPE, text=True).stdout

        run("-s", of_class("spam", learned))
        run("-n", of_class("ham", learned))
        verdicts = {"S": "spam", "H": "ham", "U": "unsure"}
        return [verdicts[line.split()[-2]] for line in run("-T", tested).splitlines()]


class Tally:
    """Each draw's verdicts, by filter, case and group of tested mail."""

    def __init__(self, filters=None):
        self.filters = filters or dict(zip(FILTERS, (spamfilter, bogofilter), strict=True))
        self.verdicts = defaultdict(list)

    def run(self, corpus, case, learned, groups):
        tested = [example for group in groups.values() for example in group]
        ends = np.cumsum([len(group) for group in groups.values()])
        for name, verdicts_of in self.filters.items():
            verdicts = np.array(verdicts_of(corpus, learned, tested))
            assert len(verdicts) == len(tested), f"{name} skipped some mail"
            for group, its_verdicts in zip(groups, np.split(verdicts, ends[:-1]), strict=True):
                self.verdicts[name, case, group].append(its_verdicts)

    def share(self, case, group, verdict="spam", of=FILTERS[0]):
        return fmean((drawn == verdict).mean() for drawn in self.verdicts[of, case, group])


def with_wrong_labels(mail, rng, ham_rate, spam_rate):
    rates, other = {"ham": ham_rate, "spam": spam_rate}, {"ham": "spam", "spam": "ham"}
    return [e._replace(label=other[e.label]) if rng.random() < rates[e.label] else e for e in mail]


def lines(*texts):
    """With no blank line between them, which bogofilter would take for the end of a header."""
    return b"\n".join(text.strip() for text in texts if text)


def altered_mail(corpus, tested, rng):
    """Spam that is padded with good mail's running text, and good mail that quotes other mail."""

    def some(label):
        raws = map(raw_of, of_class(label, tested))
        parts = (HEADER_AND_BODY.match(raw).groups() for raw in raws)
        return [(top, body) for top, body in parts if not NOT_PLAIN_BODY.search(top)][:MAX_ALTERED]

    texts = (parse(raw_of(example)).text for example in of_class("ham", tested)[-300:])
    words = re.findall(r"[\w',.]+", " ".join(texts), re.ASCII)

    def good_text(length):
        start = rng.randrange(max(len(words) - length, 1))
        return "\n".join(map(" ".join, batched(words[start : start + length], 12))).encode()

    def quoted(text):
        return textwrap.indent(text.decode("latin-1"), "> ").encode("latin-1")

    spam, ham = some("spam"), some("ham")
    raws = {PLAIN: [top + body for top, body in spam]}
    for length in PADDING_WORDS:
        for place, share in PADDING_PLACES.items():
            first = int(share * length)
            raws[length, place] = [
                top + lines(good_text(first), body, good_text(length - first)) for top, body in spam
            ]
    groups = {name: [corpus.example(raw, "spam") for raw in made] for name, made in raws.items()}
    replies = (top + lines(b"Thanks, that works.", quoted(good_text(1000))) for top, _ in ham)
    quotes = (
        top + lines(own, quoted(body)) for (top, own), (_, body) in zip(ham, spam, strict=False)
    )
    forwards = (
        SUBJECT.sub(lambda _, its=its: b"Subject: Fwd:" + b"".join(SUBJECT.findall(its)), top, 1)
        + lines(b"Is this real?", b"---------- Forwarded message ---------", body)
        for (top, _), (its, body) in zip(ham, spam, strict=False)
    )
    groups["forward"] = [corpus.example(raw, "ham") for raw in forwards]
    groups["reply"] = [corpus.example(raw, "ham") for raw in replies]
    groups["quote"] = [corpus.example(raw, "ham") for raw in quotes]
    return groups


def measure(name, draws, labels):
    tally = Tally()
    with tempfile.TemporaryDirectory() as folder:
        corpus = Corpus(name, Path(folder))
        modern = [corpus.example(raw, "ham") for raw in guard.messages()]

        def groups(tested):
            return {label: of_class(label, tested) for label in ("ham", "spam")} | {"guard": modern}

        for draw in range(draws * FEW_DRAWS):
            rng = random.Random(draw)
            mail = rng.sample(corpus.mail, len(corpus.mail))
            ham, spam = of_class("ham", mail), of_class("spam", mail)
            for case, (good, bad) in FEW_LABELS.items():
                good, bad = min(good, len(ham) // 2), min(bad, len(spam) // 2)
                tested = ham[good:][: MAX_TESTED // 2] + spam[bad:][: MAX_TESTED // 6]
                tally.run(corpus, case, ham[:good] + spam[:bad], groups(tested))
            if draw >= draws:
                continue
            learned, tested = mail[:labels], mail[labels:][:MAX_TESTED]
            tally.run(corpus, CLEAN, learned, groups(tested) | altered_mail(corpus, tested, rng))
            for case, rates in WRONG_LABELS.items():
                tally.run(corpus, case, with_wrong_labels(learned, rng, *rates), groups(tested))
    return tally


def label_rows(name, tally):
    for case in (CLEAN, *WRONG_LABELS, *FEW_LABELS):
        caught = tally.share(case, "spam")
        of_clean = f"{caught / (tally.share(CLEAN, 'spam') or 1):.2f}" * (case in WRONG_LABELS)
        row = [name, case]
        for who in FILTERS:
            caught, lost, junked = (tally.share(case, g, of=who) for g in ("spam", "ham", "guard"))
            row += [f"{caught:.1%}", f"{lost:.2%}", f"{junked:.1%}"]
        yield [*row[:3], of_clean, *row[3:]]


def padding_rows(name, tally):
    for length in PADDING_WORDS:
        row = [name, f"{length:,}"]
        for who in FILTERS:
            plain = tally.share(CLEAN, PLAIN, of=who) or 1
            groups = [(length, place) for place in PADDING_PLACES]
            row.append(", ".join(f"{tally.share(CLEAN, g, of=who) / plain:.2f}" for g in groups))
            row.append(f"{max(tally.share(CLEAN, g, 'ham', who) for g in groups):.1%}")
        yield row


def good_mail_row(name, tally):
    shares = [("ham", "unsure"), ("reply", "ham"), ("quote", "spam"), ("forward", "spam")]
    return [
        name,
        *(f"{tally.share(CLEAN, *share, who):.1%}" for who in FILTERS for share in shares),
    ]


def report(tallies, draws, labels):
    print_table(
        f"Wrong labels among {labels:,} ({draws} draws); few labels ({draws * FEW_DRAWS} draws)",
        [
            *("Corpus", "Labels", "Spam caught", "Of the clean catch", "Good mail lost"),
            *("Guard junked", "bogofilter: caught", "lost", "guard junked"),
        ],
        (row for item in tallies.items() for row in label_rows(*item)),
    )
    print_table(
        "Padded spam: the share of the plain catch with the words after, before and around it",
        [
            "Corpus",
            "Words",
            "Of the plain catch",
            "Called good, at most",
            "bogofilter",
            "called good",
        ],
        (row for item in tallies.items() for row in padding_rows(*item)),
    )
    figures = [
        "Unsure",
        "Reply above a thread, called good",
        "Quotes a spam, junked",
        "Forwards one, junked",
    ]
    print_table(
        "Good mail, with clean labels",
        ["Corpus", *figures, "bogofilter: unsure", "reply", "quote", "forward"],
        (good_mail_row(*item) for item in tallies.items()),
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="*", default=CORPORA)
    parser.add_argument("--draws", type=int, default=5)
    parser.add_argument("--labels", type=int, default=3000, help="for wrong labels and padding")
    options = parser.parse_args()
    measured = {name: measure(name, options.draws, options.labels) for name in options.corpora}
    report(measured, options.draws, options.labels)
