"""The `senders` commands: allow, block, import, remove, list and status."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path

import click

from spamfilter.app.scoring.senders import Rule
from spamfilter.app.scoring.servers import trusted_servers
from spamfilter.app.senders.rules import change_rules, list_rules
from spamfilter.app.senders.sent import count_correspondents
from spamfilter.app.senders.site_rules import change_site_rules, list_site_rules
from spamfilter.app.upkeep.reclassify import Reclassified
from spamfilter.cli.context import open_account, open_store
from spamfilter.cli.inputs import read_start
from spamfilter.cli.model import refresh_now, rescoring_summary
from spamfilter.cli.output import json_option, progress_bar, say, say_json, warn
from spamfilter.errors import SpamFilterError
from spamfilter.formatting import counted
from spamfilter.importers.sender_lists import MAX_LIST_BYTES, read_sender_list
from spamfilter.importers.sender_patterns import parse_pattern
from spamfilter.terms import RuleKind

senders_argument = click.argument(
    "given", metavar="ADDRESS|@DOMAIN|FILE...", nargs=-1, required=True
)
site_option = click.option(
    "--site", is_flag=True, help="The rules of the whole site, which rank below an account's own."
)
encoding_option = click.option(
    "--encoding", metavar="NAME", help="A file's character encoding, such as cp1250."
)


@click.group()
def senders() -> None:
    """Allow and block senders, and see whom the filter trusts."""


@senders.command()
@senders_argument
@encoding_option
@site_option
def allow(given: tuple[str, ...], encoding: str | None, site: bool) -> None:
    """Call these senders' mail ham, unless it fails verification.

    A FILE, or - for standard input, is a list, a CSV file or vCards.
    """
    _add(given, RuleKind.ALLOW, encoding, site)


@senders.command()
@senders_argument
@encoding_option
@site_option
def block(given: tuple[str, ...], encoding: str | None, site: bool) -> None:
    """Call these senders' mail spam. Nothing is deleted.

    A FILE, or - for standard input, is a list, a CSV file or vCards.
    """
    _add(given, RuleKind.BLOCK, encoding, site)


@senders.command("import")
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@encoding_option
@site_option
def import_(files: tuple[str, ...], encoding: str | None, site: bool) -> None:
    """Load rules that say their own kind, such as SpamAssassin's.

    For a plain list, use `senders allow FILE` or `senders block FILE`.
    """
    _add(files, None, encoding, site)


@senders.command()
@click.argument("given", metavar="ADDRESS|@DOMAIN...", nargs=-1, required=True)
@site_option
def remove(given: tuple[str, ...], site: bool) -> None:
    """Remove the rules for these senders."""
    patterns = dict.fromkeys(map(parse_pattern, given))
    known = dict(_rules(site))
    if missing := [pattern for pattern in patterns if pattern not in known]:
        raise SpamFilterError(
            f"There is no rule for {missing[0]}, so nothing changed. "
            f"See `spamfilter senders list{' --site' if site else ''}`."
        )
    _change(patterns, f"Removed {counted(len(patterns), 'rule')}.", site)


@senders.command("list")
@json_option
@site_option
def list_(as_json: bool, site: bool) -> None:
    """List the rules."""
    rules = _rules(site)
    for rule in rules:
        if as_json:
            say_json(rule._asdict())
        else:
            say(f"{rule.kind}  {rule.pattern}")
    if not (rules or as_json):
        warn("There are no rules. Add one with `spamfilter senders allow` or `block`.")


@senders.command(short_help="Show the state of sender trust and verification.")
def status() -> None:
    """Show the number of correspondents, and whose Authentication-Results count."""
    account = open_account()
    servers = trusted_servers(account)
    source = "from trusted_authserv" if servers.is_configured else "detected in the stored mail"
    say(f"Rules: {len(list_rules(account)):,}")
    say(f"Correspondents: {count_correspondents(account):,}")
    say(f"Trusted servers: {', '.join(servers.names) or 'none'} ({source})")
    if not servers.names:
        warn("No sender can be verified. Name your mail server in the setting trusted_authserv.")


def _rules(site: bool) -> list[Rule]:
    return list_site_rules(open_store()) if site else list_rules(open_account())


def _add(given: tuple[str, ...], kind: RuleKind | None, encoding: str | None, site: bool) -> None:
    """Add rules from arguments and files. With no `kind`, every argument is a file."""
    kinds: dict[str, RuleKind] = {}
    unread = 0
    for argument in given:
        if kind and not _is_file(argument):
            kinds[parse_pattern(argument)] = kind
            continue
        data = read_start(argument, MAX_LIST_BYTES + 1)
        try:
            found = read_sender_list(data, kind, encoding)
        except SpamFilterError as error:
            raise SpamFilterError(f"{argument}: ", error.wording) from error
        for line in found.unread:
            warn(f"{argument}, line {line.number}: {line.text!r}. {line.reason}")
        kinds |= found.kinds
        unread += len(found.unread)
    if not kinds:
        hint = (
            "" if kind else " For a plain list, use `senders allow FILE` or `senders block FILE`."
        )
        raise SpamFilterError(f"No rule could be read. Give a list of addresses or @domains.{hint}")
    known = dict(_rules(site))
    totals = Counter(its for pattern, its in kinds.items() if known.get(pattern) != its)
    unchanged = len(kinds) - totals.total()
    clauses = [f"{totals[each]:,} {each}ed" for each in RuleKind if totals[each]]
    clauses += [f"{unchanged:,} unchanged"] if unchanged else []
    clauses += [f"{unread:,} not understood"] if unread else []
    _change(kinds, f"Senders: {', '.join(clauses)}.", site)


def _is_file(argument: str) -> bool:
    """Return whether an argument means a file, even a missing one, rather than a sender."""
    if argument == "-" or ("@" not in argument and ("/" in argument or argument.endswith(".cf"))):
        return True
    try:
        return ("@" not in argument or "/" in argument) and Path(argument).is_file()
    except OSError:
        return False


def _change(kinds: Mapping[str, RuleKind | None], summary: str, site: bool) -> None:
    if site:
        change_site_rules(store := open_store(), kinds)
        accounts = store.accounts()
    else:
        accounts = [open_account()]
        change_rules(accounts[0], kinds)
    done = Reclassified()
    with progress_bar() as progress:
        for account in accounts:
            its_own = refresh_now(account, progress).reclassified
            done.rescored += its_own.rescored
            done.changes += its_own.changes
    say(f"{summary} {rescoring_summary(done)}" if done.rescored else summary)
