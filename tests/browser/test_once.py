"""An action happens once, and to what the person saw."""

from playwright.sync_api import expect

from spamfilter.app.inbox import lists
from spamfilter.app.learning.labels import label_messages
from spamfilter.app.messages.add import add_mail
from spamfilter.importers import Mail

# These hold the guard against double clicks open, or end it, so that no test depends on the clock.
END = "document.getAnimations().forEach(each => each.finish())"
KEEP_GUARD = "button { animation-play-state: paused !important }"
TYPE_AT_ONCE = """keys => [...keys].forEach(
  key => document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true })))"""


def three_messages(account):
    add_mail(account, [Mail("m", b"\n%d" % number) for number in range(3)])
    return lists.everything_in(account, "all")


def kinds(account):
    return [entry.action.kind for entry in lists.history(account)]


def settled(page):
    page.wait_for_selector("#inbox[aria-busy=false]")


def point_at(page, selector):
    box = page.locator(selector).first.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)


def click(page, count):
    page.mouse.down(click_count=count)
    page.mouse.up(click_count=count)


def test_a_second_half_that_lands_after_the_answer_does_nothing(new_page, account):
    ids = three_messages(account)
    page = new_page(bypass_csp=True)
    page.goto("/?list=all")
    page.add_style_tag(content=KEEP_GUARD)
    settled(page)
    point_at(page, "#as-spam")

    click(page, 1)
    expect(page.locator("#reader")).to_have_attribute("data-id", str(ids[1]))
    click(page, 1)  # A second tap may not be counted as one.
    page.evaluate(END)
    click(page, 2)  # A slow double click outlasts the guard.
    settled(page)
    assert kinds(account) == ["label"]

    page.focus("#as-spam")
    for _ in range(2):  # The second is the held key's repeat.
        page.keyboard.down("Enter")
        settled(page)
    assert kinds(account) == ["label", "label"]


def test_a_person_who_keeps_clicking_is_heard(page, account):
    ids = three_messages(account)
    page.goto("/?list=all")
    settled(page)
    point_at(page, "#as-spam")

    for count in (1, 2, 3):
        click(page, count)
        settled(page)
        page.evaluate(END)

    assert [row.label for row in lists.rows(account, ids)] == ["spam", "spam", None]


def test_a_double_click_in_history_does_not_redo(new_page, account):
    label_messages(account, three_messages(account), "spam")
    page = new_page()
    page.goto("/history")
    point_at(page, ".history button")

    with page.expect_navigation():
        click(page, 1)
    page.evaluate(END)
    click(page, 2)

    page.goto("/history")
    assert kinds(account) == ["undo", "label"]


def test_a_failure_is_not_passed_over(page, account):
    ids = three_messages(account)
    failures = ["failed"]
    page.route(
        "**/undo", lambda route: route.abort(failures.pop()) if failures else route.fallback()
    )
    page.goto("/?list=all")
    settled(page)
    page.keyboard.type("sh")
    settled(page)

    page.evaluate(TYPE_AT_ONCE, "us")  # The s is meant for the message that the undo would open.
    expect(page.locator("#toast")).to_contain_text("The server did not answer")
    settled(page)
    page.keyboard.press("u")
    settled(page)

    assert [row.label for row in lists.rows(account, ids)] == ["spam", None, None]
