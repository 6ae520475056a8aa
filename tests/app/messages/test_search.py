from spamfilter.app.inbox import lists
from spamfilter.app.messages import search
from spamfilter.app.messages.add import add_mail
from spamfilter.importers import Mail


def add(account, *texts):
    raws = (f"From: Desk Clerk <d@bank.test>\nSubject: {text}\n".encode() for text in texts)
    return add_mail(account, [Mail("test", raw) for raw in raws]).ids


def test_a_minus_leaves_mail_out_and_quotes_make_a_phrase(store):
    account = store.add_account("ann")
    free, low, apart, chinese = add(
        account,
        "Mortgage\n\nRates are low. Free e-mail: LOW,\nrates!",
        "Low rates\n\nA mortgage means freedom",
        "Mortgage is low\n\nRates of mail, e.g. below rates",
        "Hello\n\n免费发票 Grüße aus Köln",
    )
    wanted = {
        "mortgage -free": {low, apart},
        "-FREE -köln": {low, apart},
        "mortgage -e-mail": {low, apart},
        "e-mail": {free, apart},
        "mortgage - free": {free, low},
        '"free"': {free},
        '"low rates"': {free, low},
        "“low rates” -free": {low},
        '"low rat"': set(),
        '"rates low"': set(),
        '"low rates" "a mortgage"': {low},
        'mortgage -"low rates"': {apart},
        '"low rates': {free, low, apart},
        '"desk clerk" subject:hello': {chinese},
        '"免费发票" "grüße aus"': {chinese},
        '"?"': set(),
        "mortgage -?": {free, low, apart},
    }

    assert {q: {row.id for row in lists.page(account, "all", q).rows} for q in wanted} == wanted
    assert {q: set(lists.everything_in(account, "all", q)) for q in wanted} == wanted


def test_a_phrase_of_common_words_reads_no_more_than_it_must(store, monkeypatch):
    account = store.add_account("ann")
    add(account, *(f"Note {n}\n\nthank you" for n in range(9)))
    monkeypatch.setattr(lists, "PAGE_SIZE", 2)
    monkeypatch.setattr(search, "MAX_READ_TO_COUNT", 3)

    first = lists.page(account, "all", '"thank you"')

    assert (len(first.rows), first.total, first.has_uncounted) == (2, 4, True)
