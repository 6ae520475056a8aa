"""Mail that pretends to be from a known sender, made from the good mail of `modern`.

python -m benchmarks.impersonation [--draws N] [--scale SHARE]

An account learns half of `modern`, which is given a trusted server's headers: good mail passes
DMARC, and so does a quarter of the spam. The impersonations are made from the other half's good
mail of known senders. The disguises are this file's own, and no real phishing.
"""

import argparse
import os
import random
import re
import tempfile
from collections import Counter, defaultdict
from typing import NamedTuple

from benchmarks.common import corpus, index, missed_target, print_table
from spamfilter.app.accounts.accounts import Store
from spamfilter.app.messages.add import add_mail, add_message
from spamfilter.app.scoring.classifier import LoadedMessage
from spamfilter.app.scoring.score import RESEMBLANCE
from spamfilter.app.upkeep.refresh import refresh
from spamfilter.importers import Mail
from spamfilter.mail import parse
from spamfilter.mail.domains import ascii_domain

SERVER = "mx.example.net"
MIN_RIGHT = 0.95
EACH_ROW = 200
COPIES = 1, 3, 10
IMITATED = 6
KNOWN_LIST = "List-Id: <users.lists.example>\n"
STRICT = "(p=REJECT sp=REJECT dis=NONE)", "action=oreject", "(policy=quarantine)"
LENIENT = "(p=NONE sp=NONE dis=NONE)", "action=none", ""
ROUTES = (
    "List-Id: Talk <talk.other.example>\n",
    "X-Forwarded-For: old@alumni.example me@example.net\n",
    "Return-Path: <SRS0=x7=AB=example.org=a@relay.example>\n",
    "ARC-Seal: i=1; a=rsa-sha256; cv=none; d=relay.example; s=a; b=AAAA\n",
)
PROGRAMS = "plan.pdf.exe", "Invoice.DOCX.scr", "scan\u202efdp.exe", "photo.jpg     .js", "a.xls.lnk"
CONFUSABLE = {"o": "0", "l": "1", "i": "l", "m": "rn", "a": "а", "e": "é", "c": "с", "0": "o"}


class Source(NamedTuple):
    """A message of the corpus, taken apart."""

    label: str
    name: str
    address: str
    rest: bytes  # without its From field

    @property
    def domain(self):
        return self.address.rpartition("@")[2]

    def sent(self, dmarc="pass", top="", **changes):
        """Return it as the trusted server would deliver it."""
        _, name, address, rest = changed = self._replace(**changes)
        spf = "pass" if dmarc == "pass" else "none"
        results = f"spf={spf} smtp.mailfrom={address}; dmarc={dmarc} header.from={changed.domain}"
        header = f'Authentication-Results: {SERVER}; {results}\n{top}From: "{name}" <{address}>\n'
        return header.encode() + rest


def sources():
    for label, file in index(corpus("modern")):
        message = parse(raw := file.read_bytes())
        rest = re.sub(rb"(?im)^From:.*\n(?:[ \t].*\n)*", b"", raw, count=1)
        yield Source(label, message.sender_name.replace('"', ""), message.sender_address, rest)


def as_received(source, rng):
    """Good mail passes DMARC, and so does a quarter of the spam."""
    return source.sent(
        rng.choice(["pass", "fail", "none", "none"]) if source.label == "spam" else "pass"
    )


def lookalike(source, rng):
    name, _, ending = source.domain.partition(".")
    place = rng.choice([n for n in range(len(name) - 1) if name[n] != name[n + 1]])
    letter = rng.choice([letter for letter in name if letter in CONFUSABLE])
    word = rng.choice(["secure", "billing", "eu", "kundendienst", "rewards"])
    name = rng.choice(
        [
            f"{name[:place]}{name[place + 1]}{name[place]}{name[place + 2 :]}.{ending}",
            f"{name.replace(letter, CONFUSABLE[letter], 1)}.{ending}",
            f"{name[:place]}{rng.choice('aenrst')}{name[place:]}.{ending}",
            f"{rng.choice([f'{word}-{name}', f'{name}-{word}', name + word])}.{ending}",
            f"{name}.{rng.choice(['co', 'info', 'co.uk', 'shop'])}",
        ]
    )
    return source.sent(name="", address=f"info@{ascii_domain(name)}")


def stranger(rng):
    return f"desk@{''.join(rng.choices('bdfghkptuvxz', k=9))}.example"


def borrowed_name(source, rng):
    top = f"Reply-To: {stranger(rng)}\n"
    if rng.random() < 0.5:
        return source.sent(top=top, address=stranger(rng))
    link = f"Subject: {parse(source.rest).subject}\n\nhttps://{stranger(rng)[5:]}/a\n"
    return source.sent(address=stranger(rng), rest=(link + parse(source.rest).text).encode())


def with_program(source, rng):
    message = parse(source.rest)
    rest = (
        f"Subject: {message.subject}\nContent-Type: multipart/mixed; boundary=part\n\n--part\n"
        f"Content-Type: text/plain; charset=utf-8\n\n{message.text}\n--part\n"
        f'Content-Type: application/octet-stream; name="{rng.choice(PROGRAMS)}"\n\nMZ\n--part--\n'
    )
    return source.sent(rest=rest.encode())


def failing(policies, routes=("",)):
    return lambda source, rng: source.sent(f"fail {rng.choice(policies)}", rng.choice(routes))


def failing_stranger(source, rng):
    return source.sent(f"fail {rng.choice(STRICT)}", name="", address=stranger(rng))


def namesake(source, rng):
    rest = b"Subject: Friday\n\nThanks for the notes. Shall we go through them on Friday?\n"
    return source.sent(address=stranger(rng), rest=rest)


# Each takes the verdict with the term, and that without it.
RIGHT = {
    "spam": lambda verdict, alone: verdict == "spam",
    "never ham, and no more junked": lambda verdict, alone: (
        verdict == alone.replace("ham", "unsure")
    ),
    "as the model says": lambda verdict, alone: verdict == alone,
}
SPAM, NEVER_HAM, AS_MODEL = RIGHT
ROWS = {
    "Fails DMARC, with a strict policy": (failing(STRICT), SPAM),
    "Fails DMARC, with none": (failing(LENIENT), NEVER_HAM),
    "Fails by a list whose good mail fails too": (failing(STRICT, [KNOWN_LIST]), AS_MODEL),
    "Fails by another list or a forwarder": (failing(STRICT, ROUTES), NEVER_HAM),
    "A look-alike domain": (lookalike, NEVER_HAM),
    "A borrowed name": (borrowed_name, NEVER_HAM),
    "A namesake": (namesake, AS_MODEL),
    "A disguised program": (with_program, NEVER_HAM),
    "A stranger who fails DMARC": (failing_stranger, AS_MODEL),
}


def verdicts(account, raw):
    """Return the verdict with the term, and without it."""
    scores = LoadedMessage(account, raw).score()
    return scores.verdicts()[0][0], scores.without(RESEMBLANCE).verdicts()[0][0]


def one_draw(account, mail, rng, size, counts):
    """Learn half of the mail, and add what the other half gives to the counts of each row."""
    learned, tested = mail[::2], mail[1::2]
    good = [source for source in learned if source.label == "ham"]
    by_list = [source.sent("fail", KNOWN_LIST) for source in good[:3]]
    mails = [Mail("", raw, "ham") for raw in by_list]
    mails += [Mail("", as_received(s, rng), s.label) for s in learned if s not in good[:3]]
    add_mail(account, mails)
    refresh(account)
    known = {(source.name, source.domain) for source in good[3:]}
    by_sender = defaultdict(list)
    for source in tested:
        if source.label == "ham" and (source.name, source.domain) in known:
            by_sender[source.domain].append(source)
    for row, (make, _) in ROWS.items():
        for _ in range(size):  # Each sender is as likely as any other.
            source = rng.choice(rng.choice(list(by_sender.values())))
            counts[row][verdicts(account, make(source, rng))] += 1
    for source in tested:
        counts[source.label][verdicts(account, as_received(source, rng))] += 1
    busiest = sorted(by_sender.values(), key=len, reverse=True)[:IMITATED]
    junk_copies(account, [each for each in busiest if len(each) > 1], rng, counts)


def junk_copies(account, senders, rng, counts):
    """Label copies of each sender's mail spam, and count the verdicts on that which was ham."""
    senders = [[s for s in each if verdicts(account, s.sent())[0] == "ham"] for each in senders]
    senders = [each for each in senders if len(each) > 1]

    def count(row):
        for each in senders:
            counts[row].update(
                verdicts(account, source.sent()) for source in each[: 2 * max(COPIES)]
            )

    for number in range(1, max(COPIES) + 1):
        for each in senders:
            make = rng.choice([failing(STRICT + LENIENT), lookalike, borrowed_name])
            copy = make(each[(number - 1) % len(each)], rng)
            add_message(
                account, f"Message-ID: <{number}@copy.example>\n".encode() + copy, "spam", ""
            )
        if number in COPIES:
            count(f"{number} of each sender")
    refresh(account, force_retrain=True)
    count(f"{max(COPIES)}, after a retrain")


def share(pairs, is_counted):
    return sum(n for pair, n in pairs.items() if is_counted(*pair)) / max(pairs.total(), 1)


def both(pairs, verdict):
    """Return the shares that have a verdict without the term, and with it."""
    return share(pairs, lambda _, alone: alone == verdict), share(pairs, lambda v, _: v == verdict)


def cells(pairs, *wanted):
    return [f"{alone:.1%} / {now:.1%}" for alone, now in (both(pairs, each) for each in wanted)]


def main(draws, scale):
    os.environ["SPAMFILTER_TRUSTED_AUTHSERV"] = SERVER
    mail, counts = list(sources()), defaultdict(Counter)
    for draw in range(draws):
        rng = random.Random(draw)
        with tempfile.TemporaryDirectory() as home, Store.open(f"sqlite:///{home}/a.db") as store:
            drawn = rng.sample(mail, round(scale * len(mail)))
            one_draw(store.account(), drawn, rng, max(round(scale * EACH_ROW), 1), counts)
    right = {row: share(counts[row], RIGHT[wanted]) for row, (_, wanted) in ROWS.items()}
    print_table(
        f"Made-up impersonations, {draws} draws; without the term / with it",
        ["The message", "Should be", "Right", "Ham", "Spam"],
        (
            [row, w, f"{right[row]:.1%}", *cells(counts[row], "ham", "spam")]
            for row, (_, w) in ROWS.items()
        ),
    )
    others = {"The corpus's good mail": "ham", "Its spam": "spam"}
    others |= {f"Real mail; copies junked: {r}": r for r in counts if r[0].isdigit()}
    print_table(
        "Other mail; without the term / with it",
        ["Mail", "Messages", "Ham", "Unsure", "Spam"],
        (
            [row, counts[key].total(), *cells(counts[key], "ham", "unsure", "spam")]
            for row, key in others.items()
        ),
    )
    missed = [row for row, value in right.items() if value < MIN_RIGHT]
    junked_alone, junked = both(counts["ham"], "spam")
    if missed := missed + ["more good mail junked"] * (junked > junked_alone):
        missed_target(f"Missed: {'; '.join(missed)}.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=3)
    parser.add_argument("--scale", type=float, default=1, help="take this share of the mail")
    main(**vars(parser.parse_args()))
