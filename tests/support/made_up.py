"""Seeded, made-up mail whose two classes are easy to tell apart."""

import random

from spamfilter.importers import Mail

WORDS = {
    "spam": [
        "winner",
        "prize",
        "cash",
        "loan",
        "cheap",
        "pills",
        "casino",
        "bonus",
        "offer",
        "free",
        "urgent",
        "claim",
    ],
    "ham": [
        "meeting",
        "agenda",
        "minutes",
        "lunch",
        "project",
        "review",
        "draft",
        "garden",
        "weekend",
        "train",
    ],
    "both": ["the", "and", "you", "your", "with", "this", "for", "today", "please", "about"],
}


def message(label, number, extra=""):
    rng = random.Random(f"{label}{number}")
    words = rng.choices(WORDS[label], k=14) + rng.choices(WORDS["both"], k=10)
    rng.shuffle(words)
    return (
        f"From: {label}{number % 7}@example.org\n"
        "To: owner@example.net\n"
        f"Date: {number % 28 + 1} Mar 2025 09:{number % 60:02}:00 +0000\n"
        f"Message-ID: <{label}{number}@example.org>\n"
        f"Subject: {' '.join(rng.sample(WORDS[label], 3))}\n"
        f"\n{' '.join(words)} {extra}\n"
    ).encode()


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
