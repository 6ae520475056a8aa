"""Good labels that are inferred from what people keep: mail that they answer, star or file."""

from collections.abc import Collection, Mapping, Sequence
from statistics import fmean

from spamfilter.app.accounts.accounts import Account
from spamfilter.app.learning.labels import Action, SourcedLabel, apply_labels
from spamfilter.app.learning.wrappers import tokenise_originals
from spamfilter.app.parallel import batched
from spamfilter.app.scoring.classifier import Rescored, score_stored
from spamfilter.app.scoring.impersonation import resemblances_of
from spamfilter.app.scoring.score import SENDER_TERMS
from spamfilter.app.scoring.senders import senders_of
from spamfilter.store import history, messages
from spamfilter.store.database import Transaction
from spamfilter.store.model import generations, training_records
from spamfilter.store.model.training_records import TrainingRecord
from spamfilter.store.senders import claims
from spamfilter.terms import ActionKind, Label, LabelSource, Verdict

SAMPLE_SIZE = 100  # of a folder's messages, and of the labelled spam
# A few senders' mail that the filter would junk is more likely its own mistake than a spam trap.
MIN_SPAM_SENDERS = 5


def inferring() -> Action:
    """Return a new action for inferred labels, which a retrain may doubt however few they are."""
    return Action(ActionKind.INFER, in_bulk=True)


def label_kept(tx: Transaction, action: Action, message_ids: Collection[int]) -> list[int]:
    """Label as good, and return, those of these messages that have never had a label.

    So a label that was undone or taken off stays off. Mail that pretends to be from a known sender
    gets none, since a person who answers or files it may have been deceived.
    """
    ids = history.never_labelled(tx, message_ids)
    its_claims = claims.of(tx, ids)
    senders = senders_of(tx, its_claims)
    found = zip(ids, senders, resemblances_of(tx, its_claims, senders), strict=True)
    ids = [key for key, sender, its in found if not (sender.has_failed or its.impersonation)]
    # People also keep spam. As in a retrain, it is left out until its sender has more good mail.
    lone = messages.without_other_good_mail(tx, ids)
    doubted = TrainingRecord(Label.HAM, doubtful=True, left_out=True)
    records = {message.id: doubted for message in _judged(tx, lone) if message.score > 0}
    training_records.save(tx, generations.live(tx).id, records)
    apply_labels(tx, action, dict.fromkeys(ids, SourcedLabel(Label.HAM, LabelSource.KEPT)))
    return ids


def learn_folder(account: Account, action: Action, message_ids: list[int]) -> None:
    """Give stored mail the good label of the folder that it lies in."""
    label = SourcedLabel(Label.HAM, LabelSource.FOLDER)
    for page in batched(message_ids):
        with account.write() as tx:
            tokenise_originals(tx, generations.live(tx), history.never_labelled(tx, page))
            apply_labels(tx, action, dict.fromkeys(page, label), new=page)


def least_like_junk_first(account: Account, folders: Mapping[str, Sequence[int]]) -> list[str]:
    """Return the order in which to judge and learn folders.

    Where the Inbox is kept empty, the first is learned unjudged, and then helps to judge the rest.
    """

    def mean_score(name: str) -> float:
        with account.read() as tx:
            return fmean([message.score for message in _sample(tx, folders[name])] or [0])

    return sorted(folders, key=mean_score)


def is_like_junk(tx: Transaction, message_ids: Sequence[int]) -> bool:
    """Return whether a folder with these messages holds mostly spam.

    The filter junks only a share of any spam, and a small one while labels are few. So a folder
    counts as mostly spam if over half as much of it would be junked as of the labelled spam.
    """
    sample = _sample(tx, message_ids)
    junked = [message.id for message in sample if message.verdict == Verdict.SPAM]
    senders = {c.address or key for key, c in zip(junked, claims.of(tx, junked), strict=True)}
    if len(senders) < MIN_SPAM_SENDERS:
        return False
    spam = _judged(tx, [each.id for each in messages.newest_labelled(tx, Label.SPAM, SAMPLE_SIZE)])
    caught = sum(message.verdict == Verdict.SPAM for message in spam) / len(spam) if spam else 1
    return len(junked) / len(sample) > caught / 2


def _sample(tx: Transaction, message_ids: Sequence[int]) -> list[Rescored]:
    """Score an evenly spaced sample of a folder's messages."""
    return _judged(tx, message_ids[:: max(len(message_ids) // SAMPLE_SIZE, 1)])


def _judged(tx: Transaction, message_ids: Sequence[int]) -> list[Rescored]:
    """Score mail as the default engine would without its own labels, its sender or any rule."""
    return score_stored(tx, message_ids, without=SENDER_TERMS, held_out=True, by_default=True)
