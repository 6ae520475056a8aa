"""deliveries and digest."""

from typing import Any

import click

from spamfilter.app.delivery.records import all_deliveries, own_deliveries
from spamfilter.cli.context import account_name, all_option, is_for_all, open_account, open_store
from spamfilter.cli.output import json_option, say, say_json, say_table, warn
from spamfilter.formatting import counted

JSON_NAMES = {"delivered_at": "time", "header_id": "message_id"}


@click.command()
@click.argument("words", metavar="[SEARCH]...", nargs=-1)
@click.option("--all", "everyone", is_flag=True, help="Every account's, without subjects or terms.")
@click.option("--limit", type=click.IntRange(1, 10**9), default=50, help="Show this many, not 50.")
@json_option
def deliveries(words: tuple[str, ...], everyone: bool, limit: int, as_json: bool) -> None:
    """Show what was delivered, and why it got its verdict then. The newest come first.

    SEARCH takes words, from:, to:, subject:, id: (a Message-ID), on:, after: and before:, as in
    `spamfilter deliveries from:ann@example.org on:tuesday`. Put `--` before a -word to leave out.
    """
    if everyone and account_name():
        raise click.UsageError("Give either --account or --all.")
    query = " ".join(words)
    if everyone:
        found = [each._asdict() for each in all_deliveries(open_store(), query, 0, limit + 1)]
    else:
        account = open_account()
        records = own_deliveries(account, query, 0, limit + 1)
        found = [{"account": account.name, **record._asdict()} for record, _ in records]
        if not account.settings().record_days:
            warn("Deliveries are not recorded. Run `spamfilter settings --site record_days 30`.")
    if as_json:
        for fields in found[:limit]:
            say_json(_as_json(fields))
    elif not found:
        warn("No delivery on record matches.")
    elif everyone:
        heading = "Time", "Account", "Door", "Verdict", "Points", "Sender", "Message-ID"
        say_table([heading, *map(_cells, found[:limit])], "<<<<><<")
    else:
        for fields in found[:limit]:
            _show(fields)
    if len(found) > limit:
        warn("There are older ones. Narrow the search, or raise --limit.")


def _as_json(fields: dict[str, Any]) -> dict[str, Any]:
    shown = {JSON_NAMES.get(name, name): value for name, value in fields.items()}
    shown["time"] = shown["time"].isoformat(timespec="seconds")
    if "terms" in shown:
        shown["terms"] = [{"token": name, "evidence": by} for name, by in shown["terms"]]
        del shown["account_id"], shown["identity"]
    return shown


def _cells(fields: dict[str, Any]) -> list[str]:
    return [
        f"{fields['delivered_at'].astimezone():%Y-%m-%d %H:%M:%S}",
        fields["account"] or f"(none: {fields['recipient'] or 'unnamed'})",
        fields["door"],
        fields["verdict"] + (", found in Junk" if fields["found_in_junk"] else ""),
        f"{fields['points']:.1f}",
        fields["sender"],
        fields["header_id"],
    ]


def _show(fields: dict[str, Any]) -> None:
    time, _, door, verdict, points, sender, header_id = _cells(fields)
    say(f"{time}  {verdict}, {points} points, by {door}")
    say(f"  From {sender or 'nobody'}: {fields['subject'] or '(no subject)'}")
    say(f"  Message-ID <{header_id}>")
    terms = ", ".join(f"{name} {by:+.2f}" for name, by in fields["terms"])
    say(f"  Score {fields['score']:+.2f}" + (f": {terms}" if terms else ""))


@click.command()
@all_option
def digest() -> None:
    """Mail the account's owner what was junked or unsure since the last digest.

    The nightly job does this by itself where the setting `digest` is daily or weekly.
    With --all, only those accounts get one.
    """
    from spamfilter.app.digest.sending import send_digest  # `deliveries` starts faster without it

    account = open_account()
    if is_for_all() and (account.settings().digest == "off" or account.access().is_disabled):
        say("It gets no digest.")
        return
    listed, address = send_digest(open_store(), account)
    sent = f"Sent a digest of {counted(listed, 'message')} to {address}."
    say(sent if listed else "Nothing new was junked or unsure, so no digest was sent.")
