"""What is wrong with a store or an account, as sentences that name the remedy.

They hold ids and numbers and no word of any mail, so they are safe in a log. Nothing here writes.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from spamfilter.app.accounts.accounts import Account, Store
from spamfilter.app.accounts.settings import load_settings
from spamfilter.app.damage import mail, model
from spamfilter.app.learning import retrain
from spamfilter.app.progress import Progress, silent
from spamfilter.app.upkeep import nights
from spamfilter.errors import DamageError
from spamfilter.formatting import counted
from spamfilter.store import integrity, list_sizes, messages, repairs, runs, search
from spamfilter.store.database import Transaction
from spamfilter.store.faults import REPAIR, decoding
from spamfilter.store.model import generations
from spamfilter.store.nightly import night_terms
from spamfilter.terms import now

RESTORE_OR_DELETE = (
    "Restore a backup into an empty data folder, or go on without what is lost by running "
    "`spamfilter repair --delete-damaged`."
)
# A quick check parses this share of the mail again, another each day, or else this many messages.
DAYS_TO_PARSE_ALL, MIN_PARSED = 30, 100


@dataclass(frozen=True)
class Check:
    """A way to verify. A quick check leaves out what a retrain or a restore makes anew."""

    quick: bool = False
    workers: int = 1
    progress: Progress = silent

    def everything(self, store: Store, accounts: Sequence[Account] | None = None) -> list[str]:
        """Return the faults of the database, and of these accounts or of all."""
        faults = self.database(store)
        accounts = store.accounts() if accounts is None else accounts
        for account in accounts:
            whose = f"{account.name}: " if len(accounts) > 1 else ""
            faults += (whose + fault for fault in self.account(account))
        return list(dict.fromkeys(faults))

    def database(self, store: Store) -> list[str]:
        """Return the faults of the database's file, its rows and its search index."""
        faults: list[str] = []
        with _noting(faults), store.database.transaction() as connection:
            if finding := integrity.file_fault(connection):
                return [f"The store's file is damaged ({finding}). Run `spamfilter repair`."]
            # The vocabulary is most of the rows, and each account's check covers its ids.
            skipped = ("tokens",) if self.quick else ()
            for table, rows in integrity.damaged_rows(connection, but=skipped).items():
                can_mend = table in repairs.DERIVED | repairs.EXPENDABLE | repairs.MENDED
                remedy = REPAIR if can_mend else RESTORE_OR_DELETE
                faults.append(f"The table {table} has {counted(rows, 'damaged row')}. {remedy}")
            if search.lacks_any(connection):
                faults.append(f"The search index has lost some messages. {REPAIR}")
            if not list_sizes.are_right(connection):
                faults.append(f"The sizes of the inbox's lists differ from the mail. {REPAIR}")
        return faults

    def account(self, account: Account) -> list[str]:
        """Return the faults of one snapshot of an account. Labelling may go on meanwhile."""
        faults: list[str] = []
        with _noting(faults), account.read() as tx:
            # After an error, PostgreSQL goes on only from a savepoint.
            generation, savepoint = None, tx.connection.begin_nested
            with _noting(faults), savepoint():
                load_settings(tx)
            with _noting(faults), savepoint():
                verify_runs(tx)
            with _noting(faults), savepoint():
                model.verify_vectors(tx, live := generations.live(tx))
                generation = live
            to_read = self._to_read(tx)
            damaged, misread = mail.verify(tx, generation, to_read, self.workers, self.progress)
            if damaged:
                which = mail.named(damaged)
                faults.insert(0, f"The bytes of {which} are damaged. {RESTORE_OR_DELETE}")
            if misread:
                which = mail.named(misread)
                faults.append(f"The tokens or details of {which} differ from the mail. {REPAIR}")
            if generation:
                model.verify_counts(tx, generation, self.progress)
                with decoding("The last night's record of the model"):
                    night_terms.verify(tx)
            if generation and not (faults or self.quick):
                model.verify_token_texts(tx)
                model.verify_correction(tx, generation, self.progress)
        return faults

    def _to_read(self, tx: Transaction) -> list[int]:
        """Return the messages to verify fully: if quick, today's share and all that look wrong."""
        ids = messages.ids(tx)
        days = min(len(ids) // MIN_PARSED, DAYS_TO_PARSE_ALL)
        if not self.quick or days <= 1:
            return ids
        passing = messages.passing_checksum(tx)
        return sorted({*ids[now().toordinal() % days :: days], *(set(ids) - passing)})


def verify_runs(tx: Transaction) -> None:
    """Verify that the figures of the account's retrains and nights can be read."""
    with decoding("The record of past retrains and nights"):
        for run in runs.recent(tx, nights.KIND, nights.KEPT):
            figures = nights.Figures(**run.figures)
            _ = figures.accuracy, figures.baseline
        for run in runs.recent(tx, retrain.KIND, retrain.KEPT):
            sum(run.figures[name] for name in ("spam", "ham", "mistakes"))


@contextmanager
def _noting(faults: list[str]) -> Iterator[None]:
    """Add damage to the list, so that the checks after this block still run."""
    try:
        with decoding("A value"):
            yield
    except DamageError as error:
        faults.append(str(error))
