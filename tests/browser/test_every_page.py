import pytest

from spamfilter.app.accounts import credentials
from spamfilter.imap.mailboxes import Mailbox
from spamfilter.imap.survey import LEFT_OUT, PlannedFolder
from tests.support.furnishing import add_mailbox, furnish, routes

DESK, PHONE = {"width": 1280, "height": 800}, {"width": 360, "height": 700}
# Between them, these use every colour. They are audited on a dark phone too: axe is slow.
COLOURFUL = ("/model", "/gaussian")
# The widest of the common fonts, spread out further than WCAG asks a page to bear (0.12em).
WIDE_LETTERS = (
    '* { font-family: "DejaVu Sans", monospace !important; letter-spacing: 0.2em !important }'
)
WIDEN_DATES = r"""() => {
  const date = /\b\d\d? (Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sept?|Oct|Nov|Dec)\b( \d{4})?/g;
  const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) {
    texts.currentNode.data = texts.currentNode.data.replace(date, "28 Sept 2028");
  }
}"""
# The inbox's page never scrolls, so there an overflow shows only in its columns.
BOXES = "html, body, .card, .list, .reader, dialog, .toast"
OVERFLOWING = """boxes => [...document.querySelectorAll(boxes)]
  .filter(box => box.scrollWidth > box.clientWidth)
  .map(box => `${box.localName}.${box.className}: ${box.scrollWidth} px in ${box.clientWidth}`)"""


@pytest.fixture
def walk(app, store, account, client_for):
    """walk(page, check) shows every page, and calls `check` on each."""

    def walk(page, check):
        things, client = furnish(store, account), client_for(account)
        # These two are other pages' templates with less in them.
        passed_over = {"/settings", "/gaussian/base-rates/filter"}
        queries = {"/settings/preview": "?retention_days=9", "/model/look-up": "?q=cash"}
        urls = [
            url + queries.get(url, "")
            for rule, how, url in routes(app, things)
            if how == "GET" and not rule.arguments and url not in passed_over
            if (answer := client.get(url)).status_code == 200 and "<main" in answer.text
        ]
        assert {"/", "/add", "/history", "/account", *COLOURFUL} <= set(urls)

        for url in [*urls, "/nothing"]:
            page.goto(url)
            check(colourful=url in COLOURFUL)

        page.goto("/add")
        page.fill("textarea", "Claim your prize at the library")
        with page.expect_navigation():
            page.get_by_role("button", name="Show its verdict").click()
        check()

        page.goto(f"/messages/{things['message_id']}?q=zzpriv&view=tokens")
        page.locator(".rows input").first.check()
        page.locator(".why summary").first.click()
        page.click(".menu summary")
        check(colourful=True)
        with page.expect_navigation():
            page.get_by_role("button", name="Delete…").click()
        check()

        page.goto(f"/messages/{things['message_id']}?view=html")
        page.click("#as-spam")
        page.get_by_role("button", name="Undo").wait_for()
        page.keyboard.press("?")
        check()

        credentials.set_password(account, "a password")
        page.goto("/sign-in")
        check()

    return walk


def test_every_page_is_accessible_and_fits_a_phone(walk, new_page, axe):
    def check(colourful=False):
        axe(page)
        page.set_viewport_size(PHONE)
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"], page.url
        if colourful:
            page.emulate_media(color_scheme="dark")
            axe(page)
            page.emulate_media(color_scheme="light")
        page.set_viewport_size(DESK)

    page = new_page(viewport=DESK)
    walk(page, check)


def test_every_page_fits_a_phone_with_wide_letters_and_the_widest_dates(walk, new_page):
    def check(colourful=False):
        page.set_viewport_size(PHONE)
        page.add_style_tag(content=WIDE_LETTERS)
        page.evaluate(WIDEN_DATES)
        page.locator(".card details").evaluate_all("all => all.forEach(each => each.open = true)")
        # An operator's tables are read row by row, so they must not even scroll.
        boxes = f"{BOXES}, .scroll" if "/operator" in page.url else BOXES
        faults.extend((page.url, box) for box in page.evaluate(OVERFLOWING, boxes))
        page.set_viewport_size(DESK)

    faults, page = [], new_page(viewport=DESK, bypass_csp=True)
    walk(page, check)
    assert faults == []


def test_a_phone_shows_every_column_of_a_mailboxs_plan(store, account, new_page):
    plan = [
        PlannedFolder("Receipts", "own", 12_345, 5_000, 300_000_000),
        PlannedFolder("Private", LEFT_OUT, 0, 0, 0),
    ]
    Mailbox(store, account, add_mailbox(store, account)).change(plan=[f._asdict() for f in plan])
    page = new_page(viewport=PHONE)
    page.goto("/mailboxes")
    assert page.get_by_label("Leave out: Receipts").is_visible()
    assert page.evaluate(OVERFLOWING, ".scroll") == []
