"""The Python door."""

from typing import Self

from spamfilter.app.accounts.accounts import Account, Store
from spamfilter.app.messages.add import add_message, forget_message
from spamfilter.app.preparation import as_raw
from spamfilter.app.scoring import classifier, explanation
from spamfilter.app.scoring.explanation import Explanation
from spamfilter.app.scoring.verdicts import Result
from spamfilter.app.upkeep.refresh import refresh
from spamfilter.terms import Label


class SpamFilter:
    """One account's filter. A message is its raw bytes; a `str` is plain text, such as an SMS.

    Every failure that the caller can put right is a SpamFilterError.
    """

    def __init__(self, store: Store, account: Account) -> None:
        self._store = store
        self._account = account

    @classmethod
    def open(cls, database: str | None = None, *, account: str | None = None) -> Self:
        """Open the store at a URL, or the configured one. It is made if it does not exist."""
        store = Store.open(database)
        try:
            return cls(store, store.account(account))
        except BaseException:
            store.close()
            raise

    def close(self) -> None:
        """Close the store."""
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def learn(self, message: bytes | str, label: str) -> None:
        """Store the message and learn it as "spam" or "ham". A repeat changes nothing."""
        add_message(self._account, as_raw(message), Label.parse(label), origin="python")

    def forget(self, message: bytes | str) -> None:
        """Remove the message's label, if it has one, and unlearn it."""
        forget_message(self._account, as_raw(message))

    def classify(self, message: bytes | str, *, engine: str | None = None) -> Result:
        """Return the `verdict`, `probability` of spam, `score` (log-odds) and `note`."""
        return classifier.classify(self._account, as_raw(message), engine)

    def explain(self, message: bytes | str, *, engine: str | None = None) -> Explanation:
        """Return the same as `classify`, with the `prior` and `tokens` that add up to the score."""
        return explanation.explain(self._account, as_raw(message), engine)

    def retrain(self) -> None:
        """Rebuild the model from the labelled mail, and classify the stored mail again."""
        refresh(self._account, force_retrain=True)
