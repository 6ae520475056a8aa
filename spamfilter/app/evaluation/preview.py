"""What some settings would have done to an account's own mail."""

from collections import Counter
from dataclasses import dataclass

from spamfilter.app.accounts import Account
from spamfilter.app.evaluation import examples, trials
from spamfilter.app.retraining import replay_order
from spamfilter.app.settings import Settings

NEWEST_OF_EACH_CLASS = 1000


@dataclass(frozen=True)
class Outcome:
    ham: int
    spam: int
    lost: int  # ham called spam
    caught: int  # spam called spam
    unsure: int


def preview(account: Account, settings: Settings) -> Outcome:
    """Replay the newest labelled mail from nothing, scoring each message before it is learned.

    The classes are mixed in proportion: people often keep years of ham but only weeks of spam.
    """
    mail = examples.of_account(account, settings.stemming, NEWEST_OF_EACH_CLASS)
    mixed = examples.Examples(replay_order(mail.mail), mail.tokens)
    trial = trials.online(mixed, settings, [settings.engine])
    labels = [example.label for example in trial.mail]
    said = trial.verdicts.get(settings.engine, [])
    pairs = Counter(zip(labels, said, strict=True))
    lost, caught = pairs["ham", "spam"], pairs["spam", "spam"]
    return Outcome(labels.count("ham"), labels.count("spam"), lost, caught, said.count("unsure"))
