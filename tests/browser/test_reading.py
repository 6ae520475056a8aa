from playwright.sync_api import expect

from spamfilter.app.messages.add import add_message
from tests.support.documents import carrying
from tests.support.formatted_mail import PNG, stored


def test_formatted_mail_fits_a_phone_and_back_works_after_deleting_it(new_page, account):
    cell = '<td width="300" style="white-space:nowrap">' + "wide words " * 20
    html = f'<table width="600"><tr>{cell}<td><img src="cid:a@x" width="600"></table>'
    stored(account, "<p>kept")
    page = new_page(viewport={"width": 360, "height": 740})
    page.goto(f"/messages/{stored(account, html, a=('png', PNG))}?view=html")

    frame = page.frames[1]
    assert frame.evaluate("() => document.images[0].naturalWidth") == 1
    assert frame.evaluate("() => document.documentElement.scrollWidth <= innerWidth")

    page.click(".menu summary")
    page.get_by_role("button", name="Delete…").click()
    page.get_by_role("button", name="Delete for good").click()
    expect(page.locator("#toast")).to_contain_text("Deleted 1 message.")
    page.go_back()
    expect(page.locator("h1")).to_have_text("Nothing to delete")


def test_a_files_long_name_and_host_fit_a_phone(new_page, account):
    raw = carrying(f"{'a' * 80}.html", f"<a href=https://{'b' * 60}.example/>claim</a>")
    (key,) = add_message(account, raw, None, "test").ids
    page = new_page(viewport={"width": 360, "height": 740})
    page.goto(f"/messages/{key}")
    assert page.locator(".from-file").evaluate("box => box.scrollWidth <= box.clientWidth")


def test_a_search_by_day_agrees_with_the_rows_in_the_browsers_zone(account, new_page):
    add_message(account, b"Date: Mon, 3 Mar 2025 23:30:00 +0000\nSubject: Late\n\nHi", None, "test")
    page = new_page(timezone_id="Asia/Kolkata")
    page.goto("/?q=on:2025-03-04")
    expect(page.locator(".rows time")).to_have_text("4 Mar 2025")


def test_a_tables_figures_stay_under_their_headings_on_a_phone(new_page, account):
    rows = ["Item|Quantity|Unit price|Total", "A steel kettle with a filter|2|£34.50|£69.00"]
    cells = "".join(f"<tr><td>{row.replace('|', '<td>')}" for row in rows)
    page = new_page(viewport={"width": 340, "height": 740})
    page.goto(f"/messages/{stored(account, f'<table width=600>{cells}</table>')}/html")

    lefts = page.locator("td").evaluate_all("all => all.map(cell => cell.offsetLeft)")
    assert lefts[:4] == lefts[4:] == sorted(set(lefts))
    assert page.evaluate("() => document.documentElement.scrollWidth <= innerWidth")
