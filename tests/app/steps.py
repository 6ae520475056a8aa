from spamfilter.app import classifying, intake
from spamfilter.app.engines import ENGINES
from spamfilter.mail import identity
from spamfilter.mail.sources import Mail
from tests.made_up import message

PROBES = [message("spam", 900), message("ham", 901, "rarity"), message("ham", 3), b"\ncash lunch"]


def scores(account):
    readings = [classifying.read(account, raw) for raw in PROBES]
    return [reading.results(engine)[0].score for reading in readings for engine in ENGINES]


def learn(account, raw, label, label_source=None):
    return intake.train(account, [Mail("test", raw, label, label_source)])


def id_of(account, raw):
    return intake.find(account, [identity(raw)])[identity(raw)]
