"""Rebuilding all that follows from the stored mail and its labels."""

from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from spamfilter.app import staleness
from spamfilter.app.accounts.accounts import Store
from spamfilter.app.accounts.settings import Settings, load_settings, with_changes
from spamfilter.app.damage import faults, mail, model
from spamfilter.app.learning import site_model
from spamfilter.app.learning.wrappers import raw_to_tokenise
from spamfilter.app.messages.delete import erase
from spamfilter.app.messages.search_index import rebuild_search_index
from spamfilter.app.model import storage
from spamfilter.app.model.vectors import vectors_for_storing
from spamfilter.app.parallel import parsed_batches
from spamfilter.app.preparation import prepare, token_counts
from spamfilter.app.progress import Progress, silent
from spamfilter.app.upkeep import nights
from spamfilter.app.upkeep.refresh import refresh
from spamfilter.bayes.model import TextModel
from spamfilter.errors import DamageError, SpamFilterError
from spamfilter.mail import original_of
from spamfilter.store import (
    accounts,
    messages,
    repairs,
    runs,
    search,
    site_values,
)
from spamfilter.store.database import Transaction
from spamfilter.store.deliveries import records
from spamfilter.store.faults import decoding
from spamfilter.store.model import generations, vectors
from spamfilter.store.senders import claims
from spamfilter.terms import NOBODY, now
from spamfilter.tokens import Tokenizer


@dataclass
class Repaired:
    """What a repair did."""

    messages: int = 0  # read again
    deleted_messages: list[int] = field(default_factory=list)
    deleted_rows: int = 0
    reset_settings: list[str] = field(default_factory=list)  # the names of those accounts


def repair(
    store: Store,
    name: str | None = None,
    *,
    delete_damaged: bool = False,
    workers: int = 1,
    progress: Progress = silent,
) -> Repaired:
    """Mend the database, then rebuild the named account, or all, and the site model.

    A damaged message teaches nothing, and stays unless `delete_damaged` is on.
    """
    done = Repaired()
    with store.database.transaction(write=True) as connection:
        repairs.rebuild_indexes(connection)
    with store.database.write_site() as site:
        if _mend_settings(site):
            done.reset_settings.append("The site")
            staleness.mark_site(site)
    wanted = [store.account(name)] if name else store.accounts()
    for account in wanted:
        # One commit, so that mail is never classified by half a model, nor a kill leaves one.
        with account.job(), account.retraining(), account.write() as tx:
            if _mend_settings(tx):
                done.reset_settings.append(account.name)
            mended, lost = repairs.mend_rows(tx.connection, delete_any=delete_damaged)
            done.deleted_rows += lost
            if mended:  # The rows may have been any account's.
                staleness.mark_site(tx)
            try:
                faults.verify_runs(tx)
            except DamageError:
                runs.delete_all(tx)
            settings = load_settings(tx)
            repairs.delete_derived(tx)
            damaged = _read_again(tx, Tokenizer(settings.stemming), workers, progress)
            if delete_damaged and damaged:
                erase(tx, damaged)
                done.deleted_messages += damaged
            _count_again(tx, settings, progress)
            done.messages += messages.count(tx)
        refresh(account, workers=workers, progress=progress)
    with store.database.write_site() as site:
        if search.lacks_any(site.connection) or not search.is_sound(site.connection):
            rebuild_search_index(site, workers, progress)
    with nights.under_way(store.database):
        site_model.rebuild(store, (), progress)
    for account in wanted:  # whose verdicts a new site model has left stale
        refresh(account, progress=progress)
    return done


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
        claims.add(tx, {key: part.claim for key, part in parts.items()})
        headings = {m.id: part.heading._asdict() for m, part in batch if not m.is_damaged}
        for heading in headings.values():
            del heading["arrived_at"]  # the mailbox may have known it better than the message
        repairs.set_headings(tx, headings)
        damaged += [key for key in parts if key not in headings]
        done += len(batch)
        progress("Reading the mail again", done, len(ids))
    return damaged


def _count_again(tx: Transaction, settings: Settings, progress: Progress) -> None:
    """Give the account a model with exact counts, whose retrain is due."""
    generation = storage.describe(
        TextModel.empty(0), settings.alpha_adaptive, Tokenizer(settings.stemming)
    )
    generations.create(tx, generation)
    counted = model.recount(tx, generation, progress)
    for blocks in storage.learned_blocks(counted):
        generations.write_blocks(tx, generation.id, blocks)
    generation.totals, generation.histogram = storage.pack_totals(counted.totals)
    generation.retrain_due = True
    generations.update(tx, generation)
    generations.make_live(tx, generation.id)
    staleness.mark(tx)
