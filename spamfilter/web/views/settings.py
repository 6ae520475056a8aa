"""The Settings page. A change is tried on the account's own mail before it is saved."""

from dataclasses import asdict

from flask import Blueprint, flash, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from werkzeug.datastructures import MultiDict

from spamfilter.app.accounts.settings import NOT_FOR_SCORES, setting_names
from spamfilter.app.accounts.site_defaults import site_defaults
from spamfilter.app.delivery.records import count_expiring
from spamfilter.app.digest.sending import own_addresses
from spamfilter.app.evaluation.preview import count_expired, preview_settings
from spamfilter.errors import SpamFilterError
from spamfilter.terms import Engine
from spamfilter.web.views import jobs

blueprint = Blueprint("settings", __name__)

# Most mail is rescored within this time. If it takes longer, the inbox shows the job's progress.
MAX_WAIT_SECONDS = 3
TITLES = {
    "engine": "Engine",
    **{f"alpha_{engine}": f"α of {engine}" for engine in Engine},
    "spam_cutoff": "Spam cut-off",
    "ham_cutoff": "Good cut-off",
    "stemming": "Stemming",
    "site_model": "Taking part in the site model",
    "retention_labelled": "Erase labelled mail too",
    "record_days": "Days to keep records of deliveries",
    "digest": "Digest",
    "digest_address": "The digest’s address",
    "retention_days": "Days to keep unlabelled mail",
}


@blueprint.get("/settings")
def page() -> str:
    """Show the settings."""
    return _page(asdict(g.account.settings()))


@blueprint.get("/settings/preview")
def preview() -> ResponseReturnValue:
    """Show what the typed settings would have done."""
    current, typed = g.account.settings(), _typed(request.args)
    before = asdict(current)
    try:
        proposed = current.changed(typed, _quoted_title)
    except SpamFilterError as error:
        return _page(before | typed, error=str(error)), 400
    after = asdict(proposed)
    changes = {name: (before[name], new) for name, new in after.items() if new != before[name]}
    outcomes = preview_settings(g.account, [current, proposed] if changes else [current])
    expired = count_expired(g.account, proposed)
    records = 0
    if proposed.record_days < current.record_days:
        records = count_expiring(g.store.database, g.account.id, proposed.record_days)
    return _page(after, changes=changes, outcomes=outcomes, expired=expired, old_records=records)


@blueprint.post("/settings")
def save() -> ResponseReturnValue:
    """Save the settings."""
    typed = _typed(request.form)
    # Check the values first, so that a refusal calls each setting by its title on the page.
    g.account.settings().changed(typed, _quoted_title)
    g.account.change_settings(typed)
    jobs.of().refresh(g.account, pause=0)
    jobs.of().wait(g.account, MAX_WAIT_SECONDS)
    rescoring = " Stored mail is rescored in the background." if {*typed} - NOT_FOR_SCORES else ""
    flash(f"The settings are saved.{rescoring}", "success")
    return redirect(url_for("settings.page"), 303)


def _quoted_title(name: str) -> str:
    return f"“{TITLES[name]}”"


def _typed(form: MultiDict[str, str]) -> dict[str, str]:
    """Return each setting's last value: a ticked checkbox follows its own hidden field."""
    return {name: form.getlist(name)[-1] for name in TITLES if name in form}


def _page(values: dict[str, object], **more: object) -> str:
    values = {name: values[name] for name in setting_names(g.account.database.site)}
    return render_template(
        "settings.html",
        values=values,
        titles=TITLES,
        defaults=site_defaults(g.store),
        digest_addresses=own_addresses(g.account),
        **more,
    )
