"""Rebuilding a store: copy what follows from nothing, make the rest from the mail, and switch."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from spamfilter.app.accounts.accounts import Account, Store, wait_for_jobs
from spamfilter.app.accounts.settings import Settings, load_settings, with_changes
from spamfilter.app.damage import faults, mail
from spamfilter.app.files import scratch_folder
from spamfilter.app.learning import retrain, site_model
from spamfilter.app.learning.wrappers import raw_to_tokenise
from spamfilter.app.messages.delete import erase
from spamfilter.app.model import storage
from spamfilter.app.model.vectors import vectors_for_storing
from spamfilter.app.parallel import parsed_batches
from spamfilter.app.preparation import prepare, token_counts
from spamfilter.app.progress import Progress, silent
from spamfilter.app.upkeep import nights
from spamfilter.app.upkeep.refresh import refresh
from spamfilter.bayes.model import TextModel
from spamfilter.errors import DamageError, SpamFilterError, StoreError
from spamfilter.formatting import counted
from spamfilter.mail import original_of
from spamfilter.store import (
    accounts,
    messages,
    migrate,
    repairs,
    replacement,
    runs,
    search,
    site_values,
)
from spamfilter.store.database import Database, Transaction
from spamfilter.store.deliveries import records
from spamfilter.store.faults import decoding
from spamfilter.store.locks import lock
from spamfilter.store.model import generations, vectors
from spamfilter.store.repairs import Losses
from spamfilter.store.senders import claims
from spamfilter.terms import NOBODY, now
from spamfilter.tokens import Tokenizer


@dataclass
class Repaired:
    """What a repair did."""

    losses: Losses = field(default_factory=Losses)
    messages: int = 0  # read again
    deleted_messages: list[int] = field(default_factory=list)
    reset_settings: list[str] = field(default_factory=list)  # the names of those accounts
    kept_file: Path | None = None  # the damaged store, if anything was lost


def repair(
    store: Store,
    name: str | None = None,
    *,
    delete_damaged: bool = False,
    workers: int = 1,
    progress: Progress = silent,
) -> Repaired:
    """Rebuild the store beside itself, and switch in one commit. Servers go on classifying.

    A damaged message teaches nothing. With `delete_damaged`, those of the named account, or of
    all, are deleted.
    """
    live = store.database
    with suppress(DamageError) if live.file else nullcontext():  # Its copy is then migrated.
        migrate.ensure_current(live)
    beside = live.file.resolve() if live.file else store.config.make_home() / "repair"
    done = Repaired()

    def build() -> None:
        rebuild.fill(done, workers, progress, name, delete_damaged=delete_damaged)
        if done.losses and live.file:
            kept = Path(f"{beside}{repairs.KEPT}{now():%Y%m%d-%H%M%S-%f}")
            done.kept_file = rebuild.damaged_copy.rename(kept)
        elif done.losses and not delete_damaged:  # PostgreSQL leaves no file to keep.
            remedy = (
                "Nothing was changed. Restore a backup, or copy PostgreSQL's files and go on "
                "without what is lost by running `spamfilter repair --delete-damaged`."
            )
            raise DamageError("\n".join([*describe(done.losses), remedy]))

    with nights.under_way(live), lock(live, "repair"), rebuilding(store, beside) as rebuild:
        wait_for_jobs(live, repairs.account_ids(rebuild.damaged).values())
        try:
            replacement.replace(rebuild.damaged, rebuild.new.database, build)
        except StoreError:
            if done.kept_file:  # The store is as it was, so its copy only takes up room.
                done.kept_file.unlink()
            raise
    return done


@dataclass(frozen=True)
class Rebuild:
    """A damaged store, and the new SQLite store that is made from it."""

    damaged: Database
    new: Store
    damaged_copy: Path  # It exists if anything was lost from a SQLite file.

    def fill(
        self,
        done: Repaired,
        workers: int,
        progress: Progress,
        name: str | None = None,
        *,
        delete_damaged: bool = False,
    ) -> None:
        """Make the new store from one snapshot of the damaged one, and note that in `done`."""
        new = self.new
        done.losses = repairs.copy_given(self.damaged, new.database, self.damaged_copy)
        only = new.account(name) if name else None
        with new.database.write_site() as site:
            if _mend_settings(site):
                done.reset_settings.append("The site")
        for account in new.accounts():
            deletes = delete_damaged and only in (None, account)
            _rebuild_account(account, done, deletes, workers, progress)
        site_model.rebuild(new, (), progress)
        for account in new.accounts():
            refresh(account, workers=workers, progress=progress)


@contextmanager
def rebuilding(store: Store, beside: Path) -> Iterator[Rebuild]:
    """Yield a rebuild whose new store is still empty. Its files lie beside a path meanwhile."""
    live = store.database
    with (
        scratch_folder(beside) as folder,
        closing(Database(live.location, live.lock_timeout, tolerant=True)) as damaged,
        Store(Database(folder / "new.db", live.lock_timeout, live.site), store.config) as new,
    ):
        repairs.make_empty(damaged, new.database)
        yield Rebuild(damaged, new, folder / "damaged.db")


def describe(losses: Losses) -> list[str]:
    """Return sentences that say what was lost."""
    lines = [
        f"Part of the table {table} cannot be read. The rest of it was saved."
        for table in losses.torn_tables
    ]
    lines += (
        f"The table {table} loses {counted(rows, 'row')}: damaged, or part of what is lost."
        for table, rows in losses.rows.items()
    )
    if losses.messages:
        which = mail.named(losses.messages)
        lines.append(f"The details of {which} come from the mail, and the labels from the history.")
    lines += (
        f"The account {name!r} has lost its password, role and settings, and is disabled. "
        "See `spamfilter account enable`."
        for name in losses.accounts
    )
    return lines


def _rebuild_account(
    account: Account, done: Repaired, delete_damaged: bool, workers: int, progress: Progress
) -> None:
    with account.write() as tx:
        if _mend_settings(tx):
            done.reset_settings.append(account.name)
        try:
            faults.verify_runs(tx)
        except DamageError:
            runs.delete_all(tx)
        settings = load_settings(tx)
        tokenizer = Tokenizer(settings.stemming)
        generation = storage.describe(TextModel.empty(0), settings.alpha_adaptive, tokenizer)
        generations.create(tx, generation)
        generations.make_live(tx, generation.id)
        damaged = _read_again(tx, tokenizer, workers, progress)
        if delete_damaged and damaged:
            erase(tx, damaged)
            done.deleted_messages += damaged
        done.messages += messages.count(tx)
    retrain.rebuild(account, workers, progress)


def _mend_settings(tx: Transaction) -> bool:
    """Keep an account's settings, or the site's, that can be read. Return whether any was lost."""
    with suppress(DamageError), decoding("The settings"):
        load_settings(tx)
        return False
    is_site = tx.account_id == NOBODY
    # Recording may have been off, but the next night must delete no record for a lost setting.
    oldest = records.oldest(tx)
    days = (now() - oldest).days + 1 if oldest else 0
    usual = Settings() if is_site else load_settings(Transaction(tx.connection, NOBODY))
    needs_own = days > usual.record_days + 1 or (is_site and not days)
    values = {"record_days": days} if needs_own else {}
    with suppress(DamageError), decoding("The settings"):
        inherited, own = accounts.setting_layers(tx)
        for name, value in (inherited if is_site else own).items():
            with suppress(SpamFilterError):
                values = values | with_changes({}, values, {name: value})
    if is_site:
        site_values.save(tx, site_values.DEFAULTS, values)
    else:
        accounts.change(tx, settings=values)
    return True


def _read_again(
    tx: Transaction, tokenizer: Tokenizer, workers: int, progress: Progress
) -> list[int]:
    """Store what follows from each message's bytes. Return the ids of the damaged ones."""
    ids, damaged, done = messages.ids(tx), [], 0
    parse = partial(prepare, tokenizer=tokenizer)
    for batch in parsed_batches(mail.read_back(tx, ids), parse, workers):
        parts = {message.id: prepared for message, prepared in batch}
        tokens = [
            part.tokens
            if original_of(message.raw) is message.raw
            else token_counts(raw_to_tokenise(tx, message.id), tokenizer)
            for message, part in batch
        ]
        made = vectors_for_storing(tx, tokens)
        vectors.add(tx, tokenizer.fingerprint, dict(zip(parts, made, strict=True)))
        search.add(tx, {key: part.search_words for key, part in parts.items()})
        claims.add(tx, {key: part.claim for key, part in parts.items()})
        headings = {m.id: part.heading._asdict() for m, part in batch if not m.is_damaged}
        repairs.set_headings(tx, headings)
        damaged += [key for key in parts if key not in headings]
        done += len(batch)
        progress("Reading the mail again", done, len(ids))
    return damaged
