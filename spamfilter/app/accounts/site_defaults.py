"""The settings that every account has unless it sets its own."""

from spamfilter.app import staleness
from spamfilter.app.accounts.accounts import Store
from spamfilter.app.accounts.settings import NOT_FOR_SCORES, Settings, load_settings, with_changes
from spamfilter.errors import SpamFilterError
from spamfilter.store import accounts, site_values
from spamfilter.store.database import Transaction
from spamfilter.store.locks import lock
from spamfilter.terms import NOBODY


def site_defaults(store: Store) -> Settings:
    """Return the settings of an account that has changed none."""
    with store.database.read(NOBODY) as tx:
        return load_settings(tx)


def change_site_default(store: Store, field: str, value: object) -> list[str]:
    """Set a default, or with None take it away. Return the accounts that keep their own value."""
    if field == "digest_address":
        raise SpamFilterError("Each account has its own digest_address. Set it with --account.")
    keeping = []
    # Accounts are made under this lock, so none is missed.
    with lock(store.database, "migration"), store.database.write_site() as site:
        before, _ = accounts.setting_layers(site)
        defaults = with_changes({}, before, {field: value})
        site_values.save(site, site_values.DEFAULTS, defaults)
        for name, account_id in accounts.ids_by_name(site.connection).items():
            tx = Transaction(site.connection, account_id)
            _, own = accounts.setting_layers(tx)
            try:
                Settings().changed(defaults | own)
            except SpamFilterError as error:
                raise SpamFilterError(f"{error} Change the settings of {name} first.") from None
            if field in own:
                keeping.append(name)
            elif field not in NOT_FOR_SCORES:
                staleness.mark(tx)
    return keeping
