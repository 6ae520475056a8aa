"""The MIME parser finds the same parts, with the same bytes, as the standard `email` package."""

import base64
import email
import quopri
import random

import pytest

from spamfilter.mail.mime import Structure

NEAR_MISSES = [
    "--%s--not the end",
    "--%s-",
    "--%sx",
    " --%s",
    "-%s",
    "--%s --",
    "--%s----",
    "x--%s",
]
ENCODERS = {"8bit": bytes, "base64": base64.encodebytes, "quoted-printable": quopri.encodestring}


def our_leaves(raw):
    structure = Structure()

    def leaves(part):
        if part.content_type == "message/rfc822":
            return leaves(structure.part_at(raw, part.start, part.stop))
        if is_other_message(part.content_type):
            return [(part.content_type, None)]
        children = list(structure.children(part)) if "multipart/" in part.content_type else []
        found = [leaf for child in children for leaf in leaves(child)]
        return found if children else [(part.content_type, part.content().split())]

    return leaves(structure.root(raw))


def their_leaves(message):
    # It keeps blanks after an encoding's name, and a parameter that has no semicolon before it.
    kind = message.get_content_type().split()[0]
    if encoding := message["Content-Transfer-Encoding"]:
        message.replace_header("Content-Transfer-Encoding", encoding.strip())
    if is_other_message(kind):
        return [(kind, None)]
    if message.is_multipart():
        return [leaf for part in message.get_payload() for leaf in their_leaves(part)]
    return [(kind, message.get_payload(decode=True).split())]


def is_other_message(kind):
    """`email` takes these apart, such as a bounce's status into its fields."""
    return kind.startswith("message/") and kind != "message/rfc822"


def generated(rng, boundaries=()):
    choice = rng.random() if boundaries else 0
    if choice < 0.35 and len(boundaries) < 4:
        # A boundary may begin with the one around it.
        own = (
            rng.choice(["b", "=_a b", "-", *boundaries])
            + rng.choice("123-")
            + "x" * len(boundaries)
        )
        own += "y" * (own in boundaries)
        padding = rng.choice(["", "", " ", "\t ", " " * 300])
        parts = [generated(rng, (*boundaries, own)) for _ in range(rng.randint(1, 3))]
        return (
            f'Content-Type: multipart/mixed;\n boundary="{own}"\n\n'
            + rng.choice(["", "preamble\n"])
            + "".join(f"--{own}{padding}\n{part}\n" for part in parts)
            + rng.choice([f"--{own}--{padding}\n", f"--{own}--\nepilogue\n", ""])
        )
    if choice < 0.45:
        return f"Content-Type: message/rfc822\n\nSubject: a\n{generated(rng, boundaries)}"
    lines = [
        f"word{rng.randrange(999)}",
        "",
        *(miss % rng.choice(boundaries) for miss in NEAR_MISSES),
    ]
    lines = [x for x in lines if not any(x in (f"--{b}", f"--{b}--") for b in boundaries)]
    encoding = rng.choice(list(ENCODERS))
    body = ENCODERS[encoding]("\n".join(rng.choices(lines, k=6)).encode()).decode()
    kind = rng.choice(["text/plain", "TEXT/HTML", "image/png"])
    return f"Content-Type: {kind}\nContent-Transfer-Encoding: {encoding}\n\n{body}"


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_generated_messages(line_end):
    rng = random.Random(0)
    for _ in range(300):
        raw = generated(rng).replace("\n", line_end).encode()
        assert our_leaves(raw) == their_leaves(email.message_from_bytes(raw)), raw


@pytest.mark.parametrize(
    ("corpus", "pattern"), [("spamassassin", "*/*/*"), ("mail-formats", "**/*.eml")]
)
def test_real_messages(unpacked, corpus, pattern):
    """Damage is where the two may differ, so only mail in which `email` finds none is compared."""
    rng, compared, different = random.Random(0), 0, []
    for path in sorted(unpacked(corpus).glob(pattern)):
        raw = path.read_bytes()
        if b"boundary" not in raw.lower() and rng.random() > 0.1:
            continue
        message = email.message_from_bytes(raw)
        theirs = their_leaves(message)
        if message.keys() and not any(part.defects for part in message.walk()):
            compared += 1
            different += [path.name] * (our_leaves(raw) != theirs)
    assert compared > 10
    assert different == []
