"""The tables of IMAP mailboxes. They know a message by its identity alone.

Where a column has a `key`, the code uses that, while stores and backups carry the column's name.
"""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Index,
    Integer,
    Table,
    Text,
    UniqueConstraint,
    false,
)

from spamfilter.store.schema import Moment, metadata, owner, part_of
from spamfilter.terms import now

mailboxes = Table(
    "imap_mailboxes",
    metadata,
    Column("id", Integer, primary_key=True),
    owner(),
    Column("name", Text, nullable=False),
    Column("host", Text, nullable=False),
    Column("port", Integer, nullable=False),
    Column("starttls", Boolean, nullable=False),
    Column("username", Text, nullable=False),
    Column("oauth", Boolean, nullable=False),
    Column("secret", Text, nullable=False),  # password, token command or grant, encrypted
    Column("chosen", JSON, key="named_folders", nullable=False),  # by the owner, for each place
    Column("plan", JSON, nullable=False),  # the folders, as the last connection test found them
    Column("confirmed", Boolean, nullable=False),  # its owner has seen the plan and agreed
    Column("moving", Boolean, nullable=False),
    Column("obstacle", Text, key="read_only_reason"),  # why nothing can be moved on this server
    Column("first_action", Integer),  # A resumed first sync keeps its action, to be undone as one.
    Column("created_at", Moment, nullable=False, default=now),
    Column("asked_at", Moment),  # when its owner last called for a sync
    Column("learned_at", Moment),  # the end of the first sync
    Column("synced_at", Moment),  # the start of the last sync that ended
    Column("error", Text),
    Column("oauth_provider", Text),  # If this is set, the secret is a grant, not a token command.
    Column("ham_folders", JSON, nullable=False, server_default="[]"),  # learned like an Archive
    Column("brings_back", Boolean, nullable=False, server_default=false()),  # good mail from Junk
    Column("downloaded", JSON, nullable=False, server_default="{}"),  # bytes, by the hour
    # Each name says whether it was left out for being like Junk, and not by its owner.
    Column("left_out_folders", JSON, nullable=False, server_default="{}"),
    UniqueConstraint("account_id", "name"),
    sqlite_autoincrement=True,
)

folders = Table(
    "imap_folders",
    metadata,
    Column("id", Integer, primary_key=True),
    owner(),
    part_of("imap_mailboxes", "mailbox_id", index=True),
    Column("name", Text, nullable=False),
    Column("place", Text, nullable=False),  # what it is for: see imap/places.py
    Column("uidvalidity", BigInteger, nullable=False),
    Column("next_uid", BigInteger, nullable=False),  # lower ones were listed already
    sqlite_autoincrement=True,
)

# What lies in a folder. With neither `queue` nor `delivery`, a copy was left out.
copies = Table(
    "imap_copies",
    metadata,
    part_of("imap_folders", "folder_id", primary_key=True),
    Column("uid", BigInteger, primary_key=True, autoincrement=False),
    owner(),
    Column("queue", Text),  # why it is to be fetched
    Column("delivery", Text),
    Column("flagged_deleted", Boolean, nullable=False),
    Column("arrived_at", Moment),  # if it was known when it was queued
    Column("new_since", Moment),  # what arrived before this was old when it was queued
    Column("drops", Integer, nullable=False, server_default="0"),  # connections lost over it
    Column("dropped_at", Moment),
    Column("marked_junk", Boolean),  # by a mail program; null until a sync has looked
    Index("imap_copies_by_delivery", "delivery"),
)

# One arrival of a message in a mailbox, followed from folder to folder. It outlasts its copies.
deliveries = Table(
    "imap_deliveries",
    metadata,
    part_of("imap_mailboxes", "mailbox_id", primary_key=True),
    Column("digest", Text, key="key", primary_key=True),  # a hash of identity and topmost Received
    owner(),
    Column("identity", Text, nullable=False),
    Column("news", Text, key="pending_event"),  # This is set until its copies have been looked at.
    Column("fresh", Boolean, key="may_auto_move", nullable=False),  # new: its verdict may move it
    Column("label", Text, key="handled_label"),  # the person's label that a sync last acted on
    Column("wanted", Text, key="move_target"),  # the place to which it is to be moved
    Column("came_from", Text),  # the place from which a label moves it, for an undo
    Column("begun", JSON(none_as_null=True), key="move_in_progress"),  # It may be half done.
    Column("side", Text),  # inbox, junk or unsure, when it was last on one side only
    Column("folder", Text),  # the name of its folder on that side
    Column("first_side", Text),
    Column("fingerprint", Text),  # by which a copy is known without a download
    Column("size", BigInteger),  # It is null if the fingerprint may be shared.
    # It was starred and unread when it was first seen, as a rule would leave it.
    Column("came_starred", Boolean, nullable=False, server_default=false()),
    Index("imap_deliveries_by_fingerprint", "fingerprint"),
)

# Every message that was ever synced. It outlasts the message and the mailbox.
synced = Table(
    "imap_digests",
    metadata,
    owner(primary_key=True),
    Column("identity", Text, primary_key=True),
    Column("junked", Boolean, nullable=False),  # this filter moved it to Junk
)

# How many messages of an action were found in a folder, or moved to it from `source`.
action_folders = Table(
    "imap_action_folders",
    metadata,
    part_of("actions", "action_id", primary_key=True),
    Column("mailbox", Text, primary_key=True),  # The name is kept, as this outlasts the mailbox.
    Column("source", Text, primary_key=True),  # empty if there is none, or it is unknown
    Column("folder", Text, primary_key=True),
    owner(),
    Column("messages", Integer, nullable=False),
)
