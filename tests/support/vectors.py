"""Scores of hand-made vectors, with no store."""

from spamfilter.app.accounts.settings import Settings
from spamfilter.app.scoring.score import Inputs, score
from spamfilter.bayes.batch import Batch


def scores_of(model, vectors, engine="adaptive", alpha=0.05):
    settings = Settings().with_engine(engine)
    batch = Batch.of(vectors)
    return score(Inputs.without_store(settings, model.scorer(engine, alpha), batch, 0 * batch.ids))
