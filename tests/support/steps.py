import time
from unittest.mock import patch

from spamfilter.app.damage.faults import Check
from spamfilter.app.learning import retrain
from spamfilter.app.messages.add import add_mail, find_messages
from spamfilter.app.scoring.classifier import LoadedMessage
from spamfilter.app.upkeep.reclassify import reclassify_all
from spamfilter.app.upkeep.refresh import refresh
from spamfilter.importers import Mail
from spamfilter.mail import identity_of
from spamfilter.store import messages
from spamfilter.terms import Engine
from tests.support.made_up import message

PROBES = [message("spam", 900), message("ham", 901, "rarity"), message("ham", 3), b"\ncash lunch"]


def scores(account):
    loaded = [LoadedMessage(account, raw) for raw in PROBES]
    return [each.classify(engine).score for each in loaded for engine in Engine]


def train_on(account, mails):
    """Store and learn; several messages end with a refresh."""
    added = add_mail(account, mails)
    if added.action.counts_only:
        refresh(account)
    return added


def retrain_account(account, **options):
    """Retrain, and leave the verdicts stale."""
    with account.job():
        return retrain.rebuild(account, **options)


def reclassify_account(account, **options):
    with account.job():
        return reclassify_all(account, **options)


def learn(account, raw, label, label_source=None):
    return train_on(account, [Mail("test", raw, label, label_source)])


def id_of(account, raw):
    return find_messages(account, [identity_of(raw)])[identity_of(raw)]


def stored_states(account):
    """Each message's label, verdict and score as they are stored, whether or not they lag."""
    with account.read() as tx:
        return messages.states(tx, messages.ids(tx))


def work_for_ever(progress, _):
    while True:
        progress("Working", 0, None)
        time.sleep(0.01)


def find_faults(account):
    return Check().account(account)


def meanwhile(work):
    """A progress callback that does `work` once, in the middle of a retrain."""
    pending = [work]

    def progress(stage, done, total):
        if stage == "Retraining" and pending:
            pending.pop()()

    return progress


def finish_jobs(queue):
    """Do the background work that is waiting, without its delay, and return when all is done."""
    with patch("spamfilter.app.upkeep.jobs._Queue.due_at", return_value=0):
        for worker in filter(None, [each.worker for each in list(queue._queues.values())]):
            worker.wake()
            worker.join()
