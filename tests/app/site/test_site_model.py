from dataclasses import replace

import numpy as np
import pytest
import sqlalchemy as sa

from spamfilter.app.accounts.accounts import Store
from spamfilter.app.doctor import check_labels
from spamfilter.app.inbox import lists, sample
from spamfilter.app.learning import site_model
from spamfilter.app.messages.add import add_mail, forget_message
from spamfilter.app.messages.delete import delete_messages
from spamfilter.app.nightly import job
from spamfilter.app.scoring import score
from spamfilter.app.scoring.classifier import LoadedMessage, classify, classify_all, score_stored
from spamfilter.app.scoring.explanation import explain
from spamfilter.app.upkeep.refresh import refresh
from spamfilter.bayes import site
from spamfilter.bayes.batch import Batch
from spamfilter.bayes.padding import Padding
from spamfilter.bayes.site import SiteOpinion
from spamfilter.importers import Mail
from spamfilter.store.site import model as stored
from spamfilter.store.site.schema import site_tokens
from tests.support.command_line import run, run_json
from tests.support.made_up import labelled_mail, message
from tests.support.nights import newsletter, store_unlabelled
from tests.support.recipes import recipe
from tests.support.steps import id_of, learn, reclassify_account

SPAM, HAM = message("spam", 900), message("ham", 900)


def build(store):
    site_model.rebuild(store, ())


def site_term(account, raw, engine=None):
    found = [t.evidence for t in explain(account, raw, engine).tokens if t.field == "site"]
    return found[0] if found else None


def knows(account, word):
    """Whether the word scores otherwise than one that nobody holds."""
    one, other = (site_term(account, f"\ncash {each} lunch".encode()) for each in (word, "unheld"))
    return one != other


def stored_result(account, raw):
    row = lists.row(account, id_of(account, raw))
    return row.verdict, row.score


def test_a_newcomer_is_asked_for_labels_only_if_the_site_does_not_cover_them(
    store, colleagues, empty
):
    def asked():
        trained = run("train", "--spam", "-", given=SPAM)
        return "label at least" in trained.stderr, check_labels(empty).level == "warning"

    assert asked() == (True, True)
    build(store)
    assert asked() == (False, False)
    empty.change_settings({"engine": "multinomial"})
    assert asked() == (True, True)


def test_the_site_does_not_bring_discounted_padding_back_in(colleagues, monkeypatch):
    inputs = LoadedMessage(colleagues[0], SPAM).score().inputs
    site = SiteOpinion(np.full(2, -4.0), np.zeros(2 * len(inputs.vectors[0].ids)), np.ones(2))
    vectors = Batch.of([*inputs.vectors] * 2)
    twice = replace(inputs, vectors=vectors, ordinary=lambda at: inputs.ordinary(0 * at), site=site)
    padding = Padding(np.array([0.0, 9.0]), *[np.array([False, True])] * 2)
    monkeypatch.setattr(score, "find_padding", lambda *_: padding)

    plain, padded = score.score(twice).terms[score.SITE].amounts

    assert plain < padded == 0


def test_a_message_scores_the_same_among_good_mail_and_spam_as_alone(store, colleagues, empty):
    build(store)
    raws = [HAM, SPAM, b"", message("ham", 901), message("spam", 901)]

    together = [result.score for _, result in classify_all(empty, [Mail("t", r) for r in raws])]

    assert together == pytest.approx([classify(empty, raw).score for raw in raws])
    assert together[0] < 0 < together[1]


def test_a_newcomer_gets_verdicts_after_one_night_from_one_term(store, colleagues, empty):
    store_unlabelled(empty, SPAM, HAM)
    assert classify(empty, SPAM).verdict == "unsure"

    assert not any(outcome.error for outcome in job.run(store))

    for raw, verdict in ((SPAM, "spam"), (HAM, "ham")):
        why = explain(empty, raw)
        assert (why.verdict, why.note) == (verdict, None)
        assert [(t.token, t.evidence) for t in why.tokens if t.evidence] == [
            ("site:model", why.score)
        ]
        assert not any(t.spam_messages or t.ham_messages for t in why.tokens)
        assert stored_result(empty, raw) == (verdict, why.score)
    assert lists.page(empty, "all").labels_needed is None
    assert classify(empty, b"\nunheard words").verdict == "unsure"
    assert site_term(empty, SPAM, "multinomial") is None
    assert classify(empty, SPAM, "multinomial").verdict == "unsure"


class TestOnEachDatabase:
    @pytest.fixture
    def url(self, url, database_url):
        return database_url

    def test_every_way_to_a_verdict_gives_the_same_sum(self, store, colleagues, monkeypatch):
        monkeypatch.setattr(stored, "PAGE", 50)
        ann = colleagues[0]
        ann.change_settings({"stemming": True})
        refresh(ann)
        build(store)
        build(store)
        raws = [SPAM, HAM, b"Subject:\n\n"]
        whys = [explain(ann, raw) for raw in raws]
        expected = [(why.verdict, pytest.approx(why.score, abs=1e-12)) for why in whys]
        assert site_term(ann, SPAM) > 0
        assert whys[0].prior + sum(t.evidence for t in whys[0].tokens) == pytest.approx(
            whys[0].score
        )

        results = classify_all(ann, [Mail("test", raw, None) for raw in raws])
        assert [(result.verdict, result.score) for _, result in results] == expected
        ids = store_unlabelled(ann, *raws)
        assert [stored_result(ann, raw) for raw in raws] == expected
        reclassify_account(ann)
        assert [stored_result(ann, raw) for raw in raws] == expected
        with ann.read() as tx:
            assert [(each.verdict, each.score) for each in score_stored(tx, ids)] == expected
            assert len(stored.model_ids(tx)) == 1
        learn(ann, SPAM, "ham")
        forget_message(ann, SPAM)
        assert [stored_result(ann, raw) for raw in raws] == expected

    def test_a_backup_carries_the_model_and_the_rules(
        self, store, colleagues, tmp_path, monkeypatch
    ):
        build(store)
        run("senders", "block", "--site", "@bad.example")
        before = classify(colleagues[0], SPAM).score
        run("backup", tmp_path / "backup")
        monkeypatch.setenv("SPAMFILTER_DATABASE", f"sqlite:///{tmp_path}/restored.db")
        run("restore", tmp_path / "backup")
        assert run_json("--account", "ann", "classify", "-", given=SPAM)[0]["score"] == before
        assert run_json("senders", "list", "--site") == [
            {"pattern": "@bad.example", "kind": "block"}
        ]


def test_a_token_counts_only_if_two_other_accounts_hold_it(store, colleagues, empty):
    ann, bob, cy = colleagues
    learn(bob, message("spam", 800, "merger"), "spam")
    build(store)
    assert [knows(one, "merger") for one in (ann, cy, empty)] == [False] * 3

    learn(cy, message("spam", 801, "merger"), "spam")
    build(store)
    assert [knows(one, "merger") for one in (ann, empty)] == [True, True]


def test_labelling_a_probe_tells_nothing_of_one_colleagues_words(store, colleagues):
    ann, bob, _ = colleagues
    probe, seen = message("ham", 700, "merger"), []
    learn(ann, probe, "ham")
    for words in ("takeover", "merger"):
        learn(bob, secret := message("spam", 800, f"the {words} and"), "spam")
        build(store)
        seen.append([explain(ann, raw) for raw in (probe, b"\nmerger", SPAM)])
        delete_messages(bob, [id_of(bob, secret)])

    assert seen[0] == seen[1]
    assert site_term(ann, b"\nmerger") == 0


def test_two_accounts_learn_nothing_from_each_other_but_protect_a_third(store, colleagues, empty):
    colleagues.pop().delete()
    build(store)
    assert [site_term(account, SPAM) for account in colleagues] == [None, None]
    assert classify(empty, SPAM).verdict == "spam"


@pytest.mark.parametrize("way_out", ["delete", "remove", "opt out"])
def test_mail_leaves_the_model_by_the_next_night(store, colleagues, empty, way_out):
    _, bob, cy = colleagues
    for account in (bob, cy):
        learn(account, secret := message("spam", 800, "merger"), "spam")
    build(store)
    assert knows(empty, "merger")

    if way_out == "delete":
        delete_messages(bob, [id_of(bob, secret)])
    elif way_out == "remove":
        bob.delete()
    else:
        command = recipe("site_model off", "running-it-for-others.md").replace(
            "alice@example.org", "bob"
        )
        run(*command.split()[1:])
        assert site_term(bob, SPAM) is None
    job.run(store, [empty])

    assert not knows(empty, "merger")
    assert classify(empty, SPAM).verdict == "spam"


def test_a_night_for_one_account_leaves_the_others_to_their_next_refresh(store, colleagues, empty):
    store_unlabelled(empty, SPAM)
    run("--account", "ann", "nightly")
    assert refresh(empty).reclassified.changed == 1


def test_a_colleague_who_labels_everything_wrongly_is_left_out(store, colleagues, empty):
    colleagues[0].change_settings({"site_model": False})
    build(store)
    without = site_term(empty, SPAM)
    colleagues[0].change_settings({"site_model": True})
    opposite = {"spam": "ham", "ham": "spam"}
    add_mail(colleagues[0], [Mail("test", m.raw, opposite[m.label]) for m in labelled_mail(12)])
    build(store)
    assert site_term(empty, SPAM) == pytest.approx(without, rel=0.05)

    colleagues[1].delete()  # and now nobody can say who is right
    build(store)
    assert site_term(empty, SPAM) is None


def test_the_term_fades_and_an_empty_junk_folder_is_carried(store, colleagues, empty, monkeypatch):
    monkeypatch.setattr(site, "FADED_AT", 8)
    build(store)
    add_mail(empty, labelled_mail(8, start=100)[:8])
    refresh(empty)
    assert [classify(empty, raw).verdict for raw in (SPAM, HAM)] == ["spam", "ham"]
    terms = []
    for number in range(8):
        terms.append(site_term(empty, SPAM))
        learn(empty, message("spam", 100 + number), "spam")
    assert terms[0] > terms[3] > terms[7]
    assert site_term(empty, SPAM) is None


def test_one_rescue_from_junk_protects_a_newcomers_like_mail(store, colleagues, empty):
    build(store)
    assert classify(empty, newsletter(1, "tuesday")).verdict == "spam"
    learn(empty, newsletter(1, "monday"), "ham")
    assert classify(empty, newsletter(1, "tuesday")).verdict != "spam"
    assert classify(empty, SPAM).verdict == "spam"


def test_the_sample_mail_is_not_shared(store, empty):
    for name in ("ann", "bob"):
        sample.load(store.add_account(name))
    build(store)
    assert site_term(empty, SPAM) is None


def test_turning_it_off_works_at_once_and_the_night_deletes_it(
    store, colleagues, empty, monkeypatch
):
    build(store)
    store_unlabelled(empty, SPAM)
    refresh(empty)
    assert "site_model" in run("settings").stdout
    monkeypatch.setenv("SPAMFILTER_SITE_MODEL", "false")

    with Store.open() as off:
        assert site_term(off.account(), SPAM) is None
        assert "site" not in run("settings").stdout
        refresh(off.account())
        assert stored_result(off.account(), SPAM)[0] == "unsure"
        job.run(off, [off.account()])
    with empty.read() as tx:
        assert not tx.rows(sa.select(site_tokens))


def test_a_failed_build_is_reported_and_the_accounts_have_their_night(
    store, colleagues, monkeypatch
):
    monkeypatch.setattr(site_model, "build", lambda _: 1 / 0)
    (outcome,) = job.run(store, colleagues[:1])
    assert outcome.error.startswith("The site model was not rebuilt.")
    assert outcome.figures.rescored == 24
