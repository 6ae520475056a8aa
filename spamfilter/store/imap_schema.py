"""The tables of IMAP mailboxes. They know a message by its digest alone."""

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
)

from spamfilter.store.schema import Moment, metadata, now, owner, part_of

imap_mailboxes = Table(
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
    Column("secret", Text, nullable=False),  # the password or token command, encrypted
    Column("plan", JSON, nullable=False),  # the folders, as the last connection test found them
    Column("confirmed", Boolean, nullable=False),  # its owner has seen the plan and agreed
    Column("moving", Boolean, nullable=False),
    Column("obstacle", Text),  # why nothing can be moved on this server
    Column("move", JSON(none_as_null=True)),  # the move that has begun and may not have ended
    Column("created_at", Moment, nullable=False, default=now),
    Column("learned_at", Moment),  # the end of the first sync
    Column("synced_at", Moment),
    Column("error", Text),
    UniqueConstraint("account_id", "name"),
    sqlite_autoincrement=True,
)

imap_folders = Table(
    "imap_folders",
    metadata,
    Column("id", Integer, primary_key=True),
    owner(),
    part_of("imap_mailboxes", "mailbox_id", index=True),
    Column("name", Text, nullable=False),
    Column("place", Text, nullable=False),  # inbox, junk or archive
    Column("uidvalidity", BigInteger, nullable=False),
    Column("next_uid", BigInteger, nullable=False),  # lower ones were listed already
    Column("size", Integer, nullable=False),  # messages, at that listing
    sqlite_autoincrement=True,
)

# What lies in a folder. With neither `queue` nor `identity`, a copy was left out.
imap_copies = Table(
    "imap_copies",
    metadata,
    part_of("imap_folders", "folder_id", primary_key=True),
    Column("uid", BigInteger, primary_key=True, autoincrement=False),
    owner(),
    Column("queue", Text),  # why it is to be fetched
    Column("identity", Text),
    Column("flagged_deleted", Boolean, nullable=False),
    Index("imap_copies_by_identity", "identity"),
)

# What is known of a message in one mailbox. It outlasts the message's copies.
imap_messages = Table(
    "imap_messages",
    metadata,
    part_of("imap_mailboxes", "mailbox_id", primary_key=True),
    Column("identity", Text, primary_key=True),
    owner(),
    Column("places", Text, nullable=False),  # where it was last known to be
    Column("changed_at", Moment),  # set while its copies may disagree with `places`
    Column("label", Text),  # the person's label that was last seen to
    Column("wanted", Text),  # the place to which it is to be moved
    Column("came_from", Text),  # the place from which a label moved it, for an undo
)

# Every message that was ever synced. It outlasts the message and the mailbox.
imap_digests = Table(
    "imap_digests",
    metadata,
    owner(primary_key=True),
    Column("identity", Text, primary_key=True),
    Column("junked", Boolean, nullable=False),  # this filter moved it to Junk
)
