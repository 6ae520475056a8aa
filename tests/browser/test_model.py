from playwright.sync_api import expect

from spamfilter.app.accounts import credentials
from spamfilter.app.messages.add import add_mail
from spamfilter.importers import Mail
from tests.support.made_up import labelled_mail, message


def test_sign_in_retrain_then_preview_and_save_a_setting(account, new_page):
    add_mail(account, [Mail("m", message("spam", 100))])
    add_mail(account, labelled_mail(12))
    credentials.set_password(account, "a password")
    page = new_page(signed_in=False)
    page.goto("/model")
    page.get_by_label("Password").fill("a password")
    page.keyboard.press("Enter")

    page.get_by_label("Word or token").fill("half typed")
    with account.job():  # holds the retrain up
        page.get_by_role("button", name="Retrain now").click()
        expect(page.get_by_role("progressbar")).to_be_visible()
    expect(page.locator("#job")).to_contain_text("1 from unsure to spam")
    expect(page.get_by_label("Word or token")).to_have_value("half typed")

    page.goto("/settings")
    preview = page.get_by_role("button", name="Preview the effect")
    save = page.get_by_role("button", name="Save these settings")
    page.get_by_role("radio", name="Bernoulli").check()
    preview.click()
    expect(save).to_be_visible()
    page.wait_for_load_state()
    page.get_by_label("Stemming").check()
    expect(save).to_have_count(0)
    page.get_by_label("Stemming").uncheck()
    preview.click()
    expect(page.get_by_role("row", name="Good mail lost")).to_be_visible()
    assert account.settings().engine == "adaptive"
    save.click()
    expect(page.get_by_text("The settings are saved")).to_be_visible()
    assert account.settings().engine == "bernoulli"


def test_a_refused_setting_is_in_sight_on_a_phone(new_page):
    page = new_page(viewport={"width": 375, "height": 600})
    page.goto("/settings")
    page.get_by_label("Spam at or above").fill("95")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_be_in_viewport(ratio=1)
