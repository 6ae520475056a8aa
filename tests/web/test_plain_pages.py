"""Pages that say what is so, in a reader's words, whatever came before."""

import re
from datetime import timedelta

from selectolax.lexbor import LexborHTMLParser

from spamfilter.app.accounts.settings import DESCRIPTIONS
from spamfilter.app.messages.add import add_mail
from spamfilter.app.messages.delete import delete_messages
from spamfilter.app.nightly import job
from spamfilter.app.upkeep.jobs import JobStatus
from spamfilter.importers import Mail
from spamfilter.store.imap import mailboxes
from spamfilter.terms import Engine, now
from spamfilter.web.views import jobs, settings
from tests.support.forms import form_in, rows_of, text_of
from tests.support.furnishing import add_mailbox, furnish, routes
from tests.support.made_up import labelled_mail, message
from tests.support.steps import retrain_account, train_on


def waiting(account, *raws):
    return add_mail(account, [Mail("m", raw) for raw in raws]).ids


def test_another_engine_is_named_and_leaves_the_verdict_alone(trained, client):
    (mixed,) = waiting(trained, b"\ncash meeting lunch")
    pages = [client.get(f"/messages/{mixed}?engine={engine}") for engine in Engine]

    assert len({text_of(page, ".standing") for page in pages}) == 1
    assert len({text_of(page, ".total") for page in pages}) > 1
    assert "For comparison" not in pages[0].text
    assert "the sum of the bernoulli engine" in text_of(pages[2], "#compared")


def test_the_reasons_leave_out_everyday_words(account, client):
    texts = {"spam": "the und immer, jackpot http://win.example.com/", "ham": "agenda"}
    mails = [
        Mail("m", f"\n{text} {'immer' * (n % 2)} {n}".encode(), label)
        for label, text in texts.items()
        for n in range(10)
    ]
    train_on(account, mails)
    (spam,) = waiting(account, f"\n{texts['spam']}".encode())

    page = client.get(f"/messages/{spam}")

    assert text_of(page, "#in-short").startswith("The filter takes this for spam, and")
    reasons = text_of(page, "#reasons")
    assert "The word “jackpot” In 10 spam and 0 good" in reasons
    assert {"the", "und", "immer"}.isdisjoint(re.findall(r"“(\w+)”", reasons))
    assert "immer" in text_of(client.get(f"/messages/{spam}?view=tokens"), ".tokens")


def test_a_delete_can_be_repeated_and_gone_back_to(account, client):
    doomed, _ = waiting(account, b"\none", b"\ntwo")
    for chosen in ({"message_id": doomed}, {"everything": 1, "list": "all"}):
        question = client.post("/delete", data=chosen).location
        action, fields = form_in(client.get(question), "main form")
        fields["confirmed"] = 1

        clicks = [client.post(action, data=fields, follow_redirects=True) for _ in range(2)]

        assert [text_of(page, "#toast") for page in clicks] == ["Deleted 1 message."] * 2
        assert text_of(client.get(question), "h1") == "Nothing to delete"
    other_tab = {"message_id": doomed, "confirmed": 1}
    assert "Deleted already" in client.post("/delete", data=other_tab, follow_redirects=True).text
    assert "removed already" in client.post("/sample/remove", follow_redirects=True).text


def test_the_nightly_lead_agrees_with_its_lists_after_a_delete(store, account, client):
    ids = waiting(account, *(message("spam", n) for n in (100, 101, 102)))
    add_mail(account, labelled_mail(10))
    job.run(store, [account])
    delete_messages(account, ids[:1])

    page = client.get("/nightly")

    assert "2 verdicts had changed since the night before, not counting 1 message" in text_of(page)
    assert text_of(page, "#changes .badge") == "2"


def test_the_header_names_the_account_where_there_are_several(store, account, client):
    assert text_of(client.get("/model"), ".top-end") == "Account"
    store.add_account("other")
    assert account.name in text_of(client.get("/model"), ".top-end")


def test_a_retrains_report_links_its_changes_and_gives_way_to_a_later_one(
    account, client, finish_jobs
):
    (moved,) = waiting(account, message("spam", 100))
    add_mail(account, labelled_mail(10))
    client.post("/retrain")
    finish_jobs()
    assert f'href="/messages/{moved}?' in client.get("/model").text

    train_on(account, labelled_mail(5, start=10))
    retrain_account(account)

    told = text_of(client.get("/model"), "#job")
    assert re.search(rf"The last was on \d+ \w+ {now().year}, .* with 15 spam and 15 good", told)
    assert "Retrained on" not in told


def test_look_up_says_what_is_not_a_token(trained, client):
    def said(query):
        return text_of(client.get("/model/look-up", query_string={"q": query}), ".card")

    assert "$ is not a token" in said("$")
    assert "No labelled message" not in said("$ !!")
    assert "! is not a token" in said("cash !")
    assert "is not a token, however" not in said("cash!")


def test_the_preview_shows_the_spam_that_a_higher_cut_off_lets_through(account, client):
    blurred = [Mail("m", message("ham", 200 + n, "cash"), "spam") for n in range(8)]
    train_on(account, [*labelled_mail(15), *blurred])

    page = client.get("/settings/preview?ham_cutoff=0,999999&spam_cutoff=0.999999")

    rows = {row[0]: row[-1] for row in rows_of(page, ".outcomes")}
    assert rows["Spam let through"].endswith(" more")
    assert "called more spam good" in text_of(page)


def test_errors_name_settings_as_the_page_does(client):
    assert settings.TITLES.keys() == DESCRIPTIONS.keys()
    for typed in ({"spam_cutoff": 2}, {"ham_cutoff": 0.999999}, {"alpha_bernoulli": "x"}):
        preview = text_of(client.get("/settings/preview", query_string=typed), "[role=alert]")
        assert re.match("Cannot set [^_]*“[^_]*$", preview)
        assert preview.removesuffix(" Nothing was saved.") in text_of(
            client.post("/settings", data=typed)
        )


def test_the_inbox_follows_a_save_or_says_that_it_is_behind(app, trained, client, monkeypatch):
    monkeypatch.setattr(settings, "MAX_WAIT_SECONDS", 60)
    waiting(trained, b"\ncash lunch please")
    assert text_of(client.get("/"), "#list-unsure .count") == "1"

    client.post("/settings", data={"ham_cutoff": 0.9999, "spam_cutoff": 0.9999})

    assert text_of(client.get("/"), "#list-unsure .count") == "0"
    assert "rescoring" not in client.get("/").text
    monkeypatch.setattr(jobs.of(app), "status", lambda _: JobStatus("running"))
    assert "being scored again" in text_of(client.get("/"), "#rescoring")


def test_a_new_inbox_leads_from_connecting_to_filtering(store, account, client):
    def after(**values):
        with account.write() as tx:
            mailboxes.change(tx, mailbox, **values)
        found = LexborHTMLParser(client.get("/").text).css_first("#first-steps")
        return found and " ".join(found.text().split())

    assert text_of(client.get("/"), "#first-steps a") == "Connect your mailbox"
    mailbox = add_mailbox(store, account)
    assert text_of(client.get("/"), "#first-steps a") == "Run the first sync"
    train_on(account, labelled_mail(2))
    assert after(confirmed=True, learned_at=now()) == "Step 3 of 4: Label what it is unsure of"
    train_on(account, labelled_mail(5))
    assert after(moving=False) == "Step 4 of 4: Turn filtering on"
    assert after(moving=True) is None
    assert after(moving=False, created_at=now() - timedelta(days=31)) is None


def words_on(answer):
    """All that a page shows or reads out, but for the made-up senders and the folder ham/."""
    page = LexborHTMLParser(answer.text)
    names = ("title", "aria-label", "placeholder", "alt")
    spoken = [node.attrs[name] or "" for name in names for node in page.css(f"[{name}]")]
    page.strip_tags(["style", "code"])
    return " ".join([page.root.text(separator=" "), *spoken]).replace("ham/", "")


def test_no_page_says_ham(app, store, account, client, client_for):
    arguments = furnish(store, account)
    good, other = waiting(account, message("ham", 300), message("ham", 301))
    urls = [url for _, method, url in routes(app, arguments) if method == "GET"]
    urls += [f"/?list={name}" for name in ("ham", "spam", "labelled", "all", "review")]
    urls += [f"/messages/{good}?view={view}" for view in ("", "tokens")]
    urls += [
        f"/messages/{other}",
        "/?q=lunch",
        "/settings/preview?ham_cutoff=0.3",
        "/model/look-up?q=lunch",
    ]
    newcomer = store.add_account("newcomer")
    (first,) = waiting(newcomer, b"\nhello")

    labelling = {"message_id": good, "label": "ham"}
    answers = [client.post("/label", data=labelling, follow_redirects=True)]
    answers += [client.post("/check", data={"text": "lunch meeting"})]
    answers += map(client.get, urls)
    answers += map(client_for(newcomer).get, [*urls, f"/messages/{first}"])

    pages = [answer for answer in answers if answer.mimetype == "text/html"]
    assert len(pages) > 50
    for page in pages:
        assert not re.findall(r"(?i).{0,30}\bham\b.{0,30}", words_on(page)), page.request.url
