from spamfilter.app.accounts import credentials
from tests.support.furnishing import furnish, routes

DESK, PHONE = {"width": 1280, "height": 800}, {"width": 360, "height": 700}
# Between them, these use every colour. They are audited on a dark phone too: axe is slow.
COLOURFUL = ("/model", "/gaussian")


def test_every_page_is_accessible_and_fits_a_phone(app, store, account, client_for, new_page, axe):
    def check(colourful=False):
        axe(page)
        page.set_viewport_size(PHONE)
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"], page.url
        if colourful:
            page.emulate_media(color_scheme="dark")
            axe(page)
            page.emulate_media(color_scheme="light")
        page.set_viewport_size(DESK)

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

    page = new_page(viewport=DESK)
    for url in [*urls, "/nothing"]:
        page.goto(url)
        check(url in COLOURFUL)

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
