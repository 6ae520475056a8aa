"""What any release stored must open, whole, in every later one."""

import lzma
import sqlite3
import zlib
from contextlib import closing
from pathlib import Path

import pytest

from spamfilter.app import staleness
from spamfilter.app.accounts import credentials
from spamfilter.app.accounts.accounts import Store
from spamfilter.app.inbox import lists
from spamfilter.app.learning.labels import undo_action
from spamfilter.app.scoring.classifier import classify
from spamfilter.app.scoring.senders import stored_senders
from spamfilter.app.senders.known import update_known_senders
from spamfilter.mail import identity_of, parse
from spamfilter.store import messages
from spamfilter.store.migrate import known_revisions
from spamfilter.store.model import generations
from spamfilter.store.senders import known
from spamfilter.tokens import Tokenizer
from tests.support.command_line import run, run_json
from tests.support.senders import SERVER, received
from tests.support.store_contents import PASSWORD, contents, kept_contents

FORMATS = sorted(Path(__file__).parent.glob("[0-9]*"))
each_format = pytest.mark.parametrize("kept", FORMATS, ids=lambda folder: folder.name)


def assert_whole_and_usable(kept):
    with Store.open() as store:
        assert contents(store) == kept_contents(kept)
        assert credentials.password_matches(store.account("other"), PASSWORD)
        run("check")
        undo_action(store.account(), lists.history(store.account())[0].action.id)
    for command in ("report", "nightly", "check"):
        run(command)


def test_todays_format_is_kept():
    assert FORMATS[-1].name == known_revisions()[-1], "run: python -m tests.formats.make"


@each_format
def test_a_kept_store_opens(kept, home):
    home.mkdir()
    (home / "spamfilter.db").write_bytes(lzma.decompress((kept / "sample.db.xz").read_bytes()))

    assert_whole_and_usable(kept)


@each_format
def test_a_kept_backup_restores(kept, database_url, monkeypatch):
    monkeypatch.setenv("SPAMFILTER_DATABASE", database_url)

    run("restore", kept / "sample.backup")

    assert_whole_and_usable(kept)


@pytest.mark.parametrize("how", ["opened", "restored"])
def test_the_first_releases_store_records_nothing_has_no_operator_and_can_be_searched(home, how):
    if how == "restored":
        run("restore", FORMATS[0] / "sample.backup")
    else:
        home.mkdir()
        kept = lzma.decompress((FORMATS[0] / "sample.db.xz").read_bytes())
        (home / "spamfilter.db").write_bytes(kept)

    with Store.open() as store:
        accounts = [store.add_account("newcomer"), *store.accounts()]
        assert {(a.settings().record_days, *a.access()) for a in accounts} == {(0, False, False)}
        account = store.account()
        key = lists.everything_in(account, "labelled")[0]
        mail = parse(lists.raw(account, key))
        query = f'id:{mail.header("message-id")} to:"{mail.header("to")}"'
        assert lists.everything_in(account, "all", query) == [key]


def test_a_store_of_the_first_release_scores_at_once_and_is_tokenised_again_at_night(home):
    home.mkdir()
    (home / "spamfilter.db").write_bytes(
        lzma.decompress((FORMATS[0] / "sample.db.xz").read_bytes())
    )

    def state():
        with Store.open() as store, store.account().read() as tx:
            ids = messages.ids(tx)
            identities = [identity_of(messages.raw(tx, key)) for key in ids]
            assert messages.find(tx, identities) == dict(zip(identities, ids, strict=True))
            spam = next(m.id for m in messages.labelled(tx) if m.label == "spam")
            return generations.live(tx).fingerprint, identities, messages.raw(tx, spam)

    fingerprint, identities, spam = state()
    assert fingerprint.startswith("2")
    assert run_json("classify", "-", given=spam)[0]["score"] > 0
    run("import", "-", given=b"Subject: new\n\nmail")
    run("check")

    run("nightly")

    assert state()[0] == fingerprint.replace("2", Tokenizer().fingerprint)
    assert set(identities) < set(state()[1])
    assert run_json("classify", "-", given=spam)[0]["score"] > 0
    run("check")


def test_a_released_stores_mail_gets_its_senders_verified(home, monkeypatch):
    home.mkdir()
    file = home / "spamfilter.db"
    file.write_bytes(lzma.decompress((FORMATS[0] / "sample.db.xz").read_bytes()))
    reply = "In-Reply-To: <1@firm.example>\n"
    with closing(sqlite3.connect(file)) as released, released:
        for message_id, outcome in ((1, "pass"), (2, "fail")):
            row = zlib.compress(received("a@bank.example", outcome, headers=reply)), message_id
            released.execute("UPDATE contents SET compressed = ? WHERE message_id = ?", row)
        released.execute("UPDATE messages SET sender_address = 'a@bank.example' WHERE id < 3")
        released.execute("UPDATE contents SET compressed = x'00' WHERE message_id = 3")
    monkeypatch.setenv("SPAMFILTER_TRUSTED_AUTHSERV", SERVER)

    with Store.open() as store, store.account().read() as tx:
        found = [sender.verification for sender in stored_senders(tx, [1, 2, 3])]

    assert found == ["verified", "failed", "unknown"]
    # Migration 0006 reads headers with today's code, which must go on giving these very values.
    with closing(sqlite3.connect(file)) as migrated:
        query = "SELECT domain, results, replies_to FROM sender_claims WHERE message_id = 1"
        claim = migrated.execute(query).fetchone()
    assert claim == ("bank.example", f"{SERVER}=dkim:pass,dmarc:pass,spf:pass", "ee27ff365355c864")


@pytest.mark.parametrize("kept", [f for f in FORMATS if f.name < "0016"], ids=lambda f: f.name)
def test_the_migration_that_indexes_known_senders_protects_them_at_once(kept, home, monkeypatch):
    good = received('Quay Bank <"desk"@quaybank.example>', "pass", "ham")
    first = "(SELECT min(id) FROM messages WHERE label = 'ham' AND account_id = 1)"
    new_bytes = f"UPDATE contents SET compressed = x'{zlib.compress(good).hex()}'"
    open_kept(home, kept, f"{new_bytes} WHERE message_id = {first}")
    monkeypatch.setenv("SPAMFILTER_TRUSTED_AUTHSERV", SERVER)
    copies = [
        received("desk@quaybank.example", "fail", "ham"),
        received("desk@quaybnak.example", "pass", "ham"),
        received("Quay Bank <a@else.example>", "pass", "ham", "Reply-To: b@else.example\n"),
    ]

    with Store.open() as store:
        found = [classify(store.account(), raw).impersonation for raw in copies]
        with store.account().read() as tx:
            migrated = known.whole(tx)
        update_known_senders(store.account())
        with store.account().read() as tx:
            assert known.whole(tx) == migrated

    assert [each.known for each in found] == ["quaybank.example"] * 3


def open_kept(home, kept, *statements):
    home.mkdir()
    file = home / "spamfilter.db"
    file.write_bytes(lzma.decompress((kept / "sample.db.xz").read_bytes()))
    with closing(sqlite3.connect(file)) as store, store:
        return [store.execute(statement).fetchall() for statement in statements]


@each_format
def test_migrating_keeps_every_stored_verdict(kept, home):
    verdicts = "SELECT id, verdict, score FROM messages ORDER BY id"
    (before,) = open_kept(home, kept, verdicts)

    run("check")

    with closing(sqlite3.connect(home / "spamfilter.db")) as store:
        assert store.execute(verdicts).fetchall() == before


def test_an_upgrade_drops_the_stored_ranking_of_tokens(home):
    def has_table():
        with closing(sqlite3.connect(home / "spamfilter.db")) as store:
            return bool(store.execute("PRAGMA table_info(strong_tokens)").fetchall())

    home.mkdir()
    kept = Path(__file__).parent / "0013" / "sample.db.xz"
    (home / "spamfilter.db").write_bytes(lzma.decompress(kept.read_bytes()))
    assert has_table()
    run("stats")
    assert not has_table()


def test_packing_anew_keeps_every_count(home):
    counts = "SELECT * FROM word_counts"
    (before,) = open_kept(home, FORMATS[0].with_name("0012"), counts)

    run("check")

    with closing(sqlite3.connect(home / "spamfilter.db")) as store:
        assert sorted(store.execute(counts)) == sorted(before)
        assert len(set(store.execute("SELECT stamp FROM accounts"))) == 2


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE vectors SET ids = CAST(x'ff80' AS TEXT) WHERE message_id = 2",
        "UPDATE vectors SET fingerprint = CAST(x'ff80' AS TEXT) WHERE message_id = 2",
        "UPDATE model_blocks SET counts = x'0102', correction = 7 WHERE block = 0",
    ],
)
def test_a_released_store_with_damage_still_opens_to_be_repaired(home, damage):
    open_kept(home, FORMATS[0], damage)

    assert "spamfilter repair" in run("check", status=1).stderr
    run("repair")
    run("check")


@pytest.mark.parametrize("kept", FORMATS[:3], ids=lambda folder: folder.name)
def test_an_upgrade_trusts_no_stored_verdict(kept, home):
    unmarked = "DELETE FROM pending_work" if kept.name > "0004" else "SELECT 1"
    open_kept(home, kept, unmarked, "UPDATE messages SET verdict = 'spam', score = 50")

    with Store.open() as store:
        account = store.account()
        with account.read() as tx:
            assert staleness.is_stale(tx)
        for row in lists.rows(account, lists.everything_in(account, "spam")):
            assert (row.label or classify(account, lists.raw(account, row.id)).verdict) == "spam"


@pytest.mark.parametrize("kept", FORMATS[:3], ids=lambda folder: folder.name)
def test_an_upgraded_store_knows_ordinary_mail_at_once_and_is_due_a_retrain(kept, home):
    open_kept(home, kept)
    offer = b"""Subject: Special offer: save now\n
        Click here to claim your free gift and save on your next order. This offer is only for a
        limited time. Sign in to your account to see it. You can unsubscribe from our offers at any
        time. Read our privacy policy and terms of service. All rights reserved."""

    [why] = run_json("explain", "-", given=offer)

    assert [t["evidence"] < 0 for t in why["tokens"] if t["field"] == "ordinary"] == [True]
    assert run_json("stats")[0]["retrain_due"]


def test_a_released_stores_addresses_stay_and_can_be_shared(home):
    given = "INSERT INTO addresses SELECT 'info@a.test', id FROM accounts WHERE name = 'other'"
    open_kept(home, FORMATS[0].with_name("0013"), given)
    assert "default and other" in run("account", "address", "add", "default", "info@a.test").stdout


def test_a_message_that_an_old_python_misread_is_still_recognised(home):
    raw = b"To: a,\nb@example.org\nSubject: badly folded\n\nHello"
    open_kept(
        home,
        FORMATS[0],
        f"UPDATE contents SET compressed = x'{zlib.compress(raw).hex()}' WHERE message_id = 1",
        f"UPDATE messages SET identity = '1:{'ab' * 32}', size = {len(raw)} WHERE id = 1",
    )
    assert "1 stored already" in run("import", "-", given=raw).stdout
    run("check")
