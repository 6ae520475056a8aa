"""Scores of hand-made vectors, with no store."""

from spamfilter.app.accounts.settings import Settings
from spamfilter.app.scoring.score import Inputs, score


def scores_of(model, vectors, engine="adaptive", alpha=0.05):
    settings = Settings().with_engine(engine)
    ordinary = [0 * vector.ids for vector in vectors]
    return score(Inputs.without_store(settings, model.scorer(engine, alpha), vectors, ordinary))
