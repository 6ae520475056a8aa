from playwright.sync_api import expect

from tests.support.lab_tables import as_csv, made_up_rows
from tests.support.made_up import labelled_mail
from tests.support.steps import train_on

DROP = """text => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([text], "dropped.csv"));
    document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));
}"""
UNCOVERED = """inputs => inputs.map(input => {
    const box = input.getBoundingClientRect();
    return document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2) === input;
})"""


def test_the_posterior_follows_the_customer(page):
    page.goto("/gaussian")
    buyers = page.locator("#verdict strong").last
    expect(buyers).to_have_text("10.1%")

    page.get_by_label("Age", exact=True).fill("45")
    expect(buyers).to_have_text("61.9%")
    page.get_by_role("button", name="Age 30, ₹150,000").click()
    expect(buyers).to_have_text("93.9%")
    expect(page.locator("#verdict")).to_contain_text("Salary decided")
    page.get_by_role("switch").check()
    expect(buyers).to_have_text("93.8%")
    expect(page.get_by_label("Slide Salary")).to_have_value("150000")
    page.get_by_label("Slide Age").fill("45")
    expect(page.locator("#calculation")).to_contain_text("density at 45")

    page.get_by_label("Age", exact=True).fill("1e60")
    expect(page.locator("[data-fault]")).to_contain_text("Give a number for Age")
    page.reload()
    expect(page.get_by_label("Age", exact=True)).to_have_value("45")


def test_the_verdict_and_the_inputs_are_seen_together_on_a_low_screen(new_page):
    page = new_page(viewport={"width": 1366, "height": 650})
    page.goto("/gaussian/breast-cancer")

    page.locator("#regions").scroll_into_view_if_needed()

    expect(page.locator("#verdict")).to_be_in_viewport(ratio=1)
    assert page.locator("#case input:visible").evaluate_all(UNCOVERED) == [True] * 9


def test_a_dropped_table_fits_a_phone(new_page):
    page = new_page(viewport={"width": 360, "height": 740})
    page.goto("/gaussian/table")
    rows = [[width * 2 % 3, width, price, kind * 60] for width, price, kind in made_up_rows()]

    with page.expect_navigation():
        page.evaluate(DROP, as_csv(rows, ["depth" * 20, "width", "price", "kind"]).decode())
    page.get_by_role("combobox", name="Up").select_option("price")

    expect(page.locator("#regions .y-label")).to_have_text("price")
    assert page.evaluate("() => document.documentElement.scrollWidth") == 360


def test_a_table_with_decimal_commas_takes_them_typed_and_keeps_every_feature(page):
    page.goto("/gaussian/table")
    rows = [[kind, str(width).replace(".", ","), price] for width, price, kind in made_up_rows()]
    with page.expect_navigation():
        page.evaluate(DROP, as_csv(rows, ["kind", "width", "price"], ";").decode())

    for first_row in ("Data", "Column names"):
        with page.expect_navigation():
            page.get_by_role("combobox", name="First row").select_option(first_row)
    page.get_by_role("combobox", name="Target").select_option("kind")
    with page.expect_navigation():
        page.get_by_role("button", name="Use these columns").click()
    page.locator("#v0").clear()
    page.locator("#v0").press_sequentially("6,1")

    expect(page.locator("#calculation")).to_contain_text("density at 6.1")
    expect(page.locator("#calculation")).to_contain_text("price")


def test_the_explainers_follow_their_inputs(page, account):
    train_on(account, labelled_mail(6))

    page.goto("/gaussian/base-rates")
    page.get_by_label("Prevalence, %", exact=True).fill("0.5")
    expect(page.locator("#tree")).to_contain_text("Of the 5,470 people who test positive")

    page.get_by_role("link", name="Smoothing").click()
    page.wait_for_load_state()
    page.get_by_label("A short text").fill("today cash")
    expect(page.locator("#comparison")).to_contain_text('never held "cash", which vetoes good mail')
