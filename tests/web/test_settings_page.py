from datetime import UTC, datetime, timedelta
from unittest.mock import Mock

import pytest

from spamfilter.app.accounts.settings import Settings
from spamfilter.app.evaluation import examples, trials
from spamfilter.app.evaluation.preview import preview_settings
from spamfilter.app.inbox import lists
from spamfilter.app.learning import retrain
from spamfilter.app.messages.add import add_mail
from spamfilter.importers import Mail
from spamfilter.store import accounts
from spamfilter.web.views.settings import TITLES
from tests.support.forms import form_in, rows_of, text_of
from tests.support.made_up import labelled_mail, message
from tests.support.steps import train_on

SAVE = "#outcome form"


def test_the_preview_sets_current_beside_proposed_and_saves_nothing(trained, client):
    page = client.get("/settings/preview?engine=adaptive&alpha_adaptive=0.05&spam_cutoff=0.5")
    assert text_of(page, ".moves") == "Spam cut-off: from 0.99 to 0.5"

    # With so much smoothing no token counts, and every message is unsure.
    page = client.get("/settings/preview?engine=complement&alpha_complement=1000000")

    lost, caught, _, unsure = rows_of(page, ".outcomes")
    assert lost == ["Good mail lost", "0 0%", "0 0%", "none"]
    assert caught == ["Spam caught", "25 83.3%", "0 0%", "25 fewer"]
    assert unsure == ["Unsure", "10 16.7%", "60 100%", "50 more"]
    assert trained.settings() == Settings()


@pytest.mark.parametrize("is_on", [False, True])
def test_an_account_can_opt_out_only_where_the_site_model_is_on(store, account, client, is_on):
    store.database.site = store.database.site._replace(site_model=is_on)
    assert ("site model" in client.get("/settings").text) == is_on
    if is_on:
        page = client.get("/settings/preview?site_model=false")
        assert text_of(page, ".moves") == "Taking part in the site model: from on to off"
        client.post("/settings", data={"site_model": "false"})
        assert not account.settings().site_model


def test_it_warns_of_settings_that_lose_more_good_mail(trained, client):
    train_on(trained, labelled_mail(30, start=30)[30:])  # twice as much spam as ham
    query = "engine=multinomial&alpha_multinomial=1000000&spam_cutoff=0.5"  # the prior decides
    page = client.get(f"/settings/preview?{query}")
    assert rows_of(page, ".outcomes")[0][3].endswith("more")
    assert "lost more good mail" in text_of(page, "#outcome")


def test_saving_keeps_what_was_previewed_and_rescores(trained, client, finish_jobs):
    (waiting,) = add_mail(trained, [Mail("m", message("spam", 100))]).ids
    query = "engine=complement&alpha_complement=1e6&ham_cutoff=0.2&stemming=false&stemming=true"
    action, fields = form_in(client.get(f"/settings/preview?{query}"), SAVE)

    assert "are saved" in text_of(client.post(action, data=fields, follow_redirects=True))

    with trained.read() as tx:
        _, saved = accounts.setting_layers(tx)
    assert saved == {"engine": "complement", "alpha_complement": 1e6, "stemming": True}
    finish_jobs()
    assert (lists.row(trained, waiting).verdict, retrain.is_due(trained)) == ("unsure", False)


def test_one_replay_serves_other_engines_and_cut_offs(trained, monkeypatch):
    train_on(trained, [Mail("m", b"\nunheard", "ham"), Mail("m", message("spam", 70), "ham")])
    mail = examples.of_account(trained, stemming=False)
    mail = examples.Examples(retrain.replay_order(mail.mail), mail.tokens)
    choices = [Settings(), Settings(ham_cutoff=0.6, spam_cutoff=0.7), Settings(engine="bernoulli")]
    replayed_alone = [trials.online(mail, each).verdicts[each.engine] for each in choices]
    monkeypatch.setattr(trials, "online", online := Mock(wraps=trials.online))

    outcomes = preview_settings(trained, choices)

    assert online.call_count == 1
    assert [(each.lost + each.caught, each.unsure) for each in outcomes] == [
        (said.count("spam"), said.count("unsure")) for said in replayed_alone
    ]


def test_a_retention_period_says_what_it_would_erase(trained, client, monkeypatch):
    add_mail(trained, [Mail("m", message("ham", 100 + n)) for n in range(2)])
    later = datetime.now(UTC) + timedelta(days=10)
    monkeypatch.setattr("spamfilter.app.messages.delete.now", lambda: later)
    assert "No message is that old" in text_of(client.get("/settings/preview?retention_days=11"))

    page = client.get("/settings/preview?retention_days=9")

    assert "2 messages are that old" in text_of(page, "#outcome")
    action, fields = form_in(page, SAVE)
    client.post(action, data=fields)
    assert trained.settings().retention_days == 9


def test_an_empty_account_can_save_too(account, client):
    page = client.get("/settings/preview?engine=bernoulli")
    assert "nothing to try them on" in text_of(page)
    action, fields = form_in(page, SAVE)
    client.post(action, data=fields)
    assert account.settings().engine == "bernoulli"


@pytest.mark.parametrize(
    ("name", "value"), [("ham_cutoff", "0.995"), ("spam_cutoff", "95"), ("alpha_adaptive", "nan")]
)
def test_a_bad_value_is_named_and_kept_in_the_form(account, client, name, value):
    page = client.get("/settings/preview", query_string={name: value})
    assert (page.status_code, TITLES[name] in text_of(page, "[role=alert]")) == (400, True)
    assert f'name="{name}" value="{value}"' in page.text
    assert client.post("/settings", data={name: value}).status_code == 400
    assert account.settings() == Settings()
