from spamfilter.app.inbox import lists
from spamfilter.app.messages import search
from spamfilter.app.messages.add import add_mail
from spamfilter.importers import Mail
from tests.support.forms import text_of


def test_a_search_that_gives_up_shows_what_it_found(account, client, api_for, monkeypatch):
    texts = ["thank you", *["you thank"] * 4, *["thank you"] * 3]  # The last is listed first.
    add_mail(account, [Mail("m", f"Subject: {n}\n\n{t}".encode()) for n, t in enumerate(texts)])
    monkeypatch.setattr(lists, "PAGE_SIZE", 2)
    monkeypatch.setattr(search, "MAX_READ_IN_VAIN", 3)

    page = client.get('/?list=all&q="thank you"')
    none = client.get('/?list=all&q="thank you thank"')
    answers = [api_for(account).get(f'/api/v1/messages?q="thank you"&page={n}') for n in (1, 2, 3)]

    assert text_of(page, ".paging span") == "1–2 of 3"
    assert 'name="everything"' not in page.text
    assert "Nothing found" not in none.text
    for said in (text_of(page, "#cut-short"), text_of(none, "#cut-short"), answers[2].text):
        assert "Add another word" in said
    assert [answer.json.get("next_page") for answer in answers] == [2, 3, None]
    assert len(lists.everything_in(account, "all", '"thank you"')) == 4
