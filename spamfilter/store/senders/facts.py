"""What the store holds about some senders. Every classification asks, so it is SQL text."""

import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import sqlalchemy as sa

from spamfilter.store.database import ACCOUNT, Transaction
from spamfilter.store.schema import is_rescued, training_records
from spamfilter.store.senders.schema import (
    correspondents,
    has_gtube,
    sender_claims,
    sender_rules,
    sent_messages,
)
from spamfilter.store.site.schema import site_rules

# {patterns} and the like stand for the values in the JSON array of that name.
_FACTS = """
    SELECT 'rule', pattern, kind FROM sender_rules
    WHERE account_id = :account AND pattern IN ({patterns})
    UNION ALL SELECT 'site rule', pattern, kind FROM site_rules WHERE pattern IN ({patterns})
    UNION ALL SELECT CASE WHEN is_own THEN 'own' ELSE 'other' END, address,
        CASE WHEN is_recipient THEN 'recipient' END
    FROM correspondents WHERE account_id = :account AND address IN ({addresses})
    UNION ALL SELECT 'sent', key, domain FROM sent_messages
    WHERE account_id = :account AND key IN ({keys})
    UNION ALL SELECT 'own', lower(name), NULL FROM accounts WHERE id = :account
    UNION ALL SELECT 'own', address, NULL FROM addresses
    WHERE account_id = :account AND address IN ({addresses})
    UNION ALL SELECT 'passed', value, NULL FROM ({domains}) AS wanted WHERE EXISTS (
        SELECT 1 FROM sender_claims
        WHERE domain = value AND account_id = :account AND results LIKE '%pass%')
    UNION ALL SELECT 'rescued', sender_address, NULL FROM training_records
    CROSS JOIN messages CROSS JOIN models
    WHERE training_records.account_id = :account AND training_records.rescued AND NOT left_out
    AND messages.id = message_id AND messages.label = 'ham' AND models.id = model_id AND live
    UNION ALL SELECT 'servers', detected, NULL FROM trusted_servers WHERE account_id = :account"""
_SPAM = """
    SELECT DISTINCT sender_address, results FROM messages
    JOIN sender_claims ON sender_claims.message_id = messages.id
    WHERE messages.account_id = :account AND label = 'spam' AND sender_address IN ({addresses})
    AND NOT EXISTS (
        SELECT 1 FROM training_records JOIN models ON models.id = model_id
        WHERE training_records.message_id = messages.id AND left_out AND live)"""
# One good label outweighs five earlier ones of spam. Against more, it is likelier to be a slip.
_GOOD_OF_LATE = """
    SELECT sender_address FROM messages
    WHERE account_id = :account AND sender_address IN ({addresses}) GROUP BY sender_address
    HAVING count(*) FILTER (WHERE label = 'spam') <= 5 * count(*) FILTER (WHERE label = 'ham')
    AND max(coalesce(arrived_at, stored_at)) FILTER (WHERE label = 'spam')
        < max(coalesce(arrived_at, stored_at)) FILTER (WHERE label = 'ham')"""
_SPAM_SUBJECTS = """
    SELECT DISTINCT subject FROM messages
    WHERE account_id = :account AND label = 'spam' AND subject IN ({subjects})"""
_EXIST = sa.select(
    *(
        sa.exists().where(table.c.account_id == ACCOUNT)
        for table in (sender_rules, correspondents, sent_messages)
    ),
    sa.exists().where(sender_claims.c.account_id == ACCOUNT, has_gtube),
    sa.exists().where(training_records.c.account_id == ACCOUNT, is_rescued),
    sa.exists().select_from(site_rules),
)
_VALUES = {
    "sqlite": "SELECT value FROM json_each(:{})",
    "postgresql": "SELECT value FROM json_array_elements_text(CAST(:{} AS json))",
}


@dataclass
class SenderFacts:
    """The rows that bear on some senders."""

    rules: dict[str, str] = field(default_factory=dict)  # pattern: kind
    site_rules: dict[str, str] = field(default_factory=dict)
    recipients: set[str] = field(default_factory=set)
    own_addresses: set[str] = field(default_factory=set)
    sent: dict[str, set[str]] = field(default_factory=dict)  # a Message-ID's key: its domains
    # Some server has once verified mail from each of these.
    passed_domains: set[str] = field(default_factory=set)
    rescued: set[str] = field(default_factory=set)  # the senders of all rescued mail, as stored
    detected_servers: str = ""


def about(
    tx: Transaction, patterns: Iterable[str], addresses: set[str], keys: Iterable[str]
) -> SenderFacts:
    """Look up rule patterns, addresses and the keys of Message-IDs, in one query."""
    facts = SenderFacts()
    domains = {address.rpartition("@")[2] for address in addresses}
    rows = _rows(tx, _FACTS, patterns=patterns, addresses=addresses, domains=domains, keys=keys)
    for table, key, value in rows:
        if table == "rule":
            facts.rules[key] = value
        elif table == "site rule":
            facts.site_rules[key] = value
        elif table == "sent":
            facts.sent.setdefault(key, set()).add(value)
        elif table == "passed":
            facts.passed_domains.add(key)
        elif table == "rescued":
            facts.rescued.add(key)
        elif table == "servers":
            facts.detected_servers = key
        else:
            if value:
                facts.recipients.add(key)
            if table == "own":
                facts.own_addresses.add(key)
    return facts


def results_of_spam(tx: Transaction, addresses: Iterable[str]) -> dict[str, list[str]]:
    """Return the distinct results of each address's spam, without labels that are left out."""
    found = defaultdict(list)
    for address, results in _rows(tx, _SPAM, addresses=addresses):
        found[address].append(results)
    return found


def good_of_late(tx: Transaction, addresses: Iterable[str]) -> set[str]:
    """Return those of these addresses whose little spam came before their latest good mail."""
    return {address for (address,) in _rows(tx, _GOOD_OF_LATE, addresses=addresses)}


def subjects_of_spam(tx: Transaction, subjects: Iterable[str]) -> set[str]:
    """Return those of these subjects that some message has which is labelled spam."""
    return {subject for (subject,) in _rows(tx, _SPAM_SUBJECTS, subjects=subjects)}


def exist(tx: Transaction) -> bool:
    """Return whether the account has any sent or rescued mail, or any rule can apply to it."""
    return any(tx.run(_EXIST)[0])


def _rows(tx: Transaction, sql: str, **lists: Iterable[str]) -> Any:
    values = {name: json.dumps(list(items)) for name, items in lists.items()}
    query = _statement(sql, tx.connection.dialect.name, *lists)
    return tx.run(query, **values)


@cache
def _statement(sql: str, dialect: str, *lists: str) -> sa.TextClause:
    return sa.text(sql.format_map({name: _VALUES[dialect].format(name) for name in lists}))
