"""The operator's pages: accounts, their state, and every account's deliveries. None shows mail."""

from collections import defaultdict
from functools import partial

from flask import Blueprint, abort, flash, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from spamfilter.app import operators
from spamfilter.app.accounts import credentials
from spamfilter.app.accounts.accounts import Account
from spamfilter.app.accounts.addresses import all_addresses
from spamfilter.app.accounts.site_defaults import site_defaults
from spamfilter.app.activity import log_event
from spamfilter.app.delivery.records import all_deliveries
from spamfilter.errors import NotFoundError, SpamFilterError, StoreError
from spamfilter.terms import now
from spamfilter.web.auth import sessions
from spamfilter.web.views.deliveries import search_page

blueprint = Blueprint("operator", __name__, url_prefix="/operator")


@blueprint.before_request
def _require_role() -> None:
    if not g.account.access().is_operator:
        abort(403, "This page is for operators. `spamfilter account operator` gives that role.")


@blueprint.errorhandler(SpamFilterError)
def _refused(error: SpamFilterError) -> ResponseReturnValue:
    return _page(error=str(error)), 503 if isinstance(error, StoreError) else 400


@blueprint.get("")
def page() -> str:
    """Show the accounts and the nightly runs."""
    name, _, link = (sessions.take_held() or "").partition(" ")
    return _page(link_for=name, link=link)


@blueprint.get("/deliveries")
def deliveries() -> ResponseReturnValue:
    """Show the envelopes of every account's deliveries."""
    days = site_defaults(g.store).record_days
    return search_page("deliveries/all.html", partial(all_deliveries, g.store), days)


@blueprint.post("/accounts")
def add_account() -> ResponseReturnValue:
    """Add an account, and show its invitation link."""
    account = g.store.add_account(request.form.get("name", "").strip())
    _hold_link(account)
    return _done("add", account, f"Added {account.name}.")


@blueprint.post("/link")
def link() -> ResponseReturnValue:
    """Make an invitation or reset link."""
    _hold_link(account := _named())
    return _done("link", account, None)


@blueprint.post("/state")
def state() -> ResponseReturnValue:
    """Disable or enable an account."""
    account, wanted = _named(), request.form.get("state")
    if wanted not in ("disable", "enable") or account == g.account:
        raise SpamFilterError("Choose another account than your own, to disable or enable.")
    operators.set_disabled(account, wanted == "disable")
    return _done(wanted, account, f"{account.name} is {wanted}d.")


@blueprint.post("/addresses")
def addresses() -> ResponseReturnValue:
    """Give an account the form's `address`, or take the one in `remove` from it."""
    account, removed = _named(), request.form.get("remove")
    written = removed or request.form.get("address", "")
    address = operators.change_address(g.store, account, written, remove=bool(removed))
    belongs = "no longer belongs" if removed else "belongs"
    return _done("address", account, f"Mail for {address} {belongs} to {account.name}.")


def _named() -> Account:
    account: Account | None = g.store.find_account(request.form.get("name", ""))
    if account is None:
        raise NotFoundError("There is no such account. Choose one from the list.")
    return account


def _hold_link(account: Account) -> None:
    secret, public_url = operators.password_link(account), g.store.config.public_url
    path = url_for("sign_in.password_form", secret=secret).removeprefix(request.script_root)
    sessions.hold(f"{account.name} {public_url or request.url_root.rstrip('/')}{path}")


def _done(action: str, account: Account, notice: str | None) -> ResponseReturnValue:
    log_event("operator", by=g.account.name, action=action, account=account.name)
    if notice:
        flash(notice, "success")
    return redirect(url_for("operator.page"), 303)


def _page(**more: str) -> str:
    return render_template(
        "operator.html",
        states=operators.account_states(g.store),
        addresses=defaultdict(list, all_addresses(g.store)),
        nights=operators.latest_nights(g.store),
        link_days=credentials.LINK_LIFETIME.days,
        now=now(),
        **more,
    )
