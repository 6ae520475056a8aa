import pytest
from playwright.sync_api import expect
from werkzeug.exceptions import NotFound
from werkzeug.middleware.dispatcher import DispatcherMiddleware

from spamfilter.app.inbox import lists
from spamfilter.app.learning.stats import account_stats
from spamfilter.app.messages.add import add_mail
from spamfilter.importers import Mail
from spamfilter.web.views import jobs
from tests.support.hostile_mail import hostile_message
from tests.support.made_up import message, write_corpus
from tests.support.steps import finish_jobs

PHONE = {"viewport": {"width": 375, "height": 700}, "is_mobile": True, "has_touch": True}


def drop(page, path):
    """As the system's file manager would."""
    browser = page.context.new_cdp_session(page)
    data = {"items": [], "files": [str(path)], "dragOperationsMask": 1}
    for stage in ("dragEnter", "dragOver", "drop"):
        browser.send("Input.dispatchDragEvent", {"type": stage, "x": 300, "y": 300, "data": data})


def settled(page):
    page.wait_for_selector("#inbox[aria-busy=false]")


def press(page, *keys):
    settled(page)
    for key in keys:
        page.keyboard.press(key)
    settled(page)


def open_id(page):
    return int(page.get_attribute("#reader", "data-id"))


def labels(account, ids):
    return [row.label for row in lists.rows(account, ids)]


@pytest.fixture
def notes(account):
    """Unlabelled mail in the order of the list All, longer than a page."""
    add_mail(account, [Mail("test", message("ham", number)) for number in range(42)])
    return lists.everything_in(account, "all")


def test_one_key_blocks_or_allows_the_open_sender_and_another_undoes_it(page, notes):
    page.goto(f"/messages/{notes[0]}?list=all")

    for key, words in (("b", "Blocked by"), ("a", "Allowed by"), ("u", "Blocked by")):
        press(page, key)
        expect(page.locator(".sender-notes")).to_contain_text(words)


def test_a_new_user_uploads_labels_undoes_and_retrains(page, app, account, tmp_path, axe):
    app.wsgi_app = DispatcherMiddleware(NotFound(), {"/mail": app.wsgi_app})
    missing = []
    page.on("response", lambda answer: answer.status >= 400 and missing.append(answer.url))
    page.goto("/mail/")
    expect(page.locator("h1")).to_have_text("Your inbox is empty")
    axe(page)

    corpus = write_corpus(tmp_path / "corpus", each=6)
    (corpus / "spam" / "photo.png").write_bytes(b"\x89PNG\r\n\x1a\n")
    page.get_by_label("Choose a folder").set_input_files(corpus)
    page.get_by_label("Mail with its own labels").check()
    page.get_by_role("button", name="Add mail").click()
    expect(page.locator("#outcome")).to_contain_text("Learned 6 spam and 6 good.")
    expect(page.locator("#outcome")).to_contain_text("corpus/spam/photo.png")
    page.get_by_role("link", name="Open the inbox").click()
    expect(page.get_by_text("Nothing needs a decision")).to_be_visible()

    page.wait_for_load_state()
    (tmp_path / "new" / "inner").mkdir(parents=True)
    for name in ("alpha", "beta", "inner/gamma"):
        (tmp_path / "new" / f"{name}.txt").write_text(name)
    drop(page, tmp_path / "new")
    expect(page.locator("#picked")).to_have_text("3 files")
    page.get_by_role("button", name="Add mail").click()
    expect(page.locator("#outcome")).to_contain_text("3 new")
    axe(page)
    with page.expect_navigation():
        page.keyboard.press("Escape")

    page.evaluate("window.sameLoad = true")
    press(page, "j")
    first = open_id(page)
    press(page, "s")
    second = open_id(page)
    press(page, "h")
    assert labels(account, [first, second]) == ["spam", "ham"]
    expect(page.locator("#list-labelled .count")).to_have_text("14")
    press(page, "u")
    assert (open_id(page), labels(account, [first, second])) == (second, ["spam", None])
    assert page.evaluate("window.sameLoad")

    page.get_by_role("button", name="Retrain").click()
    page.wait_for_url("**/mail/model*")
    finish_jobs(jobs.of(app))
    retrained = jobs.of(app).status(account).last_retrain
    assert (retrained["spam"], retrained["ham"]) == (7, 6)
    assert missing == []


def test_keys_typed_ahead_act_in_order_and_a_failed_label_stays_put(page, account, notes):
    failures = ["failed"]
    page.route(
        "**/label", lambda route: route.abort(failures.pop()) if failures else route.fallback()
    )
    page.goto("/?list=all")
    press(page, "s")
    expect(page.locator("#toast")).to_contain_text("The server did not answer")
    assert open_id(page) == notes[0]

    press(page, "j", "j", "k", "s", "h", "x", "j", "x", "s")
    assert labels(account, notes[:6]) == [None, "spam", "ham", "spam", "spam", None]
    press(page, "u")
    assert labels(account, notes[:6]) == [None, "spam", "ham", None, None, None]
    page.goto("/?list=all&at=39")
    press(page, "j")
    assert open_id(page) == notes[40]
    press(page, "k")
    assert open_id(page) == notes[39]

    press(page, "x")
    page.get_by_label("All 42 in this list").check()
    press(page, "h")
    assert account_stats(account).ham == 41  # The one that was labelled spam singly stays so.

    press(page, "/", *"from:ham3", "Enter")
    expect(page.locator(".rows li")).to_have_count(6)
    assert account_stats(account).ham == 41
    page.go_back()
    expect(page.locator(".rows li")).to_have_count(40)


def test_labelling_works_without_scripts(new_page, account, notes):
    page = new_page(java_script_enabled=False)
    page.goto("/?list=all")
    page.click("#as-spam")
    expect(page.locator("#reader")).to_have_attribute("data-id", str(notes[1]))
    for message_id in notes[2:4]:
        page.check(f".rows input[value='{message_id}']")
    page.click("#chosen [value=ham]")
    expect(page.locator("#toast")).to_contain_text("Labelled 2 messages as good.")
    assert labels(account, notes[:4]) == ["spam", None, "ham", "ham"]
    page.get_by_role("button", name="Undo").click()
    expect(page.locator("#toast")).to_contain_text("Undone")
    assert labels(account, notes[:4]) == ["spam", None, None, None]


def test_a_hostile_message_runs_nothing_and_requests_nothing(page, server, account):
    [hostile] = add_mail(account, [Mail("test", hostile_message(f"{server}/bait"))]).ids
    requested = []
    page.context.on("request", lambda request: requested.append(request.url.removeprefix(server)))
    page.add_init_script("addEventListener('message', () => (window.ran = true))")
    page.goto("/")
    page.get_by_role("link", name="Formatted").click()
    frame = page.frame_locator("iframe")
    frame.get_by_text("Run", exact=True).click()
    link = frame.get_by_role("link")
    assert link.evaluate("a => getComputedStyle(a, '::after').content") == '"thief.example.net"'
    assert page.evaluate("window.ran") is None
    assert page.title() != "ran"

    page.goto(f"/messages/{hostile}/html")
    assert page.evaluate("window.origin") == "null"
    assert page.title() != "ran"
    own = {"/", f"/messages/{hostile}?list=unsure&view=html", f"/messages/{hostile}/html"}
    assert {url for url in requested if not url.startswith("/static/")} == own


def test_a_phone_shows_the_list_or_the_message(new_page, account, notes):
    page = new_page(**PHONE)
    page.goto("/?list=all")
    expect(page.locator("#reader")).to_be_hidden()
    page.locator(".rows a").nth(1).tap()
    expect(page.locator("#list")).to_be_hidden()
    page.tap("#as-spam")
    expect(page.locator("#reader")).to_have_attribute("data-id", str(notes[2]))
    page.go_back()
    expect(page.locator(".rows .badge")).to_be_visible()
    assert labels(account, notes[:3]) == [None, "spam", None]
