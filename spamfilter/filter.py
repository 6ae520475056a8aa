"""The Python door."""

from typing import Self

from spamfilter.app.accounts import Account, Store
from spamfilter.app.messages.add import add_mail, find_messages
from spamfilter.app.messages.labels import label_messages
from spamfilter.app.messages.preparation import as_raw
from spamfilter.app.model import classifier
from spamfilter.app.model.classifier import Explanation
from spamfilter.app.model.retrain import retrain_account
from spamfilter.app.model.verdicts import Result
from spamfilter.importers import Mail
from spamfilter.mail import identity_of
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
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def learn(self, message: bytes | str, label: str) -> None:
        """Store the message and learn it as "spam" or "ham". A repeat changes nothing."""
        mail = Mail("message", as_raw(message), Label.parse(label))
        add_mail(self._account, [mail], origin="python")

    def forget(self, message: bytes | str) -> None:
        """Remove the message's label, if it has one, and unlearn it."""
        found = find_messages(self._account, [identity_of(as_raw(message))])
        label_messages(self._account, found.values(), None)

    def classify(self, message: bytes | str, *, engine: str | None = None) -> Result:
        """The `verdict`, `probability` of spam, `score` (log-odds) and `note`. Stores nothing."""
        return classifier.classify(self._account, as_raw(message), engine)

    def explain(self, message: bytes | str, *, engine: str | None = None) -> Explanation:
        """As `classify`, with the `prior` and the `tokens` whose evidence adds up to the score."""
        return classifier.explain(self._account, as_raw(message), engine)

    def retrain(self) -> None:
        """Rebuild the model from the labelled mail. Call it after learning in bulk."""
        retrain_account(self._account)
