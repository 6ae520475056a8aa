"""The engines and the tokeniser, for scikit-learn's pipelines and searches."""

from collections import Counter
from collections.abc import Collection, Iterable
from itertools import pairwise
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.feature_extraction import DictVectorizer
from sklearn.utils import get_tags
from sklearn.utils.multiclass import check_classification_targets, type_of_target, unique_labels
from sklearn.utils.validation import check_is_fitted, check_non_negative, validate_data

from spamfilter.app.accounts.settings import Settings
from spamfilter.app.preparation import as_raw, token_counts
from spamfilter.app.scoring.score import Inputs, score
from spamfilter.bayes import textbook
from spamfilter.bayes.batch import Batch
from spamfilter.bayes.core import Floats, Numbers
from spamfilter.bayes.counts import MESSAGES, OCCURRENCES, Layout, Totals, Vector, known
from spamfilter.bayes.replay import train
from spamfilter.terms import Engine
from spamfilter.tokens import Tokenizer, field_of

__all__ = ["AdaptiveNB", "BernoulliNB", "ComplementNB", "MailTokenizer", "MultinomialNB"]

UNKNOWN_COLUMN = "(unknown tokens)"


class _CountsNB(ClassifierMixin, BaseEstimator):
    """A classifier of rows of token counts. A subclass supplies `predict_log_proba`."""

    alpha: float

    def predict_proba(self, X: Any) -> Floats:
        """Return P(class | row), shape (rows, classes)."""
        return np.asarray(np.exp(self.predict_log_proba(X)))

    def predict(self, X: Any) -> Numbers:
        """Return each row's most probable class."""
        best = self.predict_log_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.classifier_tags.poor_score = True  # on the checks' data, which are not counts
        return tags

    def _validated(self, *data: Any, reset: bool) -> Any:
        if not self.alpha > 0:
            raise ValueError(f"alpha must be above 0, not {self.alpha!r}.")
        checked = validate_data(self, *data, reset=reset, accept_sparse="csr")
        if get_tags(self).input_tags.positive_only:
            check_non_negative(checked[0] if len(data) > 1 else checked, type(self).__name__)
        return checked


class AdaptiveNB(_CountsNB):
    """The default engine, for two classes. Spam must be the later one, such as 1 or "spam".

    With `leave_out_doubtful`, the labels count as made in bulk. `doubtful_` marks those left out.
    """

    def __init__(
        self, alpha: float = Settings().alpha_adaptive, leave_out_doubtful: bool = True
    ) -> None:
        self.alpha = alpha
        self.leave_out_doubtful = leave_out_doubtful

    def fit(self, X: Any, y: Any) -> Self:
        """Learn the rows as a retrain does: each class in its own order, the two mixed evenly."""
        X, y = self._validated(X, y, reset=True)
        check_classification_targets(y)
        if type_of_target(y) != "binary":
            raise ValueError("Only binary classification is supported. Try MultinomialNB.")
        self.classes_, labels = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("y has only one class. Give examples of both good mail and spam.")
        vectors = _vectors(X > 0)
        model, _, doubtful, _ = train(
            lambda rows: [vectors[row] for row in rows],
            labels,
            np.full(len(labels), bool(self.leave_out_doubtful)),
            self.n_features_in_,
            self.alpha,
        )
        self.doubtful_ = np.isin(np.arange(len(labels)), list(doubtful))
        self.scorer_ = model.scorer(Engine.ADAPTIVE, self.alpha)
        return self

    def decision_function(self, X: Any) -> Floats:
        """Return each row's score: the log-odds of `classes_[1]`."""
        check_is_fitted(self)
        rows = sparse.csr_array(self._validated(X, reset=False), copy=True)
        # A learned token counts once. A column never learned stands for that many unknown tokens.
        values = np.ceil(rows.data.astype(float)).clip(min=0)
        rows.data = np.where(self.scorer_.known[rows.indices], values > 0, values)
        vectors = Batch.of(_vectors(rows))
        ordinary = np.zeros_like(vectors.ids)  # as a column has no text
        return score(Inputs.without_store(Settings(), self.scorer_, vectors, ordinary)).log_odds

    def predict_log_proba(self, X: Any) -> Floats:
        """Return log P(class | row), shape (rows, 2)."""
        scores = self.decision_function(X)
        return np.asarray(-np.logaddexp(0, np.column_stack([scores, -scores])))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


def _vectors(X: Any) -> list[Vector]:
    """Return a vector for each row, which lists each column as often as its value says.

    A row has no order of words and no structure, so it has no padding, and may get the lift.
    """
    rows = sparse.csr_array(X, dtype=np.intp)
    spans = (slice(start, end) for start, end in pairwise(rows.indptr))
    repeated = (rows.indices[span].repeat(rows.data[span]) for span in spans)
    return [Vector(ids, np.ones_like(ids), Layout(other_body=len(ids))) for ids in repeated]


class _TextbookNB(_CountsNB):
    """A textbook engine, for any number of classes.

    `counts_` has shape (features, 2, classes): occurrences, then rows that hold the feature.
    """

    _engine: ClassVar[type[textbook.TextEngine]]

    def __init__(self, alpha: float = 1.0) -> None:
        self.alpha = alpha

    def fit(self, X: Any, y: Any) -> Self:
        """Learn these rows, and forget any earlier ones."""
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
        """Return log(prior × likelihoods), shape (rows, classes), ignoring unseen features."""
        check_is_fitted(self)
        X = self._validated(X, reset=False)
        engine = self._engine(Totals.of(self.counts_, self.class_count_), self.alpha)
        per_feature = engine.log_likelihood(self.counts_) * known(self.counts_)[:, None]
        return np.asarray((X if engine.counts_repeats else X > 0) @ per_feature + engine.baseline())

    def predict_log_proba(self, X: Any) -> Floats:
        """Return log P(class | row), shape (rows, classes)."""
        joint = self.predict_joint_log_proba(X)
        return np.asarray(joint - np.logaddexp.reduce(joint, axis=1, keepdims=True))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        return tags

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
    """The engine with P(token | class) = (count + α) / (total + α · tokens seen in training)."""

    _engine = textbook.Multinomial


class BernoulliNB(_TextbookNB):
    """The engine with P(token | class) = (messages with it + α) / (messages + 2α)."""

    _engine = textbook.Bernoulli


class ComplementNB(_TextbookNB):
    """The engine that weighs a token by its rarity in other classes, for lopsided classes."""

    _engine = textbook.Complement


class MailTokenizer(TransformerMixin, BaseEstimator):
    """A transformer of raw messages (bytes) or plain texts (str) into sparse token counts.

    `fields` keeps only the tokens of those fields, such as ("subject", "body").
    `min_df` drops the tokens that are in fewer training messages than that.
    `count_unknown` adds a column: how many distinct tokens were in no training message.
    """

    def __init__(
        self,
        stemming: bool = False,
        fields: Collection[str] | None = None,
        min_df: int = 1,
        count_unknown: bool = False,
    ) -> None:
        self.stemming = stemming
        self.fields = fields
        self.min_df = min_df
        self.count_unknown = count_unknown

    def fit(self, X: Iterable[bytes | str], y: Any = None) -> Self:
        """Learn the vocabulary of these messages."""
        self.fit_transform(X)
        return self

    def fit_transform(self, X: Iterable[bytes | str], y: Any = None) -> Any:
        """Learn the vocabulary of these messages, and return their counts."""
        messages = self._counts(X)
        seen_in = Counter(token for counts in messages for token in counts)
        kept = {token: 1 for token, number in seen_in.items() if number >= self.min_df}
        if self.count_unknown:
            kept[UNKNOWN_COLUMN] = 1
            self.seen_tokens_ = set(seen_in)
        self.vectorizer_ = DictVectorizer().fit([kept])
        return self.vectorizer_.transform(messages)

    def transform(self, X: Iterable[bytes | str]) -> Any:
        """Return a row of counts for each message."""
        check_is_fitted(self)
        messages = self._counts(X)
        if self.count_unknown:
            for counts in messages:
                if unknown := len(counts.keys() - self.seen_tokens_):
                    counts[UNKNOWN_COLUMN] = unknown
        return self.vectorizer_.transform(messages)

    def get_feature_names_out(self, input_features: Any = None) -> Numbers:
        """Return each column's token."""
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
