"""After any change, and before any background work, no verdict differs from `classify`."""

import csv
import random
from dataclasses import replace
from itertools import count
from unittest.mock import patch

import pytest

from spamfilter.app import staleness
from spamfilter.app.accounts.accounts import Account, Store
from spamfilter.app.accounts.addresses import add_address
from spamfilter.app.accounts.site_defaults import change_site_default
from spamfilter.app.backup import exports, snapshots
from spamfilter.app.digest import sending
from spamfilter.app.inbox import lists
from spamfilter.app.learning import site_model
from spamfilter.app.learning.labels import label_messages, undo_action
from spamfilter.app.messages.add import add_mail
from spamfilter.app.messages.delete import delete_messages
from spamfilter.app.nightly import job
from spamfilter.app.nightly.report import build_report
from spamfilter.app.scoring.classifier import classify_all
from spamfilter.app.senders import servers
from spamfilter.app.senders.rules import change_rules
from spamfilter.app.senders.sent import record_sent
from spamfilter.app.senders.site_rules import change_site_rules
from spamfilter.app.upkeep import reclassify
from spamfilter.importers import Mail
from spamfilter.store import messages, schema
from spamfilter.store.database import Database
from spamfilter.store.senders.schema import sender_rules
from spamfilter.terms import Verdict
from tests.support.made_up import borderline_mail, labelled_mail
from tests.support.senders import SERVER, received, sent
from tests.support.steps import reclassify_account, retrain_account, stored_states, train_on

BANK, FRIEND, SHOP = "desk@bank.example", "pal@home.example", "news@shop.example"
LENDER, SUPPLIER = "Quay Loans <desk@quayloans.example>", "sales@ironworks.example"


@pytest.fixture
def url(monkeypatch):
    monkeypatch.setenv("SPAMFILTER_TRUSTED_AUTHSERV", SERVER)
    monkeypatch.setenv("SPAMFILTER_SITE_MODEL", "true")
    monkeypatch.setattr(reclassify, "QUICKLY_RECLASSIFIED", 0)
    monkeypatch.setattr(reclassify, "NEAR", 1)
    monkeypatch.setattr(lists, "PAGE_SIZE", 3)
    return ""


class Owner:
    """An account whose verdicts are up to date, and each kind of change to it."""

    def __init__(self, store, seed):
        self.store, self.account, self.rng = store, store.account(), random.Random(seed)
        self.numbers = count(100, 10)
        for place, account in enumerate([self.account, *map(store.add_account, ("ann", "bob"))]):
            train_on(account, labelled_mail(11, start=20 * place))
        kinds = [(BANK, None), (FRIEND, "pass"), (FRIEND, "fail"), (SHOP, None), (SHOP, "pass")]
        self.add(received(*kind, like) for kind in kinds for like in ("ham", "spam"))
        change_rules(self.account, {BANK: "allow", FRIEND: "allow"})
        self.friends_mail = self.add([received(FRIEND, "pass"), received(FRIEND, None)])
        self.add_impersonations()
        site_model.rebuild(store, ())
        reclassify_account(self.account)

    def add(self, raws):
        return add_mail(self.account, [Mail("test", raw) for raw in raws]).ids

    def add_impersonations(self):
        """Store mail that pretends to be from senders who are known, or whom a change makes so."""
        self.lenders_mail = self.add([received(LENDER, "pass", "ham")])
        self.copies = self.add(
            [
                received("desk@quayloans.example", "fail", "ham"),
                received("desk@quay1oans.example", "pass", "ham"),
                received("Quay Loans <a@else.example>", like="ham") + b"https://else.example",
                received("sales@ironworks-billing.example", "pass", "ham"),
            ]
        )
        self.add([received("desk@quayloans.example", "pass")])
        label_messages(self.account, self.lenders_mail, "ham")

    def some(self, number):
        ids = sorted(stored_states(self.account))
        return self.rng.sample(ids, min(number, len(ids)))

    def reopen(self, **site):
        old = self.account.database
        database = Database(old.file, old.lock_timeout, old.site._replace(**site))
        old.close()
        self.store = Store(database, self.store.config)
        self.account = Account(database, self.account.id, self.account.name)

    def change_one_label(self):
        label_messages(self.account, self.some(1), self.rng.choice(["ham", "spam"]))

    def change_bulk_labels(self):
        add_mail(self.account, labelled_mail(3, start=next(self.numbers)))

    def change_by_forgetting(self):
        label_messages(self.account, lists.everything_in(self.account, "labelled")[:1], None)

    def change_by_undoing(self):
        entries = lists.history(self.account)
        undo_action(self.account, next(e.action.id for e in entries if not e.action.undone_at))

    def change_by_deleting_what_verified_a_domain(self):
        delete_messages(self.account, self.friends_mail[:1])

    def change_by_new_mail_that_verifies_a_domain(self):
        self.add(received(BANK, "pass") for _ in range(3))

    def change_a_rule(self):
        change_rules(self.account, {SHOP: self.rng.choice(["allow", "block"])})

    def change_a_site_rule(self):
        change_site_rules(self.store, {"@shop.example": self.rng.choice(["allow", "block"])})

    def change_a_setting(self):
        self.account.change_settings({"alpha_adaptive": self.rng.uniform(0.1, 2)})

    def change_a_site_default(self):
        change_site_default(self.store, "engine", self.rng.choice(["bernoulli", "complement"]))

    def change_an_address(self):
        add_address(self.account, BANK)

    def change_sent_mail(self):
        record_sent(self.account, [sent(SHOP)])

    def change_who_is_known_by_deleting(self):
        delete_messages(self.account, self.lenders_mail)

    def change_who_is_known_by_a_label(self):
        label_messages(self.account, self.copies[1:2], "ham")

    def change_who_is_known_by_sent_mail(self):
        record_sent(self.account, [sent(SUPPLIER)])

    def change_who_is_imitated(self):
        label_messages(self.account, self.copies[:1], "spam")

    def skew_the_model(self):
        """Score the mail by a model that no retrain or repair would give."""
        with self.account.write() as tx:
            skewed = {"slope": 1.0, "intercept": 5.0}
            tx.execute(
                schema.models.update().where(tx.owns(schema.models)).values(calibration=skewed)
            )
        reclassify_account(self.account)

    def change_by_retraining(self):
        self.skew_the_model()
        retrain_account(self.account)

    def change_the_site_model_before_a_night(self):
        train_on(self.store.account("ann"), labelled_mail(4, start=next(self.numbers)))
        site_model.rebuild(self.store, [self.account.id])

    def change_whether_there_is_a_site_model(self):
        self.reopen(site_model=not self.account.database.site.site_model)

    def change_the_trusted_servers(self):
        trusted = self.account.database.site.trusted_authserv
        self.reopen(trusted_authserv=() if trusted else (SERVER,))


CHANGES = [name for name in vars(Owner) if name.startswith("change_")]


@pytest.fixture
def owner_of(store):
    made = []
    yield lambda seed: made.append(Owner(store, seed)) or made[0]
    made[0].store.close()


def exact(account):
    with account.read() as tx:
        mail = [Mail(key, messages.raw(tx, key)) for key in messages.ids(tx)]
    results = classify_all(account, mail)
    return {m.source: (r.verdict, pytest.approx(r.score, abs=1e-4)) for m, r in results}


def as_stored(account):
    return {key: (state.verdict, state.score) for key, state in stored_states(account).items()}


def assert_shown_and_exported_exactly(account, file):
    right = exact(account)
    exports.verdicts(account, file)
    with file.open(encoding="utf-8-sig") as table:
        rows = csv.DictReader(table)
        assert {int(row["id"]): (row["verdict"], float(row["score"])) for row in rows} == right
    assert {r.id: (r.verdict, r.score) for r in lists.rows(account, list(right))} == right
    for name in Verdict:
        for row in lists.page(account, name).rows:
            assert (row.verdict, row.score) == right[row.id]
            assert (row.label or row.verdict) == name


def assert_acted_on_exactly(account):
    right, states = exact(account), stored_states(account)
    for name in Verdict:
        belong = {key for key, state in states.items() if (state.label or right[key][0]) == name}
        assert set(lists.everything_in(account, name)) == belong


@pytest.mark.parametrize("change", CHANGES)
def test_each_kind_of_change_leaves_no_stale_verdict_in_sight(owner_of, change, tmp_path):
    owner = owner_of(0)
    with owner.account.read() as tx:
        assert not staleness.is_stale(tx)

    getattr(owner, change)()

    assert as_stored(owner.account) != exact(owner.account), "the change must move some score"
    assert_shown_and_exported_exactly(owner.account, tmp_path / "verdicts.csv")
    assert_acted_on_exactly(owner.account)


@pytest.mark.parametrize("seed", range(4))
def test_nor_does_any_run_of_changes_and_partial_work(owner_of, seed, tmp_path):
    owner = owner_of(seed)
    for change in owner.rng.choices(CHANGES, k=12):
        getattr(owner, change)()
        assert_shown_and_exported_exactly(owner.account, tmp_path / "verdicts.csv")
        if (chance := owner.rng.random()) < 0.3:
            assert_acted_on_exactly(owner.account)
        elif chance < 0.6:
            reclassify.reclassify_as_marked(owner.account)


def test_newly_detected_servers_leave_no_stale_verdict_in_sight(owner_of, tmp_path):
    owner = owner_of(0)
    with owner.account.write() as tx:
        tx.execute(sender_rules.delete())
    owner.reopen(trusted_authserv=None)
    reclassify_account(owner.account)
    with patch.object(servers, "_detect", return_value=(SERVER, 0)):
        servers.update_servers(owner.account)

    assert as_stored(owner.account) != exact(owner.account)
    assert_shown_and_exported_exactly(owner.account, tmp_path / "verdicts.csv")


def test_a_restored_store_is_as_stale_as_it_was(owner_of, tmp_path, monkeypatch):
    owner = owner_of(0)
    owner.change_a_rule()
    snapshots.write(owner.store, tmp_path / "mail.backup")
    monkeypatch.setenv("SPAMFILTER_HOME", str(tmp_path / "restored"))

    snapshots.restore(tmp_path / "mail.backup")

    with Store.open() as restored:
        account = restored.account()
        assert as_stored(account) != exact(account)
        assert_shown_and_exported_exactly(account, tmp_path / "verdicts.csv")
        assert_acted_on_exactly(account)


@pytest.fixture
def junked(account):
    """Mail from one shop, all of which is in Spam."""
    ids = add_mail(account, [Mail("test", received(SHOP, "pass")) for _ in range(30)]).ids
    assert set(ids) <= set(lists.everything_in(account, "spam"))
    return ids


def test_emptying_spam_spares_a_sender_who_was_just_allowed(account, junked):
    change_rules(account, {SHOP: "allow"})

    delete_messages(account, lists.everything_in(account, "spam"))

    assert len(lists.rows(account, junked)) == len(junked)


def test_a_page_of_spam_holds_none_of_a_sender_who_was_just_allowed(account, junked):
    change_rules(account, {SHOP: "allow"})

    page = lists.page(account, "spam")

    assert [row.label for row in page.rows] == ["spam"] * lists.PAGE_SIZE


def test_a_digest_lists_none_of_a_sender_who_was_just_allowed(store, account, junked):
    config = replace(store.config, public_url="http://localhost", smtp_host="x", smtp_from="a@b.c")
    change_rules(account, {SHOP: "allow"})

    assert sending.send_digest(replace(store, config=config), account)[0] == 0


def test_the_report_offers_no_rescue_of_a_sender_who_was_just_blocked(store, account, junked):
    change_rules(account, {SHOP: "allow"})
    job.run(store)
    assert build_report(account).to_rescue.total == len(junked)

    change_rules(account, {SHOP: "block"})

    assert build_report(account).to_rescue == ([], 0)


@pytest.mark.parametrize("name", ["unsure", "spam"])
def test_paging_while_scores_lag_shows_all_that_stays_in_the_list_once(account, name):
    add_mail(account, [Mail("test", raw) for raw in borderline_mail()])
    account.change_settings({"ham_cutoff": 0.001, "spam_cutoff": 0.999})
    reclassify_account(account)
    before = lists.everything_in(account, name)
    label_messages(account, lists.everything_in(account, "unsure")[::9], "ham")
    right, states = exact(account), stored_states(account)
    staying = [key for key in before if (states[key].label or right[key][0]) == name]
    assert 3 * lists.PAGE_SIZE < len(staying) < len(before)

    shown = []
    while (page := lists.page(account, name, at=len(shown))).total > len(shown):
        shown += [row.id for row in page.rows]

    assert shown == staying


def test_a_forgotten_labels_verdict_notes_the_site_settings_that_it_follows(owner_of):
    owner = owner_of(0)
    label_messages(owner.account, owner.friends_mail[:1], "ham")
    owner.change_the_trusted_servers()

    label_messages(owner.account, owner.friends_mail[:1], None)

    with owner.account.read() as tx:
        assert staleness.marks(tx).everything
        assert not staleness.is_reconfigured(tx)


def test_an_import_that_verifies_a_domain_ends_with_no_stale_verdict(owner_of, cli, tmp_path):
    owner = owner_of(0)
    files = [tmp_path / f"{number}.eml" for number in range(3)]
    for file in files:
        file.write_bytes(received(BANK, "pass"))

    cli("import", *files)

    assert as_stored(owner.account) == exact(owner.account)
