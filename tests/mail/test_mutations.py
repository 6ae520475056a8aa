import random

import pytest

from spamfilter.mail import identity_of, parse
from spamfilter.tokens import Tokenizer
from tests.support.mime import CASES, html, mail, multipart

SEEDS = [
    *(path.read_bytes() for path in sorted(CASES.glob("*.eml"))),
    multipart(
        multipart(
            mail("see http://a@192.0.2.1:80/%41 www.example.org"),
            html(
                "<meta charset=big5><style>.a{display:none}</style><p class=a>x</p>"
                "<a href='http://example.org/' style='font-size:1.5em;color:rgba(0,0,0,.5)'>"
                "example.com</a><table bgcolor=#fff><tr><td>&#x41;"
            ),
            subtype="alternative",
            boundary="c",
        ),
        b"Content-Type: message/rfc822\n\n" + mail("inner"),
        b"Content-Disposition: attachment; filename*0*=utf-8''a%20; filename*1=b.zip\n\nPK",
    ),
    b"Received: from a.example.org ([192.0.2.1]); Mon, 2 Mar 2020 09:00:00 +0100\n"
    b"Authentication-Results: mx; spf=pass (ok)\n" + mail("+AOQ-", "", "text/plain; charset=utf-7"),
]
SPLINTERS = (
    b"\0|\xff|\xed\xa0\x80|\xff\xfe|\r|\n|\n\n|\n |\n--b\n|=?|?=|=|\"|'|;|*|%|<|>|<!--|&#xD800;"
    b"|&#0;|+2AA-|\x1b$B|99999999999999999999|-|.|=?utf-16?b?2AA?=|=?hz-gb-2312?q?~{?=|<svg>|{|}"
    b"|<frameset>|Content-Type: text/html\n|Content-Transfer-Encoding: base64\n"
    b"|; charset=iso-2022-kr"
).split(b"|")


def mutated(rng):
    raw = bytearray(rng.choice(SEEDS[-2:] if rng.random() < 0.5 else SEEDS))
    for _ in range(rng.randint(1, 8)):
        start = rng.randint(0, len(raw))
        other = rng.choice(SEEDS)
        raw[start : start + rng.choice([0, 0, 1, 5, 60])] = rng.choice(
            [
                b"",
                rng.randbytes(rng.randint(1, 4)),
                rng.choice(SPLINTERS) * rng.choice([1, 1, 2, 500]),
                other[rng.randrange(len(other)) :][:80],
            ]
        )
    return bytes(raw)


@pytest.mark.parametrize("seed", range(4))
def test_mutated_mail_never_raises_and_gives_text_that_can_be_stored(seed):
    rng = random.Random(seed)
    for _ in range(750):
        raw = mutated(rng)
        message = parse(raw)
        counts = Tokenizer().tokenize(message).counts
        texts = [
            *counts,
            *(message.text, message.hidden_text, message.html or "", message.sender_address),
            *(value for _, value in message.headers),
            *(attachment.name for attachment in message.attachments),
        ]
        assert b"\0" not in "".join(texts).encode(), raw  # a lone surrogate would raise here
        assert all(token and "\n" not in token for token in counts), raw
        assert all(isinstance(part.content(), bytes) for part in message.attachments)
        assert message.arrived is None or message.arrived.tzinfo
        assert all(start < end for start, end, _ in Tokenizer().word_spans(message.text, "body"))
        assert len(identity_of(raw)) == 66
