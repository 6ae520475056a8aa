"""What a term for a sender's record of labels would do, and what rules and correspondents cost.

python -m benchmarks.senders [--only record|cost] [--rules 10000] [--correspondents 100000]

The filter has no such term: it saves no good message, as the `from:` tokens carry the record.
"""

import argparse
import statistics
import tempfile
import time
from collections import Counter
from contextlib import ExitStack

import numpy as np

from benchmarks.common import corpus, index, missed_target, print_table
from benchmarks.labelled import examples
from spamfilter.app.accounts.accounts import Store
from spamfilter.app.accounts.settings import Settings
from spamfilter.app.evaluation import trials
from spamfilter.app.evaluation.metrics import LABELS, VERDICTS, Outcomes
from spamfilter.app.messages.add import add_mail
from spamfilter.app.scoring.classifier import classify, classify_all
from spamfilter.app.senders.rules import change_rules
from spamfilter.app.senders.sent import record_sent
from spamfilter.app.upkeep.reclassify import reclassify_all
from spamfilter.app.upkeep.refresh import refresh
from spamfilter.bayes.core import sigmoid
from spamfilter.importers import Mail
from spamfilter.mail.authentication import parse_header
from spamfilter.mail.sent import SentMessage
from spamfilter.terms import now

MAX_RATIO = 1.1
SINGLE_MESSAGES = 300
# From the sender's earlier ham and spam labels. They believe every From line: the best case.
TERMS = {
    "none": lambda ham, spam: 0 * ham,
    "−2 after 1 ham and no spam": lambda ham, spam: -2 * ((ham >= 1) & (spam == 0)),
    "−2 after 3 ham and no spam": lambda ham, spam: -2 * ((ham >= 3) & (spam == 0)),
    "−4 after 3 ham and no spam": lambda ham, spam: -4 * ((ham >= 3) & (spam == 0)),
    "log of (spam + 1) / (ham + 1)": lambda ham, spam: np.log((spam + 1) / (ham + 1)),
}


def record(folder):
    """Online from nothing, on the one corpus that has From lines."""
    settings, (mail, _) = Settings(), examples(folder.name)
    trial = trials.online(mail, settings, [settings.engine])
    seen, before = Counter(), []
    for label, file in index(folder):
        address = parse_header(file.read_bytes()).sender_address
        before.append([seen[address, name] if address else 0 for name in LABELS])
        seen[address, label] += 1
    assert [label for label, _ in index(folder)] == [example.label for example in trial.mail]
    labels = np.array([LABELS.index(example.label) for example in trial.mail])
    # Where there was too little to go on, the verdict stays unsure.
    enough = np.minimum(*(np.cumsum(labels == side) for side in (0, 1))) > 5
    rows = []
    for name, term in TERMS.items():
        scores = np.array(trial.scores[settings.engine]) + term(*np.array(before).T)
        sides = sigmoid(scores) <= settings.ham_cutoff, sigmoid(scores) >= settings.spam_cutoff
        verdicts = np.select([enough & side for side in sides], LABELS, "unsure")
        outcomes = Outcomes(labels, np.array(list(map(VERDICTS.index, verdicts))), scores)
        ham, spam = (dict(zip(VERDICTS, row, strict=True)) for row in outcomes.confusion())
        figures = ham["spam"], ham["unsure"], spam["ham"], spam["spam"]
        rows.append([name, *figures, f"{outcomes.area_above_roc():.4f}"])
    heading = ["Term", "Good mail lost", "Good mail unsure", "Spam called ham", "Spam caught"]
    print_table(f"A sender's record, on {len(labels):,} messages", [*heading, "1-ROCA%"], rows)


def add_senders(account, mails, rules, correspondents):
    """A tenth of the real senders get a rule, and every good one is a correspondent."""
    senders = {parse_header(mail.raw).sender_address: mail.label for mail in mails}
    kinds = {a: "allow" if senders[a] == "ham" else "block" for a in list(senders)[::10] if a}
    kinds |= {f"@{n}.example": "block" for n in range(rules - len(kinds))}
    change_rules(account, kinds)
    people = [address for address, label in senders.items() if label == "ham"]
    people += [f"{n}@{n % 5000}.test" for n in range(correspondents - len(people))]
    sent = (SentMessage("me@my.test", (to,), f"{n:016x}", now()) for n, to in enumerate(people))
    record_sent(account, sent)
    refresh(account)


def cost(folder, rules, correspondents, messages, rounds):
    """Two stores hold the same mail. They take turns, and the clock is processor time."""
    listed = index(folder)
    listed = listed[:: max(1, len(listed) // messages)]
    mails = [Mail(file.name, file.read_bytes(), label) for label, file in listed]
    few = mails[:: max(1, len(mails) // SINGLE_MESSAGES)]
    jobs = {
        "classify one at a time": lambda account: [classify(account, mail.raw) for mail in few],
        "classify all": lambda account: list(classify_all(account, mails)),
        "reclassify": reclassify_all,
    }
    rows, ratios = [], {}
    with tempfile.TemporaryDirectory() as home, ExitStack() as stack:
        stores = [stack.enter_context(Store.open(f"sqlite:///{home}/{n}.db")) for n in range(2)]
        accounts = [store.account() for store in stores]
        for account in accounts:
            add_mail(account, mails)
            refresh(account)
        add_senders(accounts[1], mails, rules, correspondents)
        for name, job in jobs.items():
            seconds = [[_timed(job, account) for account in accounts] for _ in range(rounds)]
            ratios[name] = statistics.median(many / none for none, many in seconds)
            count = len(few if name == "classify one at a time" else mails)
            each = (f"{1e6 * time / count:,.0f} µs" for time in np.median(seconds, axis=0))
            rows.append([name, *each, f"{ratios[name]:.2f}"])
    title = f"{rules:,} rules and {correspondents:,} correspondents, {len(mails):,} messages"
    print_table(title, ["For each message", "Without", "With", "Ratio"], rows)
    if max(ratios["classify one at a time"], ratios["classify all"]) > MAX_RATIO:
        missed_target(f"Classifying took over {MAX_RATIO} times as long.")


def _timed(job, account):
    started = time.process_time()
    job(account)
    return time.process_time() - started


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["record", "cost"])
    parser.add_argument("--rules", type=int, default=10_000)
    parser.add_argument("--correspondents", type=int, default=100_000)
    parser.add_argument("--messages", type=int, default=2000)
    parser.add_argument("--rounds", type=int, default=7)
    options = vars(parser.parse_args())
    only = options.pop("only")
    if only != "cost":
        record(corpus("spamassassin"))
    if only != "record":
        cost(corpus("spamassassin"), **options)
