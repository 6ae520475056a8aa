"""Requests that wait for a worker are classified together, and each as it would be alone."""

import asyncio

import pytest

from spamfilter.app.delivery.pool import Pool
from spamfilter.app.delivery.service import Recipient, UnknownUserError
from spamfilter.errors import SpamFilterError
from spamfilter.mail import MAX_MESSAGE_BYTES
from spamfilter.spamd import batches, bodies
from tests.support.documents import carrying, pdf, shown
from tests.support.made_up import message

OWNER = Recipient("default")
MAIL = [message(label, 100 + n) for n, label in enumerate(["spam", "ham", "spam", "ham"])]


@pytest.fixture
def sizes(monkeypatch):
    """The number of messages in each batch that a worker gets."""
    sizes, run = [], Pool.run

    def counted(load):
        raws = load()
        sizes.append(len(raws) if isinstance(raws, list) else 1)
        return raws

    monkeypatch.setattr(
        Pool, "run", lambda pool, work, load: run(pool, work, lambda: counted(load))
    )
    return sizes


@pytest.fixture
def together(run, workers):
    """Send (verb, recipient, raw) requests while the one worker is busy, and return the answers."""

    async def send(requests, cancelled, has_started):
        waiting, process = batches.Batches(workers), await workers._idle.get()
        tasks = [
            asyncio.create_task(waiting.classify((verb, who), lambda raw=raw: raw, len(raw[:999])))
            for verb, who, raw in requests
        ]
        await asyncio.wait(tasks, timeout=0.01)
        workers._idle.put_nowait(process)
        while has_started and len(waiting._waiting) == len(requests):
            await asyncio.sleep(0)
        for place in cancelled:
            tasks[place].cancel()
        answers = await asyncio.gather(*tasks, return_exceptions=True)
        assert not waiting._waiting
        return answers

    return lambda requests, cancelled=(), has_started=False: run(
        send(requests, cancelled, has_started)
    )


def alone(store, verb, recipient, raw):
    return bodies.classify(verb, recipient, store, raw)


@pytest.mark.parametrize("verb", ["CHECK", "SYMBOLS", "REPORT", "REPORT_IFSPAM"])
def test_each_message_gets_the_reply_and_the_record_that_it_would_alone(
    together, sizes, store, verb
):
    requests = [(verb, OWNER, raw) for raw in (*MAIL, b"", b"\nunheard of")]
    answers = together(requests)
    assert sizes == [6]
    assert answers == [alone(store, *request) for request in requests]
    assert {answer.stamp.verdict for answer in answers} >= {"spam", "ham"}


def test_only_requests_with_the_same_verb_and_recipient_share_a_batch(
    together, sizes, store, account
):
    kinds = ("CHECK", OWNER), ("REPORT", OWNER), ("CHECK", Recipient(account.name))
    requests = [(*kind, raw) for raw in MAIL[:2] for kind in kinds]
    assert together(requests) == [alone(store, *request) for request in requests]
    assert sizes == [2, 2, 2]


def test_a_batch_is_small_and_a_large_message_goes_alone(together, sizes, monkeypatch):
    monkeypatch.setattr(batches, "MAX_BYTES", 900)
    raws = [b"\nword"] * 3 + [b"\nword" * 200] + [b"\nword"] * 7
    together([("CHECK", OWNER, raw) for raw in raws])
    assert sorted(sizes) == [1, 2, 8]


@pytest.mark.parametrize("place", [0, 1])
def test_a_message_that_fails_takes_no_other_with_it(together, store, place):
    requests = [("CHECK", OWNER, raw) for raw in MAIL[:3]]
    requests[place] = ("CHECK", OWNER, bytes(MAX_MESSAGE_BYTES + 1))
    answers = together(requests)
    assert isinstance(answers.pop(place), SpamFilterError)
    del requests[place]
    assert answers == [alone(store, *request) for request in requests]


@pytest.mark.parametrize("has_started", [False, True])
@pytest.mark.parametrize("place", [0, 1])
def test_a_request_that_times_out_takes_no_other_with_it_and_costs_none_its_turn(
    together, sizes, store, place, has_started
):
    requests = [*(("CHECK", OWNER, raw) for raw in MAIL[:3]), ("REPORT", OWNER, MAIL[0])]
    answers = together(requests, [place], has_started)
    assert isinstance(answers.pop(place), asyncio.CancelledError)
    del requests[place]
    assert answers == [alone(store, *request) for request in requests]
    assert sizes[1:] == [1]


def test_no_message_waits_while_anothers_attachment_is_read(together, sizes, store):
    raws = [carrying("offer.pdf", pdf(shown("Claim your prize"))), *MAIL[:2]]
    assert bodies.classify_batch("CHECK", OWNER, store, raws)[0] is None
    assert bodies.classify_batch("CHECK", OWNER, store, raws[:1] * 2) == [None, None]
    requests = [("CHECK", OWNER, raw) for raw in raws]
    assert together(requests) == [alone(store, *request) for request in requests]
    assert sizes == [3, 1]


@pytest.mark.parametrize(("count", "tried"), [(1, [1]), (2, [2, 1, 1])])
def test_each_request_for_an_unknown_user_is_refused(together, sizes, count, tried):
    answers = together([("CHECK", Recipient("nobody", strict=True), MAIL[0])] * count)
    assert [type(answer) for answer in answers] == [UnknownUserError] * count
    assert sizes == tried
