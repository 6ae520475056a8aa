"""Build the site model beside the live one, and switch to it in one commit."""

import logging
from collections.abc import Collection, Iterator

import numpy as np

from spamfilter.app import staleness
from spamfilter.app.accounts.accounts import Account, Store
from spamfilter.app.accounts.settings import load_settings
from spamfilter.app.model.vectors import stored_vectors
from spamfilter.app.parallel import batched
from spamfilter.app.progress import Progress, silent
from spamfilter.app.scoring.verdicts import CLASSES
from spamfilter.bayes.agreement import Contribution
from spamfilter.bayes.core import Ints
from spamfilter.bayes.site import MIN_HOLDERS, SiteModel, build
from spamfilter.errors import SpamFilterError
from spamfilter.store.database import Database
from spamfilter.store.model import generations, training_records, vocabulary
from spamfilter.store.site import model as stored
from spamfilter.terms import NOBODY

log = logging.getLogger(__name__)

MAX_LABELS = 5000  # of each class from each account, the newest


def rebuild(store: Store, reclassified_next: Collection[int], progress: Progress = silent) -> None:
    """Replace the site model, or with `site_model` off delete it. The caller runs the night.

    The caller goes on to reclassify the accounts with the ids `reclassified_next`.
    """
    database = store.database
    with database.read(NOBODY) as tx:
        old_ids = stored.model_ids(tx)
    model = _build(store.accounts(), progress) if database.site.site_model else None
    if not (model or old_ids):
        return
    new_id = _write(database, model) if model else None
    with database.write_site() as tx:
        stored.make_live(tx, new_id)
        staleness.mark_site(tx, reclassified_next)
    for model_id in old_ids:
        gone = False
        while not gone:
            with database.write_site() as tx:
                gone = stored.delete_page(tx, model_id)


def _build(accounts: list[Account], progress: Progress) -> SiteModel | None:
    # Most tokens have one holder. A first pass finds the others, so that only they fill memory.
    seen: Ints = np.zeros(0, np.int64)
    shared = seen
    for _, part in _contributions(accounts, progress):
        is_seen = _among(part.keys, seen)
        shared = _merged(shared, part.keys[is_seen & ~_among(part.keys, shared)])
        seen = _merged(seen, part.keys[~is_seen])
    parts = {}
    for account, part in _contributions(accounts, progress):
        kept = _among(part.keys, shared)
        parts[account.id] = Contribution(part.keys[kept], part.seen_in[kept], part.class_sizes)
    return build(parts) if len(parts) >= MIN_HOLDERS else None


def _among(keys: Ints, ascending: Ints) -> Ints:
    return np.asarray(ascending.searchsorted(keys, "right") > ascending.searchsorted(keys))


def _merged(ascending: Ints, more: Ints) -> Ints:
    return np.insert(ascending, ascending.searchsorted(more), more)


def _contributions(
    accounts: list[Account], progress: Progress
) -> Iterator[tuple[Account, Contribution]]:
    """Yield what each account brings that takes part and has labels. A damaged one is skipped."""
    for done, account in enumerate(accounts):
        progress("Building the site model", done, len(accounts))
        try:
            part = _contribution(account)
        except SpamFilterError as error:
            log.warning("The site model leaves out the account %r. %s", account.name, error)
            continue
        if part:
            yield account, part


def _contribution(account: Account) -> Contribution | None:
    """Count the account's labelled mail by token key, in ascending order of the keys."""
    with account.read() as tx:
        if not load_settings(tx).site_model:
            return None
        generation = generations.live(tx)
        doubtful = training_records.left_out(tx, generation.id)
        seen_in, class_sizes = np.zeros((vocabulary.size(tx), 2), np.int32), np.zeros(2, np.int64)
        for label, side in CLASSES.items():
            newest = stored.newest_labelled(tx, label, MAX_LABELS)
            for page in batched([key for key in newest if key not in doubtful]):
                for vector in stored_vectors(tx, generation.fingerprint, page).values():
                    seen_in[vector.ids, side] += 1
                class_sizes[side] += len(page)
        if not class_sizes.any():
            return None
        keys, ids = vocabulary.whole(tx)
    held = seen_in[ids].sum(axis=1) > 0
    return Contribution(keys[held], seen_in[ids[held]], class_sizes)


def _write(database: Database, model: SiteModel) -> int:
    with database.write_site() as tx:
        model_id = stored.create(tx, model.weighings)
    rows = np.column_stack([model.keys, model.seen_in, model.hidden_from])
    for start in range(0, len(rows), stored.PAGE):
        with database.write_site() as tx:
            stored.add_tokens(tx, model_id, rows[start : start + stored.PAGE].tolist())
    return model_id
