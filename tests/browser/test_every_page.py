from spamfilter.app import credentials
from tests.web.furnishing import furnish, routes

PHONE = {"width": 360, "height": 700}
OVERFLOW = "() => document.documentElement.scrollWidth - innerWidth"
# The first pass has loaded axe. The second needs only the rules that colour and width can change.
SECOND_PASS = """async () => {
    const runOnly = ["color-contrast", "link-in-text-block", "scrollable-region-focusable",
                     "button-name", "link-name", "label"];
    const options = {runOnly, resultTypes: ["violations"], iframes: false, preload: false};
    const found = await axe.run(options);
    return found.violations.flatMap((fault) => fault.nodes.map((node) => [fault.id, node.html]));
}"""


def test_every_page_is_accessible_in_both_themes_and_fits_a_phone(
    app, store, account, client_for, new_page, axe
):
    def check(page, url):
        page.goto(url)
        page.emulate_media(color_scheme="light")
        page.set_viewport_size({"width": 1280, "height": 800})
        axe(page)
        page.emulate_media(color_scheme="dark")
        page.set_viewport_size(PHONE)
        assert page.evaluate(SECOND_PASS) == [], url
        assert page.evaluate(OVERFLOW) <= 0, url

    walk, client = routes(app, furnish(store, account)), client_for(account)
    answers = {
        url: client.get(url) for rule, how, url in walk if how == "GET" and not rule.arguments
    }
    urls = [url for url, a in answers.items() if a.status_code == 200 and "<main" in a.text]
    assert {"/", "/model", "/settings", "/account"} <= set(urls)

    page = new_page()
    for url in [*urls, "/nothing"]:
        check(page, url)
    credentials.set_password(account, "a password")
    check(page, "/sign-in")
