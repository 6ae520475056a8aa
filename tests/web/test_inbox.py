import pytest
from selectolax.lexbor import LexborHTMLParser
from werkzeug.datastructures import MultiDict

from spamfilter.app.inbox import lists
from spamfilter.app.learning.labels import label_messages, undo_action
from spamfilter.app.learning.stats import account_stats
from spamfilter.app.messages.add import add_mail
from spamfilter.app.senders.rules import change_rules
from spamfilter.importers import Mail
from tests.support.fixtures.stores import on_both_databases
from tests.support.made_up import labelled_mail, message
from tests.support.senders import received
from tests.support.steps import learn, retrain_account, train_on


def add(account, *raws):
    return add_mail(account, [Mail("test", raw) for raw in raws]).ids


def letter(subject, body="", sender="desk@example.org"):
    return f"From: {sender}\nSubject: {subject}\n\n{body}\n".encode()


def listed(account, name, query=""):
    return [row.id for row in lists.page(account, name, query).rows]


def labels(account, ids):
    return [row.label for row in lists.rows(account, ids)]


def html(response):
    assert response.status_code == 200
    return LexborHTMLParser(response.text)


def post(client, path, **form):
    return html(client.post(path, data=form, follow_redirects=True))


def fields(form):
    return {field.attrs["name"]: field.attrs["value"] for field in form.css("input")}


def open_id(page):
    return int(page.css_first("#reader").attrs["data-id"])


@pytest.fixture
def labels_of_each_class():
    return 6


@on_both_databases
class TestOnBothDatabases:
    def test_each_list_has_its_own_order(self, account, trained):
        bodies = ["prize " * n + "agenda lunch winner cash"[: 6 * n] for n in range(5)]
        add(account, *(letter("the", body) for body in bodies))
        add(account, message("spam", 50), message("spam", 51, "lunch"), message("ham", 50))
        pages = {name: lists.page(account, name) for name in lists.LISTS}

        assert {name: len(page.rows) for name, page in pages.items()} == pages["all"].counts
        doubts = [abs(row.score) for row in pages["unsure"].rows]
        assert len(doubts) > 1
        assert doubts == sorted(doubts)
        certainties = [(bool(row.label), row.score) for row in pages["spam"].rows]
        assert certainties == sorted(certainties)
        assert not certainties[0][0]
        for name in ("ham", "labelled", "all"):
            dates = [row.date for row in pages[name].rows]
            assert dates == sorted(dates, reverse=True)
        assert (pages["all"].total, pages["labelled"].total) == (20, 12)
        assert not pages["all"].has_sample

    def test_an_odd_label_stands_and_is_a_possible_mistake(self, account, trained):
        [wrong] = add(account, message("spam", 27))
        label_messages(account, [wrong], "ham")
        assert wrong in listed(account, "ham")
        assert wrong not in listed(account, "spam") + listed(account, "mistakes")

        retrain_account(account)
        page = lists.page(account, "mistakes")
        assert page.rows[0].id == wrong
        assert page.records[wrong].score > 0
        label_messages(account, [wrong], "spam")
        assert wrong not in listed(account, "mistakes")

    @pytest.mark.parametrize("source", ["person", "folder"])
    def test_a_confirmed_label_leaves_possible_mistakes(self, account, trained, client, source):
        [odd] = add(account, message("spam", 27))
        learn(account, message("spam", 27), "ham", source)
        retrain_account(account)

        page = post(client, "/label", message_id=odd, label="ham", list="mistakes")
        assert "Confirmed 1 message as good." in page.css_first("#toast").text()
        retrain_account(account)
        assert odd not in listed(account, "mistakes")
        assert lists.history(account)[0].action.same == 1

        post(client, "/undo", **fields(page.css_first("#toast form")))
        assert odd in listed(account, "mistakes")
        assert lists.row(account, odd).label_source == source

    def test_doubtful_labels_are_confirmed_or_corrected_in_their_list(self, account, client):
        wrong = [Mail("test", message("spam", number), "ham") for number in (500, 501)]
        one, other = train_on(account, wrong + labelled_mail(30)).ids[:2]
        page = html(client.get("/?list=review"))
        assert len(page.css(".snippet b")) == 2
        assert "Left out. By other labels" in page.css_first(".snippet").text()
        assert "left out until you confirm it" in page.css_first("#reader").text()
        assert "its own words count" not in page.css_first("#why").text()

        page = post(client, "/label", message_id=one, label="ham", list="review")
        assert "Confirmed 1 message as good." in page.css_first("#toast").text()
        assert listed(account, "doubtful") == [other]
        post(client, "/label", message_id=other, label="spam", list="doubtful")
        retrain_account(account)
        assert (listed(account, "doubtful"), labels(account, [one, other])) == ([], ["ham", "spam"])

    def test_one_list_has_doubtful_labels_and_then_mistakes(self, account, client, api_for):
        wrong = [Mail("test", message("spam", number), "ham") for number in (500, 501)]
        doubtful = train_on(account, wrong + labelled_mail(30)).ids[:2]
        [slip] = learn(account, message("ham", 502), "spam").ids
        retrain_account(account)

        def by_api(name, query=""):
            found = api_for(account).get(f"/api/v1/messages?list={name}&q={query}").json
            assert query or found["counts"][name] == len(found["messages"])
            return [each["id"] for each in found["messages"]]

        review = by_api("review")
        assert sorted(by_api("doubtful")) == sorted(review[:2]) == doubtful
        assert slip in review
        assert sorted(review) == sorted({*doubtful, *by_api("mistakes")})
        assert by_api("review", f"from:{lists.row(account, slip).sender_address}") == [slip]
        for name in lists.REVIEW_LISTS:
            page = html(client.get(f"/?list={name}"))
            assert [int(row.attrs["data-id"]) for row in page.css(".rows li")] == review
            assert len(page.css("#side nav a")) == 6

    def test_search_finds_senders_subjects_and_words(self, account):
        rates, lunch, greeting = add(
            account,
            letter("Mortgage rates", "Lunch is 100% free", "Bank <loans@bank.example.org>"),
            letter("Lunch", "Meet by the bank"),
            letter("Привет", "Grüße"),
        )
        wanted = {
            "LUNCH": {rates, lunch},
            "mortg": {rates},
            "lunch free": {rates},
            "from:bank": {rates},
            "loans@bank.example.org": {rates},
            "subject:lunch": {lunch},
            'subject:"mortgage rates"': {rates},
            "subject:привет": {greeting},
            "grüße": {greeting},
            '" OR * NEAR(\0': set(),
            "from:%": set(),
        }
        assert {query: set(listed(account, "all", query)) for query in wanted} == wanted

    def test_history_sums_up_each_action(self, account):
        ids = add(account, letter("One"), letter("Two"), letter("Three"))
        label_messages(account, ids[:1], "ham")
        undo_action(account, label_messages(account, ids[1:], "spam").id)
        assert [
            (done.kind, done.spam, done.ham, done.forgotten, bool(done.undone_at), row and row.id)
            for done, row, *_ in lists.history(account)
        ] == [
            ("undo", 0, 0, 2, False, None),
            ("label", 2, 0, 0, True, None),
            ("label", 0, 1, 0, False, ids[0]),
        ]


def test_pages_cover_a_list_once(client, account):
    ids = add(account, *(letter(f"Note {number}") for number in range(85)))
    for address in ("/?list=all", "/?q=note"):
        seen = []
        while address:
            page = html(client.get(address))
            seen += [int(row.attrs["data-id"]) for row in page.css(".rows li")]
            address = (link := page.css_first("[rel=next]")) and link.attrs["href"]
        assert sorted(seen) == ids
    assert "81–85 of 85" in client.get("/?list=all&at=5000").text


@pytest.mark.parametrize("name", ["unsure", "all"])
def test_a_label_moves_on_and_undo_comes_back(client, account, name):
    add(account, letter("One", "a"), letter("One", "b"), letter("One", "c"))
    first = html(client.get(f"/?list={name}"))
    labelled = open_id(first)

    second = post(client, "/label", label="spam", **fields(first.css_first("#decide")))
    assert labels(account, [labelled]) == ["spam"]
    assert open_id(second) != labelled

    back = post(client, "/undo", **fields(second.css_first("#toast form")))
    assert open_id(back) == labelled
    assert labels(account, [labelled]) == [None]


def test_moving_on_turns_the_page(client, account):
    add(account, *(letter(f"Note {number}") for number in range(41)))
    *_, last, following = lists.everything_in(account, "all")
    page = post(client, "/label", label="ham", message_id=last, list="all", at=39)
    assert open_id(page) == following


def test_copies_leave_the_queue_with_the_label(client, account, trained, monkeypatch):
    monkeypatch.setattr("spamfilter.app.upkeep.jobs.Jobs.refresh", lambda *_: None)
    body = " ".join(f"zork{letter}" for letter in "abcdefghijklmnopqrstuvwxyz")
    copies = add(account, *(f"Message-ID: <{n}@example.org>\n\n{body}".encode() for n in range(3)))
    assert sorted(listed(account, "unsure")) == copies
    post(client, "/label", label="spam", message_id=copies[0])
    assert listed(account, "unsure") == []


def test_all_from_a_sender_is_one_action_that_spares_own_labels(client, account):
    ids = add(account, *map(letter, "abc"), letter("d", sender="other@example.org"))
    label_messages(account, [ids[2]], "ham")
    page = post(client, "/label?scope=sender", label="spam", message_id=ids[0])
    assert labels(account, ids) == ["spam", "spam", "ham", None]
    assert "Kept your own label on 1" in page.css_first("#toast").text()

    post(client, "/undo", **fields(html(client.get("/history")).css_first(".history form")))
    assert labels(account, ids) == [None, None, "ham", None]


@pytest.mark.parametrize("scope", [{"scope": "sender"}, {"list": "all", "everything": 11}])
def test_a_label_on_all_replaces_an_uploads_but_no_single_one(client, account, scope):
    ids = add_mail(account, [Mail("m", letter(f"No. {n}"), "ham") for n in range(11)]).ids
    label_messages(account, ids[-1:], None)
    label_messages(account, ids[-1:], "ham")

    page = post(client, "/label", label="spam", message_id=ids[0], **scope)
    assert labels(account, ids) == ["spam"] * 10 + ["ham"]
    assert "Kept your own label on 1" in page.css_first("#toast").text()

    post(client, "/label", label="ham", message_id=ids[0], **scope)
    assert labels(account, ids) == ["ham"] * 11
    post(client, "/label", label="spam", message_id=ids)
    assert labels(account, ids) == ["spam"] * 11


def test_mail_with_no_sender_has_none_in_common(client, account):
    ids = add(account, b"\none", b"\ntwo")
    post(client, "/label?scope=sender", label="spam", message_id=ids[0])
    assert labels(account, ids) == ["spam", None]


def test_a_whole_list_is_labelled_only_as_it_was_seen(client, account):
    ids = add(account, letter("Offer one"), letter("Offer two"), letter("Lunch"))
    stale = client.post("/label", data={"label": "spam", "q": "offer", "everything": 1})
    assert (stale.status_code, labels(account, ids)) == (400, [None] * 3)
    post(client, "/label", label="spam", q="offer", everything=2)
    assert labels(account, ids) == ["spam", "spam", None]
    post(client, "/label", label="none", message_id=ids)
    assert labels(account, ids) == [None] * 3


@pytest.mark.parametrize(
    ("wanted", "reached"), [("/history#top", "/history#top"), ("//example.org", "/?")]
)
def test_a_label_leads_on_only_within_the_site(client, account, wanted, reached):
    form = {"label": "ham", "message_id": add(account, letter("One")), "next": wanted}
    assert client.post("/label", data=form).location.startswith(reached)


def test_delete_asks_first(client, account):
    [doomed] = add(account, letter("Doomed"))
    question = post(client, "/delete", message_id=doomed)
    assert "Doomed" in question.text()
    assert account_stats(account).messages == 1
    post(client, "/delete", confirmed=1, **fields(question.css_first("main form")))
    assert client.get(f"/messages/{doomed}").status_code == 404


@pytest.fixture
def junked(account, trained):
    """Two messages from a shop and one from a stranger, all called spam."""
    senders = "shop@a.example", "shop@a.example", "other@b.example"
    ids = add(account, *map(received, senders))
    assert set(ids) <= set(listed(account, "spam"))
    return ids


def confirmation(page):
    form = page.css_first("main form")
    sent = MultiDict(
        (field.attrs["name"], field.attrs["value"] or "") for field in form.css("input")
    )
    return sent.to_dict(flat=False) | {"confirmed": 1}


@pytest.mark.parametrize("allowed", ["before the question", "after the question"])
def test_delete_spares_ticked_mail_that_has_left_the_list(client, account, junked, allowed):
    if allowed == "before the question":
        change_rules(account, {"shop@a.example": "allow"})
    question = post(client, "/delete", list="spam", message_id=junked)
    change_rules(account, {"shop@a.example": "allow"})

    answer = post(client, "/delete", **confirmation(question))

    told = question if allowed == "before the question" else answer
    assert "Kept 2 messages that left this list" in told.text()
    assert [row.id for row in lists.rows(account, junked)] == junked[:2]


def test_the_open_message_is_deleted_whichever_list_stands_beside_it(client, account, junked):
    reader = html(client.get(f"/messages/{junked[0]}?list=unsure")).css_first("#decide")
    question = post(client, reader.css_first(".danger").attrs["formaction"], **fields(reader))

    post(client, "/delete", **confirmation(question))

    assert [row.id for row in lists.rows(account, junked)] == junked[1:]


def test_deleting_a_whole_list_asks_with_its_true_count_and_holds_to_that(client, account, junked):
    change_rules(account, {"shop@a.example": "allow"})
    question = post(client, "/delete", list="spam", everything=9)
    assert "Delete 7 messages?" in question.text()
    assert "6 labels would be unlearned." in question.text()

    change_rules(account, {"shop@a.example": None})
    assert client.post("/delete", data=confirmation(question)).status_code == 400
    change_rules(account, {"shop@a.example": "allow"})
    assert "Deleted 7 messages." in post(client, "/delete", **confirmation(question)).text()


def test_bad_requests_are_refused_and_change_nothing(client, account):
    [only] = add(account, letter("One"))
    for path, form, status in [
        ("/label", {"label": "spam"}, 400),
        ("/label", {"label": "junk", "message_id": only}, 400),
        ("/label", {"label": "spam", "message_id": "9" * 30}, 400),
        ("/label", {"label": "spam", "message_id": only + 1}, 404),
        ("/label", {"label": "spam", "message_id": only, "list": "drafts"}, 404),
        ("/undo", {"action_id": 7}, 404),
    ]:
        assert client.post(path, data=form).status_code == status, form
    for path in ("/?at=-1", "/?engine=oracle", "/history?up_to=x"):
        assert client.get(path).status_code == 400, path
    assert lists.history(account) == []
