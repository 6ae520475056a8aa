import zlib
from dataclasses import replace
from datetime import UTC, datetime

import sqlalchemy as sa

from spamfilter.app.accounts.accounts import Store
from spamfilter.imap import mailboxes
from spamfilter.imap.connection.message_info import fingerprint_of
from spamfilter.imap.sync.download import SyncSummary
from spamfilter.imap.sync.run import sync
from spamfilter.store import migrate
from spamfilter.store.database import Database
from spamfilter.store.imap import deliveries, folders
from spamfilter.store.schema import accounts, contents
from tests.support.imap.steps import SPAM, label_of, raw

# A mailbox of the first release, in the middle of its first sync and of a move.
RELEASED = """
INSERT INTO imap_mailboxes (id, account_id, name, host, port, starttls, username, oauth, secret,
    chosen, plan, confirmed, moving, created_at)
    VALUES (1, 1, 'home', 'x.test', 993, false, 'me', false, '', '{}', '[]', true, true,
    '2026-01-01 00:00:00');
INSERT INTO imap_folders VALUES (1, 1, 1, 'Spam', 'junk', 7, 3);
INSERT INTO imap_copies VALUES (1, 1, 1, NULL, 'a', false), (1, 2, 1, 'first', NULL, false);
INSERT INTO imap_deliveries (mailbox_id, digest, account_id, identity, in_junk, fresh,
    wanted, begun)
    VALUES (1, 'a', 1, 'A', true, false, NULL, NULL), (1, 'c', 1, 'C', NULL, false, NULL, NULL),
    (1, 'b', 1, 'B', false, false, 'junk', '{"to": "junk"}')
"""
MESSAGE = sa.text("""
INSERT INTO messages (id, account_id, identity, origin, stored_at, size, sender, sender_address,
    subject, snippet, verdict, score)
    VALUES (:id, 1, :identity, 'imap', '2026-01-01 00:00:00', 1, '', '', '', '', 'unsure', 0)""")


def test_a_released_mailbox_keeps_its_queue_sides_and_moves(database_url):
    database = Database(database_url, 5)
    migrate.upgrade(database, "0004")
    with database.transaction(write=True) as connection:
        connection.execute(
            accounts.insert().values(id=1, name="default", settings={}, next_token_id=1)
        )
        for statement in RELEASED.split(";"):
            connection.exec_driver_sql(statement)
        for key, compressed in enumerate([zlib.compress(raw("spam0")), b"damaged"], 1):
            connection.execute(MESSAGE, {"id": key, "identity": " AB"[key]})
            connection.execute(
                contents.insert().values(message_id=key, account_id=1, compressed=compressed)
            )
    database.close()

    with Store.open(database_url) as store, store.account().read() as tx:
        record = mailboxes.named(store, store.account(), "home").record()
        found = deliveries.matching(tx, 1, sa.true())
        assert [copy[:4] for copy in folders.waiting(tx, 1)] == [
            (2, "first", None, datetime(2025, 12, 31, tzinfo=UTC))
        ]
    assert (record.ham_folders, record.brings_back, record.downloaded) == ([], False, {})
    assert {d.key: (d.side, d.folder, d.move_in_progress) for d in found} == {
        "a": ("junk", "Spam", None),
        "b": ("inbox", None, {"to": "junk"}),
        "c": (None, None, None),
    }
    fingerprints = {d.key: d.fingerprint for d in found}
    assert fingerprints == {"a": fingerprint_of(raw("spam0")), "b": None, "c": None}
    assert [d.key for d in found if d.may_auto_move] == ["b"]


def test_mail_that_left_junk_before_the_upgrade_is_no_rescue(account, person, mailbox):
    for name in SPAM[:2]:
        person.move(name, "Junk", "Trash")
    sync(mailbox)
    with mailbox.write() as tx:  # The migration finds no folder for mail that is out of sight.
        fingerprints = [fingerprint_of(raw(name)) for name in SPAM[:2]]
        gone = deliveries.find(tx, mailbox.id, fingerprints, by="fingerprint")
        deliveries.save(tx, mailbox.id, [replace(delivery, folder=None) for delivery in gone])
    person.client.create_folder("Kept")
    person.move("spam0", "Trash", "Kept")
    person.move("spam2", "Junk", "Kept")
    assert sync(mailbox) == SyncSummary(ham=1)

    person.move("spam1", "Trash", "Kept")
    assert sync(mailbox) == SyncSummary(ham=1)
    assert [label_of(account, name) for name in SPAM[:3]] == ["spam", "ham", "ham"]
