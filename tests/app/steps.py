from spamfilter.app.messages.add import find_messages, train_on
from spamfilter.app.model import classifier
from spamfilter.importers import Mail
from spamfilter.mail import identity_of
from spamfilter.terms import Engine
from tests.made_up import message

PROBES = [message("spam", 900), message("ham", 901, "rarity"), message("ham", 3), b"\ncash lunch"]


def scores(account):
    readings = [classifier.read(account, raw) for raw in PROBES]
    return [reading.results(engine)[0].score for reading in readings for engine in Engine]


def learn(account, raw, label, label_source=None):
    return train_on(account, [Mail("test", raw, label, label_source)])


def id_of(account, raw):
    return find_messages(account, [identity_of(raw)])[identity_of(raw)]
