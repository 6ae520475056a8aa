def test_the_inbox_opens(page, axe):
    page.goto("/")
    assert "Inbox" in page.title()
    axe(page)
