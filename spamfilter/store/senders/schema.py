"""The tables about senders."""

from sqlalchemy import Boolean, Column, Index, Integer, Table, Text, false, text

from spamfilter.store.schema import Moment, flag, messages, metadata, owner, part_of, partial_index

# One row for each stored message. See mail/authentication.py.
sender_claims = Table(
    "sender_claims",
    metadata,
    part_of("messages", "message_id", primary_key=True),
    owner(),
    Column("domain", Text, nullable=False),
    Column("results", Text, nullable=False),
    Column("replies_to", Text, nullable=False),
    Column("has_gtube", Boolean, nullable=False, server_default=false()),
    *(Column(name, Text, nullable=False, server_default="") for name in ("name", "route")),
    Column("leads_to", Text, nullable=False, server_default=""),
    flag("has_program"),
    Column("bounced", Text, nullable=False, server_default=""),
    Column("imitates", Text),  # the known sender whom it imitates; noted when it is labelled spam
    Index("claims_by_domain", "account_id", "domain"),
)
has_gtube = text("has_gtube")
is_spam, has_pass = text("label = 'spam'"), text("results LIKE '%pass%'")
partial_index("gtube_claims", has_gtube, sender_claims.c.account_id)
partial_index("passes_by_domain", has_pass, sender_claims.c.domain, sender_claims.c.account_id)
partial_index(
    "imitations", text("imitates IS NOT NULL"), sender_claims.c.account_id, sender_claims.c.imitates
)
partial_index("spam_by_sender", is_spam, messages.c.account_id, messages.c.sender_address)

# What good mail and sent mail show of the senders. See app/scoring/known_senders.py.
known_senders = Table(
    "known_senders",
    metadata,
    owner(primary_key=True),
    Column("key", Text, primary_key=True),
    Column("value", Text, primary_key=True),
    Column("sources", Integer, nullable=False),  # the messages and addresses that show it
    sqlite_with_rowid=False,
)

# Server names stand between spaces.
trusted_servers = Table(
    "trusted_servers",
    metadata,
    owner(primary_key=True),
    Column("detected", Text, nullable=False),
    Column("detect_after", Integer, nullable=False),  # this many more messages
)

sender_rules = Table(
    "sender_rules",
    metadata,
    owner(primary_key=True),
    Column("pattern", Text, primary_key=True),  # an address or @domain
    Column("kind", Text, nullable=False),
    sqlite_with_rowid=False,
)

rule_changes = Table(
    "rule_changes",
    metadata,
    part_of("actions", "action_id", primary_key=True),
    Column("pattern", Text, primary_key=True),
    owner(),
    Column("old_kind", Text),
    Column("new_kind", Text),
    Index("rule_changes_by_pattern", "account_id", "pattern"),
)

# The addresses that the owner wrote to, and those that the owner wrote from.
correspondents = Table(
    "correspondents",
    metadata,
    owner(primary_key=True),
    Column("address", Text, primary_key=True),
    Column("is_recipient", Boolean, nullable=False),
    Column("is_own", Boolean, nullable=False),
    Column("written_at", Moment),  # last, if the mail had a date
    sqlite_with_rowid=False,
)

# A row for each domain that a sent message went to or came from.
sent_messages = Table(
    "sent_messages",
    metadata,
    owner(primary_key=True),
    Column("key", Text, primary_key=True),  # of its Message-ID
    Column("domain", Text, primary_key=True),
    sqlite_with_rowid=False,
)
