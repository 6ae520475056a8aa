"""The operator's allow and block rules, which hold for every user, below their own."""

from collections.abc import Mapping

from spamfilter.app import staleness
from spamfilter.app.accounts.accounts import Store
from spamfilter.app.scoring.senders import Rule
from spamfilter.app.senders.rules import in_order
from spamfilter.store.site import rules
from spamfilter.terms import NOBODY


def list_site_rules(store: Store) -> list[Rule]:
    """Return the rules, in the order of their domains."""
    with store.database.read(NOBODY) as tx:
        return in_order(rules.kinds(tx))


def change_site_rules(store: Store, kinds: Mapping[str, str | None]) -> None:
    """Give each pattern its kind of rule, or with None remove its rule.

    Each account's verdicts follow at its next refresh.
    """
    with store.database.write_site() as tx:
        rules.apply(tx, kinds)
        staleness.mark_site(tx)
