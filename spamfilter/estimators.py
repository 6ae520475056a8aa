"""The textbook engines and the tokeniser, for scikit-learn's pipelines and searches."""

from collections import Counter
from collections.abc import Collection, Iterable
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.feature_extraction import DictVectorizer
from sklearn.utils.multiclass import check_classification_targets, unique_labels
from sklearn.utils.validation import check_is_fitted, check_non_negative, validate_data

from spamfilter.app.messages.preparation import as_raw, token_counts
from spamfilter.bayes import textbook
from spamfilter.bayes.core import Floats, Numbers, posterior
from spamfilter.bayes.counts import MESSAGES, OCCURRENCES, Totals, known
from spamfilter.tokens import Tokenizer, field_of

__all__ = ["BernoulliNB", "ComplementNB", "MailTokenizer", "MultinomialNB"]


class _TextbookNB(ClassifierMixin, BaseEstimator):
    """`counts_` has shape (features, 2, classes): occurrences, then rows that hold the feature."""

    _engine: ClassVar[type[textbook.TextEngine]]

    def __init__(self, alpha: float = 1.0) -> None:
        self.alpha = alpha

    def fit(self, X: Any, y: Any) -> Self:
        X, y = self._validated(X, y, reset=True)
        self._begin(unique_labels(y))
        return self._add(X, y)

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """Learn more rows. The first call must name all the `classes`."""
        first = not hasattr(self, "classes_")
        if first and classes is None:
            raise ValueError("classes must be passed on the first call to partial_fit.")
        X, y = self._validated(X, y, reset=first)
        if first:
            self._begin(unique_labels(classes))
        elif classes is not None and not np.array_equal(unique_labels(classes), self.classes_):
            raise ValueError("classes is not the same as on the first call. Use fit to start anew.")
        return self._add(X, y)

    def predict_joint_log_proba(self, X: Any) -> Floats:
        """log(prior × likelihoods), shape (rows, classes). Features never seen are ignored."""
        check_is_fitted(self)
        X = self._validated(X, reset=False)
        engine = self._engine(Totals.of(self.counts_, self.class_count_), self.alpha)
        per_feature = engine.log_likelihood(self.counts_) * known(self.counts_)[:, None]
        return np.asarray((X if engine.counts_repeats else X > 0) @ per_feature + engine.baseline())

    def predict_log_proba(self, X: Any) -> Floats:
        joint = self.predict_joint_log_proba(X)
        return np.asarray(joint - np.logaddexp.reduce(joint, axis=1, keepdims=True))

    def predict_proba(self, X: Any) -> Floats:
        return posterior(self.predict_joint_log_proba(X))

    def predict(self, X: Any) -> Numbers:
        best = self.predict_joint_log_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.positive_only = True
        tags.classifier_tags.poor_score = True  # on the checks' data, which are not counts
        return tags

    def _validated(self, *data: Any, reset: bool) -> Any:
        if not self.alpha > 0:
            raise ValueError(f"alpha must be above 0, not {self.alpha!r}.")
        checked = validate_data(self, *data, reset=reset, accept_sparse="csr")
        check_non_negative(checked[0] if len(data) > 1 else checked, type(self).__name__)
        return checked

    def _begin(self, classes: Numbers) -> None:
        self.classes_ = classes
        self.class_count_ = np.zeros(len(classes))
        self.counts_ = np.zeros((self.n_features_in_, 2, len(classes)))

    def _add(self, X: Any, y: Numbers) -> Self:
        check_classification_targets(y)
        members = (y[:, None] == self.classes_).astype(float)
        if not members.any(axis=1).all():
            raise ValueError(f"y has labels that are not among the classes {self.classes_}.")
        self.class_count_ += members.sum(axis=0)
        self.counts_[:, OCCURRENCES] += X.T @ members
        self.counts_[:, MESSAGES] += (X > 0).T @ members
        return self


class MultinomialNB(_TextbookNB):
    """P(token | class) = (count + α) / (total + α · K), with K the tokens seen in training."""

    _engine = textbook.Multinomial


class BernoulliNB(_TextbookNB):
    """P(token | class) = (messages with it + α) / (messages + 2α). Absence is evidence too."""

    _engine = textbook.Bernoulli


class ComplementNB(_TextbookNB):
    """Weighs a token by its rarity in all other classes, which suits lopsided classes."""

    _engine = textbook.Complement


class MailTokenizer(TransformerMixin, BaseEstimator):
    """Raw messages (bytes) or plain texts (str) to a sparse matrix of token counts.

    `fields` keeps only the tokens of those fields, such as ("subject", "body").
    `min_df` drops the tokens that are in fewer training messages than that.
    """

    def __init__(
        self, stemming: bool = False, fields: Collection[str] | None = None, min_df: int = 1
    ) -> None:
        self.stemming = stemming
        self.fields = fields
        self.min_df = min_df

    def fit(self, X: Iterable[bytes | str], y: Any = None) -> Self:
        self.fit_transform(X)
        return self

    def fit_transform(self, X: Iterable[bytes | str], y: Any = None) -> Any:
        messages = self._counts(X)
        seen_in = Counter(token for counts in messages for token in counts)
        kept = {token: 1 for token, number in seen_in.items() if number >= self.min_df}
        self.vectorizer_ = DictVectorizer().fit([kept])
        return self.vectorizer_.transform(messages)

    def transform(self, X: Iterable[bytes | str]) -> Any:
        check_is_fitted(self)
        return self.vectorizer_.transform(self._counts(X))

    def get_feature_names_out(self, input_features: Any = None) -> Numbers:
        check_is_fitted(self)
        return np.asarray(self.vectorizer_.get_feature_names_out())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags

    def _counts(self, messages: Iterable[bytes | str]) -> list[dict[str, int]]:
        if isinstance(messages, bytes | str) or getattr(messages, "ndim", 1) != 1:
            raise ValueError("Give a list of messages, or one column of them.")
        fields = [self.fields] if isinstance(self.fields, str) else self.fields
        tokenised = (
            token_counts(as_raw(message), Tokenizer(self.stemming)) for message in messages
        )
        return [
            {
                token: count
                for token, count in zip(tokens.texts, tokens.counts, strict=True)
                if fields is None or field_of(token) in fields
            }
            for tokens in tokenised
        ]
