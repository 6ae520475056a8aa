from spamfilter.app.engines import ENGINES
from spamfilter.app.messages import add
from spamfilter.app.model import classifier
from spamfilter.importers import Mail
from spamfilter.mail import identity
from tests.made_up import message

PROBES = [message("spam", 900), message("ham", 901, "rarity"), message("ham", 3), b"\ncash lunch"]


def scores(account):
    readings = [classifier.read(account, raw) for raw in PROBES]
    return [reading.results(engine)[0].score for reading in readings for engine in ENGINES]


def learn(account, raw, label, label_source=None):
    return add.train(account, [Mail("test", raw, label, label_source)])


def id_of(account, raw):
    return add.find(account, [identity(raw)])[identity(raw)]
