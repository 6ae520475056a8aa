"""Seeded, made-up mail whose two classes share most of their vocabulary.

`message` is ordinary mail, with some of the other class's words, so its scores spread out.
`blatant` is for a test that needs a sure verdict from few labels, and `borderline_mail` for one
that needs scores near the cut-offs.
"""

# ruff: noqa: SIM905

import random

from spamfilter.importers import Mail

OTHER = {"spam": "ham", "ham": "spam"}
# No `message` of the other class holds these.
OWN_WORDS = {
    "spam": "winner prize cash loan cheap pills casino bonus offer free urgent claim".split(),
    "ham": "meeting agenda minutes lunch project review draft garden weekend train".split(),
}
# Both classes use these, and the named one more often. Each list goes from common to rare.
LEANING_WORDS = {
    "spam": """money click order price save deal account credit limited special discount gift
    member payment verify reward sale exclusive delivery parcel invest profit coupon expires
    guarantee selected approved refund luxury voucher""".split(),
    "ham": """thanks team notes call report question schedule office family photos plan budget
    friday dinner school ticket chapter slides holiday visit kitchen printer summary workshop
    birthday concert recipe bicycle colleague timetable""".split(),
}
COMMON_WORDS = """the and you your with this for today please about from have will more here
time next week back know just some need make when good""".split()


def message(label, number, extra=""):
    """Ordinary mail of that class. Up to a half of its leaning words are the other class's."""
    rng = random.Random(f"{label}{number}")
    contrary = rng.randint(0, 8)
    words = rng.choices(OWN_WORDS[label], k=rng.randint(10, 36))
    words += _draw(rng, LEANING_WORDS[label], 16 - contrary)
    words += _draw(rng, LEANING_WORDS[OTHER[label]], contrary)
    words += _draw(rng, COMMON_WORDS, 10)
    rng.shuffle(words)
    return _mail(label, number, rng.sample(OWN_WORDS[label], 3), words, extra)


def blatant(label, number, extra=""):
    """Mail with every one of the class's own words, and no other."""
    rng = random.Random(f"blatant{label}{number}")
    words = rng.sample(OWN_WORDS[label], len(OWN_WORDS[label]))
    return _mail(label, number, words, words, extra)


def borderline_mail(count=200, seed=0):
    """Mail from strangers that goes in even steps from mostly good words to mostly spam's.

    Which of it is near a cut-off depends on the model, so a test picks by score.
    """
    rng = random.Random(f"borderline{seed}")
    mail = []
    for number in range(count):
        spam_words = round(24 * (0.2 + 0.7 * number / count))
        words = _draw(rng, COMMON_WORDS, 10)
        for label, size in (("spam", spam_words), ("ham", 24 - spam_words)):
            words += rng.choices(OWN_WORDS[label], k=size // 2)
            words += _draw(rng, LEANING_WORDS[label], size - size // 2)
        rng.shuffle(words)
        mail.append(_mail(f"stranger{seed}-", number, words[:3], words))
    return mail


def labelled_mail(each=30, start=0):
    return [
        Mail(f"{label}{number}", message(label, number), label)
        for label in ("ham", "spam")
        for number in range(start, start + each)
    ]


def write_corpus(folder, each=30, start=0):
    """A corpus folder with spam/ and ham/ inside."""
    for mail in labelled_mail(each, start):
        (folder / mail.label).mkdir(parents=True, exist_ok=True)
        (folder / mail.label / f"{mail.source}.eml").write_bytes(mail.raw)
    return folder


def _draw(rng, words, count):
    """The nth word is drawn 1/n as often as the first, as in real text."""
    return rng.choices(words, [1 / rank for rank in range(1, len(words) + 1)], k=count)


def _mail(name, number, subject, body, extra=""):
    return (
        f"From: {name}{number % 7}@example.org\n"
        "To: owner@example.net\n"
        f"Date: {number % 28 + 1} Mar 2025 09:{number % 60:02}:00 +0000\n"
        f"Message-ID: <{name}{number}@example.org>\n"
        f"Subject: {' '.join(subject)}\n"
        f"\n{' '.join(body)} {extra}\n"
    ).encode()
